//! Bounds for the gradient of logcumsumexp: the formulas of `GradientFormulas.v`.
//!
//! A result is a sum of terms `g[j]·exp(x - y[j])`. Each bound gives every term a factor by which
//! it may be off, so it scales with the sum of the terms' sizes, and not with the result.

use tileproof_tensor::Format;

use crate::arithmetic::{ROUND_UP, growth};
use crate::rows::IN_ARGUMENT;
use crate::scan::ln_from_above;
use crate::{Arithmetic, ScanBound, ScanOrder};

/// The bounds for the lines of one length.
#[derive(Clone, Copy, Debug)]
pub struct GradientBound {
    arithmetic: Arithmetic,
    terms: f64,
    recomputed: f64,
    /// How much an error in the logarithms grows, as the scan and the exp that follow round them.
    stretch: f64,
    /// Of the forward scan, and of a scan of logarithms in the other direction.
    scan: ScanBound,
}

impl GradientBound {
    /// For lines of `terms` inputs, and scans that are bracketed as `order` says.
    pub fn new(arithmetic: Arithmetic, order: ScanOrder, terms: usize) -> Self {
        let terms = terms.max(1);
        let depth = order.depth(terms) as f64;
        let in_scans = 2.0 * depth * arithmetic.gamma(2.0 * arithmetic.exp_ulp + 2.0);
        let distance = ln_from_above(terms) + arithmetic.vanishing_distance();
        let in_argument = arithmetic.gamma(IN_ARGUMENT);
        let in_steps = arithmetic.gamma(2.0 * arithmetic.exp_ulp + 8.0);
        Self {
            arithmetic,
            terms: terms as f64,
            recomputed: growth(in_scans + in_argument * distance + in_steps) * ROUND_UP,
            stretch: (1.0 + arithmetic.gamma(depth)) * (1.0 + in_argument),
            scan: ScanBound::new(&arithmetic, order, terms),
        }
    }

    /// E as a share of the terms' sizes, for a kernel that computes the prefix sums again, each
    /// shifted by its own maximum. Theorem `recomputed_gradient_error`.
    pub fn recomputed(&self) -> f64 {
        self.recomputed
    }

    /// For a kernel that reads the forward result `y` as `storage` holds it: the error in the
    /// logarithm of a term, from `y` and from the logarithm of `g`, which is not zero. Theorems
    /// `saved_gradient_error` and `log_space_gradient_error`.
    #[inline]
    pub fn in_saved_term(&self, y: f64, ln_g: f64, storage: Format) -> f64 {
        let arithmetic = self.arithmetic;
        let forward = self.scan.at(y);
        let saved = forward + storage.unit_roundoff() * (y.abs() + forward) + storage.min_normal();
        let in_log = arithmetic.gamma(2.0 * arithmetic.log_ulp + 1.0) * ln_g.abs();
        let in_argument = arithmetic.gamma(IN_ARGUMENT) * (y.abs() + saved);
        self.stretch * (saved + in_log + in_argument) * ROUND_UP
    }

    /// For such a kernel: the error in the logarithm of the sum of the terms of one sign. `x` is
    /// the result's own input, and `ln_sum` the exact logarithm.
    #[inline]
    pub fn in_saved_sum(&self, x: f64, ln_sum: f64) -> f64 {
        let arithmetic = self.arithmetic;
        let size = x.abs() + ln_sum.abs();
        let in_steps = arithmetic.gamma(2.0 * arithmetic.exp_ulp + 2.0);
        let in_scan = self.scan.at(size);
        (in_scan + arithmetic.gamma(IN_ARGUMENT) * (size + in_scan) + in_steps) * ROUND_UP
    }

    /// What underflow may cost a result, given the sum of `|g|` over its terms.
    #[inline]
    pub fn underflow(&self, gradients: f64) -> f64 {
        let lost = self.arithmetic.format.min_normal() * (4.0 * gradients + 6.0 * self.terms);
        lost * (1.0 + self.recomputed) * ROUND_UP
    }
}
