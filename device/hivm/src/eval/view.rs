//! Strided views of a buffer. A tensor is a view too, of a buffer that never changes.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use super::memory::Buffer;
use super::number::{Elem, Lane};

/// The size of an argument whose bytes were not given.
pub const UNSIZED: i64 = i64::MAX;

/// An extent and a stride, in elements.
pub type Axis = (i64, i64);

/// Arithmetic saturates, and what a view reaches is tested where it is used.
#[derive(Clone)]
pub struct View {
    pub buffer: Rc<Buffer>,
    pub elem: Elem,
    /// Bytes from the start of the buffer to where offsets count from.
    pub base: i64,
    pub offset: i64,
    pub axes: Vec<Axis>,
}

pub fn row_major(sizes: &[i64]) -> Vec<Axis> {
    let mut stride = 1_i64;
    let next = |&size: &i64| {
        let axis = (size, stride);
        stride = stride.saturating_mul(size);
        axis
    };
    let mut axes: Vec<_> = sizes.iter().rev().map(next).collect();
    axes.reverse();
    axes
}

impl View {
    pub fn sizes(&self) -> Vec<i64> {
        self.axes.iter().map(|&(size, _)| size).collect()
    }

    /// Its elements. A negative size counts as 0.
    pub fn len(&self) -> usize {
        self.axes.iter().fold(1, |len, &(size, _)| len.saturating_mul(size.max(0) as usize))
    }

    pub fn with_axes(&self, axes: Vec<Axis>) -> Self {
        Self { buffer: self.buffer.clone(), axes, ..*self }
    }

    /// `size` steps of an axis that it has, from `start` and `step` apart.
    pub fn narrowed(mut self, axis: usize, start: i64, size: i64, step: i64) -> Self {
        let stride = self.axes[axis].1;
        self.offset = self.offset.saturating_add(start.saturating_mul(stride));
        self.axes[axis] = (size, stride.saturating_mul(step));
        self
    }

    pub fn reversed(self, axis: usize) -> Self {
        let size = self.axes[axis].0;
        self.narrowed(axis, size.saturating_sub(1), size, -1)
    }

    /// Axis `i` of the result is axis `order[i]`, if that is a permutation.
    pub fn permuted(&self, order: &[i64]) -> Option<Self> {
        let is_permutation = order.len() == self.axes.len()
            && (0..order.len() as i64).all(|axis| order.contains(&axis));
        is_permutation
            .then(|| self.with_axes(order.iter().map(|&a| self.axes[a as usize]).collect()))
    }

    /// With these axes moved to the end, so that its elements come in runs along them.
    pub fn with_last(&self, last: &[i64]) -> Option<Self> {
        let others = (0..self.axes.len() as i64).filter(|axis| !last.contains(axis));
        self.permuted(&others.chain(last.iter().copied()).collect::<Vec<_>>())
    }

    /// Repeats each axis of one step, to reach these sizes.
    pub fn broadcast(&self, sizes: &[i64]) -> Option<Self> {
        if self.len() == 1 {
            return Some(self.with_axes(sizes.iter().map(|&size| (size, 0)).collect()));
        }
        let stretched = |(&(own, stride), &size): (&Axis, &i64)| {
            (own == size).then_some((size, stride)).or((own == 1).then_some((size, 0)))
        };
        let axes = self.axes.iter().zip(sizes).map(stretched).collect::<Option<_>>()?;
        (self.axes.len() == sizes.len()).then(|| self.with_axes(axes))
    }

    /// All of its buffer that is known to exist, as elements of its type.
    pub fn whole_buffer(&self) -> Self {
        let len = self.buffer.bytes.unwrap_or(0) as u128 * 8 / u128::from(self.elem.width());
        Self { base: 0, offset: 0, ..self.with_axes(vec![(len as i64, 1)]) }
    }

    /// Whether two views that are not empty begin at one place.
    pub fn starts_with(&self, other: &Self) -> bool {
        let start =
            |view: &Self| view.reach().start.saturating_add(8 * view.buffer.address as i128);
        Rc::ptr_eq(&self.buffer.store, &other.buffer.store) && start(self) == start(other)
    }

    /// Whether it goes through memory in the same order as another view. A transposed one does not.
    pub fn keeps_step_with(&self, other: &Self) -> bool {
        let moving = |view: &Self| -> Vec<_> {
            view.axes.iter().copied().filter(|&(size, stride)| size > 1 && stride != 0).collect()
        };
        let rises = |axes: &[Axis]| {
            axes.last().is_none_or(|&(_, stride)| stride > 0) && axes.is_sorted_by(|a, b| a.1 > b.1)
        };
        let (own, others) = (moving(self), moving(other));
        own == others || rises(&own) && rises(&others)
    }

    /// The bits of its buffer from its lowest element to the end of its highest. It is not empty.
    pub fn reach(&self) -> Range<i128> {
        let (mut low, mut high) = (i128::from(self.offset), i128::from(self.offset));
        for &(size, stride) in &self.axes {
            let span = (i128::from(size) - 1) * i128::from(stride);
            (low, high) = (low.saturating_add(span.min(0)), high.saturating_add(span.max(0)));
        }
        let bit = |element: i128| {
            element
                .saturating_mul(self.elem.width().into())
                .saturating_add(8 * i128::from(self.base))
        };
        bit(low)..bit(high.saturating_add(1))
    }

    /// Visits the first bit of each element, in row-major order. It must lie in its buffer.
    #[inline]
    fn each_bit(&self, visit: &mut impl FnMut(usize)) {
        fn walk(bit: i64, axes: &[Axis], width: i64, visit: &mut impl FnMut(usize)) {
            // The stride of an axis of one step may be anything.
            let at = |step: i64, stride: i64| bit + step * stride * width;
            match *axes {
                [] => visit(bit as usize),
                [(size, stride)] => (0..size).for_each(|step| visit(at(step, stride) as usize)),
                [(size, stride), ref rest @ ..] => {
                    (0..size).for_each(|step| walk(at(step, stride), rest, width, visit));
                }
            }
        }
        let width = i64::from(self.elem.width());
        let first = 8 * i128::from(self.base) + i128::from(self.offset) * i128::from(width);
        walk(first as i64, &self.axes, width, visit);
    }

    pub fn read(&self) -> Vec<Lane> {
        let (store, width) = (self.buffer.store.borrow(), self.elem.width());
        let mut lanes = Vec::with_capacity(self.len());
        self.each_bit(&mut |bit| lanes.push(self.buffer.read(&store, bit, width)));
        lanes
    }

    /// Takes one lane for each element, or one for all.
    pub fn write(&self, lanes: &[Lane]) {
        let (mut store, width) = (self.buffer.store.borrow_mut(), self.elem.width());
        let mut lanes = lanes.iter().cycle();
        self.each_bit(&mut |bit| {
            lanes
                .next()
                .into_iter()
                .for_each(|&lane| self.buffer.write(&mut store, bit, width, lane));
        });
    }
}

/// Its buffer plays no part.
impl Hash for View {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.elem, self.base, self.offset, &self.axes).hash(state);
    }
}
