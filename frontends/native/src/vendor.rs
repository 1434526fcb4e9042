//! What differs between BANG C and Ascend C, for the rest of the crate.

use std::fmt;
use std::str::FromStr;

use tileproof_device::program::target::{self, Target};
use tileproof_device::program::{Core, ElementType, Halt, Launch, View};
use tileproof_device::session::Stop;
use tileproof_tensor::named_choices;

use crate::image::Image;
use crate::launch::{Answer, OnCore};
use crate::wire::{self, Argument};
use crate::{BuildOptions, SourceError, ascend, bang};

/// A card that source can be built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// For BANG C.
    Mlu(target::mlu::Device),
    /// For Ascend C.
    Ascend(target::ascend::Device),
}

impl FromStr for Device {
    type Err = SourceError;

    fn from_str(name: &str) -> Result<Self, SourceError> {
        let unknown = || {
            let mlus = target::mlu::Device::ALL.iter().map(|device| device.name());
            let ascends = target::ascend::Device::ALL.iter().map(|device| device.name());
            let names: Vec<_> = mlus.chain(ascends).collect();
            SourceError::Usage(format!("unknown device `{name}`; choose from {}", names.join(", ")))
        };
        name.parse()
            .map(Self::Mlu)
            .or_else(|_| name.parse().map(Self::Ascend))
            .map_err(|_| unknown())
    }
}

/// Which cores a launch has, and which of them work together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskType {
    /// BANG C: each task is alone, and has no SRAM.
    Block,
    /// The cores of one cluster work together.
    Union1,
    /// Those of two.
    Union2,
    /// Those of four.
    Union4,
    /// Those of eight.
    Union8,
    /// Those of sixteen, which no modelled card has.
    Union16,
    /// Ascend C: each block is one vector core.
    Vector,
    /// Each is one cube core.
    Cube,
    /// Each is a cube core and one vector core.
    MixedOneToOne,
    /// Each is a cube core and two vector cores.
    Mixed,
}

named_choices!(TaskType, "task type", {
    Block => "block",
    Union1 => "union1",
    Union2 => "union2",
    Union4 => "union4",
    Union8 => "union8",
    Union16 => "union16",
    Vector => "vector",
    Cube => "cube",
    MixedOneToOne => "mixed-1-1",
    Mixed => "mixed",
});

/// What the host would give for a launch.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Ascend has only the first extent.
    pub grid: [u32; 3],
    /// With none, it follows from the grid on an MLU, and from the kernel on Ascend.
    pub task_type: Option<TaskType>,
    /// For `TILING_KEY_IS`.
    pub tiling_key: u64,
}

/// One card, as a program sees it.
#[derive(Clone, Debug)]
pub enum Chip {
    /// For BANG C.
    Mlu(bang::Chip),
    /// For Ascend C.
    Ascend(ascend::Chip),
}

impl Chip {
    pub(crate) fn new(device: Device, options: &BuildOptions) -> Result<Self, SourceError> {
        let all = match device {
            Device::Mlu(device) => device.target().clusters(),
            Device::Ascend(device) => device.target().clusters(),
        };
        let clusters = options.clusters.unwrap_or(all);
        if !(1..=all).contains(&clusters) {
            return Err(SourceError::Usage(format!(
                "the card has 1 to {all} clusters, not {clusters}"
            )));
        }
        Ok(match device {
            Device::Mlu(device) => Self::Mlu(bang::Chip::new(device, clusters)),
            Device::Ascend(device) => {
                Self::Ascend(ascend::Chip::new(device, clusters, options.auto_sync))
            }
        })
    }

    /// Its model.
    pub fn target(&self) -> &Target {
        match self {
            Self::Mlu(chip) => &chip.target,
            Self::Ascend(chip) => &chip.target,
        }
    }

    /// The bytes of the device's memory.
    pub(crate) fn capacity(&self) -> usize {
        self.target().capacity(match self {
            Self::Mlu(_) => target::Memory::Gdram,
            Self::Ascend(_) => target::Memory::Gm,
        })
    }

    /// What `tileproof::fact` asks for.
    pub(crate) fn fact(&self, name: &str) -> Option<u64> {
        let memories = &self.target().spec().memories;
        let memory = memories.iter().find(|spec| spec.memory.to_string() == name);
        match (name, self) {
            ("clusters", _) => Some(self.target().clusters() as u64),
            ("L2", _) => Some(self.target().spec().l2_bytes as u64),
            ("architecture", Self::Mlu(chip)) => Some(chip.architecture),
            ("part", Self::Ascend(chip)) => Some(chip.part),
            _ => memory.map(|spec| spec.capacity as u64),
        }
    }

    /// The words of a launch but for its queue, as the vendor's headers would send them.
    pub(crate) fn words_of(&self, shape: Shape) -> Result<[u64; 4], SourceError> {
        match self {
            Self::Mlu(_) => bang::words_of(shape),
            Self::Ascend(_) => ascend::words_of(shape),
        }
    }

    /// `kernel` is an address in the kernel's function.
    pub(crate) fn tasks(&self, launch: &wire::Launch, image: &Image, kernel: u64) -> Tasks {
        match self {
            Self::Mlu(_) => Tasks::Mlu(bang::Tasks::of(launch)),
            Self::Ascend(chip) => Tasks::Ascend(ascend::Tasks::of(chip, launch, image, kernel)),
        }
    }

    /// The declaration of a function of the vendor's that our headers lack, if the name is one of theirs.
    pub(crate) fn declaration_of_unmodelled(&self, name: &str) -> Option<String> {
        let (header, result) = match self {
            Self::Mlu(_) => bang::result_of(name)?,
            Self::Ascend(_) => ascend::result_of(name)?,
        };
        Some(format!("#include <{header}>\nTILEPROOF_FUNCTION({result}, {name})\n"))
    }
}

/// The tasks of one launch.
#[derive(Clone, Copy)]
pub(crate) enum Tasks {
    Mlu(bang::Tasks),
    Ascend(ascend::Tasks),
}

impl Tasks {
    /// The error comes with a launch of one core, on which it can be shown.
    pub fn launch(&self) -> Result<Launch, (Halt, Launch)> {
        match self {
            Self::Mlu(tasks) => tasks.launch().map_err(|halt| (halt, Launch::block(1))),
            Self::Ascend(tasks) => tasks.launch().map_err(|halt| (halt, Launch::vector(1))),
        }
    }

    /// What `tileproof::identity` holds on a core.
    pub fn identity(&self, core: Core) -> Vec<u8> {
        let variables = match self {
            Self::Mlu(tasks) => tasks.identity(core),
            Self::Ascend(tasks) => tasks.identity(core),
        };
        variables.into_iter().flat_map(|value| (value as u32).to_le_bytes()).collect()
    }

    /// Whether they have memory that several cores share.
    pub fn has_clusters(&self) -> bool {
        matches!(self, Self::Mlu(tasks) if tasks.has_clusters())
    }
}

impl fmt::Display for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mlu(tasks) => tasks.fmt(f),
            Self::Ascend(tasks) => tasks.fmt(f),
        }
    }
}

impl OnCore<'_, '_> {
    pub(crate) fn perform(&mut self, name: &str, arguments: &[Argument]) -> Result<Answer, Stop> {
        match self.shared.tasks {
            Tasks::Mlu(_) => bang::perform(self, name, arguments),
            Tasks::Ascend(_) => ascend::perform(self, name, arguments).map(|()| Answer::Value(0)),
        }
    }

    pub(crate) fn load(&mut self, address: u64, len: usize) -> Result<(), Stop> {
        match self.shared.tasks {
            Tasks::Mlu(_) => bang::load(self, address, len),
            Tasks::Ascend(_) => ascend::load(self, address, len),
        }
    }

    pub(crate) fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        match self.shared.tasks {
            Tasks::Mlu(_) => Ok(bang::store(self, address, bytes)?),
            Tasks::Ascend(_) => ascend::store(self, address, bytes),
        }
    }

    /// Some bytes from an address on, as a window shows them. `None` if the core lacks their memory.
    pub(crate) fn surroundings(&mut self, address: u64, len: usize) -> Result<Option<View>, Halt> {
        match self.shared.tasks {
            Tasks::Mlu(_) if !bang::reaches(self.core, self.memory_of(address)) => Ok(None),
            Tasks::Ascend(_) if ascend::is_on_chip(address) => self.bytes_of_memory(address, len),
            _ => self.view(address, ElementType::BYTE, &[(len as i64, 1)]).map(Some),
        }
    }
}
