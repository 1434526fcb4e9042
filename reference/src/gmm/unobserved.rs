//! Fills a block when no estimates are wanted: the `f32` tier first, the others for its doubts.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use super::BLOCK_COLUMNS;
use super::kernel::Aligned;
use super::rows::{Buffers, Rows, encode};
use super::single::{self, IN_DOUBT, ScaleRange};

/// With more doubts than this, the whole row is quicker in `f64` than those are one by one.
const MANY_DOUBTS: u32 = 48;
/// Ties from scales that are powers of two fill row after row with doubts. After one such row,
/// this many skip the `f32` tier.
const ROWS_TO_SKIP: usize = 15;

const MASK_BITS: usize = u64::BITS as usize;

pub fn fill(rows: &Rows, output: &[AtomicU16]) {
    let Rows { matmul, options, block, scales, bias, .. } = *rows;
    let range = ScaleRange::of(scales).filter(|_| !rows.may_overflow && !options.mpfr_only);
    let (mut buffers, mut doubts) = (Buffers::default(), Doubts::new(rows, output));
    let mut tier = single::Tier::new(matmul.activation, matmul.out, options.simd);
    let (mut bits, mut resume) = (Aligned([0; BLOCK_COLUMNS]), 0);
    for (i, row) in block.rows.clone().enumerate() {
        let token_scale = matmul.token_scale(row);
        let is_admitted = i >= resume && range.is_some_and(|range| range.admits(token_scale));
        let is_done = is_admitted
            && rows.sums.narrow(i).is_some_and(|sums| {
                let operands = single::Operands { sums, bias, scales, token_scale };
                tier.round(&operands, &mut bits.0);
                let masks = options.simd.run(
                    #[inline(always)]
                    || doubt_masks(&bits.0),
                );
                if masks.iter().map(|mask| mask.count_ones()).sum::<u32>() > MANY_DOUBTS {
                    resume = i + 1 + ROWS_TO_SKIP;
                    return false;
                }
                rows.store_bits(row, &bits.0, output);
                for (first, mut mask) in (0..).step_by(MASK_BITS).zip(masks) {
                    while mask != 0 {
                        let j = first + mask.trailing_zeros() as usize;
                        let position = row * matmul.layout.n + block.columns.start + j;
                        doubts.push(position, sums[j] + bias[j], scales[j], token_scale);
                        mask &= mask - 1;
                    }
                }
                true
            });
        if !is_done {
            rows.store(&rows.run(row, &mut buffers), output);
        }
        options.report(scales.len());
    }
    doubts.settle();
}

/// One bit for each result, set if it is in doubt.
#[inline(always)]
fn doubt_masks(bits: &[u16; BLOCK_COLUMNS]) -> [u64; BLOCK_COLUMNS / MASK_BITS] {
    // A product with this has the lowest bit of byte i in bit 56 + i, and no carries.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (mut flags, mut bytes) = ([0; BLOCK_COLUMNS], [0; BLOCK_COLUMNS / 8]);
    for (flag, &bits) in flags.iter_mut().zip(bits) {
        *flag = u8::from(bits == IN_DOUBT);
    }
    for (byte, &flags) in bytes.iter_mut().zip(flags.as_chunks().0) {
        *byte = (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as u8;
    }
    std::array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]))
}

/// Results in doubt, gathered from many rows so that the `f64` tier gets whole vectors.
struct Doubts<'a> {
    rows: &'a Rows<'a>,
    output: &'a [AtomicU16],
    len: usize,
    positions: [usize; BLOCK_COLUMNS],
    scales: [f32; BLOCK_COLUMNS],
    buffers: Buffers,
}

impl<'a> Doubts<'a> {
    fn new(rows: &'a Rows, output: &'a [AtomicU16]) -> Self {
        let (positions, scales) = ([0; BLOCK_COLUMNS], [0.0; BLOCK_COLUMNS]);
        Self { rows, output, len: 0, positions, scales, buffers: Buffers::default() }
    }

    /// The result may be stored at once, so the rest of its row must have been stored already.
    #[inline]
    fn push(&mut self, position: usize, sum: i32, scale: f32, token_scale: f32) {
        let i = self.len;
        (self.positions[i], self.scales[i]) = (position, scale);
        (self.buffers.sums.0[i], self.buffers.token_scales.0[i]) = (sum.into(), token_scale);
        self.len += 1;
        if self.len == BLOCK_COLUMNS {
            self.settle();
        }
    }

    fn settle(&mut self) {
        let (&Rows { matmul, options, .. }, len) = (self.rows, std::mem::take(&mut self.len));
        let rounded = self.buffers.round(matmul, options, &self.scales[..len]);
        let encoded = encode(rounded, matmul.out, options.simd);
        for (&position, bits) in self.positions[..len].iter().zip(encoded) {
            self.output[position].store(bits, Relaxed);
        }
    }
}
