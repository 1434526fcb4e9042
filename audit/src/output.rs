//! Judges one output of any operator, from its exact values and a bound for each element.

use std::cell::LazyCell;

use rayon::prelude::*;
use tileproof_bounds::Arithmetic;
use tileproof_reference::Exact;
use tileproof_report::{Grade, Place, Report, Sheet, Verdict};
use tileproof_tensor::{
    Format, Group, GroupListType, InputError, Lines, Operand, Tensor, interrupt,
};

use crate::AuditOptions;
use crate::diagnosis::Evidence;
use crate::gmm::describe_groups;
use crate::interval::{is_inside, is_same};
use crate::judge::{Judge, WIDEST_USEFUL_BOUND};
use crate::measures::as_reals;
use crate::options::{Demand, check_actual};
use crate::tally::{MOST_GRADES, Tally};
use crate::trivial::CLEARLY_BETTER;
use crate::verdict::{Subject, common_assumptions, report};

/// A task has about this many elements.
const TASK: usize = 1 << 14;

/// One element of an output.
#[derive(Clone, Copy)]
pub struct Element {
    pub position: usize,
    /// Its place along its line.
    pub step: usize,
    /// An estimate of its exact value.
    pub y: f64,
}

/// What an element may err by.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// E for each bounded grade. None is NaN.
    pub bounds: [f64; MOST_GRADES],
    /// Above 0. A bound above 1% of this is too wide, and a tolerance is a share of it.
    pub size: f64,
}

impl Allowance {
    /// For an operator with one bounded grade.
    pub fn of(bound: f64, size: f64) -> Self {
        Self { bounds: [bound; MOST_GRADES], size }
    }
}

/// The bounds of an output, which is taken a line at a time.
pub trait Bounds: Sync {
    /// What the elements of a line share. It is made only if one of them needs judging.
    type Line;

    /// What [`Allowance::size`] is, as a noun phrase.
    fn yardstick(&self) -> &'static str;

    fn line(&self, line: usize) -> Self::Line;

    /// For an element whose exact value is finite.
    fn allowance(&self, line: &Self::Line, at: Element) -> Allowance;

    /// Whether `actual` is right as well, where the operator has no one value.
    fn accepts(&self, _line: &Self::Line, _at: Element, _actual: f64) -> bool {
        false
    }

    /// A [trivial](crate::trivial) output, as a noun phrase.
    fn trivial_output(&self) -> &'static str {
        "an output of zeros"
    }

    /// An element of that output.
    fn trivial(&self, _line: &Self::Line, _at: Element) -> f64 {
        0.0
    }
}

/// What an audit of any output of an operator demands.
#[derive(Clone, Copy)]
pub struct Standard<'a> {
    pub operator: &'static str,
    /// The bounded grades, tightest first. Each admits those before it.
    pub grades: &'static [Grade],
    pub demand: Demand,
    pub tolerance: Option<f64>,
    pub arithmetic: Arithmetic,
    pub options: &'a AuditOptions,
}

impl<'a> Standard<'a> {
    /// `usual` is the grade that a pass needs by default, and `data` the widest float type of the
    /// call.
    pub fn new(
        operator: &'static str,
        grades: &'static [Grade],
        usual: Grade,
        data: Format,
        options: &'a AuditOptions,
    ) -> Result<Self, InputError> {
        let demand = options.demand(grades, usual)?;
        Ok(Self {
            operator,
            grades,
            demand,
            tolerance: options.tolerance,
            arithmetic: options.arithmetic(data)?,
            options,
        })
    }
}

/// An output beside the exact one.
pub struct Output<'a> {
    pub role: Operand,
    pub actual: &'a Tensor,
    pub exact: &'a Exact,
    /// They cover the elements that are judged, which come first.
    pub lines: Lines,
    pub sheet: Sheet,
}

/// A report, and what a diagnosis needs beside it.
pub struct Audited<'a> {
    pub report: Report,
    judge: Judge,
    output: &'a Output<'a>,
    options: &'a AuditOptions,
}

impl<'a> Output<'a> {
    /// The first rows of a matrix, or of a stack of them.
    pub fn of_matrix(
        role: Operand,
        actual: &'a Tensor,
        exact: &'a Exact,
        [rows, columns]: [usize; 2],
    ) -> Self {
        let dim = exact.rounded.shape().len().saturating_sub(1);
        let count = if columns == 0 { 0 } else { rows };
        let lines = Lines { dim, count, len: columns, stride: 1, reverse: false, exclusive: false };
        Self { role, actual, exact, lines, sheet: Sheet::of_matrix(rows, columns) }
    }

    /// The report has no diagnosis yet.
    pub fn audit(
        &'a self,
        standard: Standard<'a>,
        bounds: &impl Bounds,
        assumptions: Vec<String>,
    ) -> Result<Audited<'a>, InputError> {
        let Self { role, actual, exact, lines, sheet } = *self;
        let Standard { operator, grades, demand, tolerance, arithmetic, options } = standard;
        let expected = &exact.rounded;
        check_actual(role, actual, expected.shape(), expected.dtype())?;
        let judge = Judge::new(actual.dtype(), arithmetic.format(), demand, grades.len(), sheet);
        let per_task = (TASK / lines.len.max(1)).max(1);
        (0..lines.count.div_ceil(per_task)).into_par_iter().for_each(|task| {
            interrupt::poll();
            let numbers = task * per_task..lines.count.min((task + 1) * per_task);
            judge.with_tally(|tally| {
                numbers.for_each(|line| self.judge_line(&judge, bounds, line, tally))
            });
        });
        let subject = Subject {
            operator,
            actual,
            expected,
            judged: lines.count * lines.len,
            arithmetic,
            simd: options.reference.0.simd,
            grades,
            demand,
            tolerance,
            trivial_output: bounds.trivial_output(),
            is_trivial: &|grade| self.is_trivial(&judge, bounds, grade),
        };
        let assumptions = assumptions.into_iter().chain(common_assumptions());
        let mut report = report(&subject, judge.finish().0, assumptions.collect());
        report.yardstick = bounds.yardstick();
        Ok(Audited { report, judge, output: self, options })
    }

    fn judge_line(&self, judge: &Judge, bounds: &impl Bounds, line: usize, tally: &mut Tally) {
        let Self { actual, exact, lines, sheet, .. } = *self;
        let shared = LazyCell::new(|| bounds.line(line));
        let first = lines.position(line, 0);
        for step in 0..lines.len {
            let position = first.wrapping_add_signed(step as isize * lines.advance());
            let order = if sheet.scanned.is_some() { [step, line] } else { [line, step] };
            let place = Place { position, row: line, column: lines.coordinate(step), order };
            let actual = actual.get(position);
            if !judge.is_notable(place, exact.rounded.get(position), actual) {
                continue;
            }
            let value = exact.value(position);
            let at = Element { position, step, y: value.high };
            let is_right = is_same(actual, value.rounded) || bounds.accepts(&shared, at, actual);
            let actual = if is_right { value.rounded } else { actual };
            let Allowance { bounds, size } = if at.y.is_finite() {
                bounds.allowance(&shared, at)
            } else {
                Allowance::of(0.0, 1.0)
            };
            judge.record(tally, place, value, actual, size, |grade| bounds[grade]);
            // A correctly rounded element needs no bound.
            for (grade, bound) in tally.grades.iter_mut().zip(bounds) {
                grade.is_too_wide |=
                    !is_right && (bound > WIDEST_USEFUL_BOUND * size || bound.is_infinite());
            }
        }
    }

    /// Whether the trivial output is wrong but meets the bound, and this one is no better. Ordinary
    /// data tells them apart at its first elements, which ends the search.
    fn is_trivial(&self, judge: &Judge, bounds: &impl Bounds, grade: usize) -> bool {
        let mut worst_of_output = 0.0_f64;
        let mut worst_of_rival = 0.0_f64;
        for line in 0..self.lines.count {
            interrupt::poll();
            let shared = bounds.line(line);
            for step in 0..self.lines.len {
                let position = self.lines.position(line, step);
                let value = self.exact.value(position);
                if !value.rounded.is_finite() {
                    continue;
                }
                let at = Element { position, step, y: value.high };
                let Allowance { bounds: by_grade, size } = bounds.allowance(&shared, at);
                let rival = bounds.trivial(&shared, at);
                if !is_inside(judge.excess(value, rival), by_grade[grade]) {
                    return false;
                }
                worst_of_output =
                    worst_of_output.max((self.actual.get(position) - value.rounded).abs() / size);
                worst_of_rival = worst_of_rival.max((rival - value.rounded).abs() / size);
            }
        }
        worst_of_rival > 0.0 && worst_of_output > CLEARLY_BETTER * worst_of_rival
    }
}

impl Audited<'_> {
    /// See [`describe_groups`].
    pub fn describe_groups(&mut self, groups: &[Group], kind: GroupListType) {
        describe_groups(&mut self.report, groups, kind, &self.judge.violations);
    }

    /// The report, with what `explain` makes of a failure.
    pub fn diagnosed(mut self, explain: impl FnOnce(&Evidence) -> Vec<String>) -> Report {
        if self.report.verdict == Verdict::Fail && self.options.diagnoses {
            let actual = as_reals(self.output.actual);
            self.report.diagnosis = explain(&Evidence {
                report: &self.report,
                expected: &as_reals(&self.output.exact.rounded),
                actual: &actual,
                violations: &self.judge.violations,
                format: actual.dtype().format().unwrap_or(Format::F64),
                options: self.options,
            });
        }
        self.report
    }
}

/// One report for two outputs. That with the worse verdict, or else the less exact one, leads.
pub fn joined(first: Report, second: Report) -> Report {
    let badness = |report: &Report| {
        (
            report.verdict == Verdict::Fail,
            report.verdict != Verdict::Pass,
            report.grade != Grade::Exact,
        )
    };
    let (mut worse, other) =
        if badness(&second) > badness(&first) { (second, first) } else { (first, second) };
    worse.other_outputs.push(other);
    worse
}
