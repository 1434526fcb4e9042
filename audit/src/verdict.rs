//! From a tally to a grade, a verdict and a report.

use tileproof_bounds::Arithmetic;
use tileproof_reference::Simd;
use tileproof_report::{Bucket, Doubt, Grade, GradeOutcome, JudgedElement, Report, Verdict};
use tileproof_tensor::Tensor;

use super::measures::measure;
use super::options::{Demand, WIDEST_TOLERANCE};
use super::tally::Tally;

/// What was audited, and against what.
pub struct Subject<'a> {
    pub operator: &'static str,
    pub actual: &'a Tensor,
    pub expected: &'a Tensor,
    /// The first `judged` elements in row-major order were judged.
    pub judged: usize,
    pub arithmetic: Arithmetic,
    pub simd: Simd,
    /// The operator's bounded grades, tightest first.
    pub grades: &'a [Grade],
    pub demand: Demand,
    /// The share of `max(1, |y|)` that stands in for the demanded bound if that is too wide.
    pub tolerance: Option<f64>,
    /// The operator's [trivial](super::trivial) output, as a noun phrase.
    pub trivial_output: &'static str,
    /// Whether the output is no better than that one, under a bounded grade that it meets.
    pub is_trivial: &'a dyn Fn(usize) -> bool,
}

/// The report, with no diagnosis yet.
pub fn report(subject: &Subject, mut tally: Tally, assumptions: Vec<String>) -> Report {
    let is_too_wide =
        matches!(subject.demand, Demand::Bounded(index) if tally.grades[index].is_too_wide);
    let tolerance = subject.tolerance.filter(|_| is_too_wide);
    let grades = outcomes(subject, &tally, tolerance);
    // An output with elements, none of them judged, has shown nothing.
    let is_vacuous = subject.judged == 0 && !subject.actual.is_empty();
    let best_met = grades.iter().position(GradeOutcome::is_met).filter(|_| !is_vacuous);
    let grade = match best_met {
        Some(best) => grades[best].grade,
        None if grades.iter().all(|outcome| outcome.violations > 0) => Grade::None,
        None => Grade::Undecided,
    };
    let doubt = match () {
        () if tally.violations > 0 => None,
        () if is_vacuous => Some(Doubt::NothingJudged),
        () => doubt(subject, &tally, &grades),
    };
    let verdict = match doubt {
        Some(_) => Verdict::Undecided,
        None if tally.violations > 0 => Verdict::Fail,
        None => Verdict::Pass,
    };
    let (required, ulp_limit) = match subject.demand {
        Demand::Exact => (Some(Grade::Exact), None),
        Demand::Bounded(index) => (Some(subject.grades[index]), None),
        Demand::MaxUlp(limit) => (None, Some(limit)),
        Demand::Own => (None, None),
    };
    let sufficient_tolerance = (is_too_wide && doubt == Some(Doubt::TooWide))
        .then(|| two_digits_above(tally.max_share))
        .filter(|&share| share <= WIDEST_TOLERANCE);

    tally.histogram[0] = subject.judged as u64 - tally.inexact();
    let dtype = subject.actual.dtype();
    let describe = |seen| JudgedElement::new(seen, subject.actual.shape(), dtype);
    let inexact = tally.worst.iter().filter(|seen| seen.ulp > 0.0);
    let mut report =
        Report::new(subject.operator, dtype, subject.actual.shape(), tally.survey.clone());
    report.verdict = verdict;
    report.grade = grade;
    report.required = required;
    report.ulp_limit = ulp_limit;
    report.doubt = doubt;
    report.tolerance = tolerance;
    report.sufficient_tolerance = sufficient_tolerance;
    report.trivial_output = subject.trivial_output;
    report.compute = subject.arithmetic.format().dtype();
    report.judged = subject.judged as u64;
    report.unjudged = (subject.actual.len() - subject.judged) as u64;
    report.violations = tally.violations;
    report.max_ulp = tally.max_ulp;
    report.max_abs_error = tally.max_abs_error;
    report.worst = tally.worst.first().map(describe);
    report.worst_elements = inexact.map(describe).collect();
    report.first_violation = tally.span.as_ref().map(|[first, _]| describe(first));
    report.last_violation = tally.span.as_ref().map(|[_, last]| describe(last));
    report.grades = grades;
    report.histogram = Bucket::occupied_range(&tally.histogram);
    report.measures = measure(subject.expected, subject.actual, subject.judged, subject.simd);
    if tally.own.1 && verdict == Verdict::Fail {
        report.warnings.push(CUT_OFF.to_owned());
    }
    report.assumptions = assumptions;
    report
}

/// `exact`, and then each bounded grade.
fn outcomes(subject: &Subject, tally: &Tally, tolerance: Option<f64>) -> Vec<GradeOutcome> {
    let inexact = tally.inexact();
    let exact = GradeOutcome::new(Grade::Exact, inexact);
    let is_tolerated = tolerance.is_some_and(|share| tally.max_share <= share);
    // The steps of our own kernels are known, so their outputs need not show that they do the work.
    let may_be_trivial = inexact > 0 && subject.demand != Demand::Own;
    let bounded = subject.grades.iter().enumerate().map(|(index, &grade)| {
        let violations = tally.grades[index].violations;
        let mut outcome = GradeOutcome::new(grade, violations);
        outcome.too_wide = tally.grades[index].is_too_wide && !is_tolerated;
        outcome.trivial = may_be_trivial && violations == 0 && (subject.is_trivial)(index);
        outcome
    });
    [exact].into_iter().chain(bounded).collect()
}

/// Why an output with judged elements, none of which breaks the demand, does not pass.
fn doubt(subject: &Subject, tally: &Tally, grades: &[GradeOutcome]) -> Option<Doubt> {
    match subject.demand {
        Demand::Exact | Demand::MaxUlp(_) => None,
        Demand::Bounded(index) => {
            let enough = &grades[..=index + 1];
            if enough.iter().any(GradeOutcome::is_met) {
                None
            } else if enough.iter().any(|outcome| outcome.trivial && !outcome.too_wide) {
                Some(Doubt::Trivial)
            } else {
                Some(Doubt::TooWide)
            }
        }
        Demand::Own => (tally.inexact() > 0 && tally.own.1).then_some(Doubt::TooWide),
    }
}

/// A number of two digits that is above `share`, and at least a millionth.
fn two_digits_above(share: f64) -> f64 {
    let share = share.max(1e-6);
    let per_unit = libm::exp10(1.0 - libm::log10(share).floor()).round();
    ((share * per_unit).floor() + 1.0) / per_unit
}

const CUT_OFF: &str = "The kernel's own bound exceeds 1% of max(1, |y|) for some elements. They are held \
    to that 1%, since a larger error is wrong by any measure.";

/// Follows each assumption about the accuracy of exp, log or division.
pub const UNPUBLISHED: &str =
    "Neither vendor publishes this accuracy for the MLU370, MLU590 or Ascend 910B.";

/// The assumptions that every audit makes, after those of its operator.
pub fn common_assumptions() -> [String; 2] {
    [
        "The bounds are proved in Coq under these assumptions; the audit's own code is tested."
            .to_owned(),
        "The verdict covers this output for these inputs, not the kernel on other inputs or under \
         other timings."
            .to_owned(),
    ]
}
