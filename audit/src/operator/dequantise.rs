//! The grouped matmul that dequantises int8, as an [`Operator`].

use serde::{Deserialize, Serialize};
use tileproof_report::{Grade, Report};
use tileproof_tensor::{
    Activation, CheckedMatmul, DType, Format, GroupListType, GroupedMatmul, InputError, Operand,
    Tensor, WeightFormat,
};

use super::{Attribute, Input, Kind, Operator, OutputSpec, Results, Signature};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::gmm::GRADES;
use crate::names::by_name;
use crate::options::bad_setting;
use crate::{AuditOptions, ReferenceOptions, audit_grouped_matmul, grouped_matmul};

/// A grouped matmul kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MatmulSettings {
    #[serde(with = "by_name")]
    pub act: Activation,
    #[serde(with = "by_name")]
    pub group_list_type: GroupListType,
    #[serde(with = "by_name")]
    pub weight_format: WeightFormat,
    #[serde(with = "by_name")]
    pub out_dtype: DType,
    /// f32, bf16, or i64 for Ascend's packed form.
    #[serde(default = "usual_scale_dtype", with = "by_name")]
    pub scale_dtype: DType,
    /// Whether every case has this operand, or none has. By default some have.
    pub pertoken_scale: Option<bool>,
    /// The same for the bias.
    pub bias: Option<bool>,
    /// Some cases have rows past the last group.
    #[serde(default)]
    pub spare_rows: bool,
}

fn usual_scale_dtype() -> DType {
    DType::F32
}

impl MatmulSettings {
    fn matmul<'a>(&self, call: &'a Inputs) -> Result<GroupedMatmul<'a>, InputError> {
        let mut matmul = GroupedMatmul::new(
            call.required(Operand::X)?,
            call.required(Operand::Weight)?,
            call.required(Operand::GroupList)?,
            call.required(Operand::Scale)?,
        );
        matmul.pertoken_scale = call.tensor(Operand::PertokenScale);
        matmul.bias = call.tensor(Operand::Bias);
        matmul.activation = self.act;
        matmul.out_dtype = self.out_dtype;
        matmul.group_list_type = self.group_list_type;
        matmul.weight_format = self.weight_format;
        Ok(matmul)
    }
}

impl Operator for MatmulSettings {
    fn signature() -> &'static Signature {
        const SIGNATURE: Signature = Signature {
            alias: Some("gmm"),
            formula: "act((x·w + bias) · scale · pertoken_scale), with a weight for each group of rows",
            inputs: &[
                Input::required(Operand::X, Some(DType::I8), "i8, M×K"),
                Input::required(
                    Operand::Weight,
                    Some(DType::I8),
                    "i8, G×K×N, or the NZ storage shape",
                ),
                Input::required(
                    Operand::GroupList,
                    Some(DType::I64),
                    "Integers that give each group its rows",
                ),
                Input::required(
                    Operand::Scale,
                    Some(DType::F32),
                    "f32, or its bits packed in int64; G×N",
                ),
                Input::optional(Operand::PertokenScale, Some(DType::F32), "f32, M"),
                Input::optional(Operand::Bias, Some(DType::I32), "i32, G×N; added before scaling"),
            ],
            has_dim: false,
            attributes: &[
                Attribute::formula(
                    "act",
                    Kind::Word,
                    "gelu (erf), gelu-tanh, fast-gelu, silu, relu or none",
                ),
                Attribute::formula("group_list_type", Kind::Word, "counts, cumulative or sparse"),
                Attribute::formula("weight_format", Kind::Word, "nd or nz"),
                Attribute::formula("out_dtype", Kind::Type, "f16 or bf16"),
                Attribute::campaign(
                    "scale_dtype",
                    Kind::Type,
                    "f32, bf16, or i64 for Ascend's packed form",
                ),
                Attribute::campaign(
                    "pertoken_scale",
                    Kind::Choice,
                    "Every case has a per-token scale, or none has",
                ),
                Attribute::campaign("bias", Kind::Choice, "The same for the bias"),
                Attribute::SPARE_ROWS,
            ],
            outputs: &[Operand::Actual],
            grades: GRADES,
            usual_grade: Grade::Bounded,
        };
        &SIGNATURE
    }

    fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError> {
        let checked = CheckedMatmul::new(&self.matmul(call)?)?;
        Ok(vec![OutputSpec { dtype: self.out_dtype, shape: vec![checked.m, checked.layout.n] }])
    }

    fn reference(&self, call: &Inputs, options: &ReferenceOptions) -> Result<Results, InputError> {
        let result = grouped_matmul(&self.matmul(call)?, options)?;
        Ok(Results {
            outputs: vec![result.output],
            warning: result.overflow.map(|overflow| overflow.to_string()),
        })
    }

    fn audit(
        &self,
        call: &Inputs,
        actual: &[Tensor],
        options: &AuditOptions,
    ) -> Result<Report, InputError> {
        audit_grouped_matmul(&self.matmul(call)?, &actual[0], options)
    }

    fn dtype(&self) -> DType {
        self.out_dtype
    }

    fn check(&self, options: &AuditOptions) -> Result<(), InputError> {
        let Self { scale_dtype, out_dtype, .. } = *self;
        if ![DType::F32, DType::BF16, DType::I64].contains(&scale_dtype) {
            return Err(bad_setting(format!(
                "a scale's type is f32, bf16 or a packed i64, not {scale_dtype}"
            )));
        }
        if ![DType::F16, DType::BF16].contains(&out_dtype) {
            return Err(bad_setting(format!(
                "the output of a grouped matmul is f16 or bf16, not {out_dtype}"
            )));
        }
        options.check(GRADES, Grade::Bounded, Format::F32)
    }

    fn cases(&self, planner: Planner) -> Result<Recipes, InputError> {
        Ok(planner.matmuls(*self))
    }
}
