//! Scans that mishandle the empty sum, NaN, or the maximum that they shift by.

use tileproof_report::decimal;

use super::common::ENOUGH_TO_TELL;
use super::model::Trial;

/// No kernel arrives at a number below this, in place of -inf, by accident.
const VERY_NEGATIVE: f64 = -1e4;

impl Trial<'_> {
    /// Every violation is one finite number where the sum is empty.
    pub(super) fn finite_start(&self) -> Option<String> {
        let evidence = self.evidence;
        let start = evidence.actual.get(self.suspect);
        let stands_in = |position| {
            evidence.expected.get(position) == f64::NEG_INFINITY
                && evidence.actual.get(position) == start
        };
        if !(start.is_finite() && start <= VERY_NEGATIVE && evidence.violations.all(stands_in)) {
            return None;
        }
        let number = match start == -evidence.format.max_finite() {
            true => "the lowest finite number",
            false => "a very low finite number",
        };
        let scan = if self.lines.exclusive { "The exclusive scan" } else { "The scan" };
        Some(format!(
            "{scan} starts at {number}, {}, and not at -inf: only the results of empty sums are \
             wrong.",
            decimal(start, evidence.format)
        ))
    }

    /// Each failing line goes wrong at its first NaN, and only where NaN is due.
    pub(super) fn lost_nan(&self) -> Option<String> {
        let evidence = self.evidence;
        let is_nan_due = |position| evidence.expected.get(position).is_nan();
        let fails_at_once = |line| {
            let mut positions = (0..self.lines.len).map(|step| self.lines.position(line, step));
            let first = positions.find(|&position| is_nan_due(position));
            let fails = |position| evidence.violations.contains(position);
            // A kernel may give NaN at the NaN itself, and drop it from the sum that goes on.
            first.is_none_or(fails) || positions.next().is_none_or(fails) || !positions.any(fails)
        };
        (evidence.violations.all(is_nan_due) && self.all_lines(fails_at_once)).then(|| {
            format!(
                "A NaN input is lost, first at {}: every result from a NaN on must be NaN. A max \
                 or a comparison that passes over NaN does this.",
                evidence.index(self.suspect)
            )
        })
    }

    /// The output is made from the running maximum, but by a wrong formula.
    pub(super) fn misused_maximum(&self) -> Option<String> {
        // `result` takes the maximum so far, and the sum of each exp(x - the maximum at x).
        let fits = |result: fn(f64, f64) -> f64| {
            self.all_lines(|line| {
                let mut maximum = f64::NEG_INFINITY;
                let mut sum = 0.0;
                self.steps(line).all(|(step, x, actual)| {
                    let before = result(maximum, sum);
                    maximum = maximum.max(x);
                    sum += if x == f64::NEG_INFINITY { 0.0 } else { libm::exp(x - maximum) };
                    let y = if self.lines.exclusive { before } else { result(maximum, sum) };
                    self.is_near(step, y, actual)
                })
            })
        };
        if fits(|maximum, sum| maximum + libm::log(sum)) {
            return Some(
                "Mixed shifts fit: each term is shifted by the running maximum, but the sum so far \
                 is not rescaled when that maximum rises."
                    .to_owned(),
            );
        }
        // Until the maximum rises again, this is also a scan that ignores its last inputs.
        let rises = |line| {
            let mut results =
                self.steps(line).map(|(_, _, actual)| actual).filter(|y| y.is_finite());
            results.next().is_some_and(|first| results.any(|later| later != first))
        };
        let is_telling = self.evidence.report.violations >= ENOUGH_TO_TELL;
        (is_telling && fits(|maximum, _| maximum) && (0..self.lines.count).any(rises)).then(|| {
            "The output is only the running maximum: the logarithm of the sum is never added."
                .to_owned()
        })
    }
}
