//! Bounds for logsumexp, softmax and log-softmax: the formulas of `RowFormulas.v`.
//!
//! All three rest on one sum, of `exp(x - max)` over a line. A kernel takes it in two passes, or
//! online by rescaling partial sums.

use crate::arithmetic::{ROUND_UP, growth};
use crate::scan::ln_from_above;
use crate::{Arithmetic, ScanOrder};

/// The roundings in the argument of an exp: the shift, and the constant and product of an exp2.
pub(crate) const IN_ARGUMENT: f64 = 3.0;

/// A sum whose merges may cost its logarithm more than this has no bound.
const MOST_IN_LEVELS: f64 = 16.0;

/// The bounds on the results of one line.
#[derive(Clone, Copy, Debug)]
pub struct RowBound {
    arithmetic: Arithmetic,
    ln_terms: f64,
    /// The error in the logarithm of the computed sum.
    in_sum: f64,
}

impl RowBound {
    /// For a line of `terms` inputs, whose sum is bracketed as `order` says. Theorem
    /// `row_sum_error`.
    pub fn new(arithmetic: Arithmetic, order: ScanOrder, terms: usize) -> Self {
        let terms = terms.max(1);
        let ln_terms = ln_from_above(terms);
        let per_merge = arithmetic.gamma(2.0 * arithmetic.exp_ulp + 2.0);
        let in_levels = order.depth(terms) as f64 * per_merge;
        let is_covered = in_levels * ROUND_UP <= MOST_IN_LEVELS;
        let in_arguments = arithmetic.gamma(IN_ARGUMENT) * ln_terms;
        let in_sum = if is_covered { in_levels + in_arguments } else { f64::INFINITY };
        Self { arithmetic, ln_terms, in_sum }
    }

    /// For a sum whose logarithm may be off by `drift` more, but by no more than under `widest`.
    #[must_use]
    pub fn drifting(self, drift: f64, widest: &Self) -> Self {
        Self { in_sum: (self.in_sum + drift).min(widest.in_sum), ..self }
    }

    /// E for a finite logsumexp `y`, or a finite log-softmax. Theorems `log_sum_exp_error` and
    /// `log_softmax_error`.
    #[inline]
    pub fn logarithm(&self, y: f64) -> f64 {
        let Self { arithmetic, ln_terms, in_sum } = *self;
        let in_log =
            in_sum + arithmetic.gamma(2.0 * arithmetic.log_ulp + 2.0) * (ln_terms + in_sum);
        (in_log + arithmetic.gamma(4.0) * (y.abs() + in_log)) * ROUND_UP
    }

    /// E for a probability `y` whose input lies `distance` below the line's largest. Theorem
    /// `softmax_error`.
    #[inline]
    pub fn probability(&self, y: f64, distance: f64) -> f64 {
        let Self { arithmetic, in_sum, .. } = *self;
        // Two exps and their product, and a division or a reciprocal and its product.
        let in_steps = arithmetic.gamma(4.0 * arithmetic.exp_ulp + 8.0);
        let in_argument =
            arithmetic.gamma(IN_ARGUMENT) * distance.min(arithmetic.vanishing_distance());
        let share = growth(in_sum + in_steps + in_argument);
        let underflow = 6.0 * arithmetic.format.min_normal();
        if share.is_finite() { (y * share + underflow * (1.0 + share)) * ROUND_UP } else { share }
    }
}
