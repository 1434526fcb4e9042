//! Results near zero, where the sum of `exp(x)` is almost 1 and double-double has too few bits
//! left. Every `f64` log-softmax row ends in one.
//!
//! No term is positive there, so the unshifted sum fits in fixed point, with 192 fraction bits.

use std::sync::LazyLock;

use num_traits::float::FloatCore;
use rug::Float;
use ruint::aliases::{U192, U256};
use tileproof_tensor::Format;

use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::rounding::round_double;
use crate::arithmetic::two_to;

/// Only results this close to zero are attempted.
pub const REACH: f64 = two_to(-20);
/// The absolute error of [`decay`]. Ending its series costs under 2^-166, and its twenty
/// truncations 2^-192 each.
const TERM_ERROR: f64 = two_to(-165);
/// A term this far below zero is under 2^-184, and counts as zero.
const NEGLIGIBLE: f64 = 128.0;

/// `TABLES[level][i]` is `exp(-i / 256^level)`, with 1 held as the largest fraction.
static TABLES: LazyLock<[Vec<U192>; 5]> = LazyLock::new(|| {
    let entry = |level: usize, i: u32| {
        let mut rest = (-(Float::with_val(256, i) >> (8 * level))).exp();
        rest.next_down();
        // Four chunks of 48 bits, each exact in an f64.
        (0..4).fold(U192::ZERO, |fraction, _| {
            rest <<= 48;
            let chunk = rest.clone().floor().to_f64();
            rest -= chunk;
            (fraction << 48) | U192::from(chunk as u64)
        })
    };
    std::array::from_fn(|level| (0..256).map(|i| entry(level, i)).collect())
});

/// The product of two fractions, truncated. The library's general routine is several times slower.
#[inline(always)]
fn times(a: U192, b: U192) -> U192 {
    let mut product = [0; 3];
    for &a in a.as_limbs() {
        let (mut limbs, mut carry) = ([0; 3], 0);
        for i in 0..3 {
            let sum = u128::from(a) * u128::from(b.as_limbs()[i]) + u128::from(product[i]) + carry;
            (limbs[i], carry) = (sum as u64, sum >> 64);
        }
        product = [limbs[1], limbs[2], carry as u64];
    }
    U192::from_limbs(product)
}

/// `exp(-distance)` as a fraction, for `0 ≤ distance < NEGLIGIBLE`.
fn decay(distance: f64) -> U192 {
    let (mantissa, exponent, _) = distance.integer_decode();
    let (mantissa, shift) = (U256::from(mantissa), i32::from(exponent) + 192);
    let fixed = if shift >= 0 { mantissa << shift } else { mantissa >> -shift };
    let [low, middle, high, whole] = fixed.into_limbs();
    let (leading, r) = ((high >> 32) as u32, U192::from_limbs([low, middle, high & 0xffff_ffff]));

    // With r < 2^-32, 1 - exp(-r) is r - r²·(1/2 - r·(1/6 - r/24)).
    const SIXTH: U192 = U192::from_limbs([u64::MAX / 3 * 2, u64::MAX / 3 * 2, u64::MAX / 6]);
    const HALF: U192 = U192::from_limbs([0, 0, 1 << 63]);
    let deficit = r - times(times(r, r), HALF - times(r, SIXTH - times(r, SIXTH >> 2)));

    let tables = &*TABLES;
    let bytes = leading.to_be_bytes().into_iter().zip(&tables[1..]);
    let power = bytes
        .fold(tables[0][whole as usize], |power, (i, table)| times(power, table[usize::from(i)]));
    power - times(power, deficit)
}

/// The results of one line, where they are near zero. It reads each term at most once.
pub struct Line<F> {
    term_at: F,
    format: Format,
    terms: usize,
    /// The sum of their exps, unless one was positive or NaN.
    sum: Option<U256>,
}

impl<F: Fn(usize) -> f64> Line<F> {
    pub fn new(format: Format, term_at: F) -> Self {
        Self { term_at, format, terms: 0, sum: Some(U256::ZERO) }
    }

    /// The result at `step`, if it is within [`REACH`] of zero and its rounding is certain. Steps
    /// must not fall from one call to the next.
    pub fn value(&mut self, step: usize) -> Option<Value> {
        while self.terms <= step {
            let sum = self.sum?;
            self.sum = match -(self.term_at)(self.terms) {
                NEGLIGIBLE.. => Some(sum),
                distance @ 0.0.. => {
                    let [low, middle, high] = decay(distance).into_limbs();
                    Some(sum + U256::from_limbs([low, middle, high, 0]))
                }
                _ => None,
            };
            self.terms += 1;
        }
        let t = minus_one(self.sum?)?;
        // The series of ln(1 + t). Its f64 part is under 2^-41·|t|, and what it omits 2^-102·|t|.
        let cubic = t.high.powi(3) * t.high.mul_add(t.high.mul_add(0.2, -0.25), 1.0 / 3.0);
        let y = t + ((t * t).scaled(-0.5) + cubic.into());
        let radius = y.high.abs().mul_add(two_to(-89), 2.0 * TERM_ERROR * self.terms as f64);
        let [lower, upper] = [-radius, radius]
            .map(|side| round_double(Double::sum(y.high, y.low + side), self.format));
        (lower.to_bits() == upper.to_bits()).then_some(Value {
            rounded: lower,
            high: y.high,
            low: y.low,
        })
    }
}

/// `sum - 1` within a relative 2^-103, if it is within [`REACH`] of zero.
fn minus_one(sum: U256) -> Option<Double> {
    let one = U256::ONE << 192_usize;
    let (size, sign) = if sum < one { (one - sum, -1.0) } else { (sum - one, 1.0) };
    let shift = size.bit_len().saturating_sub(104);
    let top: u128 = (size >> shift).to();
    let parts = Double::sum((top >> 52) as f64 * two_to(52), (top & ((1 << 52) - 1)) as f64);
    Some(parts.scaled(sign * two_to(shift as i32 - 192))).filter(|t| t.high.abs() < REACH)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arithmetic::testing::{exact, samples};

    #[test]
    fn each_term_keeps_its_error_bound() {
        let edges = [0.0, -0.0, 5e-324, 1.0, two_to(-32).next_down(), NEGLIGIBLE.next_down()];
        for distance in samples(1e-70, NEGLIGIBLE).chain(edges) {
            let fraction = Float::parse(decay(distance).to_string()).unwrap();
            let error =
                (Float::with_val(256, fraction) >> 192_u32) - (-exact(distance.into())).exp();
            assert!(error.abs() < TERM_ERROR, "{distance:e}");
        }
    }

    #[test]
    fn it_decides_results_near_zero_and_no_others() {
        for offset in samples(1e-18, 3e-6).step_by(50).flat_map(|offset| [offset, -offset]) {
            let row = [0.3_f64.ln(), f64::NEG_INFINITY, (0.7 + offset).ln(), 0.5];
            let truth = (exact(row[0].into()).exp() + exact(row[2].into()).exp()).ln();
            let mut line = Line::new(Format::F64, |step| row[step]);
            assert_eq!(line.value(0), None);
            let value = line.value(2);
            assert_eq!(value.is_some(), offset.abs() < REACH, "{offset:e}");
            if let Some(Value { rounded, high, low }) = value {
                assert_eq!(rounded, truth.to_f64());
                assert!((exact(Double { high, low }) / truth - 1_u32).abs() < two_to(-90));
            }
            assert_eq!(line.value(3), None);
        }
    }
}
