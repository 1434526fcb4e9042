//! Explanations that suit any operator.

use rayon::prelude::*;
use tileproof_report::{count, decimal};
use tileproof_tensor::{Format, Lines, Tensor};

use super::Evidence;
use crate::interval::is_same;

pub const TRUNCATION: &str =
    "A truncating cast fits: the results are rounded toward zero, not to nearest.";

/// Too few wrong elements fit too many explanations.
pub const ENOUGH_TO_TELL: u64 = 3;

const FACTOR_SAMPLE: usize = 1 << 16;

impl Evidence<'_> {
    /// Every violation holds one value, as untouched memory would.
    pub(super) fn unwritten(&self, lines: &Lines) -> Option<String> {
        let first = self.violations.positions().next()?;
        let fill = self.actual.get(first);
        let holds_fill = |position| is_same(self.actual.get(position), fill);
        let is_usual_fill = fill == 0.0 || fill.is_nan();
        let is_telling = is_usual_fill || self.report.violations >= ENOUGH_TO_TELL;
        // A negative zero is the work of arithmetic.
        let is_computed = fill == 0.0 && fill.is_sign_negative();
        if !is_telling || is_computed || !self.violations.all(holds_fill) {
            return None;
        }
        let fill = decimal(fill, self.format);
        self.tail(lines, holds_fill, &fill).or_else(|| {
            let start = self.index(first);
            let hole = format!(
                "Every violation is {fill}, the first at {start}, as if it were left unwritten."
            );
            is_usual_fill.then_some(hole)
        })
    }

    /// The violations lie in a tail, of the output or of each line, that is all `content`.
    pub(super) fn tail(
        &self,
        lines: &Lines,
        holds: impl Fn(usize) -> bool + Sync,
        content: &str,
    ) -> Option<String> {
        let first = self.violations.positions().next()?;
        let start = self.index(first);
        if (first..self.judged()).all(&holds) {
            let len = count((self.judged() - first) as u64);
            return Some(match first {
                0 => format!("The output looks unwritten: it is all {content}."),
                _ => format!(
                    "An unwritten tail fits: from {start} on, the last {len} elements are {content}."
                ),
            });
        }
        let runs_to_line_end = |position| {
            let (line, step) = lines.locate(position);
            let mut rest = (step + 1..lines.len).map(|step| lines.position(line, step));
            // The next violation takes over from here.
            holds(position)
                && rest
                    .find(|&next| !holds(next) || self.violations.contains(next))
                    .is_none_or(&holds)
        };
        self.violations.all(runs_to_line_end).then(|| {
            format!(
                "An unwritten tail fits: each failing line along dim {} ends in {content}, the \
                 first from {start} on.",
                lines.dim
            )
        })
    }

    /// The first violation, if a fair part of the output is right, and each line is almost all
    /// wrong once it has gone wrong.
    pub(super) fn wrong_tails(&self, lines: &Lines) -> Option<usize> {
        let tail = |line| {
            let is_wrong = |step| self.violations.contains(lines.position(line, step));
            (0..lines.len).position(is_wrong).map_or(0, |start| (lines.len - start) as u64)
        };
        let tails: u64 = (0..self.judged() / lines.len).into_par_iter().map(tail).sum();
        let wrong = self.report.violations;
        let right = self.report.judged - tails;
        let fits =
            wrong >= 8 && wrong * 10 >= tails * 9 && right >= self.report.judged.div_ceil(16);
        fits.then(|| self.violations.positions().next())?
    }

    /// The whole output is one multiple of the right one.
    pub(super) fn common_factor(&self) -> Option<String> {
        let pair = |position| (self.expected.get(position), self.actual.get(position));
        // A sample gives the factor, and every element is then held to it.
        let sample = (0..self.judged()).step_by((self.judged() / FACTOR_SAMPLE) | 1);
        let finite = sample.map(pair).filter(|(y, a)| y.is_finite() && a.is_finite());
        let add = |(cross, own): (f64, f64), (y, a): (f64, f64)| (cross + y * a, own + y * y);
        let (cross, own) = finite.fold((0.0, 0.0), add);
        let factor = cross / own;
        let shift = (factor - 1.0).abs();
        let allowance = 0.05 * shift.min(factor.abs());
        let format = self.format;
        let fits = move |y: f64, actual: f64| {
            let rounding = format.ulp(actual) + factor.abs() * format.ulp(y);
            is_same(y * factor, actual)
                | ((actual - factor * y).abs() <= rounding + allowance * y.abs().max(1e-2))
        };
        let is_visible = shift > 2.0 * self.format.unit_roundoff() && factor != 0.0;
        let is_telling = self.report.violations >= ENOUGH_TO_TELL && is_visible;
        (is_telling && self.all_pairs(fits)).then(|| {
            let digits = 2 + (-libm::log10(shift)).clamp(0.0, 14.0).ceil() as usize;
            format!("A wrong scale fits: every element is {factor:.digits$} times the right value.")
        })
    }

    /// The output was widened from a narrower type, in the kernel or after it.
    pub(super) fn narrower_type(&self, input: &Tensor) -> Option<String> {
        let is_narrower = |format: &Format| format.dtype().size() < self.format.dtype().size();
        let holds = |format: Format, tensor: &Tensor| {
            (0..tensor.len()).all(|i| format.holds(tensor.get(i)))
        };
        let is_rounding = |format: Format, position| {
            let y = self.expected.get(position);
            let actual = self.actual.get(position);
            (actual - y).abs() <= 16.0 * format.ulp(y.abs().max(1.0))
        };
        let format = [Format::BF16, Format::F16, Format::F32]
            .into_iter()
            .filter(is_narrower)
            .find(|&format| {
                holds(format, self.actual)
                    && self.violations.all(|position| is_rounding(format, position))
            })?;
        if !holds(format, input) {
            return Some(format!(
                "Every output fits in {format}: the results pass through that type."
            ));
        }
        Some(format!(
            "Every input and output fits in {format}. If the kernel's type is {format} and the \
             files were saved wider, add `:{format}` to both file names."
        ))
    }
}
