//! What an audit demands, and what it assumes.

use tileproof_bounds::Arithmetic;
use tileproof_report::Grade;
use tileproof_tensor::{DType, Format, InputError, Operand, Shape, Tensor};

use super::judge::WIDEST_USEFUL_BOUND;
use crate::ReferenceOptions;

/// No kernel that errs by more than this share of `max(1, |y|)` can be called right.
pub(super) const WIDEST_TOLERANCE: f64 = 0.25;
/// The default tolerance of a scan in 16 bits, in unit roundoffs: four steps at a power of two.
const ROUNDOFFS_TOLERATED: f64 = 8.0;

/// The settings of an audit. Start from the default and assign to the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditOptions {
    /// The grade that a pass needs. By default `Tree` for a scan, `Saved` for its gradient,
    /// `Running` for the softmax family, and `Bounded` for a matmul.
    pub require: Option<Grade>,
    /// Replaces the required grade: no element may be more steps of its type than this from the
    /// correctly rounded result.
    pub max_ulp: Option<f64>,
    /// Where the required bound is too wide to pass an output, the error that passes it, as a share
    /// of the result's size: `max(1, |y|)` for a scan. It never excuses a violation of the bound.
    /// By default there is none, but for a gradient, 1/100, and for a 16-bit scan that computes in
    /// 16 bits: 1/256 in f16, and 1/100 in bf16.
    pub tolerance: Option<f64>,
    /// The type that the kernel computes in. By default f32, or f64 for f64 data.
    pub compute: Option<DType>,
    /// The largest error of the kernel's exp, in ULP of the compute type. By default 2.
    pub exp_ulp: f64,
    /// The same for its log.
    pub log_ulp: f64,
    /// How the reference is computed.
    pub reference: ReferenceOptions,
    /// A failure is explained. That costs more than the audit itself.
    #[doc(hidden)]
    pub diagnoses: bool,
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self {
            require: None,
            max_ulp: None,
            tolerance: None,
            compute: None,
            exp_ulp: 2.0,
            log_ulp: 2.0,
            reference: ReferenceOptions::default(),
            diagnoses: true,
        }
    }
}

/// What decides the verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Demand {
    Exact,
    /// The operator's n-th bounded grade, tightest first.
    Bounded(usize),
    MaxUlp(f64),
    /// The bound of one of our own kernels. It is numbered after the grades.
    Own,
}

impl AuditOptions {
    /// `grades` are the operator's bounded grades, tightest first.
    pub(super) fn demand(&self, grades: &[Grade], usual: Grade) -> Result<Demand, InputError> {
        let by_grade = match self.require.unwrap_or(usual) {
            Grade::Exact => Demand::Exact,
            grade => {
                let position = grades.iter().position(|&known| known == grade);
                Demand::Bounded(position.ok_or_else(|| {
                    let names: Vec<_> = grades.iter().map(|grade| grade.name()).collect();
                    let names = names.join(", ");
                    bad_setting(format!("cannot require {grade}; choose one of exact, {names}"))
                })?)
            }
        };
        if let Some(share) = self.tolerance
            && !(share > 0.0 && share <= WIDEST_TOLERANCE)
        {
            return Err(bad_setting(format!(
                "the tolerance must be above 0 and at most {WIDEST_TOLERANCE}, not {share}"
            )));
        }
        match self.max_ulp {
            None => Ok(by_grade),
            Some(limit) if limit >= 0.0 && limit.is_finite() => Ok(Demand::MaxUlp(limit)),
            Some(limit) => {
                Err(bad_setting(format!("the ULP limit must be 0 or more, not {limit}")))
            }
        }
    }

    /// Refuses settings that no audit of such an operator could take.
    pub(crate) fn check(
        &self,
        grades: &[Grade],
        usual: Grade,
        data: Format,
    ) -> Result<(), InputError> {
        self.demand(grades, usual)?;
        self.arithmetic(data).map(drop)
    }

    /// The proved bounds of a scan in 16 bits are too wide from a few terms on. The default is
    /// never wider than a bound that is useful.
    pub(super) fn scan_tolerance(&self, data: Format, compute: Format) -> Option<f64> {
        let is_16_bit = [data, compute].iter().all(|format| format.dtype().size() == 2);
        let usual = (ROUNDOFFS_TOLERATED * compute.unit_roundoff()).min(WIDEST_USEFUL_BOUND);
        self.tolerance.or(is_16_bit.then_some(usual))
    }

    pub(crate) fn arithmetic(&self, data: Format) -> Result<Arithmetic, InputError> {
        let default = if data == Format::F64 { DType::F64 } else { DType::F32 };
        let compute = self.compute.unwrap_or(default);
        let format = compute.format().ok_or_else(|| {
            bad_setting(format!("the compute type must be f16, bf16, f32 or f64, not {compute}"))
        })?;
        Arithmetic::new(format, self.exp_ulp, self.log_ulp).map_err(bad_setting)
    }
}

pub(crate) fn bad_setting(cause: impl ToString) -> InputError {
    InputError::new(None, cause)
}

/// Checks that `actual` could be the operator's output.
pub(super) fn check_actual(
    role: Operand,
    actual: &Tensor,
    shape: &[usize],
    out: DType,
) -> Result<(), InputError> {
    let cause = if actual.shape() != shape {
        format!("its shape is {}, but the output's is {}", Shape(actual.shape()), Shape(shape))
    } else if actual.dtype() != out {
        let is_foreign = actual.dtype().format().is_none() && out.format().is_some();
        let held = if is_foreign { "integers" } else { actual.dtype().name() };
        format!("it holds {held}, but the output's type is {out}")
    } else {
        return Ok(());
    };
    Err(InputError::new(role, cause))
}
