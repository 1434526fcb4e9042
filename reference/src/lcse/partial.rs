//! A partial result with a running error bound, in the number type of any general tier.

use tileproof_tensor::{Format, interrupt};

use super::number::{Enclosure, Number};
use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::Powers;
use crate::arithmetic::{each, two_to};

/// A term further than this below the maximum is left out of the sum, so nothing underflows.
pub const DROP_DISTANCE: f64 = 600.0;
/// Above `exp(-DROP_DISTANCE)`. The error bound gains this for each term left out.
pub const DROPPED_TERM: f64 = two_to(-864);
/// Further still, a term is left out of the bound too. Such terms add up to less than 2^-1090:
/// within the slack of a non-zero bound, and too little to move a result that equals its maximum.
pub const IGNORE_DISTANCE: f64 = 800.0;

/// Whether a merge with a partial whose maximum is `max` takes the term `x` as it would take -inf.
#[inline(always)]
pub fn is_ignored(x: f64, max: f64) -> bool {
    (max - x >= IGNORE_DISTANCE) | (x == f64::NEG_INFINITY)
}

/// `max + ln(1 + r)` for some r within `error` of `rest`.
#[derive(Clone, Copy, Debug, Default)]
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
    pub fn merge<const S: usize>(a: [Self; S], b: [Self; S], powers: &Powers) -> [Self; S] {
        let ranked: [(Self, Self, Double); S] = each!(S, i => {
            let b_leads = (b[i].max > a[i].max) | b[i].max.is_nan();
            let (lead, trail) = (b[i].or(a[i], b_leads), a[i].or(b[i], b_leads));
            // Infinite or NaN if either maximum is, and then nothing is added.
            (lead, trail, Double::sum(lead.max, -trail.max))
        });
        let is_near: [bool; S] = each!(S, i => ranked[i].2.high <= DROP_DISTANCE);
        let factor =
            N::decay::<S>(each!(S, i => select(is_near[i], ranked[i].2, 0.0.into())), powers);
        let factor: [N; S] = each!(S, i => select(is_near[i], factor[i], 0.0.into()));

        let weight: [N; S] = each!(S, i => ranked[i].1.rest + 1.0.into());
        let term: [N; S] = each!(S, i => weight[i] * factor[i]);
        let rest: [N; S] = each!(S, i => ranked[i].0.rest + term[i]);

        each!(S, i => {
            let (lead, trail, distance) = ranked[i];
            let is_dropped = !is_near[i] & (distance.high < IGNORE_DISTANCE);
            let dropped = if is_dropped { DROPPED_TERM * weight[i].parts().high } else { 0.0 };
            let term_error = N::DECAY_ERROR + 2.0 * N::ROUNDING_ERROR;
            let made = term[i].parts().high.mul_add(term_error, dropped);
            let made = rest[i].parts().high.mul_add(N::ROUNDING_ERROR, made);
            let inherited = trail.error.mul_add(factor[i].parts().high, lead.error);
            Self { max: lead.max, rest: rest[i], error: inherited + made }
        })
    }

    /// The result, and whether its rounding is certain. `log` is what [`Number::ln_1p`] makes of the rest.
    #[inline(always)]
    pub fn finish(self, (log, log_error): (N, f64), format: Format) -> (Value, bool) {
        // Adding zero turns -0 into +0.
        let max = self.max + 0.0;
        let error = log_error + self.error / (1.0 + self.rest.parts().high);
        let Enclosure { estimate, lower, upper } = log.enclose(max, error, format);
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
        interrupt::poll();
        for i in (first * reach - 1..partials.len()).step_by(2 * reach) {
            [partials[i]] = Partial::merge([partials[i - reach]], [partials[i]], powers);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rug::Float;

    use super::super::number::{SLACK, Short};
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
            [serial] = Partial::merge([serial], [Partial::of(x)], &POWERS);
            sum += Float::with_val(1400, x).exp();
            let rest = &sum / Float::with_val(1400, serial.max).exp() - 1_u32;
            for partial in [serial, tree] {
                let allowed = Float::with_val(64, 1) >> 1090_u32;
                let error = (rest.clone() - exact(partial.rest.parts())).abs();
                assert!(error <= allowed + SLACK * partial.error, "{row:?}");
            }
        }
    }

    #[test]
    fn a_term_is_ignored_exactly_if_it_merges_as_minus_infinity_does() {
        let merged = |x| {
            let [sum] = Partial::<Double>::merge([Partial::of(5.0)], [Partial::of(x)], &POWERS);
            [sum.max, sum.rest.high, sum.rest.low, sum.error].map(f64::to_bits)
        };
        let edge = 5.0 - IGNORE_DISTANCE;
        for x in [f64::NAN, f64::INFINITY, 900.0, 5.0, -600.0, edge.next_up(), edge, f64::MIN] {
            assert_eq!(is_ignored(x, 5.0), merged(x) == merged(f64::NEG_INFINITY), "{x}");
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
            assert_encloses::<Short>(&row);
            assert_encloses::<Double>(&row);
        }
    }
}
