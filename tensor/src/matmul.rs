//! The operands of a quantised grouped matmul, as given and as checked.

use std::borrow::Cow;

use crate::packed_scale::{is_packed, unpack_scales};
use crate::{
    Activation, DType, Element, Format, Group, GroupListType, Shape, Tensor, WeightFormat,
    WeightLayout,
};

/// `y = act((x·w + bias) · scale · pertoken_scale)`, where each group of rows of `x` has its own
/// weight, bias and scale.
///
/// | Operand | Type | Shape |
/// |---|---|---|
/// | `x` | i8 | M × K |
/// | `weight` | i8 | G × K × N, or the NZ storage shape |
/// | `group_list` | i64 | G, or pairs if sparse |
/// | `scale` | f32, or its bits in an i64 | G × N |
/// | `pertoken_scale` | f32 | M |
/// | `bias` | i32 | G × N |
///
/// Another type is accepted when it changes no value, except that a bias must be an integer type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct GroupedMatmul<'a> {
    pub x: &'a Tensor,
    pub weight: &'a Tensor,
    pub group_list: &'a Tensor,
    pub scale: &'a Tensor,
    pub pertoken_scale: Option<&'a Tensor>,
    pub bias: Option<&'a Tensor>,
    pub activation: Activation,
    pub group_list_type: GroupListType,
    pub weight_format: WeightFormat,
    /// `f16` or `bf16`.
    pub out_dtype: DType,
}

impl<'a> GroupedMatmul<'a> {
    /// No bias or per-token scale, erf GELU, a list of counts, ND weights and f16 output.
    pub fn new(
        x: &'a Tensor,
        weight: &'a Tensor,
        group_list: &'a Tensor,
        scale: &'a Tensor,
    ) -> Self {
        Self {
            x,
            weight,
            group_list,
            scale,
            pertoken_scale: None,
            bias: None,
            activation: Activation::default(),
            group_list_type: GroupListType::default(),
            weight_format: WeightFormat::default(),
            out_dtype: DType::F16,
        }
    }
}

/// A tensor's role in an operator, spelled as its command-line flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operand {
    Input,
    X,
    Weight,
    GroupList,
    Scale,
    PertokenScale,
    Bias,
    /// The output under audit.
    Actual,
}

crate::named_choices!(Operand, "operand", {
    Input => "input",
    X => "x",
    Weight => "weight",
    GroupList => "group-list",
    Scale => "scale",
    PertokenScale => "pertoken-scale",
    Bias => "bias",
    Actual => "actual",
});

/// Why an operator cannot be evaluated as it was described.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", operand.map(|operand| format!("{operand}: ")).unwrap_or_default())]
pub struct InputError {
    operand: Option<Operand>,
    cause: String,
}

impl InputError {
    #[doc(hidden)]
    pub fn new(operand: impl Into<Option<Operand>>, cause: impl ToString) -> Self {
        Self { operand: operand.into(), cause: cause.to_string() }
    }

    /// The tensor at fault, or `None` if a setting is.
    pub fn operand(&self) -> Option<Operand> {
        self.operand
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// Operands whose types and shapes agree. Every slice is row-major and has its full length.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct CheckedMatmul<'a> {
    /// Rows of `x` and of the output.
    pub m: usize,
    pub layout: WeightLayout,
    pub x: Cow<'a, [i8]>,
    pub weight: Cow<'a, [i8]>,
    /// In row order, and within `0..m`.
    pub groups: Vec<Group>,
    pub scale: Cow<'a, [f32]>,
    pub pertoken_scale: Option<Cow<'a, [f32]>>,
    pub bias: Option<Cow<'a, [i32]>>,
    pub activation: Activation,
    /// `F16` or `BF16`.
    pub out: Format,
}

impl<'a> CheckedMatmul<'a> {
    /// Checks `given` and converts its operands to their working types.
    pub fn new(given: &GroupedMatmul<'a>) -> Result<Self, InputError> {
        let out = match given.out_dtype {
            DType::F16 => Format::F16,
            DType::BF16 => Format::BF16,
            other => {
                let cause = format!("the output of a grouped matmul is f16 or bf16, not {other}");
                return Err(InputError::new(None, cause));
            }
        };
        let &[m, k] = given.x.shape() else {
            return Err(wrong_shape(Operand::X, given.x, "[M, K]"));
        };
        let layout = weight_layout(given, k)?;
        if let Some(scale) = given.pertoken_scale.filter(|scale| !fits(scale, &[m])) {
            return Err(wrong_shape(Operand::PertokenScale, scale, &format!("[M] = [{m}]")));
        }
        if let Some(bias) = given.bias {
            check_per_channel(Operand::Bias, bias, &layout)?;
            if bias.dtype().format().is_some() {
                let cause = "it holds floats; the bias is an i32 that is added before scaling";
                return Err(InputError::new(Operand::Bias, cause));
            }
        }
        let pertoken_scale = given.pertoken_scale.map(|scale| typed(Operand::PertokenScale, scale));
        Ok(Self {
            m,
            layout,
            groups: groups(given, layout.groups, m)?,
            x: typed(Operand::X, given.x)?,
            weight: typed(Operand::Weight, given.weight)?,
            scale: scale(given.scale)?,
            pertoken_scale: pertoken_scale.transpose()?,
            bias: given.bias.map(|bias| typed(Operand::Bias, bias)).transpose()?,
            activation: given.activation,
            out,
        })
    }

    /// A copy that shares the operands' elements.
    pub fn borrowed(&self) -> CheckedMatmul<'_> {
        CheckedMatmul {
            x: Cow::Borrowed(&self.x),
            weight: Cow::Borrowed(&self.weight),
            groups: self.groups.clone(),
            scale: Cow::Borrowed(&self.scale),
            pertoken_scale: self.pertoken_scale.as_deref().map(Cow::Borrowed),
            bias: self.bias.as_deref().map(Cow::Borrowed),
            ..*self
        }
    }

    /// The rows that belong to a group are `0..grouped_rows()`.
    pub fn grouped_rows(&self) -> usize {
        self.groups.last().map_or(0, |group| group.rows.end)
    }

    /// The per-token scale of a row; 1 if there is none.
    pub fn token_scale(&self, row: usize) -> f32 {
        self.pertoken_scale.as_ref().map_or(1.0, |scales| scales[row])
    }
}

fn weight_layout(given: &GroupedMatmul, k: usize) -> Result<WeightLayout, InputError> {
    let (weight, format) = (given.weight, given.weight_format);
    let layout = match (format, weight.shape()) {
        (WeightFormat::Nd, &[rows, n]) if rows == k => WeightLayout { groups: 1, k, n, format },
        (WeightFormat::Nd, &[groups, rows, n]) if rows == k => {
            WeightLayout { groups, k, n, format }
        }
        (WeightFormat::Nd, shape) => {
            let advice = match shape {
                [.., _, _, 16, 32] => {
                    "; this looks like NZ storage, so set the weight format to nz"
                }
                &[.., _, last] if last == k => {
                    "; if it is transposed, swap its last two dimensions"
                }
                _ => "",
            };
            return Err(wrong_shape(Operand::Weight, weight, &format!("[G, K = {k}, N]{advice}")));
        }
        (WeightFormat::Nz, _) => nz_layout(given, k)?,
    };
    check_per_channel(Operand::Scale, given.scale, &layout)?;
    Ok(layout)
}

/// Padding hides N in an NZ weight's shape, so G and N come from the scale.
fn nz_layout(given: &GroupedMatmul, k: usize) -> Result<WeightLayout, InputError> {
    let (groups, n) = match *given.scale.shape() {
        [n] => (1, n),
        [groups, n] | [groups, 1, n] => (groups, n),
        _ => return Err(wrong_shape(Operand::Scale, given.scale, "[G, N]")),
    };
    let layout = WeightLayout { groups, k, n, format: WeightFormat::Nz };
    let storage = layout.storage_shape();
    let (strips, rows, strip) = (storage[1], storage[2] * storage[3], storage[4]);
    let padded = [groups, rows, strips * strip];
    let spellings = [&storage[..], &padded, &[groups, strips, rows, strip]];
    let is_flat =
        given.weight.shape().len() == 1 && Shape(&storage).elements() == Some(given.weight.len());
    if is_flat || spellings.iter().any(|shape| fits(given.weight, shape)) {
        return Ok(layout);
    }
    let wanted = format!(
        "{} or {}, the padded NZ form of {groups} × {k} × {n} (K from x, G and N from the scale)",
        Shape(&storage),
        Shape(&padded)
    );
    Err(wrong_shape(Operand::Weight, given.weight, &wanted))
}

fn groups(given: &GroupedMatmul, groups: usize, m: usize) -> Result<Vec<Group>, InputError> {
    let (tensor, kind) = (given.group_list, given.group_list_type);
    let is_pairs = matches!(tensor.shape(), [_, 2]);
    let is_vector = fits(tensor, &[tensor.len()]);
    let list = typed::<i64>(Operand::GroupList, tensor)?;
    let has_shape_of = |kind| is_vector || (is_pairs && kind == GroupListType::Sparse);
    let decoded = if has_shape_of(kind) {
        Group::decode(&list, kind, groups, m).map_err(|error| error.to_string())
    } else {
        Err(format!("its shape is {}", Shape(tensor.shape())))
    };
    decoded.map_err(|cause| {
        let valid = |&&other: &&GroupListType| {
            has_shape_of(other) && Group::decode(&list, other, groups, m).is_ok()
        };
        let other = GroupListType::ALL.iter().find(valid);
        let advice = other.map(|other| format!("; it is valid with the group list type {other}"));
        let cause = format!("read as {kind}, {cause}{}", advice.unwrap_or_default());
        InputError::new(Operand::GroupList, cause)
    })
}

fn check_per_channel(
    operand: Operand,
    tensor: &Tensor,
    layout: &WeightLayout,
) -> Result<(), InputError> {
    let wanted = [layout.groups, layout.n];
    if fits(tensor, &wanted) {
        return Ok(());
    }
    Err(wrong_shape(operand, tensor, &format!("[G, N] = {}", Shape(&wanted))))
}

/// Whether a tensor has this shape, apart from dimensions of extent 1.
fn fits(tensor: &Tensor, shape: &[usize]) -> bool {
    let is_significant = |extent: &&usize| **extent != 1;
    tensor.shape().iter().filter(is_significant).eq(shape.iter().filter(is_significant))
}

fn wrong_shape(operand: Operand, tensor: &Tensor, wanted: &str) -> InputError {
    let cause = format!("its shape is {}, but it must be {wanted}", Shape(tensor.shape()));
    InputError::new(operand, cause)
}

fn scale(tensor: &Tensor) -> Result<Cow<'_, [f32]>, InputError> {
    match tensor.values::<i64>() {
        Some(words) if is_packed(words) => {
            let scales = unpack_scales(words);
            scales.map(Cow::Owned).map_err(|error| InputError::new(Operand::Scale, error))
        }
        _ => typed(Operand::Scale, tensor),
    }
}

fn typed<T: Element>(operand: Operand, tensor: &Tensor) -> Result<Cow<'_, [T]>, InputError> {
    if let Some(values) = tensor.values() {
        return Ok(Cow::Borrowed(values));
    }
    let converted = tensor.to_dtype(T::DTYPE).map_err(|error| {
        InputError::new(operand, format!("{error}; save the {} values the kernel read", T::DTYPE))
    })?;
    Ok(Cow::Owned(converted.values().unwrap_or_default().to_vec()))
}
