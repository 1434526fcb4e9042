//! Hypotheses about all of a matmul's output. Most are another matmul, which the output must pass.

use std::borrow::Cow;
use std::ops::Range;

use tileproof_bounds::{EpilogueBound, Scaled};
use tileproof_reference::gmm::{self, Run};
use tileproof_reference::{Options, Value};
use tileproof_tensor::{
    Activation, CheckedMatmul, DType, Format, Group, GroupListType, GroupedMatmul, Lines,
    WeightFormat,
};

use super::mistake::{Mistake, other_format};
use super::model::Model;
use super::sample::FailingGroup;
use crate::diagnosis::Evidence;
use crate::diagnosis::common::{ENOUGH_TO_TELL, TRUNCATION};
use crate::factors::factors;
use crate::interval::{excess, is_inside, is_same, is_truncation};

pub struct Trial<'a> {
    pub evidence: &'a Evidence<'a>,
    pub matmul: &'a CheckedMatmul<'a>,
    pub model: &'a Model<'a>,
    pub failing: &'a [FailingGroup<'a>],
}

impl Trial<'_> {
    /// Whether `test(run, i, position)` holds for every element of `other`.
    pub fn all_elements(
        &self,
        other: &CheckedMatmul,
        test: impl Fn(&Run, usize, usize) -> bool + Sync,
    ) -> bool {
        gmm::all_runs(other, &Options::default(), &|run| {
            let start = run.row * other.layout.n + run.first_column;
            (0..run.sums.len()).all(|i| test(run, i, start + i))
        })
    }

    pub fn failing_groups_alone(&self) -> CheckedMatmul<'_> {
        let groups = self.failing.iter().map(|failing| failing.group.clone()).collect();
        CheckedMatmul { groups, ..self.matmul.borrowed() }
    }

    /// Whether `other`, which makes `mistake`, fits. A sample rules most out at little cost.
    fn fits_with(&self, mistake: &Mistake, other: &CheckedMatmul) -> bool {
        let is_plausible = self.failing.first().is_some_and(|failing| {
            failing
                .sample()
                .wrong
                .iter()
                .all(|cell| mistake.explains(self.model, failing.group, cell))
        });
        is_plausible && self.fits(other)
    }

    fn bound(&self, activation: Activation, compute: Format) -> EpilogueBound {
        EpilogueBound::new(self.evidence.arithmetic(compute), activation)
    }

    fn is_near(
        &self,
        position: usize,
        value: Value,
        bound: &EpilogueBound,
        factors: Scaled,
    ) -> bool {
        let excess = excess(value, self.evidence.actual.get(position), self.evidence.format);
        excess == 0.0 || is_inside(excess, bound.at(factors))
    }

    fn fits_in(&self, other: &CheckedMatmul, compute: Format) -> bool {
        let bound = self.bound(other.activation, compute);
        self.all_elements(other, |run, i, at| {
            self.is_near(at, run.value(i), &bound, factors(run, i))
        })
    }

    fn compute(&self) -> Format {
        self.evidence.report.compute.format().unwrap_or(Format::F32)
    }

    fn fits(&self, other: &CheckedMatmul) -> bool {
        self.fits_in(other, self.compute())
    }

    pub fn dropped_operands(&self) -> Vec<String> {
        let matmul = self.matmul;
        let variants = [
            ("bias", Mistake::NoBias, CheckedMatmul { bias: None, ..matmul.borrowed() }),
            (
                "per-token scale",
                Mistake::NoTokenScale,
                CheckedMatmul { pertoken_scale: None, ..matmul.borrowed() },
            ),
        ];
        let fitting = variants.iter().filter(|(_, mistake, other)| self.fits_with(mistake, other));
        fitting
            .map(|(name, ..)| format!("A missing {name} fits: the output is right without it."))
            .collect()
    }

    pub fn other_activation(&self) -> Vec<String> {
        let own = self.matmul.activation;
        let fits = |&&activation: &&Activation| {
            let other = CheckedMatmul { activation, ..self.matmul.borrowed() };
            activation != own && self.fits_with(&Mistake::Activation(activation), &other)
        };
        let describe = |other| {
            format!("Another activation fits: the output is right for `{other}`, not `{own}`.")
        };
        Activation::ALL.iter().filter(fits).map(describe).collect()
    }

    pub fn other_group_list(&self, given: &GroupedMatmul) -> Option<String> {
        let list = given.group_list.to_dtype(DType::I64).ok()?;
        let own = given.group_list_type;
        let m = self.matmul.m;
        let other = match own {
            GroupListType::Counts => GroupListType::Cumulative,
            GroupListType::Cumulative => GroupListType::Counts,
            _ => return None,
        };
        let list = list.values::<i64>()?;
        let fits = |never_goes_back| {
            let other = CheckedMatmul {
                groups: misread(list, other, m, never_goes_back),
                ..self.matmul.borrowed()
            };
            // Rows that the kernel's reading never reaches must look unwritten.
            let actual = self.evidence.actual;
            let reached = other.grouped_rows() * other.layout.n;
            let mut unreached = reached..self.evidence.judged();
            let is_blank =
                unreached.all(|position| is_same(actual.get(position), actual.get(reached)));
            reached > 0 && is_blank && self.fits(&other)
        };
        (fits(false) || fits(true)).then(|| {
            format!(
                "A group list of the other kind fits: the output is right if the list is read as \
                 `{other}`, not `{own}`."
            )
        })
    }

    pub fn other_weight_format(&self) -> Option<String> {
        let layout = other_format(self.model)?;
        let weight = self.matmul.weight.get(..layout.storage_shape().iter().product())?;
        let other =
            CheckedMatmul { layout, weight: Cow::Borrowed(weight), ..self.matmul.borrowed() };
        let fits = self.fits_with(&Mistake::WeightFormat, &other);
        fits.then(|| other_format_fits(self.matmul.layout.format).to_owned())
    }

    pub fn other_cast(&self) -> Option<String> {
        let evidence = self.evidence;
        let format = self.evidence.format;
        let is_clamped = |position| {
            let expected = evidence.expected.get(position);
            expected.is_infinite()
                && evidence.actual.get(position) == format.max_finite().copysign(expected)
        };
        if evidence.violations.all(is_clamped) {
            return Some(format!(
                "A saturating cast fits: results beyond {format} become its largest number, not \
                 infinity."
            ));
        }
        let bound = self.bound(self.matmul.activation, evidence.model_format());
        let is_truncated = |run: &Run, i: usize, position| {
            let fits = |bound| {
                is_truncation(run.estimates[i], bound, evidence.actual.get(position), format)
            };
            fits(0.0) || fits(bound.at(factors(run, i)))
        };
        (evidence.report.violations >= ENOUGH_TO_TELL
            && self.all_elements(&self.failing_groups_alone(), is_truncated))
        .then(|| TRUNCATION.to_owned())
    }

    /// Every violation is where the sum leaves `i32`.
    pub fn overflowed_sums(&self) -> Option<String> {
        let activation = self.matmul.activation;
        let format = self.matmul.out;
        let bound = self.bound(activation, self.compute());
        let all_violations = |test: &(dyn Fn(&Run, usize, usize) -> bool + Sync)| {
            let violations = self.evidence.violations;
            self.all_elements(self.matmul, |run, i, at| {
                !violations.contains(at) || test(run, i, at)
            })
        };
        let narrows_by = |narrow: fn(f64) -> i32| {
            all_violations(&|run, i, position| {
                let sum = narrow(run.sums[i]).into();
                let value =
                    gmm::exact_value(sum, run.scales[i], run.token_scale, activation, format);
                self.is_near(position, value, &bound, Scaled { sum, ..factors(run, i) })
            })
        };
        let behaviour = match () {
            () if narrows_by(|sum| sum as i64 as i32) => ", and the output fits a sum that wraps",
            () if narrows_by(|sum| sum as i32) => ", and the output fits a sum that saturates",
            () if all_violations(&|run, i, _| f64::from(run.sums[i] as i32) != run.sums[i]) => "",
            () => return None,
        };
        Some(format!("Every violation is where the integer sum leaves int32{behaviour}."))
    }

    /// The bound in 16 bits is wide, so the errors must also look like rounding: common, mostly
    /// small, and to both sides.
    pub fn epilogue_in_storage_type(&self) -> Option<String> {
        let report = self.evidence.report;
        let format = self.evidence.format;
        let rows: usize = self.failing.iter().map(|failing| failing.group.rows.len()).sum();
        let elements = (rows * self.matmul.layout.n) as u64;
        let is_widespread = report.violations >= ENOUGH_TO_TELL.max(elements / 20);
        let far_off: u64 = report.histogram.iter().skip(2).map(|bucket| bucket.count).sum();

        let cells = &self.failing.iter().max_by_key(|failing| failing.violations)?.sample().wrong;
        let too_large =
            cells.iter().filter(|cell| cell.actual.abs() > self.model.exact(cell).abs());
        let too_large = too_large.count();
        let is_two_sided = too_large.min(cells.len() - too_large) >= (cells.len() / 5).max(4);

        let is_noise = is_widespread && far_off * 2 <= elements && is_two_sided;
        (is_noise && self.fits_in(self.matmul, format)).then(|| {
            format!(
                "An epilogue in the storage type may be the cause: the errors are of the size that \
                 scaling and activating in {format} makes, though a small fault would look the \
                 same. Keep f32 until the final cast."
            )
        })
    }

    pub fn stale_tail(&self, rows: &Lines) -> Option<String> {
        let start = self.evidence.index(self.evidence.wrong_tails(rows)?);
        Some(format!(
            "From {start} on, each failing row is wrong to its end, and the rest is right: that \
             part is unwritten, or computed from the wrong operands."
        ))
    }
}

/// What it means that the output is right if the weight is not in its `own` format.
pub fn other_format_fits(own: WeightFormat) -> &'static str {
    match own {
        WeightFormat::Nz => {
            "NZ read as ND fits: the kernel takes the NZ weight for a row-major one."
        }
        _ => {
            "The output is right if the weight is NZ. Either the file is NZ read as ND, and needs \
             `--weight-format nz`, or the kernel expects NZ and was given ND."
        }
    }
}

/// The groups of a kernel that takes `list` for `kind`, and stops at row `m`. Where running totals
/// fall, it either writes rows again or `never_goes_back`.
fn misread(list: &[i64], kind: GroupListType, m: usize, never_goes_back: bool) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    let mut start = 0_usize;
    for (index, &entry) in list.iter().enumerate() {
        let base = if kind == GroupListType::Counts { start } else { 0 };
        let end = base.saturating_add(entry as usize).min(m);
        if end > start {
            let piece = |group: &Group, rows: Range<usize>| {
                (!rows.is_empty()).then_some(Group { index: group.index, rows })
            };
            let before =
                groups.iter().filter_map(|g| piece(g, g.rows.start..g.rows.end.min(start)));
            let after = groups.iter().filter_map(|g| piece(g, g.rows.start.max(end)..g.rows.end));
            groups = before.chain([Group { index, rows: start..end }]).chain(after).collect();
        }
        start = if never_goes_back { start.max(end) } else { end };
    }
    groups
}
