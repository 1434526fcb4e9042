//! An expert's gate and up projection, with SwiGLU and a scale for each row.
//!
//! The values are `127·h / max |h|` to the nearest integer, ties to even, and a row whose h are all
//! zero has zeros.

use std::cmp::Ordering;

use rayon::prelude::*;
use rug::Float;
use tileproof_tensor::forms::CheckedSwiglu;
use tileproof_tensor::{Format, InputError};

use super::int8::{each_run, low_bits};
use crate::arithmetic::exp::decay;
use crate::arithmetic::rounding::decide;
use crate::arithmetic::two_to;
use crate::enclosure::{Enclosure, refine};
use crate::exact::{SharedRows, room};
use crate::gmm::Overflow;
use crate::{Exact, Options, Value};

const LEVELS: f64 = 127.0;
/// A gate below minus this gives an h below 2^-560, which is taken as zero.
const FAR: f64 = 600.0;
/// Beside a largest h above this, that is no error.
const LEAST_LARGEST: f64 = two_to(-400);
/// Of a quotient of two h. The rounding of a gate costs up to [`FAR`] roundings in each, and the
/// rest under 20.
const ERROR: f64 = two_to(-42);

/// The result of a SwiGLU projection. It always has estimates.
#[derive(Clone, Debug)]
pub struct SwigluResult {
    /// int8, M × N/2.
    pub values: Exact,
    /// f32, M.
    pub scales: Exact,
    /// The integer sums, M × N.
    pub sums: Vec<f64>,
    /// Present if one of them left the range of `i32`.
    pub overflow: Option<Overflow>,
}

/// Computes both outputs.
pub fn swiglu(matmul: &CheckedSwiglu, options: &Options) -> Result<SwigluResult, InputError> {
    let product = &matmul.product;
    let [m, n] = [product.m, product.layout.n];
    let mut sums = room::<f64>(&[m, n])?;
    let shared = SharedRows::new(&mut sums, n);
    let overflow = each_run(
        product,
        None,
        options,
        #[inline(always)]
        |run| {
            shared.store(run.row, run.column, run.sums.iter().copied());
        },
    );
    let shape = [m, n / 2];
    let mut values = room::<i8>(&shape)?;
    let mut estimates = room::<f64>(&shape)?;
    let rows = values
        .par_chunks_mut(n / 2)
        .zip(estimates.par_chunks_mut(n / 2))
        .take(product.grouped_rows());
    let evaluate = |(row, (values, estimates)): (usize, (&mut [i8], &mut [f64]))| {
        let sums = &sums[row * n..][..n];
        let fast = || {
            options.simd.run(
                #[inline(always)]
                || attempt(matmul, row, sums, values, estimates),
            )
        };
        let scale = (!options.mpfr_only).then(fast).flatten();
        scale.unwrap_or_else(|| exact_row(matmul, row, sums, values, estimates))
    };
    let mut scales: Vec<Value> = rows.enumerate().map(evaluate).collect();
    scales.resize(m, Value::default());
    let rounded = scales.iter().map(|scale| scale.rounded as f32).collect();
    Ok(SwigluResult {
        values: Exact::new(&shape, values, estimates),
        scales: Exact::new(&[m], rounded, scales.iter().map(|scale| scale.high).collect()),
        sums,
        overflow,
    })
}

/// The row's scale, if all of the row is decided in `f64`.
#[inline(always)]
fn attempt(
    matmul: &CheckedSwiglu,
    row: usize,
    sums: &[f64],
    values: &mut [i8],
    estimates: &mut [f64],
) -> Option<Value> {
    let mut largest = 0_u64;
    let mut has_terms = false;
    for (h, (gate, up)) in estimates.iter_mut().zip(matmul.gates_and_ups(row, sums)) {
        let tail = decay(gate.abs().min(FAR).into());
        let share = if gate < 0.0 { tail } else { 1.0 } / (1.0 + tail);
        *h = if gate < -FAR { 0.0 } else { gate * up * share };
        // Numbers that are not negative have the order of their bits.
        largest = largest.max(h.abs().to_bits());
        has_terms |= (gate != 0.0) & (up != 0.0);
    }
    let largest = f64::from_bits(largest);
    if largest < LEAST_LARGEST {
        return (!has_terms).then(Value::default);
    }
    let factor = LEVELS / largest;
    let mut is_certain = true;
    for (value, estimate) in values.iter_mut().zip(estimates) {
        *estimate *= factor;
        *value = low_bits(*estimate) as i8;
        is_certain &= (*estimate - f64::from(*value)).abs() < 0.5 - LEVELS * ERROR;
    }
    let scale = decide((largest / LEVELS).into(), ERROR * largest / LEVELS, Format::F32);
    (is_certain && !scale.rounded.is_nan()).then_some(scale)
}

/// `h = product·σ(gate)`, with both exact.
struct Gated {
    gate: Float,
    product: Float,
}

/// The definition.
fn exact_row(
    matmul: &CheckedSwiglu,
    row: usize,
    sums: &[f64],
    values: &mut [i8],
    estimates: &mut [f64],
) -> Value {
    // It holds a product of two z, and a small integer.
    const EXACT: u32 = 256;
    let n = sums.len();
    let scales = &matmul.weight_scale[matmul.product.group_of(row) * n..];
    let limit = Float::with_val(EXACT, matmul.limit);
    let z = |column: usize| {
        (Float::with_val(EXACT, sums[column]) * scales[column] * matmul.x_scale[row]).min(&limit)
    };
    let gated = |column| {
        let gate = z(column);
        Gated { product: z(n / 2 + column).max(&-limit.clone()) * &gate, gate }
    };
    let all: Vec<_> = (0..n / 2).map(gated).collect();
    let top = all.iter().max_by(|a, b| a.compare(1, b, 1)).filter(|top| !top.product.is_zero());
    let Some(top) = top else {
        estimates.fill(0.0);
        values.fill(0);
        return Value::default();
    };
    for ((value, estimate), h) in values.iter_mut().zip(estimates).zip(&all) {
        let size = if h.product.is_zero() { 0.0 } else { LEVELS * h.over(top, EXACT).estimate() };
        let below = size as u32;
        let is_raised = match h.compare(2 * LEVELS as u32, top, 2 * below + 1) {
            Ordering::Equal => below % 2 == 1,
            order => order.is_gt(),
        };
        let sign = if h.product.is_sign_negative() { -1 } else { 1 };
        *value = sign * (below + u32::from(is_raised)) as i8;
        *estimate = f64::from(sign) * size;
    }
    refine(|precision| {
        let size = &Enclosure::of(&*top.product.as_abs(), precision)
            * &Enclosure::of(&top.exponent(), precision).exp();
        (&size / &(&top.divisor(precision) * &Enclosure::of(LEVELS, precision))).round(Format::F32)
    })
}

impl Gated {
    /// σ(gate) is the exp of this, over the [divisor](Self::divisor).
    fn exponent(&self) -> Float {
        self.gate.clone().min(&Float::new(1))
    }

    fn divisor(&self, precision: u32) -> Enclosure {
        &(-Enclosure::of(&*self.gate.as_abs(), precision)).exp() + &Enclosure::of(1.0, precision)
    }

    /// `|h|` over that of `other`. Neither is zero. The exps are joined, since each alone may
    /// underflow.
    fn over(&self, other: &Self, precision: u32) -> Enclosure {
        let number = |value: &Float| Enclosure::of(value, precision);
        let products = &number(&self.product.as_abs()) / &number(&other.product.as_abs());
        let exps = (&number(&self.exponent()) - &number(&other.exponent())).exp();
        &(&products * &exps) * &(&other.divisor(precision) / &self.divisor(precision))
    }

    /// Compares `times·|h|` with the same of `other`. By Lindemann-Weierstrass, different gates
    /// give no tie.
    fn compare(&self, times: u32, other: &Self, other_times: u32) -> Ordering {
        let [own, rival] =
            [(self, times), (other, other_times)].map(|(h, times)| h.product.clone().abs() * times);
        if own.is_zero() || rival.is_zero() || self.gate == other.gate {
            return own.total_cmp(&rival);
        }
        if own == rival {
            return self.gate.total_cmp(&other.gate);
        }
        refine(|precision| {
            let scaled = &self.over(other, precision) * &Enclosure::of(times, precision);
            scaled.compare(&Enclosure::of(other_times, precision))
        })
    }
}
