//! Buffers that share addresses. Sharing is no fault; reading back what another has overwritten is.

use rangemap::RangeMap;
use tileproof_device::program::{Layout, Position, Role};

use super::accesses::Start;
use super::fault::{Fault, Faults, Variety};
use super::footprint::Footprint;
use super::{Objection, Obstacle};

/// The most runs of bytes that are followed.
const MAX_RUNS: usize = 1 << 27;

/// For each buffer, the first buffer in address order that it is chained to by shared addresses.
pub fn groups(layout: &Layout) -> Vec<usize> {
    let buffers = &layout.buffers;
    let home = |buffer: usize| (buffers[buffer].memory, buffers[buffer].owner);
    let mut order: Vec<_> = (0..buffers.len()).collect();
    order.sort_by_key(|&buffer| (home(buffer), buffers[buffer].address));
    let mut group_of = vec![0; buffers.len()];
    // The last group, and the end of its highest buffer.
    let mut open = None;
    for buffer in order {
        let (group, end) = open
            .filter(|&(group, end)| home(group) == home(buffer) && buffers[buffer].address < end)
            .unwrap_or((buffer, 0));
        open = Some((group, buffers[buffer].end().max(end)));
        group_of[buffer] = group;
    }
    group_of
}

pub struct Aliasing {
    /// For each group of several buffers: the one through which each address was last written.
    holders: Vec<Option<Box<RangeMap<usize, usize>>>>,
    /// For each buffer: the addresses that it wrote and another took, with the write that did.
    lost: Vec<RangeMap<usize, Position>>,
    /// For each buffer: how many more times it is used, if that is known.
    uses: Vec<Option<u32>>,
    budget: usize,
}

impl Aliasing {
    /// The host has written the buffers that it supplies.
    pub fn new(layout: &Layout, group_of: &[usize]) -> Self {
        let mut holders = vec![None::<Box<RangeMap<_, _>>>; group_of.len()];
        for (_, &group) in group_of.iter().enumerate().filter(|&(buffer, &group)| buffer != group) {
            holders[group].get_or_insert_default();
        }
        for (index, buffer) in layout.buffers.iter().enumerate() {
            if let Some(holders) = &mut holders[group_of[index]]
                && buffer.role.is_supplied()
                && buffer.address < buffer.end()
            {
                holders.insert(buffer.address..buffer.end(), index);
            }
        }
        let uses = layout.buffers.iter().map(|buffer| buffer.uses).collect();
        Self { holders, lost: vec![RangeMap::new(); group_of.len()], uses, budget: MAX_RUNS }
    }

    /// Returns whether that was the buffer's last. What it has lost, or will lose, then no longer matters.
    #[inline]
    pub fn finish_use(&mut self, buffer: usize) -> bool {
        let Some(uses) = &mut self.uses[buffer] else { return false };
        *uses -= 1;
        if *uses == 0 {
            self.lost[buffer] = RangeMap::new();
        }
        *uses == 0
    }

    /// Whether a group has several buffers.
    #[inline]
    pub fn is_shared(&self, group: usize) -> bool {
        self.holders[group].is_some()
    }

    /// At the end of the launch, the host still needs every tensor.
    pub fn check_results(&self, layout: &Layout, faults: &mut Faults) {
        for (buffer, lost) in self.lost.iter().enumerate() {
            if let Some((_, &at)) =
                lost.first_range_value().filter(|_| layout.buffers[buffer].role != Role::Scratch)
            {
                faults.add(Fault::Instruction(at, Objection::OverwritesTensor { buffer }));
            }
        }
    }

    #[inline]
    pub fn read(&mut self, start: &Start, buffer: usize, print: &Footprint, faults: &mut Faults) {
        if self.lost[buffer].is_empty() {
            return;
        }
        let mut near = self.lost[buffer].overlapping(print.start..print.end);
        let mut scanned = 0;
        let found = near.find_map(|(lost, &by)| {
            scanned += 1;
            Some((print.common(&Footprint::contiguous(lost.clone()))?, by))
        });
        if let Some((bytes, overwrite)) = found {
            let fault = Fault::Overlap { read: start.at, overwrite, buffer, bytes };
            faults.add_once(&start.instruction.origin, Variety::Overwritten, fault);
        }
        self.spend(scanned, faults);
    }

    #[inline]
    pub fn write(
        &mut self,
        at: Position,
        buffer: usize,
        group: usize,
        print: &Footprint,
        faults: &mut Faults,
    ) {
        if self.is_shared(group) {
            self.spend(print.run_count(), faults);
        }
        let Some(holders) = &mut self.holders[group].as_mut().filter(|_| self.budget > 0) else {
            return;
        };
        for run in print.runs() {
            if holders
                .get_key_value(&run.start)
                .is_some_and(|(held, &holder)| holder == buffer && run.end <= held.end)
            {
                continue;
            }
            let is_robbed = |holder: usize| holder != buffer && self.uses[holder] != Some(0);
            for (held, &holder) in
                holders.overlapping(&run).filter(|(_, holder)| is_robbed(**holder))
            {
                self.lost[holder].insert(held.start.max(run.start)..held.end.min(run.end), at);
            }
            if !self.lost[buffer].is_empty() {
                self.lost[buffer].remove(run.clone());
            }
            holders.insert(run, buffer);
        }
    }

    /// Once the budget is gone, writes are no longer followed, so what is lost is no longer known.
    fn spend(&mut self, runs: usize, faults: &mut Faults) {
        if (1..=runs).contains(&self.budget) {
            self.lost.fill(RangeMap::new());
            faults.obstacle(Obstacle::TooManySharedPieces);
        }
        self.budget = self.budget.saturating_sub(runs);
    }
}
