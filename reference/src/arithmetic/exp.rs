//! `exp(-d)` for `0 ≤ d ≤ 610`, in `f64` and in double-double.

use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use rug::Float;

use super::double::Double;
use super::{LN_2, U, horner, two_to};

/// The relative error of [`decay`].
pub const DECAY_ERROR: f64 = 8.0 * U;
/// The relative error of [`Powers::decay`].
pub const DOUBLE_DECAY_ERROR: f64 = two_to(-96);

/// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
const TO_INTEGER: f64 = 1.5 * two_to(52);

/// 1/n! for n = 0..=12. Each factorial is exact, so each entry is correctly rounded.
const INVERSE_FACTORIALS: [f64; 13] = {
    let (mut table, mut factorial, mut n) = ([1.0; 13], 1.0, 1);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

/// `exp(-distance)` as `2^k · exp(r)` with `|r| ≤ 0.347`.
///
/// Relative errors: 0.3u from the reduction, whose first step is exact; 2.3u from ending the
/// series at degree 12; 3u from Horner's rule and its coefficients.
#[inline(always)]
pub fn decay(distance: Double) -> f64 {
    let shifted = distance.high.mul_add(-LOG2_E, TO_INTEGER);
    let k = shifted - TO_INTEGER;
    let r = k.mul_add(-LN_2[0], -distance.high) + k.mul_add(-LN_2[1], -distance.low);
    let fraction = horner(&INVERSE_FACTORIALS, r);
    f64::from_bits(fraction.to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// 2^(i/64) and 2^(i/4096) for i = 0..64, each within a relative u².
pub struct Powers {
    coarse: [Double; 64],
    fine: [Double; 64],
}

pub static POWERS: LazyLock<Powers> = LazyLock::new(|| {
    let table = |steps: u32| {
        std::array::from_fn(|i| {
            let power = (Float::with_val(192, i) / steps).exp2();
            let high = power.to_f64();
            Double { high, low: (power - high).to_f64() }
        })
    };
    Powers { coarse: table(64), fine: table(4096) }
});

impl Powers {
    /// `(power, excess)` with `exp(-distance) = power · (1 + excess)`.
    ///
    /// `power` is 2^(k/4096) within a relative 9u², and exactly 1 if `distance < 2^-14`. The
    /// reduced argument r has `|r| < 2^-13`. It is exact if k = 0, and otherwise within 2^-97, or
    /// within 2^-103 if `distance` is a plain `f64` below 64. `excess` is `expm1(r)` within a
    /// relative 2^-97: the terms from r⁴ on are summed in `f64`, and end at r⁷.
    #[inline(always)]
    pub fn split(&self, distance: Double) -> (Double, Double) {
        const STEP: [f64; 3] = [LN_2[0] / 4096.0, LN_2[1] / 4096.0, LN_2[2] / 4096.0];
        const SIXTH: Double = Double { high: 1.0 / 6.0, low: two_to(-55) / 3.0 };
        const TAIL: [f64; 4] = [1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];

        let shifted = distance.high.mul_add(-4096.0 * LOG2_E, TO_INTEGER);
        let k = shifted - TO_INTEGER;
        let first = k.mul_add(-STEP[0], -distance.high);
        let second = Double::product(k, -STEP[1]);
        let leading = Double::sum(first, second.high - distance.low);
        let r = Double::sum(leading.high, leading.low + k.mul_add(-STEP[2], second.low));

        let cubic = SIXTH + Double::from(r.high * horner(&TAIL, r.high));
        let excess = r + r * r * (Double::from(0.5) + r * cubic);

        let bits = shifted.to_bits();
        let binade = f64::from_bits((bits >> 12).wrapping_add(1023) << 52);
        let fraction = self.coarse[(bits >> 6) as usize % 64] * self.fine[bits as usize % 64];
        (fraction.scaled(binade), excess)
    }

    /// `exp(-distance)`.
    #[inline(always)]
    pub fn decay(&self, distance: Double) -> Double {
        let (power, excess) = self.split(distance);
        power + power * excess
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{exact, relative_error, samples};
    use super::*;

    fn distances() -> impl Iterator<Item = Double> {
        let near_table_edges = (1..4000).map(|i| f64::from(i).powi(2) * 0.25 * LN_2[0] / 8192.0);
        let highs = samples(1e-30, 610.0).chain(near_table_edges).chain([0.0]);
        highs.enumerate().map(|(i, high)| Double::sum(high, high * U * (i % 5) as f64 / 3.1))
    }

    #[test]
    fn both_precisions_keep_their_error_bounds() {
        for distance in distances() {
            let truth = (-exact(distance)).exp();
            assert!(relative_error(decay(distance).into(), &truth) <= DECAY_ERROR, "{distance:?}");
            let error = relative_error(POWERS.decay(distance), &truth);
            assert!(error <= DOUBLE_DECAY_ERROR, "{distance:?}: {error:e}");
        }
    }

    #[test]
    fn the_parts_of_ln_2_add_up() {
        let rest = Float::with_val(300, rug::float::Constant::Log2) - LN_2[0] - LN_2[1] - LN_2[2];
        assert!(rest.abs() < two_to(-160));
    }
}
