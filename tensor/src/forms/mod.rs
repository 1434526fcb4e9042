//! The forms of Ascend's GroupedMatmul, as `torch_npu` is called and as checked.
//!
//! No argument names the form. The types of the operands and of the output decide it.

mod blocks;
mod channels;
mod float;
mod int8;

pub use self::blocks::BlockMatmul;
pub use self::channels::{PACKED, pack_int4, unpack_int4};
pub use self::float::{FloatMatmul, Part, QuantisedWeights, Weights};
pub use self::int8::{CheckedSwiglu, Epilogue, Int8Matmul, Int8Product, SwigluMatmul};
use crate::{
    Activation, CheckedMatmul, DType, Format, GroupListType, GroupedMatmul, InputError, Operand,
    Tensor,
};

/// A formula of GroupedMatmul. S is the exact sum of products, s a scale, t the per-token scale
/// and b the bias.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// `act((S + b)·s·t)` of int8 operands, in f16 or bf16.
    #[default]
    Dequantise,
    /// `act(S·s·t + b)`, likewise.
    FloatBias,
    /// `S + b` in int32.
    RawSum,
    /// `(S + b)·s`, rounded and clamped to int8.
    Requantise,
    /// int8 by int4, with a scale for each block of K and a correction bias.
    W4A8,
    /// int4 by int4, with a scale for each block of K.
    W4A4,
    /// `x·((w + offset)·scale) + b`, with int8 weights.
    Antiquant,
    /// The same with int4 weights.
    AntiquantInt4,
    /// `x·w + b` in floats.
    Plain,
    /// The groups cut K, and each gives a matrix of its own.
    SplitK,
}

crate::named_choices!(Form, "form", {
    Dequantise => "dequantise",
    FloatBias => "float-bias",
    RawSum => "raw-sum",
    Requantise => "requantise",
    W4A8 => "w4a8",
    W4A4 => "w4a4",
    Antiquant => "antiquant",
    AntiquantInt4 => "antiquant-int4",
    Plain => "plain",
    SplitK => "split-k",
});

/// A call of `torch_npu.npu_grouped_matmul` on single tensors, with its defaults.
///
/// An i32 `x` or `weight` holds eight int4 in each element, along its last dimension and lowest
/// first. An int8 weight of rank 5 is in the NZ format.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct NpuMatmul<'a> {
    pub x: &'a Tensor,
    pub weight: &'a Tensor,
    pub group_list: &'a Tensor,
    pub bias: Option<&'a Tensor>,
    pub scale: Option<&'a Tensor>,
    pub pertoken_scale: Option<&'a Tensor>,
    pub antiquant_scale: Option<&'a Tensor>,
    pub antiquant_offset: Option<&'a Tensor>,
    pub activation: Activation,
    pub group_list_type: GroupListType,
    /// The groups cut K, and not M.
    pub split_k: bool,
    /// By default that of `x`.
    pub out_dtype: Option<DType>,
}

/// The operands of one form, whose types and shapes agree.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum CheckedForm<'a> {
    Dequantise(GroupedMatmul<'a>),
    Int8(Int8Matmul<'a>),
    Blocks(BlockMatmul<'a>),
    Float(FloatMatmul<'a>),
}

impl<'a> NpuMatmul<'a> {
    /// No optional operand or activation, and a list of running totals that cuts M.
    pub fn new(x: &'a Tensor, weight: &'a Tensor, group_list: &'a Tensor) -> Self {
        Self {
            x,
            weight,
            group_list,
            bias: None,
            scale: None,
            pertoken_scale: None,
            antiquant_scale: None,
            antiquant_offset: None,
            activation: Activation::None,
            group_list_type: GroupListType::Cumulative,
            split_k: false,
            out_dtype: None,
        }
    }

    /// The form that the types select.
    ///
    /// # Errors
    /// If they select none.
    pub fn form(&self) -> Result<Form, InputError> {
        use DType::{BF16, F16, F32, I8, I32};
        let x = self.x.dtype();
        let weight = self.weight.dtype();
        let has_float_bias = self.bias.is_some_and(|bias| bias.dtype().format().is_some());
        let form = match (x, weight, self.output_type()) {
            (F16 | BF16 | F32, _, _) if weight == x && self.split_k => Form::SplitK,
            _ if self.split_k => {
                return Err(InputError::new(
                    None,
                    "a split along K takes x and weight of one float type",
                ));
            }
            (F16 | BF16 | F32, _, _) if weight == x => Form::Plain,
            (F16 | BF16, I8, _) => Form::Antiquant,
            (F16 | BF16, I32, _) => Form::AntiquantInt4,
            (I8, I32, _) => Form::W4A8,
            (I32, I32, _) => Form::W4A4,
            (I8, I8, I32) => Form::RawSum,
            (I8, I8, I8) => Form::Requantise,
            (I8, I8, _) if has_float_bias => Form::FloatBias,
            (I8, I8, _) => Form::Dequantise,
            _ => {
                let cause = format!(
                    "no form multiplies x in {x} by a weight in {weight}; the types are f16, bf16, f32, \
                     i8, and i32 for packed int4"
                );
                return Err(InputError::new(Operand::Weight, cause));
            }
        };
        Ok(form)
    }

    /// Checks the operands, and converts them to their working types.
    #[doc(hidden)]
    pub fn checked(&self) -> Result<CheckedForm<'a>, InputError> {
        let form = self.form()?;
        self.refuse_unused(form)?;
        Ok(match form {
            Form::Dequantise => CheckedForm::Dequantise(self.dequantise()?),
            Form::FloatBias | Form::RawSum | Form::Requantise => {
                CheckedForm::Int8(Int8Matmul::new(self, form)?)
            }
            Form::W4A8 | Form::W4A4 => CheckedForm::Blocks(BlockMatmul::new(self, form)?),
            Form::Antiquant | Form::AntiquantInt4 | Form::Plain | Form::SplitK => {
                CheckedForm::Float(FloatMatmul::new(self, form)?)
            }
        })
    }

    /// The shape and type of the output.
    #[doc(hidden)]
    pub fn output(&self) -> Result<(Vec<usize>, DType), InputError> {
        let shape = match self.checked()? {
            CheckedForm::Dequantise(matmul) => {
                let checked = CheckedMatmul::new(&matmul)?;
                vec![checked.m, checked.layout.n]
            }
            CheckedForm::Int8(Int8Matmul { product, .. })
            | CheckedForm::Blocks(BlockMatmul { product, .. }) => {
                vec![product.m, product.layout.n]
            }
            CheckedForm::Float(matmul) => matmul.shape,
        };
        Ok((shape, self.output_type()))
    }

    fn output_type(&self) -> DType {
        self.out_dtype.unwrap_or(self.x.dtype())
    }

    /// The output's format, which must be one of `allowed`.
    fn output_format(&self, form: Form, allowed: &[DType]) -> Result<Format, InputError> {
        let dtype = self.output_type();
        dtype.format().filter(|_| allowed.contains(&dtype)).ok_or_else(|| {
            let names: Vec<_> = allowed.iter().map(|dtype| dtype.name()).collect();
            InputError::new(
                None,
                format!("the output of the `{form}` form is {}, not {dtype}", names.join(" or ")),
            )
        })
    }

    /// An operand that the formula leaves out would otherwise be ignored in silence.
    fn refuse_unused(&self, form: Form) -> Result<(), InputError> {
        use Operand::{AntiquantOffset, AntiquantScale, Bias, PertokenScale, Scale};
        let used: &[Operand] = match form {
            Form::Dequantise | Form::FloatBias | Form::W4A8 => &[Bias, Scale, PertokenScale],
            Form::Requantise => &[Bias, Scale],
            Form::W4A4 => &[Scale, PertokenScale],
            Form::Antiquant | Form::AntiquantInt4 => &[Bias, AntiquantScale, AntiquantOffset],
            Form::RawSum | Form::Plain => &[Bias],
            Form::SplitK => &[],
        };
        let given = [
            (Bias, self.bias),
            (Scale, self.scale),
            (PertokenScale, self.pertoken_scale),
            (AntiquantScale, self.antiquant_scale),
            (AntiquantOffset, self.antiquant_offset),
        ];
        let selected = format!(
            "x in {} and an output in {} select the `{form}` form",
            self.x.dtype(),
            self.output_type()
        );
        if let Some((role, _)) =
            given.iter().find(|(role, tensor)| tensor.is_some() && !used.contains(role))
        {
            let advice = if self.out_dtype.is_none() && form == Form::Requantise {
                "; name the output's type"
            } else {
                ""
            };
            return Err(InputError::new(*role, format!("{selected}, which takes none{advice}")));
        }
        if self.activation != Activation::None
            && !matches!(form, Form::Dequantise | Form::FloatBias)
        {
            return Err(InputError::new(None, format!("{selected}, which has no activation")));
        }
        Ok(())
    }

    fn dequantise(&self) -> Result<GroupedMatmul<'a>, InputError> {
        let scale = required(Operand::Scale, self.scale, Form::Dequantise)?;
        let mut matmul = GroupedMatmul::new(self.x, self.weight, self.group_list, scale);
        matmul.pertoken_scale = self.pertoken_scale;
        matmul.bias = self.bias;
        matmul.activation = self.activation;
        matmul.group_list_type = self.group_list_type;
        matmul.weight_format = int8::format_of(self.weight);
        matmul.out_dtype = self.output_type();
        Ok(matmul)
    }
}

fn required(role: Operand, tensor: Option<&Tensor>, form: Form) -> Result<&Tensor, InputError> {
    tensor.ok_or_else(|| InputError::new(role, format!("the `{form}` form needs it")))
}
