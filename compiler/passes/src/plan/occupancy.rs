//! When each site's bytes hold something that is needed, and when they are written.

use std::ops::Range;

use super::flow::{Age, FRESH, Flow, Origin, Time};
use super::liveness::Liveness;
use super::meter::Meter;
use crate::refusal::Outcome;

/// A root is live, and may stand for an instance that has contents.
pub struct Hold {
    pub times: Range<Time>,
    pub root: usize,
    pub age: Age,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    pub age: Age,
    pub time: Time,
    pub root: usize,
}

/// Two instances may have one address if neither is written during a hold of the other. A write
/// does not disturb a hold by its own root, which stands for only one of them at a time.
#[derive(Default)]
pub struct Occupancy {
    /// They cover every access.
    pub holds: Vec<Hold>,
    pub writes: Vec<Write>,
    /// Every root that may stand for it.
    pub roots: Vec<usize>,
    /// An op may keep its address.
    pub is_kept: bool,
}

/// The occupancy of each site.
pub fn occupancy(flow: &Flow, live: &Liveness, meter: &Meter) -> Outcome<Vec<Occupancy>> {
    let mut all: Vec<_> = flow.site_roots.iter().map(|_| Occupancy::default()).collect();
    // A fresh instance has no contents before its first access.
    let mut filled = vec![Time::MAX; all.len()];
    for access in &flow.accesses {
        let root = access.root;
        let time = access.time;
        meter.pay(flow.roots[root].origins.len())?;
        for &Origin { site, age } in &flow.roots[root].origins {
            if access.is_write {
                all[site].writes.push(Write { age, time, root });
            }
            if age == FRESH && time < filled[site] {
                // What one trip leaves in a buffer from outside the loop, the next finds there.
                let starts = flow.loops_around(access.stretch).map(|first| flow.start(first));
                let outermost = starts.take_while(|&start| flow.made(site) < start).last();
                filled[site] = outermost.unwrap_or(time);
            }
        }
    }
    for (root, ranges) in live.ranges(flow).into_iter().enumerate() {
        meter.pay(flow.roots[root].origins.len() * (1 + ranges.len()))?;
        for &Origin { site, age } in &flow.roots[root].origins {
            let occupancy = &mut all[site];
            let first = if age == FRESH { filled[site] } else { 0 };
            let clipped = ranges.iter().map(|range| range.start.max(first)..range.end);
            let holds = clipped.filter(|times| !times.is_empty());
            occupancy.holds.extend(holds.map(|times| Hold { times, root, age }));
            occupancy.roots.push(root);
            occupancy.is_kept |= flow.roots[root].is_kept;
        }
    }
    Ok(all)
}
