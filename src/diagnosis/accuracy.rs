//! Scans whose logic is right, but which round too often or too coarsely.

use tileproof_tensor::Format;

use super::common::{ENOUGH_TO_TELL, TRUNCATION};
use super::model::{Trial, log_add_exp};
use crate::Grade;
use crate::audit::interval::{is_same, is_truncation};

impl Trial<'_> {
    pub(super) fn matter_of_accuracy(&self) -> Option<String> {
        let (evidence, storage) = (self.evidence, self.evidence.format);
        if self.is_truncated() {
            return Some(TRUNCATION.to_owned());
        }
        if !evidence.breaks(Grade::Tree) {
            return Some(
                "The output is within the `tree` bound, which is absolute near zero. It misses \
                 only the stricter demand."
                    .to_owned(),
            );
        }
        if let Some(narrower) = evidence.narrower_type(self.input) {
            return Some(narrower);
        }
        if self.accumulates_in_storage_type() {
            return Some(format!(
                "Serial accumulation in the storage type fits: the running total is rounded to \
                 {storage} at every step, so small terms are lost. Accumulate in a wider type, or \
                 in a tree."
            ));
        }
        (evidence.is_16_bit() && self.has_rounding_noise_of_storage_type()).then(|| {
            format!(
                "Accumulation in the storage type fits: the errors are a few {storage} steps, as \
                 from a tree scan in {storage}. Accumulate in f32."
            )
        })
    }

    fn is_truncated(&self) -> bool {
        let (evidence, format) = (self.evidence, self.evidence.format);
        // In a wide type, a kernel's own error would hide the cast.
        let slack = |step, y: f64| match evidence.is_16_bit() {
            true => self.tolerance(step, y),
            false => 1e-12 * y.abs().max(1.0),
        };
        format != Format::F64
            && evidence.report.violations >= ENOUGH_TO_TELL
            && self.all_results(|step, y, actual| is_truncation(y, slack(step, y), actual, format))
    }

    pub(super) fn accumulates_in_storage_type(&self) -> bool {
        self.keeps_result_in_storage_type() || self.keeps_sum_in_storage_type()
    }

    /// Each result follows from the one before it, rounded to the storage type.
    fn keeps_result_in_storage_type(&self) -> bool {
        let (format, u) = (self.evidence.format, self.evidence.format.unit_roundoff());
        // In f64 the model's own rounding is as large as the kernel's.
        let rounding = if format == Format::F64 { 1.0 } else { 0.5 };
        self.all_lines(|line| {
            let (mut before, mut pending) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
            self.steps(line).all(|(_, x, actual)| {
                let term =
                    if self.lines.exclusive { std::mem::replace(&mut pending, x) } else { x };
                let (y, lead) = (log_add_exp(before, term), before.max(term));
                let distance = (before - term).abs().min(1e3);
                let slack =
                    rounding * format.ulp(actual) + u * (1.0 + (y - lead) * (distance + 8.0));
                before = actual;
                is_same(y, actual) || (y - actual).abs() <= slack
            })
        })
    }

    /// The output follows `ln Σ exp(x - shift)` with the sum rounded to the storage type, much more
    /// closely than it follows the exact scan.
    fn keeps_sum_in_storage_type(&self) -> bool {
        let format = self.evidence.format;
        let allowance = self.evidence.report.max_abs_error / 4.0;
        let fits = |is_shifted: bool| {
            self.all_lines(|line| {
                let shift = if is_shifted { self.line_maximum(line) } else { 0.0 };
                let mut sum = 0.0;
                self.steps(line).all(|(_, x, actual)| {
                    let before = sum;
                    sum = format.round(sum + format.round(libm::exp(x - shift)));
                    let y = shift + libm::log(if self.lines.exclusive { before } else { sum });
                    is_same(y, actual) || (y - actual).abs() <= allowance
                })
            })
        };
        allowance.is_finite() && (fits(false) || fits(true))
    }

    fn has_rounding_noise_of_storage_type(&self) -> bool {
        let (evidence, report) = (self.evidence, self.evidence.report);
        let error = |position| evidence.actual.get(position) - evidence.expected.get(position);
        let is_small = |position| {
            error(position).abs()
                <= 12.0 * evidence.format.ulp(evidence.expected.get(position).abs().max(1.0))
        };
        report.violations >= ENOUGH_TO_TELL.max(report.judged / 20)
            && evidence.violations.all(is_small)
            && evidence.common_factor().is_none()
    }
}
