//! Rounding a wide number to an output format, once.
//!
//! Every format narrower than `f64` has at least two bits fewer, so none of its numbers or
//! midpoints is an `f64` with an odd last bit. The odd `f64` next to a number therefore rounds as
//! that number does.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;
use tileproof_tensor::Format;

use super::U;
use super::double::Double;
use crate::Value;

/// An `f64` that narrow formats round as they do `value.high + value.low`. Only the sign of the
/// low part is used. Theorem `to_odd_rounds`.
#[inline(always)]
pub fn to_odd(value: Double) -> f64 {
    let bits = value.high.to_bits();
    let is_inward = (bits ^ value.low.to_bits()) >> 63;
    if value.low == 0.0 { value.high } else { f64::from_bits(bits.wrapping_sub(is_inward) | 1) }
}

/// `value`, rounded once to `format`.
#[inline(always)]
pub fn round_double(value: Double, format: Format) -> f64 {
    if format == Format::F64 { value.high } else { format.round(to_odd(value)) }
}

/// The result, if all within `error` of `estimate` rounds alike. Otherwise its `rounded` is NaN.
/// The parts of the estimate may overlap.
#[inline(always)]
pub fn decide(estimate: Double, error: f64, format: Format) -> Value {
    let Double { high, low } = estimate;
    // It also covers the rounding of each end's low part.
    let radius = if error == 0.0 { 0.0 } else { (4.0 * U).mul_add(low.abs() + error, error) };
    let lower = round_double(Double::sum(high, low - radius), format);
    let upper = round_double(Double::sum(high, low + radius), format);
    let is_finite = (high + low).abs() + radius < f64::INFINITY;
    let is_certain = (lower.to_bits() == upper.to_bits()) & is_finite;
    let Double { high, low } = Double::sum(high, low);
    Value { rounded: if is_certain { lower } else { f64::NAN }, high, low }
}

/// Rounds `value` once, or a number just to one `side` of it. `f64` allows only `Equal`.
pub fn round_float(value: &Float, side: Ordering, format: Format) -> f64 {
    if format == Format::F64 {
        debug_assert_eq!(side, Ordering::Equal);
        return value.to_f64();
    }
    let high = value.to_f64_round(Round::Zero);
    let side = value.partial_cmp(&high).unwrap_or(Ordering::Equal).then(side);
    let low = f64::from(side as i8);
    // Beside zero, the side alone gives the sign.
    let high = if high == 0.0 && low != 0.0 { 0.0_f64.copysign(low) } else { high };
    format.round(to_odd(Double { high, low }))
}

/// The result, if both ends of an enclosure rounded alike.
pub fn agreed(lower: f64, upper: f64, estimate: &Float) -> Option<Value> {
    (lower.to_bits() == upper.to_bits()).then(|| {
        let high = estimate.to_f64();
        Value { rounded: lower, high, low: Float::with_val(53, estimate - high).to_f64() }
    })
}

#[cfg(test)]
mod tests {
    use Ordering::{Equal, Greater, Less};

    use super::*;

    #[test]
    fn a_distant_bit_or_a_side_breaks_a_tie() {
        for sign in [1.0, -1.0] {
            let tie = Float::with_val(300, sign * 2049.0);
            let round = |value: &Float, side| round_float(value, side, Format::F16) * sign;
            let (outward, inward) = if sign > 0.0 { (Greater, Less) } else { (Less, Greater) };
            assert_eq!(round(&tie, Equal), 2048.0);
            assert_eq!(round(&tie, outward), 2050.0);
            assert_eq!(round(&(tie.clone() + sign * 1e-60), inward), 2050.0);
            assert_eq!(round(&(tie + sign * 2.0), inward), 2050.0);
        }
    }

    #[test]
    fn what_underflows_keeps_its_sign() {
        let zero = Float::new(64);
        assert_eq!(round_float(&zero, Less, Format::BF16).to_bits(), (-0.0_f64).to_bits());
        assert_eq!(round_float(&-zero, Greater, Format::BF16).to_bits(), 0);
        let tiny = Float::with_val(64, -1) >> 5000;
        assert_eq!(round_float(&tiny, Equal, Format::F32).to_bits(), (-0.0_f64).to_bits());
    }
}
