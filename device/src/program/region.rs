//! Strided views of a buffer.

use std::ops::{Deref, Range};

use tileproof_tensor::DType;

use crate::program::target::Memory;

/// The most axes that a region can have.
pub const MAX_RANK: usize = 4;

/// One axis of a region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axis {
    /// How many steps it has.
    pub extent: usize,
    /// Elements from one step to the next.
    pub stride: usize,
}

/// Up to [`MAX_RANK`] axes, outermost first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axes {
    /// Entries from `rank` on are the default.
    all: [Axis; MAX_RANK],
    rank: u8,
}

impl Axes {
    #[inline]
    fn push(&mut self, axis: Axis) {
        self.all[usize::from(self.rank)] = axis;
        self.rank += 1;
    }
}

impl Deref for Axes {
    type Target = [Axis];

    #[inline]
    fn deref(&self) -> &[Axis] {
        &self.all[..usize::from(self.rank)]
    }
}

/// A strided view of one buffer, with up to four axes.
///
/// An instruction pairs the elements of its regions in row-major order, so they need the same
/// length but not the same shape. No method here fails: a view that leaves its buffer, or that
/// cannot be formed, is reported by the checker at the instruction that uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Region {
    /// Bytes from the start of the buffer. It saturates, as do extents and strides.
    offset: usize,
    axes: Axes,
    buffer: u32,
    memory: Memory,
    dtype: DType,
    is_malformed: bool,
    is_uncached: bool,
}

impl Region {
    /// All of a buffer. One of too many axes is seen as flat.
    pub(crate) fn whole(buffer: u32, memory: Memory, dtype: DType, shape: &[usize]) -> Self {
        let start = Self {
            offset: 0,
            axes: Axes::default(),
            buffer,
            memory,
            dtype,
            is_malformed: false,
            is_uncached: false,
        };
        let flat = start.strided(0, &[(product(shape.iter().copied()), 1)]);
        if shape.len() <= MAX_RANK { flat.reshape(shape) } else { flat }
    }

    /// The type of its elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// How many elements it has.
    #[inline]
    pub fn len(&self) -> usize {
        match *self.axes {
            [only] => only.extent,
            _ => product(self.axes.iter().map(|axis| axis.extent)),
        }
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A range of the first axis.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        self.narrow(0, range)
    }

    /// A range of any axis.
    #[inline]
    pub fn narrow(mut self, axis: usize, range: Range<usize>) -> Self {
        let Some(&Axis { stride, .. }) = self.axes.get(axis).filter(|_| range.start <= range.end)
        else {
            return self.malformed();
        };
        self.axes.all[axis].extent = range.len();
        self.advanced(range.start.saturating_mul(stride))
    }

    /// One step of the first axis, without that axis.
    #[inline]
    pub fn at(self, index: usize) -> Self {
        let Some((first, rest)) = self.axes.split_first() else { return self.malformed() };
        self.with_axes(rest.iter().copied()).advanced(index.saturating_mul(first.stride))
    }

    /// The same contiguous elements under another shape.
    #[inline]
    pub fn reshape(mut self, shape: &[usize]) -> Self {
        let fits = shape.len() <= MAX_RANK && product(shape.iter().copied()) == self.len();
        if !fits || !self.is_contiguous() {
            return self.malformed();
        }
        self.axes = Axes { rank: shape.len() as u8, ..Axes::default() };
        let mut stride = 1_usize;
        for (axis, &extent) in self.axes.all.iter_mut().zip(shape).rev() {
            *axis = Axis { extent, stride };
            stride = stride.saturating_mul(extent);
        }
        self
    }

    /// Exchanges two axes. Copying from the result transposes the data.
    #[inline]
    pub fn swap_axes(mut self, a: usize, b: usize) -> Self {
        if a.max(b) >= self.axes.len() {
            return self.malformed();
        }
        self.axes.all.swap(a, b);
        self
    }

    /// The whole region `times` over, along a new first axis. Use it to broadcast a source.
    #[inline]
    pub fn repeated(self, times: usize) -> Self {
        let first = Axis { extent: times, stride: 0 };
        self.with_axes([first].into_iter().chain(self.axes.iter().copied()))
    }

    /// Any view that begins `start` elements after this one. Each axis is an extent and a stride in
    /// elements, outermost first.
    #[inline]
    pub fn strided(self, start: usize, axes: &[(usize, usize)]) -> Self {
        self.with_axes(axes.iter().map(|&(extent, stride)| Axis { extent, stride })).advanced(start)
    }

    /// The same contiguous bytes, as a flat region of as many elements of `dtype` as they hold.
    pub fn reinterpret(self, dtype: DType) -> Self {
        let len = self.len().saturating_mul(self.dtype.size()) / dtype.size();
        let flat = Self { dtype, ..self }.strided(0, &[(len, 1)]);
        if self.is_contiguous() { flat } else { flat.malformed() }
    }

    /// Hints that copies of this view should bypass the L2 cache. It affects only modelled time.
    pub fn uncached(self) -> Self {
        Self { is_uncached: true, ..self }
    }

    #[inline]
    fn with_axes(mut self, axes: impl Iterator<Item = Axis>) -> Self {
        self.axes = Axes::default();
        for axis in axes {
            if self.axes.len() == MAX_RANK {
                return self.malformed();
            }
            self.axes.push(axis);
        }
        self
    }

    #[inline]
    fn advanced(self, elements: usize) -> Self {
        let bytes = elements.saturating_mul(self.dtype.size());
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    fn malformed(self) -> Self {
        Self { is_malformed: true, ..self }
    }
}

/// What the readers of a program need.
#[doc(hidden)]
impl Region {
    /// The first byte of the buffer at this position of the layout.
    pub fn first_byte(buffer: u32, memory: Memory) -> Self {
        Self::whole(buffer, memory, DType::I8, &[1])
    }

    /// The same elements, from this byte of another buffer in the same kind of memory.
    #[inline]
    pub fn moved_to(self, buffer: u32, offset: usize) -> Self {
        Self { buffer, offset, ..self }
    }

    /// The position of its buffer in the layout.
    #[inline]
    pub fn buffer(&self) -> usize {
        self.buffer as usize
    }

    /// The kind of memory that its buffer is in.
    #[inline]
    pub fn memory(&self) -> Memory {
        self.memory
    }

    /// Bytes from the start of the buffer to its first element.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Bytes from the start of the buffer to the end of its last element.
    #[inline]
    pub fn end(&self) -> usize {
        if self.is_empty() {
            return self.offset;
        }
        let reach = self.axes.iter().map(|axis| (axis.extent - 1).saturating_mul(axis.stride));
        self.advanced(reach.fold(1, usize::saturating_add)).offset
    }

    /// Whether some view on the way to it could not be formed.
    #[inline]
    pub fn is_malformed(&self) -> bool {
        self.is_malformed
    }

    /// Whether copies of it bypass the L2 cache.
    #[inline]
    pub fn is_uncached(&self) -> bool {
        self.is_uncached
    }

    /// Its axes as they were given, less those of one step.
    pub fn written_axes(&self) -> Axes {
        self.with_axes(self.axes.iter().copied().filter(|axis| axis.extent != 1)).axes
    }

    /// The fewest axes that visit the same elements in the same order. One element needs none.
    #[inline]
    pub fn axes(&self) -> Axes {
        let mut merged = Axes::default();
        for &axis in self.axes.iter().filter(|axis| axis.extent != 1) {
            let span = axis.extent.saturating_mul(axis.stride);
            match merged.len().checked_sub(1).map(|last| &mut merged.all[last]) {
                Some(outer) if outer.stride == span => {
                    *outer = Axis { extent: outer.extent.saturating_mul(axis.extent), ..axis };
                }
                _ => merged.push(axis),
            }
        }
        merged
    }

    /// Whether its elements follow one another in memory.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        matches!(*self.axes, [] | [Axis { stride: 1, .. }])
            || matches!(*self.axes(), [] | [Axis { stride: 1, .. }])
            || self.is_empty()
    }
}

#[inline]
fn product(extents: impl Iterator<Item = usize>) -> usize {
    extents.fold(1, usize::saturating_mul)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix() -> Region {
        Region::whole(0, Memory::Nram, DType::F32, &[6, 10])
    }

    #[test]
    fn views_move_by_whole_elements() {
        let block = matrix().slice(2..5).narrow(1, 3..7);
        assert_eq!((block.offset(), block.len(), block.end()), (92, 12, 188));
        assert_eq!(block.at(1), matrix().strided(33, &[(4, 1)]));
        assert!(!block.is_contiguous() && block.at(1).is_contiguous());
        assert_eq!(matrix().at(1).reinterpret(DType::F16).len(), 20);
    }

    #[test]
    fn axes_merge_only_where_the_order_is_kept() {
        assert_eq!(*matrix().reshape(&[2, 1, 3, 10]).axes(), [Axis { extent: 60, stride: 1 }]);
        assert_eq!(matrix().swap_axes(0, 1).axes().len(), 2);
        assert_eq!(matrix().at(0).repeated(3).axes()[0], Axis { extent: 3, stride: 0 });
    }

    #[test]
    fn a_view_that_cannot_be_formed_stays_malformed() {
        for view in [
            matrix().reshape(&[7]),
            matrix().swap_axes(0, 1).reshape(&[60]),
            matrix().narrow(2, 0..1),
            matrix().at(0).at(0).at(0),
            matrix().repeated(1).repeated(1).repeated(1),
        ] {
            assert!(view.is_malformed() && view.strided(0, &[(1, 1)]).is_malformed());
        }
        assert_eq!(matrix().slice(usize::MAX - 1..usize::MAX).end(), usize::MAX);
    }
}
