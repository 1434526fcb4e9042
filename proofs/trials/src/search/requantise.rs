//! The bounds of the epilogues that quantise again, add a float bias, or take SwiGLU.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use tileproof_bounds::{Arithmetic, RowQuantisation, Scaled};
use tileproof_tensor::{Activation, Format};

use super::Score;
use super::simulated::{Trial, held, is_clear};
use super::sloppy::Sloppy;

const LEVELS: f64 = 127.0;

pub fn trials(arithmetic: Arithmetic) -> Vec<Trial> {
    let mut trials = vec![
        Trial::new("requantised", 3, move |kernel, values| {
            let (z, computed) = scaled(kernel, values);
            Score::new((computed - z).abs(), arithmetic.requantised(z), true)
        }),
        Trial::new("SwiGLU", 7, move |kernel, values| swiglu(kernel, values, arithmetic)),
    ];
    for (is_scale, name) in [(true, "a row's scale"), (false, "a row's values")] {
        trials.push(Trial::new(name, 6, move |kernel, values| {
            quantised_row(kernel, values, is_scale, arithmetic)
        }));
    }
    trials.extend(Activation::ALL.iter().map(|&activation| {
        Trial::new(format!("float bias and {activation}"), 4, move |kernel, values| {
            float_bias(kernel, values, activation, arithmetic)
        })
    }));
    trials
}

/// The exact and the computed z, from values that give z, the sum and the token scale. No product
/// of the factors underflows or overflows.
fn scaled(kernel: &mut Sloppy, values: &[f64]) -> (f64, f64) {
    let is_half = kernel.format() == Format::F16;
    let [least, most, most_sum] = if is_half { [0.01, 0.25, 3000.0] } else { [1e-9, 100.0, 1e9] };
    let normal = |x: f64| Format::F32.round(x.abs().clamp(least, most).copysign(x));
    let sum = (values[1].abs() * 256.0).clamp(1.0, most_sum).round();
    let token_scale = normal(values[2]);
    let scale = normal(values[0] / (sum * token_scale));
    (sum * scale * token_scale, kernel.scale(Scaled { sum, scale, token_scale }))
}

fn activate(activation: Activation, z: f64) -> f64 {
    let argument = match activation {
        Activation::None => return z,
        Activation::Relu => return z.max(0.0),
        Activation::Gelu => return z * libm::erfc(-z * FRAC_1_SQRT_2) / 2.0,
        Activation::GeluTanh => 2.0 * FRAC_2_PI.sqrt() * (z + 0.044715 * z * z * z),
        Activation::FastGelu => 1.702 * z,
        Activation::Silu => z,
        other => unreachable!("{other} has no bound"),
    };
    z / (1.0 + libm::exp(-argument))
}

fn float_bias(
    kernel: &mut Sloppy,
    values: &[f64],
    activation: Activation,
    arithmetic: Arithmetic,
) -> Score {
    let (z, computed) = scaled(kernel, values);
    let bias = held(Format::F32, values[3], 1000.0);
    let biased = kernel.round(computed + kernel.round(bias));
    let Some(result) = kernel.activate(biased, activation) else { return Score::default() };
    let error = (result - activate(activation, z + bias)).abs();
    let is_clear = is_clear(kernel.format(), z.abs() + bias.abs());
    Score::new(error, arithmetic.with_float_bias(activation, z, bias), is_clear)
}

fn swiglu(kernel: &mut Sloppy, values: &[f64], arithmetic: Arithmetic) -> Score {
    let format = kernel.format();
    let limit = kernel.choose(&[f64::INFINITY, held(format, values[6].abs().max(0.5), 100.0)]);
    let [gate, computed_gate] = <[f64; 2]>::from(scaled(kernel, values)).map(|z| z.min(limit));
    let [up, computed_up] =
        <[f64; 2]>::from(scaled(kernel, &values[3..])).map(|z| z.clamp(-limit, limit));
    let Some(silu) = kernel.activate(computed_gate, Activation::Silu) else {
        return Score::default();
    };
    let h = activate(Activation::Silu, gate) * up;
    let error = (kernel.round(silu * computed_up) - h).abs();
    let is_clear = is_clear(format, h / ((gate.abs() + 1.0) * (up.abs() + 1.0)));
    Score::new(error, arithmetic.swiglu(h, gate, up), is_clear)
}

/// A row of two scaled sums.
fn quantised_row(
    kernel: &mut Sloppy,
    values: &[f64],
    is_scale: bool,
    arithmetic: Arithmetic,
) -> Score {
    let format = kernel.format();
    let (h, computed) = scaled(kernel, values);
    let (other, computed_other) = scaled(kernel, &values[3..]);
    let largest = h.abs().max(other.abs());
    let reach = largest + arithmetic.requantised(largest);
    let bound = RowQuantisation::new(arithmetic, largest, reach);

    let top = computed.abs().max(computed_other.abs());
    let ways = [kernel.approximate(top / LEVELS), kernel.times(1.0 / LEVELS, top)];
    let scale = kernel.choose(&ways);
    let is_clear = is_clear(format, largest / LEVELS);
    if is_scale {
        return Score::new((scale - largest / LEVELS).abs(), bound.scale(), is_clear);
    }
    let quotient = kernel.divide(computed, scale);
    // The reciprocal of a tiny scale overflows in f16.
    if !quotient.is_finite() {
        return Score::default();
    }
    let result = kernel.choose(&[quotient, kernel.round_to(Format::F16, quotient)]);
    let v = LEVELS * h / largest;
    Score::new((result - v).abs(), bound.value(v, arithmetic.requantised(h)), is_clear)
}
