//! Picks one section at the bottom of a valley, and lists all that can lie on its floor.
//!
//! Either one of the items that fit the valley lies there, or that place stays empty.

use std::ops::Range;

use super::Failure;
use super::skyline::{Move, Skyline};
use super::style::{Focus, Style};
use crate::piece::Sinking;

pub struct Choice {
    /// The moves not yet tried, with the most promising last.
    pub moves: Vec<Move>,
    /// The sections that decided the list, and those blamed for each move that has failed.
    pub blame: Range<usize>,
}

/// A flat stretch of floor that no unplaced item leaves except over a higher one.
#[derive(Clone)]
struct Valley {
    sections: Range<usize>,
    level: u64,
    /// The floor on each side, if an unplaced item crosses to it.
    walls: [Option<u64>; 2],
}

impl Choice {
    pub fn next(skyline: &Skyline, style: &Style, failures: &[f64]) -> Result<Self, Failure> {
        let mut best: Option<([f64; 3], usize, Valley)> = None;
        let mut steps = Vec::new();
        for valley in valleys(skyline) {
            let first = valley.sections.start;
            steps.clear();
            steps.resize(valley.sections.len() + 1, 0_i64);
            let mut next_level = valley.lower_wall();
            for index in skyline.unplaced_within(&valley.sections) {
                let item = &skyline.items[index];
                let resting = skyline.standings[index].resting;
                if skyline.rules.holes && resting + item.size <= valley.level {
                    return Err(Failure { section: item.start, blame: item.sections() });
                }
                if is_candidate(skyline, style, index, valley.level) {
                    steps[item.start - first] += 1;
                    steps[item.end - first] -= 1;
                }
                next_level = next_level.min(valley.level_after(skyline, style, index));
            }
            let mut candidates = 0;
            for section in valley.sections.clone() {
                candidates += steps[section - first];
                let slack = skyline.slack(section).unwrap_or(0);
                let options = candidates + i64::from(next_level - valley.level <= slack);
                if options == 0 {
                    return Err(Failure { section, blame: valley.with_walls() });
                }
                let count = options as f64;
                let slack = slack as f64;
                let weight = 1.0 + failures[section];
                let is_open = f64::from(options > 1);
                let rank = match style.focus {
                    Focus::Options => [is_open, count / weight, slack],
                    Focus::Slack => [is_open, (slack + 1.0) / weight, count],
                    Focus::Level => [is_open, valley.level as f64, slack],
                };
                if best.as_ref().is_none_or(|(least, ..)| rank < *least) {
                    best = Some((rank, section, valley.clone()));
                }
            }
        }
        let (_, section, valley) =
            best.unwrap_or_else(|| unreachable!("the lowest unfinished section is in a valley"));
        let moves = valley
            .sink(skyline)
            .map_or_else(|| valley.moves(skyline, style, section), |only| vec![only]);
        Ok(Self { moves, blame: valley.with_walls() })
    }
}

fn valleys<'a>(skyline: &'a Skyline) -> impl Iterator<Item = Valley> + 'a {
    let Skyline { floor, crossing, unplaced, .. } = skyline;
    let mut end = 0;
    let stretches = std::iter::from_fn(move || {
        let start = (end..floor.len()).find(|&section| unplaced[section] > 0)?;
        let level = floor[start];
        end = start + 1;
        while crossing[end] > 0 && floor[end] == level {
            end += 1;
        }
        let walls = [
            (crossing[start] > 0).then(|| floor[start - 1]),
            (crossing[end] > 0).then(|| floor[end]),
        ];
        Some(Valley { sections: start..end, level, walls })
    });
    stretches.filter(|stretch| stretch.walls.iter().flatten().all(|&wall| wall > stretch.level))
}

/// Whether an item within a valley may be placed on its floor, which is at `level`.
fn is_candidate(skyline: &Skyline, style: &Style, index: usize, level: u64) -> bool {
    let item = &skyline.items[index];
    let standing = &skyline.standings[index];
    let is_repeat = || {
        index > 0 && skyline.items[index - 1] == *item && !skyline.standings[index - 1].is_placed
    };
    let belongs_beneath = |support: u32| {
        let below = &skyline.items[support as usize];
        let offset = skyline.offset(support as usize);
        below.sections() == item.sections()
            && style.priorities[support as usize] < style.priorities[index]
            && offset + below.size == level
            && offset.is_multiple_of(item.alignment)
            && below.offset_above(offset + item.size) == Some(offset + item.size)
    };
    standing.resting == level
        && !(skyline.rules.twins && (is_repeat() || standing.support.is_some_and(belongs_beneath)))
}

impl Valley {
    fn lower_wall(&self) -> u64 {
        self.walls.iter().flatten().copied().min().unwrap_or(u64::MAX)
    }

    fn with_walls(&self) -> Range<usize> {
        let [left, right] = self.walls.map(|wall| usize::from(wall.is_some()));
        self.sections.start - left..self.sections.end + right
    }

    /// The lowest level above the floor at which this item could start a pile or carry one.
    ///
    /// The lowest item over an empty place rests on a pile. That pile holds an item that crosses a
    /// wall, or it starts with a candidate, or with an item that alignment keeps off the floor.
    fn level_after(&self, skyline: &Skyline, style: &Style, index: usize) -> u64 {
        match skyline.standings[index].resting {
            resting if resting > self.level => resting,
            _ if is_candidate(skyline, style, index, self.level) => {
                self.level + skyline.items[index].size
            }
            _ => u64::MAX,
        }
    }

    /// The one move that is needed, if the valley has no walls and an item can go beneath it all.
    fn sink(&self, skyline: &Skyline) -> Option<Move> {
        if !skyline.rules.spanning || self.walls != [None, None] {
            return None;
        }
        let mut group = skyline.unplaced_within(&self.sections);
        let sinking =
            Sinking::new(group.clone().map(|index| &skyline.items[index]), self.sections.clone());
        group.find(|&index| sinking.allows(&skyline.items[index], self.level)).map(Move::Sink)
    }

    fn moves(&self, skyline: &Skyline, style: &Style, section: usize) -> Vec<Move> {
        let mut candidates = Vec::new();
        // If no candidate covers the section, all of `bare` stays empty with it.
        let mut next_level = self.lower_wall();
        let mut bare = self.sections.clone();
        for index in skyline.unplaced_within(&self.sections) {
            let item = &skyline.items[index];
            if is_candidate(skyline, style, index, self.level) {
                if item.end <= section {
                    bare.start = bare.start.max(item.end);
                } else if item.start > section {
                    bare.end = bare.end.min(item.start);
                } else {
                    candidates.push((self.appeal(skyline, style, index), index));
                    continue;
                }
            }
            next_level = next_level.min(self.level_after(skyline, style, index));
        }
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        let empty = if candidates.is_empty() { bare } else { section..section + 1 };
        let can_lift = skyline.slack(section).is_some_and(|slack| next_level - self.level <= slack);
        let places = candidates.into_iter().map(|(_, index)| Move::Place(index));
        can_lift.then_some(Move::Lift(empty, next_level)).into_iter().chain(places).collect()
    }

    fn appeal(&self, skyline: &Skyline, style: &Style, index: usize) -> f64 {
        let item = &skyline.items[index];
        let touches = [item.start == self.sections.start, item.end == self.sections.end];
        let mut appeal = style.priorities[index];
        for (_, wall) in touches.into_iter().zip(self.walls).filter(|&(touches, _)| touches) {
            appeal *= style.snugness;
            if wall == Some(self.level + item.size) {
                appeal *= style.snugness;
            }
        }
        appeal
    }
}
