//! Joins sites that are to have one address though their lifetimes meet.
//!
//! The packer sees one unbroken lifetime for each buffer, in whole ops. That hides two chances: a
//! result that can overwrite its operand, and buffers of which a value is one or the other, as with
//! the first and the later values of a loop's argument.

use std::ops::Range;

use super::Analysis;
use super::flow::{Flow, MOMENTS, Overwrite, Root, Time};
use super::timeline::Timeline;

/// Holds and writes that are compared, for each site, before the remaining groups are taken to
/// clash.
const COMPARISONS_FOR_EACH_SITE: usize = 2_000;
/// How many groups of one root a site is tried against.
const CHOICES: usize = 4;

/// Which sites may share bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    None,
    /// Those that one argument of a loop stands for.
    Carried,
    /// Also any that are not live together.
    Lifetimes,
    /// Also those of one size, in place or by a choice.
    Alike,
    /// Also a result that takes less than its operand.
    Shrinking,
    /// Also one that takes more. The smaller of two then takes as much as the larger, all its life.
    Any,
}

/// Sites that start at one address.
#[derive(Default)]
pub struct Group {
    pub sites: Vec<usize>,
    pub bytes: u64,
    pub slots: usize,
    is_kept: bool,
    timeline: Timeline,
}

fn hull(a: &Range<Time>, b: &Range<Time>) -> Range<Time> {
    a.start.min(b.start)..a.end.max(b.end)
}

fn meet(a: &Range<Time>, b: &Range<Time>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Group {
    /// Whether `other` could lie in its bytes while they are free, which the packer does not try.
    pub fn has_room_for(&self, other: &Self) -> bool {
        let own = &self.timeline;
        let others = &other.timeline;
        !self.is_kept
            && !other.is_kept
            && own.has_holes()
            && meet(&own.times(), &others.times())
            && !others.clashes_with(own)
    }

    /// The ops during which it needs its bytes.
    pub fn lifetime(&self, flow: &Flow, reuse: Reuse) -> Range<i64> {
        let mut times = self.timeline.times();
        if self.is_kept || matches!(reuse, Reuse::None | Reuse::Carried) && !times.is_empty() {
            times = 0..flow.end;
        }
        // Between the stages of a pipeline, those of other trips run.
        for pipeline in &flow.pipelines {
            let holds_it = |scope: &Range<Time>| hull(scope, &times) == *scope;
            if meet(&times, &pipeline.times) && !pipeline.scopes.iter().any(holds_it) {
                times = hull(&times, &pipeline.times);
            }
        }
        (times.start / MOMENTS) as i64..times.end.div_ceil(MOMENTS) as i64
    }
}

struct Joiner<'a> {
    analysis: &'a Analysis,
    reuse: Reuse,
    groups: Vec<Group>,
    /// For each site.
    group_of: Vec<usize>,
    comparisons_left: usize,
}

/// The groups, in the order of their first sites.
pub fn groups(analysis: &Analysis, reuse: Reuse) -> Vec<Group> {
    let Analysis { flow, sites, occupancy, .. } = analysis;
    let alone = sites.iter().zip(occupancy).enumerate().map(|(index, (site, occupancy))| Group {
        sites: vec![index],
        bytes: site.bytes,
        slots: site.slots,
        is_kept: occupancy.is_kept,
        timeline: Timeline::of(occupancy),
    });
    let mut joiner = Joiner {
        analysis,
        reuse,
        groups: alone.collect(),
        group_of: (0..sites.len()).collect(),
        comparisons_left: COMPARISONS_FOR_EACH_SITE * sites.len(),
    };
    let is_carried = |root: &&Root| flow.stretches[root.stretch].loop_end.is_some();
    if reuse != Reuse::None {
        flow.roots.iter().filter(is_carried).for_each(|root| joiner.join_choices(root));
    }
    if matches!(reuse, Reuse::Alike | Reuse::Shrinking | Reuse::Any) {
        joiner.join_in_place();
        flow.roots
            .iter()
            .filter(|root| !is_carried(root))
            .for_each(|root| joiner.join_choices(root));
    }
    let mut groups = joiner.groups;
    groups.retain(|group| !group.sites.is_empty());
    groups.iter_mut().for_each(|group| group.sites.sort_unstable());
    groups.sort_by_key(|group| group.sites[0]);
    groups
}

impl Joiner<'_> {
    fn join_choices(&mut self, root: &Root) {
        let mut apart = Vec::new();
        for origin in &root.origins {
            if !apart.iter().rev().take(CHOICES).any(|&other| self.join(other, origin.site)) {
                apart.push(origin.site);
            }
        }
    }

    fn join_in_place(&mut self) {
        let Analysis { flow, sites, .. } = self.analysis;
        let sites_of = |root: usize| flow.roots[root].origins.iter().take(CHOICES).map(|o| o.site);
        let time = |overwrite: &Overwrite| flow.accesses[overwrite.access].time;
        for of_one_op in flow.overwrites.chunk_by(|a, b| time(a) == time(b)) {
            let mut pairs = Vec::new();
            for overwrite in of_one_op {
                for source in sites_of(flow.accesses[overwrite.access].root) {
                    pairs.extend(sites_of(overwrite.destination).map(|result| (source, result)));
                }
            }
            pairs.sort_by_key(|&(a, b)| (sites[a].bytes.abs_diff(sites[b].bytes), sites[a].slots));
            for (source, result) in pairs {
                let [from, to] = [source, result].map(|site| &self.groups[self.group_of[site]]);
                if self.reuse == Reuse::Any || to.bytes <= from.bytes && to.slots <= from.slots {
                    self.join(source, result);
                }
            }
        }
    }

    /// Joins the groups of two sites if that is safe. Returns whether they are now one.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let is_one_pool = self.analysis.sites[a].pool == self.analysis.sites[b].pool;
        let [a, b] = [a, b].map(|site| self.group_of[site]);
        let first = &self.groups[a];
        let second = &self.groups[b];
        if a == b || !is_one_pool || first.is_kept || second.is_kept {
            return a == b;
        }
        let is_alike = (first.bytes, first.slots) == (second.bytes, second.slots);
        if !is_alike && matches!(self.reuse, Reuse::Lifetimes | Reuse::Alike) {
            return false;
        }
        let (small, large) =
            if first.timeline.size() < second.timeline.size() { (a, b) } else { (b, a) };
        let [smaller, larger] = [small, large].map(|group| &self.groups[group].timeline);
        if meet(&smaller.times(), &larger.times()) {
            let Some(left) = self.comparisons_left.checked_sub(smaller.size()) else {
                return false;
            };
            self.comparisons_left = left;
            if smaller.clashes_with(larger) {
                return false;
            }
        }
        let Group { sites, bytes, slots, timeline, .. } = std::mem::take(&mut self.groups[small]);
        sites.iter().for_each(|&site| self.group_of[site] = large);
        let group = &mut self.groups[large];
        (group.bytes, group.slots) = (group.bytes.max(bytes), group.slots.max(slots));
        group.sites.extend(sites);
        group.timeline.add(timeline);
        true
    }
}
