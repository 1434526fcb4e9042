//! The per-token quantised grouped matmul on Ascend, as a program.
//!
//! Each cube core writes i32 tiles to a ring of slots in the workspace, and its vector cores turn
//! them into outputs. One cross-core flag says that a slot is filled, and another that it is free.

mod advice;
mod cube;
mod epilogue;
#[cfg(feature = "testing")]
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
pub use self::faults::{grouped_matmul_of_any_size, grouped_matmul_with};
#[cfg(feature = "testing")]
pub use self::probe::activation_probe;
pub use self::problem::Problem;
pub use self::profile::{Profile, profile};
pub use self::settings::{Ratio, Settings};
use self::{cube::CubeCore, queue::Pool, tiles::Tile, tiles::Tiles, vector::VectorCore};
pub use crate::program::target::ascend::Device;
use crate::program::target::{Memory, Target};
use crate::program::{
    Builder, Core, CrossCoreMode, Flag, Launch, MAX_INSTRUCTIONS, Program, Region,
};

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
    let kernel = Plan::new(problem, settings)?.kernel()?;
    check_fit(&kernel.program, settings)?;
    check_length(kernel.program.estimated_instructions())?;
    Ok(kernel)
}

/// What the host works out before the launch.
struct Plan<'p> {
    problem: &'p Problem,
    settings: Settings,
    target: Target,
    /// How many cube cores are launched.
    blocks: usize,
    tiles: Arc<Tiles>,
}

impl<'p> Plan<'p> {
    fn new(problem: &'p Problem, settings: &Settings) -> Result<Self, InputError> {
        let target = settings.target();
        problem.check().map_err(refuse)?;
        let blocks = settings.check(&target).map_err(refuse)?;
        let tiles = Arc::new(Tiles::new(problem, settings, blocks));
        check_length((tiles.count() as u64).saturating_mul(LEAST_PER_TILE))?;
        Ok(Self { problem, settings: *settings, target, blocks, tiles })
    }

    fn kernel(&self) -> Result<Kernel, InputError> {
        let mut builder = self.builder()?;
        let tensors = Tensors::declare(&mut builder, self.problem);
        let workspace = builder.workspace("workspace", DType::I32, &self.workspace_shape());
        for core in builder.cores() {
            let block = self.block(&mut builder, core, tensors, workspace);
            let pool = &mut Pool::new(&mut builder, core);
            match core.sub_block() {
                None => CubeCore::new(pool, block).emit(builder.stream(core)),
                Some(sub_block) => {
                    VectorCore::new(pool, block, sub_block).emit(builder.stream(core))
                }
            }
        }
        Ok(Kernel { program: builder.build(), strategy: self.strategy() })
    }

    fn builder(&self) -> Result<Builder, InputError> {
        let launch = Launch::mixed(self.blocks, self.settings.ratio.vectors());
        Builder::new(&self.target, launch).map_err(refuse)
    }

    /// Slots × blocks × the elements of a tile.
    fn workspace_shape(&self) -> [usize; 3] {
        [self.settings.slots, self.blocks, self.settings.tile_m * self.settings.tile_n]
    }

    fn block(
        &self,
        builder: &mut Builder,
        core: Core,
        tensors: Tensors,
        workspace: Region,
    ) -> Block {
        let [filled, freed] = [FILLED_ID, FREED_ID]
            .map(|id| builder.cross_core(core, CrossCoreMode::CubeAndVectors, id));
        let is_cube = core.sub_block().is_none();
        let number = core.cluster();
        Block {
            number,
            target: self.target.clone(),
            settings: self.settings,
            activation: self.problem.activation,
            k: self.problem.weight.k,
            tiles: self.tiles.clone(),
            tensors,
            ring: (0..self.settings.slots).map(|slot| workspace.at(slot).at(number)).collect(),
            slot_filled: if is_cube { filled.set } else { filled.wait },
            slot_freed: if is_cube { freed.wait } else { freed.set },
        }
    }

    fn strategy(&self) -> String {
        let Settings { tile_m, tile_n, .. } = self.settings;
        format!(
            "tiles of up to {tile_m} × {tile_n}: {} in all, and at most {} for a cube core",
            self.tiles.count(),
            self.tiles.share(0)
        )
    }
}

fn check_fit(program: &Program, settings: &Settings) -> Result<(), InputError> {
    let Some(shortfall) = program.layout().shortfall() else { return Ok(()) };
    let advice = match shortfall.memory {
        Memory::Ub => "lower --vector-rows, --tile-n or --vector-buffers",
        Memory::L1 if settings.keep_x => "drop --keep-x, or lower --k-steps or the tile",
        Memory::L1 => "lower --k-steps or the tile",
        Memory::L0A => "lower --tile-m or --tile-k",
        Memory::L0B => "lower --tile-n or --tile-k",
        Memory::L0C => "lower --tile-m or --tile-n",
        Memory::BiasTable => "lower --tile-n",
        _ => "use a smaller problem",
    };
    Err(refuse(format!("{shortfall}; {advice}")))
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

/// The operands and the output, in GM.
#[derive(Clone, Copy)]
struct Tensors {
    x: Region,
    weight: Region,
    scale: Region,
    pertoken_scale: Option<Region>,
    bias: Option<Region>,
    y: Region,
}

impl Tensors {
    fn declare(builder: &mut Builder, problem: &Problem) -> Self {
        let WeightLayout { groups, k, n, .. } = problem.weight;
        let m = problem.m;
        let strip = WeightLayout::STRIP;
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
    /// Its slots in the workspace, which its tiles take in turn.
    ring: Vec<Region>,
    slot_filled: Flag,
    slot_freed: Flag,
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
        let slot = self.ring[turn % self.ring.len()];
        slot.strided(0, &[(tile.rows.len(), tile.columns.len()), (tile.columns.len(), 1)])
    }
}
