//! Gives each buffer an offset in one memory, so that no two share a byte while both are live.

mod budget;
mod buffer;

pub use budget::Budget;
use budget::Meter;
pub use buffer::Buffer;

/// Whether some buffers fit a capacity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Packing {
    /// They fit at these offsets, one for each buffer in order.
    Fits(Vec<u64>),
    /// No plan exists.
    Infeasible,
    /// The budget ran out first.
    Undecided,
}

/// The lowest plan found. It is optimal if `height == lower_bound`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Minimum {
    /// One offset for each buffer in order.
    pub offsets: Vec<u64>,
    /// The end of the highest buffer.
    pub height: u64,
    /// No plan is lower than this.
    pub lower_bound: u64,
}

/// Finds a plan within `capacity`, or proves that there is none.
pub fn pack(buffers: &[Buffer], capacity: u64, budget: Budget) -> Packing {
    let mut meter = Meter::start(budget);
    let load = |time| -> u128 {
        buffers.iter().filter(|b| b.live.contains(&time)).map(|b| u128::from(b.size)).sum()
    };
    if buffers.iter().any(|b| b.size > capacity || load(b.live.start) > capacity.into()) {
        return Packing::Infeasible;
    }
    let mut placed = Vec::new();
    let mut next = 0;
    while placed.len() < buffers.len() {
        let Some(buffer) = buffers.get(next) else {
            let Some((last, _)) = placed.pop() else { return Packing::Infeasible };
            if !meter.pay() {
                return Packing::Undecided;
            }
            next = last + 1;
            continue;
        };
        let offset = lowest_offset(buffers, &placed, buffer)
            .filter(|&offset| offset <= capacity - buffer.size);
        match offset {
            Some(offset) if placed.iter().all(|&(index, _)| index != next) => {
                placed.push((next, offset));
                next = 0;
            }
            _ => next += 1,
        }
    }
    placed.sort_unstable();
    Packing::Fits(placed.into_iter().map(|(_, offset)| offset).collect())
}

fn lowest_offset(buffers: &[Buffer], placed: &[(usize, u64)], buffer: &Buffer) -> Option<u64> {
    let meets = |other: &Buffer| {
        buffer.size > 0
            && other.live.start.max(buffer.live.start) < other.live.end.min(buffer.live.end)
    };
    let mut taken: Vec<_> = (placed.iter().filter(|&&(index, _)| meets(&buffers[index])))
        .map(|&(index, offset)| (offset, offset + buffers[index].size))
        .collect();
    taken.sort_unstable();
    taken.into_iter().try_fold(0_u64, |offset, (start, end)| {
        if offset.checked_add(buffer.size)? <= start {
            return Some(offset);
        }
        offset.max(end).checked_next_multiple_of(buffer.alignment.max(1))
    })
}

/// Finds the lowest plan that the budget allows.
pub fn minimise(buffers: &[Buffer], budget: Budget) -> Minimum {
    let offsets = vec![u64::MAX; buffers.len()];
    let mut best = Minimum { offsets, height: u64::MAX, lower_bound: 0 };
    while best.lower_bound < best.height {
        match pack(buffers, best.height - 1, budget) {
            Packing::Fits(offsets) => {
                best.height =
                    offsets.iter().zip(buffers).map(|(o, b)| o + b.size).max().unwrap_or(0);
                best.offsets = offsets;
            }
            Packing::Infeasible => best.lower_bound = best.height,
            Packing::Undecided => break,
        }
    }
    best
}

/// The indices of a few buffers that provably cannot fit together, or none if there is no proof.
pub fn conflict(buffers: &[Buffer], capacity: u64, budget: Budget) -> Vec<usize> {
    let infeasible = |kept: &[usize]| {
        let subset: Vec<_> = kept.iter().map(|&index| buffers[index].clone()).collect();
        pack(&subset, capacity, budget) == Packing::Infeasible
    };
    let mut kept: Vec<_> = (0..buffers.len()).collect();
    if !infeasible(&kept) {
        return Vec::new();
    }
    for position in (0..kept.len()).rev() {
        let dropped = kept.remove(position);
        if !infeasible(&kept) {
            kept.insert(position, dropped);
        }
    }
    kept
}
