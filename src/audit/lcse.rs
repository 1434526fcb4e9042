//! The audit of logcumsumexp.

use tileproof_proofs::{Arithmetic, ScanBound, ScanOrder};
use tileproof_reference::Simd;
use tileproof_reference::lcse::{self, Observer, Run};
use tileproof_tensor::{Format, Lines, Real, with_real};

use super::judge::{Judge, is_too_wide};
use super::options::{Demand, check_actual};
use super::tally::Tally;
use super::verdict::{Subject, UNPUBLISHED, common_assumptions, report};
use crate::diagnosis::{self, Evidence};
use crate::report::{Place, Sheet};
use crate::{AuditOptions, Grade, InputError, Report, Scan, Tensor, Verdict};

const GRADES: [Grade; 2] = [Grade::Tree, Grade::Serial];
const ORDERS: [ScanOrder; 2] = [ScanOrder::Tree, ScanOrder::Serial];
/// Past this many terms, a bound changes little along a run.
const TABLED_TERMS: usize = 1 << 13;

/// Judges `actual` as the logcumsumexp of `input`. See the [crate] page for an example.
///
/// ```
/// # use tileproof::{AuditOptions, Scan, Tensor, Verdict, audit_logcumsumexp};
/// let input = Tensor::from(vec![0.0_f32, 0.0]);
/// let actual = Tensor::from(vec![0.0, std::f32::consts::LN_2]);
/// let report = audit_logcumsumexp(&input, &actual, Scan::default(), &AuditOptions::default())?;
/// assert_eq!(report.verdict, Verdict::Pass, "{report}");
/// # Ok::<(), tileproof::InputError>(())
/// ```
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
    audit_with(input, actual, scan, options, own, Some(options.reference.0.simd))
}

/// With no `simd`, each element is judged alone. That changes only the cost.
fn audit_with(
    input: &Tensor,
    actual: &Tensor,
    scan: Scan,
    options: &AuditOptions,
    own: Option<&OwnBound>,
    simd: Option<Simd>,
) -> Result<(Report, f64), InputError> {
    let (lines, format) = lcse::check(input, scan)?;
    check_actual(actual, input.shape(), format)?;
    let demand = if own.is_some() { Demand::Own } else { options.demand(&GRADES)? };
    let arithmetic = options.arithmetic(format)?;

    let sheet = Sheet::of_scan(&lines);
    let judge = Judge::new(format, arithmetic.format(), demand, GRADES.len(), sheet);
    let tabled = (0..=lines.len.min(TABLED_TERMS))
        .map(|terms| ScanBound::new(&arithmetic, ORDERS[0], terms));
    let simd = simd.filter(|_| matches!(demand, Demand::Bounded(0)));
    let audit = ScanAudit {
        judge: &judge,
        lines,
        actual,
        format,
        arithmetic,
        own,
        simd,
        tightest: tabled.collect(),
    };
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
        simd: options.reference.0.simd,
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
    format: Format,
    arithmetic: Arithmetic,
    own: Option<&'a OwnBound<'a>>,
    /// Set if runs may be taken in bulk.
    simd: Option<Simd>,
    /// The bound of the first grade, by the number of terms.
    tightest: Vec<ScanBound>,
}

impl ScanAudit<'_> {
    #[inline]
    fn bound(&self, grade: usize, step: usize) -> ScanBound {
        let terms = self.lines.terms(step);
        let tabled = self.tightest.get(terms).filter(|_| grade == 0).copied();
        tabled.unwrap_or_else(|| ScanBound::new(&self.arithmetic, ORDERS[grade], terms))
    }

    /// Where each element of a run lies. The first entry of its `order` is its step.
    #[inline]
    fn places(&self, run: &Run) -> impl Fn(usize) -> Place + use<> {
        let (lines, line, coordinate) = (self.lines, run.line, run.coordinate);
        let first = lines.position(line, lines.coordinate(coordinate));
        let [down, along, apart] = if run.is_across { [1, 0, 1] } else { [0, 1, lines.stride] };
        move |i| {
            let (row, column) = (line + i * down, coordinate + i * along);
            Place {
                position: first + i * apart,
                row,
                column,
                order: [lines.coordinate(column), row],
            }
        }
    }

    fn judge_run(&self, run: &Run, tally: &mut Tally) {
        if !with_real!(self.format, T => self.judge_in_bulk::<T>(run, tally)) {
            self.judge_each(run, tally);
        }
        for (grade, tally) in tally.grades.iter_mut().enumerate() {
            tally.is_too_wide = tally.is_too_wide || self.has_too_wide_bound(run, grade);
        }
    }

    fn judge_each(&self, run: &Run, tally: &mut Tally) {
        for (i, place) in (0..run.high.len()).map(self.places(run)).enumerate() {
            let (value, position, step) = (run.value(i), place.position, place.order[0]);
            let own = self.own.filter(|_| value.high.is_finite()).map_or(0.0, |own| {
                tally.allow_own((own.at)(position, self.lines.terms(step), value.high), value.high)
            });
            let bound = |grade| {
                if grade < GRADES.len() { self.bound(grade, step).at(value.high) } else { own }
            };
            self.judge.judge(tally, place, value, self.actual.get(position), bound);
        }
    }

    /// Does nothing, and returns false, unless every element is inside the tightest bound.
    fn judge_in_bulk<T: Real>(&self, run: &Run, tally: &mut Tally) -> bool {
        let Some(simd) = self.simd.filter(|_| run.is_across || self.lines.stride == 1) else {
            return false;
        };
        let (place, len) = (self.places(run), run.high.len());
        let actual = &self.actual.values::<T>().unwrap_or_default()[place(0).position..][..len];
        let first_step = place(0).order[0].min(place(len - 1).order[0]);
        let tabled =
            self.tightest.get(self.lines.terms(first_step)..).and_then(|rest| rest.get(..len));
        let show = |tally: &mut Tally, i: usize| {
            let (place, value) = (place(i), run.value(i));
            let bound = |grade| self.bound(grade, place.order[0]).at(value.high);
            tally.show(&self.judge.observe(place, value, actual[i].widen(), bound).0);
        };
        let mut loads = std::mem::take(&mut tally.loads);
        loads.ceilings.resize(len, 0.0);
        let is_inside = simd.run(
            #[inline(always)]
            || {
                let slots = loads.ceilings.iter_mut().zip(run.high);
                match tabled.filter(|_| !run.is_across) {
                    Some(bounds) if self.lines.reverse => slots
                        .zip(bounds.iter().rev())
                        .for_each(|((slot, &y), bound)| *slot = bound.at(y)),
                    Some(bounds) => {
                        slots.zip(bounds).for_each(|((slot, &y), bound)| *slot = bound.at(y))
                    }
                    None => {
                        let least = self.bound(0, first_step);
                        slots.for_each(|(slot, &y)| *slot = least.at(y));
                    }
                }
                let is_inside = loads.measure(run, actual);
                if is_inside {
                    loads.count(tally);
                    loads.show_notable(run, tally, &show);
                }
                is_inside
            },
        );
        tally.loads = loads;
        is_inside
    }

    fn has_too_wide_bound(&self, run: &Run, grade: usize) -> bool {
        let (place, len) = (self.places(run), run.high.len());
        // Bounds grow along a line, and are widest for their result where |y| = 1.
        let widest = self.bound(grade, place(0).order[0].max(place(len - 1).order[0]));
        is_too_wide(widest.at(1.0), 1.0)
            && run.high.iter().enumerate().any(|(i, &y)| {
                y.is_finite()
                    && is_too_wide(widest.at(y), y)
                    && is_too_wide(self.bound(grade, place(i).order[0]).at(y), y)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Provenance, ReferenceOptions, logcumsumexp};

    #[test]
    fn taking_runs_in_bulk_changes_no_report() {
        let mut random = fastrand::Rng::with_seed(4);
        let shapes: [&[usize]; 6] =
            [&[1, 70_000], &[700, 15], &[3, 9000], &[5, 40, 300], &[2, 3000, 3], &[1500, 600]];
        for (shape, case) in
            shapes.into_iter().flat_map(|shape| (0..4).map(move |case| (shape, case)))
        {
            let format = [Format::F32, Format::F64, Format::F32, Format::BF16][case];
            let scan = Scan::along(1).reverse(random.bool()).exclusive(random.bool());
            let typed = |values: Vec<f64>| {
                with_real!(format, T => Tensor::new(shape, values.into_iter().map(T::nearest).collect())).unwrap()
            };
            let input = typed(
                (0..shape.iter().product()).map(|_: usize| 6.0 * random.f64() - 5.0).collect(),
            );
            let exact = logcumsumexp(&input, scan, &ReferenceOptions::default()).unwrap();
            let spoiled = (case == 2).then(|| random.usize(..input.len()));
            let erring = |at| {
                let size = if spoiled == Some(at) { 1e4 } else { 4.0 * random.f64().powi(3) };
                exact.get(at)
                    + format.unit_roundoff() * size * if random.bool() { 1.0 } else { -1.0 }
            };
            let actual = typed((0..input.len()).map(erring).collect());
            let options = AuditOptions {
                compute: (case == 3).then_some(format.dtype()),
                diagnoses: false,
                ..Default::default()
            };
            let shown = |simd| {
                let (report, _) = audit_with(&input, &actual, scan, &options, None, simd).unwrap();
                (report.to_json(), report.survey.map.clone(), report.to_html(&Provenance::new("")))
            };
            let alone = shown(None);
            for simd in Simd::available() {
                assert!(shown(Some(simd)) == alone, "{format} {shape:?} {scan:?} {simd}");
            }
        }
    }
}
