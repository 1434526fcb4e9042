//! Quantised grouped matmul: exact integer sums, then a correctly rounded epilogue.
//!
//! A result of exactly zero is +0. Infinite and NaN scales follow IEEE 754 through the products;
//! an activation takes its limit at an infinity and keeps NaN.

mod epilogue;
mod mpfr;
mod normal_tail;
mod sums;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use tileproof_tensor::{CheckedMatmul, Format, InputError, Tensor, bf16, f16};

pub use self::mpfr::value as exact_value;
use crate::output::{Output, filled};
use crate::{Options, Value};

const BLOCK_ROWS: usize = 128;
const BLOCK_COLUMNS: usize = 256;

/// The relative error of [`Run::estimates`]. An estimate below 2^-800 is only that small.
pub const ESTIMATE_ERROR: f64 = crate::arithmetic::two_to(-40);

/// Consecutive results of one output row. All slices have the same length.
pub struct Run<'a> {
    /// The output row.
    pub row: usize,
    /// The column of the first result.
    pub first_column: usize,
    /// The row's per-token scale.
    pub token_scale: f32,
    /// The per-channel scales.
    pub scales: &'a [f32],
    /// The integer sums with their bias, exactly.
    pub sums: &'a [f64],
    /// The correctly rounded results.
    pub rounded: &'a [f64],
    /// The results before rounding, within [`ESTIMATE_ERROR`].
    pub estimates: &'a [f64],
}

impl Run<'_> {
    /// Result `i` of the run.
    #[inline]
    pub fn value(&self, i: usize) -> Value {
        Value { rounded: self.rounded[i], high: self.estimates[i], low: 0.0 }
    }
}

/// The outputs whose sum, before or after the bias, does not fit in an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overflow {
    /// How many there are.
    pub count: u64,
    /// The row and column of the first, in row-major order.
    pub first: [usize; 2],
}

impl Overflow {
    fn join(earlier: Option<Self>, other: Self) -> Option<Self> {
        Some(earlier.map_or(other, |earlier| Self {
            count: earlier.count + other.count,
            first: earlier.first.min(other.first),
        }))
    }
}

impl std::fmt::Display for Overflow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "The integer sum leaves int32 at {} of the outputs, first at {:?}. The reference keeps \
             the exact sum; whether the hardware wraps or saturates is unknown.",
            self.count, self.first
        )
    }
}

/// A correctly rounded grouped matmul.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MatmulReference {
    /// The M × N result. Rows past the last group are zero.
    pub output: Tensor,
    /// Present if a sum left the range of `i32`.
    pub overflow: Option<Overflow>,
}

/// Computes the product. `observe` sees each grouped element once, from any thread.
pub fn grouped_matmul(
    matmul: &CheckedMatmul,
    options: &Options,
    observe: &(dyn Fn(&Run) + Sync),
) -> Result<MatmulReference, InputError> {
    if matmul.out == Format::F16 {
        collect::<f16>(matmul, options, observe)
    } else {
        collect::<bf16>(matmul, options, observe)
    }
}

/// Whether `test` holds for every run of the product. Work stops soon after it first fails.
pub fn all_runs(
    matmul: &CheckedMatmul,
    options: &Options,
    test: &(dyn Fn(&Run) -> bool + Sync),
) -> bool {
    evaluate(matmul, options, &|_| (), test)
}

fn collect<T: Output>(
    matmul: &CheckedMatmul,
    options: &Options,
    observe: &(dyn Fn(&Run) + Sync),
) -> Result<MatmulReference, InputError> {
    let n = matmul.layout.n;
    let overflow = Mutex::new(None);
    let note_overflow = |found| {
        let mut all = overflow.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *all = Overflow::join(*all, found);
    };
    let output = filled::<T>(&[matmul.m, n], |cells| {
        evaluate(matmul, options, &note_overflow, &|run| {
            // Encoding vectorises only when it is kept apart from the atomic stores.
            let mut encoded = [T::from_rounded(0.0); BLOCK_COLUMNS];
            options.simd.run(
                #[inline(always)]
                || {
                    for (element, &rounded) in encoded.iter_mut().zip(run.rounded) {
                        *element = T::from_rounded(rounded);
                    }
                },
            );
            let cells = &cells[run.row * n + run.first_column..][..run.rounded.len()];
            encoded.iter().zip(cells).for_each(|(element, cell)| element.store(cell));
            observe(run);
            true
        });
    })?;
    let overflow = overflow.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    Ok(MatmulReference { output, overflow })
}

/// A piece of the output that lies within one group.
struct Block {
    group: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

fn blocks(matmul: &CheckedMatmul) -> Vec<Block> {
    let pieces = |range: Range<usize>, len| {
        range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
    };
    let mut blocks = Vec::new();
    for group in &matmul.groups {
        for columns in pieces(0..matmul.layout.n, BLOCK_COLUMNS) {
            let block = |rows| Block { group: group.index, rows, columns: columns.clone() };
            blocks.extend(pieces(group.rows.clone(), BLOCK_ROWS).map(block));
        }
    }
    blocks
}

fn evaluate(
    matmul: &CheckedMatmul,
    options: &Options,
    note_overflow: &(dyn Fn(Overflow) + Sync),
    emit: &(dyn Fn(&Run) -> bool + Sync),
) -> bool {
    let evaluate_block = |scratch: &mut sums::Scratch, block: &Block| {
        let width = block.columns.len();
        let channels = block.group * matmul.layout.n + block.columns.start;
        let scales = &matmul.scale[channels..][..width];
        let bias = matmul.bias.as_ref().map(|bias| &bias[channels..][..width]);
        let [mut rounded, mut estimates] = [[0.0; BLOCK_COLUMNS]; 2];
        let (rounded, estimates) = (&mut rounded[..width], &mut estimates[..width]);

        let rows = block.rows.clone().zip(scratch.multiply(matmul, block, options));
        rows.into_iter().all(|(row, sums)| {
            let (sums, first_column) = (&mut sums[..width], block.columns.start);
            if let Some((count, first)) = sums::add_bias(sums, bias, options.simd) {
                note_overflow(Overflow { count, first: [row, first_column + first] });
            }
            let token_scale = matmul.token_scale(row);
            let operands = epilogue::Operands { sums, scales, token_scale };
            epilogue::round_row(matmul, &operands, options, rounded, estimates);
            options.report(width);
            emit(&Run { row, first_column, token_scale, scales, sums, rounded, estimates })
        })
    };
    blocks(matmul).par_iter().map_init(sums::Scratch::default, evaluate_block).all(|held| held)
}
