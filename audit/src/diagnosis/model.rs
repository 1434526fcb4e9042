//! Plain `f64` models of a scan, and the test of whether an output follows one.

use rayon::prelude::*;
use tileproof_bounds::{Arithmetic, ScanBound, ScanOrder};
use tileproof_tensor::{Lines, Tensor, interrupt};

use super::Evidence;
use crate::interval::{estimated, excess, is_inside};

/// `ln(exp(a) + exp(b))`.
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() {
        return f64::NAN;
    }
    let large = a.max(b);
    let small = a.min(b);
    if large.is_finite() { large + libm::log1p(libm::exp(small - large)) } else { large }
}

/// A running logcumsumexp, inclusive or exclusive.
#[derive(Clone, Copy)]
pub struct Running {
    total: f64,
    exclusive: bool,
}

impl Running {
    pub fn new(lines: &Lines) -> Self {
        Self { total: f64::NEG_INFINITY, exclusive: lines.exclusive }
    }

    /// The state after a step whose input was `x` and whose result was `result`.
    pub fn resumed(lines: &Lines, result: f64, x: f64) -> Self {
        let total = if lines.exclusive { log_add_exp(result, x) } else { result };
        Self { total, exclusive: lines.exclusive }
    }

    /// Takes in `x`, and returns the result at its step.
    pub fn next(&mut self, x: f64) -> f64 {
        interrupt::poll();
        let before = self.total;
        self.total = log_add_exp(before, x);
        if self.exclusive { before } else { self.total }
    }
}

/// A scan's input and output, and how closely a model must match the output.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub evidence: &'a Evidence<'a>,
    pub input: &'a Tensor,
    pub lines: Lines,
    pub arithmetic: Arithmetic,
    pub order: ScanOrder,
    /// The position of the first violation. Its line is tried first, as the likeliest to object.
    pub suspect: usize,
}

impl Trial<'_> {
    /// Each step of a line, with its input and its output.
    pub fn steps(&self, line: usize) -> impl Iterator<Item = (usize, f64, f64)> {
        let start = self.lines.position(line, 0);
        let advance = self.lines.advance();
        (0..self.lines.len).map(move |step| {
            interrupt::poll();
            let position = start.wrapping_add_signed(step as isize * advance);
            (step, self.input.get(position), self.evidence.actual.get(position))
        })
    }

    pub fn tolerance(&self, step: usize, y: f64) -> f64 {
        let bound = |order| ScanBound::new(&self.arithmetic, order, self.lines.terms(step)).at(y);
        // On a long line the serial bound grows until every model would fit.
        bound(self.order).min(0.01 * y.abs().max(1.0)).max(bound(ScanOrder::Tree))
    }

    pub fn is_near(&self, step: usize, y: f64, actual: f64) -> bool {
        let format = self.evidence.format;
        let excess = excess(estimated(y, format), actual, format);
        excess == 0.0 || (actual.is_finite() && is_inside(excess, self.tolerance(step, y)))
    }

    pub fn line_maximum(&self, line: usize) -> f64 {
        self.steps(line).map(|(_, x, _)| x).fold(f64::NEG_INFINITY, f64::max)
    }

    pub fn suspect_line(&self) -> usize {
        self.lines.locate(self.suspect).0
    }

    pub fn all_lines(&self, test: impl Fn(usize) -> bool + Sync + Send) -> bool {
        let suspect = self.suspect_line();
        test(suspect)
            && (0..self.lines.count).into_par_iter().all(|line| line == suspect || test(line))
    }

    /// Whether `test(step, exact, actual)` holds for every element.
    pub fn all_results(&self, test: impl Fn(usize, f64, f64) -> bool + Sync) -> bool {
        self.all_lines(|line| {
            let mut running = Running::new(&self.lines);
            self.steps(line).all(|(step, x, actual)| test(step, running.next(x), actual))
        })
    }

    /// Whether the tolerance is tight enough for the right scan not to fit. The violations alone
    /// settle that, unless they lie within a rounding of it.
    pub fn rules_out_right_scan(&self) -> bool {
        let evidence = self.evidence;
        // With y known only as rounded, one step of doubt remains.
        let is_near_by = |doubt: f64, position| {
            let y = evidence.expected.get(position);
            let actual = evidence.actual.get(position);
            let tolerance = self.tolerance(self.lines.locate(position).1, y);
            y.is_finite() && (actual - y).abs() <= tolerance + doubt * evidence.format.ulp(y)
        };
        !evidence.violations.all(|position| is_near_by(2.0, position))
            || (!evidence.violations.all(|position| is_near_by(0.0, position)) && !self.fits())
    }

    /// Whether the output is a scan of these lines.
    pub fn fits(&self) -> bool {
        self.all_results(|step, y, actual| self.is_near(step, y, actual))
    }
}
