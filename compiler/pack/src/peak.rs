//! The lower bound that the busiest instant gives.
//!
//! Take the buffers that are live together and whose alignments are multiples of one grain. Each
//! starts on a grain, so all but the topmost take their size rounded up to whole grains.

use std::collections::{BTreeMap, BTreeSet};

use crate::Buffer;
use crate::item::gcd;

/// Each grain costs a pass over the buffers.
const MAX_GRAINS: usize = 16;

/// A height that no plan is below, found without search. It stops at `u64::MAX`.
pub fn lower_bound(buffers: &[Buffer]) -> u64 {
    let peak = Peak::of(buffers).height.try_into().unwrap_or(u64::MAX);
    buffers.iter().map(|buffer| buffer.size).fold(peak, u64::max)
}

/// Buffers that are live together, and the least height at which they could fit.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub height: u128,
    time: i64,
    grain: u64,
}

impl Peak {
    pub fn of(buffers: &[Buffer]) -> Self {
        let mut events: Vec<_> = (buffers.iter().filter(|buffer| buffer.takes_room()))
            .flat_map(|buffer| {
                [(buffer.live.start, true, buffer), (buffer.live.end, false, buffer)]
            })
            .collect();
        events.sort_unstable_by_key(|&(time, starts, _)| (time, starts));
        let mut grains: BTreeSet<_> = events.iter().map(|event| event.2.alignment.max(1)).collect();
        grains.insert(grains.iter().copied().fold(0, gcd).max(1));

        let mut peak = Self::default();
        for grain in grains.into_iter().take(MAX_GRAINS) {
            let mut stack = Stack::new(grain);
            for &(time, starts, buffer) in events.iter().filter(|event| on_grain(event.2, grain)) {
                if starts {
                    stack.add(buffer.size)
                } else {
                    stack.remove(buffer.size)
                }
                if stack.height() > peak.height {
                    peak = Self { height: stack.height(), time, grain };
                }
            }
        }
        peak
    }

    /// As few of its buffers as overflow `capacity`, which its height must exceed.
    pub fn overflowing(&self, buffers: &[Buffer], capacity: u64) -> Vec<usize> {
        let is_member =
            |buffer: &Buffer| buffer.live.contains(&self.time) && on_grain(buffer, self.grain);
        let mut members: Vec<_> =
            (0..buffers.len()).filter(|&index| is_member(&buffers[index])).collect();
        members.sort_by_key(|&index| std::cmp::Reverse(buffers[index].size));
        let mut stack = Stack::new(self.grain);
        members.retain(|&index| {
            let is_needed = stack.height() <= capacity.into();
            stack.add(buffers[index].size);
            is_needed
        });
        members
    }
}

fn on_grain(buffer: &Buffer, grain: u64) -> bool {
    buffer.alignment.max(1).is_multiple_of(grain)
}

/// Sizes piled on one another, with the most padded on top.
struct Stack {
    grain: u64,
    padded: u128,
    /// How many sizes have each amount of padding.
    paddings: BTreeMap<u64, usize>,
}

impl Stack {
    fn new(grain: u64) -> Self {
        Self { grain, padded: 0, paddings: BTreeMap::new() }
    }

    fn padding(&self, size: u64) -> u64 {
        (self.grain - size % self.grain) % self.grain
    }

    fn add(&mut self, size: u64) {
        let padding = self.padding(size);
        self.padded += u128::from(size) + u128::from(padding);
        *self.paddings.entry(padding).or_default() += 1;
    }

    fn remove(&mut self, size: u64) {
        let padding = self.padding(size);
        self.padded -= u128::from(size) + u128::from(padding);
        match self.paddings.get_mut(&padding) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.paddings.remove(&padding)),
        }
    }

    fn height(&self) -> u128 {
        self.padded - self.paddings.last_key_value().map_or(0, |(&padding, _)| padding.into())
    }
}
