//! Bounds for stable evaluations of logcumsumexp: `scan_bound` in `ScanFormulas.v`.

use std::f64::consts::LN_2;
use std::ops::Range;
use std::sync::LazyLock;

use crate::Arithmetic;
use crate::arithmetic::ROUND_UP;

/// Rescaled sums whose logarithm may err by more than this have no bound.
const MOST_IN_MERGES: f64 = 40.0;

/// How a scan may bracket its merges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanOrder {
    /// Logarithmic depth: an up-sweep and a down-sweep, with 15 levels to spare.
    Tree,
    /// Any order.
    Serial,
}

impl ScanOrder {
    /// D: more than the merges on any path from an input to a result of `terms` inputs.
    #[inline]
    pub fn depth(self, terms: usize) -> usize {
        match self {
            Self::Serial => terms,
            Self::Tree => terms.min(2 * terms.next_power_of_two().ilog2() as usize + 16),
        }
    }
}

/// The bound on one result, as a function of its exact value. It never falls as terms are added.
#[derive(Clone, Copy, Debug)]
pub struct ScanBound {
    slope: f64,
    intercept: f64,
}

impl ScanBound {
    /// The bound on a result that covers `terms` inputs.
    #[inline]
    pub fn new(arithmetic: &Arithmetic, order: ScanOrder, terms: usize) -> Self {
        let terms = terms.max(1);
        Self::of_depth(arithmetic, order.depth(terms) as f64, ln_from_above(terms))
    }

    /// The serial bound as a function of the terms, which vectorises. It holds for all the counts that have
    /// [one tree bound](Self::terms_with_one_tree_bound) with this one, but for 0.
    #[inline]
    pub fn serial_near(arithmetic: Arithmetic, terms: usize) -> impl Fn(f64) -> Self + Copy {
        let ln_terms = ln_from_above(terms.max(1));
        #[inline(always)]
        move |terms| Self::of_depth(&arithmetic, terms, ln_terms)
    }

    #[inline(always)]
    fn of_depth(arithmetic: &Arithmetic, depth: f64, ln_terms: f64) -> Self {
        let Arithmetic { format, exp_ulp, log_ulp } = *arithmetic;
        let u = format.unit_roundoff();

        // Theorem `grade_by_log_add_exp`.
        let slope = arithmetic.gamma(depth);
        let by_log_add_exp = slope * (ln_terms + 1.0 + 1.05 * exp_ulp + 1.45 * log_ulp);

        // Theorem `grade_by_rescaling`. Its slope, u, is never the larger.
        let in_merges = (depth - 1.0) * arithmetic.gamma(2.0 * exp_ulp + 2.0);
        let is_covered = in_merges * ROUND_UP <= MOST_IN_MERGES;
        let in_sum = if is_covered { u * ln_terms + in_merges } else { f64::INFINITY };
        let by_rescaling = (1.0 + u) * (in_sum + 2.0 * log_ulp * u * (ln_terms + in_sum));

        Self { slope: slope * ROUND_UP, intercept: by_log_add_exp.max(by_rescaling) * ROUND_UP }
    }

    /// Counts of terms, `terms` among them, that have the same bound for [`ScanOrder::Tree`].
    #[inline]
    pub fn terms_with_one_tree_bound(terms: usize) -> Range<usize> {
        let Some(before) = terms.checked_sub(1) else { return 0..1 };
        let shift = dropped_bits(before);
        (before >> shift << shift) + 1..(((before >> shift) + 1) << shift) + 1
    }

    /// E for a finite exact result `y`. Infinite when the depth is too great for any bound.
    #[inline]
    pub fn at(&self, y: f64) -> f64 {
        // With no branch, a loop over bounds reads them in order and does not gather.
        let bound = self.slope * y.abs() + self.intercept;
        if self.slope <= f64::MAX { bound } else { f64::INFINITY }
    }
}

/// Logarithms are looked up by this many leading bits.
const LOG_BITS: u32 = 12;

#[inline]
fn dropped_bits(n: usize) -> u32 {
    (usize::BITS - n.leading_zeros()).saturating_sub(LOG_BITS)
}

/// At least `ln n` but for three roundings, and within 0.0005 of it.
#[inline]
pub(crate) fn ln_from_above(n: usize) -> f64 {
    static LOGS: LazyLock<Vec<f64>> =
        LazyLock::new(|| (0..=1 << LOG_BITS).map(|n| libm::log(n.into())).collect());
    let shift = dropped_bits(n - 1);
    LOGS[((n - 1) >> shift) + 1] + f64::from(shift) * LN_2
}

#[cfg(test)]
mod tests {
    use tileproof_tensor::Format;

    use super::*;

    fn default(format: Format) -> Arithmetic {
        Arithmetic::new(format, 2.0, 2.0).unwrap()
    }

    #[test]
    fn the_default_bound_is_the_documented_formula_from_above() {
        let u = Format::F32.unit_roundoff();
        for (order, k, depth) in [
            (ScanOrder::Tree, 1, 1.0),
            (ScanOrder::Tree, 2, 2.0),
            (ScanOrder::Tree, 27, 26.0),
            (ScanOrder::Tree, 4096, 40.0),
            (ScanOrder::Tree, 4097, 42.0),
            (ScanOrder::Serial, 100_000, 1e5),
        ] {
            for y in [0.0, -3.0, 1e30_f64] {
                let formula = depth * u / (1.0 - depth * u) * (y.abs() + (k as f64).ln() + 6.0);
                let ratio = ScanBound::new(&default(Format::F32), order, k).at(y) / formula;
                assert!((1.0..1.0001).contains(&ratio), "{order:?} at {k}: {ratio}");
            }
        }
    }

    #[test]
    fn the_bound_never_falls_along_a_line() {
        for order in [ScanOrder::Tree, ScanOrder::Serial] {
            let bound = |k| ScanBound::new(&default(Format::F32), order, k).at(1.0);
            assert!((1..70_000).all(|k| bound(k) <= bound(k + 1)));
        }
    }

    #[test]
    fn the_tree_bound_changes_just_where_it_is_said_to() {
        let bound = |k| ScanBound::new(&default(Format::F32), ScanOrder::Tree, k).at(1.0);
        for k in (1..70_000).chain((1 << 30) - 3..(1 << 30) + 3) {
            let alike = ScanBound::terms_with_one_tree_bound(k);
            assert!(alike.contains(&k) && bound(alike.start) == bound(alike.end - 1), "{k}");
            assert!(bound(alike.end) > bound(k), "{k}");
        }
    }

    #[test]
    fn a_line_too_long_for_its_type_has_no_bound() {
        let bound = ScanBound::new(&default(Format::F16), ScanOrder::Serial, 2048);
        assert_eq!(bound.at(0.0), f64::INFINITY);
    }

    #[test]
    fn accuracies_outside_the_derivation_are_refused() {
        assert!(Arithmetic::new(Format::F32, 0.4, 2.0).is_err());
        assert!(Arithmetic::new(Format::F32, 2.0, f64::NAN).is_err());
        assert!(Arithmetic::new(Format::BF16, 3.0, 2.0).is_err());
    }
}
