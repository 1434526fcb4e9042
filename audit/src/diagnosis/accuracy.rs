//! Scans whose logic is right, but which round too often or too coarsely.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tileproof_report::Grade;
use tileproof_tensor::Format;

use super::common::{ENOUGH_TO_TELL, TRUNCATION};
use super::model::{Trial, log_add_exp};
use crate::interval::{is_same, is_truncation};

impl Trial<'_> {
    pub(super) fn truncation(&self) -> Option<String> {
        let evidence = self.evidence;
        let format = self.evidence.format;
        // In a wide type, a kernel's own error would hide the cast.
        let slack = |step, y: f64| match evidence.is_16_bit() {
            true => self.tolerance(step, y),
            false => 1e-12 * y.abs().max(1.0),
        };
        let fits = format != Format::F64
            && (evidence.report.violations >= ENOUGH_TO_TELL || evidence.is_16_bit())
            && self.all_results(|step, y, actual| is_truncation(y, slack(step, y), actual, format));
        fits.then(|| TRUNCATION.to_owned())
    }

    pub(super) fn serial_accumulation(&self) -> Option<String> {
        let storage = self.evidence.format;
        (self.keeps_result_in_storage_type() || self.follows_plain_sum(storage)).then(|| {
            format!(
                "Serial accumulation in the storage type fits: the running total is rounded to \
                 {storage} at every step, so small terms are lost. Accumulate in a wider type, or \
                 in a tree."
            )
        })
    }

    pub(super) fn rounded_intermediates(&self) -> Option<String> {
        (self.evidence.is_16_bit() && self.follows_plain_sum(Format::F32)).then(|| {
            format!(
                "Accumulation through the storage type fits: each exp and each sum is rounded to \
                 {} before the next step reads it. Keep f32 until the final cast.",
                self.evidence.format
            )
        })
    }

    /// The errors are widespread, and not much larger than a tree in the storage type makes here.
    pub(super) fn tree_accumulation(&self) -> Option<String> {
        let evidence = self.evidence;
        let report = self.evidence.report;
        let format = self.evidence.format;
        if !evidence.is_16_bit() || report.violations < ENOUGH_TO_TELL.max(report.judged / 100) {
            return None;
        }
        let error = |position, value: f64| {
            let expected = evidence.expected.get(position);
            let steps = (value - expected).abs() / format.ulp(expected.abs().max(1.0));
            if is_same(value, expected) { 0.0 } else { steps }
        };
        let fits = self.all_lines(|line| {
            let mut model: Vec<_> = self.steps(line).map(|(_, x, _)| x as f32).collect();
            if self.lines.exclusive {
                model.rotate_right(1);
                model[0] = f32::NEG_INFINITY;
            }
            tree_scan(&mut model, format);
            let position = |step| self.lines.position(line, step);
            let errors = model.iter().enumerate().map(|(step, &y)| error(position(step), y.into()));
            let allowed = 1.5 * errors.fold(0.0, f64::max) + 2.0;
            self.steps(line).all(|(step, _, actual)| error(position(step), actual) <= allowed)
        });
        fits.then(|| {
            format!(
                "Accumulation in the storage type may be the cause: the errors are of the size that \
                 a tree scan in {format} makes. A small fault would look the same; f32 data would \
                 tell them apart."
            )
        })
    }

    /// Within the serial bound, but the error changes faster than a few merges can explain.
    pub(super) fn jump(&self) -> Option<String> {
        let evidence = self.evidence;
        let lines = &self.lines;
        if evidence.breaks(Grade::Serial) {
            return None;
        }
        let error = |position| evidence.actual.get(position) - evidence.expected.get(position);
        let position = evidence.violations.positions().find(|&position| {
            let step = lines.locate(position).1;
            let y = evidence.expected.get(position);
            let allowed = 2.0 * (self.tolerance(step, y) + evidence.format.ulp(y));
            // An inherited error shrinks with the share of the sum that it belongs to.
            let inherited = |before| error(before) * libm::exp(evidence.expected.get(before) - y);
            let before = position.wrapping_add_signed(-lines.advance());
            step > 0 && (error(position) - inherited(before)).abs() > allowed
        })?;
        Some(format!(
            "The error jumps at {}, where a rounding error would drift. Suspect the logic there.",
            evidence.index(position)
        ))
    }

    /// What it means that an output breaks only the tree bound.
    pub(super) fn serial_grade(&self) -> Option<String> {
        let meaning = match self.evidence.report.grade {
            Grade::Serial => {
                "This is a matter of accuracy, not logic: the output is within the bound of a sound \
                 kernel with a long serial carry, and `--require serial` accepts it."
            }
            Grade::Undecided => {
                "No element is outside the `serial` bound, so the kernel may be sound with a long \
                 serial carry. On this data that bound is too wide to tell; audit a shorter line, or \
                 inputs that add more to their maximum."
            }
            _ => return None,
        };
        Some(meaning.to_owned())
    }

    /// Each result follows from the one before it, rounded to the storage type.
    fn keeps_result_in_storage_type(&self) -> bool {
        let format = self.evidence.format;
        let u = self.evidence.format.unit_roundoff();
        // In f64 the model's own rounding is as large as the kernel's.
        let rounding = if format == Format::F64 { 1.0 } else { 0.5 };
        self.all_lines(|line| {
            let mut before = f64::NEG_INFINITY;
            let mut pending = f64::NEG_INFINITY;
            self.steps(line).all(|(_, x, actual)| {
                let term =
                    if self.lines.exclusive { std::mem::replace(&mut pending, x) } else { x };
                let y = log_add_exp(before, term);
                let lead = before.max(term);
                let distance = (before - term).abs().min(1e3);
                let slack =
                    rounding * format.ulp(actual) + u * (1.0 + (y - lead) * (distance + 8.0));
                before = actual;
                is_same(y, actual) || (y - actual).abs() <= slack
            })
        })
    }

    /// The output follows `ln Σ exp(x - shift)`, summed in `accumulator` and otherwise rounded to
    /// the storage type: within a few steps everywhere, and closely at nine violations in ten.
    fn follows_plain_sum(&self, accumulator: Format) -> bool {
        let evidence = self.evidence;
        let format = self.evidence.format;
        let fits = |is_shifted: bool| {
            let reproduced = AtomicU64::new(0);
            let is_near = self.all_lines(|line| {
                let shift = if is_shifted { self.line_maximum(line) } else { 0.0 };
                let mut sum = 0.0;
                self.steps(line).all(|(step, x, actual)| {
                    let before = sum;
                    sum = accumulator.round(sum + format.round(libm::exp(format.round(x - shift))));
                    let log =
                        libm::log(format.round(if self.lines.exclusive { before } else { sum }));
                    let y = format.round(shift + format.round(log));
                    let position = self.lines.position(line, step);
                    let miss = (y - actual).abs();
                    let error = (evidence.expected.get(position) - actual).abs();
                    if evidence.violations.contains(position) && miss <= error / 4.0 {
                        reproduced.fetch_add(1, Relaxed);
                    }
                    is_same(y, actual) || miss <= 4.0 * format.ulp(y.abs().max(log.abs()).max(1.0))
                })
            });
            is_near && reproduced.into_inner() * 10 >= evidence.report.violations * 9
        };
        evidence.report.violations >= ENOUGH_TO_TELL && (fits(false) || fits(true))
    }
}

/// An up-sweep and a down-sweep of log-add-exp, with every merge rounded to `format`.
fn tree_scan(values: &mut [f32], format: Format) {
    let levels = 0..values.len().checked_ilog2().unwrap_or(0);
    let sweeps = levels.clone().map(|level| (level, 2)).chain(levels.rev().map(|level| (level, 3)));
    for (level, first) in sweeps {
        for i in ((first << level) - 1..values.len()).step_by(2 << level) {
            values[i] =
                format.round(log_add_exp(values[i - (1 << level)].into(), values[i].into())) as f32;
        }
    }
}
