//! Plans that take no search, in time near linear in the number of items.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::item::Item;

/// Gives offsets for items that are sorted by start, or nothing if it cannot.
type Heuristic = fn(&[Item]) -> Option<Vec<u64>>;

pub const ALL: [Heuristic; 3] = [longest_at_the_bottom, largest_first, in_order_of_time];

/// [`largest_first`] visits every pair of items that meet, and gives way to the others past this.
const MAX_MEETING_PAIRS: usize = 1 << 23;

/// [`in_order_of_time`] looks at this many gaps that alignment spoils before it opens new space.
const MAX_GAPS_TRIED: usize = 16;

/// Puts each item on top of those with longer lives. This suits lifetimes that nest.
fn longest_at_the_bottom(items: &[Item]) -> Option<Vec<u64>> {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&index| Reverse((items[index].sections().len(), items[index].alignment)));
    // Each entry gives the height from its section up to the next entry's.
    let mut skyline = BTreeMap::from([(0, 0)]);
    let mut offsets = vec![0; items.len()];
    for index in order {
        let item = &items[index];
        let height_at =
            |section| skyline.range(..=section).next_back().map_or(0, |(_, &height)| height);
        let mut level = height_at(item.start);
        let after = height_at(item.end);
        while let Some((&section, &height)) = skyline.range(item.sections()).next() {
            level = level.max(height);
            skyline.remove(&section);
        }
        offsets[index] = item.offset_above(level)?;
        skyline.extend([(item.start, offsets[index] + item.size), (item.end, after)]);
    }
    Some(offsets)
}

/// Puts each item, from the largest down, in the lowest gap that holds it.
pub fn largest_first(items: &[Item]) -> Option<Vec<u64>> {
    let later_met =
        |index: usize| index + 1..items.partition_point(|other| other.start < items[index].end);
    if (0..items.len()).map(|index| later_met(index).len()).sum::<usize>() > MAX_MEETING_PAIRS {
        return None;
    }
    let turn = |index: usize| (Reverse((items[index].size, items[index].sections().len())), index);
    let mut placed_before = vec![Vec::new(); items.len()];
    for one in 0..items.len() {
        for other in later_met(one) {
            let (first, second) = if turn(one) < turn(other) { (one, other) } else { (other, one) };
            placed_before[second].push(first);
        }
    }
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_unstable_by_key(|&index| turn(index));
    let mut offsets = vec![0; items.len()];
    for index in order {
        let item = &items[index];
        let obstacles = &mut placed_before[index];
        obstacles.sort_unstable_by_key(|&other| offsets[other]);
        let mut offset = item.offset_above(0)?;
        for &other in obstacles.iter() {
            if offset + item.size <= offsets[other] {
                break;
            }
            offset = item.offset_above(offset.max(offsets[other] + items[other].size))?;
        }
        offsets[index] = offset;
    }
    Some(offsets)
}

/// Allocates and frees as a run-time allocator would, taking the smallest gap that is large enough.
fn in_order_of_time(items: &[Item]) -> Option<Vec<u64>> {
    let mut by_end: Vec<_> = (0..items.len()).collect();
    by_end.sort_by_key(|&index| items[index].end);
    let mut ending = by_end.into_iter().peekable();
    let mut gaps = Gaps::default();
    gaps.insert(0, u64::MAX);
    let mut offsets = vec![0; items.len()];
    for (index, item) in items.iter().enumerate() {
        while let Some(ended) = ending.next_if(|&other| items[other].end <= item.start) {
            gaps.release(offsets[ended], offsets[ended] + items[ended].size);
        }
        offsets[index] = gaps.claim(item)?;
    }
    Some(offsets)
}

/// The free ranges of a memory. No two touch.
#[derive(Default)]
struct Gaps {
    end_by_start: BTreeMap<u64, u64>,
    by_length: BTreeSet<(u64, u64)>,
}

impl Gaps {
    fn insert(&mut self, start: u64, end: u64) {
        if start < end {
            self.end_by_start.insert(start, end);
            self.by_length.insert((end - start, start));
        }
    }

    /// Removes the gap at `start`, if there is one, and gives its end.
    fn remove(&mut self, start: u64) -> Option<u64> {
        let end = self.end_by_start.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(end)
    }

    fn claim(&mut self, item: &Item) -> Option<u64> {
        let smallest = self.by_length.range((item.size, 0)..).take(MAX_GAPS_TRIED);
        let (start, offset) =
            smallest.chain(self.by_length.last()).find_map(|&(length, start)| {
                let offset = item.offset_above(start)?;
                (offset + item.size <= start + length).then_some((start, offset))
            })?;
        let end = self.remove(start)?;
        self.insert(start, offset);
        self.insert(offset + item.size, end);
        Some(offset)
    }

    fn release(&mut self, mut start: u64, end: u64) {
        if let Some((&below, &below_end)) = self.end_by_start.range(..start).next_back()
            && below_end == start
        {
            self.remove(below);
            start = below;
        }
        let end = self.remove(end).unwrap_or(end);
        self.insert(start, end);
    }
}
