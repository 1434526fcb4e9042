//! The complete search: it fills the memory from the bottom, one valley of the skyline at a time.
//!
//! Of all plans, take those whose centre of mass is lowest. In them every item rests on another or
//! on the ground, as closely as its alignment allows, and none would fit in an empty space below
//! it. Swapping two touching items with the same lifetime does not move that centre, so one of those
//! plans also has such pairs in order of priority. The search looks only for a plan of this kind.
//!
//! Each failure comes with its *blame*: sections whose state alone rules out such a plan. A move
//! that changed none of them is undone without trying its alternatives.

mod choice;
mod skyline;
mod style;

use std::ops::Range;

use fastrand::Rng;

use self::choice::Choice;
use self::skyline::Skyline;
use self::style::Style;
use crate::Packing;
use crate::budget::{Meter, one_descent};
use crate::item::{Item, section_count};
use crate::rules::Rules;

/// How much of a section's count of failures carries over to the next descent.
const MEMORY: f64 = 0.8;

/// The search is abandoned rather than keep more changes than this to undo, at 40 bytes each.
const MAX_TRAIL: usize = 1 << 23;

/// A search that restarts in a new style with each descent, and steers by where it failed before.
pub struct Search<'a> {
    /// Sorted.
    items: &'a [Item],
    rules: Rules,
    /// For each section, how often it was the one that failed.
    failures: Vec<f64>,
    descents: u64,
}

/// Why a state leads to no plan.
struct Failure {
    /// The section that ran out of room.
    section: usize,
    blame: Range<usize>,
}

impl<'a> Search<'a> {
    pub fn new(items: &'a [Item], rules: Rules) -> Self {
        Self { items, rules, failures: vec![0.0; section_count(items)], descents: 0 }
    }

    /// Searches from the start, under a limit that has no bound as the descents go on.
    pub fn descend(&mut self, random: &mut Rng, meter: &mut Meter) -> Packing {
        meter.charge_setup(self.items.len());
        let Some(skyline) = Skyline::new(self.items, self.rules) else {
            return Packing::Infeasible;
        };
        self.descents += 1;
        self.failures.iter_mut().for_each(|count| *count *= MEMORY);
        let style = Style::draw(self.items, random);
        let nodes = one_descent(self.items.len()).saturating_mul(luby(self.descents));
        meter.within(nodes, |meter| self.explore(skyline, &style, meter))
    }

    pub fn failures(&self) -> &[f64] {
        &self.failures
    }

    fn explore(&mut self, mut skyline: Skyline, style: &Style, meter: &mut Meter) -> Packing {
        // The skyline holds one move for each of these choices.
        let mut path: Vec<Choice> = Vec::new();
        while !skyline.is_complete() {
            let mut blame = match Choice::next(&skyline, style, &self.failures) {
                Ok(choice) => {
                    path.push(choice);
                    None
                }
                Err(failure) => Some(self.note(failure)),
            };
            loop {
                let Some(choice) = path.last_mut() else { return Packing::Infeasible };
                if let Some(sections) = blame.take() {
                    let changed = skyline.undo();
                    if self.rules.backjumping
                        && (sections.end <= changed.start || changed.end <= sections.start)
                    {
                        path.pop();
                        blame = Some(sections);
                        continue;
                    }
                    choice.blame = hull(&choice.blame, &sections);
                }
                let Some(next) = choice.moves.pop() else {
                    blame = path.pop().map(|choice| choice.blame);
                    continue;
                };
                if skyline.trail_len() > MAX_TRAIL {
                    meter.abandon();
                }
                if meter.is_empty() {
                    return Packing::Undecided;
                }
                meter.charge_node(self.items.len());
                match skyline.play(next) {
                    Ok(()) => break,
                    Err(failure) => blame = Some(self.note(failure)),
                }
            }
        }
        Packing::Fits((0..self.items.len()).map(|index| skyline.offset(index)).collect())
    }

    fn note(&mut self, failure: Failure) -> Range<usize> {
        self.failures[failure.section] += 1.0;
        failure.blame
    }
}

fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// Luby's sequence from `index` 1: 1, 1, 2, 1, 1, 2, 4, 1, ... Each length of run gets equal time.
pub fn luby(mut index: u64) -> u64 {
    while !(index + 1).is_power_of_two() {
        index -= (1 << index.ilog2()) - 1;
    }
    index.div_ceil(2)
}
