//! Exact sums of int8 products: as they are, quantised again, or scaled and with a float bias.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use tileproof_tensor::forms::{Epilogue, Int8Matmul, Int8Product};
use tileproof_tensor::{InputError, Real, interrupt, with_real};

use crate::arithmetic::double::Double;
use crate::exact::{SharedRows, room};
use crate::gmm::epilogue::{self, Biased, Operands};
use crate::gmm::kernel::Kernel;
use crate::gmm::sums::{Sums, multiply_plainly};
use crate::gmm::{BLOCK_COLUMNS, Block, Factors, Overflow, blocks};
use crate::{Detail, Exact, Options};

/// The result of an [`Int8Matmul`].
#[derive(Clone, Debug)]
pub struct Int8Result {
    /// A raw sum that leaves `i32` wraps.
    pub output: Exact,
    /// With estimates and a float bias: each sum times its scales.
    pub scaled: Vec<f64>,
    /// Present if a sum, with its bias, left the range of `i32`.
    pub overflow: Option<Overflow>,
}

/// Consecutive sums of one row.
pub(super) struct SumRun<'a> {
    pub row: usize,
    pub column: usize,
    /// The index of the first one's scale or bias.
    pub channel: usize,
    pub sums: &'a [f64],
}

/// A thread's means to get the sums of one block after another.
#[derive(Default)]
pub(super) struct Summer(Sums);

impl Summer {
    pub fn multiply(
        &mut self,
        factors: &Factors,
        block: &Block,
        next: Option<&Block>,
        options: &Options,
    ) {
        interrupt::poll();
        if !options.mpfr_only {
            self.0.multiply(Kernel::new(options.simd), factors, block, next);
        }
    }

    /// Writes the sums of one row of the block that was multiplied last.
    #[inline(always)]
    pub fn read(
        &self,
        factors: &Factors,
        block: &Block,
        row: usize,
        sums: &mut [f64],
        options: &Options,
    ) {
        if options.mpfr_only {
            multiply_plainly(factors, block, row, sums);
        } else {
            self.0.widen(row - block.rows.start, sums);
        }
    }
}

/// Shows `take` every sum with its bias, from any thread. It should be `inline(always)`.
pub(super) fn each_run(
    product: &Int8Product,
    bias: Option<&[i32]>,
    options: &Options,
    take: impl Fn(SumRun) + Sync,
) -> Option<Overflow> {
    let factors = Factors { x: &product.x, weight: &product.weight, layout: product.layout };
    let blocks = blocks(&product.groups, &product.layout);
    let overflow = Mutex::new(None);
    let is_outside = |sum: f64| (sum < f64::from(i32::MIN)) | (sum > f64::from(i32::MAX));
    blocks.par_iter().enumerate().for_each_init(Summer::default, |summer, (i, block)| {
        summer.multiply(&factors, block, blocks.get(i + 1), options);
        let column = block.columns.start;
        let channel = block.group * product.layout.n + column;
        let bias = bias.map_or(&[][..], |bias| &bias[channel..]);
        let sums = &mut [0.0; BLOCK_COLUMNS][..block.columns.len()];
        options.simd.run(
            #[inline(always)]
            || {
                for row in block.rows.clone() {
                    summer.read(&factors, block, row, sums, options);
                    sums.iter_mut().zip(bias).for_each(|(sum, &bias)| *sum += f64::from(bias));
                    if sums.iter().fold(false, |any, &sum| any | is_outside(sum)) {
                        let mut all = overflow.lock().unwrap_or_else(PoisonError::into_inner);
                        let outside = (column..).zip(&*sums).filter(|(_, sum)| is_outside(**sum));
                        *all = outside
                            .map(|(column, _)| Overflow::at([row, column]))
                            .fold(*all, Overflow::join);
                    }
                    take(SumRun { row, column, channel, sums });
                }
            },
        );
        options.report(block.rows.len() * block.columns.len());
    });
    overflow.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Computes the product.
pub fn int8_product(
    matmul: &Int8Matmul,
    detail: Detail,
    options: &Options,
) -> Result<Int8Result, InputError> {
    let Int8Matmul { product, bias, epilogue } = matmul;
    let n = product.layout.n;
    let shape = [product.m, n];
    let bias = bias.as_deref();
    let mut high = detail.room(&shape)?;
    let mut scaled = Vec::new();
    let estimates = SharedRows::new(&mut high, n);
    let overflow;
    let output = match epilogue {
        Epilogue::RawSum => {
            let mut rounded = room::<i32>(&shape)?;
            let output = SharedRows::new(&mut rounded, n);
            overflow = each_run(
                product,
                bias,
                options,
                #[inline(always)]
                |run| {
                    output.store(run.row, run.column, run.sums.iter().map(|&sum| low_bits(sum)));
                    estimates.store(run.row, run.column, run.sums.iter().copied());
                },
            );
            Exact::new(&shape, rounded, high)
        }
        Epilogue::Requantise { scale } => {
            let mut rounded = room::<i8>(&shape)?;
            let output = SharedRows::new(&mut rounded, n);
            overflow = each_run(
                product,
                bias,
                options,
                #[inline(always)]
                |run| {
                    let factors = run.sums.iter().zip(&scale[run.channel..]);
                    let z = factors.map(|(&sum, &scale)| Double::product(sum, scale.into()));
                    output.store(run.row, run.column, z.clone().map(nearest_int8));
                    estimates.store(run.row, run.column, z.map(|z| z.high));
                },
            );
            Exact::new(&shape, rounded, high)
        }
        Epilogue::FloatBias { scale, pertoken_scale, bias: biases, activation, out } => {
            with_real!(*out, T => {
                let mut rounded = room::<T>(&shape)?;
                let output = SharedRows::new(&mut rounded, n);
                scaled = detail.room(&shape)?;
                let products = SharedRows::new(&mut scaled, n);
                overflow = each_run(product, bias, options, #[inline(always)] |SumRun { row, column, channel, sums }| {
                    let len = sums.len();
                    let token_scale = pertoken_scale[row];
                    let scales = &scale[channel..][..len];
                    let scaled = Operands { sums, scales, token_scales: &[token_scale; BLOCK_COLUMNS][..len] };
                    let z = Biased { scaled, biases: &biases[channel..][..len] };
                    let [mut results, mut ys] = [[0.0; BLOCK_COLUMNS]; 2];
                    epilogue::round_all(*activation, *out, &z, options, &mut results[..len], &mut ys[..len]);
                    output.store(row, column, results[..len].iter().map(|&y| T::from_rounded(y)));
                    estimates.store(row, column, ys[..len].iter().copied());
                    let scale = |(sum, &scale)| sum * (f64::from(scale) * f64::from(token_scale));
                    products.store(row, column, sums.iter().zip(scales).map(scale));
                });
                Exact::new(&shape, rounded, high)
            })
        }
    };
    Ok(Int8Result { output, scaled, overflow })
}

/// An integer below 2^51 in size, wrapped to `i32`. Unlike a cast, it vectorises.
#[inline(always)]
pub(super) fn low_bits(integer: f64) -> i32 {
    (integer + crate::arithmetic::exp::TO_INTEGER).to_bits() as i32
}

/// The nearest integer, ties to even, and clamped.
#[inline(always)]
fn nearest_int8(z: Double) -> i8 {
    let clamped = crate::arithmetic::rounding::to_odd(z).clamp(-128.0, 127.0);
    low_bits(clamped) as i8
}
