//! Takes the rows of a block through the `f64` tier, and stores results.

use std::sync::atomic::AtomicU16;

use tileproof_tensor::{CheckedMatmul, Format, Real, bf16, f16};

use super::kernel::Aligned;
use super::sums::{LARGEST_PRODUCT, Sums, multiply_plainly};
use super::{BLOCK_COLUMNS, Block, Factors, Overflow, Run, epilogue, prefetch};
use crate::output::Output;
use crate::{Options, Simd};

/// The rows of a block whose sums are known.
pub struct Rows<'a> {
    pub matmul: &'a CheckedMatmul<'a>,
    pub options: &'a Options,
    pub block: &'a Block,
    pub sums: &'a Sums,
    pub scales: &'a [f32],
    pub bias: &'a [i32],
    /// False if K and the bias are so small that no sum can leave `i32`.
    pub may_overflow: bool,
    note_overflow: &'a (dyn Fn(Overflow) + Sync),
}

/// Working memory for one run.
#[derive(Default)]
pub struct Buffers {
    pub sums: Aligned<f64, BLOCK_COLUMNS>,
    pub token_scales: Aligned<f32, BLOCK_COLUMNS>,
    pub rounded: Aligned<f64, BLOCK_COLUMNS>,
    pub estimates: Aligned<f64, BLOCK_COLUMNS>,
}

impl Buffers {
    /// Rounds as many of the sums as there are `scales`.
    pub fn round(&mut self, matmul: &CheckedMatmul, options: &Options, scales: &[f32]) -> &[f64] {
        let len = scales.len();
        let (sums, token_scales) = (&self.sums.0[..len], &self.token_scales.0[..len]);
        let (rounded, estimates) = (&mut self.rounded.0[..len], &mut self.estimates.0[..len]);
        let operands = epilogue::Operands { sums, scales, token_scales };
        epilogue::round_all(matmul.activation, matmul.out, &operands, options, rounded, estimates);
        rounded
    }
}

impl<'a> Rows<'a> {
    pub fn new(
        matmul: &'a CheckedMatmul,
        options: &'a Options,
        block: &'a Block,
        sums: &'a Sums,
        note_overflow: &'a (dyn Fn(Overflow) + Sync),
    ) -> Self {
        let (first, width) =
            (block.group * matmul.layout.n + block.columns.start, block.columns.len());
        let scales = &matmul.scale[first..][..width];
        let bias = matmul.bias.as_ref().map_or(&[0; BLOCK_COLUMNS][..], |bias| &bias[first..]);
        let bias = &bias[..width];
        let largest_bias = bias.iter().fold(0, |largest, bias| bias.unsigned_abs().max(largest));
        let largest = u64::from(largest_bias) + matmul.layout.k as u64 * LARGEST_PRODUCT;
        let may_overflow = options.mpfr_only || largest > i32::MAX as u64;
        Self { matmul, options, block, sums, scales, bias, may_overflow, note_overflow }
    }

    /// The results of one row of the output.
    pub fn run<'b>(&'b self, row: usize, buffers: &'b mut Buffers) -> Run<'b> {
        let Self { matmul, options, block, scales, .. } = *self;
        let (width, token_scale) = (scales.len(), matmul.token_scale(row));
        let sums = &mut buffers.sums.0[..width];
        options.simd.run(
            #[inline(always)]
            || {
                if options.mpfr_only {
                    multiply_plainly(&Factors::of(matmul), block, row, sums);
                } else {
                    self.sums.widen(row - block.rows.start, sums);
                }
                sums.iter_mut().zip(self.bias).for_each(|(sum, &bias)| *sum += f64::from(bias));
                if self.may_overflow {
                    self.look_for_overflow(row, sums);
                }
                buffers.token_scales.0.fill(token_scale);
            },
        );
        buffers.round(matmul, options, scales);
        Run {
            row,
            first_column: block.columns.start,
            token_scale,
            scales,
            sums: &buffers.sums.0[..width],
            rounded: &buffers.rounded.0[..width],
            estimates: &buffers.estimates.0[..width],
        }
    }

    /// Notes the sums that are outside `i32` before or after their bias.
    #[inline(always)]
    fn look_for_overflow(&self, row: usize, totals: &[f64]) {
        let overflows = |total: f64, bias: i32| {
            let is_outside = |sum: f64| (sum < f64::from(i32::MIN)) | (sum > f64::from(i32::MAX));
            is_outside(total) | is_outside(total - f64::from(bias))
        };
        let mut count = 0_u64;
        for (&total, &bias) in totals.iter().zip(self.bias) {
            count = count.wrapping_add(overflows(total, bias).into());
        }
        if count > 0
            && let Some(i) = (0..totals.len()).find(|&i| overflows(totals[i], self.bias[i]))
        {
            (self.note_overflow)(Overflow { count, first: [row, self.block.columns.start + i] });
        }
    }

    /// Stores the block's part of one row of the output.
    pub fn store_bits(&self, row: usize, bits: &[u16], output: &[AtomicU16]) {
        const ROWS_AHEAD: usize = 2;
        let (n, column) = (self.matmul.layout.n, self.block.columns.start);
        if row + ROWS_AHEAD < self.block.rows.end {
            prefetch(output, (row + ROWS_AHEAD) * n + column);
        }
        let cells = &output[row * n + column..][..self.scales.len()];
        f16::store_all(zerocopy::transmute_ref!(&bits[..cells.len()]), cells);
    }

    pub fn store(&self, run: &Run, output: &[AtomicU16]) {
        self.store_bits(run.row, &encode(run.rounded, self.matmul.out, self.options.simd), output);
    }
}

/// The bits of up to a run of results. This vectorises only when kept apart from atomic stores.
#[inline(always)]
pub fn encode(rounded: &[f64], format: Format, simd: Simd) -> [u16; BLOCK_COLUMNS] {
    let mut encoded = [0; BLOCK_COLUMNS];
    simd.run(
        #[inline(always)]
        || {
            let pairs = encoded.iter_mut().zip(rounded);
            if format == Format::F16 {
                for (bits, &value) in pairs {
                    *bits = f16::from_rounded(value).to_bits();
                }
            } else {
                for (bits, &value) in pairs {
                    *bits = bf16::from_rounded(value).to_bits();
                }
            }
        },
    );
    encoded
}
