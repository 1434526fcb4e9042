//! The bound of each element of a logsumexp, softmax or log-softmax.

use tileproof_bounds::{Arithmetic, RowBound, ScanBound, ScanOrder};
use tileproof_reference::rows::{Reduction, Rows};

use super::drift::running_drift;
use crate::output::{Allowance, Bounds, Element};

pub struct RowBounds<'a> {
    rows: &'a Rows<'a>,
    arithmetic: Arithmetic,
    tree: RowBound,
    serial: RowBound,
}

impl<'a> RowBounds<'a> {
    pub fn new(rows: &'a Rows<'a>, arithmetic: Arithmetic) -> Self {
        let bound = |order| RowBound::new(arithmetic, order, rows.lines.len);
        Self { rows, arithmetic, tree: bound(ScanOrder::Tree), serial: bound(ScanOrder::Serial) }
    }
}

pub struct Row {
    x: Vec<f64>,
    /// NaN if an input is.
    max: f64,
    running: RowBound,
}

impl Bounds for RowBounds<'_> {
    type Line = Row;

    fn yardstick(&self) -> &'static str {
        if self.rows.reduction == Reduction::Softmax { "the probability" } else { "max(1, |y|)" }
    }

    fn line(&self, line: usize) -> Row {
        let Rows { input, lines, .. } = *self.rows;
        let x: Vec<_> = (0..lines.len).map(|step| input.get(lines.position(line, step))).collect();
        let max =
            x.iter().fold(f64::NEG_INFINITY, |max, &x| if x > max || x.is_nan() { x } else { max });
        let drift =
            if max.is_finite() { running_drift(&x, max, self.arithmetic.format()) } else { 0.0 };
        Row { x, max, running: self.tree.drifting(drift, &self.serial) }
    }

    fn allowance(&self, row: &Row, Element { step, y, .. }: Element) -> Allowance {
        let by_grade = [self.tree, row.running, self.serial];
        if self.rows.reduction == Reduction::Softmax {
            let bounds = by_grade.map(|bound| bound.probability(y, row.max - row.x[step]));
            // What may be lost to underflow is never too much.
            return Allowance { bounds, size: y + 1024.0 * self.arithmetic.format().min_normal() };
        }
        let mut bounds = by_grade.map(|bound| bound.logarithm(y));
        if self.rows.reduction == Reduction::LogSumExp {
            // It is also the last result of a scan.
            bounds[2] = bounds[2]
                .max(ScanBound::new(&self.arithmetic, ScanOrder::Serial, row.x.len()).at(y));
        }
        Allowance { bounds, size: y.abs().max(1.0) }
    }

    /// Where all is masked, a kernel may give no probability to anything. Beside +inf it may take
    /// the limit.
    fn accepts(&self, row: &Row, at: Element, actual: f64) -> bool {
        if !row.max.is_infinite() || self.rows.reduction == Reduction::LogSumExp {
            return false;
        }
        let is_top = |x: &f64| *x == f64::INFINITY;
        let share = if is_top(&row.x[at.step]) {
            1.0 / row.x.iter().filter(|x| is_top(x)).count() as f64
        } else {
            0.0
        };
        let limit =
            if self.rows.reduction == Reduction::Softmax { share } else { libm::log(share) };
        actual == self.rows.format.round(limit)
    }

    fn trivial_output(&self) -> &'static str {
        match self.rows.reduction {
            Reduction::LogSumExp => "the maximum",
            Reduction::Softmax => "an output of zeros",
            Reduction::LogSoftmax => "the input itself",
        }
    }

    fn trivial(&self, row: &Row, at: Element) -> f64 {
        match self.rows.reduction {
            Reduction::LogSumExp => row.max,
            Reduction::Softmax => 0.0,
            Reduction::LogSoftmax => row.x[at.step],
        }
    }
}
