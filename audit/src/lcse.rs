//! The audit of logcumsumexp.

use std::borrow::Cow;
use std::sync::OnceLock;

use tileproof_bounds::{Arithmetic, ScanBound, ScanOrder};
use tileproof_reference::Simd;
use tileproof_reference::lcse::{self, Observer, Run};
use tileproof_report::{Grade, Observation, Place, Report, Sheet, Verdict};
use tileproof_tensor::{Format, InputError, Lines, Operand, Real, Scan, Tensor, with_real};

use super::bulk::{Bulk, violates};
use super::diagnosis::{self, Evidence};
use super::judge::{Judge, is_too_wide};
use super::line_bounds::LineBounds;
use super::options::{Demand, check_actual};
use super::tally::Tally;
use super::trivial::ScanOutput;
use super::verdict::{Subject, UNPUBLISHED, common_assumptions, report};
use crate::AuditOptions;

pub(crate) const GRADES: &[Grade] = &[Grade::Tree, Grade::Serial];

/// Judges `actual` as the logcumsumexp of `input`.
///
/// ```
/// # use tileproof_audit::{AuditOptions, audit_logcumsumexp};
/// # use tileproof_report::Verdict;
/// # use tileproof_tensor::{Scan, Tensor};
/// let input = Tensor::from(vec![0.0_f32, 0.0]);
/// let actual = Tensor::from(vec![0.0, std::f32::consts::LN_2]);
/// let report = audit_logcumsumexp(&input, &actual, Scan::default(), &AuditOptions::default())?;
/// assert_eq!(report.verdict, Verdict::Pass, "{report}");
/// # Ok::<(), tileproof_tensor::InputError>(())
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
    /// What the bound rests on.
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
    check_actual(Operand::Actual, actual, input.shape(), format.dtype())?;
    let demand = if own.is_some() { Demand::Own } else { options.demand(GRADES, Grade::Tree)? };
    let arithmetic = options.arithmetic(format)?;

    let sheet = Sheet::of_scan(&lines);
    let judge = Judge::new(format.dtype(), arithmetic.format(), demand, GRADES.len(), sheet);
    let step_limit = match demand {
        Demand::Exact => Some(0.0),
        Demand::MaxUlp(limit) => Some(limit),
        Demand::Bounded(_) | Demand::Own => None,
    };
    // Where the bound is too wide, the size of each error decides.
    let widest = ScanBound::new(&arithmetic, ScanOrder::Tree, lines.len);
    let is_useful_tree = demand == Demand::Bounded(0) && !is_too_wide(widest.at(1.0), 1.0);
    let audit = ScanAudit {
        judge: &judge,
        lines,
        actual,
        format,
        arithmetic,
        own,
        simd: simd.filter(|_| own.is_none()),
        demand,
        step_limit,
        is_tree_enough: is_useful_tree || step_limit.is_some(),
        tree: LineBounds::new(lines, arithmetic, ScanOrder::Tree),
        serial: OnceLock::new(),
    };
    let observer = Observer {
        needs_double: arithmetic.format() == Format::F64,
        observe: &|run| judge.with_tally(|tally| audit.judge_run(run, tally)),
    };
    let expected = lcse::logcumsumexp(input, scan, &options.reference.0, Some(observer))?;
    let output = ScanOutput { input, expected: &expected, actual, lines, format };
    let is_trivial = |grade| output.is_trivial(|step, y| audit.bound(grade, step).at(y));
    let (tally, violations) = judge.finish();

    let subject = Subject {
        operator: "logcumsumexp",
        actual,
        expected: &expected,
        judged: actual.len(),
        arithmetic,
        simd: options.reference.0.simd,
        grades: GRADES,
        demand,
        tolerance: options.scan_tolerance(format, arithmetic.format()),
        trivial_output: "the running maximum",
        is_trivial: &is_trivial,
    };
    let particular =
        own.map_or_else(|| assumptions(arithmetic, format, options), |own| own.assumptions.clone());
    let assumptions = particular.into_iter().chain(common_assumptions());
    let largest = tally.own.0;
    let mut report = report(&subject, tally, assumptions.collect());
    if report.verdict == Verdict::Fail && options.diagnoses {
        let expected = &expected;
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
    demand: Demand,
    step_limit: Option<f64>,
    /// A run that is inside the tree bound, and any limit in steps, needs no more said of it.
    is_tree_enough: bool,
    tree: LineBounds,
    serial: OnceLock<LineBounds>,
}

impl ScanAudit<'_> {
    #[inline]
    fn bound(&self, grade: usize, step: usize) -> ScanBound {
        match GRADES[grade] {
            Grade::Tree => self.tree.at(self.lines.coordinate(step)),
            _ => ScanBound::new(&self.arithmetic, ScanOrder::Serial, self.lines.terms(step)),
        }
    }

    /// Where an element of a run lies. The first entry of its `order` is its step.
    #[inline]
    fn place(&self, run: &Run, i: usize) -> Place {
        let [row, column] = run.place(i);
        let step = self.lines.coordinate(column);
        Place { position: self.lines.position(row, step), row, column, order: [step, row] }
    }

    /// The same for each element in turn, with no division but at the start of a row.
    fn places(&self, run: &Run) -> impl Iterator<Item = Place> {
        let [down, along, apart] =
            if run.is_across { [1, 0, 1] } else { [0, 1, self.lines.stride] };
        (0..run.high.len()).step_by(run.row_len).flat_map(move |start| {
            let first = self.place(run, start);
            (0..run.row_len).map(move |i| {
                let row = first.row + i * down;
                let column = first.column + i * along;
                let order = [self.lines.coordinate(column), row];
                Place { position: first.position + i * apart, row, column, order }
            })
        })
    }

    fn judge_run(&self, run: &Run, tally: &mut Tally) {
        if !with_real!(self.format, T => self.judge_in_bulk::<T>(run, tally)) {
            self.judge_each(run, tally);
        }
        for (grade, tally) in tally.grades[..GRADES.len()].iter_mut().enumerate() {
            tally.is_too_wide = tally.is_too_wide || self.has_too_wide_bound(run, grade);
        }
    }

    fn judge_each(&self, run: &Run, tally: &mut Tally) {
        self.places(run).enumerate().for_each(|(i, place)| {
            let value = run.value(i);
            let position = place.position;
            let step = place.order[0];
            let own = self.own.filter(|_| value.high.is_finite()).map_or(0.0, |own| {
                tally.allow_own((own.at)(position, self.lines.terms(step), value.high), value.high)
            });
            let bound = |grade| {
                if grade < GRADES.len() { self.bound(grade, step).at(value.high) } else { own }
            };
            self.judge.judge(tally, place, value, self.actual.get(position), bound);
        });
    }

    /// Does nothing, and returns false, unless every error is finite.
    fn judge_in_bulk<T: Real>(&self, run: &Run, tally: &mut Tally) -> bool {
        let Some(simd) = self.simd else { return false };
        let actual = self.gather::<T>(run);
        let observe = |i: usize| {
            let place = self.place(run, i);
            let value = run.value(i);
            let bound = |grade| self.bound(grade, place.order[0]).at(value.high);
            self.judge.observe(place, value, actual[i].widen(), bound).0
        };
        let mut bulk = tally.bulk.take().unwrap_or_default();
        let is_taken = simd.run(
            #[inline(always)]
            || {
                self.tree.fill(run, &mut bulk.bounds[0]);
                if !bulk.measure(run, &actual)
                    || self.step_limit.is_some_and(|limit| !bulk.can_weigh_steps(limit))
                {
                    return false;
                }
                let mut is_plain = self.is_tree_enough && bulk.is_inside();
                if let Some(limit) = self.step_limit {
                    is_plain &= bulk.weigh_steps(limit);
                }
                if !is_plain {
                    self.grade_in_bulk(run, &actual, &mut bulk, tally);
                    self.record_violations(run, bulk.loads(), tally, &observe);
                }
                bulk.count(tally);
                bulk.survey(run, self.step_limit.map(|_| &self.lines), tally, &|tally, i| {
                    tally.show(&observe(i))
                });
                true
            },
        );
        tally.bulk = Some(bulk);
        is_taken
    }

    #[inline(always)]
    fn grade_in_bulk<T: Real>(&self, run: &Run, actual: &[T], bulk: &mut Bulk, tally: &mut Tally) {
        let serial = self
            .serial
            .get_or_init(|| LineBounds::new(self.lines, self.arithmetic, ScanOrder::Serial));
        serial.fill(run, &mut bulk.bounds[1]);
        bulk.grade(run, actual, tally);
        match self.demand {
            Demand::Bounded(grade) => bulk.weigh_errors(grade),
            _ => bulk.take_distances(run, actual),
        }
        tally.max_share = tally.max_share.max(bulk.max_share(run));
    }

    #[inline(always)]
    fn record_violations(
        &self,
        run: &Run,
        loads: &[u32],
        tally: &mut Tally,
        observe: &dyn Fn(usize) -> Observation,
    ) {
        if !loads.iter().fold(false, |any, &load| any | violates(load)) {
            return;
        }
        // Elements that follow one another in the run, and in the tensor.
        let [first, last] = [0, loads.len() - 1].map(|i| self.place(run, i).position);
        let adjacent = match () {
            () if last - first == loads.len() - 1 => loads.len(),
            () if run.is_across => run.row_len,
            () => 1,
        };
        for (position, loads) in (first..).step_by(self.lines.stride).zip(loads.chunks(adjacent)) {
            tally.violations += self.judge.violations.insert_where(position, loads, violates);
        }
        // Within a row, the order of elements only rises or only falls.
        let mut span: Option<[([usize; 2], usize); 2]> = None;
        for (row, loads) in loads.chunks(run.row_len).enumerate() {
            let ends = [
                loads.iter().position(|&load| violates(load)),
                loads.iter().rposition(|&load| violates(load)),
            ];
            for at in ends.into_iter().flatten() {
                let [down, along] = if run.is_across { [at, row] } else { [row, at] };
                let end = (
                    [self.lines.coordinate(run.coordinate + along), run.line + down],
                    row * run.row_len + at,
                );
                span = Some(span.map_or([end; 2], |[least, most]| [least.min(end), most.max(end)]));
            }
        }
        span.into_iter().flatten().for_each(|(_, i)| tally.widen_span(&observe(i)));
    }

    /// The kernel's results where the run lies.
    fn gather<T: Real>(&self, run: &Run) -> Cow<'_, [T]> {
        let all = self.actual.values::<T>().unwrap_or_default();
        let len = run.high.len();
        let [first, last] = [0, len - 1].map(|i| self.place(run, i).position);
        let stride = self.lines.stride;
        if last - first == len - 1 {
            return Cow::Borrowed(&all[first..=last]);
        }
        let rows = all[first..=last].chunks(stride);
        let mut gathered = Vec::with_capacity(len);
        if run.is_across {
            rows.for_each(|row| gathered.extend_from_slice(&row[..run.row_len]));
        } else {
            gathered.extend(rows.map(|row| row[0]));
        }
        Cow::Owned(gathered)
    }

    fn has_too_wide_bound(&self, run: &Run, grade: usize) -> bool {
        let step = |i| self.lines.coordinate(run.place(i)[1]);
        // Bounds grow along a line, and are widest for their result where |y| = 1.
        let widest = self.bound(grade, step(0).max(step(run.high.len() - 1)));
        is_too_wide(widest.at(1.0), 1.0)
            && run.high.iter().enumerate().any(|(i, &y)| {
                y.is_finite()
                    && is_too_wide(widest.at(y), y)
                    && is_too_wide(self.bound(grade, step(i)).at(y), y)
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
    use tileproof_report::Provenance;

    use super::*;
    use crate::{ReferenceOptions, logcumsumexp};

    #[test]
    fn bulk_takes_in_no_wrong_special_value() {
        let specials =
            [0.0, -0.0, 1.0, -1e-40, 3e38, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        let pairs = specials.into_iter().flat_map(|x| specials.map(|y| (x, y)));
        for ((x, y), max_ulp) in
            pairs.flat_map(|pair| [None, Some(0.0), Some(9.0)].map(|limit| (pair, limit)))
        {
            let options = AuditOptions { max_ulp, diagnoses: false, ..Default::default() };
            let [input, actual] =
                [x, y].map(|value| Tensor::new(&[100, 1], vec![value; 100]).unwrap());
            let json = |simd| {
                audit_with(&input, &actual, Scan::along(1), &options, None, simd)
                    .unwrap()
                    .0
                    .to_json()
            };
            assert!(Simd::available().all(|simd| json(Some(simd)) == json(None)), "{y} for {x}");
        }
    }

    #[test]
    fn taking_runs_in_bulk_changes_no_report() {
        let mut random = fastrand::Rng::with_seed(4);
        let shapes: [&[usize]; 8] = [
            &[1, 140_000],
            &[700, 15],
            &[3, 9000],
            &[5, 40, 300],
            &[2, 3000, 3],
            &[1500, 600],
            &[900, 3, 2],
            &[1, 70_000, 2],
        ];
        let cases = shapes.into_iter().flat_map(|shape| (0..6).map(move |case| (shape, case)));
        // Each case comes once with no limit in ULP, and once with one.
        let limited = cases.clone().zip((0..5).cycle());
        for ((shape, case), limit) in cases.map(|case| (case, usize::MAX)).chain(limited) {
            let format =
                [Format::F32, Format::F64, Format::F32, Format::BF16, Format::F32, Format::F16]
                    [case];
            let scan = Scan::along(1).reverse(random.bool()).exclusive(random.bool());
            let typed = |values: Vec<f64>| {
                with_real!(format, T => Tensor::new(shape, values.into_iter().map(T::nearest).collect())).unwrap()
            };
            // Masked and huge inputs leave gaps in the first tier's runs.
            let rare = [f64::NEG_INFINITY, -1e9, 700.0, f64::NAN];
            let mut draw = |_| match rare.get(random.usize(..20_000)).filter(|_| case == 4) {
                Some(&rare) => rare,
                None => 6.0 * random.f64() - 5.0,
            };
            let input = typed((0..shape.iter().product::<usize>()).map(&mut draw).collect());
            let exact = logcumsumexp(&input, scan, &ReferenceOptions::default()).unwrap();
            let spoiled = (case == 2).then(|| random.usize(..input.len()));
            let roughness = [1.0, 1.0, 40.0, 3000.0][random.usize(..4)];
            let erring = |at| {
                let size =
                    if spoiled == Some(at) { 1e4 } else { 4.0 * roughness * random.f64().powi(3) };
                exact.get(at)
                    + format.unit_roundoff() * size * if random.bool() { 1.0 } else { -1.0 }
            };
            let actual = typed((0..input.len()).map(erring).collect());
            let options = AuditOptions {
                max_ulp: [0.0, 1.0, 2.5, 40.0, 1e9].get(limit).copied(),
                compute: (case == 3 || case == 5).then_some(format.dtype()),
                require: (limit == usize::MAX && random.bool()).then_some(Grade::Serial),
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
