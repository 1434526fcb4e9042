//! Shares the bandwidth of device memory among the copies in flight.
//!
//! Shares are max-min fair: all copies go equally fast, except those that the limit of one copy or
//! of their cluster holds back, and what these leave goes to the rest.

use super::Rates;
use super::bandwidth::Bandwidth;
use super::cost::{Job, Work};
use crate::program::target::Pipe;

pub(super) struct Dram<'r> {
    rates: &'r Rates,
    clusters: Vec<Cluster>,
    /// The cycle at which every `served` was last right.
    now: f64,
}

#[derive(Clone, Default)]
struct Cluster {
    /// The first to end comes last.
    copies: Vec<Transfer>,
    /// The bytes that a copy would have moved, had it run since the cluster was last idle.
    served: f64,
    /// Bytes a cycle, for each copy.
    rate: f64,
}

#[derive(Clone, Copy)]
struct Transfer {
    core: usize,
    pipe: Pipe,
    /// It ends when its cluster's `served` reaches this.
    goal: f64,
}

impl<'r> Dram<'r> {
    pub fn new(rates: &'r Rates, clusters: usize) -> Self {
        Self { rates, clusters: vec![Cluster::default(); clusters], now: 0.0 }
    }
}

impl Bandwidth for Dram<'_> {
    fn begin(&mut self, at: f64, cluster: usize, core: usize, pipe: Pipe, job: &Job) {
        let Work::Copy { traffic, .. } = job.work else { return };
        self.run_until(at);
        let Cluster { copies, served, .. } = &mut self.clusters[cluster];
        let goal = *served + traffic;
        copies
            .insert(copies.partition_point(|copy| copy.goal > goal), Transfer { core, pipe, goal });
        self.share();
    }

    fn next_end(&self) -> Option<(f64, usize)> {
        let ends = self.clusters.iter().enumerate().filter_map(|(number, cluster)| {
            let left = (cluster.copies.last()?.goal - cluster.served).max(0.0);
            Some((self.now + left / cluster.rate, number))
        });
        ends.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn end(&mut self, at: f64, cluster: usize) -> Option<(usize, Pipe)> {
        self.run_until(at);
        let cluster = &mut self.clusters[cluster];
        let ended = cluster.copies.pop()?;
        if cluster.copies.is_empty() {
            cluster.served = 0.0;
        }
        self.share();
        Some((ended.core, ended.pipe))
    }
}

impl Dram<'_> {
    fn run_until(&mut self, at: f64) {
        for cluster in self.clusters.iter_mut().filter(|cluster| !cluster.copies.is_empty()) {
            cluster.served += cluster.rate * (at - self.now);
        }
        self.now = at;
    }

    fn share(&mut self) {
        let Rates { copy_bandwidth, cluster_bandwidth, card_bandwidth, .. } = *self.rates;
        for cluster in &mut self.clusters {
            cluster.rate = copy_bandwidth.min(cluster_bandwidth / cluster.copies.len() as f64);
        }
        // Each trip holds back at least one more cluster, or is the last.
        let mut level = 0.0;
        loop {
            let mut spare = card_bandwidth;
            let mut sharers = 0.0;
            for cluster in &self.clusters {
                let copies = cluster.copies.len() as f64;
                if cluster.rate <= level {
                    spare -= cluster.rate * copies;
                } else {
                    sharers += copies;
                }
            }
            if sharers == 0.0 {
                return;
            }
            if spare / sharers > level {
                level = spare / sharers;
            } else {
                break;
            }
        }
        self.clusters.iter_mut().for_each(|cluster| cluster.rate = cluster.rate.min(level));
    }
}
