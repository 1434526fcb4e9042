//! The definition of the epilogue: interval arithmetic in MPFR.
//!
//! Each smooth activation is `max(z, 0) - |z|·T(|z|)` for a tail T that falls from 1/2 towards 0
//! and never gets there. No end of an enclosure is reached either, so each end rounds as a number
//! just inside it does. That settles `gelu(2051)`, which lies millions of bits below an f16 tie.

use std::cmp::Ordering::{Equal, Greater, Less};

use rug::Float;
use rug::float::{Constant, Round};
use rug::ops::{AddAssignRound, DivAssignRound, MulAssignRound, SubFromRound};
use tileproof_tensor::{Activation, Format};

use crate::Value;
use crate::arithmetic::rounding::{agreed, round_float};

/// Holds the product of a 53-bit sum and two f32 scales exactly.
const EXACT_PRECISION: u32 = 128;
/// From this |z| on, every `|z|·T(|z|)` is below 2^-700: no format can tell it from its sign.
const FAR: u32 = 512;

/// `activation(sum · scale · token_scale)`, correctly rounded to f16 or bf16. The estimate is
/// within a relative 2^-70, unless it is below 2^-700.
pub fn value(
    sum: f64,
    scale: f32,
    token_scale: f32,
    activation: Activation,
    format: Format,
) -> Value {
    activated(&scaled(sum, scale, token_scale), activation, format)
}

pub(super) fn scaled(sum: f64, scale: f32, token_scale: f32) -> Float {
    Float::with_val(EXACT_PRECISION, sum) * scale * token_scale
}

pub(super) fn activated(z: &Float, activation: Activation, format: Format) -> Value {
    if !z.is_normal() {
        return Value::special(limit(z.to_f64() + 0.0, activation));
    }
    let mut precision = 96;
    loop {
        let decided = match activation {
            Activation::Relu if *z < 0 => Some(Value::special(0.0)),
            Activation::Relu | Activation::None => {
                let rounded = round_float(z, Equal, format);
                agreed(rounded, rounded, z)
            }
            _ => {
                let lower = end(z, activation, precision, Round::Down);
                let upper = end(z, activation, precision, Round::Up);
                let rounded = round_float(&lower, Greater, format);
                agreed(rounded, round_float(&upper, Less, format), &lower)
            }
        };
        if let Some(value) = decided {
            return value;
        }
        precision *= 2;
    }
}

/// The activation at zero, an infinity or NaN.
fn limit(z: f64, activation: Activation) -> f64 {
    match activation {
        Activation::Relu if z < 0.0 => 0.0,
        Activation::None => z,
        _ if z < 0.0 => -0.0,
        _ => z,
    }
}

/// One end of an enclosure of a smooth activation.
fn end(z: &Float, activation: Activation, precision: u32, round: Round) -> Float {
    let size = z.clone().abs();
    let mut deficit = if size < FAR {
        let mut tail = tail(&size, activation, precision, round.reverse());
        tail.set_prec(precision + z.prec());
        tail * &size
    } else {
        let bound = Float::with_val(precision + z.prec(), u32::from(round == Round::Down));
        bound >> 700
    };
    deficit.sub_from_round(z.clone().max(&Float::new(1)), round);
    deficit
}

/// A bound on T(size), on the side of `round`.
fn tail(size: &Float, activation: Activation, precision: u32, round: Round) -> Float {
    // T falls as its argument grows, so the argument is bounded on the other side.
    let opposite = round.reverse();
    let mut argument = Float::with_val_round(precision, size, opposite).0;
    let decimal = |digits: u32, scale: u32| {
        let mut value = Float::with_val(precision, digits);
        value.div_assign_round(scale, opposite);
        value
    };
    match activation {
        Activation::Gelu => {
            let mut root_half = Float::with_val(precision, 0.5);
            root_half.sqrt_round(opposite);
            argument.mul_assign_round(root_half, opposite);
            argument.erfc_round(round);
            return argument >> 1;
        }
        // (1 + tanh v)/2 is the logistic function of 2v, and 2√(2/π) is √(8/π).
        Activation::GeluTanh => {
            let mut root = Float::with_val(precision, 8);
            root.div_assign_round(
                Float::with_val_round(precision, Constant::Pi, round).0,
                opposite,
            );
            root.sqrt_round(opposite);
            let mut factor = decimal(44_715, 1_000_000);
            factor.mul_assign_round(&argument, opposite);
            factor.mul_assign_round(&argument, opposite);
            factor.add_assign_round(1, opposite);
            factor.mul_assign_round(root, opposite);
            argument.mul_assign_round(factor, opposite);
        }
        Activation::FastGelu => {
            argument.mul_assign_round(decimal(1702, 1000), opposite);
        }
        Activation::Silu => {}
        other => unreachable!("{other} has no tail"),
    }
    argument.exp_round(opposite);
    argument.add_assign_round(1, opposite);
    argument.recip_round(round);
    argument
}
