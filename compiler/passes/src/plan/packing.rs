//! Packs the groups of one pool, and says why when they do not fit.

use std::fmt::Write;

use tileproof_hivm::ir::{Editor, Op};
use tileproof_pack::{Budget, Buffer, Packing, conflict, minimise, pack};

use super::groups::{Group, Reuse};
use super::site::Pool;
use super::{Analysis, Plan};
use crate::refusal::{Outcome, Refusal, RefusalKind};

/// For a lower peak.
const TO_IMPROVE: Budget = Budget::nodes(20_000);
/// For any plan at all, or a proof that there is none.
const TO_FIT: Budget = Budget::nodes(500_000);
/// The most groups that a refusal lists, and the most sites of each.
const LISTED: usize = 16;

/// One way to group a function's sites.
pub struct Grouping {
    pub reuse: Reuse,
    pub groups: Vec<Group>,
}

/// What to pack. Each slot of a group is a buffer of its own.
struct Problem<'a> {
    groups: Vec<&'a Group>,
    buffers: Vec<Buffer>,
}

pub struct Packer<'a> {
    pub ir: &'a Editor,
    pub function: Op<'a>,
    pub analysis: &'a Analysis,
    pub pool: Pool,
    /// The bytes below this are taken.
    pub floor: u64,
}

/// A plan, and each of its groups with the address of each slot.
pub struct Packed<'a> {
    pub plan: Plan,
    pub addresses: Vec<(&'a Group, Vec<u64>)>,
}

impl<'a> Packer<'a> {
    /// Takes the grouping with the lowest peak, and the first of those that tie.
    pub fn pack(&self, groupings: &'a [Grouping]) -> Outcome<Packed<'a>> {
        let memory = self.pool.memory;
        let capacity = memory.capacity(self.ir);
        let alignment = memory.alignment(self.ir);
        let floor = self.floor.next_multiple_of(alignment);
        let room = capacity.unwrap_or(i64::MAX as u64).saturating_sub(floor);
        let mut problems: Vec<_> = groupings.iter().map(|g| self.problem(g, alignment)).collect();
        problems.dedup_by(|a, b| a.buffers == b.buffers);

        let lowest =
            problems.iter().map(|problem| (problem, minimise(&problem.buffers, TO_IMPROVE)));
        let lowest = lowest.min_by_key(|(_, found)| found.height);
        let fitting = lowest.filter(|(_, found)| found.height <= room);
        let (problem, offsets) = match fitting {
            Some((problem, found)) => (problem, found.offsets),
            None => self.search(&problems, room)?,
        };

        let mut offsets: Vec<_> = offsets.iter().map(|offset| floor + offset).collect();
        let mut rest = &mut offsets[..];
        let mut addresses = Vec::new();
        for &group in &problem.groups {
            let slots;
            (slots, rest) = rest.split_at_mut(group.slots);
            // Groups that reuse one another's slots then do so on the same trips.
            slots.sort_unstable();
            addresses.push((group, slots.to_vec()));
        }
        let ends =
            offsets.iter().zip(&problem.buffers).map(|(offset, buffer)| offset + buffer.size);
        let plan = Plan {
            function: self.function.string("sym_name").unwrap_or_default().to_owned(),
            memory: memory.name.to_owned(),
            peak: ends.max().unwrap_or(0),
            buffers: problem.buffers.clone(),
            offsets,
            capacity,
        };
        Ok(Packed { plan, addresses })
    }

    fn problem(&self, grouping: &'a Grouping, alignment: u64) -> Problem<'a> {
        let Analysis { flow, sites, .. } = self.analysis;
        let is_ours = |group: &&Group| sites[group.sites[0]].pool == self.pool;
        let groups: Vec<_> = grouping.groups.iter().filter(is_ours).collect();
        let slots = groups.iter().flat_map(|group| {
            let buffer = Buffer::new(group.lifetime(flow, grouping.reuse), group.bytes, alignment);
            std::iter::repeat_n(buffer, group.slots)
        });
        Problem { buffers: slots.collect(), groups }
    }

    fn search<'p>(
        &self,
        problems: &'p [Problem<'a>],
        room: u64,
    ) -> Outcome<(&'p Problem<'a>, Vec<u64>)> {
        let mut is_proved = true;
        for problem in problems {
            match pack(&problem.buffers, room, TO_FIT) {
                Packing::Fits(offsets) => return Ok((problem, offsets)),
                Packing::Infeasible => {}
                Packing::Undecided => is_proved = false,
            }
        }
        let memory = self.pool.memory.name;
        let name = self.function.string("sym_name");
        let place = format!("{room} bytes of {memory}");
        let place = if self.floor == 0 { place } else { format!("{place} that are not yet taken") };
        let name = name.unwrap_or_default();
        let location = self.function.location();
        let Some(problem) = problems.first().filter(|_| is_proved) else {
            let cause =
                format!("the search ended before the buffers of @{name} fitted the {place}");
            return Err(Refusal { location, cause, kind: RefusalKind::Undecided });
        };
        let groups = Self::blamed(problem, room);
        let pairs = groups.iter().take(LISTED).flat_map(|a| groups.iter().map(move |b| (a.0, b.0)));
        let has_room = pairs.filter(|&(a, b)| !std::ptr::eq(a, b)).any(|(a, b)| a.has_room_for(b));
        // Neither gaps in a lifetime, nor gaps among the bytes that are taken, have been tried.
        let (kind, verdict) = if self.floor == 0 && !has_room {
            (RefusalKind::Overflow, "cannot fit together")
        } else {
            (RefusalKind::Undecided, "were not made to fit together")
        };
        let cause = format!("{memory} overflow in @{name}: these {verdict} in the {place}");
        Err(Refusal { location, cause: cause + &self.listed(&groups), kind })
    }

    /// A few groups that do not fit, each with how many of its slots count.
    fn blamed(problem: &Problem<'a>, room: u64) -> Vec<(&'a Group, usize)> {
        let mut blamed = conflict(&problem.buffers, room, TO_FIT);
        if blamed.is_empty() {
            blamed = (0..problem.buffers.len()).collect();
        }
        blamed.sort_unstable();
        let mut first = 0;
        let mut groups = Vec::new();
        for &group in &problem.groups {
            let [start, end] =
                [first, first + group.slots].map(|n| blamed.partition_point(|&b| b < n));
            groups.extend((start < end).then_some((group, end - start)));
            first += group.slots;
        }
        groups
    }

    fn listed(&self, groups: &[(&Group, usize)]) -> String {
        let mut text = String::new();
        for (group, slots) in groups.iter().take(LISTED) {
            let names: Vec<_> =
                group.sites.iter().take(LISTED).map(|&site| self.name(site)).collect();
            let times = if *slots > 1 { format!("{slots} × ") } else { String::new() };
            let more = if group.sites.len() > LISTED { ", and more" } else { "" };
            _ = write!(text, "\n{times}{} bytes: {}{more}", group.bytes, names.join(", "));
        }
        if groups.len() > LISTED {
            _ = write!(text, "\nand {} more", groups.len() - LISTED);
        }
        text
    }

    fn name(&self, site: usize) -> String {
        let op = self.ir.op(self.analysis.sites[site].op);
        let line = op.location().line;
        match op.result().filter(|result| !result.name().is_empty()) {
            Some(result) => format!("`{result}` (line {line})"),
            None => format!("a buffer that a pass added (line {line})"),
        }
    }
}
