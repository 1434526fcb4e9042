//! The few elements of each failing group on which hypotheses are tried. The choice is seeded, so a
//! report never varies.

use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use tileproof_tensor::Group;

use super::model::{Cell, Model};

const VIOLATIONS_SAMPLED: usize = 48;
const OTHERS_SAMPLED: usize = 24;

pub struct FailingGroup<'a> {
    model: &'a Model<'a>,
    pub group: &'a Group,
    pub violations: usize,
    /// Drawn on first use, since each cell costs a product of length K.
    sample: OnceLock<Sample>,
}

pub struct Sample {
    /// Violations from all over the group, the hardest to predict first.
    pub wrong: Vec<Cell>,
    /// Elements that a right kernel could have given.
    pub right: Vec<Cell>,
}

impl<'a> FailingGroup<'a> {
    /// In row order.
    pub fn all(model: &'a Model) -> Vec<Self> {
        let groups = model.matmul.groups.iter().map(|group| {
            let violations = model.evidence.violations.count_in(positions(model, &group.rows));
            Self { model, group, violations, sample: OnceLock::new() }
        });
        groups.filter(|group| group.violations > 0).collect()
    }

    pub fn sample(&self) -> &Sample {
        self.sample.get_or_init(|| {
            let mut random = fastrand::Rng::with_seed(self.group.index as u64);
            let span = positions(self.model, &self.group.rows);
            let others = (0..OTHERS_SAMPLED).map(|_| random.usize(span.clone()));
            let others = others.filter(|&at| !self.model.evidence.violations.contains(at));
            self.draw(
                self.violations_in(&self.group.rows, VIOLATIONS_SAMPLED).into_iter().chain(others),
            )
        })
    }

    /// A sample of the violations of one row.
    pub fn sample_of_row(&self, row: usize, cells: usize) -> Sample {
        self.draw(self.violations_in(&(row..row + 1), cells).into_iter())
    }

    /// From the first row that has a violation to the last.
    pub fn failing_rows(&self) -> RangeInclusive<usize> {
        let fails = |&row: &usize| {
            self.model.evidence.violations.count_in(positions(self.model, &(row..row + 1))) > 0
        };
        let rows = self.group.rows.clone();
        rows.clone().find(fails).unwrap_or(rows.start)..=rows.rev().find(fails).unwrap_or(0)
    }

    /// One violation from each of `wanted` equal shares. A fixed step could keep to one column.
    fn violations_in(&self, rows: &Range<usize>, wanted: usize) -> Vec<usize> {
        let violations = self.model.evidence.violations;
        let span = positions(self.model, rows);
        let count = violations.count_in(span.clone());
        let shares = wanted.min(count);
        let mut random = fastrand::Rng::with_seed(span.start as u64);
        let ranks = (0..shares).map(|i| random.usize(i * count / shares..(i + 1) * count / shares));
        violations.select(span, ranks)
    }

    fn draw(&self, positions: impl Iterator<Item = usize>) -> Sample {
        let model = self.model;
        let cells = positions.map(|position| model.cell(self.group.index, position));
        // Under a strict demand, a violation may be within the bound, and then it tells nothing.
        let (right, mut wrong): (Vec<_>, Vec<_>) =
            cells.partition(|cell| model.gives(cell.factors, cell.actual));
        wrong.sort_by(|a, b| model.surprise(b).total_cmp(&model.surprise(a)));
        Sample { wrong, right }
    }
}

fn positions(model: &Model, rows: &Range<usize>) -> Range<usize> {
    let n = model.matmul.layout.n;
    rows.start * n..rows.end * n
}
