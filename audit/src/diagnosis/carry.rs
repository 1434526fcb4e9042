//! Scans that are sound within each tile, but take a wrong carry into it.

use std::collections::BTreeSet;

use tileproof_report::{Borders, listed};

use super::model::{Running, Trial, log_add_exp};
use super::period::{Period, Showing};

const LINES_SAMPLED: usize = 32;
/// Long lines are sampled more thinly, to keep near this many elements.
const ELEMENTS_SAMPLED: usize = 1 << 20;
const BREAKS_SAMPLED: usize = 1 << 10;
/// More breaks than this, with no period, are no pattern.
const FEW_BREAKS: usize = 4;
/// A stretch between breaks must be this long to show that the scan goes on from its carry.
const SHORTEST_TILE: usize = 4;

impl Trial<'_> {
    pub(super) fn wrong_carry(&self) -> Option<String> {
        let lines = self.failing_lines();
        self.broken_carry(&lines).or_else(|| self.added_carry(&lines))
    }

    fn broken_carry(&self, lines: &BTreeSet<usize>) -> Option<String> {
        let mut breaks = BTreeSet::new();
        for &line in lines {
            // A line must go wrong at a break. Otherwise its error has crept in, or is of another kind.
            let violates =
                |step| self.evidence.violations.contains(self.lines.position(line, step));
            let own = self.breaks_in(line)?;
            if (0..*own.first()?).any(violates) {
                return None;
            }
            breaks.extend(own);
        }
        // Every line has been followed at least this far.
        let steps: Vec<_> = breaks.into_iter().take(BREAKS_SAMPLED).collect();
        self.periodic_carry(&steps).or_else(|| self.few_wrong_carries(&steps, lines))
    }

    /// Each tile is its own scan plus a constant, as if the scan were a plain sum.
    fn added_carry(&self, lines: &BTreeSet<usize>) -> Option<String> {
        let violates =
            |line, step| self.evidence.violations.contains(self.lines.position(line, step));
        let first =
            (0..self.lines.len).find(|&step| lines.iter().any(|&line| violates(line, step)))?;
        // The results of an exclusive scan stand one step late.
        let lag = usize::from(self.lines.exclusive);
        let tile = first.checked_sub(lag).filter(|&tile| tile >= SHORTEST_TILE)?;
        let fits = |&line: &usize| {
            let mut total = f64::NEG_INFINITY;
            let mut offset = 0.0;
            let mut doubt = 0.0;
            self.steps(line).zip(self.steps(line).skip(lag)).all(
                |((step, x, _), (_, _, actual))| {
                    if step % tile == 0 {
                        total = f64::NEG_INFINITY;
                        offset = actual - x;
                        doubt = self.evidence.format.ulp(actual);
                    }
                    total = log_add_exp(total, x);
                    self.is_near_by(doubt, step, total + offset, actual)
                },
            )
        };
        (first + SHORTEST_TILE <= self.lines.len && lines.iter().all(fits)).then(|| {
            format!(
                "The fault has period {tile} along dim {}: each tile is its own scan plus a \
                 constant. A carry must be merged by log-add-exp, not added.",
                self.lines.dim
            )
        })
    }

    /// Whether `actual` is near a model that starts from another result, which is `doubt` uncertain.
    fn is_near_by(&self, doubt: f64, step: usize, y: f64, actual: f64) -> bool {
        let allowed = doubt + self.evidence.format.ulp(y) + 2.0 * self.tolerance(step, y);
        self.is_near(step, y, actual) || (y.is_finite() && (y - actual).abs() <= allowed)
    }

    /// Some lines from all over the output, each with a violation.
    fn failing_lines(&self) -> BTreeSet<usize> {
        let violations = self.evidence.violations;
        let count = violations.count_in(0..self.evidence.judged());
        let shares = (ELEMENTS_SAMPLED / self.lines.len).clamp(2, LINES_SAMPLED).min(count);
        let ranks = (0..shares).map(|i| i * count / shares);
        let positions = violations.select(0..self.evidence.judged(), ranks);
        positions.into_iter().map(|position| self.lines.locate(position).0).collect()
    }

    /// The first steps whose result does not follow from the one before it. `None` if most are such.
    fn breaks_in(&self, line: usize) -> Option<Vec<usize>> {
        let format = self.evidence.format;
        let mut breaks = Vec::new();
        let mut before = f64::NEG_INFINITY;
        let mut pending = f64::NEG_INFINITY;
        for (step, x, actual) in self.steps(line) {
            let term = if self.lines.exclusive { std::mem::replace(&mut pending, x) } else { x };
            let y = log_add_exp(before, term);
            let follows = self.is_near_by(format.ulp(y.abs().max(1.0)), step, y, actual);
            if !follows {
                breaks.push(step);
            }
            if breaks.len() > 16 + step * 2 / 3 || (!follows && !actual.is_finite()) {
                return None;
            }
            if breaks.len() == BREAKS_SAMPLED {
                break;
            }
            before = actual;
        }
        Some(breaks)
    }

    fn periodic_carry(&self, steps: &[usize]) -> Option<String> {
        let lines = self.lines;
        let mut indices: Vec<_> = steps.iter().map(|&step| lines.coordinate(step)).collect();
        indices.sort_unstable();
        let period = Period::of(&indices, Showing::Often)?;
        if let Some(phase) = period.phase() {
            let first = (phase + usize::from(lines.reverse)) % period.len;
            let borders = || Borders::every(period.len, first..lines.len);
            self.evidence.report.survey.restarts.get_or_init(borders);
        }
        Some(format!(
            "The fault has period {} along dim {}: each result follows from the one before it, \
             except where the index is {period}. Suspect the carry from tile to tile, or the input \
             at a tile's edge.",
            period.len, lines.dim
        ))
    }

    fn few_wrong_carries(&self, steps: &[usize], lines: &BTreeSet<usize>) -> Option<String> {
        let ends = steps.iter().skip(1).chain([&self.lines.len]);
        let are_long = steps.iter().zip(ends).all(|(start, end)| end - start >= SHORTEST_TILE);
        let goes_on = |&line: &usize| {
            let mut running = Running::new(&self.lines);
            let mut doubt = 0.0;
            self.steps(line).all(|(step, x, actual)| {
                if steps.contains(&step) {
                    running = Running::resumed(&self.lines, actual, x);
                    doubt = self.evidence.format.ulp(actual);
                    return true;
                }
                self.is_near_by(doubt, step, running.next(x), actual)
            })
        };
        (steps.len() <= FEW_BREAKS && are_long && lines.iter().all(goes_on)).then(|| {
            let indices: Vec<_> = steps.iter().map(|&step| self.lines.coordinate(step)).collect();
            format!(
                "A wrong carry fits: at index {} of dim {} the running total takes a wrong value, \
                 or a wrong input, and the scan goes on soundly from there.",
                listed(&indices),
                self.lines.dim
            )
        })
    }
}
