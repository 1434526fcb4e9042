//! GroupedMatmul in every form that `torch_npu` has.

mod audit;
mod bounds;

use serde::{Deserialize, Serialize};
use tileproof_reference::Detail;
use tileproof_reference::forms::{block_product, float_product, int8_product};
use tileproof_reference::gmm::MatmulReference;
use tileproof_report::{Grade, Report};
use tileproof_tensor::forms::{CheckedForm, Form, NpuMatmul};
use tileproof_tensor::{
    Activation, DType, Format, GroupListType, InputError, Operand, Tensor, WeightFormat,
};

pub use self::audit::audit_npu_grouped_matmul;
use self::audit::grades_of;
use super::{Attribute, Input, Kind, Operator, OutputSpec, Results, Signature};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::names::{by_name, by_optional_name};
use crate::options::bad_setting;
use crate::{AuditOptions, ReferenceOptions, grouped_matmul};

/// The result of the form that the operands select, correctly rounded.
///
/// ```
/// # use tileproof_audit::{ReferenceOptions, operator::npu_grouped_matmul};
/// # use tileproof_tensor::{DType, Tensor, forms::NpuMatmul};
/// let x = Tensor::new(&[2, 2], vec![1_i8, 2, 3, 4])?;
/// let weight = Tensor::new(&[2, 2, 1], vec![1_i8, 1, 10, -10])?;
/// let running_totals = Tensor::from(vec![1_i64, 2]);
/// let mut matmul = NpuMatmul::new(&x, &weight, &running_totals);
/// matmul.out_dtype = Some(DType::I32);
/// let result = npu_grouped_matmul(&matmul, &ReferenceOptions::default())?;
/// assert_eq!(result.output.values::<i32>().unwrap(), [3, -10]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the types select no form, an operand does not belong to it, or shapes disagree.
pub fn npu_grouped_matmul(
    matmul: &NpuMatmul,
    options: &ReferenceOptions,
) -> Result<MatmulReference, InputError> {
    let (exact, overflow) = match matmul.checked()? {
        CheckedForm::Dequantise(matmul) => return grouped_matmul(&matmul, options),
        CheckedForm::Int8(matmul) => {
            let result = int8_product(&matmul, Detail::Rounded, &options.0)?;
            (result.output, result.overflow)
        }
        CheckedForm::Blocks(matmul) => {
            (block_product(&matmul, Detail::Rounded, &options.0)?.output, None)
        }
        CheckedForm::Float(matmul) => (float_product(&matmul, Detail::Rounded, &options.0)?, None),
    };
    Ok(MatmulReference::new(exact.rounded, overflow))
}

/// A kernel for GroupedMatmul. One call finds its form in its operands, and a campaign in `form`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct NpuSettings {
    #[serde(with = "by_name")]
    pub act: Activation,
    #[serde(with = "by_name")]
    pub group_list_type: GroupListType,
    pub split_k: bool,
    /// By default that of `x`, but in a campaign the form's usual one.
    #[serde(with = "by_optional_name")]
    pub out_dtype: Option<DType>,
    #[serde(with = "by_name")]
    pub form: Form,
    #[serde(with = "by_name")]
    pub weight_format: WeightFormat,
    /// Whether every case has this operand, or none has, where the form leaves it open. By default
    /// some have.
    pub pertoken_scale: Option<bool>,
    /// The same for the bias.
    pub bias: Option<bool>,
    pub spare_rows: bool,
}

impl Default for NpuSettings {
    fn default() -> Self {
        Self {
            act: Activation::None,
            group_list_type: GroupListType::Cumulative,
            split_k: false,
            out_dtype: None,
            form: Form::Dequantise,
            weight_format: WeightFormat::Nd,
            pertoken_scale: None,
            bias: None,
            spare_rows: false,
        }
    }
}

impl NpuSettings {
    fn matmul<'a>(&self, call: &'a Inputs) -> Result<NpuMatmul<'a>, InputError> {
        let mut matmul = NpuMatmul::new(
            call.required(Operand::X)?,
            call.required(Operand::Weight)?,
            call.required(Operand::GroupList)?,
        );
        matmul.bias = call.tensor(Operand::Bias);
        matmul.scale = call.tensor(Operand::Scale);
        matmul.pertoken_scale = call.tensor(Operand::PertokenScale);
        matmul.antiquant_scale = call.tensor(Operand::AntiquantScale);
        matmul.antiquant_offset = call.tensor(Operand::AntiquantOffset);
        matmul.activation = self.act;
        matmul.group_list_type = self.group_list_type;
        matmul.split_k = self.split_k;
        matmul.out_dtype = self.out_dtype;
        Ok(matmul)
    }

    /// The types that the form's output may have, the usual one first.
    fn output_types(&self) -> &'static [DType] {
        match self.form {
            Form::RawSum => &[DType::I32],
            Form::Requantise => &[DType::I8],
            Form::Plain | Form::SplitK => &[DType::F16, DType::BF16, DType::F32],
            _ => &[DType::F16, DType::BF16],
        }
    }
}

impl Operator for NpuSettings {
    fn signature() -> &'static Signature {
        const SIGNATURE: Signature = Signature {
            alias: Some("npu-gmm"),
            formula: "GroupedMatmul with torch_npu's defaults, in the form that the types select",
            inputs: &[
                Input::required(Operand::X, None, "M×K: f16, bf16, f32, i8, or int4 packed in i32"),
                Input::required(
                    Operand::Weight,
                    None,
                    "G×K×N, of the same types; or i8 in the NZ storage shape",
                ),
                Input::required(
                    Operand::GroupList,
                    Some(DType::I64),
                    "Integers that give each group its rows",
                ),
                Input::optional(
                    Operand::Bias,
                    None,
                    "G×N: i32 before the scale, or floats after it",
                ),
                Input::optional(
                    Operand::Scale,
                    Some(DType::F32),
                    "f32, bf16, or packed in i64; G×N or G×blocks×N",
                ),
                Input::optional(Operand::PertokenScale, Some(DType::F32), "f32, M"),
                Input::optional(
                    Operand::AntiquantScale,
                    None,
                    "In the type of x; G×N or G×blocks×N",
                ),
                Input::optional(
                    Operand::AntiquantOffset,
                    None,
                    "Likewise; it is added to the weight",
                ),
            ],
            has_dim: false,
            attributes: &[
                Attribute::campaign(
                    "form",
                    Kind::Word,
                    "dequantise, float-bias, raw-sum, requantise, w4a8, w4a4, antiquant, antiquant-int4, plain or split-k",
                ),
                Attribute::formula(
                    "act",
                    Kind::Word,
                    "none, relu, gelu-tanh, fast-gelu or silu [default: none]",
                ),
                Attribute::RUNNING_TOTALS,
                Attribute::formula(
                    "split_k",
                    Kind::Flag,
                    "The groups cut K; the weight is K×N, and the output G×M×N",
                ),
                Attribute::formula(
                    "out_dtype",
                    Kind::Type,
                    "The output's type [default: that of x; for `cases`, the form's usual one]",
                ),
                Attribute::WEIGHT_FORMAT,
                Attribute::campaign(
                    "pertoken_scale",
                    Kind::Choice,
                    "true if every case has a per-token scale, false if none has",
                ),
                Attribute::campaign("bias", Kind::Choice, "The same for the bias"),
                Attribute::SPARE_ROWS,
            ],
            outputs: &[Operand::Actual],
            grades: &[Grade::Bounded, Grade::Serial],
            usual_grade: Grade::Bounded,
        };
        &SIGNATURE
    }

    fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError> {
        let (shape, dtype) = self.matmul(call)?.output()?;
        Ok(vec![OutputSpec { dtype, shape }])
    }

    fn reference(&self, call: &Inputs, options: &ReferenceOptions) -> Result<Results, InputError> {
        let result = npu_grouped_matmul(&self.matmul(call)?, options)?;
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
        audit_npu_grouped_matmul(&self.matmul(call)?, &actual[0], options)
    }

    fn dtype(&self) -> DType {
        self.out_dtype.unwrap_or(self.output_types()[0])
    }

    fn check(&self, options: &AuditOptions) -> Result<(), InputError> {
        let form = self.form;
        let dtype = self.dtype();
        let has_activation = matches!(form, Form::Dequantise | Form::FloatBias);
        let is_int8 = has_activation || matches!(form, Form::RawSum | Form::Requantise);
        let lack = match () {
            () if !self.output_types().contains(&dtype) => format!("output in {dtype}"),
            () if self.act != Activation::None && !has_activation => "activation".to_owned(),
            () if self.weight_format == WeightFormat::Nz && !is_int8 => "NZ weights".to_owned(),
            () if self.split_k && form != Form::SplitK => "split along K".to_owned(),
            () if self.group_list_type == GroupListType::Sparse && form == Form::SplitK => {
                "sparse list".to_owned()
            }
            () => return options.check(grades_of(form), Grade::Bounded, Format::F32),
        };
        Err(bad_setting(format!("the `{form}` form has no {lack}")))
    }

    fn cases(&self, planner: Planner) -> Result<Recipes, InputError> {
        Ok(planner.forms(*self))
    }

    fn settle(&mut self) {
        self.out_dtype = Some(self.dtype());
        self.split_k |= self.form == Form::SplitK;
    }
}
