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
pub(super) const LEFT_OVER: f64 = 0.2;
/// With too few violations to tell, it must leave no more than this.
const LEFT_OVER_IN_FEW: f64 = 0.02;

/// Fewer different wrong values fit a guess about roundings by chance.
const ENOUGH_FOR_ROUNDINGS: usize = 8;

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
        self.violations.select(0..self.judged(), (0..count).map(|i| i * all / count))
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

    /// How many different results the sampled violations should have had.
    fn variety(&self) -> usize {
        let mut expected: Vec<_> = self
            .sample()
            .into_iter()
            .map(|position| self.expected.get(position).to_bits())
            .collect();
        expected.sort_unstable();
        expected.dedup();
        expected.len()
    }

    pub(super) fn can_tell_roundings(&self) -> bool {
        self.variety() >= ENOUGH_FOR_ROUNDINGS
    }

    /// Whether so many kinds of model that fit leave one to name. Few violations must fit only one, and
    /// must not be zeros, which fit much.
    pub(super) fn can_choose_among(&self, kinds: usize) -> bool {
        self.can_tell_roundings() || (kinds == 1 && !self.is_blank())
    }

    /// Every sampled violation is zero or NaN.
    pub(super) fn is_blank(&self) -> bool {
        self.sample()
            .into_iter()
            .map(|position| self.actual.get(position))
            .all(|y| y == 0.0 || y.is_nan())
    }

    /// Like [`unwritten`](Self::unwritten), but one wrong value in place of one right value is no
    /// sign of it.
    pub(super) fn never_written(&self, lines: &Lines) -> Option<String> {
        let is_nan = |position| self.actual.get(position).is_nan();
        let is_poison = self.report.violations >= ENOUGH_TO_TELL && self.violations.all(is_nan);
        (is_poison || self.variety() as u64 >= ENOUGH_TO_TELL)
            .then(|| self.unwritten(lines))
            .flatten()
    }

    /// Whether a model explains nine in ten of some violations, given the position of each and its
    /// prediction there.
    pub(super) fn is_explained(&self, predictions: impl Iterator<Item = (usize, f64)>) -> bool {
        self.is_explained_by(self.variety(), predictions)
    }

    /// The same for a model whose predictions stand or fall in so many groups.
    pub(super) fn is_explained_by(
        &self,
        independent: usize,
        predictions: impl Iterator<Item = (usize, f64)>,
    ) -> bool {
        let mut predicted = 0;
        let mut missed = 0;
        let left_over =
            if (independent as u64) < ENOUGH_TO_TELL { LEFT_OVER_IN_FEW } else { LEFT_OVER };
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

    /// The error that a prediction leaves beyond the final rounding; 0 if it is not finite.
    pub(super) fn left_over(&self, position: usize, prediction: f64) -> f64 {
        let actual = self.actual.get(position);
        let error = (actual - prediction).abs() - self.step(actual) / 2.0;
        if error.is_finite() { error.max(0.0) } else { 0.0 }
    }

    /// The spacing of the output's numbers at `value`.
    fn step(&self, value: f64) -> f64 {
        self.report.dtype.format().map_or(1.0, |format| format.ulp(value))
    }

    /// A cast that truncates, or one that stops at the largest number.
    pub(super) fn wrong_cast(&self) -> Option<String> {
        let all = |test: &dyn Fn(f64, f64) -> bool| {
            self.sample()
                .into_iter()
                .all(|position| test(self.expected.get(position), self.actual.get(position)))
        };
        let largest = self.format.max_finite();
        if all(&|expected, actual| expected.is_infinite() && actual == largest.copysign(expected)) {
            return Some(
                "A saturating cast fits: the largest number stands where the result is infinite."
                    .to_owned(),
            );
        }
        let is_inward = |expected: f64, actual: f64| {
            actual.abs() < expected.abs() && (actual - expected).abs() <= self.step(actual)
        };
        (self.can_tell_roundings() && all(&is_inward)).then(|| TRUNCATION.to_owned())
    }

    /// A 16-bit type whose roundings are of the size of the sampled errors: none is above so many
    /// of them, and the largest is not far below one. `size` gives what an error is measured by.
    pub(super) fn coarse_type(
        &self,
        roundings: f64,
        size: impl Fn(usize) -> f64,
    ) -> Option<Format> {
        let share = |position| {
            (self.actual.get(position) - self.expected.get(position)).abs() / size(position)
        };
        let largest =
            self.sample().into_iter().map(share).max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
        let fits = |format: &Format| {
            (1.0 / 32.0..=roundings).contains(&(largest / format.unit_roundoff()))
        };
        let candidates =
            if self.is_16_bit() { vec![self.format] } else { vec![Format::F16, Format::BF16] };
        candidates.into_iter().find(fits).filter(|_| self.can_tell_roundings())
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
