//! logcumsumexp, as an [`Operator`].

use serde::{Deserialize, Serialize};
use tileproof_reference::lcse;
use tileproof_report::{Grade, Report};
use tileproof_tensor::{DType, Format, InputError, Operand, Scan, Tensor};

use super::{Attribute, Input, Operator, OutputSpec, Results, Signature};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::lcse::GRADES;
use crate::names::by_name;
use crate::options::bad_setting;
use crate::{AuditOptions, ReferenceOptions, audit_logcumsumexp, logcumsumexp};

/// A logcumsumexp kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ScanSettings {
    #[serde(default = "usual_dtype", with = "by_name")]
    pub dtype: DType,
    #[serde(default)]
    pub reverse: bool,
    #[serde(default)]
    pub exclusive: bool,
    /// No input is infinite or NaN.
    #[serde(default)]
    pub finite: bool,
}

fn usual_dtype() -> DType {
    DType::F32
}

/// The format of a campaign's lines.
pub(super) fn float_format(dtype: DType) -> Result<Format, InputError> {
    dtype.format().ok_or_else(|| {
        bad_setting(format!("the input's type is f16, bf16, f32 or f64, not {dtype}"))
    })
}

impl ScanSettings {
    pub(super) const ATTRIBUTES: &[Attribute] =
        &[Attribute::DTYPE, Attribute::REVERSE, Attribute::EXCLUSIVE, Attribute::FINITE];

    pub(super) fn scan(&self, call: &Inputs) -> Scan {
        Scan::along(call.dim).reverse(self.reverse).exclusive(self.exclusive)
    }
}

impl Operator for ScanSettings {
    fn signature() -> &'static Signature {
        const SIGNATURE: Signature = Signature {
            alias: Some("lcse"),
            formula: "ln(cumsum(exp(x)))",
            inputs: &[Input::required(
                Operand::Input,
                None,
                "The tensor to scan: f16, bf16, f32 or f64",
            )],
            has_dim: true,
            attributes: ScanSettings::ATTRIBUTES,
            outputs: &[Operand::Actual],
            grades: GRADES,
            usual_grade: Grade::Tree,
        };
        &SIGNATURE
    }

    fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError> {
        let input = call.required(Operand::Input)?;
        lcse::check(input, self.scan(call))?;
        Ok(vec![OutputSpec { dtype: input.dtype(), shape: input.shape().to_vec() }])
    }

    fn reference(&self, call: &Inputs, options: &ReferenceOptions) -> Result<Results, InputError> {
        Ok(logcumsumexp(call.required(Operand::Input)?, self.scan(call), options)?.into())
    }

    fn audit(
        &self,
        call: &Inputs,
        actual: &[Tensor],
        options: &AuditOptions,
    ) -> Result<Report, InputError> {
        audit_logcumsumexp(call.required(Operand::Input)?, &actual[0], self.scan(call), options)
    }

    fn dtype(&self) -> DType {
        self.dtype
    }

    fn check(&self, options: &AuditOptions) -> Result<(), InputError> {
        options.check(GRADES, Grade::Tree, float_format(self.dtype)?)
    }

    fn cases(&self, planner: Planner) -> Result<Recipes, InputError> {
        planner.scans(*self)
    }
}
