//! The device that a kernel runs on, and the cores that it takes.

use tileproof_device::program;
use tileproof_device::program::target::ascend::Device;
use tileproof_device::program::target::{Memory, Target};

use super::kernel::Kernel;
use crate::ir::Module;

/// The 910B1, with the sizes that the module states. The compiler plans all of each memory.
pub(super) fn target(module: &Module, has_cube_cores: bool) -> Target {
    let stated = |key: &str| usize::try_from(module.target_entry(key)?).ok().filter(|&n| n > 0);
    let mut spec = Device::Ascend910B1.chip();
    let clusters = match has_cube_cores {
        true => stated("CUBE_CORE_COUNT"),
        false => stated("VECTOR_CORE_COUNT").map(|vectors| vectors.div_ceil(2)),
    };
    // No launch has so many blocks.
    spec.clusters = clusters.map_or(spec.clusters, |clusters| clusters.min(1 << 20));
    for memory in spec
        .memories
        .iter_mut()
        .filter(|spec| [Memory::Ub, Memory::L1, Memory::L0C].contains(&spec.memory))
    {
        let bytes = |entry| {
            stated(&format!("{}_{entry}", memory.memory)).map(|bits| bits / 8).filter(|&n| n > 0)
        };
        let capacity = bytes("SIZE");
        let alignment = bytes("ALIGN_SIZE");
        memory.capacity = capacity.unwrap_or(memory.capacity);
        memory.alignment = alignment.unwrap_or(memory.alignment);
    }
    Target::from_spec(spec)
}

impl Kernel<'_> {
    fn has_cube_cores(&self) -> bool {
        self.cube.is_some() || self.vectors > 1
    }

    pub(super) fn launch(&self, blocks: usize) -> program::Launch {
        match self.has_cube_cores() {
            true => program::Launch::mixed(blocks, self.vectors),
            false => program::Launch::vector(blocks),
        }
    }

    /// The cores that each block has.
    pub fn cores_of_block(&self) -> usize {
        usize::from(self.has_cube_cores()) + self.vectors
    }

    /// How many of its blocks the device runs at one time.
    pub fn blocks_at_once(&self) -> usize {
        self.launch(1).tasks_at_once(&self.target)
    }
}
