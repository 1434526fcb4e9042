//! The double-double tier. It leaves NaN where it cannot decide.
//!
//! With m the running maximum and s the prefix sum shifted by it, `dx[i] = exp(x[i] - m[i])·t[i]`,
//! where `t[i] = g[i]/s[i] + exp(m[i] - m[i + 1])·t[i + 1]`. One of those two exps is 1, so a step
//! needs only one.

use tileproof_tensor::Real;

use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{DOUBLE_DECAY_ERROR, FAR, FAR_TERM, POWERS};
use crate::arithmetic::rounding::decide;
use crate::arithmetic::{U, two_to};

/// From this far below the maximum, no sum of gradients can lift a result above zero.
const VANISHED: f64 = 1600.0;

#[derive(Default)]
pub struct Scratch {
    /// The maximum before each step.
    before: Vec<f64>,
    /// The exp of minus the distance from that maximum, on either side.
    factors: Vec<Double>,
    /// First s, and then t.
    sums: Vec<Double>,
    /// For each t: the same sum of sizes, and the sum of the sizes of its gradients.
    sizes: Vec<[f64; 2]>,
}

/// The first input is finite, and the others are or are -inf. The gradients are finite.
#[inline(always)]
pub fn attempt<T: Real>(x: &[f64], g: &[f64], scratch: &mut Scratch, values: &mut [Value]) {
    let len = x.len();
    let Scratch { before, factors, sums, sizes } = scratch;
    before.resize(len, 0.0);
    factors.resize(len, Double::default());
    sums.resize(len, Double::default());
    sizes.resize(len, [0.0; 2]);
    let before = &mut before[..len];
    let factors = &mut factors[..len];
    let sums = &mut sums[..len];
    let sizes = &mut sizes[..len];

    let mut max = f64::NEG_INFINITY;
    let mut rises = 0_u64;
    for (before, &x) in before.iter_mut().zip(x) {
        *before = max;
        rises += u64::from(x > max);
        max = if x > max { x } else { max };
    }
    let powers = &*POWERS;
    for step in 0..len {
        let signed = Double::sum(x[step], -before[step]);
        let distance = signed.scaled(1.0_f64.copysign(signed.high));
        let is_near = distance.high < FAR;
        let [factor] = powers.decay([if is_near { distance } else { Double::default() }]);
        factors[step] = if is_near { factor } else { Double::default() };
    }

    let mut sum = Double::default();
    for step in 0..len {
        sum = if x[step] > before[step] {
            sum * factors[step] + 1.0.into()
        } else {
            sum + factors[step]
        };
        sums[step] = sum;
    }
    for (sum, &g) in sums.iter_mut().zip(g) {
        *sum = sum.reciprocal() * g.into();
    }
    let mut total = Double::default();
    let [mut size, mut gradients] = [0.0; 2];
    for step in (0..len).rev() {
        total = total.add_cancelling(sums[step]);
        size += sums[step].high.abs();
        gradients += g[step].abs();
        sums[step] = total;
        sizes[step] = [size, gradients];
        if x[step] > before[step] {
            total = total * factors[step];
            size *= factors[step].high;
        }
    }

    // A term meets each rise in s or in t, and one more exp. It meets each addition in both.
    let share = 2.0 * DOUBLE_DECAY_ERROR * (rises + 4) as f64 + 8.0 * U * U * len as f64;
    let dropped = 4.0 * FAR_TERM * len as f64;
    for step in 0..len {
        let own = if x[step] > before[step] { 1.0.into() } else { factors[step] };
        let [size, gradients] = sizes[step];
        let error = share * size * own.high + dropped * gradients + two_to(-1000);
        let value = decide_unsigned::<T>(sums[step] * own, error);
        let is_zero = (gradients == 0.0) | (before[step] - x[step] > VANISHED);
        values[step] = if is_zero { Value::default() } else { value };
    }
}

/// The two zeros are one result.
#[inline(always)]
fn decide_unsigned<T: Real>(estimate: Double, error: f64) -> Value {
    let value = decide(estimate, error, T::FORMAT);
    let underflows = T::FORMAT.round(2.0 * (estimate.high.abs() + error)) == 0.0;
    Value { rounded: if underflows { 0.0 } else { value.rounded + 0.0 }, ..value }
}
