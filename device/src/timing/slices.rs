//! Collects what each pipe did, in as much detail as a fixed budget allows.

use super::cost::{Job, Work};
use super::observer::Observer;
use crate::program::Origin;
use crate::program::target::{PIPES, Pipe};

/// The most slices that are kept.
const BUDGET: usize = 120_000;

/// Consecutive instructions of one pipe. Times are in cycles.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub start: f64,
    pub end: f64,
    /// The part of that time in which the instructions held the pipe.
    pub held: f64,
    pub instructions: u64,
    pub bytes: u64,
    /// That of the first instruction.
    pub origin: Origin,
    /// `None` if the instructions differ in it, as are the next two.
    pub step: Option<&'static str>,
    pub op: Option<&'static str>,
    pub signal: Option<Signal>,
    /// None of the instructions copies or computes.
    pub is_sync: bool,
}

/// A use of the flag with this index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    Set(usize),
    Wait(usize),
}

/// Which neighbours on a pipe share a slice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// None.
    Instructions,
    /// Those of one step and tile, with work kept apart from syncs.
    Steps,
    /// Those, and any that fit in this many cycles together.
    Windows(f64),
}

pub(super) struct Slices {
    /// For each core and pipe, in order of time and never overlapping.
    pub lanes: Vec<[Vec<Slice>; PIPES]>,
    pub detail: Detail,
    len: usize,
}

impl Slices {
    pub fn new(cores: usize) -> Self {
        Self { lanes: vec![Default::default(); cores], detail: Detail::Instructions, len: 0 }
    }

    /// Gives up one level of detail. Returns false if there was none left.
    pub fn coarsen(&mut self) -> bool {
        self.detail = match self.detail {
            Detail::Instructions => Detail::Steps,
            Detail::Steps => Detail::Windows(64.0),
            Detail::Windows(cycles) if cycles.is_finite() => Detail::Windows(2.0 * cycles),
            Detail::Windows(_) => return false,
        };
        self.len = 0;
        for lane in self.lanes.iter_mut().flatten() {
            lane.dedup_by(|next, slice| slice.absorb(next, self.detail));
            lane.shrink_to_fit();
            self.len += lane.len();
        }
        true
    }
}

impl Observer for Slices {
    fn held(&mut self, core: usize, pipe: Pipe, job: &Job, start: f64, end: f64) {
        let slice = Slice {
            start,
            end,
            held: end - start,
            instructions: 1,
            bytes: job.bytes as u64,
            origin: job.origin,
            step: Some(job.origin.step),
            op: Some(job.name),
            signal: match job.work {
                Work::Set(flag) => Some(Signal::Set(flag)),
                Work::Wait(flag) => Some(Signal::Wait(flag)),
                _ => None,
            },
            is_sync: !job.work.has_data(),
        };
        let lane = &mut self.lanes[core][pipe as usize];
        if !lane.last_mut().is_some_and(|last| last.absorb(&slice, self.detail)) {
            lane.push(slice);
            self.len += 1;
            while self.len > BUDGET && self.coarsen() {}
        }
    }
}

impl Slice {
    /// Takes in the slice that follows it, if `detail` lets it.
    fn absorb(&mut self, next: &Self, detail: Detail) -> bool {
        let key = |slice: &Self| (slice.is_sync, slice.origin.tile, slice.step);
        let is_same_step = self.step.is_some() && key(self) == key(next);
        let merges = match detail {
            Detail::Instructions => false,
            Detail::Steps => is_same_step,
            Detail::Windows(cycles) => is_same_step || next.end - self.start <= cycles,
        };
        if merges {
            self.end = next.end;
            self.held += next.held;
            self.instructions += next.instructions;
            self.bytes = self.bytes.saturating_add(next.bytes);
            self.step = self.step.filter(|_| self.step == next.step);
            self.op = self.op.filter(|_| self.op == next.op);
            self.signal = self.signal.filter(|_| self.signal == next.signal);
            self.is_sync &= next.is_sync;
        }
        merges
    }
}
