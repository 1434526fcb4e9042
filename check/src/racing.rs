//! Gathers every byte that is read in a race, so that a front end can see where their values go.
//!
//! If none reaches an output, a branch or an address, and no two writes race, then every timing gives
//! the same outputs: each other read has one last write under all of them.

use std::collections::HashMap;

use rangemap::RangeSet;
use tileproof_device::machine::RacingReads;
use tileproof_device::program::target::Memory;
use tileproof_device::program::{Op, Position, Program};

use super::footprint::Footprint;

/// The most runs of bytes that are gathered.
const MAX_RUNS: usize = 1 << 22;

#[derive(Default)]
pub struct Racing {
    reads: HashMap<(Position, Memory), RangeSet<usize>>,
    runs: usize,
}

impl Racing {
    /// Takes all of the write's bytes, of which the read touches some. Returns whether there is room for more.
    pub fn add(&mut self, read: Position, memory: Memory, write: &Footprint) -> bool {
        self.runs = self.runs.saturating_add(write.run_count());
        if self.runs <= MAX_RUNS {
            self.reads.entry((read, memory)).or_default().extend(write.runs());
        }
        self.runs <= MAX_RUNS
    }

    /// `None` if some were left out, or cannot be followed.
    pub fn finish(self, program: &Program) -> Option<RacingReads> {
        let readers = program.fetch(self.reads.keys().map(|&(at, _)| at));
        let reads_ahead = |op: &Op| matches!(op, Op::Call(call) if call.routine.reads_ahead);
        if self.runs > MAX_RUNS || readers.values().any(|reader| reads_ahead(&reader.op)) {
            return None;
        }
        let reads = self.reads.into_iter().map(|(read, bytes)| (read, bytes.into_iter().collect()));
        Some(reads.collect())
    }
}
