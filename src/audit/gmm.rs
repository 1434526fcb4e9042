//! The audit of a grouped matmul.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tileproof_proofs::{Arithmetic, EpilogueBound, Scaled};
use tileproof_reference::gmm::{self, ESTIMATE_ERROR, Run};
use tileproof_tensor::{CheckedMatmul, Format};

use super::interval::{excess, is_same};
use super::judge::{Judge, is_too_wide};
use super::options::{Demand, check_actual};
use super::tally::Tally;
use super::verdict::{Subject, UNPUBLISHED, common_assumptions, report};
use crate::diagnosis::{self, Evidence};
use crate::report::{Place, Sheet};
use crate::{Activation, AuditOptions, Grade, GroupedMatmul, InputError, Report, Tensor, Verdict};

const GRADES: [Grade; 1] = [Grade::Bounded];

/// Judges `actual` as the result of `matmul`. Rows past the last group are not judged.
///
/// # Errors
/// If shapes or types disagree, the group list is invalid, or a setting is out of range.
pub fn audit_grouped_matmul(
    matmul: &GroupedMatmul,
    actual: &Tensor,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    Ok(audit_matmul(matmul, actual, options, None)?.0)
}

/// A kernel's own bound, given with its assumptions, decides the verdict in place of a grade. The
/// largest such bound is returned too.
pub fn audit_matmul(
    matmul: &GroupedMatmul,
    actual: &Tensor,
    options: &AuditOptions,
    own: Option<(EpilogueBound, Vec<String>)>,
) -> Result<(Report, f64), InputError> {
    let (own, own_assumptions) = own.unzip();
    let checked = CheckedMatmul::new(matmul)?;
    let (format, n) = (checked.out, checked.layout.n);
    check_actual(actual, &[checked.m, n], format)?;
    let demand = if own.is_some() { Demand::Own } else { options.demand(&GRADES)? };
    let arithmetic = options.arithmetic(format)?;

    let judge = Judge::new(
        format,
        arithmetic.format(),
        demand,
        GRADES.len(),
        Sheet::of_matrix(checked.grouped_rows(), n),
    );
    let audit = MatmulAudit {
        judge: &judge,
        matmul: &checked,
        actual,
        bound: EpilogueBound::new(arithmetic, checked.activation),
        own,
        largest: arithmetic.format().max_finite(),
        overflows: AtomicU64::new(0),
        needs_exact_values: arithmetic.format() == Format::F64,
    };
    let observe = |run: &Run| judge.with_tally(|tally| audit.judge_run(run, tally));
    let reference = gmm::grouped_matmul(&checked, &options.reference.0, &observe)?;
    let scaling_overflows = audit.overflows.into_inner();
    let (tally, violations) = judge.finish();

    let expected = &reference.output;
    let subject = Subject {
        operator: "grouped-matmul",
        actual,
        expected,
        judged: checked.grouped_rows() * n,
        format,
        arithmetic,
        grades: &GRADES,
        demand,
    };
    let particular = own_assumptions.unwrap_or_else(|| assumptions(&checked, arithmetic, options));
    let (assumptions, largest) = (particular.into_iter().chain(common_assumptions()), tally.own.0);
    let mut report = report(&subject, tally, assumptions.collect());
    report.warnings.extend(reference.overflow.map(|overflow| overflow.to_string()));
    if report.unjudged > 0 {
        report.warnings.push(format!(
            "The groups, read as {}, end at row {} of {}. The other rows were not judged.",
            matmul.group_list_type,
            checked.grouped_rows(),
            checked.m
        ));
    }
    if report.verdict == Verdict::Fail && scaling_overflows >= report.violations {
        report.diagnosis.push(format!(
            "Overflow fits: where the output is wrong, the scaled sum is infinite or beyond {}. \
             The usual formulas then give an infinity or NaN.",
            report.compute
        ));
    } else if report.verdict == Verdict::Fail && options.diagnoses {
        let violations = &violations;
        let evidence = Evidence { report: &report, expected, actual, violations, format, options };
        let overflows = reference.overflow.is_some();
        report.diagnosis = diagnosis::matmul::explain(&evidence, matmul, &checked, overflows);
    }
    Ok((report, largest))
}

/// The factors of z for result `i` of a run.
#[inline]
pub(crate) fn factors(run: &Run, i: usize) -> Scaled {
    Scaled { sum: run.sums[i], scale: run.scales[i].into(), token_scale: run.token_scale.into() }
}

struct MatmulAudit<'a> {
    judge: &'a Judge,
    matmul: &'a CheckedMatmul<'a>,
    actual: &'a Tensor,
    bound: EpilogueBound,
    own: Option<EpilogueBound>,
    /// The largest number of the compute type.
    largest: f64,
    /// Wrong results whose scaling leaves that range.
    overflows: AtomicU64,
    /// The bound is finer than the reference's estimates.
    needs_exact_values: bool,
}

impl MatmulAudit<'_> {
    fn judge_run(&self, run: &Run, tally: &mut Tally) {
        let (row, format) = (run.row, self.matmul.out);
        for (i, column) in (run.first_column..).take(run.sums.len()).enumerate() {
            let position = row * self.matmul.layout.n + column;
            let (mut value, actual) = (run.value(i), self.actual.get(position));
            let (y, factors) = (value.high, factors(run, i));
            let bound = || self.bound.at(factors);
            if self.needs_exact_values
                && !is_same(actual, value.rounded)
                && excess(value, actual, format) <= bound() + y.abs() * ESTIMATE_ERROR
            {
                let (activation, scale) = (self.matmul.activation, run.scales[i]);
                value = gmm::exact_value(run.sums[i], scale, run.token_scale, activation, format);
            }
            let scaled = factors.sum * factors.scale;
            if !is_same(actual, value.rounded)
                && scaled.abs().max((scaled * factors.token_scale).abs()) > self.largest
            {
                self.overflows.fetch_add(1, Relaxed);
            }
            let place = Place { position, row, column, order: [row, column] };
            let own = self.own.filter(|_| y.is_finite());
            let own = own.map_or(0.0, |own| tally.allow_own(own.at(factors), y));
            self.judge.judge(
                tally,
                place,
                value,
                actual,
                |grade| if grade == 0 { bound() } else { own },
            );

            let grade = &mut tally.grades[0];
            if !grade.is_too_wide && is_too_wide(self.bound.ceiling(factors), y) {
                grade.is_too_wide = is_too_wide(bound(), y);
            }
        }
    }
}

fn assumptions(
    matmul: &CheckedMatmul,
    arithmetic: Arithmetic,
    options: &AuditOptions,
) -> Vec<String> {
    let (compute, exp_ulp) = (arithmetic.format(), options.exp_ulp);
    let mut assumptions = vec![format!(
        "The kernel's integer sum is exact. It scales and applies `{}` in {compute} or better, \
         rounding to nearest with no overflow, and rounds once to {}.",
        matmul.activation, matmul.out
    )];
    let logistic = format!("exp is within {exp_ulp} ULP and its division within 2 ULP");
    let absolute =
        |function| format!("{function} is within an absolute {} ULP of 1", 5.0 + exp_ulp);
    let accuracy = match matmul.activation {
        Activation::None | Activation::Relu => None,
        Activation::Gelu => Some(absolute("erf")),
        Activation::GeluTanh => Some(format!("{logistic}, or its {}", absolute("tanh"))),
        _ => Some(logistic),
    };
    assumptions.extend(accuracy.map(|accuracy| format!("Its {accuracy}. {UNPUBLISHED}")));
    assumptions
}
