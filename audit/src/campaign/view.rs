//! How a case's operands lie in memory when the kernel gets them.
//!
//! A tensor here is always dense. Whoever calls the kernel lays it out, as `_views.py` does.

use tileproof_tensor::named_choices;

/// A layout. None has a negative stride, which torch refuses, or a stride of zero, which a kernel
/// that works in place cannot take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Row-major, with no gaps.
    Contiguous,
    /// A slice of the last axis of a wider array.
    Padded,
    /// A slice of every axis of a larger array.
    Sliced,
    /// Every other element of the last axis.
    Stepped,
    /// From rank 3 on, the last two axes are swapped in storage, as in a transposed weight.
    Transposed,
    /// The first axis varies fastest.
    ColumnMajor,
}

named_choices!(View, "view", {
    Contiguous => "contiguous",
    Padded => "padded",
    Sliced => "sliced",
    Stepped => "stepped",
    Transposed => "transposed",
    ColumnMajor => "column-major",
});

impl View {
    /// The views that give an array of this rank other strides or another offset.
    pub(super) fn for_rank(rank: usize) -> &'static [Self] {
        match rank {
            ..=1 => &[Self::Padded, Self::Stepped],
            2 => &[Self::Padded, Self::Stepped, Self::ColumnMajor],
            _ => &[Self::Padded, Self::Stepped, Self::ColumnMajor, Self::Sliced, Self::Transposed],
        }
    }

    /// Whether a kernel that ignores strides would read wrong elements of an array of this shape.
    pub(super) fn scatters(self, shape: &[usize]) -> bool {
        let long_axes = |axes: &[usize]| axes.iter().filter(|&&extent| extent > 1).count();
        let last = shape.len().saturating_sub(1);
        match self {
            Self::Contiguous => false,
            Self::Padded | Self::Sliced => long_axes(&shape[..last]) > 0,
            Self::Stepped => long_axes(shape) > 0,
            Self::Transposed => last >= 2 && long_axes(&shape[last - 1..]) == 2,
            Self::ColumnMajor => long_axes(shape) > 1,
        }
    }
}
