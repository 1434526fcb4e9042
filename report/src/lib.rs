//! What an audit or a check found, and its renderings as text, JSON and HTML.
//!
//! `tileproof` exports the reports. What is hidden on them serves its other crates.

mod borders;
mod charts;
mod check;
mod html;
mod json;
mod launch;
mod launch_page;
mod pictures;
pub mod sarif;
mod survey;
mod text;

use serde::Serialize;
use tileproof_tensor::{DType, Shape, named_choices};

pub use self::borders::{Borders, Grid};
pub use self::check::{
    CheckReport, Checked, Data, Finding, Launched, Scope, Sources, SweepReport, Words, check,
};
pub use self::html::Provenance;
pub use self::html::{Head, Part, page as page_of};
pub use self::json::optional_name;
pub use self::json::value as json_number;
pub use self::launch::{LaunchReport, RunReport};
pub use self::launch::{MODELLED, microseconds};
pub use self::launch_page::LaunchPage;
pub use self::survey::{Observation, Place, Sheet, Survey};
pub use self::text::{count, decimal, list, listed, named_groups, table, wrapped};

/// The answer of an audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
#[non_exhaustive]
pub enum Verdict {
    /// The output meets the demand.
    Pass,
    /// Some element breaks the demand.
    Fail,
    /// No element breaks the demand, but that shows too little. A [`Doubt`] says why.
    Undecided,
}

named_choices!(Verdict, "verdict", { Pass => "pass", Fail => "fail", Undecided => "undecided" });

/// Why an audit is undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Doubt {
    /// No row belongs to a group.
    NothingJudged,
    /// The bound would let wrong kernels through.
    TooWide,
    /// On this data the bound admits an output that takes no work, and the output is no better:
    /// the running maximum for a scan, or zeros for a matmul.
    Trivial,
}

named_choices!(Doubt, "doubt", {
    NothingJudged => "nothing-judged",
    TooWide => "too-wide",
    Trivial => "trivial",
});

/// The class of algorithm whose error bound an output meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Grade {
    /// Every element is correctly rounded.
    Exact,
    /// A stable scan, or a sum, of logarithmic depth.
    Tree,
    /// A stable scan, or a sum, in any order.
    Serial,
    /// A matmul's usual sums, then the usual epilogue formulas.
    Bounded,
    /// No grade is met, and the widest is not violated.
    Undecided,
    /// Even the widest grade is violated.
    None,
    /// A sum of logarithmic depth, or one that drifts as running sums do on this data.
    Running,
    /// A gradient that reads the saved, rounded result of the forward scan.
    Saved,
}

named_choices!(Grade, "grade", {
    Exact => "exact",
    Tree => "tree",
    Running => "running",
    Saved => "saved",
    Serial => "serial",
    Bounded => "bounded",
    Undecided => "undecided",
    None => "none",
});

/// The result of an audit. `{}` displays the text report, and `{:#}` its head alone.
#[derive(Clone, Debug, Serialize)]
#[must_use]
#[non_exhaustive]
pub struct Report {
    /// The operator's name on the command line, such as `logcumsumexp` or `grouped-matmul`.
    pub operator: &'static str,
    /// Which output this is, if the operator has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<&'static str>,
    /// The formula that the operands select, if the operator has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<&'static str>,
    /// Whether the output meets the demand.
    #[serde(serialize_with = "json::name")]
    pub verdict: Verdict,
    /// The best grade that the whole output meets.
    #[serde(serialize_with = "json::name")]
    pub grade: Grade,
    /// The grade demanded, unless a limit in ULP or the kernel's own bound replaced it.
    #[serde(serialize_with = "json::optional_name")]
    pub required: Option<Grade>,
    /// The limit in ULP, if one was demanded.
    pub ulp_limit: Option<f64>,
    /// Why the verdict is undecided, if it is.
    #[serde(serialize_with = "json::optional_name")]
    pub doubt: Option<Doubt>,
    /// The share of each result's size that errors were held to, because the required bound is too wide.
    pub tolerance: Option<f64>,
    /// If that bound leaves the verdict undecided, a tolerance that covers every error.
    pub sufficient_tolerance: Option<f64>,
    /// What [`Doubt::Trivial`] compares with, as a noun phrase.
    #[serde(skip)]
    #[doc(hidden)]
    pub trivial_output: &'static str,
    /// What a tolerance is a share of, as a noun phrase.
    #[serde(skip)]
    #[doc(hidden)]
    pub yardstick: &'static str,
    /// The output's type.
    #[serde(serialize_with = "json::name")]
    pub dtype: DType,
    /// The type that the bounds assume the kernel computes in.
    #[serde(serialize_with = "json::name")]
    pub compute: DType,
    /// The output's shape.
    pub shape: Vec<usize>,
    /// How many elements were judged.
    pub judged: u64,
    /// How many were not, because they lie past the last group.
    pub unjudged: u64,
    /// How many break the demand.
    pub violations: u64,
    /// The largest [`JudgedElement::ulp`].
    #[serde(serialize_with = "json::number")]
    pub max_ulp: f64,
    /// The largest distance from a correctly rounded result.
    #[serde(serialize_with = "json::number")]
    pub max_abs_error: f64,
    /// The element with the greatest load; `None` if nothing was judged.
    pub worst: Option<JudgedElement>,
    /// Up to ten elements that are not correctly rounded, by falling load.
    pub worst_elements: Vec<JudgedElement>,
    /// Where violations begin: in scan order for a scan, in row-major order for a matmul.
    pub first_violation: Option<JudgedElement>,
    /// Where they end, in the same order.
    pub last_violation: Option<JudgedElement>,
    /// The outcome for each of the operator's grades, tightest first.
    pub grades: Vec<GradeOutcome>,
    /// The judged elements by their distance in ULP.
    pub histogram: Vec<Bucket>,
    /// Other tools' measures, for information.
    pub measures: Measures,
    /// The groups of a matmul that have a violation, by the index of their weight, in row order.
    pub failing_groups: Vec<usize>,
    /// The usual explanations of a failure that fit this one.
    pub diagnosis: Vec<String>,
    /// What else a reader should know before relying on the verdict.
    pub warnings: Vec<String>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// The audits of the operator's other outputs. None has a worse verdict than this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_outputs: Vec<Report>,
    #[serde(skip)]
    #[doc(hidden)]
    pub survey: Survey,
}

impl Report {
    /// The report on an output of which nothing is judged yet. An audit assigns what it finds.
    #[doc(hidden)]
    pub fn new(operator: &'static str, dtype: DType, shape: &[usize], survey: Survey) -> Self {
        Self {
            operator,
            output: None,
            form: None,
            verdict: Verdict::Undecided,
            grade: Grade::Undecided,
            required: None,
            ulp_limit: None,
            doubt: Some(Doubt::NothingJudged),
            tolerance: None,
            sufficient_tolerance: None,
            trivial_output: "",
            yardstick: "max(1, |y|)",
            dtype,
            compute: dtype,
            shape: shape.to_vec(),
            judged: 0,
            unjudged: 0,
            violations: 0,
            max_ulp: 0.0,
            max_abs_error: 0.0,
            worst: None,
            worst_elements: Vec::new(),
            first_violation: None,
            last_violation: None,
            grades: Vec::new(),
            histogram: Vec::new(),
            measures: Measures::UNMEASURED,
            failing_groups: Vec::new(),
            diagnosis: Vec::new(),
            warnings: Vec::new(),
            assumptions: Vec::new(),
            other_outputs: Vec::new(),
            survey,
        }
    }
}

/// One element of the output beside its correctly rounded value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JudgedElement {
    /// Its index in each dimension.
    pub index: Vec<usize>,
    /// The correctly rounded result.
    #[serde(serialize_with = "json::number")]
    pub expected: f64,
    /// The kernel's result.
    #[serde(serialize_with = "json::number")]
    pub actual: f64,
    /// The bits of `expected` in the output's type, in hexadecimal.
    pub expected_bits: String,
    /// The same for `actual`.
    pub actual_bits: String,
    /// The steps of the output's type between the two; infinite if they differ and either is
    /// infinite or NaN.
    #[serde(serialize_with = "json::number")]
    pub ulp: f64,
    /// The absolute error that the demand allows. For a bounded grade, the final rounding comes
    /// on top of it.
    #[serde(serialize_with = "json::number")]
    pub bound: f64,
    /// The error as a multiple of what is allowed. Above 1 is a violation.
    #[serde(serialize_with = "json::number")]
    pub load: f64,
}

impl JudgedElement {
    #[doc(hidden)]
    pub fn new(seen: &Observation, shape: &[usize], dtype: DType) -> Self {
        let digits = 2 * dtype.size();
        let of_integer = |value: f64| value as i64 as u64 & u64::MAX >> (64 - 4 * digits);
        let pattern =
            |value| dtype.format().map_or_else(|| of_integer(value), |format| format.bits(value));
        let bits = |value| format!("0x{:0digits$x}", pattern(value));
        Self {
            index: Shape(shape).unravel(seen.position),
            expected: seen.expected,
            actual: seen.actual,
            expected_bits: bits(seen.expected),
            actual_bits: bits(seen.actual),
            ulp: seen.ulp,
            bound: seen.bound,
            load: seen.load,
        }
    }
}

/// How an output fared against one grade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GradeOutcome {
    /// The grade.
    #[serde(serialize_with = "json::name")]
    pub grade: Grade,
    /// How many elements are outside its bound.
    pub violations: u64,
    /// Some element's bound is above `max(1, |y|)/100`, and no tolerance makes up for that.
    pub too_wide: bool,
    /// The output is inside the bound, but [no better](Doubt::Trivial) than a trivial one.
    pub trivial: bool,
}

impl GradeOutcome {
    /// The outcome under a bound that is neither too wide nor trivially met.
    #[doc(hidden)]
    pub fn new(grade: Grade, violations: u64) -> Self {
        Self { grade, violations, too_wide: false, trivial: false }
    }

    /// Whether the output meets this grade.
    pub fn is_met(&self) -> bool {
        self.violations == 0 && !self.too_wide && !self.trivial
    }
}

/// One bar of the histogram.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bucket {
    /// The least distance in ULP that it counts.
    #[serde(serialize_with = "json::number")]
    pub from_ulp: f64,
    /// The greatest.
    #[serde(serialize_with = "json::number")]
    pub to_ulp: f64,
    /// How many elements it holds.
    pub count: u64,
}

impl Bucket {
    /// The greatest distance in each bucket.
    #[doc(hidden)]
    pub const TOPS: [f64; 14] = [
        0.0,
        1.0,
        2.0,
        4.0,
        8.0,
        16.0,
        32.0,
        64.0,
        128.0,
        1024.0,
        65_536.0,
        16_777_216.0,
        u64::MAX as f64,
        f64::INFINITY,
    ];
    #[doc(hidden)]
    pub const COUNT: usize = Self::TOPS.len();

    #[inline]
    #[doc(hidden)]
    pub fn index(ulp: f64) -> usize {
        Self::TOPS.iter().filter(|&&top| top < ulp).count()
    }

    /// The finite buckets as far as the last occupied one, then the infinite one if occupied.
    #[doc(hidden)]
    pub fn occupied_range(counts: &[u64; Self::COUNT]) -> Vec<Self> {
        let infinite = Self::COUNT - 1;
        let last = counts[..infinite].iter().rposition(|&count| count > 0).unwrap_or(0);
        let bucket = |i: usize| {
            let to_ulp = Self::TOPS[i];
            let from_ulp = if i == 0 || i == infinite { to_ulp } else { Self::TOPS[i - 1] + 1.0 };
            Self { from_ulp, to_ulp, count: counts[i] }
        };
        (0..=last).chain((counts[infinite] > 0).then_some(infinite)).map(bucket).collect()
    }
}

/// The vendors' acceptance measures and `allclose`, against the correctly rounded result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// Cambricon: `Σ|error| / Σ|expected|`.
    #[serde(serialize_with = "json::number")]
    pub diff1: f64,
    /// Cambricon: `√(Σ error² / Σ expected²)`.
    #[serde(serialize_with = "json::number")]
    pub diff2: f64,
    /// Cambricon: the largest error, relative, but absolute for small results in f16 and f32.
    #[serde(serialize_with = "json::number")]
    pub diff3: f64,
    /// diff1 and diff2 are at most 3e-3.
    pub cambricon_passes: bool,
    /// There is an infinity or NaN, so Cambricon's evaluator ignores every finite element.
    pub cambricon_skips_finite: bool,
    /// Ascend: the mean of `|error| / (|expected| + 1e-7)`.
    #[serde(serialize_with = "json::number")]
    pub mere: f64,
    /// Ascend: the largest of the same.
    #[serde(serialize_with = "json::number")]
    pub mare: f64,
    /// MERE and MARE are under Ascend's limits for the type; `None` for f64, which has none.
    pub ascend_passes: Option<bool>,
    /// The share of elements whose relative error is above 1/1000.
    pub over_a_thousandth: f64,
    /// That share is under 1/1000.
    pub double_thousandth_passes: bool,
    /// `numpy.allclose` with its defaults.
    pub allclose: bool,
}

impl Measures {
    /// No measure is taken, and none passes. An audit assigns them all.
    #[doc(hidden)]
    pub const UNMEASURED: Self = Self {
        diff1: f64::NAN,
        diff2: f64::NAN,
        diff3: f64::NAN,
        cambricon_passes: false,
        cambricon_skips_finite: false,
        mere: f64::NAN,
        mare: f64::NAN,
        ascend_passes: None,
        over_a_thousandth: f64::NAN,
        double_thousandth_passes: false,
        allclose: false,
    };
}
