//! The parts of a view that lie inside its buffer.

use std::ops::Range;

use super::View;

/// The most parts that a view which leaves its buffer is cut into.
const MAX_PARTS: usize = 1024;
/// Past every buffer, and near enough that sums of a few such cannot overflow.
const FAR_BIT: i128 = 1 << 100;

impl View {
    /// The bits that its buffer is known to have, or may have.
    fn room(&self) -> Range<i128> {
        0..self.buffer.bytes.map_or(i128::MAX, |bytes| 8 * bytes as i128)
    }

    /// Whether all of its elements lie in its buffer.
    #[inline]
    pub fn is_inside(&self) -> bool {
        let reach = self.reach();
        let room = self.room();
        self.is_empty() || room.start <= reach.start && reach.end <= room.end
    }

    /// Adds views that together have those of its elements that lie in its buffer. Returns false if
    /// that takes too many.
    fn add_parts_inside(&self, parts: &mut Vec<Self>, budget: &mut usize) -> bool {
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        let reach = self.reach();
        let room = self.room();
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
            let step = i128::from(stride).max(1) * i128::from(self.ty.width());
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
        let mut parts = Vec::new();
        let mut budget = MAX_PARTS;
        self.add_parts_inside(&mut parts, &mut budget).then_some(parts)
    }

    /// The first bit of each element, in row-major order, or `None` for one outside its buffer.
    pub fn element_bits(&self) -> Vec<Option<usize>> {
        let width = i128::from(self.ty.width());
        let mut bits = vec![self.first_bit()];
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
}
