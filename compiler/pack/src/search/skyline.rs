//! A partial plan, and the moves that extend it.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Failure, hull};
use crate::item::{Item, section_count, totals};
use crate::rules::Rules;

/// A step upward from a flat stretch of the floor.
#[derive(Clone)]
pub enum Move {
    /// Place this item on the floor.
    Place(usize),
    /// The same, for an item that goes beneath all its group whatever the order of twins.
    Sink(usize),
    /// Leave these sections empty up to this level.
    Lift(Range<usize>, u64),
}

/// What is known of one item.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    pub is_placed: bool,
    /// The highest floor in its sections. Once it is placed, its offset.
    low: u64,
    /// Its offset if it were dropped onto the placed items.
    pub resting: u64,
    /// The item that it would then rest on, unless that one was sunk.
    pub support: Option<u32>,
}

/// Enough to undo a move.
struct Played {
    sections: Range<usize>,
    floor: u64,
    item: Option<usize>,
    trail_len: usize,
}

pub struct Skyline<'a> {
    /// Sorted.
    pub items: &'a [Item],
    pub rules: Rules,
    pub standings: Vec<Standing>,
    /// For each section: its placed items end at or below this, and the others start at or above.
    pub floor: Vec<u64>,
    /// For each section, the total size of its unplaced items.
    pub unplaced: Vec<u64>,
    /// For each boundary, how many unplaced items cross it. Boundary `s` precedes section `s`.
    pub crossing: Vec<u64>,
    /// The highest ceiling.
    ceiling: u64,
    /// For each section, how many of its unplaced items may reach that ceiling.
    tall: Vec<u64>,
    /// For each boundary, how many items start before it.
    started: Vec<usize>,
    placed: usize,
    played: Vec<Played>,
    trail: Vec<(usize, Standing)>,
    /// Scratch space for [`check_levels`](Self::check_levels).
    raised: Vec<(u64, usize)>,
    steps: Vec<u64>,
}

impl<'a> Skyline<'a> {
    /// An empty memory, or `None` if an item or a section is already too large for it.
    pub fn new(items: &'a [Item], rules: Rules) -> Option<Self> {
        let sections = section_count(items);
        let ceiling = items.iter().map(|item| item.ceiling).max()?;
        let skyline = Self {
            items,
            rules,
            standings: vec![Standing::default(); items.len()],
            floor: vec![0; sections],
            unplaced: totals(sections, items.iter().map(|item| (item.sections(), item.size)))?,
            crossing: totals(sections + 1, items.iter().map(|item| (item.start + 1..item.end, 1)))?,
            ceiling,
            tall: totals(
                sections,
                items.iter().map(|item| (item.sections(), (item.ceiling == ceiling).into())),
            )?,
            started: (0..=sections)
                .map(|boundary| items.partition_point(|item| item.start < boundary))
                .collect(),
            placed: 0,
            played: Vec::new(),
            trail: Vec::new(),
            raised: Vec::new(),
            steps: vec![0; sections + 1],
        };
        let has_room = items.iter().all(|item| item.size <= item.ceiling)
            && (0..sections).all(|section| skyline.slack(section).is_some());
        has_room.then_some(skyline)
    }

    pub fn is_complete(&self) -> bool {
        self.placed == self.items.len()
    }

    /// Where a placed item is.
    pub fn offset(&self, index: usize) -> u64 {
        self.standings[index].low
    }

    pub fn trail_len(&self) -> usize {
        self.trail.len()
    }

    /// How much more of a section may be left empty, or `None` if it is overfull.
    pub fn slack(&self, section: usize) -> Option<u64> {
        let must_end_lower = self.unplaced[section] > 0 && self.tall[section] == 0;
        (self.ceiling - u64::from(must_end_lower))
            .checked_sub(self.floor[section])?
            .checked_sub(self.unplaced[section])
    }

    /// The unplaced items that lie wholly within `sections`.
    pub fn unplaced_within(&self, sections: &Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let end = sections.end;
        (self.started[sections.start]..self.started[end])
            .filter(move |&index| !self.standings[index].is_placed && self.items[index].end <= end)
    }

    /// Makes a move. It must be undone later whether or not it fails.
    pub fn play(&mut self, next: Move) -> Result<(), Failure> {
        let (sections, item, level) = match next {
            Move::Place(index) | Move::Sink(index) => {
                let item = &self.items[index];
                self.set_placed(index, true);
                (item.sections(), Some(index), self.floor[item.start] + item.size)
            }
            Move::Lift(ref sections, level) => (sections.clone(), None, level),
        };
        let floor = self.floor[sections.start];
        self.played.push(Played {
            sections: sections.clone(),
            floor,
            item,
            trail_len: self.trail.len(),
        });
        self.floor[sections.clone()].fill(level);
        if let Some(section) = sections.clone().find(|&section| self.slack(section).is_none()) {
            return Err(Failure { section, blame: section..section + 1 });
        }

        let support = if let Move::Place(index) = next { u32::try_from(index).ok() } else { None };
        let mut disturbed = sections.clone();
        self.raised.clear();
        for (index, (other, standing)) in self.items.iter().zip(&mut self.standings).enumerate() {
            if standing.is_placed {
                continue;
            }
            if other.meets(&sections) && standing.low.min(standing.resting) < level {
                let Some(offset) = other.offset_above(level) else {
                    let section = other.start.max(sections.start);
                    return Err(Failure { section, blame: section..section + 1 });
                };
                self.trail.push((index, *standing));
                if standing.low < level {
                    standing.low = level;
                    disturbed = hull(&disturbed, &other.sections());
                }
                if item.is_some() && standing.resting < level {
                    standing.resting = offset;
                    standing.support = support;
                }
            }
            if standing.low > floor {
                self.raised.push((standing.low.min(level), index));
            }
        }
        if self.rules.levels { self.check_levels(disturbed) } else { Ok(()) }
    }

    /// Takes back the last move, and says which sections it had changed.
    pub fn undo(&mut self) -> Range<usize> {
        let Played { sections, floor, item, trail_len } =
            self.played.pop().unwrap_or_else(|| unreachable!("each undo follows a move"));
        self.floor[sections.clone()].fill(floor);
        for (index, standing) in self.trail.drain(trail_len..) {
            self.standings[index] = standing;
        }
        if let Some(index) = item {
            self.set_placed(index, false);
        }
        sections
    }

    fn set_placed(&mut self, index: usize, is_placed: bool) {
        let item = self.items[index];
        let adjust = |counts: &mut [u64], amount: u64| {
            let change = if is_placed { amount.wrapping_neg() } else { amount };
            counts.iter_mut().for_each(|count| *count = count.wrapping_add(change));
        };
        adjust(&mut self.unplaced[item.sections()], item.size);
        adjust(&mut self.tall[item.sections()], (item.ceiling == self.ceiling).into());
        adjust(&mut self.crossing[item.start + 1..item.end], 1);
        self.standings[index].is_placed = is_placed;
        self.placed = if is_placed { self.placed + 1 } else { self.placed - 1 };
    }

    /// In each of `sections`, the items that must lie above a level must fit between it and the
    /// ceiling. Only the levels that the last move passed can have become too full.
    fn check_levels(&mut self, sections: Range<usize>) -> Result<(), Failure> {
        self.raised.retain(|&(_, index)| self.items[index].meets(&sections));
        self.raised.sort_unstable_by_key(|&(level, _)| Reverse(level));
        self.steps[sections.start..=sections.end].fill(0);
        for peers in self.raised.chunk_by(|a, b| a.0 == b.0) {
            for &(_, index) in peers {
                let item = &self.items[index];
                let start = item.start.max(sections.start);
                let end = item.end.min(sections.end);
                self.steps[start] = self.steps[start].wrapping_add(item.size);
                self.steps[end] = self.steps[end].wrapping_sub(item.size);
            }
            let level = peers[0].0;
            let mut above = 0_u64;
            let overfull = self.steps[sections.clone()].iter().position(|&step| {
                above = above.wrapping_add(step);
                above > self.ceiling - level
            });
            if let Some(position) = overfull {
                return Err(self.overfull(sections.start + position, level));
            }
        }
        Ok(())
    }

    /// Blames `section`, and as far each way as is needed to show why its items lie above `level`.
    fn overfull(&self, section: usize, level: u64) -> Failure {
        let is_wall = |&other: &usize| self.floor[other] >= level;
        let left = (0..=section).rev().find(is_wall);
        let right = (section..self.floor.len()).find(is_wall);
        let culprits = || {
            let above = self.raised.iter().filter(|&&(low, _)| low >= level);
            above
                .map(|&(_, index)| self.items[index].sections())
                .filter(|live| live.contains(&section))
        };
        let reaches = |live: &Range<usize>, wall: Option<usize>| {
            wall.is_some_and(|wall| live.contains(&wall))
        };
        let right = right.filter(|_| culprits().any(|live| !reaches(&live, left)));
        let left = left.filter(|_| culprits().any(|live| !reaches(&live, right)));
        Failure { section, blame: left.unwrap_or(section)..right.unwrap_or(section) + 1 }
    }
}
