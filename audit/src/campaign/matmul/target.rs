//! What a case of the int8 matmul is converted for, and what that asks of the case.

use tileproof_tensor::forms::{Form, PACKED};
use tileproof_tensor::{Activation, DType, Format, GroupListType, Operand};

use super::MatmulDraft;
use super::operands::{antiquant, int4, int8, plain, split_k, swiglu};
use crate::campaign::{AnyOperator, Family, Inputs, MatmulSettings};
use crate::operator::{NpuSettings, Operator, SwigluSettings};

#[derive(Clone, Copy, Debug)]
pub(in crate::campaign) enum Target {
    Form(NpuSettings),
    Swiglu(SwigluSettings),
}

impl Target {
    fn form(self) -> Option<Form> {
        if let Self::Form(kernel) = self { Some(kernel.form) } else { None }
    }

    pub fn splits_k(self) -> bool {
        self.form() == Some(Form::SplitK)
    }

    pub fn accumulates_in_f16(self) -> bool {
        matches!(self.form(), Some(Form::W4A8 | Form::W4A4))
    }

    pub fn has_float_x(self) -> bool {
        matches!(
            self.form(),
            Some(Form::Antiquant | Form::AntiquantInt4 | Form::Plain | Form::SplitK)
        )
    }

    pub fn unit_of_n(self) -> usize {
        match self.form() {
            None => 2,
            Some(Form::W4A8 | Form::W4A4 | Form::AntiquantInt4) => PACKED,
            Some(_) => 1,
        }
    }

    /// The blocks of K that have their own scales: the vendor's usual ones, where they divide it.
    pub fn blocks(self, k: usize) -> usize {
        let lens: &[usize] = match self.form() {
            Some(Form::W4A8 | Form::W4A4) => &[256],
            Some(Form::AntiquantInt4) => &[128, 32],
            _ => &[],
        };
        lens.iter().find(|&&len| k.is_multiple_of(len)).map_or(1, |len| k / len)
    }

    /// Whether the form leaves it open to have a per-token scale, and a bias.
    fn options(self) -> [bool; 2] {
        match self.form() {
            Some(Form::Dequantise) => [true, true],
            Some(Form::FloatBias | Form::W4A4) => [true, false],
            Some(
                Form::RawSum
                | Form::Requantise
                | Form::Antiquant
                | Form::AntiquantInt4
                | Form::Plain,
            ) => [false, true],
            _ => [false, false],
        }
    }

    pub fn has_family(self, family: Family) -> bool {
        match family {
            Family::PertokenScale | Family::NoPertokenScale => self.options()[0],
            Family::Bias | Family::NoBias => self.options()[1],
            _ => true,
        }
    }

    /// Those of the int8 matmul whose cases are converted.
    pub fn base_settings(self) -> MatmulSettings {
        let settings = |group_list_type: GroupListType, weight_format, spare_rows| MatmulSettings {
            act: Activation::None,
            group_list_type,
            weight_format,
            out_dtype: DType::F16,
            scale_dtype: DType::F32,
            // A float x is made from it.
            pertoken_scale: Some(true),
            bias: Some(false),
            spare_rows,
        };
        let kernel = match self {
            Self::Swiglu(kernel) => {
                return settings(kernel.group_list_type, kernel.weight_format, kernel.spare_rows);
            }
            Self::Form(kernel) => kernel,
        };
        let mut base = settings(kernel.group_list_type, kernel.weight_format, kernel.spare_rows);
        let [token_is_open, bias_is_open] = self.options();
        let has_no_token = matches!(kernel.form, Form::RawSum | Form::Requantise);
        base.pertoken_scale =
            if token_is_open { kernel.pertoken_scale } else { Some(!has_no_token) };
        base.bias = if bias_is_open { kernel.bias } else { Some(kernel.form == Form::FloatBias) };
        // The vendor pairs a bf16 output with a bf16 scale.
        base.scale_dtype = if kernel.dtype() == DType::BF16 { DType::BF16 } else { DType::F32 };
        base
    }

    pub fn inputs(self, draft: &MatmulDraft) -> Inputs {
        let kernel = match self {
            Self::Swiglu(kernel) => {
                return Inputs {
                    operator: AnyOperator::Swiglu(kernel),
                    tensors: swiglu(draft),
                    dim: 0,
                };
            }
            Self::Form(kernel) => kernel,
        };
        let format = kernel.dtype().format().unwrap_or(Format::F32);
        let blocks = self.blocks(draft.k);
        let mut tensors = match kernel.form {
            Form::W4A8 | Form::W4A4 => int4(draft, kernel.form, blocks),
            Form::Antiquant | Form::AntiquantInt4 => antiquant(draft, format, kernel.form, blocks),
            Form::Plain => plain(draft, format),
            Form::SplitK => split_k(draft, format),
            _ => int8(draft, kernel.form, format),
        };
        if !tensors.iter().any(|(role, _)| *role == Operand::GroupList) {
            tensors.insert(2, (Operand::GroupList, draft.group_list()));
        }
        Inputs { operator: AnyOperator::Npu(kernel), tensors, dim: 0 }
    }
}
