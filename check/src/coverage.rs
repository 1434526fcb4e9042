//! Which bytes of each buffer have been written.
//!
//! If nothing is read before it is written, no poison exists and none need be traced.

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::RangeSet;
use tileproof_device::program::{Buffer, Layout, Op, Role, Value};

use super::Obstacle;
use super::fault::{Fault, Faults};
use super::footprint::Footprint;
use super::legality::MAX_ADDRESS;

/// The most runs of bytes that are taken one by one.
const MAX_RUNS: usize = 1 << 27;
/// The most writes that wait to be merged, in any buffer but an output.
const MAX_PENDING: usize = 4096;

#[derive(Default)]
struct Written {
    known: RangeSet<usize>,
    /// A range of `known` that was useful lately.
    solid: Range<usize>,
    /// Writes that are not yet in `known`. Column blocks cost less once their neighbours are here.
    pending: Vec<Footprint>,
}

pub struct Coverage<'p> {
    layout: &'p Layout,
    /// For each buffer.
    written: Vec<Written>,
    /// By buffer: what a compiled kernel has written of those that the host both fills and reads.
    updated: BTreeMap<usize, Written>,
    /// For each core, whether each register has been written.
    registers: Vec<Vec<bool>>,
    /// True also if the budget ran out while that was being asked.
    has_unwritten_reads: bool,
    budget: usize,
}

impl<'p> Coverage<'p> {
    pub fn new(layout: &'p Layout) -> Self {
        let written = layout.buffers.iter().map(|buffer| Written {
            solid: if buffer.role.is_supplied() { buffer.address..buffer.end() } else { 0..0 },
            ..Written::default()
        });
        let is_updated =
            |&index: &usize| layout.is_recorded && layout.buffers[index].role == Role::InOut;
        let updated = (0..layout.buffers.len()).filter(is_updated);
        Self {
            layout,
            written: written.collect(),
            updated: updated.map(|index| (index, Written::default())).collect(),
            registers: vec![Vec::new(); layout.cores.len()],
            has_unwritten_reads: false,
            budget: MAX_RUNS,
        }
    }

    pub fn has_unwritten_reads(&self) -> bool {
        self.has_unwritten_reads
    }

    /// Registers are read at dispatch, and written before the next.
    #[inline]
    pub fn dispatch(&mut self, core: usize, op: &Op) {
        let Op::Compute { to, arguments, .. } = op else { return };
        let registers = &mut self.registers[core];
        for argument in arguments {
            if let Value::Register(register) = argument {
                self.has_unwritten_reads |= registers.get(register.number()) != Some(&true);
            }
        }
        if let Value::Register(register) = to {
            registers.resize(registers.len().max(register.number() + 1), false);
            registers[register.number()] = true;
        }
    }

    #[inline]
    pub fn write(&mut self, buffer: usize, print: &Footprint) {
        if let Some(updated) = self.updated.get_mut(&buffer) {
            updated.pending.push(*print);
        }
        let written = &mut self.written[buffer];
        let is_output = || self.layout.buffers[buffer].role == Role::Output;
        if written.covers(print.start..print.end) || self.has_unwritten_reads && !is_output() {
            return;
        }
        written.pending.push(*print);
        if written.pending.len() > MAX_PENDING && !is_output() {
            self.has_unwritten_reads = !written.flush(&mut self.budget);
        }
    }

    /// Nothing will use the buffer again.
    pub fn forget(&mut self, buffer: usize) {
        self.written[buffer] = Written::default();
    }

    /// The bytes no longer count as written.
    pub fn erase(&mut self, buffer: usize, print: &Footprint) {
        let written = &mut self.written[buffer];
        if self.has_unwritten_reads {
            return;
        }
        if written.flush(&mut self.budget) && spend(&mut self.budget, print) {
            written.solid = 0..0;
            print.runs().for_each(|run| written.known.remove(run));
        } else {
            self.has_unwritten_reads = true;
        }
    }

    #[inline]
    pub fn read(&mut self, buffer: usize, print: &Footprint) {
        let written = &mut self.written[buffer];
        if self.has_unwritten_reads || written.covers(print.start..print.end) {
            return;
        }
        let is_written = written.flush(&mut self.budget)
            && (written.covers(print.start..print.end)
                || spend(&mut self.budget, print) && print.runs().all(|run| written.covers(run)));
        self.has_unwritten_reads = !is_written;
    }

    /// Takes what all the jobs of a launch have written to each buffer, in place of what those of this program did.
    pub fn take_writes_of_launch(&mut self, mut writes: Vec<Vec<Footprint>>) {
        for (&index, updated) in &mut self.updated {
            let buffer = &self.layout.buffers[index];
            let mut pending = writes.get_mut(index).map(std::mem::take).unwrap_or_default();
            // The walk leaves out the same ones.
            pending.retain(|print| print.end <= buffer.bytes && buffer.end() <= MAX_ADDRESS);
            pending.iter_mut().for_each(|print| print.shift(buffer.address));
            *updated = Written { pending, ..Written::default() };
        }
    }

    /// At the end of the launch.
    pub fn check_outputs(&mut self, faults: &mut Faults) {
        let buffers = self.layout.buffers.iter().zip(&mut self.written).enumerate();
        for (index, (buffer, written)) in buffers.filter(|(_, (b, _))| b.role == Role::Output) {
            if !written.flush(&mut self.budget) {
                faults.obstacle(Obstacle::TooManyWrittenPieces(buffer.name.to_string()));
                continue;
            }
            written.gap(index, buffer).into_iter().for_each(|gap| faults.add(gap));
        }
        // A gap in these is only a warning, so one that is too costly to find is no obstacle.
        for (&index, updated) in &mut self.updated {
            let buffer = &self.layout.buffers[index];
            if updated.pending.is_empty() && buffer.bytes == 0 {
                faults.add(Fault::Unwritten { buffer: index, first: 0..0, missing: 0 });
            } else if updated.flush(&mut self.budget) {
                updated.gap(index, buffer).into_iter().for_each(|gap| faults.add(gap));
            }
        }
    }
}

impl Written {
    /// It must have been flushed.
    fn gap(&self, index: usize, buffer: &Buffer) -> Option<Fault> {
        let all = buffer.address..buffer.end();
        let gap = self.known.gaps(&all).next()?;
        let first = gap.start - buffer.address..gap.end - buffer.address;
        let missing = self.known.gaps(&all).map(|gap| gap.len()).sum();
        Some(Fault::Unwritten { buffer: index, first, missing })
    }

    #[inline]
    fn covers(&mut self, bytes: Range<usize>) -> bool {
        if self.solid.start <= bytes.start && bytes.end <= self.solid.end {
            return true;
        }
        let around = self.known.get(&bytes.start).filter(|range| bytes.end <= range.end);
        around.map(|range| self.solid = range.clone()).is_some()
    }

    /// Returns false if the budget is too small.
    fn flush(&mut self, budget: &mut usize) -> bool {
        self.pending.sort_unstable_by_key(|print| print.start);
        self.pending
            .dedup_by(|next, kept| kept.widened_by(next).map(|both| *kept = both).is_some());
        if !self.pending.iter().all(|print| spend(budget, print)) {
            return false;
        }
        for print in self.pending.drain(..) {
            print.runs().for_each(|run| self.known.insert(run));
        }
        true
    }
}

fn spend(budget: &mut usize, print: &Footprint) -> bool {
    budget.checked_sub(print.run_count() - 1).map(|left| *budget = left).is_some()
}
