//! `exp(-d)` in `f64` for `|d| ≤ 610`, and in double-double for `0 ≤ d ≤ 610`.

use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use rug::Float;

use super::double::Double;
use super::{LN_2, U, each, horner, horner_each, two_to};

/// The relative error of [`decay`]. Theorem `decay_error`.
pub const DECAY_ERROR: f64 = 8.0 * U;
/// The relative error of [`Powers::decay`]. Theorem `double_decay_error`.
pub const DOUBLE_DECAY_ERROR: f64 = two_to(-96);
/// The relative error of [`Powers::short_decay`]. Theorem `short_decay_error`.
pub const SHORT_DECAY_ERROR: f64 = two_to(-78);

/// From this distance on, a double-double tier drops a term, which is below [`FAR_TERM`]. A product of
/// two nearer ones loses nothing that matters to underflow.
pub const FAR: f64 = 560.0;
pub const FAR_TERM: f64 = two_to(-806);

/// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
pub const TO_INTEGER: f64 = 1.5 * two_to(52);

/// 1/n! for n = 0..=12. Each factorial is exact, so each entry is correctly rounded.
pub const INVERSE_FACTORIALS: [f64; 13] = {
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
pub fn decay_each<const N: usize>(distance: [Double; N]) -> [f64; N] {
    let shifted: [f64; N] = each!(N, i => distance[i].high.mul_add(-LOG2_E, TO_INTEGER));
    let r = each!(N, i => {
        let k = shifted[i] - TO_INTEGER;
        k.mul_add(-LN_2[0], -distance[i].high) + k.mul_add(-LN_2[1], -distance[i].low)
    });
    let fraction = horner_each(&INVERSE_FACTORIALS, r);
    each!(N, i => f64::from_bits(fraction[i].to_bits().wrapping_add(shifted[i].to_bits() << 52)))
}

#[inline(always)]
pub fn decay(distance: Double) -> f64 {
    decay_each([distance])[0]
}

/// The logarithm of the ratio of neighbouring [`Powers`], as a sum.
pub const STEP: [f64; 3] = [LN_2[0] / 4096.0, LN_2[1] / 4096.0, LN_2[2] / 4096.0];
/// 1/3!, and then 1/4! to 1/7!.
pub const SIXTH: Double = Double { high: 1.0 / 6.0, low: two_to(-55) / 3.0 };
pub const TAIL: [f64; 4] = [1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];

/// 1/2! to 1/5!.
pub const SHORT_TAIL: [f64; 4] = [0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0];

/// 2^(i/4096) for i = 0..4096, each within a relative 9u². Look-ups are slow in SIMD, so there is one table.
pub struct Powers(pub [Double; 4096]);

pub static POWERS: LazyLock<Powers> = LazyLock::new(|| {
    let [coarse, fine] = [64_u32, 4096].map(|steps| {
        std::array::from_fn::<_, 64, _>(|i| {
            let power = (Float::with_val(192, i) / steps).exp2();
            let high = power.to_f64();
            Double { high, low: (power - high).to_f64() }
        })
    });
    Powers(std::array::from_fn(|i| coarse[i / 64] * fine[i % 64]))
});

impl Powers {
    /// `(power, excess)` with `exp(-distance) = power · (1 + excess)`.
    ///
    /// `power` is 2^(k/4096) within a relative 9u², and exactly 1 if `distance < 2^-14`. The
    /// reduced argument r has `|r| < 2^-13`. It is exact if k = 0, and otherwise within 800u², or
    /// within 12u² if `distance` is a plain `f64` below 37. `excess` is `expm1(r)` within
    /// 1200u²·|r|: the terms from r⁴ on are summed in `f64`, and end at r⁷.
    #[inline(always)]
    pub fn split<const N: usize>(&self, distance: [Double; N]) -> ([Double; N], [Double; N]) {
        let shifted: [f64; N] =
            each!(N, i => distance[i].high.mul_add(-4096.0 * LOG2_E, TO_INTEGER));
        let reduced: [(Double, f64); N] = each!(N, i => {
            let k = shifted[i] - TO_INTEGER;
            let first = k.mul_add(-STEP[0], -distance[i].high);
            let second = Double::product(k, -STEP[1]);
            (Double::sum(first, second.high - distance[i].low), k.mul_add(-STEP[2], second.low))
        });
        let r: [Double; N] =
            each!(N, i => Double::sum(reduced[i].0.high, reduced[i].0.low + reduced[i].1));

        let tail: [f64; N] = each!(N, i => r[i].high * horner(&TAIL, r[i].high));
        let mut excess: [Double; N] = each!(N, i => SIXTH + Double::from(tail[i]));
        excess = each!(N, i => r[i] * excess[i]);
        excess = each!(N, i => Double::from(0.5) + excess[i]);
        excess = each!(N, i => r[i] * r[i] * excess[i]);
        excess = each!(N, i => r[i] + excess[i]);

        (each!(N, i => self.power(shifted[i])), excess)
    }

    /// 2^(k/4096), for the integer k that was added to [`TO_INTEGER`].
    #[inline(always)]
    fn power(&self, shifted: f64) -> Double {
        let bits = shifted.to_bits();
        let binade = f64::from_bits((bits >> 12).wrapping_add(1023) << 52);
        self.0[bits as usize % 4096].scaled(binade)
    }

    /// `exp(-distance)`.
    #[inline(always)]
    pub fn decay<const N: usize>(&self, distance: [Double; N]) -> [Double; N] {
        let (power, excess) = self.split(distance);
        let rest: [Double; N] = each!(N, i => power[i] * excess[i]);
        each!(N, i => power[i] + rest[i])
    }

    /// The same in a third of the steps. Only the leading part of the reduced argument is kept exactly, and all
    /// the rest of the series, which is below 2^-28, is summed in `f64`.
    #[inline(always)]
    pub fn short_decay<const N: usize>(&self, distance: [Double; N]) -> [Double; N] {
        let shifted: [f64; N] =
            each!(N, i => distance[i].high.mul_add(-4096.0 * LOG2_E, TO_INTEGER));
        let excess: [Double; N] = each!(N, i => {
            let k = shifted[i] - TO_INTEGER;
            let first = k.mul_add(-STEP[0], -distance[i].high);
            let second = k.mul_add(-STEP[1], -distance[i].low);
            let r = first + second;
            Double::sum(first, (r * r).mul_add(horner(&SHORT_TAIL, r), second))
        });
        let power: [Double; N] = each!(N, i => self.power(shifted[i]));
        let rest: [Double; N] = each!(N, i => power[i] * excess[i]);
        each!(N, i => power[i] + rest[i])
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
    fn each_precision_keeps_its_error_bound() {
        for distance in distances() {
            let truth = (-exact(distance)).exp();
            assert!(relative_error(decay(distance).into(), &truth) <= DECAY_ERROR, "{distance:?}");
            let rise = decay(distance.scaled(-1.0));
            assert!(
                relative_error(rise.into(), &truth.clone().recip()) <= DECAY_ERROR,
                "{distance:?}"
            );
            let error = relative_error(POWERS.decay([distance])[0], &truth);
            assert!(error <= DOUBLE_DECAY_ERROR, "{distance:?}: {error:e}");
            let error = relative_error(POWERS.short_decay([distance])[0], &truth);
            assert!(error <= SHORT_DECAY_ERROR, "{distance:?}: {error:e}");
        }
    }

    #[test]
    fn the_parts_of_ln_2_add_up() {
        let rest = Float::with_val(300, rug::float::Constant::Log2) - LN_2[0] - LN_2[1] - LN_2[2];
        assert!(rest.abs() < two_to(-160));
    }
}
