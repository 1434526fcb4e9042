//! logsumexp, softmax and log-softmax.

mod bounds;
mod drift;

use serde::{Deserialize, Serialize};
use tileproof_reference::Detail;
use tileproof_reference::rows::{Reduction, Rows};
use tileproof_report::{Grade, Report, Sheet};
use tileproof_tensor::{DType, Format, InputError, Operand, Tensor};

use self::bounds::RowBounds;
use super::scan::float_format;
use super::{AnyOperator, Attribute, Input, Kind, Operator, OutputSpec, Results, Signature};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::names::by_name;
use crate::output::{Output, Standard};
use crate::{AuditOptions, ReferenceOptions, UNPUBLISHED, diagnosis};

const GRADES: &[Grade] = &[Grade::Tree, Grade::Running, Grade::Serial];

/// `ln Σ exp(input)` along `dim`, correctly rounded. The result lacks that dimension.
///
/// ```
/// # use tileproof_audit::{ReferenceOptions, operator::logsumexp};
/// # use tileproof_tensor::{Tensor, f16};
/// let output = logsumexp(&Tensor::from(vec![f16::ZERO; 65_536]), -1, &ReferenceOptions::default())?;
/// assert_eq!(output.get(0), 11.09375);
/// # Ok::<(), tileproof_tensor::InputError>(())
/// ```
///
/// # Errors
/// If the input holds integers, or lacks the dimension.
pub fn logsumexp(
    input: &Tensor,
    dim: isize,
    options: &ReferenceOptions,
) -> Result<Tensor, InputError> {
    reference(&Rows::new(Reduction::LogSumExp, input, dim, false)?, options)
}

/// `exp(input) / Σ exp(input)` along `dim`, correctly rounded.
///
/// # Errors
/// As for [`logsumexp`].
pub fn softmax(
    input: &Tensor,
    dim: isize,
    options: &ReferenceOptions,
) -> Result<Tensor, InputError> {
    reference(&Rows::new(Reduction::Softmax, input, dim, false)?, options)
}

/// `input - ln Σ exp(input)` along `dim`, correctly rounded.
///
/// # Errors
/// As for [`logsumexp`].
pub fn log_softmax(
    input: &Tensor,
    dim: isize,
    options: &ReferenceOptions,
) -> Result<Tensor, InputError> {
    reference(&Rows::new(Reduction::LogSoftmax, input, dim, false)?, options)
}

/// Judges `actual` as the logsumexp of `input`. It may keep the dimension, with an extent of 1.
///
/// # Errors
/// If shapes or types disagree, the input holds integers or lacks the dimension, or a setting is
/// out of range.
pub fn audit_logsumexp(
    input: &Tensor,
    actual: &Tensor,
    dim: isize,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    audit(Reduction::LogSumExp, input, actual, dim, options)
}

/// Judges `actual` as the softmax of `input`, each element relative to its own size.
///
/// # Errors
/// As for [`audit_logsumexp`].
pub fn audit_softmax(
    input: &Tensor,
    actual: &Tensor,
    dim: isize,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    audit(Reduction::Softmax, input, actual, dim, options)
}

/// Judges `actual` as the log-softmax of `input`.
///
/// # Errors
/// As for [`audit_logsumexp`].
pub fn audit_log_softmax(
    input: &Tensor,
    actual: &Tensor,
    dim: isize,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    audit(Reduction::LogSoftmax, input, actual, dim, options)
}

fn reference(rows: &Rows, options: &ReferenceOptions) -> Result<Tensor, InputError> {
    Ok(rows.evaluate(Detail::Rounded, &options.0)?.rounded)
}

fn audit(
    reduction: Reduction,
    input: &Tensor,
    actual: &Tensor,
    dim: isize,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    let keepdim = actual.shape().len() == input.shape().len();
    let rows = &Rows::new(reduction, input, dim, keepdim)?;
    let name = match reduction {
        Reduction::LogSumExp => "logsumexp",
        Reduction::Softmax => "softmax",
        Reduction::LogSoftmax => "log-softmax",
    };
    let mut standard = Standard::new(name, GRADES, Grade::Running, rows.format, options)?;
    let arithmetic = standard.arithmetic;
    standard.tolerance = options.scan_tolerance(rows.format, arithmetic.format());
    let exact = &rows.evaluate(Detail::Estimated, &options.reference.0)?;
    let lines = rows.output_lines();
    let sheet = if reduction == Reduction::LogSumExp {
        Sheet::of_matrix(lines.count, 1)
    } else {
        Sheet::of_scan(&lines)
    };
    let output = Output { role: Operand::Actual, actual, exact, lines, sheet };
    let bounds = RowBounds::new(rows, arithmetic);
    let audited =
        output.audit(standard, &bounds, assumptions(rows, arithmetic.format(), options))?;
    Ok(audited.diagnosed(|evidence| diagnosis::rows::explain(evidence, rows)))
}

fn assumptions(rows: &Rows, compute: Format, options: &AuditOptions) -> Vec<String> {
    let last_step = match rows.reduction {
        Reduction::Softmax => "its division within 2 ULP".to_owned(),
        Reduction::LogSumExp | Reduction::LogSoftmax => {
            format!("its log within {} ULP", options.log_ulp)
        }
    };
    vec![
        format!("The kernel computes in {compute} or better, rounding to nearest, and rounds once to {}.", rows.format),
        format!("Its exp is within {} ULP and {last_step}. {UNPUBLISHED}", options.exp_ulp),
        "It shifts each line by its maximum, in two passes or by rescaling. What the `running` grade adds for \
         the drift of a running sum is measured on this data, not proved."
            .to_owned(),
    ]
}

/// A kernel of the softmax family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowSettings {
    /// The type of a campaign's inputs.
    #[serde(with = "by_name")]
    pub dtype: DType,
    /// No input of a campaign is infinite or NaN.
    pub finite: bool,
    /// A logsumexp keeps its dimension.
    pub keepdim: bool,
}

impl Default for RowSettings {
    fn default() -> Self {
        Self { dtype: DType::F32, finite: false, keepdim: false }
    }
}

const SHARED: Signature = Signature {
    alias: None,
    formula: "",
    inputs: &[Input::required(
        Operand::Input,
        None,
        "f16, bf16, f32 or f64; -inf masks an element",
    )],
    has_dim: true,
    attributes: &[Attribute::DTYPE, Attribute::FINITE],
    outputs: &[Operand::Actual],
    grades: GRADES,
    usual_grade: Grade::Running,
};
const KEEPDIM: Attribute = Attribute::formula(
    "keepdim",
    Kind::Flag,
    "The result keeps the dimension, with an extent of 1",
);

macro_rules! row_operator {
    ($operator:ident, $signature:expr) => {
        #[doc = concat!("[`Reduction::", stringify!($operator), "`], as an [`Operator`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $operator(pub RowSettings);

        impl Operator for $operator {
            fn signature() -> &'static Signature {
                &const { $signature }
            }

            fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError> {
                let rows = Rows::new(
                    Reduction::$operator,
                    call.required(Operand::Input)?,
                    call.dim,
                    self.0.keepdim,
                )?;
                Ok(vec![OutputSpec { dtype: rows.format.dtype(), shape: rows.shape }])
            }

            fn reference(
                &self,
                call: &Inputs,
                options: &ReferenceOptions,
            ) -> Result<Results, InputError> {
                let rows = Rows::new(
                    Reduction::$operator,
                    call.required(Operand::Input)?,
                    call.dim,
                    self.0.keepdim,
                )?;
                Ok(reference(&rows, options)?.into())
            }

            fn audit(
                &self,
                call: &Inputs,
                actual: &[Tensor],
                options: &AuditOptions,
            ) -> Result<Report, InputError> {
                audit(
                    Reduction::$operator,
                    call.required(Operand::Input)?,
                    &actual[0],
                    call.dim,
                    options,
                )
            }

            fn dtype(&self) -> DType {
                self.0.dtype
            }

            fn check(&self, options: &AuditOptions) -> Result<(), InputError> {
                options.check(GRADES, Grade::Running, float_format(self.0.dtype)?)
            }

            fn cases(&self, planner: Planner) -> Result<Recipes, InputError> {
                Ok(planner.rows(
                    AnyOperator::$operator(*self),
                    float_format(self.0.dtype)?,
                    self.0.finite,
                ))
            }
        }
    };
}

row_operator!(
    LogSumExp,
    Signature {
        formula: "ln(sum(exp(x)))",
        attributes: &[Attribute::DTYPE, KEEPDIM, Attribute::FINITE],
        ..SHARED
    }
);
row_operator!(Softmax, Signature { formula: "exp(x) / sum(exp(x))", ..SHARED });
row_operator!(LogSoftmax, Signature { formula: "x - ln(sum(exp(x)))", ..SHARED });
