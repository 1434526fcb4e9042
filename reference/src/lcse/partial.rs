//! A partial result with a running error bound, in `f64` or in double-double.
//!
//! The bound is computed in round-to-nearest along chains of under 2^10 operations, and uses
//! computed values where true ones belong. Both cost under 2^-30 of it; [`SLACK`] covers them.

use std::ops::{Add, Mul};

use tileproof_tensor::Format;

use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{DECAY_ERROR, DOUBLE_DECAY_ERROR, Powers, decay};
use crate::arithmetic::log::{LN_1P_ERROR, double_ln_1p, ln_1p};
use crate::arithmetic::rounding::round_double;
use crate::arithmetic::{U, two_to};

const SLACK: f64 = 1.01;

/// A term further than this below the maximum is left out of the sum, so nothing underflows.
const DROP_DISTANCE: f64 = 600.0;
/// Above `exp(-DROP_DISTANCE)`. The error bound gains this for each term left out.
const DROPPED_TERM: f64 = two_to(-864);
/// Further still, a term is left out of the bound too. Such terms add up to less than 2^-1090:
/// within the slack of a non-zero bound, and too little to move a result that equals its maximum.
const IGNORE_DISTANCE: f64 = 800.0;

/// The number type of a fast tier.
pub trait Number: Copy + Send + Sync + From<f64> + Add<Output = Self> + Mul<Output = Self> {
    /// The relative error of a product, and of a sum of non-negative numbers.
    const ROUNDING_ERROR: f64;
    /// The relative error of [`Self::decay`].
    const DECAY_ERROR: f64;

    fn from_parts(parts: Double) -> Self;

    fn parts(self) -> Double;

    /// `exp(-distance)`.
    fn decay(distance: Double, powers: &Powers) -> Self;

    /// Encloses `max + ln(1 + self)`, where `error` is a further error of the logarithm.
    fn enclose(self, max: f64, error: f64, format: Format, powers: &Powers) -> Enclosure;
}

/// An estimate, and what the ends of an interval around the exact value round to.
pub struct Enclosure {
    estimate: Double,
    lower: f64,
    upper: f64,
}

impl Number for f64 {
    const ROUNDING_ERROR: f64 = U;
    const DECAY_ERROR: f64 = DECAY_ERROR;

    #[inline(always)]
    fn from_parts(parts: Double) -> Self {
        parts.high
    }

    #[inline(always)]
    fn parts(self) -> Double {
        self.into()
    }

    #[inline(always)]
    fn decay(distance: Double, _: &Powers) -> Self {
        decay(distance)
    }

    #[inline(always)]
    fn enclose(self, max: f64, error: f64, format: Format, _: &Powers) -> Enclosure {
        let log = ln_1p(self);
        let y = max + log;
        // One rounding in y, and one in each end.
        let radius = SLACK * y.abs().mul_add(2.0 * U, log.mul_add(LN_1P_ERROR, error));
        let (lower, upper) = (format.round(y - radius), format.round(y + radius));
        Enclosure { estimate: y.into(), lower, upper }
    }
}

impl Number for Double {
    const ROUNDING_ERROR: f64 = 8.0 * U * U;
    const DECAY_ERROR: f64 = DOUBLE_DECAY_ERROR;

    #[inline(always)]
    fn from_parts(parts: Double) -> Self {
        parts
    }

    #[inline(always)]
    fn parts(self) -> Double {
        self
    }

    #[inline(always)]
    fn decay(distance: Double, powers: &Powers) -> Self {
        powers.decay(distance)
    }

    #[inline(always)]
    fn enclose(self, max: f64, error: f64, format: Format, powers: &Powers) -> Enclosure {
        let (log, log_error) = double_ln_1p(self, powers);
        let leading = Double::sum(max, log.high);
        let low = leading.low + log.low;
        // One rounding in the low part, and one in each end.
        let radius = SLACK * low.abs().mul_add(2.0 * U, log_error + error);
        Enclosure {
            estimate: Double::sum(leading.high, low),
            lower: round_double(Double::sum(leading.high, low - radius), format),
            upper: round_double(Double::sum(leading.high, low + radius), format),
        }
    }
}

/// `max + ln(1 + r)` for some r within `error` of `rest`.
#[derive(Clone, Copy, Debug)]
pub struct Partial<N> {
    pub max: f64,
    /// Zero or at least `exp(-DROP_DISTANCE)`. Meaningless unless `max` is finite.
    pub rest: N,
    pub error: f64,
}

impl<N: Number> Partial<N> {
    #[inline(always)]
    pub fn of(x: f64) -> Self {
        Self { max: x, rest: 0.0.into(), error: 0.0 }
    }

    #[inline(always)]
    pub fn empty() -> Self {
        Self::of(f64::NEG_INFINITY)
    }

    #[inline(always)]
    pub fn merge(self, other: Self, powers: &Powers) -> Self {
        let other_leads = (other.max > self.max) | other.max.is_nan();
        let (lead, trail) = (other.or(self, other_leads), self.or(other, other_leads));
        // Infinite or NaN if either maximum is, and then nothing is added.
        let distance = Double::sum(lead.max, -trail.max);
        let is_near = distance.high <= DROP_DISTANCE;
        let factor = N::decay(select(is_near, distance, 0.0.into()), powers);
        let factor = select(is_near, factor, 0.0.into());

        let weight = trail.rest + 1.0.into();
        let term = weight * factor;
        let rest = lead.rest + term;

        let is_dropped = !is_near & (distance.high < IGNORE_DISTANCE);
        let dropped = if is_dropped { DROPPED_TERM * weight.parts().high } else { 0.0 };
        let term_error = N::DECAY_ERROR + 2.0 * N::ROUNDING_ERROR;
        let made = term.parts().high.mul_add(term_error, dropped);
        let made = rest.parts().high.mul_add(N::ROUNDING_ERROR, made);
        let inherited = trail.error.mul_add(factor.parts().high, lead.error);
        Self { max: lead.max, rest, error: inherited + made }
    }

    /// The result, and whether its rounding is certain.
    #[inline(always)]
    pub fn finish(self, format: Format, powers: &Powers) -> (Value, bool) {
        // Adding zero turns -0 into +0.
        let max = self.max + 0.0;
        let error = self.error / (1.0 + self.rest.parts().high);
        let Enclosure { estimate, lower, upper } = self.rest.enclose(max, error, format, powers);
        // The result is never below the maximum, which settles the sign of a zero.
        let lower = if lower > max { lower } else { max };
        let (is_finite, special) = (max.is_finite(), Value::special(max));
        let value = Value {
            rounded: if is_finite { upper } else { special.rounded },
            high: if is_finite { estimate.high } else { special.high },
            low: if is_finite { estimate.low } else { special.low },
        };
        (value, (lower.to_bits() == upper.to_bits()) | !is_finite)
    }

    #[inline(always)]
    fn or(self, other: Self, keep: bool) -> Self {
        Self {
            max: if keep { self.max } else { other.max },
            rest: select(keep, self.rest, other.rest),
            error: if keep { self.error } else { other.error },
        }
    }
}

/// Chooses field by field, which the vectoriser turns into blends.
#[inline(always)]
fn select<N: Number>(condition: bool, a: N, b: N) -> N {
    let (a, b) = (a.parts(), b.parts());
    let high = if condition { a.high } else { b.high };
    N::from_parts(Double { high, low: if condition { a.low } else { b.low } })
}

/// Replaces each partial by the merge of it and all before it. The merges form a tree, so the
/// error grows with the logarithm of the count.
#[inline(always)]
pub fn scan<N: Number>(partials: &mut [Partial<N>], powers: &Powers) {
    let levels = partials.len().checked_ilog2().unwrap_or(0);
    let rising = (0..levels).map(|level| (1 << level, 2));
    let falling = (0..levels).rev().map(|level| (1 << level, 3));
    for (reach, first) in rising.chain(falling) {
        for i in (first * reach - 1..partials.len()).step_by(2 * reach) {
            partials[i] = partials[i - reach].merge(partials[i], powers);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rug::Float;

    use super::*;
    use crate::arithmetic::exp::POWERS;
    use crate::arithmetic::testing::exact;

    /// The bound is tested directly: a rounded result would show a wrong one very rarely.
    fn assert_encloses<N: Number>(row: &[f64]) {
        let mut tree: Vec<_> = row.iter().map(|&x| Partial::<N>::of(x)).collect();
        scan(&mut tree, &POWERS);
        let mut serial = Partial::<N>::empty();
        let mut sum = Float::new(1400);
        for (&x, tree) in row.iter().zip(tree) {
            serial = serial.merge(Partial::of(x), &POWERS);
            sum += Float::with_val(1400, x).exp();
            let rest = &sum / Float::with_val(1400, serial.max).exp() - 1_u32;
            for partial in [serial, tree] {
                let allowed = Float::with_val(64, 1) >> 1090_u32;
                let error = (rest.clone() - exact(partial.rest.parts())).abs();
                assert!(error <= allowed + SLACK * partial.error, "{row:?}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..Default::default() })]

        #[test]
        fn the_running_bound_encloses_the_sum(
            noise in prop::collection::vec(-1.0..1.0_f64, 1..70),
            spread in prop::sample::select(vec![0.0, 1e-9, 1.0, 30.0, 450.0, 2000.0]),
            slope in prop::sample::select(vec![0.0, 1e-3, 0.4, 300.0, -0.7]),
        ) {
            let ramp = |(i, x): (usize, &f64)| x * spread + i as f64 * slope;
            let row: Vec<f64> = noise.iter().enumerate().map(ramp).collect();
            assert_encloses::<f64>(&row);
            assert_encloses::<Double>(&row);
        }
    }
}
