//! Which elements of the vector each cluster and core takes in each round.

use std::ops::Range;

use crate::program::target::mlu::CLUSTER_CORES;

/// Clusters are filled in order. Only the last one with any elements can be short, and it deals
/// them evenly, so the cores and clusters at work always come first.
#[derive(Clone, Copy)]
pub(super) struct Rounds {
    len: usize,
    /// A full cluster's elements; at most `len`.
    share: usize,
    clusters: usize,
}

impl Rounds {
    pub fn new(len: usize, tile: usize, clusters: usize) -> Self {
        Self { len, share: tile.saturating_mul(CLUSTER_CORES).min(len), clusters }
    }

    pub fn count(self) -> usize {
        self.len.div_ceil(self.share * self.clusters)
    }

    pub fn is_last(self, round: usize) -> bool {
        round + 1 == self.count()
    }

    pub fn of_cluster(self, round: usize, cluster: usize) -> Range<usize> {
        let start = (round * self.clusters + cluster) * self.share;
        self.len.min(start)..self.len.min(start + self.share)
    }

    /// The first cores take one more element each, where the cluster's do not divide evenly.
    pub fn of_core(self, round: usize, cluster: usize, rank: usize) -> Range<usize> {
        let all = self.of_cluster(round, cluster);
        let each = all.len() / CLUSTER_CORES;
        let extra = all.len() % CLUSTER_CORES;
        let start = |rank: usize| all.start + rank * each + rank.min(extra);
        start(rank)..start(rank + 1)
    }

    pub fn cores_at_work(self, round: usize, cluster: usize) -> usize {
        self.of_cluster(round, cluster).len().min(CLUSTER_CORES)
    }

    pub fn clusters_at_work(self, round: usize) -> usize {
        (0..self.clusters).filter(|&cluster| !self.of_cluster(round, cluster).is_empty()).count()
    }

    pub fn busy_cores(self) -> usize {
        (0..self.clusters).map(|cluster| self.cores_at_work(0, cluster)).sum()
    }
}
