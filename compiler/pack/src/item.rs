//! Buffers as the search sees them.
//!
//! Time is counted in *sections*: one for each largest set of buffers that are live together. Two
//! items share a section exactly when their buffers share an instant.

use std::ops::Range;

/// A buffer that takes room. Sizes and offsets are in the unit of its [`Part`](crate::part::Part).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    /// Its first section.
    pub start: usize,
    /// One past its last section.
    pub end: usize,
    /// Never zero.
    pub size: u64,
    /// Never zero.
    pub alignment: u64,
    /// Its offset plus its size may not exceed this. Ceilings differ because sizes are rounded up to
    /// whole units, and the padding of the topmost item may stick out of the memory.
    pub ceiling: u64,
}

impl Item {
    pub fn sections(&self) -> Range<usize> {
        self.start..self.end
    }

    pub fn meets(&self, sections: &Range<usize>) -> bool {
        self.start < sections.end && sections.start < self.end
    }

    /// Its lowest aligned offset at or above `level`, if it ends under its ceiling there.
    pub fn offset_above(&self, level: u64) -> Option<u64> {
        let offset = if self.alignment == 1 {
            level
        } else {
            level.checked_next_multiple_of(self.alignment)?
        };
        (offset <= self.ceiling.checked_sub(self.size)?).then_some(offset)
    }
}

/// The sections of each lifetime, none of which may be empty.
pub fn to_sections<T: Ord + Copy>(lifetimes: impl Iterator<Item = Range<T>>) -> Vec<Range<usize>> {
    let mut events: Vec<_> = (lifetimes.enumerate())
        .flat_map(|(index, live)| [(live.start, true, index), (live.end, false, index)])
        .collect();
    events.sort_unstable();
    let mut sections = vec![0..0; events.len() / 2];
    let mut section = 0;
    let mut growing = false;
    for (_, starts, index) in events {
        if starts {
            sections[index].start = section;
        } else {
            section += usize::from(growing);
            sections[index].end = section;
        }
        growing = starts;
    }
    sections
}

/// Cuts a list that is sorted by start wherever no lifetime crosses.
pub fn connected_runs<T>(sorted: &[T], sections: impl Fn(&T) -> Range<usize>) -> Vec<&[T]> {
    let mut runs = Vec::new();
    let mut first = 0;
    let mut end = 0;
    for (index, live) in sorted.iter().map(sections).enumerate() {
        if live.start >= end && index > first {
            runs.push(&sorted[first..index]);
            first = index;
        }
        end = end.max(live.end);
    }
    runs.extend((first < sorted.len()).then(|| &sorted[first..]));
    runs
}

pub fn section_count(items: &[Item]) -> usize {
    items.iter().map(|item| item.end).max().unwrap_or(0)
}

/// For each of `len` places, the sum of the amounts whose range holds it, if every sum fits `u64`.
pub fn totals(len: usize, amounts: impl Iterator<Item = (Range<usize>, u64)>) -> Option<Vec<u64>> {
    let mut steps = vec![0_i128; len + 1];
    for (range, amount) in amounts {
        steps[range.start] += i128::from(amount);
        steps[range.end] -= i128::from(amount);
    }
    let mut total = 0;
    (steps[..len].iter())
        .map(|step| {
            total += step;
            u64::try_from(total).ok()
        })
        .collect()
}

pub fn lcm(a: u64, b: u64) -> Option<u64> {
    a.checked_mul(b / gcd(a, b))
}

pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
