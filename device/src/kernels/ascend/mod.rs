//! The per-token quantised grouped matmul on Ascend, as a program.
//!
//! Each cube core writes i32 tiles to a ring of slots in the workspace, and its vector cores turn
//! them into outputs. One cross-core flag says that a slot is filled, and another that it is free.

mod advice;
mod cube;
mod epilogue;
mod faults;
#[cfg(feature = "testing")]
mod probe;
mod problem;
mod profile;
mod queue;
mod settings;
mod tiles;
mod vector;

use std::sync::Arc;

use tileproof_tensor::{Activation, DType, InputError, WeightLayout};

pub use self::advice::advice;
#[cfg(feature = "testing")]
pub use self::probe::activation_probe;
pub use self::problem::Problem;
pub use self::profile::{Profile, profile};
pub use self::settings::{Ratio, Settings};
use self::{cube::CubeCore, queue::Pool, tiles::Tile, tiles::Tiles, vector::VectorCore};
use crate::kernels::faults::Switch;
pub use crate::program::target::ascend::Device;
use crate::program::target::{Memory, Target};
use crate::program::{Builder, CrossCoreMode, Flag, Launch, MAX_INSTRUCTIONS, Program, Region};

/// The cross-core ids of the vendor's sample.
const FILLED_ID: u8 = 5;
const FREED_ID: u8 = 3;
/// Every tile takes more instructions than this, so a launch of too many is refused unbuilt.
const LEAST_PER_TILE: u64 = 40;

/// One launch of the grouped matmul.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its inputs are `x`, the NZ weight as groups × strips × padded k × 32, the scale, and the
    /// per-token scale and bias if it has them. Its output has the rows that belong to a group.
    pub program: Program,
    /// How the work is dealt to the cores, as a phrase.
    pub strategy: String,
}

/// Tiles the problem, and builds its launch if that fits the device.
pub fn grouped_matmul(problem: &Problem, settings: &Settings) -> Result<Kernel, InputError> {
    grouped_matmul_with(problem, settings, Switch::OFF)
}

/// The same, with a fault if the switch is on.
#[doc(hidden)]
pub fn grouped_matmul_with(
    problem: &Problem,
    settings: &Settings,
    switch: Switch,
) -> Result<Kernel, InputError> {
    let kernel = build(problem, settings, switch)?;
    if let Some(shortfall) = kernel.program.layout().shortfall()
        && !faults::overlooks(switch, &shortfall)
    {
        let advice = match shortfall.memory {
            Memory::Ub => "; lower --vector-rows, --tile-n or --vector-buffers",
            Memory::L1 if settings.keep_x => "; drop --keep-x, or lower --k-steps or the tile",
            Memory::L1 => "; lower --k-steps or the tile",
            Memory::L0A => "; lower --tile-m or --tile-k",
            Memory::L0B => "; lower --tile-n or --tile-k",
            Memory::L0C => "; lower --tile-m or --tile-n",
            Memory::BiasTable => "; lower --tile-n",
            _ => "; use a smaller problem",
        };
        return Err(refuse(format!("{shortfall}{advice}")));
    }
    check_length(kernel.program.estimated_instructions())?;
    Ok(Kernel { program: faults::edit(switch, problem, kernel.program), ..kernel })
}

/// Like [`grouped_matmul`], but leaves it to the checker to find that a memory is too small.
pub fn grouped_matmul_of_any_size(
    problem: &Problem,
    settings: &Settings,
) -> Result<Kernel, InputError> {
    build(problem, settings, Switch::OFF)
}

fn build(problem: &Problem, settings: &Settings, switch: Switch) -> Result<Kernel, InputError> {
    let target = settings.target();
    problem.check().map_err(refuse)?;
    let blocks = faults::as_checked(switch, settings).check(&target).map_err(refuse)?;
    let tiles = Arc::new(Tiles::new(&faults::as_read(switch, problem), settings, blocks));
    check_length((tiles.count() as u64).saturating_mul(LEAST_PER_TILE))?;
    let settings = &faults::as_launched(switch, settings, &tiles);

    let launch = Launch::mixed(blocks, settings.ratio.vectors());
    let mut builder = Builder::new(&target, launch).map_err(refuse)?;
    let tensors = Tensors::declare(&mut builder, problem, settings, blocks, switch);
    for core in builder.cores() {
        let [filled, freed] = [FILLED_ID, FREED_ID]
            .map(|id| builder.cross_core(core, CrossCoreMode::CubeAndVectors, id));
        let (slot_filled, slot_freed) = match core.sub_block() {
            None => (filled.set, freed.wait),
            Some(_) => (filled.wait, freed.set),
        };
        let block = Block {
            number: core.cluster(),
            target: target.clone(),
            settings: *settings,
            activation: problem.activation,
            k: problem.weight.k,
            tiles: tiles.clone(),
            tensors,
            slot_filled,
            slot_freed,
            switch,
        };
        let pool = &mut Pool::new(&mut builder, core);
        match core.sub_block() {
            None => CubeCore::new(pool, block).emit(builder.stream(core)),
            Some(sub_block) => VectorCore::new(pool, block, sub_block).emit(builder.stream(core)),
        }
    }
    let Settings { tile_m, tile_n, .. } = settings;
    let (count, most) = (tiles.count(), tiles.share(0));
    let strategy = format!(
        "tiles of up to {tile_m} × {tile_n}: {count} in all, and at most {most} for a cube core"
    );
    Ok(Kernel { program: builder.build(), strategy })
}

fn refuse(cause: impl ToString) -> InputError {
    InputError::new(None, cause)
}

fn check_length(instructions: u64) -> Result<(), InputError> {
    if instructions <= MAX_INSTRUCTIONS {
        return Ok(());
    }
    Err(refuse(format!(
        "the launch would have over {MAX_INSTRUCTIONS} instructions, which is the limit; use a \
         smaller shape or larger tiles"
    )))
}

/// What the cores share in GM.
#[derive(Clone, Copy)]
struct Tensors {
    x: Region,
    weight: Region,
    scale: Region,
    pertoken_scale: Option<Region>,
    bias: Option<Region>,
    y: Region,
    /// Slots × blocks × the elements of a tile.
    workspace: Region,
}

impl Tensors {
    fn declare(
        builder: &mut Builder,
        problem: &Problem,
        settings: &Settings,
        blocks: usize,
        switch: Switch,
    ) -> Self {
        let (WeightLayout { groups, k, n, .. }, m) = (problem.weight, problem.m);
        let strip = WeightLayout::STRIP;
        let slots = [settings.slots, blocks, settings.tile_m * settings.tile_n];
        Self {
            x: builder.input("x", DType::I8, &[m, k]),
            weight: builder.input(
                "weight",
                DType::I8,
                &[groups, n.div_ceil(strip), k.next_multiple_of(16), strip],
            ),
            scale: builder.input("scale", DType::F32, &[groups, n]),
            pertoken_scale: problem
                .has_pertoken_scale
                .then(|| builder.input("pertoken-scale", DType::F32, &[m])),
            bias: problem.has_bias.then(|| builder.input("bias", DType::I32, &[groups, n])),
            y: builder.output("y", problem.out_dtype, &[problem.grouped_rows(), n]),
            workspace: faults::short_workspace(switch, builder, problem, settings, slots)
                .unwrap_or_else(|| builder.workspace("workspace", DType::I32, &slots)),
        }
    }
}

/// What one core knows of its block: a cube core and its vector cores.
struct Block {
    number: usize,
    target: Target,
    settings: Settings,
    activation: Activation,
    k: usize,
    tiles: Arc<Tiles>,
    tensors: Tensors,
    slot_filled: Flag,
    slot_freed: Flag,
    switch: Switch,
}

impl Block {
    /// How many tiles it takes.
    fn turns(&self) -> usize {
        self.tiles.share(self.number)
    }

    fn tile(&self, turn: usize) -> Tile {
        self.tiles.get(self.number, turn)
    }

    /// Where a turn's tile lies in the workspace, with its rows packed.
    fn slot(&self, turn: usize, tile: &Tile) -> Region {
        let slots = faults::slots_in_use(self.switch, &self.settings, &self.tiles);
        let slot = self.tensors.workspace.at(turn % slots).at(self.number);
        slot.strided(0, &[(tile.rows.len(), tile.columns.len()), (tile.columns.len(), 1)])
    }
}
