//! Bounds for the MLU kernels, from the depth that each output really has: `stable_bound` and
//! `paper_bound` in `ScanFormulas.v`.

use std::f64::consts::{LN_2, LOG2_E};

use tileproof_device::kernels::mlu::{Variant, method};
use tileproof_tensor::Format;

use crate::arithmetic::ROUND_UP;
use crate::scan::ln_from_above;
use crate::{Arithmetic, Depth};

/// Sums that may err by more than this are accurate for no range of inputs.
const ACCURATE: f64 = 0.01;
/// Above the error of evaluating either end of a range, which is under 10^-12.
const MARGIN: f64 = 1e-10;

/// The bound of one variant on one type of data.
#[derive(Clone, Copy, Debug)]
pub struct LaunchBound {
    variant: Variant,
    data: Format,
    /// Exp2 and log2 work in f32.
    wide: Arithmetic,
    /// The arithmetic of the sums.
    sums: Arithmetic,
    /// The relative error of the argument of an exp2.
    argument: f64,
    /// The relative error of the logarithm, before the final rounding.
    logarithm: f64,
}

impl LaunchBound {
    /// `data` is f32 or f16, and `wide` states the accuracy of exp2 and log2 in f32.
    pub fn new(variant: Variant, data: Format, wide: Arithmetic) -> Self {
        let off = |constant: f64, exact: f64| (constant / exact - 1.0).abs() + f64::EPSILON;
        let compound =
            |errors: &[f64]| errors.iter().fold(0.0, |all, error| all + error + all * error);
        let u = wide.format.unit_roundoff();
        let log2_e = off(method::LOG2_E, LOG2_E);
        let log2 = 2.0 * wide.log_ulp * u;
        let (format, argument, logarithm) = match (variant, data) {
            (Variant::Paper, Format::F32) => {
                (data, compound(&[u, log2_e]), compound(&[log2, off(method::PAPER_LN_2, LN_2)]))
            }
            (Variant::Paper, _) => {
                let errors = [log2, data.unit_roundoff(), off(method::PAPER_HALF_LN_2, LN_2)];
                (data, compound(&[u, log2_e]), compound(&errors))
            }
            _ => (
                wide.format,
                compound(&[u, u, log2_e]),
                compound(&[log2, u, off(method::LN_2, LN_2)]),
            ),
        };
        Self { variant, data, wide, sums: Arithmetic { format, ..wide }, argument, logarithm }
    }

    /// The type that sums are held in.
    pub fn sum_format(&self) -> Format {
        self.sums.format
    }

    /// E for a finite exact result `y` of `terms` inputs.
    #[inline]
    pub fn at(&self, depth: Depth, terms: usize, y: f64) -> f64 {
        let ln_terms = ln_from_above(terms.max(1));
        let in_terms = self.in_terms(depth);
        let bound = if self.variant == Variant::Paper {
            // Theorem `paper_error`.
            let in_sum = in_terms + self.argument * (y.abs() + ln_terms);
            in_sum + self.logarithm * (y.abs() + in_sum)
        } else {
            // Theorem `stable_error`. This term pays for underflow after the last merge.
            let underflow = 4.0 * (terms as f64).powi(2) * self.wide.format.min_normal();
            let in_sum = in_terms + self.argument * ln_terms + underflow;
            let before_sum = in_sum + self.logarithm * (ln_terms + in_sum);
            let last_sum =
                if self.data == self.wide.format { 0.0 } else { self.wide.format.unit_roundoff() };
            before_sum + last_sum * (y.abs() + before_sum)
        };
        if in_terms.is_finite() { bound * ROUND_UP } else { f64::INFINITY }
    }

    /// Bounds the logarithm of the factor by which any one term errs, but for its exp2's argument.
    #[inline]
    fn in_terms(&self, depth: Depth) -> f64 {
        if depth.roundings == u32::MAX || depth.exps == u16::MAX {
            return f64::INFINITY;
        }
        let in_exps = self.wide.gamma(2.0 * self.wide.exp_ulp * f64::from(depth.exps));
        in_exps + self.sums.gamma(depth.roundings.into())
    }

    /// The inputs, besides -inf, for which the bound holds on lines of `terms` elements and at most
    /// this depth. It is all of them for the stable variant, and may be none for the paper's.
    pub fn input_range(&self, deepest: Depth, terms: usize) -> Option<[f64; 2]> {
        if self.variant != Variant::Paper {
            return Some([f64::NEG_INFINITY, f64::INFINITY]);
        }
        if self.in_terms(deepest) > ACCURATE {
            return None;
        }
        let [low, high] = self.range_ends(deepest, terms);
        let [low, high] = [(low * 100.0).ceil() / 100.0, (high * 100.0).floor() / 100.0];
        (low <= high).then_some([low, high])
    }

    /// Theorem `paper_range`: no term is subnormal and no sum overflows, even after their errors.
    pub(crate) fn range_ends(&self, deepest: Depth, terms: usize) -> [f64; 2] {
        let [smallest, largest] = [self.data.min_normal(), self.data.max_finite()].map(libm::log);
        let in_exp = self.in_terms(Depth::new(0, 1)) + self.argument * largest.max(-smallest);
        let low = smallest + in_exp;
        let high = largest - ln_from_above(terms.max(1)) - self.in_terms(deepest) - in_exp;
        [low + MARGIN, high - MARGIN]
    }
}
