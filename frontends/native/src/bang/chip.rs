//! The card that source is built for, and the tasks of a launch on it.

use std::fmt;

use tileproof_device::program::target::mlu::Device;
use tileproof_device::program::target::{Memory, Target};
use tileproof_device::program::{Core, Grid, Halt, Launch, Limit, Refusal};
use tileproof_tensor::named_choices;

use crate::SourceError;

const CLUSTER_CORES: usize = 4;
/// What the compiler keeps of NRAM and of SRAM. A kernel's own source sets that aside, so here it may use all.
const RESERVED: usize = 128 << 10;
/// The memory core's `coreId`.
const MEMORY_CORE: usize = 0x80;
const MOST_TASKS: u64 = 1 << 16;

const ASSUMPTIONS: [&str; 4] = [
    "Each MLU stream finishes one instruction before it starts the next. Scalar accesses to NRAM are in the compute \
     stream.",
    "A copy that is not `_async` waits for its own stream, and for the compute stream if they share bytes. A barrier \
     waits for every stream, and makes what its core wrote visible to the other parties.",
    "The memory core does nothing in NRAM or WRAM, alone copies between SRAM and GDRAM, and has the `taskId` of its \
     cluster's last core.",
    "Builtins mean what their uses in public kernels show. Their approximations and limited ranges are not modelled.",
];

/// One card, with the clusters that a program may use.
#[derive(Clone, Debug)]
pub struct Chip {
    /// Its model.
    pub target: Target,
    /// Its `__BANG_ARCH__`.
    architecture: u64,
}

impl Chip {
    pub(crate) fn new(device: Device, clusters: Option<usize>) -> Result<Self, SourceError> {
        let mut spec = device.target().spec().clone();
        let clusters = clusters.unwrap_or(spec.clusters);
        if !(1..=spec.clusters).contains(&clusters) {
            return Err(SourceError::Usage(format!(
                "{device} has 1 to {} clusters, not {clusters}",
                spec.clusters
            )));
        }
        spec.clusters = clusters;
        spec.assumptions = ASSUMPTIONS.to_vec();
        let reserving = spec
            .memories
            .iter_mut()
            .filter(|own| matches!(own.memory, Memory::Nram | Memory::Sram));
        reserving.for_each(|own| own.capacity += RESERVED);
        let architecture = if device == Device::Mlu590 { 592 } else { 372 };
        Ok(Self { target: Target::from_spec(spec), architecture })
    }

    /// The options that define the compiler's macros, in one of its two passes.
    pub(crate) fn macros(&self, is_for_device: bool) -> Vec<String> {
        let size =
            |memory| format!("-D__MLU_{memory}_SIZE__={}", self.target.capacity(memory) >> 10);
        let mut macros = vec!["-D__BANG__".to_owned()];
        macros.extend([Memory::Nram, Memory::Wram, Memory::Sram].map(size));
        macros.extend(is_for_device.then(|| format!("-D__BANG_ARCH__={}", self.architecture)));
        macros
    }

    /// What `tileproof::fact` asks for.
    pub(crate) fn fact(&self, name: &str) -> Option<u64> {
        Some(match name {
            "architecture" => self.architecture,
            "clusters" => self.target.clusters() as u64,
            "NRAM" => self.target.capacity(Memory::Nram) as u64,
            "WRAM" => self.target.capacity(Memory::Wram) as u64,
            "SRAM" => self.target.capacity(Memory::Sram) as u64,
            _ => return None,
        })
    }

    pub(crate) fn tasks(&self, grid: [u64; 3], task_type: i64) -> Tasks {
        Tasks {
            grid,
            task_type: TaskType::ALL
                .iter()
                .copied()
                .find(|known| known.cores() as i64 == task_type),
        }
    }
}

/// Which cores of a launch work together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskType {
    /// None. There is no SRAM.
    Block,
    /// Those of one cluster.
    Union1,
    /// Those of two.
    Union2,
    /// Those of four.
    Union4,
    /// Those of eight.
    Union8,
    /// Those of sixteen, which no modelled card has.
    Union16,
}

named_choices!(TaskType, "task type", {
    Block => "block",
    Union1 => "union1",
    Union2 => "union2",
    Union4 => "union4",
    Union8 => "union8",
    Union16 => "union16",
});

impl TaskType {
    /// Those of one job, which is its value as a `cnrtFunctionType_t`.
    pub(crate) fn cores(self) -> usize {
        match self {
            Self::Block => 1,
            union => CLUSTER_CORES << (union as usize - 1),
        }
    }
}

/// What `<<<>>>` was given.
pub(crate) struct Tasks {
    grid: [u64; 3],
    /// `None` if it is no type.
    task_type: Option<TaskType>,
}

impl Tasks {
    /// Those of one job. A block task has none.
    fn clusters(&self) -> usize {
        self.task_type.map_or(0, |task_type| task_type.cores() / CLUSTER_CORES)
    }

    pub fn has_clusters(&self) -> bool {
        self.clusters() > 0
    }

    /// The session refuses a union that the card lacks.
    pub fn launch(&self) -> Result<Launch, Halt> {
        let job = self
            .task_type
            .ok_or_else(|| Halt::Illegal("its task type is neither Block nor a Union".to_owned()))?
            .cores();
        let across = self.grid[0] as usize;
        match self.grid.into_iter().fold(1, u64::saturating_mul) {
            0 => Err(Refusal::NoTasks.into()),
            _ if !across.is_multiple_of(job) => {
                Err(Refusal::PartOfJob { clusters: self.clusters(), job, tasks: across }.into())
            }
            tasks if tasks > MOST_TASKS => Err(Limit::Tasks(MOST_TASKS).into()),
            tasks if self.has_clusters() => Ok(Launch::union(self.clusters(), tasks as usize)),
            tasks => Ok(Launch::block(tasks as usize)),
        }
    }

    /// The built-in variables of a core, in the order of `bang.h`.
    pub fn identity(&self, core: Core) -> Vec<u8> {
        let task = core.task().unwrap_or((core.cluster() + 1) * CLUSTER_CORES - 1);
        let grid = self.grid.map(|extent| extent as usize);
        let [core_id, core_dim, cluster_id] = match core.task() {
            _ if !self.has_clusters() => [0, 1, 0],
            Some(task) => [task % CLUSTER_CORES, CLUSTER_CORES, core.cluster() % self.clusters()],
            None => [MEMORY_CORE, CLUSTER_CORES, core.cluster() % self.clusters()],
        };
        let variables = [
            &[task][..],
            &Grid(grid).place(task),
            &[grid.iter().product()],
            &grid,
            &[core_id, core_dim, cluster_id, self.clusters()],
        ];
        variables.concat().into_iter().flat_map(|value| (value as i32).to_le_bytes()).collect()
    }
}

impl fmt::Display for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.grid;
        let task_type = self.task_type.map_or("?".to_owned(), |task_type| format!("{task_type:?}"));
        write!(f, "<<<{{{x}, {y}, {z}}}, {task_type}>>>")
    }
}
