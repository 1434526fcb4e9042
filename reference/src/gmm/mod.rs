//! Quantised grouped matmul: exact integer sums, then a correctly rounded epilogue.
//!
//! A result of exactly zero is +0. Infinite and NaN scales follow IEEE 754 through the products;
//! an activation takes its limit at an infinity and keeps NaN.

pub(crate) mod curves;
pub(crate) mod epilogue;
pub(crate) mod kernel;
mod mpfr;
pub(crate) mod normal_tail;
mod peak;
mod rows;
pub(crate) mod single;
mod slab;
pub(crate) mod sums;
#[cfg(test)]
mod tests;
mod unobserved;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU16;

use rayon::prelude::*;
use tileproof_tensor::{
    CheckedMatmul, Format, Group, InputError, Tensor, WeightLayout, bf16, f16, interrupt,
};

use self::kernel::Kernel;
pub use self::mpfr::value as exact_value;
#[doc(hidden)]
pub use self::peak::peak_int8_rate;
use self::rows::{Buffers, Rows};
use self::sums::Sums;
use crate::output::filled;
use crate::{Options, Value};

const BLOCK_ROWS: usize = 128;
pub(crate) const BLOCK_COLUMNS: usize = 256;

/// The relative error of [`Run::estimates`]. An estimate below 2^-800 is only that small.
// Theorems `estimate_error`, `far_estimate_error` and `far_results_vanish`.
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
    pub(crate) fn at(first: [usize; 2]) -> Self {
        Self { count: 1, first }
    }

    pub(crate) fn join(earlier: Option<Self>, other: Self) -> Option<Self> {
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

impl MatmulReference {
    #[doc(hidden)]
    pub fn new(output: Tensor, overflow: Option<Overflow>) -> Self {
        Self { output, overflow }
    }
}

/// Computes the product.
pub fn product(matmul: &CheckedMatmul, options: &Options) -> Result<MatmulReference, InputError> {
    collect(matmul, options, &unobserved::fill)
}

/// Computes the product, more slowly. `observe` sees each grouped element once, from any thread.
pub fn grouped_matmul(
    matmul: &CheckedMatmul,
    options: &Options,
    observe: &(dyn Fn(&Run) + Sync),
) -> Result<MatmulReference, InputError> {
    collect(matmul, options, &|rows, output| {
        each_run(rows, |run| {
            rows.store(run, output);
            observe(run);
            true
        });
    })
}

/// Whether `test` holds for every run of the product. Work stops soon after it first fails.
pub fn all_runs(
    matmul: &CheckedMatmul,
    options: &Options,
    test: &(dyn Fn(&Run) -> bool + Sync),
) -> bool {
    each_block(matmul, options, &|_| (), &|rows| each_run(rows, test))
}

fn collect(
    matmul: &CheckedMatmul,
    options: &Options,
    fill_block: &(dyn Fn(&Rows, &[AtomicU16]) + Sync),
) -> Result<MatmulReference, InputError> {
    let overflow = Mutex::new(None);
    let note_overflow = |found| {
        let mut all = overflow.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *all = Overflow::join(*all, found);
    };
    let fill = |output: &[AtomicU16]| {
        each_block(matmul, options, &note_overflow, &|rows| {
            fill_block(rows, output);
            true
        });
    };
    let shape = [matmul.m, matmul.layout.n];
    let output = match matmul.out {
        Format::F16 => filled::<f16>(&shape, fill)?,
        _ => filled::<bf16>(&shape, fill)?,
    };
    let overflow = overflow.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    Ok(MatmulReference { output, overflow })
}

/// The int8 operands of any form.
#[derive(Clone, Copy)]
pub(crate) struct Factors<'a> {
    pub x: &'a [i8],
    pub weight: &'a [i8],
    pub layout: WeightLayout,
}

impl<'a> Factors<'a> {
    fn of(matmul: &'a CheckedMatmul) -> Self {
        Self { x: &matmul.x, weight: &matmul.weight, layout: matmul.layout }
    }
}

/// A piece of the output that lies within one group, and the values of k that are summed.
#[derive(Clone)]
pub(crate) struct Block {
    pub group: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub depths: Range<usize>,
}

/// Cuts a range into pieces of up to `len`.
pub(crate) fn pieces(
    range: Range<usize>,
    len: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

pub(crate) fn blocks(groups: &[Group], layout: &WeightLayout) -> Vec<Block> {
    let mut blocks = Vec::new();
    for group in groups {
        for columns in pieces(0..layout.n, BLOCK_COLUMNS) {
            let block = |rows| Block {
                group: group.index,
                rows,
                columns: columns.clone(),
                depths: 0..layout.k,
            };
            blocks.extend(pieces(group.rows.clone(), BLOCK_ROWS).map(block));
        }
    }
    blocks
}

/// Whether `test` holds for every block.
fn each_block(
    matmul: &CheckedMatmul,
    options: &Options,
    note_overflow: &(dyn Fn(Overflow) + Sync),
    test: &(dyn Fn(&Rows) -> bool + Sync),
) -> bool {
    let blocks = blocks(&matmul.groups, &matmul.layout);
    let kernel = Kernel::new(options.simd);
    let evaluate = |sums: &mut Sums, (i, block)| {
        interrupt::poll();
        if !options.mpfr_only {
            // A thread mostly goes on to the next block.
            sums.multiply(kernel, &Factors::of(matmul), block, blocks.get(i + 1));
        }
        test(&Rows::new(matmul, options, block, sums, note_overflow))
    };
    blocks.par_iter().enumerate().map_init(Sums::default, evaluate).all(|held| held)
}

/// Whether `test` holds for every run of a block.
fn each_run(rows: &Rows, test: impl Fn(&Run) -> bool) -> bool {
    let mut buffers = Buffers::default();
    rows.block.rows.clone().all(|row| {
        let run = rows.run(row, &mut buffers);
        rows.options.report(run.sums.len());
        test(&run)
    })
}

/// Hints that [`BLOCK_COLUMNS`] elements from `start` on are needed soon. They need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch<T>(elements: &[T], start: usize) {
    #[cfg(target_arch = "x86_64")]
    x86::prefetch(elements.as_ptr().wrapping_add(start).cast(), BLOCK_COLUMNS * size_of::<T>());
}
