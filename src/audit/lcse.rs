//! The audit of logcumsumexp.

use tileproof_proofs::{Arithmetic, ScanBound, ScanOrder};
use tileproof_reference::lcse::{self, Observer, Run};
use tileproof_tensor::{Format, Lines};

use super::judge::{Judge, is_too_wide};
use super::options::{Demand, check_actual};
use super::tally::Tally;
use super::verdict::{Subject, UNPUBLISHED, common_assumptions, report};
use crate::diagnosis::{self, Evidence};
use crate::report::{Place, Sheet};
use crate::{AuditOptions, Grade, InputError, Report, Scan, Tensor, Verdict};

const GRADES: [Grade; 2] = [Grade::Tree, Grade::Serial];
const ORDERS: [ScanOrder; 2] = [ScanOrder::Tree, ScanOrder::Serial];

/// Judges `actual` as the logcumsumexp of `input`. See the [crate] page for an example.
///
/// # Errors
/// If the two differ in shape or type, the input holds integers or lacks the scan's dimension,
/// or a setting is out of range.
pub fn audit_logcumsumexp(
    input: &Tensor,
    actual: &Tensor,
    scan: Scan,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    Ok(audit_scan(input, actual, scan, options, None)?.0)
}

/// The bound of one launch, which then decides the verdict in place of a grade.
pub struct OwnBound<'a> {
    /// E from a row-major position, the number of terms there, and the finite exact result.
    pub at: &'a (dyn Fn(usize, usize, f64) -> f64 + Sync),
    pub assumptions: Vec<String>,
}

/// Also returns the largest of the own bounds.
pub fn audit_scan(
    input: &Tensor,
    actual: &Tensor,
    scan: Scan,
    options: &AuditOptions,
    own: Option<&OwnBound>,
) -> Result<(Report, f64), InputError> {
    let (lines, format) = lcse::check(input, scan)?;
    check_actual(actual, input.shape(), format)?;
    let demand = if own.is_some() { Demand::Own } else { options.demand(&GRADES)? };
    let arithmetic = options.arithmetic(format)?;

    let sheet = Sheet::of_scan(&lines);
    let judge = Judge::new(format, arithmetic.format(), demand, GRADES.len(), sheet);
    let audit = ScanAudit { judge: &judge, lines, actual, arithmetic, own };
    let observer = Observer {
        needs_double: arithmetic.format() == Format::F64,
        observe: &|run| judge.with_tally(|tally| audit.judge_run(run, tally)),
    };
    let expected = lcse::logcumsumexp(input, scan, &options.reference.0, Some(observer))?;
    let (tally, violations) = judge.finish();

    let subject = Subject {
        operator: "logcumsumexp",
        actual,
        expected: &expected,
        judged: actual.len(),
        format,
        arithmetic,
        grades: &GRADES,
        demand,
    };
    let particular =
        own.map_or_else(|| assumptions(arithmetic, format, options), |own| own.assumptions.clone());
    let (assumptions, largest) = (particular.into_iter().chain(common_assumptions()), tally.own.0);
    let mut report = report(&subject, tally, assumptions.collect());
    if report.verdict == Verdict::Fail && options.diagnoses {
        let (expected, violations) = (&expected, &violations);
        let evidence = Evidence { report: &report, expected, actual, violations, format, options };
        report.diagnosis = diagnosis::scan::explain(&evidence, input, lines);
    }
    Ok((report, largest))
}

struct ScanAudit<'a> {
    judge: &'a Judge,
    lines: Lines,
    actual: &'a Tensor,
    arithmetic: Arithmetic,
    own: Option<&'a OwnBound<'a>>,
}

impl ScanAudit<'_> {
    #[inline]
    fn bound(&self, grade: usize, step: usize) -> ScanBound {
        ScanBound::new(&self.arithmetic, ORDERS[grade], self.lines.terms(step))
    }

    fn judge_run(&self, run: &Run, tally: &mut Tally) {
        let (lines, row) = (&self.lines, run.line);
        let mut position = lines.position(row, run.first_step);
        for (step, value) in (run.first_step..).zip(run.values()) {
            let place = Place { position, row, column: lines.coordinate(step), order: [step, row] };
            let own = self.own.filter(|_| value.high.is_finite()).map_or(0.0, |own| {
                tally.allow_own((own.at)(position, lines.terms(step), value.high), value.high)
            });
            let bound = |grade| {
                if grade < GRADES.len() { self.bound(grade, step).at(value.high) } else { own }
            };
            self.judge.judge(tally, place, value, self.actual.get(position), bound);
            position = position.wrapping_add_signed(lines.advance());
        }
        for (grade, tally) in tally.grades.iter_mut().enumerate() {
            tally.is_too_wide = tally.is_too_wide || self.has_too_wide_bound(run, grade);
        }
    }

    fn has_too_wide_bound(&self, run: &Run, grade: usize) -> bool {
        // Bounds grow along a line, and are widest for their result where |y| = 1.
        let widest = self.bound(grade, run.first_step + run.values().len() - 1);
        is_too_wide(widest.at(1.0), 1.0)
            && (run.first_step..).zip(run.values()).any(|(step, value)| {
                let y = value.high;
                y.is_finite()
                    && is_too_wide(widest.at(y), y)
                    && is_too_wide(self.bound(grade, step).at(y), y)
            })
    }
}

fn assumptions(arithmetic: Arithmetic, data: Format, options: &AuditOptions) -> Vec<String> {
    vec![
        format!(
            "The kernel computes in {} or better, rounding to nearest, and rounds once to {data}.",
            arithmetic.format()
        ),
        format!(
            "Its exp is within {} ULP and its log within {} ULP. {UNPUBLISHED}",
            options.exp_ulp, options.log_ulp
        ),
        format!(
            "It merges prefixes by log-add-exp, or by sums shifted by their own maximum{}.",
            if arithmetic.format() == Format::F16 { " in which no exp underflows" } else { "" }
        ),
    ]
}
