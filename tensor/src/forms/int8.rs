//! The forms whose sums of int8 products are exact.

use std::borrow::Cow;

use super::channels::{self, check_channels, matrix, per_token, stack};
use super::{Form, NpuMatmul, required};
use crate::operand::{read_groups, read_scales, typed, wrong_shape};
use crate::{
    Activation, DType, Format, Group, GroupListType, InputError, Operand, Shape, Tensor,
    WeightFormat, WeightLayout,
};

/// The factors of a grouped product of int8. Every slice is row-major and has its full length.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Int8Product<'a> {
    /// Rows of `x` and of the output.
    pub m: usize,
    pub layout: WeightLayout,
    pub x: Cow<'a, [i8]>,
    pub weight: Cow<'a, [i8]>,
    /// In row order, and within `0..m`.
    pub groups: Vec<Group>,
}

pub(super) fn format_of(weight: &Tensor) -> WeightFormat {
    if weight.shape().len() == 5 { WeightFormat::Nz } else { WeightFormat::Nd }
}

impl<'a> Int8Product<'a> {
    /// Padding hides N in an NZ weight's shape, so it comes from `per_channel` if there is one.
    fn new(
        x: &'a Tensor,
        weight: &'a Tensor,
        (group_list, kind): (&Tensor, GroupListType),
        per_channel: Option<&Tensor>,
    ) -> Result<Self, InputError> {
        let [m, k] = matrix(x)?;
        let format = format_of(weight);
        let [groups, n] = match *weight.shape() {
            [groups, strips, _, _, _] => {
                let n = per_channel.and_then(|tensor| tensor.len().checked_div(groups));
                [groups, n.unwrap_or(strips.saturating_mul(WeightLayout::STRIP))]
            }
            _ => stack(weight, k)?,
        };
        let layout = WeightLayout { groups, k, n, format };
        if format == WeightFormat::Nz && layout.storage_shape() != weight.shape() {
            let wanted =
                format!("{}, the NZ form of {groups} × {k} × {n}", Shape(&layout.storage_shape()));
            return Err(wrong_shape(Operand::Weight, weight, &wanted));
        }
        let groups = read_groups(group_list, kind, groups, m)?;
        Ok(Self {
            m,
            layout,
            x: typed(Operand::X, x)?,
            weight: typed(Operand::Weight, weight)?,
            groups,
        })
    }

    /// The rows that belong to a group are `0..grouped_rows()`.
    pub fn grouped_rows(&self) -> usize {
        self.groups.last().map_or(0, |group| group.rows.end)
    }

    /// The index of the weight that a grouped row meets.
    pub fn group_of(&self, row: usize) -> usize {
        self.groups[self.groups.partition_point(|group| group.rows.end <= row)].index
    }

    fn channels(&self) -> [usize; 2] {
        [self.layout.groups, self.layout.n]
    }

    fn scales(&self, role: Operand, scale: &'a Tensor) -> Result<Cow<'a, [f32]>, InputError> {
        check_channels(role, scale, self.channels())?;
        read_scales(role, scale)
    }

    /// An integer has no infinity or NaN, so the scales of the groups that have rows must be
    /// finite.
    fn finite_scales(
        &self,
        role: Operand,
        scale: &'a Tensor,
    ) -> Result<Cow<'a, [f32]>, InputError> {
        let scales = self.scales(role, scale)?;
        let n = self.layout.n;
        check_finite(
            role,
            &scales,
            self.groups.iter().flat_map(|group| group.index * n..(group.index + 1) * n),
        )?;
        Ok(scales)
    }
}

fn check_finite(
    role: Operand,
    scales: &[f32],
    mut used: impl Iterator<Item = usize>,
) -> Result<(), InputError> {
    match used.find(|&index| !scales[index].is_finite()) {
        None => Ok(()),
        Some(index) => {
            let cause = format!(
                "element {index} is {}, which gives an int8 output no value",
                scales[index]
            );
            Err(InputError::new(role, cause))
        }
    }
}

/// A product of int8, and what becomes of its sums.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Int8Matmul<'a> {
    pub product: Int8Product<'a>,
    /// Added to the sums; G × N.
    pub bias: Option<Cow<'a, [i32]>>,
    pub epilogue: Epilogue<'a>,
}

/// See [`Form`]. A scale or a bias is G × N.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Epilogue<'a> {
    RawSum,
    Requantise {
        scale: Cow<'a, [f32]>,
    },
    FloatBias {
        scale: Cow<'a, [f32]>,
        pertoken_scale: Cow<'a, [f32]>,
        bias: Cow<'a, [f32]>,
        activation: Activation,
        out: Format,
    },
}

impl<'a> Int8Matmul<'a> {
    pub(super) fn new(given: &NpuMatmul<'a>, form: Form) -> Result<Self, InputError> {
        let list = (given.group_list, given.group_list_type);
        let product = Int8Product::new(given.x, given.weight, list, given.scale.or(given.bias))?;
        let scale = || required(Operand::Scale, given.scale, form);
        let epilogue = match form {
            Form::RawSum => Epilogue::RawSum,
            Form::Requantise => {
                Epilogue::Requantise { scale: product.finite_scales(Operand::Scale, scale()?)? }
            }
            _ => Epilogue::FloatBias {
                scale: product.scales(Operand::Scale, scale()?)?,
                pertoken_scale: per_token(Operand::PertokenScale, given.pertoken_scale, product.m)?,
                bias: channels::bias(given.bias, product.channels())?.unwrap_or_default(),
                activation: given.activation,
                out: given.output_format(form, &[DType::F16, DType::BF16])?,
            },
        };
        let bias =
            channels::bias(given.bias.filter(|_| form != Form::FloatBias), product.channels())?;
        Ok(Self { product, bias, epilogue })
    }
}

/// A call of `torch_npu.npu_grouped_matmul_swiglu_quant`: an expert's gate and up projection.
///
/// With `z = (x·weight) · weight_scale · x_scale`, the gate is the first half of the columns and
/// `up` the second, and `h = silu(gate) · up`. The outputs are `h / q` in int8, and `q = max |h| /
/// 127` for each row.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SwigluMatmul<'a> {
    /// i8, M × K.
    pub x: &'a Tensor,
    /// i8, G × K × N, or of rank 5 in the NZ format.
    pub weight: &'a Tensor,
    /// i64, G.
    pub group_list: &'a Tensor,
    /// f32, G × N.
    pub weight_scale: &'a Tensor,
    /// f32, M.
    pub x_scale: &'a Tensor,
    /// By default running totals.
    pub group_list_type: GroupListType,
    /// If it is above 0, the gate is at most this, and `up` at most this in size.
    pub limit: f64,
}

/// The operands of a [`SwigluMatmul`], whose types and shapes agree. The scales in use are finite.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct CheckedSwiglu<'a> {
    pub product: Int8Product<'a>,
    pub weight_scale: Cow<'a, [f32]>,
    pub x_scale: Cow<'a, [f32]>,
    /// Infinite if there is none.
    pub limit: f64,
}

impl<'a> SwigluMatmul<'a> {
    /// With a list of running totals, and no limit.
    pub fn new(
        x: &'a Tensor,
        weight: &'a Tensor,
        group_list: &'a Tensor,
        weight_scale: &'a Tensor,
        x_scale: &'a Tensor,
    ) -> Self {
        let group_list_type = GroupListType::Cumulative;
        Self { x, weight, group_list, weight_scale, x_scale, group_list_type, limit: 0.0 }
    }

    /// Checks the operands, and converts them to their working types.
    #[doc(hidden)]
    pub fn checked(&self) -> Result<CheckedSwiglu<'a>, InputError> {
        if self.weight.dtype() == DType::I32 {
            return Err(InputError::new(
                Operand::Weight,
                "it holds i32, but SwiGLU is defined for int8 weights only",
            ));
        }
        let list = (self.group_list, self.group_list_type);
        let product = Int8Product::new(self.x, self.weight, list, Some(self.weight_scale))?;
        if product.layout.n == 0 || !product.layout.n.is_multiple_of(2) {
            return Err(wrong_shape(
                Operand::Weight,
                self.weight,
                "[G, K, N] with an even N: the gate, then up",
            ));
        }
        if self.limit.is_nan() {
            return Err(InputError::new(None, "the limit must be a number, or 0 for none"));
        }
        let x_scale = per_token(Operand::XScale, Some(self.x_scale), product.m)?;
        check_finite(Operand::XScale, &x_scale, 0..product.grouped_rows())?;
        Ok(CheckedSwiglu {
            weight_scale: product.finite_scales(Operand::WeightScale, self.weight_scale)?,
            x_scale,
            limit: if self.limit > 0.0 { self.limit } else { f64::INFINITY },
            product,
        })
    }
}

impl CheckedSwiglu<'_> {
    /// The clamped gate and up of each output of a grouped row, from that row's N sums, within one
    /// rounding.
    #[inline(always)]
    pub fn gates_and_ups(&self, row: usize, sums: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let n = self.product.layout.n;
        let scales = &self.weight_scale[self.product.group_of(row) * n..][..n];
        let token_scale = f64::from(self.x_scale[row]);
        let limit = self.limit;
        let half = move |start: usize| {
            let factors = sums[start..][..n / 2].iter().zip(&scales[start..][..n / 2]);
            factors.map(move |(sum, &scale)| sum * (f64::from(scale) * token_scale))
        };
        half(0).zip(half(n / 2)).map(move |(gate, up)| (gate.min(limit), up.min(limit).max(-limit)))
    }
}
