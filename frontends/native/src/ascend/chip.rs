//! The card that Ascend C is built for, and the cores of a launch on it.

use std::fmt;

use tileproof_device::program::target::ascend::Device;
use tileproof_device::program::target::{Memory, MemorySpec, Pipe, PipeSpec, Route, Scope, Target};
use tileproof_device::program::{Core, Halt, Launch, Limit, Refusal};

use super::words::Words;
use crate::image::Image;
use crate::launch::OnCore;
use crate::notice::unmodelled;
use crate::{AutoSync, Shape, SourceError, TaskType, vendor, wire};

const MOST_BLOCKS: u64 = 65_535;
/// The headers number them from 1. With 0, the kernel says nothing.
const TASK_TYPES: [TaskType; 4] =
    [TaskType::Vector, TaskType::Cube, TaskType::MixedOneToOne, TaskType::Mixed];
/// The headers call these where a kernel needs each kind of core.
const USES_VECTOR_CORE: &str = "tileproof_uses_vector_core";
const USES_CUBE_CORE: &str = "tileproof_uses_cube_core";

const ASSUMPTIONS: [&str; 2] = [
    "An event that is set again before its wait has passed keeps both sets, as the vendor's queues need.",
    "A kernel may use all of UB. The part at its end that some of the vendor's routines use is not set aside.",
];

/// One card, with the AI cores that a program may use.
#[derive(Clone, Debug)]
pub struct Chip {
    /// Its model.
    pub target: Target,
    /// The digit at the end of its name, as in 910B1.
    pub(crate) part: u64,
    auto_sync: AutoSync,
}

impl Chip {
    pub(crate) fn new(device: Device, cores: usize, auto_sync: AutoSync) -> Self {
        let mut spec = device.chip();
        spec.clusters = cores;
        spec.assumptions.extend(ASSUMPTIONS);
        spec.memories.push(MemorySpec {
            memory: Memory::FixpipeBuffer,
            scope: Scope::Core,
            capacity: 2 << 10,
            alignment: 64,
            aligns_segments: false,
        });
        if let [cube, vector] = &mut spec.kinds[..] {
            cube.routes.push(Route {
                from: Memory::L1,
                to: Memory::FixpipeBuffer,
                pipe: Pipe::Fixpipe,
            });
            // The API has events with a cube core's scalar pipe too.
            let others = cube.pipes.iter().map(|spec| spec.pipe);
            let pairs = others.clone().flat_map(|from| others.clone().map(move |to| [from, to]));
            cube.events = pairs.filter(|[from, to]| from != to).collect();
            // It stands for the cube core that serves a `Matmul` object.
            vector.pipes.push(PipeSpec { pipe: Pipe::Cube, is_serial: true, queue: None });
        }
        let part = match device {
            Device::Ascend910B2 => 2,
            Device::Ascend910B3 => 3,
            Device::Ascend910B4 => 4,
            _ => 1,
        };
        Self { target: Target::from_spec(spec), part, auto_sync }
    }
}

fn task_type_of(number: i64) -> Option<TaskType> {
    TASK_TYPES.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
}

pub(crate) fn words_of(shape: Shape) -> Result<[u64; 4], SourceError> {
    let [blocks, 1, 1] = shape.grid else {
        return Err(SourceError::Usage(
            "a launch of Ascend C has only a number of blocks".to_owned(),
        ));
    };
    let number = |task_type| {
        let position = TASK_TYPES.iter().position(|&known| known == task_type);
        let foreign = || SourceError::Usage(format!("Ascend C has no task type {task_type}"));
        position.map(|position| position as u64 + 1).ok_or_else(foreign)
    };
    Ok([blocks.into(), shape.tiling_key, 0, shape.task_type.map_or(Ok(0), number)?])
}

/// What says which cores a kernel has. Each overrules those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Authority {
    /// The calls that it can reach.
    Inferred,
    /// `KERNEL_TASK_TYPE_DEFAULT`, or an attribute.
    Default,
    /// `KERNEL_TASK_TYPE`, for this tiling key.
    OfKey,
    Host,
}

#[derive(Clone, Copy)]
pub(crate) struct Tasks {
    blocks: u64,
    tiling_key: u64,
    task_type: TaskType,
    authority: Authority,
    /// The address of the kernel as it is compiled for the cube core, if that is another.
    twin: Option<u64>,
    pub(super) auto_sync: AutoSync,
}

impl Tasks {
    pub fn of(chip: &Chip, launch: &wire::Launch, image: &Image, address: u64) -> Self {
        let calls = &image.calls;
        let kernel = calls.function_at(address);
        let twin = calls.twin_of(kernel);
        let inferred = || {
            let uses_cube = [Some(kernel), twin]
                .into_iter()
                .flatten()
                .any(|own| calls.reaches(own, USES_CUBE_CORE));
            match (uses_cube, calls.reaches(kernel, USES_VECTOR_CORE)) {
                (false, _) => TaskType::Vector,
                (true, false) => TaskType::Cube,
                (true, true) => TaskType::Mixed,
            }
        };
        let given = task_type_of(launch.task_type);
        Self {
            blocks: launch.grid[0],
            tiling_key: launch.grid[1],
            task_type: given.unwrap_or_else(inferred),
            authority: if given.is_some() { Authority::Host } else { Authority::Inferred },
            twin,
            auto_sync: chip.auto_sync,
        }
    }

    /// Those of each block.
    pub(super) fn vector_cores(&self) -> usize {
        match self.task_type {
            TaskType::Cube => 0,
            TaskType::Mixed => 2,
            _ => 1,
        }
    }

    pub fn launch(&self) -> Result<Launch, Halt> {
        let blocks = self.blocks as usize;
        match self.task_type {
            _ if self.blocks == 0 => Err(Refusal::NoTasks.into()),
            _ if self.blocks > MOST_BLOCKS => Err(Limit::Tasks(MOST_BLOCKS).into()),
            TaskType::Vector => Ok(Launch::vector(blocks)),
            TaskType::Cube => Ok(Launch::cube(blocks)),
            _ => Ok(Launch::mixed(blocks, self.vector_cores())),
        }
    }

    /// In the order of `Identity`, in `tileproof/core.h`.
    pub fn identity(&self, core: Core) -> Vec<usize> {
        let is_cube = core.sub_block().is_none();
        vec![
            core.cluster(),
            self.blocks as usize,
            core.sub_block().unwrap_or(0),
            self.vector_cores(),
            is_cube.into(),
            (self.task_type != TaskType::Vector).into(),
            self.tiling_key as usize,
            (self.tiling_key >> 32) as usize,
            self.twin.filter(|_| is_cube).unwrap_or(0) as usize,
        ]
    }
}

/// `(type, whether it is for this tiling key)`. If the launch has other cores, it starts again with these.
pub fn declare_task_type(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let task_type = task_type_of(words.int()?).ok_or_else(|| unmodelled("This type of kernel"))?;
    let authority = if words.flag()? { Authority::OfKey } else { Authority::Default };
    let vendor::Tasks::Ascend(tasks) = &mut on.shared.tasks else { return Ok(()) };
    if authority <= tasks.authority {
        return Ok(());
    }
    tasks.authority = authority;
    if task_type == tasks.task_type {
        return Ok(());
    }
    on.shared.declared = Some(vendor::Tasks::Ascend(Tasks { task_type, ..*tasks }));
    Err(unmodelled("A kernel whose type changes"))
}

impl fmt::Display for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<<<{}>>>, {}", self.blocks, self.task_type)?;
        if self.tiling_key == 0 { Ok(()) } else { write!(f, ", tiling key {}", self.tiling_key) }
    }
}
