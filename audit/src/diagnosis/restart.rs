//! Scans that lose their carry and start again.

use rayon::prelude::*;
use tileproof_report::{Borders, count};

use super::model::{Running, Trial};
use super::period::gcd;

/// The steps at which some line restarts.
#[derive(Clone, Copy, Default)]
struct Restarts {
    /// The least and the greatest.
    span: Option<(usize, usize)>,
    /// Their greatest common divisor, counted from the start of the scan and from its end.
    divisors: [usize; 2],
}

impl Restarts {
    fn join(self, other: Self) -> Self {
        let spans = self.span.into_iter().chain(other.span);
        Self {
            span: spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            divisors: [0, 1].map(|end| gcd(self.divisors[end], other.divisors[end])),
        }
    }
}

impl Trial<'_> {
    pub(super) fn restarts(&self) -> Option<String> {
        self.restarts_in(self.suspect_line())?;
        let lines = (0..self.lines.count).into_par_iter().map(|line| self.restarts_in(line));
        let restarts = lines.try_reduce(Restarts::default, |a, b| Some(a.join(b)))?;
        let (first, last) = restarts.span?;
        let dim = self.lines.dim;
        let index = self.lines.coordinate(first);
        if first == last {
            return Some(format!(
                "The scan restarts at index {index} of dim {dim}: the carry from the elements \
                 before it is lost."
            ));
        }
        // A reverse scan's tiles may be aligned to either end.
        let len = self.lines.len;
        let [from_start, from_end] = restarts.divisors;
        let periods = [(from_start, 0), (from_end, len % from_end)];
        let fits =
            |&(period, phase): &(usize, usize)| self.fits_restarts(|step| step % period == phase);
        let periodic = periods.into_iter().find(fits);
        if let Some((period, phase)) = periodic {
            let first = if self.lines.reverse { (len - phase) % period } else { phase };
            self.evidence.report.survey.restarts.get_or_init(|| Borders::every(period, first..len));
        }
        Some(match periodic {
            Some((period, _)) => format!(
                "The scan restarts with period {period} along dim {dim}, first at index {index}: no \
                 carry passes from one tile of {} to the next.",
                count(period as u64)
            ),
            None => format!(
                "The scan restarts at several indices of dim {dim}, from {index} to {}: the carry \
                 is lost there.",
                self.lines.coordinate(last)
            ),
        })
    }

    /// The restarts that account for a line, if any do. A restart shows at once or never, since
    /// the carry that it drops only matters less as the line goes on.
    fn restarts_in(&self, line: usize) -> Option<Restarts> {
        let mut running = Running::new(&self.lines);
        let mut restarts = Restarts::default();
        for (step, x, actual) in self.steps(line) {
            if self.is_near(step, running.next(x), actual) {
                continue;
            }
            running = Running::new(&self.lines);
            if !self.is_near(step, running.next(x), actual) {
                return None;
            }
            let divisors = [step, self.lines.len - step];
            restarts = restarts.join(Restarts { span: Some((step, step)), divisors });
        }
        Some(restarts)
    }

    fn fits_restarts(&self, restarts_at: impl Fn(usize) -> bool + Sync) -> bool {
        self.all_lines(|line| {
            let mut running = Running::new(&self.lines);
            self.steps(line).all(|(step, x, actual)| {
                if restarts_at(step) {
                    running = Running::new(&self.lines);
                }
                self.is_near(step, running.next(x), actual)
            })
        })
    }
}
