//! What an audit demands, and what it assumes.

use tileproof_proofs::Arithmetic;
use tileproof_tensor::{Format, Shape};

use crate::{DType, Grade, InputError, Operand, ReferenceOptions, Tensor};

/// The settings of an audit. Start from the default and assign to the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditOptions {
    /// The grade that a pass needs. By default `Tree` for a scan and `Bounded` for a matmul.
    pub require: Option<Grade>,
    /// Replaces the required grade: no element may be more steps of its type than this from the
    /// correctly rounded result.
    pub max_ulp: Option<f64>,
    /// The type that the kernel computes in. By default f32, or f64 for f64 data.
    pub compute: Option<DType>,
    /// The largest error of the kernel's exp, in ULP of the compute type. By default 2.
    pub exp_ulp: f64,
    /// The same for its log.
    pub log_ulp: f64,
    /// How the reference is computed.
    pub reference: ReferenceOptions,
    /// A failure is explained. That costs more than the audit itself.
    pub(crate) diagnoses: bool,
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self {
            require: None,
            max_ulp: None,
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
    pub(super) fn demand(&self, grades: &[Grade]) -> Result<Demand, InputError> {
        let by_grade = match self.require {
            None => Demand::Bounded(0),
            Some(Grade::Exact) => Demand::Exact,
            Some(grade) => {
                let position = grades.iter().position(|&known| known == grade);
                Demand::Bounded(position.ok_or_else(|| {
                    let names: Vec<_> = grades.iter().map(|grade| grade.name()).collect();
                    let names = names.join(", ");
                    bad_setting(format!("cannot require {grade}; choose one of exact, {names}"))
                })?)
            }
        };
        match self.max_ulp {
            None => Ok(by_grade),
            Some(limit) if limit >= 0.0 && limit.is_finite() => Ok(Demand::MaxUlp(limit)),
            Some(limit) => {
                Err(bad_setting(format!("the ULP limit must be 0 or more, not {limit}")))
            }
        }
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

fn bad_setting(cause: impl ToString) -> InputError {
    InputError::new(None, cause)
}

/// Checks that `actual` could be the operator's output.
pub(super) fn check_actual(
    actual: &Tensor,
    shape: &[usize],
    out: Format,
) -> Result<(), InputError> {
    let cause = if actual.shape() != shape {
        format!("its shape is {}, but the output's is {}", Shape(actual.shape()), Shape(shape))
    } else if actual.dtype() != out.dtype() {
        let held = actual.dtype().format().map_or("integers", |format| format.dtype().name());
        format!("it holds {held}, but the output's type is {out}")
    } else {
        return Ok(());
    };
    Err(InputError::new(Operand::Actual, cause))
}
