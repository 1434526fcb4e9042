//! How much searching a call may do.

use std::time::{Duration, Instant};

/// A limit on the search. The quick heuristics run whatever it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    nodes: u64,
    time: Option<Duration>,
}

impl Budget {
    /// At most this many search nodes. The result is then the same on every run.
    pub const fn nodes(nodes: u64) -> Self {
        Self { nodes, time: None }
    }

    /// About this much wall-clock time, from the start of the call that is given the budget.
    pub const fn time(time: Duration) -> Self {
        Self { nodes: u64::MAX, time: Some(time) }
    }

    /// The same time limit, with a limit on nodes as well. Whichever comes first ends the search.
    pub const fn with_nodes(self, nodes: u64) -> Self {
        Self { nodes, ..self }
    }
}

/// A node looks at every buffer of its piece, so one in a larger piece than this counts as several.
const BUFFERS_PER_NODE: usize = 1024;

/// Sorting or indexing this many buffers takes about as long as a node.
const BUFFERS_PER_SETUP_NODE: usize = 32;

/// How much of a budget has been spent.
pub(crate) struct Meter {
    spent: u64,
    limit: u64,
    deadline: Option<Instant>,
    abandoned: bool,
}

impl Meter {
    pub fn start(budget: Budget) -> Self {
        let deadline = budget.time.and_then(|time| Instant::now().checked_add(time));
        Self { spent: 0, limit: budget.nodes, deadline, abandoned: false }
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    pub fn is_empty(&self) -> bool {
        self.abandoned
            || self.spent >= self.limit
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Ends the search for good, whatever is left.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    pub fn charge_node(&mut self, buffers: usize) {
        self.spent += node_cost(buffers);
    }

    pub fn charge_setup(&mut self, buffers: usize) {
        self.spent += (1 + buffers / BUFFERS_PER_SETUP_NODE) as u64;
    }

    /// Does `work` with at most `nodes` of what is left.
    pub fn within<T>(&mut self, nodes: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let limit = self.limit;
        self.limit = limit.min(self.spent.saturating_add(nodes));
        let result = work(self);
        self.limit = limit;
        result
    }
}

fn node_cost(buffers: usize) -> u64 {
    (1 + buffers / BUFFERS_PER_NODE) as u64
}

/// Enough nodes to place every buffer once, with a few wrong turns.
pub(crate) fn one_descent(buffers: usize) -> u64 {
    3 * (buffers as u64 + 20) * node_cost(buffers)
}
