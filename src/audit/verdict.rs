//! From a tally to a grade, a verdict and a report.

use tileproof_proofs::Arithmetic;
use tileproof_reference::Simd;
use tileproof_tensor::Format;

use super::measures::measure;
use super::options::Demand;
use super::tally::Tally;
use crate::report::{Bucket, JudgedElement};
use crate::{Grade, GradeOutcome, Report, Tensor, Verdict};

/// What was audited, and against what.
pub struct Subject<'a> {
    pub operator: &'static str,
    pub actual: &'a Tensor,
    pub expected: &'a Tensor,
    /// The first `judged` elements in row-major order were judged.
    pub judged: usize,
    pub format: Format,
    pub arithmetic: Arithmetic,
    pub simd: Simd,
    /// The operator's bounded grades, tightest first.
    pub grades: &'a [Grade],
    pub demand: Demand,
}

/// The report, with no diagnosis yet.
pub fn report(subject: &Subject, mut tally: Tally, assumptions: Vec<String>) -> Report {
    let exact = GradeOutcome { grade: Grade::Exact, violations: tally.inexact(), too_wide: false };
    let bounded = subject.grades.iter().zip(tally.grades).map(|(&grade, tally)| GradeOutcome {
        grade,
        violations: tally.violations,
        too_wide: tally.is_too_wide,
    });
    let grades: Vec<_> = [exact].into_iter().chain(bounded).collect();
    // An output with elements, none of them judged, has shown nothing.
    let is_vacuous = subject.judged == 0 && !subject.actual.is_empty();
    let best_met = grades.iter().position(GradeOutcome::is_met).filter(|_| !is_vacuous);
    let grade = match best_met {
        Some(best) => grades[best].grade,
        None if grades.iter().all(|outcome| outcome.violations > 0) => Grade::None,
        None => Grade::Undecided,
    };
    let (required, ulp_limit, is_met) = match subject.demand {
        Demand::Exact => (Some(Grade::Exact), None, best_met == Some(0)),
        Demand::Bounded(index) => {
            (Some(subject.grades[index]), None, best_met.is_some_and(|best| best <= index + 1))
        }
        Demand::MaxUlp(limit) => (None, Some(limit), !is_vacuous),
        Demand::Own => (None, None, !is_vacuous && (best_met == Some(0) || !tally.own.1)),
    };
    let verdict = match () {
        () if tally.violations > 0 => Verdict::Fail,
        () if is_met => Verdict::Pass,
        () => Verdict::Undecided,
    };

    tally.histogram[0] = subject.judged as u64 - tally.inexact();
    let describe = |seen| JudgedElement::new(seen, subject.actual.shape(), subject.format);
    let inexact = tally.worst.iter().filter(|seen| seen.ulp > 0.0);
    Report {
        operator: subject.operator,
        verdict,
        grade,
        required,
        ulp_limit,
        dtype: subject.format.dtype(),
        compute: subject.arithmetic.format().dtype(),
        shape: subject.actual.shape().to_vec(),
        judged: subject.judged as u64,
        unjudged: (subject.actual.len() - subject.judged) as u64,
        violations: tally.violations,
        max_ulp: tally.max_ulp,
        max_abs_error: tally.max_abs_error,
        worst: tally.worst.first().map(describe),
        worst_elements: inexact.map(describe).collect(),
        first_violation: tally.span.as_ref().map(|[first, _]| describe(first)),
        last_violation: tally.span.as_ref().map(|[_, last]| describe(last)),
        grades,
        histogram: Bucket::occupied_range(&tally.histogram),
        measures: measure(
            subject.expected,
            subject.actual,
            subject.judged,
            subject.format,
            subject.simd,
        ),
        failing_groups: Vec::new(),
        diagnosis: Vec::new(),
        warnings: (tally.own.1 && verdict == Verdict::Fail)
            .then(|| CUT_OFF.to_owned())
            .into_iter()
            .collect(),
        assumptions,
        survey: tally.survey.clone(),
    }
}

const CUT_OFF: &str = "The kernel's own bound exceeds 1% of max(1, |y|) for some elements. They are held \
    to that 1%, since a larger error is wrong by any measure.";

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
