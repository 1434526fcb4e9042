//! The roles of tensors in an operator, and the checks that all operators make of them.

use std::borrow::Cow;

use crate::packed_scale::{is_packed, unpack_scales};
use crate::{Element, Group, GroupListType, Shape, Tensor};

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
    /// The gradient that comes into a backward pass.
    Grad,
    AntiquantScale,
    AntiquantOffset,
    WeightScale,
    XScale,
    /// The scales that go with a quantised output under audit.
    ActualScales,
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
    Grad => "grad",
    AntiquantScale => "antiquant-scale",
    AntiquantOffset => "antiquant-offset",
    WeightScale => "weight-scale",
    XScale => "x-scale",
    ActualScales => "actual-scales",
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

/// The runs of `m` rows that a group list gives to so many groups.
pub(crate) fn read_groups(
    tensor: &Tensor,
    kind: GroupListType,
    groups: usize,
    m: usize,
) -> Result<Vec<Group>, InputError> {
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

/// Whether a tensor has this shape, apart from dimensions of extent 1.
pub(crate) fn fits(tensor: &Tensor, shape: &[usize]) -> bool {
    let is_significant = |extent: &&usize| **extent != 1;
    tensor.shape().iter().filter(is_significant).eq(shape.iter().filter(is_significant))
}

pub(crate) fn wrong_shape(operand: Operand, tensor: &Tensor, wanted: &str) -> InputError {
    let cause = format!("its shape is {}, but it must be {wanted}", Shape(tensor.shape()));
    InputError::new(operand, cause)
}

/// Scales as f32, or as its bits in 64-bit words.
pub(crate) fn read_scales(operand: Operand, tensor: &Tensor) -> Result<Cow<'_, [f32]>, InputError> {
    match tensor.values::<i64>() {
        Some(words) if is_packed(words) => {
            let scales = unpack_scales(words);
            scales.map(Cow::Owned).map_err(|error| InputError::new(operand, error))
        }
        _ => typed(operand, tensor),
    }
}

pub(crate) fn typed<T: Element>(
    operand: Operand,
    tensor: &Tensor,
) -> Result<Cow<'_, [T]>, InputError> {
    if let Some(values) = tensor.values() {
        return Ok(Cow::Borrowed(values));
    }
    let converted = tensor.to_dtype(T::DTYPE).map_err(|error| {
        InputError::new(operand, format!("{error}; save the {} values the kernel read", T::DTYPE))
    })?;
    Ok(Cow::Owned(converted.values().unwrap_or_default().to_vec()))
}
