//! The card that source is built for, and the tasks of a launch on it.

use std::fmt;

use tileproof_device::program::target::mlu::Device;
use tileproof_device::program::target::{Memory, Target};
use tileproof_device::program::{Core, Grid, Halt, Launch, Limit, Refusal};

use crate::{Shape, SourceError, TaskType, wire};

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
    pub architecture: u64,
}

impl Chip {
    pub(crate) fn new(device: Device, clusters: usize) -> Self {
        let mut spec = device.target().spec().clone();
        spec.clusters = clusters;
        spec.assumptions = ASSUMPTIONS.to_vec();
        let reserving = spec
            .memories
            .iter_mut()
            .filter(|own| matches!(own.memory, Memory::Nram | Memory::Sram));
        reserving.for_each(|own| own.capacity += RESERVED);
        let architecture = if device == Device::Mlu590 { 592 } else { 372 };
        Self { target: Target::from_spec(spec), architecture }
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
}

const TASK_TYPES: [TaskType; 6] = [
    TaskType::Block,
    TaskType::Union1,
    TaskType::Union2,
    TaskType::Union4,
    TaskType::Union8,
    TaskType::Union16,
];

/// Those of one job, which is the type's value as a `cnrtFunctionType_t`. `None` for one of Ascend's.
fn cores_of(task_type: TaskType) -> Option<usize> {
    let position = TASK_TYPES.iter().position(|&known| known == task_type)?;
    Some(position.checked_sub(1).map_or(1, |doublings| CLUSTER_CORES << doublings))
}

pub(crate) fn words_of(Shape { grid, task_type, .. }: Shape) -> Result<[u64; 4], SourceError> {
    let fills_clusters = (grid[0] as usize).is_multiple_of(CLUSTER_CORES);
    let task_type =
        task_type.unwrap_or(if fills_clusters { TaskType::Union1 } else { TaskType::Block });
    let foreign = || SourceError::Usage(format!("BANG C has no task type {task_type}"));
    let [x, y, z] = grid.map(u64::from);
    Ok([x, y, z, cores_of(task_type).ok_or_else(foreign)? as u64])
}

/// What `<<<>>>` was given.
#[derive(Clone, Copy)]
pub(crate) struct Tasks {
    grid: [u64; 3],
    /// `None` if it is no type.
    task_type: Option<TaskType>,
}

impl Tasks {
    pub fn of(launch: &wire::Launch) -> Self {
        let is_given = |known: &TaskType| cores_of(*known) == Some(launch.task_type as usize);
        Self { grid: launch.grid, task_type: TASK_TYPES.into_iter().find(is_given) }
    }

    /// Those of one job. A block task has none.
    fn clusters(&self) -> usize {
        self.task_type.and_then(cores_of).map_or(0, |cores| cores / CLUSTER_CORES)
    }

    pub fn has_clusters(&self) -> bool {
        self.clusters() > 0
    }

    /// The session refuses a union that the card lacks.
    pub fn launch(&self) -> Result<Launch, Halt> {
        let job = self.task_type.and_then(cores_of).ok_or_else(|| {
            Halt::Illegal("its task type is neither Block nor a Union".to_owned())
        })?;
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
    pub fn identity(&self, core: Core) -> Vec<usize> {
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
        variables.concat()
    }
}

impl fmt::Display for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.grid;
        let task_type = self.task_type.map_or("?".to_owned(), |task_type| format!("{task_type:?}"));
        write!(f, "<<<{{{x}, {y}, {z}}}, {task_type}>>>")
    }
}
