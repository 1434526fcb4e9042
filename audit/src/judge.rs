//! Judges elements as the reference produces them, on whichever thread that is.

use std::sync::{Mutex, PoisonError};

use tileproof_reference::Value;
use tileproof_report::{Observation, Place, Sheet, Survey};
use tileproof_tensor::{DType, Format};

use super::interval::{excess, integer_excess, is_inside, is_same};
use super::options::Demand;
use super::tally::Tally;
use super::violations::Violations;

/// A bound above this share of `max(1, |y|)` is too wide for a pass to mean much.
pub const WIDEST_USEFUL_BOUND: f64 = 0.01;

/// Whether `bound` is too wide for the exact value `y`.
#[inline]
pub fn is_too_wide(bound: f64, y: f64) -> bool {
    bound > widest_useful(y)
}

#[inline]
pub fn widest_useful(y: f64) -> f64 {
    WIDEST_USEFUL_BOUND * y.abs().max(1.0)
}

/// An error as a share of `max(1, |y|)`.
#[inline]
pub fn share_of(error: f64, y: f64) -> f64 {
    error / y.abs().max(1.0)
}

pub struct Judge {
    /// `None` for an output of integers.
    format: Option<Format>,
    demand: Demand,
    /// The kernel's last step narrows its result, and so may round a finite one to infinity.
    has_final_cast: bool,
    /// How many bounded grades the operator has. Each admits those before it.
    grades: usize,
    sheet: Sheet,
    /// One for each thread of the pool, and one for the caller's; made on first use.
    tallies: Vec<Mutex<Option<Tally>>>,
    pub violations: Violations,
}

impl Judge {
    pub fn new(dtype: DType, compute: Format, demand: Demand, grades: usize, sheet: Sheet) -> Self {
        let tallies = (0..=rayon::current_num_threads()).map(|_| Mutex::new(None)).collect();
        let violations = Violations::new(sheet.rows * sheet.columns);
        Self {
            format: dtype.format(),
            demand,
            has_final_cast: compute.dtype() != dtype,
            grades,
            sheet,
            tallies,
            violations,
        }
    }

    /// Lends this thread's tally to `work`, which must not call into the thread pool.
    pub fn with_tally(&self, work: impl FnOnce(&mut Tally)) {
        let slot = rayon::current_thread_index().map_or(0, |index| index + 1) % self.tallies.len();
        let mut tally = self.tallies[slot].lock().unwrap_or_else(PoisonError::into_inner);
        work(tally.get_or_insert_with(|| Tally::new(Survey::new(self.sheet))));
    }

    /// Judges one element. `bound` gives E for a grade, and is asked only if the result is finite.
    #[inline(always)]
    pub fn judge(
        &self,
        tally: &mut Tally,
        place: Place,
        value: Value,
        actual: f64,
        bound: impl Fn(usize) -> f64,
    ) {
        if self.is_notable(place, value.rounded, actual) {
            self.record(tally, place, value, actual, value.rounded.abs().max(1.0), bound);
        }
    }

    /// Whether an element needs recording.
    #[inline(always)]
    pub fn is_notable(&self, place: Place, expected: f64, actual: f64) -> bool {
        !is_same(actual, expected) || self.sheet.is_landmark([place.row, place.column])
    }

    /// Judges a notable element. `size` is what a tolerance is a share of.
    #[inline(always)]
    pub fn record(
        &self,
        tally: &mut Tally,
        place: Place,
        value: Value,
        actual: f64,
        size: f64,
        bound: impl Fn(usize) -> f64,
    ) {
        let (seen, grades_missed) = self.observe(place, value, actual, bound);
        tally.grades[..grades_missed].iter_mut().for_each(|grade| grade.violations += 1);
        if seen.violates {
            self.violations.insert(place.position);
        }
        tally.record(&seen, size);
    }

    /// How one element fares against the demand, and how many bounded grades it violates.
    #[inline(always)]
    pub fn observe(
        &self,
        place: Place,
        value: Value,
        actual: f64,
        bound: impl Fn(usize) -> f64,
    ) -> (Observation, usize) {
        let is_exact = is_same(actual, value.rounded);
        let bound = |grade| if value.high.is_finite() { bound(grade) } else { 0.0 };
        let has_overflowed = !is_exact && actual.is_infinite() && !self.has_final_cast;
        let excess = if has_overflowed { f64::INFINITY } else { self.excess(value, actual) };
        let tightest = bound(0);
        let bound = |grade| if grade == 0 { tightest } else { bound(grade) };
        let grades_missed =
            (0..self.grades).take_while(|&grade| !is_inside(excess, bound(grade))).count();

        let ulp = match () {
            () if is_exact => 0.0,
            () if !actual.is_finite() || !value.rounded.is_finite() => f64::INFINITY,
            () => match self.format {
                Some(format) => format.steps_between(actual, value.rounded) as f64,
                None => (actual - value.rounded).abs(),
            },
        };
        let mut seen = Observation {
            position: place.position,
            row: place.row,
            column: place.column,
            order: place.order,
            expected: value.rounded,
            actual,
            ulp,
            ..Observation::default()
        };
        let mut limit_error = |bound| {
            seen.error = excess;
            seen.bound = bound;
            seen.violates = !is_inside(excess, bound);
            let is_plain = excess == 0.0 || excess.is_infinite();
            seen.load = if is_plain { excess } else { excess / bound };
        };
        match self.demand {
            Demand::Bounded(grade) => limit_error(bound(grade)),
            Demand::Own => limit_error(bound(self.grades)),
            Demand::Exact => self.limit_steps(&mut seen, 0.0),
            Demand::MaxUlp(limit) => self.limit_steps(&mut seen, limit),
        }
        (seen, grades_missed)
    }

    /// See [`excess`].
    #[inline(always)]
    pub fn excess(&self, value: Value, actual: f64) -> f64 {
        match self.format {
            Some(format) => excess(value, actual, format),
            None => integer_excess(value, actual),
        }
    }

    #[inline]
    fn limit_steps(&self, seen: &mut Observation, limit: f64) {
        let step = self.format.map_or(1.0, |format| format.ulp(seen.expected));
        let step = if seen.expected.is_finite() { step } else { 0.0 };
        seen.error = seen.abs_error();
        seen.bound = limit * step;
        seen.violates = seen.ulp > limit;
        // A limit of 0 acts as half a step, so that the load still ranks the elements.
        seen.load = seen.ulp / limit.max(0.5);
    }

    /// Takes the sum of the tallies, once every element is judged.
    pub fn finish(&self) -> (Tally, &Violations) {
        let take = |slot: &Mutex<Option<Tally>>| {
            slot.lock().unwrap_or_else(PoisonError::into_inner).take()
        };
        let tally = self.tallies.iter().filter_map(take).reduce(Tally::merge);
        (tally.unwrap_or_else(|| Tally::new(Survey::new(self.sheet))), &self.violations)
    }
}
