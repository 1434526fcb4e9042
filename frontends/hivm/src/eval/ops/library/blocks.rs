//! The blocks of 32 bytes that UB is made of, on which the path of a routine turns.

use tileproof_device::program::{View, ViewAxis};

/// The bits of a block, which is the unit of alignment in UB.
const BLOCK_BITS: i64 = 256;
/// The blocks that a vector instruction takes in one repeat.
const REPEAT_BLOCKS: i64 = 8;

/// How a view lies among the blocks of UB.
pub trait Blocks {
    fn view(&self) -> &View;

    /// Its elements in one block.
    fn per_block(&self) -> i64 {
        BLOCK_BITS / i64::from(self.view().ty.width())
    }

    fn per_repeat(&self) -> i64 {
        REPEAT_BLOCKS * self.per_block()
    }

    /// How many elements its first lies past the start of a block.
    fn misalignment(&self) -> i64 {
        let start = 8 * (self.view().buffer.address as i128 + i128::from(self.view().base));
        let bit = start + i128::from(self.view().offset) * i128::from(self.view().ty.width());
        bit.rem_euclid(BLOCK_BITS.into()) as i64 / i64::from(self.view().ty.width())
    }

    fn starts_aligned(&self) -> bool {
        self.misalignment() == 0
    }

    /// The elements before its first boundary between blocks.
    fn head(&self) -> i64 {
        (self.per_block() - self.misalignment()) % self.per_block()
    }

    fn is_whole_blocks(&self, elements: i64) -> bool {
        elements % self.per_block() == 0
    }

    /// All axes but the last.
    fn outer(&self) -> &[ViewAxis] {
        &self.view().axes[..self.view().axes.len().saturating_sub(1)]
    }

    /// Its second axis from the last.
    fn rows(&self) -> (i64, i64) {
        self.outer().last().copied().unwrap_or((1, 0))
    }

    /// Each row is contiguous, and starts a block.
    fn has_aligned_rows(&self) -> bool {
        let is_kept = |&(size, stride): &(i64, i64)| size == 1 || self.is_whole_blocks(stride);
        self.starts_aligned()
            && (self.view().len() == 1
                || self.view().last().1 == 1 && self.outer().iter().all(is_kept))
    }
}

impl Blocks for View {
    fn view(&self) -> &View {
        self
    }
}
