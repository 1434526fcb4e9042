//! `exp(-d)` in `f32`. Throughout, v = 2^-24.

use std::f32::consts::{LN_2, LOG2_E};

use super::two_to;

/// The unit roundoff of `f32`.
pub const V: f32 = two_to(-24) as f32;

const LIFT_BITS: i32 = 24;
/// Results are multiplied by this, so that what is subnormal in bf16 is still normal in `f32`.
pub const LIFT: f32 = two_to(LIFT_BITS) as f32;

/// Adding this rounds to an integer k, and leaves `k + LIFT_BITS` in the low bits.
pub const TO_INTEGER: f32 = 1.5 * two_to(23) as f32 + LIFT_BITS as f32;

pub const INVERSE_FACTORIALS: [f32; 7] =
    [1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0];

/// A polynomial by Horner's rule, lowest degree first.
#[inline(always)]
pub fn horner<const TERMS: usize>(coefficients: &[f32; TERMS], x: f32) -> f32 {
    let mut sum = coefficients[TERMS - 1];
    for degree in (0..TERMS - 1).rev() {
        sum = sum.mul_add(x, coefficients[degree]);
    }
    sum
}

/// `LIFT·exp(-distance)` for `0 ≤ distance ≤ 100`, as `LIFT·2^k·exp(r)` with `|r| ≤ 0.347`.
///
/// Within a relative 7v + 0.05v·distance. The reduction costs 0.3v for its rounding and
/// 0.05v·(distance + 0.35) for its ln 2; ending the series at degree 6 costs 2.9v; Horner's rule
/// and its coefficients cost 3v. Theorem `lifted_decay_error`.
#[inline(always)]
pub fn lifted_decay(distance: f32) -> f32 {
    let shifted = distance.mul_add(-LOG2_E, TO_INTEGER);
    let r = (shifted - TO_INTEGER).mul_add(-LN_2, -distance);
    let fraction = horner(&INVERSE_FACTORIALS, r);
    f32::from_bits(fraction.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use rug::Float;

    use super::super::testing::{relative_error, samples};
    use super::*;

    #[test]
    fn the_exponential_keeps_its_error_bound() {
        let edges = (0..144).map(|k| (k as f32 + 0.5) * LN_2);
        let edges = edges.flat_map(|edge| [edge.next_down(), edge, edge.next_up()]);
        for distance in samples(1e-32, 100.0).map(|d| d as f32).chain(edges).chain([0.0, 100.0]) {
            let truth = Float::with_val(64, -distance).exp() * LIFT;
            let error = relative_error(f64::from(lifted_decay(distance)).into(), &truth);
            assert!(error <= f64::from((7.0 + 0.05 * distance) * V), "{distance}: {error:e}");
        }
    }
}
