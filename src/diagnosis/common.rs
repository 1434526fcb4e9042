//! Explanations that suit any operator.

use rayon::prelude::*;
use tileproof_tensor::{Format, Lines};

use super::Evidence;
use crate::Tensor;
use crate::audit::interval::is_same;
use crate::report::{count, decimal};

pub const TRUNCATION: &str =
    "A truncating cast fits: the results are rounded toward zero, not to nearest.";

/// Too few wrong elements fit too many explanations.
pub const ENOUGH_TO_TELL: u64 = 3;

impl Evidence<'_> {
    /// Every violation holds one value, as untouched memory would.
    pub(super) fn unwritten(&self, lines: &Lines) -> Option<String> {
        let first = self.violations.positions().next()?;
        let fill = self.actual.get(first);
        let holds_fill = |position| is_same(self.actual.get(position), fill);
        let is_usual_fill = fill == 0.0 || fill.is_nan();
        let is_telling = is_usual_fill || self.report.violations >= ENOUGH_TO_TELL;
        if !is_telling || !self.violations.all(holds_fill) {
            return None;
        }
        let (start, fill) = (self.index(first), decimal(fill, self.format));
        if first == 0 && (0..self.judged()).all(holds_fill) {
            return Some(format!("The output looks unwritten: every element is {fill}."));
        }
        if (first..self.judged()).all(holds_fill) {
            let len = count((self.judged() - first) as u64);
            return Some(format!(
                "An unwritten tail fits: from {start} to the end, all {len} elements are {fill}."
            ));
        }
        let runs_to_line_end = |position| {
            let (line, step) = lines.locate(position);
            let mut rest = (step + 1..lines.len).map(|step| lines.position(line, step));
            // The next violation takes over from here.
            rest.find(|&next| !holds_fill(next) || self.violations.contains(next))
                .is_none_or(holds_fill)
        };
        if self.violations.all(runs_to_line_end) {
            return Some(format!(
                "An unwritten tail fits: each failing line along dim {} ends in a run of {fill}, \
                 the first at {start}.",
                lines.dim
            ));
        }
        is_usual_fill.then(|| {
            format!(
                "Every violation is {fill}, the first at {start}, as if it were left unwritten."
            )
        })
    }

    /// The output is right up to some position, and from there on almost all wrong.
    pub(super) fn wrong_tail(&self) -> Option<usize> {
        let first = self.violations.positions().next()?;
        let len = (self.judged() - first) as u64;
        (first > 0 && len >= 8 && self.report.violations * 10 >= len * 9).then_some(first)
    }

    /// The whole output is one multiple of the right one.
    pub(super) fn common_factor(&self) -> Option<String> {
        let pair = |position| (self.expected.get(position), self.actual.get(position));
        let finite =
            || (0..self.judged()).map(pair).filter(|(y, a)| y.is_finite() && a.is_finite());
        let add = |(cross, own): (f64, f64), (y, a): (f64, f64)| (cross + y * a, own + y * y);
        let (cross, own) = finite().fold((0.0, 0.0), add);
        let factor = cross / own;
        let shift = (factor - 1.0).abs();
        let allowance = 0.05 * shift.min(factor.abs());
        let fits = |position| {
            let (y, actual) = pair(position);
            let rounding = self.format.ulp(actual) + factor.abs() * self.format.ulp(y);
            is_same(y * factor, actual)
                || (actual - factor * y).abs() <= rounding + allowance * y.abs().max(1e-2)
        };
        let is_visible = shift > 2.0 * self.format.unit_roundoff() && factor != 0.0;
        let is_telling = self.report.violations >= ENOUGH_TO_TELL && is_visible;
        (is_telling && (0..self.judged()).into_par_iter().all(fits)).then(|| {
            let digits = 2 + (-libm::log10(shift)).clamp(0.0, 14.0).ceil() as usize;
            format!("A wrong scale fits: every element is {factor:.digits$} times the right value.")
        })
    }

    /// The output was widened after the kernel produced it. So was `input`, then.
    pub(super) fn narrower_type(&self, input: &Tensor) -> Option<String> {
        let is_narrower = |format: &Format| format.dtype().size() < self.format.dtype().size();
        let holds = |format: Format, tensor: &Tensor| {
            (0..tensor.len()).all(|i| format.holds(tensor.get(i)))
        };
        let is_rounding = |format: Format, position| {
            let (y, actual) = (self.expected.get(position), self.actual.get(position));
            (actual - y).abs() <= 16.0 * format.ulp(y.abs().max(1.0))
        };
        let format = [Format::BF16, Format::F16, Format::F32]
            .into_iter()
            .filter(is_narrower)
            .find(|&format| {
                holds(format, self.actual)
                    && holds(format, input)
                    && self.violations.all(|position| is_rounding(format, position))
            })?;
        Some(format!(
            "Every input and output is a {format} value. If the kernel's type is {format} and the \
             files were saved wider, add `:{format}` to both file names."
        ))
    }
}
