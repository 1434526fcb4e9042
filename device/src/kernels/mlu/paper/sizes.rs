//! How much a core takes at a time, and the limits that choose a strategy.

use tileproof_tensor::DType;

use crate::kernels::mlu::Task;
use crate::program::target::Memory;

/// The kernel works in a whole number of these bytes of NRAM.
const NRAM_UNIT: usize = 81_920;
/// Elements of the one-dimensional tile for each such unit: 36,864 in all on the MLU370.
const TILE_PER_UNIT: usize = 4608;
/// The published dispatch limits. A card on which they would not fit gets lower ones.
const LONGEST_SHORT_ROW: usize = 1280;
const LARGEST_SMALL_BATCH: usize = 81_920;

/// The elements that fill one 128-byte vector step.
pub(super) fn lanes(dtype: DType) -> usize {
    128 / dtype.size()
}

/// All in elements. The first four are each strategy's tile.
pub(super) struct Sizes {
    pub one_dimensional: usize,
    pub lowest: usize,
    pub highest: usize,
    pub middle: usize,
    /// A block of [`lanes`] such rows fits the tile `lowest`.
    pub longest_short_row: usize,
    /// At most the tile `middle`.
    pub largest_small_batch: usize,
}

impl Sizes {
    pub fn new(task: &Task) -> Self {
        let units = task.target.capacity(Memory::Nram) / NRAM_UNIT;
        // Eight bytes an element hold two f32 buffers, or two f16 buffers and their f32 scratch.
        let paired = units * NRAM_UNIT / 8;
        let single = if task.dtype == DType::F32 { 2 * paired } else { paired };
        let tile = |default| task.settings.tile.unwrap_or(default);
        // No limit exceeds its default tile, so the result is at most the tile in force.
        let scaled = |limit: usize, default: usize| {
            (limit as u128 * tile(default) as u128 / default as u128) as usize
        };
        Self {
            one_dimensional: tile(units * TILE_PER_UNIT),
            lowest: tile(paired),
            highest: tile(paired),
            middle: tile(single),
            longest_short_row: scaled(LONGEST_SHORT_ROW.min(paired / lanes(task.dtype)), paired),
            largest_small_batch: scaled(LARGEST_SMALL_BATCH.min(single), single),
        }
    }
}
