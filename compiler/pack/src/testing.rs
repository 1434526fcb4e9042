//! An oracle, generators and switches for the project's tests and benchmarks.

use fastrand::Rng;

use crate::budget::Meter;
use crate::item::{Item, to_sections};
pub use crate::rules::Rules;
use crate::{Budget, Buffer, Packing, heuristics};

/// [`pack`](crate::pack) with chosen rules and seed. It also gives the nodes that were spent.
pub fn pack_with(
    buffers: &[Buffer],
    capacity: u64,
    budget: Budget,
    rules: Rules,
    seed: u64,
) -> (Packing, u64) {
    let mut meter = Meter::start(budget);
    (crate::pack::pack_metered(buffers, capacity, rules, seed, &mut meter), meter.spent())
}

/// Tries every offset for every buffer. It shares no logic with the packer.
pub fn fits_by_enumeration(buffers: &[Buffer], capacity: u64) -> bool {
    fn extend(buffers: &[Buffer], capacity: u64, offsets: &mut Vec<u64>) -> bool {
        let Some(next) = buffers.get(offsets.len()) else { return true };
        let Some(highest) = capacity.checked_sub(next.size) else { return false };
        (0..=highest).filter(|offset| offset % next.alignment.max(1) == 0).any(|offset| {
            let clashes = buffers.iter().zip(offsets.iter()).any(|(other, &at)| {
                next.live.start.max(other.live.start) < next.live.end.min(other.live.end)
                    && offset.max(at) < (offset + next.size).min(at + other.size)
            });
            offsets.push(offset);
            let fits = !clashes && extend(buffers, capacity, offsets);
            offsets.pop();
            fits
        })
    }
    let mut in_order = buffers.to_vec();
    // A buffer that clashes with nothing would only multiply the work.
    in_order.retain(|buffer| !buffer.live.is_empty() && buffer.size > 0 || buffer.size > capacity);
    in_order.sort_by_key(|buffer| buffer.live.start);
    extend(&in_order, capacity, &mut Vec::new())
}

/// The height that the usual greedy planner reaches. No buffer may be empty.
pub fn greedy_by_size(buffers: &[Buffer]) -> Option<u64> {
    let sections = to_sections(buffers.iter().map(|buffer| buffer.live.clone()));
    let mut items: Vec<_> = (buffers.iter().zip(sections))
        .map(|(buffer, live)| Item {
            start: live.start,
            end: live.end,
            size: buffer.size,
            alignment: buffer.alignment.max(1),
            ceiling: u64::MAX,
        })
        .collect();
    items.sort_unstable();
    heuristics::largest_first(&items)?
        .iter()
        .zip(&items)
        .map(|(offset, item)| offset + item.size)
        .max()
}

/// The same buffers in a seeded random order.
pub fn shuffled(buffers: &[Buffer], seed: u64) -> Vec<Buffer> {
    let mut buffers = buffers.to_vec();
    Rng::with_seed(seed).shuffle(&mut buffers);
    buffers
}

/// The same buffers with time running backwards.
pub fn reversed(buffers: &[Buffer]) -> Vec<Buffer> {
    let mirror = |buffer: &Buffer| Buffer { live: !buffer.live.end..!buffer.live.start, ..*buffer };
    buffers.iter().map(mirror).collect()
}

/// About `count` buffers, or as many as there is room for, that fill a square of this `side` exactly.
/// Each cut is straight, or for this percentage a pinwheel of five that no straight cut separates.
pub fn perfect_packing(count: usize, side: u64, pinwheel_percent: u8, seed: u64) -> Vec<Buffer> {
    let mut random = Rng::with_seed(seed);
    let mut tiles = vec![(0..side as i64, side)];
    for _ in 0..100 * count {
        if tiles.len() >= count {
            break;
        }
        let area =
            |&index: &usize| (tiles[index].0.end - tiles[index].0.start) as u64 * tiles[index].1;
        let largest_of_three = (0..3).map(|_| random.usize(..tiles.len())).max_by_key(area);
        let (live, size) = tiles.swap_remove(largest_of_three.unwrap_or(0));
        let start = live.start;
        let end = live.end;
        if end - start < 3 || size < 3 {
            tiles.push((live, size));
        } else if random.u8(..100) < pinwheel_percent {
            let early = random.i64(start + 1..end - 1);
            let low = random.u64(1..size - 1);
            let late = random.i64(early + 1..end);
            let high = random.u64(low + 1..size);
            tiles.extend([(start..late, low), (late..end, high), (early..late, high - low)]);
            tiles.extend([(early..end, size - high), (start..early, size - low)]);
        } else if random.bool() {
            let time = random.i64(start + 1..end);
            tiles.extend([(start..time, size), (time..end, size)]);
        } else {
            let lower = random.u64(1..size);
            tiles.extend([(start..end, lower), (start..end, size - lower)]);
        }
    }
    tiles.into_iter().map(|(live, size)| Buffer::new(live, size, 1)).collect()
}
