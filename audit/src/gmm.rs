//! The audit of a grouped matmul.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tileproof_bounds::{Arithmetic, EpilogueBound, Scaled};
use tileproof_reference::Simd;
use tileproof_reference::gmm::{self, ESTIMATE_ERROR, Run};
use tileproof_report::{Grade, Place, Report, Sheet, Verdict};
use tileproof_tensor::{
    Activation, CheckedMatmul, Format, Group, GroupListType, GroupedMatmul, InputError, Operand,
    Real, Tensor, with_real,
};

use super::diagnosis::{self, Evidence};
use super::factors::factors;
use super::interval::{excess, is_same};
use super::judge::{Judge, is_too_wide};
use super::options::{Demand, check_actual};
use super::tally::Tally;
use super::trivial::is_no_better_than_zeros;
use super::verdict::{Subject, UNPUBLISHED, common_assumptions, report};
use crate::AuditOptions;
use crate::violations::Violations;

pub(crate) const GRADES: &[Grade] = &[Grade::Bounded];
/// Elements are compared in SIMD, this many at a time, and only those that stand out are judged.
const SIFTED: usize = 256;

/// Judges `actual` as the result of `matmul`. Rows past the last group are not judged.
///
/// ```
/// # use tileproof_audit::{AuditOptions, audit_grouped_matmul};
/// # use tileproof_report::Verdict;
/// # use tileproof_tensor::{GroupedMatmul, Tensor, f16};
/// let (x, weight) = (Tensor::new(&[1, 2], vec![1_i8, 2])?, Tensor::new(&[1, 2, 1], vec![3_i8, 4])?);
/// let (counts, scale) = (Tensor::from(vec![1_i64]), Tensor::new(&[1, 1], vec![0.125_f32])?);
/// let matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
/// let without_gelu = Tensor::new(&[1, 1], vec![f16::from_f32(1.375)])?;
/// let report = audit_grouped_matmul(&matmul, &without_gelu, &AuditOptions::default())?;
/// assert_eq!(report.verdict, Verdict::Fail, "{report}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
    let format = checked.out;
    let n = checked.layout.n;
    check_actual(Operand::Actual, actual, &[checked.m, n], format.dtype())?;
    let demand =
        if own.is_some() { Demand::Own } else { options.demand(GRADES, Grade::Bounded)? };
    let arithmetic = options.arithmetic(format)?;

    let judge = Judge::new(
        format.dtype(),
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
        simd: options.reference.0.simd,
        largest: arithmetic.format().max_finite(),
        overflows: AtomicU64::new(0),
        needs_exact_values: arithmetic.format() == Format::F64,
    };
    let observe = |run: &Run| judge.with_tally(|tally| audit.judge_run(run, tally));
    let reference = gmm::grouped_matmul(&checked, &options.reference.0, &observe)?;
    let scaling_overflows = audit.overflows.into_inner();
    let (tally, violations) = judge.finish();

    let expected = &reference.output;
    let judged = checked.grouped_rows() * n;
    let largest_error = tally.max_abs_error;
    let subject = Subject {
        operator: "grouped-matmul",
        actual,
        expected,
        judged,
        arithmetic,
        simd: options.reference.0.simd,
        grades: GRADES,
        demand,
        tolerance: options.tolerance,
        trivial_output: "an output of zeros",
        is_trivial: &|_| is_no_better_than_zeros(expected, judged, largest_error),
    };
    let particular = own_assumptions.unwrap_or_else(|| assumptions(&checked, arithmetic, options));
    let assumptions = particular.into_iter().chain(common_assumptions());
    let largest = tally.own.0;
    let mut report = report(&subject, tally, assumptions.collect());
    report.warnings.extend(reference.overflow.map(|overflow| overflow.to_string()));
    describe_groups(&mut report, &checked.groups, matmul.group_list_type, violations);
    if report.verdict == Verdict::Fail && scaling_overflows >= report.violations {
        report.diagnosis.push(format!(
            "Overflow fits: where the output is wrong, the scaled sum is infinite or beyond {}. \
             The usual formulas then give an infinity or NaN.",
            report.compute
        ));
    } else if report.verdict == Verdict::Fail && options.diagnoses {
        let evidence = Evidence { report: &report, expected, actual, violations, format, options };
        let overflows = reference.overflow.is_some();
        report.diagnosis = diagnosis::matmul::explain(&evidence, matmul, &checked, overflows);
    }
    Ok((report, largest))
}

/// Adds to the report on a matrix where its groups lie, which of them fail, and whether rows are left over.
pub(crate) fn describe_groups(
    report: &mut Report,
    groups: &[Group],
    kind: GroupListType,
    violations: &Violations,
) {
    let n = report.survey.sheet.columns;
    report.survey.groups = groups.iter().map(|group| group.rows.start).collect();
    let fails = |group: &&Group| violations.count_in(group.rows.start * n..group.rows.end * n) > 0;
    report.failing_groups = groups.iter().filter(fails).map(|group| group.index).collect();
    if report.unjudged > 0 {
        report.warnings.push(format!(
            "The groups, read as {kind}, end at row {} of {}. The other rows were not judged.",
            report.survey.sheet.rows, report.shape[0]
        ));
    }
}

struct MatmulAudit<'a> {
    judge: &'a Judge,
    matmul: &'a CheckedMatmul<'a>,
    actual: &'a Tensor,
    bound: EpilogueBound,
    own: Option<EpilogueBound>,
    simd: Simd,
    /// The largest number of the compute type.
    largest: f64,
    /// Wrong results whose scaling leaves that range.
    overflows: AtomicU64,
    /// The bound is finer than the reference's estimates.
    needs_exact_values: bool,
}

impl MatmulAudit<'_> {
    fn judge_run(&self, run: &Run, tally: &mut Tally) {
        let len = run.sums.len();
        // Row 0 and column 0 hold the landmarks, which are recorded even if they are exact.
        if run.row == 0 {
            return (0..len).for_each(|i| self.judge_one(run, i, tally));
        }
        let may_be_too_wide = !tally.grades[0].is_too_wide;
        for start in (0..len).step_by(SIFTED) {
            let range = start..len.min(start + SIFTED);
            let mut marks = with_real!(self.matmul.out, T => self.sift::<T>(run, range, may_be_too_wide, tally.own));
            marks[0] |= u8::from(run.first_column + start == 0);
            let marked =
                marks.as_chunks::<8>().0.iter().enumerate().filter(|(_, eight)| **eight != [0; 8]);
            for i in marked.flat_map(|(n, _)| 8 * n..8 * n + 8).filter(|&i| marks[i] != 0) {
                self.judge_one(run, start + i, tally);
            }
        }
    }

    /// Marks the elements that are inexact, or whose bound may be too wide, or may change what is known of the
    /// kernel's own bounds: their largest, and whether any is too wide.
    fn sift<T: Real>(
        &self,
        run: &Run,
        range: Range<usize>,
        may_be_too_wide: bool,
        (largest, is_one_too_wide): (f64, bool),
    ) -> [u8; SIFTED] {
        let actual = &self.actual.values::<T>().unwrap_or_default()
            [run.row * self.matmul.layout.n + run.first_column..];
        let mut marks = [0; SIFTED];
        let bound = self.bound;
        let token_scale = run.token_scale.into();
        let actual = &actual[range.clone()];
        let scales = &run.scales[range.clone()];
        let [rounded, estimates, sums] =
            [run.rounded, run.estimates, run.sums].map(|all| &all[range.clone()]);
        self.simd.run(
            #[inline(always)]
            || {
                for (mark, (actual, &expected)) in marks.iter_mut().zip(actual.iter().zip(rounded))
                {
                    *mark = u8::from(actual.widen() != expected);
                }
                if let Some(own) = self.own {
                    for (mark, ((&sum, &scale), &y)) in
                        marks.iter_mut().zip(sums.iter().zip(scales).zip(estimates))
                    {
                        let ceiling = own.ceiling(Scaled { sum, scale: scale.into(), token_scale });
                        *mark |= u8::from(
                            (ceiling > largest) | !is_one_too_wide & is_too_wide(ceiling, y),
                        );
                    }
                }
                if may_be_too_wide {
                    for (mark, ((&sum, &scale), &y)) in
                        marks.iter_mut().zip(sums.iter().zip(scales).zip(estimates))
                    {
                        *mark |= u8::from(is_too_wide(
                            bound.ceiling(Scaled { sum, scale: scale.into(), token_scale }),
                            y,
                        ));
                    }
                }
            },
        );
        marks
    }

    fn judge_one(&self, run: &Run, i: usize, tally: &mut Tally) {
        let row = run.row;
        let column = run.first_column + i;
        let format = self.matmul.out;
        let position = row * self.matmul.layout.n + column;
        let mut value = run.value(i);
        let actual = self.actual.get(position);
        let y = value.high;
        let factors = factors(run, i);
        let bound = || self.bound.at(factors);
        if self.needs_exact_values
            && !is_same(actual, value.rounded)
            && excess(value, actual, format) <= bound() + y.abs() * ESTIMATE_ERROR
        {
            let activation = self.matmul.activation;
            let scale = run.scales[i];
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

fn assumptions(
    matmul: &CheckedMatmul,
    arithmetic: Arithmetic,
    options: &AuditOptions,
) -> Vec<String> {
    let compute = arithmetic.format();
    let exp_ulp = options.exp_ulp;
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
