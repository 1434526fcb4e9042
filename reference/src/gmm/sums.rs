//! Exact sums of int8 products.
//!
//! A kernel sums at most [`BLOCK_DEPTH`] products in `i32`, where they cannot overflow. Those
//! sums are added in `f64`, which is exact for any K below 2^38.

use tileproof_tensor::{CheckedMatmul, WeightLayout};

use super::{BLOCK_COLUMNS, Block};
use crate::{Options, Simd};

/// A kernel's columns: one NZ strip, so that packing reads both layouts in whole pieces.
pub const PANEL: usize = WeightLayout::STRIP;
const BLOCK_DEPTH: usize = 1024;
#[cfg(target_arch = "x86_64")]
const PREFETCH_ROWS: usize = 12;

/// Multiplies `ROWS` rows of `x` by one panel of a weight. Both come as 32-bit words that hold
/// `DEPTH` neighbours along k, lowest first.
pub trait Kernel<const ROWS: usize, const DEPTH: usize>: Copy {
    /// Added to each weight when it is packed, for an instruction that wants them unsigned.
    const WEIGHT_OFFSET: i32;

    fn multiply(self, x: [&[u32]; ROWS], panel: &[[u32; PANEL]]) -> [[i32; PANEL]; ROWS];
}

#[derive(Clone, Copy)]
struct Portable;

impl Kernel<1, 2> for Portable {
    const WEIGHT_OFFSET: i32 = 0;

    #[inline(always)]
    fn multiply(self, [x]: [&[u32]; 1], panel: &[[u32; PANEL]]) -> [[i32; PANEL]; 1] {
        // A product of two int8 values fits in an i16.
        let product = |a: u32, b: u32| i32::from((a as i16).wrapping_mul(b as i16));
        let mut sums = [0_i32; PANEL];
        for (&x, weights) in x.iter().zip(panel) {
            for (sum, &w) in sums.iter_mut().zip(weights) {
                *sum = sum.wrapping_add(product(x, w).wrapping_add(product(x >> 16, w >> 16)));
            }
        }
        [sums]
    }
}

/// One packed word for each column of a panel.
type PanelRow = [u32; PANEL];

/// One thread's working memory.
#[derive(Default)]
pub struct Scratch {
    x: Vec<u32>,
    weights: Vec<u32>,
    sums: Vec<[f64; BLOCK_COLUMNS]>,
}

impl Scratch {
    /// The sums of a block, row by row.
    pub fn multiply(
        &mut self,
        matmul: &CheckedMatmul,
        block: &Block,
        options: &Options,
    ) -> &mut [[f64; BLOCK_COLUMNS]] {
        self.sums.clear();
        self.sums.resize(block.rows.len(), [0.0; BLOCK_COLUMNS]);
        if options.mpfr_only {
            self.multiply_plainly(matmul, block);
        } else {
            self.multiply_fast(matmul, block, options.simd);
        }
        &mut self.sums
    }

    /// The definition.
    fn multiply_plainly(&mut self, matmul: &CheckedMatmul, block: &Block) {
        let layout = &matmul.layout;
        for (row, sums) in block.rows.clone().zip(&mut self.sums) {
            for (depth, &x) in matmul.x[row * layout.k..][..layout.k].iter().enumerate() {
                for (column, sum) in block.columns.clone().zip(&mut *sums) {
                    let w = matmul.weight[layout.offset(block.group, depth, column)];
                    *sum += f64::from(i32::from(x) * i32::from(w));
                }
            }
        }
    }

    fn multiply_fast(&mut self, matmul: &CheckedMatmul, block: &Block, simd: Simd) {
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = super::x86::Vnni::new(simd) {
            return self.multiply_with(kernel, matmul, block, simd);
        } else if let Some(kernel) = super::x86::Avx2::new(simd) {
            return self.multiply_with(kernel, matmul, block, simd);
        }
        self.multiply_with(Portable, matmul, block, simd);
    }

    fn multiply_with<const ROWS: usize, const DEPTH: usize, K: Kernel<ROWS, DEPTH>>(
        &mut self,
        kernel: K,
        matmul: &CheckedMatmul,
        block: &Block,
        simd: Simd,
    ) {
        for start in (0..matmul.layout.k).step_by(BLOCK_DEPTH) {
            let slab =
                Slab { matmul, block, start, depth: BLOCK_DEPTH.min(matmul.layout.k - start) };
            simd.run(
                #[inline(always)]
                || self.add_slab(kernel, &slab),
            );
        }
    }

    #[inline(always)]
    fn add_slab<const ROWS: usize, const DEPTH: usize, K: Kernel<ROWS, DEPTH>>(
        &mut self,
        kernel: K,
        slab: &Slab,
    ) {
        let (block, words) = (slab.block, slab.depth.div_ceil(DEPTH));
        // Rows past the block hold stale words; their sums are never read.
        let x = aligned(&mut self.x, block.rows.len().next_multiple_of(ROWS) * words);
        let mut corrections = [0; super::BLOCK_ROWS];
        for (i, packed) in x.chunks_mut(words).take(block.rows.len()).enumerate() {
            corrections[i] = K::WEIGHT_OFFSET * slab.pack_x::<DEPTH>(block.rows.start + i, packed);
        }
        // One spare row between panels keeps them from sharing cache sets while they are packed.
        let panel_stride = words + 1;
        let panels = block.columns.len().div_ceil(PANEL);
        let weights = aligned(&mut self.weights, panels * panel_stride * PANEL).as_chunks_mut().0;
        for word in 0..words {
            for panel in 0..panels {
                let packed = &mut weights[panel * panel_stride + word];
                slab.pack_weights::<DEPTH>(word, panel, K::WEIGHT_OFFSET, packed);
            }
        }

        for (panel, weights) in weights.chunks(panel_stride).enumerate() {
            let row_groups = self.sums.chunks_mut(ROWS).zip(corrections.chunks(ROWS));
            for ((sums, corrections), x) in row_groups.zip(x.chunks(ROWS * words)) {
                let x = std::array::from_fn(|i| &x[i * words..][..words]);
                let products = kernel.multiply(x, &weights[..words]);
                for ((sums, products), &correction) in
                    sums.iter_mut().zip(&products).zip(corrections)
                {
                    for (sum, product) in sums[panel * PANEL..][..PANEL].iter_mut().zip(products) {
                        *sum += f64::from(product.wrapping_sub(correction));
                    }
                }
            }
        }
    }
}

/// `len` words of `buffer` that start on a cache line.
fn aligned(buffer: &mut Vec<u32>, len: usize) -> &mut [u32] {
    const LINE_WORDS: usize = 16;
    if buffer.len() < len + LINE_WORDS {
        buffer.resize(len + LINE_WORDS, 0);
    }
    let skip = buffer.as_ptr().align_offset(LINE_WORDS * size_of::<u32>()).min(LINE_WORDS);
    &mut buffer[skip..][..len]
}

/// A block's operands for k in `start..start + depth`.
struct Slab<'a> {
    matmul: &'a CheckedMatmul<'a>,
    block: &'a Block,
    start: usize,
    depth: usize,
}

impl Slab<'_> {
    /// Packs a row of `x`, padded with zeros, and returns its sum.
    #[inline(always)]
    fn pack_x<const DEPTH: usize>(&self, row: usize, packed: &mut [u32]) -> i32 {
        let x = &self.matmul.x[row * self.matmul.layout.k + self.start..][..self.depth];
        let (whole, rest) = x.as_chunks::<DEPTH>();
        for (word, &values) in packed.iter_mut().zip(whole) {
            *word = pack(values, 0);
        }
        if let Some(word) = packed.get_mut(whole.len()) {
            *word = pack::<DEPTH>(std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)), 0);
        }
        x.iter().fold(0, |sum: i32, &x| sum.wrapping_add(x.into()))
    }

    #[inline(always)]
    fn pack_weights<const DEPTH: usize>(
        &self,
        word: usize,
        panel: usize,
        offset: i32,
        packed: &mut PanelRow,
    ) {
        let (matmul, column) = (self.matmul, self.block.columns.start + panel * PANEL);
        let stored: [&[i8]; DEPTH] = std::array::from_fn(|i| {
            // Past the end, any row will do: it meets the zeros that pad x.
            let depth = self.start + (word * DEPTH + i).min(self.depth - 1);
            &matmul.weight[matmul.layout.offset(self.block.group, depth, column)..]
        });
        #[cfg(target_arch = "x86_64")]
        if matmul.layout.format == tileproof_tensor::WeightFormat::Nd {
            // Rows lie too far apart for the processor to foresee them.
            for row in stored {
                super::x86::prefetch(row.as_ptr().wrapping_add(PREFETCH_ROWS * matmul.layout.n));
            }
        }
        // Columns past the block may hold anything, since their sums are never read.
        if stored.iter().all(|row| row.len() >= PANEL) {
            let mut words = [0; PANEL];
            for (lane, word) in words.iter_mut().enumerate() {
                *word = pack::<DEPTH>(std::array::from_fn(|i| stored[i][lane]), offset);
            }
            *packed = words;
        } else {
            for (lane, word) in packed.iter_mut().enumerate() {
                *word = pack(stored.map(|row| row.get(lane).copied().unwrap_or(0)), offset);
            }
        }
    }
}

#[inline(always)]
fn pack<const DEPTH: usize>(values: [i8; DEPTH], offset: i32) -> u32 {
    let bits = 32 / DEPTH;
    let mut word = 0;
    for (i, value) in values.into_iter().enumerate() {
        word |= (i32::from(value).wrapping_add(offset) as u32 & ((1 << bits) - 1)) << (bits * i);
    }
    word
}

/// Adds the bias. If any sum is outside `i32` before or after that, returns how many are and the
/// index of the first.
pub fn add_bias(sums: &mut [f64], bias: Option<&[i32]>, simd: Simd) -> Option<(u64, usize)> {
    let bias = bias.unwrap_or(&[0; BLOCK_COLUMNS]);
    let overflows = |total: f64, bias: i32| {
        let is_outside = |sum: f64| (sum < f64::from(i32::MIN)) | (sum > f64::from(i32::MAX));
        is_outside(total) | is_outside(total - f64::from(bias))
    };
    let count = simd.run(
        #[inline(always)]
        || {
            let mut count = 0_u64;
            for (sum, &bias) in sums.iter_mut().zip(bias) {
                *sum += f64::from(bias);
                count = count.wrapping_add(overflows(*sum, bias).into());
            }
            count
        },
    );
    if count == 0 {
        return None;
    }
    let first = sums.iter().zip(bias).position(|(&sum, &bias)| overflows(sum, bias))?;
    Some((count, first))
}
