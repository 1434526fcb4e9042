//! The shape of a launch: its tasks, the cores that run them, and which run at once.

use super::Refusal;
use super::target::{Family, Target};

/// How many tasks a kernel is launched with, and which of them work together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub(super) tasks: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Block,
    Union { clusters: usize },
    Mixed { vectors: usize },
    Vector,
    Cube,
}

impl Launch {
    /// MLU: independent tasks, one on each core. They have no SRAM, and a barrier is a local sync.
    pub fn block(tasks: usize) -> Self {
        Self { tasks, kind: Kind::Block }
    }

    /// MLU: jobs of 1, 2, 4 or 8 `clusters` each, with `tasks` in all. Barriers reach across one job.
    pub fn union(clusters: usize, tasks: usize) -> Self {
        Self { tasks, kind: Kind::Union { clusters } }
    }

    /// Ascend: `blocks` cube cores, each with 1 or 2 `vectors` cores.
    pub fn mixed(blocks: usize, vectors: usize) -> Self {
        Self { tasks: blocks, kind: Kind::Mixed { vectors } }
    }

    /// Ascend: `blocks` vector cores, and no cube core.
    pub fn vector(blocks: usize) -> Self {
        Self { tasks: blocks, kind: Kind::Vector }
    }

    /// Ascend: `blocks` cube cores, and no vector core.
    #[doc(hidden)]
    pub fn cube(blocks: usize) -> Self {
        Self { tasks: blocks, kind: Kind::Cube }
    }

    pub(super) fn is_union(self) -> bool {
        matches!(self.kind, Kind::Union { .. })
    }

    /// The cores of a job start together, and are the only ones that are sure to run at the same time.
    pub(crate) fn job(self, core: Core) -> usize {
        match self.kind {
            Kind::Block => core.index(),
            Kind::Union { clusters } => core.cluster() / clusters.max(1),
            Kind::Mixed { .. } | Kind::Vector | Kind::Cube => core.cluster(),
        }
    }

    /// How many tasks the device runs at one time. Any others take turns.
    #[doc(hidden)]
    pub fn tasks_at_once(self, target: &Target) -> usize {
        let spec = target.spec();
        let kind = spec.kinds.get(usize::from(self.kind == Kind::Vector));
        spec.clusters * kind.unwrap_or(&spec.kinds[0]).per_cluster
    }

    /// The same in jobs.
    pub(crate) fn jobs_at_once(self, target: &Target) -> usize {
        match self.kind {
            Kind::Union { clusters } => (target.clusters() / clusters.max(1)).max(1),
            _ => self.tasks_at_once(target).max(1),
        }
    }

    /// A block of a vector launch counts as a cluster.
    pub(super) fn clusters(self, target: &Target) -> usize {
        self.tasks.div_ceil(target.spec().kinds[0].per_cluster)
    }

    /// Those of some clusters: cluster by cluster, and kind by kind within each.
    pub(super) fn cores(self, target: &Target, clusters: impl Iterator<Item = usize>) -> Vec<Core> {
        let kinds = &target.spec().kinds;
        let is_vector = self.kind == Kind::Vector && target.spec().family == Family::Ascend;
        let per_cluster = kinds[0].per_cluster;
        let mut cores = Vec::new();
        for cluster in clusters {
            for (kind, spec) in kinds.iter().enumerate().skip(is_vector.into()) {
                for rank in 0..spec.per_cluster {
                    let task = match self.kind {
                        _ if kind == 0 => Some(cluster * per_cluster + rank),
                        Kind::Mixed { vectors } if rank < vectors => Some(cluster),
                        Kind::Vector if rank == 0 => Some(cluster),
                        _ => None,
                    };
                    if task.map_or(self.is_union(), |task| task < self.tasks) {
                        cores.push(Core {
                            index: cores.len() as u32,
                            cluster: cluster as u32,
                            kind: kind as u8,
                            rank: rank as u8,
                            task: task.map(|task| task as u32),
                        });
                    }
                }
            }
        }
        cores
    }

    pub(super) fn refusal(self, target: &Target) -> Option<Refusal> {
        let spec = target.spec();
        match (spec.family, self.kind) {
            _ if self.tasks == 0 => Some(Refusal::NoTasks),
            (Family::Ascend, Kind::Mixed { vectors: 1 | 2 } | Kind::Vector | Kind::Cube) => None,
            (Family::Ascend, _) => Some(Refusal::NotMixed(spec.name)),
            (Family::Mlu, Kind::Block) => None,
            (Family::Mlu, Kind::Union { clusters }) => {
                if !clusters.is_power_of_two() || clusters > spec.clusters {
                    return Some(Refusal::NoUnion { device: spec.name, clusters });
                }
                let job = clusters * spec.kinds[0].per_cluster;
                let part = Refusal::PartOfJob { clusters, job, tasks: self.tasks };
                (!self.tasks.is_multiple_of(job)).then_some(part)
            }
            (Family::Mlu, _) => Some(Refusal::NotBlockOrUnion(spec.name)),
        }
    }
}

/// The extents of a launch along three axes, from the one that changes fastest to the slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid(pub [usize; 3]);

impl Grid {
    /// A task's place along each axis, in the same order. No extent may be 0.
    pub fn place(self, task: usize) -> [usize; 3] {
        let [fastest, middle, slowest] = self.0;
        [task % fastest, task / fastest % middle, task / fastest / middle % slowest]
    }
}

/// A core that takes part in a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Core {
    index: u32,
    cluster: u32,
    /// Its position in the target's kinds of core.
    pub(super) kind: u8,
    /// Its position among the cores of its kind in its cluster.
    pub(super) rank: u8,
    task: Option<u32>,
}

impl Core {
    /// Its cluster, counted from 0 over the whole launch.
    pub fn cluster(self) -> usize {
        self.cluster as usize
    }

    /// The task that it runs, counted from 0 over the whole launch; `None` for a memory core.
    /// On Ascend it is the block, which a cube core shares with its vector cores.
    pub fn task(self) -> Option<usize> {
        self.task.map(|task| task as usize)
    }

    /// For an Ascend vector core, which of its block's it is. `None` for any other core.
    pub fn sub_block(self) -> Option<usize> {
        (self.kind > 0 && self.task.is_some()).then_some(self.rank.into())
    }

    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.index as usize
    }
}
