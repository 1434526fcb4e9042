//! Some of the jobs of a launch, taken without the others.

use super::Usage;

/// If no job waits for another or touches what another writes, each does alone just what it does among the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// Their clusters, which on Ascend are blocks, in the order in which they start. They make whole jobs.
    pub clusters: Vec<usize>,
    /// How the whole launch uses each argument, if that is known. Their roles and sizes follow from it.
    pub usage: Vec<Usage>,
}

impl Part {
    /// Nothing is known of the other jobs.
    pub fn of(clusters: impl IntoIterator<Item = usize>) -> Self {
        Self { clusters: clusters.into_iter().collect(), usage: Vec::new() }
    }
}
