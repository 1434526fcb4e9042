//! The MLU's barriers. Each is a flag that its parties all set, and then all wait for.

use super::events::FlagName;
use super::target::Family;
use super::{Core, Flag, FlagDepth, FlagSpec, Layout};

/// The parties to a barrier. Barriers match by kind and count, wherever in the kernel they stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Barrier {
    /// `__sync_cluster`: the cores of one cluster, its memory core included.
    Cluster,
    /// `__sync_all`: every core of the job.
    All,
    /// `__sync_all_ipu`: the job's compute cores. A memory core passes straight through.
    ComputeCores,
    /// `__sync_all_mpu`: the job's memory cores. A compute core passes straight through.
    MemoryCores,
    /// `__sync_all_ipu_within_cluster`: the compute cores of one cluster. A memory core passes straight through.
    ClusterComputeCores,
}

impl Layout {
    /// The barriers that `core` is party to. In a block task they have no flag. Only an MLU has any.
    pub(crate) fn barriers(&mut self, core: Core) -> Vec<(Barrier, Option<Flag>)> {
        if self.target.spec().family != Family::Mlu {
            return Vec::new();
        }
        let own: &[_] = match core.task() {
            Some(_) => &[Barrier::ComputeCores, Barrier::ClusterComputeCores],
            None => &[Barrier::MemoryCores],
        };
        let kinds = [Barrier::Cluster, Barrier::All].into_iter().chain(own.iter().copied());
        kinds.map(|kind| (kind, self.launch.is_union().then(|| self.barrier(core, kind)))).collect()
    }

    fn barrier(&mut self, core: Core, barrier: Barrier) -> Flag {
        let launch = self.launch;
        let group_of = |core: Core| match barrier {
            Barrier::Cluster | Barrier::ClusterComputeCores => core.cluster(),
            Barrier::All | Barrier::ComputeCores | Barrier::MemoryCores => launch.job(core),
        };
        let group = group_of(core);
        self.named_flag(FlagName::Barrier(barrier, group), |cores| {
            let is_party = |other: &&Core| match barrier {
                _ if group_of(**other) != group => false,
                Barrier::Cluster | Barrier::All => true,
                Barrier::ComputeCores | Barrier::ClusterComputeCores => other.task().is_some(),
                Barrier::MemoryCores => other.task().is_none(),
            };
            let name = match barrier {
                Barrier::Cluster => format!("the barrier of cluster {group}"),
                Barrier::All => format!("the barrier of all cores of job {group}"),
                Barrier::ComputeCores => format!("the barrier of the compute cores of job {group}"),
                Barrier::ClusterComputeCores => {
                    format!("the barrier of the compute cores of cluster {group}")
                }
                Barrier::MemoryCores => format!("the barrier of the memory cores of job {group}"),
            };
            let parties: Vec<_> = cores.iter().filter(is_party).map(|core| core.index()).collect();
            FlagSpec::new(name, parties.clone(), parties, FlagDepth::Unlimited)
        })
    }
}
