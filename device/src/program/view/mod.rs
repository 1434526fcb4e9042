//! Strided views of any rank, sign and type, as the operands of a library routine.
//!
//! A [`View`] has elements in an order. The checker needs only their bytes, which it gets as [`Region`]s.
//!
//! [`Region`]: super::Region

mod bytes;
mod inside;

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::target::Memory;
use super::{ElementType, Mark};

/// An extent and a stride, in elements.
pub type ViewAxis = (i64, i64);
/// Those of a view, outermost first.
pub type ViewAxes = SmallVec<[ViewAxis; 4]>;

/// A buffer of a running launch. A machine makes it.
#[derive(Debug)]
pub struct Allocation {
    /// Its position in the layout, if it is there.
    pub index: Option<u32>,
    /// What findings call it.
    pub name: Arc<str>,
    /// Where it lies.
    pub memory: Memory,
    /// Its first byte in that memory. It is 0 for a tensor of the caller's.
    pub address: usize,
    /// `None` for an argument of unknown size.
    pub bytes: Option<usize>,
    /// Who reads it, and until when.
    pub lifetime: Lifetime,
    /// The machine's store that has its bytes, and its first byte there.
    pub(crate) store: usize,
    pub(crate) start: usize,
    /// It reads only what was written under this number. Other names for one buffer share theirs.
    pub(crate) writer: u32,
    /// The mark of every other byte.
    pub(crate) unwritten: Mark,
}

/// Who reads a buffer, and until when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// The caller, after the launch.
    Result,
    /// The cores that reach its memory.
    Launch,
    /// An interpreter, for as long as it has a view of it.
    Viewed,
    /// One instruction, once. It is a routine's own, and no other can name it.
    Latch,
}

/// Arithmetic saturates, and what a view reaches is tested where it is used.
#[derive(Clone, Debug)]
#[must_use]
pub struct View {
    /// What it is a view of.
    pub buffer: Arc<Allocation>,
    /// That of its elements.
    pub ty: ElementType,
    /// Bytes from the start of the buffer to where offsets count from.
    pub base: i64,
    /// Elements from there to its first.
    pub offset: i64,
    /// Outermost first.
    pub axes: ViewAxes,
}

/// The axes of a dense array.
pub fn row_major(sizes: &[i64]) -> ViewAxes {
    let mut axes: ViewAxes = smallvec![(0, 0); sizes.len()];
    let mut stride = 1_i64;
    for (axis, &size) in axes.iter_mut().zip(sizes).rev() {
        *axis = (size, stride);
        stride = stride.saturating_mul(size);
    }
    axes
}

impl View {
    /// A dense array at the start of a buffer.
    pub fn dense(buffer: Arc<Allocation>, ty: ElementType, sizes: &[i64]) -> Self {
        Self { buffer, ty, base: 0, offset: 0, axes: row_major(sizes) }
    }

    /// The extent of each axis.
    pub fn sizes(&self) -> Vec<i64> {
        self.axes.iter().map(|&(size, _)| size).collect()
    }

    /// Its elements. A negative size counts as 0.
    #[inline]
    pub fn len(&self) -> usize {
        self.axes.iter().fold(1, |len, &(size, _)| len.saturating_mul(size.max(0) as usize))
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Another view with the same first element.
    pub fn with_axes(&self, axes: impl IntoIterator<Item = ViewAxis>) -> Self {
        Self { buffer: self.buffer.clone(), axes: axes.into_iter().collect(), ..*self }
    }

    /// `size` steps of an axis that it has, from `start` and `step` apart.
    pub fn narrowed(mut self, axis: usize, start: i64, size: i64, step: i64) -> Self {
        let stride = self.axes[axis].1;
        self.offset = self.offset.saturating_add(start.saturating_mul(stride));
        self.axes[axis] = (size, stride.saturating_mul(step));
        self
    }

    /// With an axis that it has, from its last step to its first.
    pub fn reversed(self, axis: usize) -> Self {
        let size = self.axes[axis].0;
        self.narrowed(axis, size.saturating_sub(1), size, -1)
    }

    /// Axis `i` of the result is axis `order[i]`, if that is a permutation.
    pub fn permuted(&self, order: &[i64]) -> Option<Self> {
        let is_permutation = order.len() == self.axes.len()
            && (0..order.len() as i64).all(|axis| order.contains(&axis));
        is_permutation.then(|| self.with_axes(order.iter().map(|&axis| self.axes[axis as usize])))
    }

    /// With these axes moved to the end, so that its elements come in runs along them.
    pub fn with_last(&self, last: &[i64]) -> Option<Self> {
        let others = (0..self.axes.len() as i64).filter(|axis| !last.contains(axis));
        self.permuted(&others.chain(last.iter().copied()).collect::<Vec<_>>())
    }

    /// Repeats each axis of one step, to reach these sizes.
    pub fn broadcast(&self, sizes: &[i64]) -> Option<Self> {
        if self.len() == 1 {
            return Some(self.with_axes(sizes.iter().map(|&size| (size, 0))));
        }
        let stretched = |(&(own, stride), &size): (&ViewAxis, &i64)| {
            (own == size).then_some((size, stride)).or((own == 1).then_some((size, 0)))
        };
        let axes: ViewAxes = self.axes.iter().zip(sizes).map(stretched).collect::<Option<_>>()?;
        (self.axes.len() == sizes.len()).then(|| self.with_axes(axes))
    }

    /// All of its buffer that is known to exist, as elements of its type.
    pub fn whole_buffer(&self) -> Self {
        let len = self.buffer.bytes.unwrap_or(0) as u128 * 8 / u128::from(self.ty.width());
        Self::dense(self.buffer.clone(), self.ty, &[len as i64])
    }

    /// Its last axis. A view of rank 0 has one element.
    pub fn last(&self) -> ViewAxis {
        self.axes.last().copied().unwrap_or((1, 1))
    }

    /// The same bytes, with one bit for each element.
    pub fn as_packed_bits(&self) -> Self {
        let axes = self.axes.iter().map(|&(size, stride)| (size, stride.saturating_mul(8)));
        let mut bits = self.with_axes(axes);
        bits.axes.last_mut().into_iter().for_each(|(_, stride)| *stride = 1);
        Self { ty: ElementType::BOOL, offset: self.offset.saturating_mul(8), ..bits }
    }

    /// The bit of its buffer at which its first element starts.
    #[inline]
    pub fn first_bit(&self) -> i128 {
        8 * i128::from(self.base) + i128::from(self.offset) * i128::from(self.ty.width())
    }

    /// The bits of its buffer from its lowest element to the end of its highest. It is not empty.
    #[inline]
    pub fn reach(&self) -> Range<i128> {
        let mut low = i128::from(self.offset);
        let mut high = low;
        for &(size, stride) in &self.axes {
            let span = (i128::from(size) - 1) * i128::from(stride);
            low = low.saturating_add(span.min(0));
            high = high.saturating_add(span.max(0));
        }
        // Clamped, so that the product cannot overflow.
        let bit = |element: i128| {
            element.clamp(-1 << 110, 1 << 110) * i128::from(self.ty.width())
                + 8 * i128::from(self.base)
        };
        bit(low)..bit(high.saturating_add(1))
    }
}

/// Its buffer plays no part.
impl Hash for View {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ty, self.base, self.offset, &self.axes).hash(state);
    }
}
