//! A problem cut into independent parts, each in a normal form and with the best plan known for it.

use fastrand::Rng;

use crate::budget::Meter;
use crate::item::{Item, connected_runs, gcd, to_sections};
use crate::rules::Rules;
use crate::{Buffer, Packing, heuristics, portfolio};

/// Buffers that meet no others in time. The items are the same whatever the order of the buffers
/// and the direction of time.
pub struct Part {
    /// Sorted, and with no ceilings.
    items: Vec<Item>,
    /// For each item, its buffer's index and size in bytes.
    sources: Vec<(usize, u64)>,
    /// In bytes. If any plan fits, so does one whose offsets are all multiples of this.
    unit: u128,
    /// The height and the offsets, in bytes.
    best: Option<(u64, Vec<u64>)>,
}

/// A buffer with its lifetime in sections.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    start: usize,
    end: usize,
    size: u64,
    alignment: u64,
    index: usize,
}

impl Part {
    pub fn all(buffers: &[Buffer]) -> Vec<Self> {
        let solid = || buffers.iter().enumerate().filter(|(_, buffer)| buffer.takes_room());
        let sections = to_sections(solid().map(|(_, buffer)| buffer.live.clone()));
        let mut rows: Vec<Row> = (solid().zip(sections))
            .map(|((index, buffer), live)| Row {
                start: live.start,
                end: live.end,
                size: buffer.size,
                alignment: buffer.alignment.max(1),
                index,
            })
            .collect();
        rows.sort_unstable();
        let mut parts: Vec<_> =
            connected_runs(&rows, |row| row.start..row.end).into_iter().map(Self::new).collect();
        parts.sort_by(|a, b| {
            a.items.cmp(&b.items).then_with(|| a.bytes().cmp(b.bytes())).then(a.unit.cmp(&b.unit))
        });
        parts
    }

    fn new(rows: &[Row]) -> Self {
        let rows = in_normal_direction(rows);
        // Every offset is a multiple of the grain, so sizes may be rounded up to it.
        let grain = rows.iter().map(|row| row.alignment).fold(0, gcd);
        let mut scale = rows.iter().map(|row| row.size.div_ceil(grain)).fold(0, gcd);
        // Sums of sizes stay multiples of the scale when aligned, if each alignment divides it or
        // is a multiple of it.
        while let Some(alignment) = (rows.iter().map(|row| row.alignment / grain))
            .find(|&alignment| !scale.is_multiple_of(alignment) && !alignment.is_multiple_of(scale))
        {
            scale = gcd(scale, alignment);
        }
        let item = |&Row { start, end, size, alignment, .. }: &Row| Item {
            start,
            end,
            size: size.div_ceil(grain) / scale,
            alignment: (alignment / grain / scale).max(1),
            ceiling: u64::MAX,
        };
        Self {
            items: rows.iter().map(item).collect(),
            sources: rows.iter().map(|row| (row.index, row.size)).collect(),
            unit: u128::from(grain) * u128::from(scale),
            best: None,
        }
    }

    fn bytes(&self) -> impl Iterator<Item = u64> {
        self.sources.iter().map(|&(_, bytes)| bytes)
    }

    /// The height of the best plan so far.
    pub fn height(&self) -> Option<u64> {
        self.best.as_ref().map(|&(height, _)| height)
    }

    pub fn fits(&self, capacity: u64) -> bool {
        self.height().is_some_and(|height| height <= capacity)
    }

    /// Tries the heuristics until one fits `capacity`.
    pub fn guess(&mut self, capacity: u64) {
        for heuristic in heuristics::ALL {
            if !self.fits(capacity)
                && let Some(offsets) = heuristic(&self.items)
            {
                self.offer(&offsets);
            }
        }
    }

    /// Searches unless the best plan already fits. `None` means that the budget ran out.
    pub fn search(
        &mut self,
        capacity: u64,
        rules: Rules,
        seed: u64,
        meter: &mut Meter,
    ) -> Option<bool> {
        if self.fits(capacity) {
            return Some(true);
        }
        let mut items = self.items.clone();
        for (item, bytes) in items.iter_mut().zip(self.bytes()) {
            let Some(highest_offset) = capacity.checked_sub(bytes) else { return Some(false) };
            item.ceiling = (u128::from(highest_offset) / self.unit) as u64 + item.size;
        }
        match portfolio::solve(&items, rules, &mut Rng::with_seed(seed), meter) {
            Packing::Fits(offsets) => {
                self.offer(&offsets);
                Some(true)
            }
            Packing::Infeasible => Some(false),
            Packing::Undecided => None,
        }
    }

    /// Keeps a plan, given in units, if it is the lowest so far and ends within `u64`.
    fn offer(&mut self, offsets: &[u64]) {
        let in_bytes = |&offset: &u64| u64::try_from(self.unit.checked_mul(offset.into())?).ok();
        let plan = offsets.iter().map(in_bytes).collect::<Option<Vec<_>>>().and_then(|offsets| {
            let mut ends =
                offsets.iter().zip(self.bytes()).map(|(offset, size)| offset.checked_add(size));
            Some((ends.try_fold(0, |height, end| Some(end?.max(height)))?, offsets))
        });
        if plan.as_ref().is_some_and(|&(height, _)| !self.fits(height)) {
            self.best = plan;
        }
    }
}

/// The parts' best plans as one. A buffer that takes no room is at 0, and one with no plan at
/// `u64::MAX`.
pub fn gather(parts: &[Part], buffers: usize) -> Vec<u64> {
    let mut offsets = vec![0; buffers];
    for part in parts {
        for (position, &(index, _)) in part.sources.iter().enumerate() {
            offsets[index] = part.best.as_ref().map_or(u64::MAX, |(_, plan)| plan[position]);
        }
    }
    offsets
}

/// The rows or their mirror image, whichever sorts first, starting at section 0.
fn in_normal_direction(rows: &[Row]) -> Vec<Row> {
    let first = rows[0].start;
    let last = rows.iter().map(|row| row.end).max().unwrap_or(0);
    let forward: Vec<_> = rows
        .iter()
        .map(|row| Row { start: row.start - first, end: row.end - first, ..*row })
        .collect();
    let mut backward: Vec<_> = rows
        .iter()
        .map(|row| Row { start: last - row.end, end: last - row.start, ..*row })
        .collect();
    backward.sort_unstable();
    let shape = |row: &Row| Row { index: 0, ..*row };
    if backward.iter().map(shape).lt(forward.iter().map(shape)) { backward } else { forward }
}
