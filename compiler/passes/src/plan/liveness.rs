//! When the buffer that a root stands for may still be used, through it or a root that is set from
//! it.

use std::collections::HashMap;
use std::ops::Range;

use super::flow::{Access, Flow, Time};
use super::meter::Meter;
use crate::refusal::Outcome;

pub struct Liveness {
    /// For a root and a stretch in which it is live, the time after the last at which it is.
    until: HashMap<(usize, usize), Time>,
}

impl Liveness {
    /// Only the accesses that `counts` accepts are uses.
    pub fn of(flow: &Flow, counts: fn(&Access) -> bool, meter: &Meter) -> Outcome<Self> {
        let uses = flow.accesses.iter().filter(|access| counts(access));
        let mut pending: Vec<_> =
            uses.map(|used| (used.root, used.stretch, used.time + 1)).collect();
        let mut until = HashMap::new();
        let end = |stretch: usize| flow.stretches[stretch].times.end;
        while let Some((index, stretch, time)) = pending.pop() {
            meter.pay(2)?;
            let root = &flow.roots[index];
            if root.origins.is_empty() {
                continue;
            }
            if let Some(known) = until.get_mut(&(index, stretch)) {
                *known = time.max(*known);
                continue;
            }
            until.insert((index, stretch), time);
            if root.stretch == stretch {
                pending
                    .extend(root.sources.iter().map(|&(source, from)| (source, from, end(from))));
            } else {
                pending.extend(flow.edges_into(stretch).map(|e| (index, e.from, end(e.from))));
            }
        }
        Ok(Self { until })
    }

    /// Whether a root is live anywhere in a stretch.
    pub fn is_live(&self, root: usize, stretch: usize) -> bool {
        self.until.contains_key(&(root, stretch))
    }

    /// For each root, when it is live, in order.
    pub fn ranges(&self, flow: &Flow) -> Vec<Vec<Range<Time>>> {
        let mut ranges = vec![Vec::new(); flow.roots.len()];
        for (&(root, stretch), &until) in &self.until {
            ranges[root].push(flow.start(stretch).max(flow.roots[root].born)..until);
        }
        for list in &mut ranges {
            list.sort_unstable_by_key(|range| range.start);
            list.dedup_by(|next, last| {
                let joins = last.end == next.start;
                last.end = if joins { next.end } else { last.end };
                joins
            });
        }
        ranges
    }
}
