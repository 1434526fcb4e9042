//! int4 weights with a scale for each block of K.
//!
//! Each block's sum times its scale is exact in `f64`, and adding those keeps count of what it
//! loses.

use std::borrow::Cow;

use rayon::prelude::*;
use tileproof_tensor::forms::BlockMatmul;
use tileproof_tensor::{Group, InputError, Real, with_real};

use super::int8::Summer;
use super::sum::exact_sum;
use crate::arithmetic::double::Double;
use crate::arithmetic::rounding::decide;
use crate::exact::{SharedRows, room};
use crate::gmm::{BLOCK_COLUMNS, Block, Factors, blocks};
use crate::{Detail, Exact, Options, Value};

/// The result of a [`BlockMatmul`].
#[derive(Clone, Debug)]
pub struct BlockProduct {
    /// The output.
    pub output: Exact,
    /// With estimates: for each result, the sizes of its blocks' scaled sums. If `x` is split, the
    /// halves have their own, and the high one's count 16 times.
    pub terms: Vec<f64>,
    /// Likewise, the sizes of the running sums after each block.
    pub running: Vec<f64>,
}

/// What is kept for one row of a block of the output.
#[derive(Clone)]
struct Totals {
    sum: [f64; BLOCK_COLUMNS],
    lost: [f64; BLOCK_COLUMNS],
    /// The running sum of the low halves.
    low: [f64; BLOCK_COLUMNS],
    terms: [f64; BLOCK_COLUMNS],
    running: [f64; BLOCK_COLUMNS],
}

impl Totals {
    const ZERO: Self = {
        let zeros = [0.0; BLOCK_COLUMNS];
        Self { sum: zeros, lost: zeros, low: zeros, terms: zeros, running: zeros }
    };

    #[inline(always)]
    fn add(
        &mut self,
        [highs, lows]: &[[f64; BLOCK_COLUMNS]; 2],
        offsets: &[f64; BLOCK_COLUMNS],
        scales: &[f32],
        detail: Detail,
    ) {
        for (i, &scale) in (0..BLOCK_COLUMNS).zip(scales) {
            let whole = 16.0_f64.mul_add(highs[i], lows[i]) - offsets[i];
            let sum = Double::sum(self.sum[i], whole * f64::from(scale));
            self.sum[i] = sum.high;
            self.lost[i] += sum.low.abs();
        }
        if detail == Detail::Rounded {
            return;
        }
        for (i, &scale) in (0..BLOCK_COLUMNS).zip(scales) {
            let low = lows[i] * f64::from(scale);
            self.low[i] += low;
            self.terms[i] += (16.0 * highs[i] * f64::from(scale)).abs() + low.abs();
            self.running[i] += (self.sum[i] - self.low[i]).abs() + self.low[i].abs();
        }
    }
}

/// Computes the product.
pub fn block_product(
    matmul: &BlockMatmul,
    detail: Detail,
    options: &Options,
) -> Result<BlockProduct, InputError> {
    with_real!(matmul.out, T => evaluate::<T>(matmul, detail, options))
}

fn evaluate<T: Real>(
    matmul: &BlockMatmul,
    detail: Detail,
    options: &Options,
) -> Result<BlockProduct, InputError> {
    let product = &matmul.product;
    let n = product.layout.n;
    let shape = [product.m, n];
    let mut rounded = room::<T>(&shape)?;
    let [mut high, mut terms, mut running] =
        [detail.room(&shape)?, detail.room(&shape)?, detail.room(&shape)?];
    let output = SharedRows::new(&mut rounded, n);
    let details = [&mut high, &mut terms, &mut running].map(|values| SharedRows::new(values, n));

    let x = halves(matmul, detail)?;
    let per_row = halves_per_row(matmul, detail);
    let factors = Factors { x: &x, weight: &product.weight, layout: product.layout };
    let of_halves = |group: &Group| Group {
        index: group.index,
        rows: group.rows.start * per_row..group.rows.end * per_row,
    };
    let groups: Vec<_> = product.groups.iter().map(of_halves).collect();
    blocks(&groups, &product.layout).par_iter().for_each_init(Summer::default, |summer, block| {
        let rows = block.rows.start / per_row..block.rows.end / per_row;
        let totals = totals(matmul, &factors, block, summer, detail, options);
        for (row, totals) in rows.zip(&totals) {
            let values = &mut [Value::default(); BLOCK_COLUMNS][..block.columns.len()];
            options.simd.run(
                #[inline(always)]
                || finish::<T>(matmul, block, row, totals, values),
            );
            for (column, value) in block.columns.clone().zip(&mut *values) {
                if options.mpfr_only || value.rounded.is_nan() {
                    *value = exact_value(matmul, block.group, row, column);
                }
            }
            let column = block.columns.start;
            output.store(row, column, values.iter().map(|value| T::from_rounded(value.rounded)));
            details[0].store(row, column, values.iter().map(|value| value.high));
            details[1].store(row, column, totals.terms[..values.len()].iter().copied());
            details[2].store(row, column, totals.running[..values.len()].iter().copied());
        }
        options.report(totals.len() * block.columns.len());
    });
    Ok(BlockProduct { output: Exact::new(&shape, rounded, high), terms, running })
}

/// Only the sizes for a bound need the halves of `x` apart.
fn halves_per_row(matmul: &BlockMatmul, detail: Detail) -> usize {
    if matmul.splits_x && detail == Detail::Estimated { 2 } else { 1 }
}

/// What the offset of `x` takes from each sum of a block.
#[inline(always)]
fn offsets(factors: &Factors, block: &Block, offset: i8) -> [f64; BLOCK_COLUMNS] {
    let mut sums = [0_i32; BLOCK_COLUMNS];
    for depth in block.depths.clone().filter(|_| offset != 0) {
        let first = factors.layout.offset(block.group, depth, block.columns.start);
        for (sum, &weight) in sums.iter_mut().zip(&factors.weight[first..][..block.columns.len()]) {
            *sum += i32::from(weight);
        }
    }
    sums.map(|sum| f64::from(sum) * f64::from(offset))
}

/// If `x` is split: for each row, one of its high halves and one of its low halves.
fn halves<'a>(matmul: &'a BlockMatmul, detail: Detail) -> Result<Cow<'a, [i8]>, InputError> {
    let product = &matmul.product;
    let k = product.layout.k;
    if halves_per_row(matmul, detail) == 1 || k == 0 {
        return Ok(Cow::Borrowed(&product.x));
    }
    let offset = matmul.x_offset();
    let mut halves = room::<i8>(&[product.m, 2, k])?;
    for (pair, row) in halves.chunks_mut(2 * k).zip(product.x.chunks(k)) {
        let (highs, lows) = pair.split_at_mut(k);
        for ((high, low), x) in highs.iter_mut().zip(lows).zip(row) {
            *high = x >> 4;
            *low = (x & 15) - offset;
        }
    }
    Ok(halves.into())
}

fn totals(
    matmul: &BlockMatmul,
    factors: &Factors,
    block: &Block,
    summer: &mut Summer,
    detail: Detail,
    options: &Options,
) -> Vec<Totals> {
    let per_row = halves_per_row(matmul, detail);
    let mut totals = vec![Totals::ZERO; block.rows.len() / per_row];
    let len = matmul.block_len();
    let slice = |index: usize| Block { depths: index * len..(index + 1) * len, ..block.clone() };
    let width = block.columns.len();
    for index in 0..matmul.blocks {
        let next = (index + 1 < matmul.blocks).then(|| slice(index + 1));
        let slice = slice(index);
        summer.multiply(factors, &slice, next.as_ref(), options);
        let scales = &matmul.scales(block.group, index)[block.columns.clone()];
        options.simd.run(
            #[inline(always)]
            || {
                // An x that is not split is a low half alone.
                let mut sums = [[0.0; BLOCK_COLUMNS]; 2];
                let offsets =
                    offsets(factors, &slice, if per_row == 1 { matmul.x_offset() } else { 0 });
                for (first, totals) in block.rows.clone().step_by(per_row).zip(&mut totals) {
                    for (row, sums) in (first..).zip(&mut sums[2 - per_row..]) {
                        summer.read(factors, &slice, row, &mut sums[..width], options);
                    }
                    totals.add(&sums, &offsets, scales, detail);
                }
            },
        );
    }
    totals
}

#[inline(always)]
fn finish<T: Real>(
    matmul: &BlockMatmul,
    block: &Block,
    row: usize,
    totals: &Totals,
    values: &mut [Value],
) {
    let token_scale = f64::from(matmul.pertoken_scale[row]);
    let first = block.group * matmul.product.layout.n + block.columns.start;
    let biases = matmul.bias.as_ref().map_or(&[0.0; BLOCK_COLUMNS][..], |bias| &bias[first..]);
    for ((i, value), &bias) in (0..BLOCK_COLUMNS).zip(values).zip(biases) {
        let sum = Double::sum(totals.sum[i], bias.into());
        let error = 2.0 * (totals.lost[i] + sum.low.abs()) * token_scale.abs();
        let y = Double::product(sum.high, token_scale);
        *value = decide(Double { high: y.high + 0.0, low: y.low }, error, T::FORMAT);
    }
}

fn exact_value(matmul: &BlockMatmul, group: usize, row: usize, column: usize) -> Value {
    let product = &matmul.product;
    let layout = product.layout;
    let len = matmul.block_len();
    let term = |block: usize| {
        let products = (block * len..(block + 1) * len).map(|depth| {
            let x = i64::from(product.x[row * layout.k + depth]) - i64::from(matmul.x_offset());
            x * i64::from(product.weight[layout.offset(group, depth, column)])
        });
        products.sum::<i64>() as f64 * f64::from(matmul.scales(group, block)[column])
    };
    let terms = (0..matmul.blocks).map(term).chain([matmul.bias_at(group, column)]);
    exact_sum(terms, matmul.pertoken_scale[row].into(), matmul.out)
}
