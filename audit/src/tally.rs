//! One thread's running record of an audit. Merging is commutative and exact, so the total is
//! the same however the elements were shared out.

use tileproof_report::{Bucket, Observation, Survey};

use super::bulk::Bulk;
use super::judge::{is_too_wide, widest_useful};

/// How many of the worst elements a report lists.
const WORST_KEPT: usize = 10;
/// No operator has more bounded grades.
pub const MOST_GRADES: usize = 3;

/// How the elements fared against one bounded grade.
#[derive(Clone, Copy, Default)]
pub struct GradeTally {
    pub violations: u64,
    /// Some element's bound is above 1% of `max(1, |y|)`, so meeting it shows little.
    pub is_too_wide: bool,
}

pub struct Tally {
    /// Elements by distance from the correctly rounded result. Bucket 0 is left for the end.
    pub histogram: [u64; Bucket::COUNT],
    pub max_ulp: f64,
    pub max_abs_error: f64,
    /// The largest [`Observation::error`] as a share of `max(1, |y|)`. Runs that are wholly inside
    /// the tightest bound are left out, unless the demanded bound may be too wide.
    pub max_share: f64,
    pub grades: [GradeTally; MOST_GRADES],
    /// The largest of a kernel's own bounds, and whether any is too wide.
    pub own: (f64, bool),
    /// Elements that broke the demand.
    pub violations: u64,
    /// The first and the last of them, by [`Observation::order`].
    pub span: Option<[Observation; 2]>,
    /// Worst first.
    pub worst: Vec<Observation>,
    pub survey: Survey,
    /// Working memory, kept from run to run.
    pub bulk: Option<Box<Bulk>>,
}

impl Tally {
    pub fn new(survey: Survey) -> Self {
        Self {
            histogram: [0; Bucket::COUNT],
            max_ulp: 0.0,
            max_abs_error: 0.0,
            max_share: 0.0,
            grades: Default::default(),
            own: (0.0, false),
            violations: 0,
            span: None,
            worst: Vec::with_capacity(WORST_KEPT + 1),
            survey,
            bulk: None,
        }
    }

    /// Records a kernel's own bound on the finite result `y`, and returns the error that is allowed.
    /// That is never so large that no grade could be met.
    #[inline]
    pub fn allow_own(&mut self, bound: f64, y: f64) -> f64 {
        self.own = (self.own.0.max(bound), self.own.1 | is_too_wide(bound, y));
        bound.min(widest_useful(y))
    }

    pub fn inexact(&self) -> u64 {
        self.histogram[1..].iter().sum()
    }

    /// `size` is what a tolerance is a share of.
    #[inline]
    pub fn record(&mut self, seen: &Observation, size: f64) {
        if seen.ulp > 0.0 {
            self.histogram[Bucket::index(seen.ulp)] += 1;
            self.max_ulp = self.max_ulp.max(seen.ulp);
            self.max_abs_error = self.max_abs_error.max(seen.abs_error());
            self.max_share = self.max_share.max(seen.error / size);
        }
        if seen.violates {
            self.violations += 1;
            self.widen_span(seen);
        }
        self.show(seen);
    }

    /// Offers an element to the list of the worst and to the survey, and counts nothing.
    #[inline]
    pub fn show(&mut self, seen: &Observation) {
        self.rank(seen);
        self.survey.record(seen);
    }

    /// What an element must beat to be among the worst.
    #[inline(always)]
    pub fn mildest_of_worst(&self) -> Option<&Observation> {
        self.worst.get(WORST_KEPT - 1)
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (count, other) in self.histogram.iter_mut().zip(other.histogram) {
            *count += other;
        }
        for (grade, other) in self.grades.iter_mut().zip(other.grades) {
            grade.violations += other.violations;
            grade.is_too_wide |= other.is_too_wide;
        }
        self.max_ulp = self.max_ulp.max(other.max_ulp);
        self.max_abs_error = self.max_abs_error.max(other.max_abs_error);
        self.max_share = self.max_share.max(other.max_share);
        self.own = (self.own.0.max(other.own.0), self.own.1 | other.own.1);
        self.violations += other.violations;
        other.span.iter().flatten().for_each(|seen| self.widen_span(seen));
        other.worst.iter().for_each(|seen| self.rank(seen));
        self.survey.merge(&other.survey);
        self
    }

    pub fn widen_span(&mut self, seen: &Observation) {
        let [first, last] = self.span.get_or_insert([*seen; 2]);
        if seen.order < first.order {
            *first = *seen;
        }
        if seen.order > last.order {
            *last = *seen;
        }
    }

    #[inline]
    fn rank(&mut self, seen: &Observation) {
        if self.mildest_of_worst().is_none_or(|mildest| seen.is_worse_than(mildest)) {
            let place = self.worst.partition_point(|kept| kept.is_worse_than(seen));
            self.worst.insert(place, *seen);
            self.worst.truncate(WORST_KEPT);
        }
    }
}
