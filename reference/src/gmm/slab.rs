//! Brings the operands from memory into the kernel's packed form.

use std::array::from_fn;
use std::ops::Range;

use tileproof_tensor::{WeightFormat, WeightLayout};

use super::kernel::{PackedRow, PanelRow};
use super::{BLOCK_COLUMNS, Block, Factors, prefetch};

const STRIP: usize = WeightLayout::STRIP;

/// A block's operands for the values of k that fill one panel, or for the last few.
pub struct Slab<'a> {
    pub factors: &'a Factors<'a>,
    pub block: &'a Block,
    pub depths: Range<usize>,
}

impl<'a> Slab<'a> {
    pub fn new(factors: &'a Factors, block: &'a Block, start: usize, depth: usize) -> Self {
        Self { factors, block, depths: start..block.depths.end.min(start + depth) }
    }

    /// Packs a row of `x`, padded with zeros to a whole word, with `offset` added to all of it.
    #[inline(always)]
    pub fn pack_x<const DEPTH: usize>(&self, row: usize, offset: i32, packed: &mut PackedRow) {
        let x = &self.factors.x[row * self.factors.layout.k..][self.depths.clone()];
        let (whole, rest) = x.as_chunks::<DEPTH>();
        for (word, &values) in packed.0.iter_mut().zip(whole) {
            *word = pack(values, offset);
        }
        if !rest.is_empty() {
            let padded = from_fn(|i| rest.get(i).copied().unwrap_or(0));
            packed.0[whole.len()] = pack::<DEPTH>(padded, offset);
        }
    }

    /// Packs the weights from `first_column` on. Columns past the block may hold anything, since
    /// their sums are never read.
    #[inline(always)]
    pub fn pack_weights<const DEPTH: usize>(&self, first_column: usize, panel: &mut [PanelRow]) {
        let (layout, weight) = (&self.factors.layout, self.factors.weight);
        let at = |depth, column| layout.offset(self.block.group, depth, column);
        let (row_stride, strip_stride) = (at(1, 0) - at(0, 0), at(0, STRIP) - at(0, 0));
        let left = &weight[at(self.depths.start, first_column)..];
        let right = if first_column + STRIP < layout.n { &left[strip_stride..] } else { left };

        // The words whose rows all exist, and can be read whole without passing the very end.
        let readable = right.len().checked_sub(STRIP).map_or(0, |spare| spare / row_stride + 1);
        let (whole, rest) = panel.split_at_mut(readable.min(self.depths.len()) / DEPTH);
        for (word, packed) in whole.iter_mut().enumerate() {
            for (packed, stored) in
                packed.0.as_chunks_mut::<STRIP>().0.iter_mut().zip([left, right])
            {
                let mut rows = [[0; STRIP]; DEPTH];
                for (i, row) in rows.iter_mut().enumerate() {
                    row.copy_from_slice(&stored[(word * DEPTH + i) * row_stride..][..STRIP]);
                }
                for (lane, packed) in packed.iter_mut().enumerate() {
                    *packed = pack::<DEPTH>(from_fn(|i| rows[i][lane]), 0);
                }
            }
        }
        // Past the last row any weight will do: it meets the zeros that pad x.
        for (word, packed) in (whole.len()..).zip(rest) {
            for (packed, stored) in packed.0.chunks_mut(STRIP).zip([left, right]) {
                let rows: [_; DEPTH] =
                    from_fn(|i| stored.get((word * DEPTH + i) * row_stride..).unwrap_or_default());
                for (lane, packed) in packed.iter_mut().enumerate() {
                    *packed = pack(rows.map(|row| row.get(lane).copied().unwrap_or(0)), 0);
                }
            }
        }
    }

    /// Prefetches some of the slab's weights. All of `0..depths.len()` is all of them.
    #[inline(always)]
    pub fn prefetch_weights(&self, pieces: Range<usize>) {
        const STRIPS: usize = BLOCK_COLUMNS / STRIP;
        let layout = &self.factors.layout;
        for piece in pieces.start..pieces.end.min(self.depths.len()) {
            let (depth, column) = match layout.format {
                WeightFormat::Nz => (piece - piece % STRIPS, piece % STRIPS * STRIP),
                _ => (piece, 0),
            };
            let (depth, column) = (self.depths.start + depth, self.block.columns.start + column);
            prefetch(self.factors.weight, layout.offset(self.block.group, depth, column));
        }
    }
}

#[inline(always)]
pub fn pack<const DEPTH: usize>(values: [i8; DEPTH], offset: i32) -> u32 {
    let bits = 32 / DEPTH;
    let mut word = 0;
    for (i, value) in values.into_iter().enumerate() {
        word |= (i32::from(value).wrapping_add(offset) as u32 & ((1 << bits) - 1)) << (bits * i);
    }
    word
}
