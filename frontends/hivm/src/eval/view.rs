//! Strided views of a buffer. A tensor is a view too, of a buffer that never changes.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use super::memory::Buffer;
use super::number::{Elem, Lane};

/// The size of an argument whose bytes were not given.
pub const UNSIZED: i64 = i64::MAX;

/// The most parts that a view which leaves its buffer is cut into.
const MAX_PARTS: usize = 1024;
/// Past every buffer, and near enough that sums of a few such cannot overflow.
const FAR_BIT: i128 = 1 << 100;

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

    /// Its last axis. A view of rank 0 has one element.
    pub fn last(&self) -> Axis {
        self.axes.last().copied().unwrap_or((1, 1))
    }

    /// The same bytes, with one bit for each element.
    pub fn as_packed_bits(&self) -> Self {
        let mut axes: Vec<_> =
            self.axes.iter().map(|&(size, stride)| (size, stride.saturating_mul(8))).collect();
        axes.last_mut().into_iter().for_each(|(_, stride)| *stride = 1);
        Self { elem: Elem::BOOL, offset: self.offset.saturating_mul(8), ..self.with_axes(axes) }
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

    /// Whether its elements lie as far apart as another view's, whatever their widths.
    pub fn has_the_pitch_of(&self, other: &Self) -> bool {
        let pitches = |view: &Self| -> Vec<_> {
            let moving = view.axes.iter().filter(|&&(size, _)| size > 1);
            moving
                .map(|&(size, stride)| (size, stride.saturating_mul(view.elem.width().into())))
                .collect()
        };
        pitches(self) == pitches(other)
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

    /// The bits that its buffer is known to have, or may have.
    fn room(&self) -> Range<i128> {
        0..self.buffer.bytes.map_or(i128::MAX, |bytes| 8 * bytes as i128)
    }

    pub fn is_inside(&self) -> bool {
        let (reach, room) = (self.reach(), self.room());
        self.len() == 0 || room.start <= reach.start && reach.end <= room.end
    }

    /// Adds views that together have those of its elements that lie in its buffer. Returns false if
    /// that takes too many.
    fn add_parts_inside(&self, parts: &mut Vec<Self>, budget: &mut usize) -> bool {
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        let (reach, room) = (self.reach(), self.room());
        if self.is_inside() {
            parts.push(self.clone());
            return true;
        }
        let moving =
            (0..self.axes.len()).filter(|&axis| self.axes[axis].0 > 1 && self.axes[axis].1 != 0);
        let outermost = moving.max_by_key(|&axis| self.axes[axis].1.unsigned_abs());
        let Some(axis) = outermost.filter(|_| reach.end > room.start && reach.start < room.end)
        else {
            return true;
        };
        if reach.start < -FAR_BIT || reach.end > FAR_BIT {
            return false;
        }
        let rising = if self.axes[axis].1 < 0 { self.clone().reversed(axis) } else { self.clone() };
        let (size, stride) = rising.axes[axis];
        let first = rising.clone().narrowed(axis, 0, 1, 1).reach();
        // How many steps along the axis leave a bit below a limit.
        let steps_below = |bit: i128, limit: i128| {
            let step = i128::from(stride).max(1) * i128::from(self.elem.width());
            (limit.min(FAR_BIT) - bit + step - 1).div_euclid(step).clamp(0, size.into()) as i64
        };
        let touching = steps_below(first.end - 1, room.start)..steps_below(first.start, room.end);
        let start = steps_below(first.start, room.start).min(touching.end);
        let end = steps_below(first.end - 1, room.end).max(start);
        parts.extend((start < end).then(|| rising.clone().narrowed(axis, start, end - start, 1)));
        let mut straddling = (touching.start..start).chain(end..touching.end);
        straddling
            .all(|step| rising.clone().narrowed(axis, step, 1, 1).add_parts_inside(parts, budget))
    }

    /// Views that together have those of its elements that lie in its buffer, unless that takes too many.
    pub fn parts_inside(&self) -> Option<Vec<Self>> {
        let (mut parts, mut budget) = (Vec::new(), MAX_PARTS);
        self.add_parts_inside(&mut parts, &mut budget).then_some(parts)
    }

    /// The first bit of each element, in row-major order, or `None` for one outside its buffer.
    pub fn bits(&self) -> Vec<Option<usize>> {
        let width = i128::from(self.elem.width());
        let mut bits = vec![8 * i128::from(self.base) + i128::from(self.offset) * width];
        for &(size, stride) in &self.axes {
            let along = |first: i128| {
                (0..size).map(move |step| {
                    first.saturating_add(i128::from(step) * i128::from(stride) * width)
                })
            };
            bits = bits.into_iter().flat_map(along).collect();
        }
        let end = self.room().end - width;
        bits.into_iter().map(|bit| usize::try_from(bit).ok().filter(|_| bit <= end)).collect()
    }

    /// Each element that lies outside its buffer reads as `outside`.
    pub fn read_or(&self, outside: Lane) -> Vec<Lane> {
        let (store, width) = (self.buffer.store.borrow(), self.elem.width());
        let read = |bit| self.buffer.read(&store, bit, width);
        if !self.is_inside() {
            return self.bits().into_iter().map(|bit| bit.map_or(outside, read)).collect();
        }
        let mut lanes = Vec::with_capacity(self.len());
        self.each_bit(&mut |bit| lanes.push(read(bit)));
        lanes
    }

    /// Takes one lane for each element, or one for all. Those outside its buffer are dropped.
    pub fn write(&self, lanes: &[Lane]) {
        let (mut store, width) = (self.buffer.store.borrow_mut(), self.elem.width());
        let mut lanes = lanes.iter().cycle();
        let mut write = |bit: Option<usize>| {
            if let Some((bit, &lane)) = bit.zip(lanes.next()) {
                self.buffer.write(&mut store, bit, width, lane);
            }
        };
        if self.is_inside() {
            self.each_bit(&mut |bit| write(Some(bit)));
        } else {
            self.bits().into_iter().for_each(write);
        }
    }
}

/// Its buffer plays no part.
impl Hash for View {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.elem, self.base, self.offset, &self.axes).hash(state);
    }
}
