//! Counts the sets and waits of one flag.

use crate::program::target::Scope;
use crate::program::{FlagSpec, Layout};

/// Every core named here is a party to the flag: [`Costs`](super::cost::Costs) has seen to that.
pub(super) struct Counter<'p> {
    pub spec: &'p FlagSpec,
    /// The smallest part of the device that holds all its parties.
    pub scope: Scope,
    /// For each setter, the sets that have arrived.
    sets: Vec<u64>,
    /// The least of `sets`, and how many setters are still at that.
    complete: u64,
    behind: usize,
    /// For each waiter, the waits that have passed.
    waits: Vec<u64>,
}

impl<'p> Counter<'p> {
    pub fn new(layout: &Layout, spec: &'p FlagSpec) -> Self {
        let parties = || spec.setters.iter().chain(&spec.waiters).map(|&core| layout.cores[core]);
        let pairs = || parties().zip(parties().skip(1));
        let scope = if pairs().all(|(a, b)| a == b) {
            Scope::Core
        } else if pairs().all(|(a, b)| a.cluster() == b.cluster()) {
            Scope::Cluster
        } else {
            Scope::Device
        };
        let sets = vec![0; spec.setters.len()];
        let waits = vec![0; spec.waiters.len()];
        Self { spec, scope, behind: sets.len(), sets, complete: 0, waits }
    }

    /// Counts a set. Returns whether each waiter can now pass once more.
    pub fn arrive(&mut self, core: usize) -> bool {
        let sets = &mut self.sets[self.spec.setters.partition_point(|&other| other < core)];
        self.behind -= usize::from(*sets == self.complete);
        *sets += 1;
        if self.behind > 0 {
            return false;
        }
        self.complete += 1;
        self.behind = self.sets.iter().filter(|&&sets| sets == self.complete).count();
        true
    }

    /// Uses up a set of each setter, if they have all arrived.
    pub fn try_pass(&mut self, core: usize) -> bool {
        let waits = &mut self.waits[self.spec.waiters.partition_point(|&other| other < core)];
        let passes = *waits < self.complete;
        *waits += u64::from(passes);
        passes
    }
}
