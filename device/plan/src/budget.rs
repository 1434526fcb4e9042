//! How much searching a call may do.

use std::time::{Duration, Instant};

/// A limit on the search. The quick heuristics run whatever it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    nodes: u64,
    time: Option<Duration>,
}

impl Budget {
    /// No limit: the search runs until it has an answer.
    pub const UNLIMITED: Self = Self::nodes(u64::MAX);

    /// At most this many search nodes. The result is then the same on every run and every host.
    pub const fn nodes(nodes: u64) -> Self {
        Self { nodes, time: None }
    }

    /// About this much wall-clock time, from the start of the call that is given the budget.
    pub const fn time(time: Duration) -> Self {
        Self { nodes: u64::MAX, time: Some(time) }
    }
}

/// What is left of a budget.
pub(crate) struct Meter {
    nodes: u64,
    deadline: Option<Instant>,
}

impl Meter {
    pub fn start(budget: Budget) -> Self {
        let deadline = budget.time.and_then(|time| Instant::now().checked_add(time));
        Self { nodes: budget.nodes, deadline }
    }

    pub fn is_spent(&self) -> bool {
        self.nodes == 0 || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Pays for one node, if it can.
    pub fn pay(&mut self) -> bool {
        let affordable = !self.is_spent();
        self.nodes -= u64::from(affordable);
        affordable
    }
}
