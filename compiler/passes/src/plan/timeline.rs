//! The holds and writes of some sites, kept so that two timelines compare in the time of the
//! smaller.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::flow::Time;
use super::occupancy::Occupancy;

/// The root that holds, or `None` if several do.
type Holder = Option<usize>;

#[derive(Default)]
pub struct Timeline {
    /// Disjoint pieces by their starts, each with its end.
    held: BTreeMap<Time, (Time, Holder)>,
    /// Each with its root.
    writes: BTreeSet<(Time, usize)>,
}

impl Timeline {
    pub fn of(occupancy: &Occupancy) -> Self {
        let writes = occupancy.writes.iter().map(|write| (write.time, write.root)).collect();
        let mut timeline = Self { held: BTreeMap::new(), writes };
        occupancy.holds.iter().for_each(|hold| timeline.hold(hold.times.clone(), Some(hold.root)));
        timeline
    }

    /// What it costs to compare it with a larger one, or to add it to one.
    pub fn size(&self) -> usize {
        self.held.len() + self.writes.len()
    }

    /// From its first hold to its last. It is empty if there is none.
    pub fn times(&self) -> Range<Time> {
        let ends = self.held.first_key_value().zip(self.held.last_key_value());
        ends.map_or(0..0, |((&start, _), (_, &(end, _)))| start..end)
    }

    /// Whether it is free at some time between its first hold and its last.
    pub fn has_holes(&self) -> bool {
        self.held.values().zip(self.held.keys().skip(1)).any(|(&(end, _), &next)| end < next)
    }

    /// Whether either is written while the other is held, unless by the root that writes.
    pub fn clashes_with(&self, larger: &Self) -> bool {
        let disturbs = |&(time, writer): &(Time, usize)| {
            let piece = larger.held.range(..=time).next_back();
            piece.is_some_and(|(_, &(end, holder))| time < end && holder != Some(writer))
        };
        let is_disturbed = |(&start, &(end, holder)): (&Time, &(Time, Holder))| {
            larger.writes.range((start, 0)..(end, 0)).any(|&(_, writer)| holder != Some(writer))
        };
        self.writes.iter().any(disturbs) || self.held.iter().any(is_disturbed)
    }

    pub fn add(&mut self, smaller: Self) {
        self.writes.extend(smaller.writes);
        smaller.held.into_iter().for_each(|(start, (end, holder))| self.hold(start..end, holder));
    }

    fn hold(&mut self, times: Range<Time>, holder: Holder) {
        self.cut(times.start);
        self.cut(times.end);
        let mut covered = times.start;
        let mut gaps = Vec::new();
        for (&start, (end, other)) in self.held.range_mut(times.clone()) {
            gaps.push(covered..start);
            covered = *end;
            *other = holder.filter(|_| holder == *other);
        }
        gaps.push(covered..times.end);
        let gaps = gaps.into_iter().filter(|gap| !gap.is_empty());
        self.held.extend(gaps.map(|gap| (gap.start, (gap.end, holder))));
    }

    fn cut(&mut self, time: Time) {
        if let Some((_, (end, holder))) = self.held.range_mut(..time).next_back()
            && time < *end
        {
            let rest = (std::mem::replace(end, time), *holder);
            self.held.insert(time, rest);
        }
    }
}
