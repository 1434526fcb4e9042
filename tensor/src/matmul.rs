//! The operands of a quantised grouped matmul, as given and as checked.

use std::borrow::Cow;

use crate::operand::{fits, read_groups, read_scales, typed, wrong_shape};
use crate::{
    Activation, DType, Format, Group, GroupListType, InputError, Operand, Shape, Tensor,
    WeightFormat, WeightLayout,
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
            groups: read_groups(given.group_list, given.group_list_type, layout.groups, m)?,
            x: typed(Operand::X, given.x)?,
            weight: typed(Operand::Weight, given.weight)?,
            scale: read_scales(Operand::Scale, given.scale)?,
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
