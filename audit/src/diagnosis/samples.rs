//! Tests a model of a wrong kernel on a sample of the violations.

use tileproof_report::Grade;
use tileproof_tensor::{Format, Lines};

use super::Evidence;
use super::common::{ENOUGH_TO_TELL, TRUNCATION};
use crate::interval::is_same;

const SAMPLE: usize = 32;
/// The lines that a model of whole lines is run on.
const SAMPLED_LINES: usize = 4;
/// A model explains a violation if it leaves at most this share of the error.
const LEFT_OVER: f64 = 0.2;
/// With too few violations to tell, it must leave no more than this.
const LEFT_OVER_IN_FEW: f64 = 1e-3;

/// Some violations on one line, by their steps.
pub(super) struct FailingLine {
    pub line: usize,
    pub steps: Vec<usize>,
}

impl Evidence<'_> {
    /// The positions of some violations, from all over the output.
    pub(super) fn sample(&self) -> Vec<usize> {
        let all = self.report.violations as usize;
        let count = all.min(SAMPLE);
        self.violations.select(0..self.actual.len(), (0..count).map(|i| i * all / count))
    }

    /// The same on a few lines.
    pub(super) fn failing_lines(&self, lines: &Lines) -> Vec<FailingLine> {
        let mut numbers: Vec<_> =
            self.sample().into_iter().map(|position| lines.locate(position).0).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let apart = numbers.len().div_ceil(SAMPLED_LINES).max(1);
        let failing = |line| {
            let steps: Vec<_> = (0..lines.len)
                .filter(|&step| self.violations.contains(lines.position(line, step)))
                .collect();
            FailingLine {
                line,
                steps: steps.iter().copied().step_by(steps.len().div_ceil(SAMPLE)).collect(),
            }
        };
        numbers.into_iter().step_by(apart).map(failing).collect()
    }

    /// Whether a model explains nine in ten of some violations, given the position of each and its prediction there.
    pub(super) fn is_explained(&self, predictions: impl Iterator<Item = (usize, f64)>) -> bool {
        let mut predicted = 0;
        let mut missed = 0;
        let left_over =
            if self.report.violations < ENOUGH_TO_TELL { LEFT_OVER_IN_FEW } else { LEFT_OVER };
        for (position, prediction) in predictions {
            predicted += 1;
            missed += usize::from(!self.explains(position, prediction, left_over));
            if missed > SAMPLED_LINES * SAMPLE / 10 {
                return false;
            }
        }
        predicted > 0 && missed <= predicted / 10
    }

    fn explains(&self, position: usize, prediction: f64, left_over: f64) -> bool {
        let actual = self.actual.get(position);
        let expected = self.expected.get(position);
        if !actual.is_finite() || !prediction.is_finite() {
            return is_same(self.format.round(prediction), actual);
        }
        let rounding = self.step(actual) / 2.0;
        let error =
            if expected.is_finite() { (actual - expected).abs() - rounding } else { actual.abs() };
        (actual - prediction).abs() - rounding <= left_over * error
    }

    /// The spacing of the output's numbers at `value`.
    fn step(&self, value: f64) -> f64 {
        self.report.dtype.format().map_or(1.0, |format| format.ulp(value))
    }

    /// Every sampled violation is one step nearer to zero than it should be.
    pub(super) fn one_step_inward(&self) -> Option<String> {
        let is_inward = |position| {
            let expected = self.expected.get(position);
            let actual = self.actual.get(position);
            actual.abs() < expected.abs() && (actual - expected).abs() <= self.step(actual)
        };
        let sample = self.sample();
        (sample.len() >= SAMPLE / 4 && sample.into_iter().all(is_inward))
            .then(|| TRUNCATION.to_owned())
    }

    /// A 16-bit type whose roundings are of the size of every sampled error. `size` gives what an error is measured by.
    pub(super) fn coarse_type(
        &self,
        roundings: f64,
        size: impl Fn(usize) -> f64,
    ) -> Option<Format> {
        let is_within = |format: &Format| {
            self.sample().into_iter().all(|position| {
                let error = (self.actual.get(position) - self.expected.get(position)).abs();
                error <= roundings * format.unit_roundoff() * size(position) + format.ulp(0.0)
            })
        };
        let candidates =
            if self.is_16_bit() { vec![self.format] } else { vec![Format::F16, Format::BF16] };
        candidates.into_iter().find(is_within)
    }

    /// That the output is inside a wider bound than the demanded one.
    pub(super) fn wider_grade(&self) -> Option<String> {
        let is_wider = |grade: Grade| grade != Grade::Exact && !self.breaks(grade);
        let grade = self
            .report
            .grades
            .iter()
            .map(|outcome| outcome.grade)
            .find(|&grade| is_wider(grade))?;
        Some(format!(
            "No element is outside the `{grade}` bound, so this can be a matter of accuracy. If that class of \
             algorithm is good enough for you, require it."
        ))
    }
}
