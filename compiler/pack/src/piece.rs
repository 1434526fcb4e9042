//! Takes a problem apart as far as can be done without search.
//!
//! An item that is live throughout can be moved to the bottom of any plan, by moving up all that lay
//! beneath it. Without it the rest may fall into groups that never meet, and so on.

use std::ops::Range;

use crate::budget::Meter;
use crate::item::{Item, connected_runs, lcm, section_count, to_sections, totals};
use crate::rules::Rules;

/// Items that can be placed with no regard to any others.
pub struct Piece {
    /// Sorted, in sections of their own. Offsets and ceilings are measured from `base`.
    pub items: Vec<Item>,
    /// Where each item is in the list that was split.
    pub origins: Vec<usize>,
    pub base: u64,
}

impl Piece {
    fn new(members: &[(Item, usize)], base: u64) -> Self {
        let sections = to_sections(members.iter().map(|(item, _)| item.sections()));
        let mut members: Vec<_> = (members.iter().zip(sections))
            .map(|(&(item, origin), live)| {
                (Item { start: live.start, end: live.end, ..item }, origin)
            })
            .collect();
        members.sort_unstable();
        let (items, origins) = members.into_iter().unzip();
        Self { items, origins, base }
    }

    /// Copies a plan for this piece into the plan for the whole.
    pub fn record(&self, offsets: &[u64], whole: &mut [u64]) {
        for (&origin, offset) in self.origins.iter().zip(offsets) {
            whole[origin] = self.base + offset;
        }
    }
}

/// The offsets that need no search, and the pieces that remain. The items fit exactly if every
/// piece does. `None` if some section holds more than the highest ceiling allows.
pub fn split(items: &[Item], rules: Rules, meter: &mut Meter) -> Option<(Vec<u64>, Vec<Piece>)> {
    let highest = items.iter().map(|item| item.ceiling).max().unwrap_or(0);
    let loads =
        totals(section_count(items), items.iter().map(|item| (item.sections(), item.size)))?;
    if loads.iter().any(|&load| load > highest) {
        return None;
    }
    let mut members: Vec<_> = items.iter().copied().zip(0..).collect();
    members.sort_unstable();
    let mut offsets = vec![0; items.len()];
    let mut pieces = Vec::new();
    let mut pending = vec![(members, 0)];
    while let Some((members, base)) = pending.pop() {
        meter.charge_setup(members.len());
        for run in connected_runs(&members, |(item, _)| item.sections()) {
            let piece = Piece::new(run, base);
            let sinking = Sinking::new(piece.items.iter(), 0..section_count(&piece.items));
            let (sunk, mut rest): (Vec<_>, Vec<_>) =
                (piece.items.iter().copied().zip(piece.origins.iter().copied()))
                    .partition(|(item, _)| sinking.allows(item, 0));
            if sunk.is_empty() || !rules.spanning || meter.is_empty() {
                pieces.push(piece);
                continue;
            }
            let mut height = 0;
            for (item, origin) in sunk {
                offsets[origin] = base + item.offset_above(height)?;
                height += item.size;
            }
            for (item, _) in &mut rest {
                item.ceiling = item.ceiling.checked_sub(height)?;
            }
            pending.push((rest, base + height));
        }
    }
    Some((offsets, pieces))
}

/// What an item needs in order to go beneath all the others of its group at no loss.
pub struct Sinking {
    /// It must be live in every section of the group.
    sections: Range<usize>,
    /// Lifting the others into its place must break no ceiling.
    lowest_ceiling: u64,
    /// Lifting them by its size must break no alignment.
    common_alignment: Option<u64>,
}

impl Sinking {
    pub fn new<'a>(group: impl Iterator<Item = &'a Item> + Clone, sections: Range<usize>) -> Self {
        Self {
            sections,
            lowest_ceiling: group.clone().map(|item| item.ceiling).min().unwrap_or(0),
            common_alignment: group.map(|item| item.alignment).try_fold(1, lcm),
        }
    }

    /// Whether `item` can go at `level`, when the whole group must lie at or above that.
    pub fn allows(&self, item: &Item, level: u64) -> bool {
        item.sections() == self.sections
            && item.ceiling == self.lowest_ceiling
            && level.is_multiple_of(item.alignment)
            && self.common_alignment.is_some_and(|common| item.size.is_multiple_of(common))
    }
}
