//! Products of floats, correctly rounded. Infinities and NaN follow IEEE 754.
//!
//! A GEMM in `f64` errs by at most its depth times `u·Σ|x·w|`, and the norms of the row and the
//! column bound that sum. Where the operands have few bits it errs by nothing, which settles ties.
//! What is left is summed again.

use rayon::prelude::*;
use tileproof_tensor::forms::{FloatMatmul, Weights};
use tileproof_tensor::{InputError, Real, interrupt, with_real};

use super::panels::{DEPTH, Tile, tiles};
use super::sum::{careful_sum, exact_sum};
use crate::arithmetic::rounding::decide;
use crate::arithmetic::{U, two_to};
use crate::exact::{SharedRows, room};
use crate::{Detail, Exact, Options, Value};

/// Computes the product. An estimate errs by under 2^-20 of what f32 arithmetic may.
pub fn float_product(
    matmul: &FloatMatmul,
    detail: Detail,
    options: &Options,
) -> Result<Exact, InputError> {
    with_real!(matmul.out, T => {
        let mut rounded = room::<T>(&matmul.shape)?;
        let mut high = detail.room(&matmul.shape)?;
        let output = SharedRows::new(&mut rounded, matmul.n);
        let estimates = SharedRows::new(&mut high, matmul.n);
        tiles(matmul).par_iter().for_each_init(Default::default, |panels, tile| {
            let mut values = vec![Value::special(f64::NAN); tile.len()];
            let mut pending: Vec<_> = match options.mpfr_only {
                true => (0..tile.len()).collect(),
                false => attempt::<T>(tile, panels, options, &mut values),
            };
            finish(tile, &mut pending, options, &mut values);
            for (row, values) in tile.rows.clone().zip(values.chunks(tile.columns.len())) {
                output.store(row, tile.columns.start, values.iter().map(|value| T::from_rounded(value.rounded)));
                estimates.store(row, tile.columns.start, values.iter().map(|value| value.high));
            }
            options.report(tile.len());
        });
        Ok(Exact::new(&matmul.shape, rounded, high))
    })
}

/// The sums of squares of some rows or columns, and for each a power of two that divides all its
/// elements.
struct Norms {
    squares: Vec<f64>,
    grains: Vec<f64>,
}

impl Norms {
    fn new(len: usize) -> Self {
        Self { squares: vec![0.0; len], grains: vec![f64::INFINITY; len] }
    }

    /// Takes in one element of each.
    #[inline(always)]
    fn add_across(&mut self, elements: &[f64]) {
        for ((square, least), &element) in
            self.squares.iter_mut().zip(&mut self.grains).zip(elements)
        {
            *square = element.mul_add(element, *square);
            *least = smaller(*least, grain(element));
        }
    }

    /// Takes in elements of one.
    #[inline(always)]
    fn add_along(&mut self, index: usize, elements: &[f64]) {
        let mut squares = [0.0; 8];
        for eight in elements.chunks(8) {
            squares.iter_mut().zip(eight).for_each(|(square, x)| *square = x.mul_add(*x, *square));
        }
        self.squares[index] += squares.iter().sum::<f64>();
        // Numbers that are not negative have the order of their bits.
        let least = elements
            .iter()
            .fold(self.grains[index].to_bits(), |least, &x| least.min(grain(x).to_bits()));
        self.grains[index] = f64::from_bits(least);
    }
}

#[inline(always)]
fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The value of the lowest bit that is set; infinite for zero.
#[inline(always)]
fn grain(value: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let size = value.abs();
    let bits = size.to_bits();
    let without =
        if bits & FRACTION == 0 { 0.0 } else { f64::from_bits(bits & bits.wrapping_sub(1)) };
    if size == 0.0 { f64::INFINITY } else { size - without }
}

/// Returns the results that are not decided.
fn attempt<T: Real>(
    tile: &Tile,
    [x, weights, partial]: &mut [Vec<f64>; 3],
    options: &Options,
    values: &mut [Value],
) -> Vec<usize> {
    let width = tile.columns.len();
    let mut sums = vec![0.0; tile.len()];
    let mut rows = Norms::new(tile.rows.len());
    let mut columns = Norms::new(width);
    for depths in tile.depths() {
        interrupt::poll();
        options.simd.run(
            #[inline(always)]
            || {
                tile.load_x(&depths, x, |x| x);
                tile.load_weights(&depths, weights, |[value, offset, scale]| {
                    (value + offset) * scale
                });
                for (row, x) in x.chunks(depths.len()).enumerate() {
                    rows.add_along(row, x);
                }
                for weights in weights.chunks(width) {
                    columns.add_across(weights);
                }
            },
        );
        tile.multiply(x, weights, partial, &mut sums);
    }
    allow_for_offsets(tile, &mut columns.grains);

    // The spare roundings cover a weight's two, the product's, the bias's and those of the norms.
    let depth = tile.part.depths.len();
    let share = (depth.min(DEPTH) + depth / DEPTH + 8) as f64 * U;
    let biases: Vec<_> =
        tile.columns.clone().map(|column| tile.matmul.bias_at(tile.part.group, column)).collect();
    let norms: Vec<_> = columns.squares.iter().map(|square| square.sqrt()).collect();
    options.simd.run(
        #[inline(always)]
        || {
            for (row, (values, sums)) in
                values.chunks_mut(width).zip(sums.chunks(width)).enumerate()
            {
                let norm = rows.squares[row].sqrt();
                for i in 0..width {
                    let y = sums[i] + biases[i] + 0.0;
                    let size = norm.mul_add(norms[i], biases[i].abs());
                    let is_exact = size
                        < two_to(52)
                            * smaller(rows.grains[row] * columns.grains[i], grain(biases[i]));
                    let value =
                        decide(y.into(), if is_exact { 0.0 } else { share * size }, T::FORMAT);
                    values[i] = if y.is_finite() { value } else { Value::special(y) };
                }
            }
        },
    );
    (0..values.len())
        .filter(|&i| values[i].rounded.is_nan() && values[i].high.is_finite())
        .collect()
}

/// The sum of an integer weight and its offset may lose the smaller one, and then looks coarse.
fn allow_for_offsets(tile: &Tile, grains: &mut [f64]) {
    let Weights::Quantised(weights) = &tile.matmul.weights else { return };
    for depth in tile.part.depths.clone().step_by(weights.block_len) {
        for (column, least) in tile.columns.clone().zip(&mut *grains) {
            let [_, offset, scale] =
                tile.matmul.weight_at(tile.part.first_weight_row + depth, column);
            *least = smaller(*least, smaller(grain(offset), 1.0) * grain(scale));
        }
    }
}

/// Sums the exact terms of each pending result.
fn finish(tile: &Tile, pending: &mut [usize], options: &Options, values: &mut [Value]) {
    let Tile { matmul, part, .. } = *tile;
    let width = tile.columns.len();
    let mut terms = Vec::new();
    pending.sort_unstable_by_key(|i| i % width);
    for in_column in pending.chunk_by(|a, b| a % width == b % width) {
        let column = tile.columns.start + in_column[0] % width;
        let weight = |depth| matmul.weight_at(part.first_weight_row + depth, column);
        let weights: Vec<_> = part.depths.clone().map(weight).collect();
        for &i in in_column {
            interrupt::poll();
            let first = part.x_row(tile.rows.start + i / width) * matmul.k + part.depths.start;
            terms.clear();
            terms.push(matmul.bias_at(part.group, column));
            for (position, &[value, offset, scale]) in (first..).zip(&weights) {
                let x = matmul.x.get(position);
                if offset == 0.0 || !x.is_finite() {
                    terms.push(x * ((value + offset) * scale));
                } else {
                    terms.extend([x * scale * value, x * scale * offset]);
                }
            }
            values[i] = match options.mpfr_only {
                true => exact_sum(terms.iter().copied(), 1.0, matmul.out),
                false => careful_sum(&terms, matmul.out),
            };
        }
    }
}
