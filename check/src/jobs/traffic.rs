//! What jobs do to the device's memory, and whether one disturbs another.
//!
//! Nothing orders two jobs that share no flag. So any two of their accesses race, if they meet and do not commute.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Op, Owner, Program, Region};

use crate::accesses::Mode;
use crate::footprint::Footprint;
use crate::history::{Entry, History, Query};

/// A job's reads of a tensor that nobody has written are kept as one range, if they are more than this.
const MOST_READS: usize = 64;

/// The accesses of one job to one tensor, in one way. Addresses count from the tensor's start.
struct Accesses {
    tensor: usize,
    mode: Mode,
    /// They count as leaving nothing.
    is_padding: bool,
    footprints: Vec<Footprint>,
}

/// All that one job does to the device's memory.
#[derive(Default)]
pub struct Traffic {
    all: Vec<Accesses>,
    /// The tensors that a scalar pipe reaches.
    pub scalar_tensors: BTreeSet<usize>,
}

impl Traffic {
    /// That of some cores of a recorded program.
    pub fn of(program: &Program, cores: Range<usize>) -> Self {
        let mut traffic = Self::default();
        for core in cores {
            let mut cursor = program.cursor(core);
            while let Some(instruction) = cursor.peek() {
                if let Op::Call(call) = &instruction.op {
                    let mode = call.routine.atomic.map_or(Mode::Write, Mode::Atomic);
                    traffic.add(program, &call.reads, Mode::Read, false);
                    traffic.add(program, &call.writes, mode, false);
                    traffic.add(program, &call.padding, Mode::Write, true);
                    if instruction.pipe == Pipe::Scalar {
                        let shared = instruction
                            .op
                            .accesses()
                            .filter(|(region, _)| is_shared(program, region));
                        traffic.scalar_tensors.extend(shared.map(|(region, _)| region.buffer()));
                    }
                }
                cursor.advance();
            }
        }
        traffic.all.iter_mut().for_each(|accesses| merge(&mut accesses.footprints));
        traffic
    }

    fn add(&mut self, program: &Program, regions: &[Region], mode: Mode, is_padding: bool) {
        for region in regions.iter().filter(|region| is_shared(program, region)) {
            let tensor = region.buffer();
            let is_alike = |known: &Accesses| {
                (known.tensor, known.mode, known.is_padding) == (tensor, mode, is_padding)
            };
            let position = self.all.iter().position(is_alike).unwrap_or_else(|| {
                self.all.push(Accesses { tensor, mode, is_padding, footprints: Vec::new() });
                self.all.len() - 1
            });
            self.all[position].footprints.push(Footprint::of(region, 0));
        }
    }

    fn writes(&self, tensor: usize) -> bool {
        self.all.iter().any(|accesses| accesses.tensor == tensor && accesses.mode != Mode::Read)
    }
}

fn is_shared(program: &Program, region: &Region) -> bool {
    program.layout().buffers[region.buffer()].owner == Owner::Device
}

/// Joins neighbours. The bytes stay the same.
fn merge(footprints: &mut Vec<Footprint>) {
    footprints.sort_unstable_by_key(|print| (print.start, print.end));
    footprints.dedup();
    for union in [Footprint::widened_by, Footprint::extended_by] {
        footprints.dedup_by(|next, kept| union(kept, next).map(|both| *kept = both).is_some());
    }
}

/// The accesses of all jobs so far to one tensor.
#[derive(Default)]
struct Tensor {
    /// The index of an entry is its job.
    histories: Vec<(Mode, History)>,
    /// Two jobs that may race on it.
    clash: Option<[usize; 2]>,
    written: Vec<Footprint>,
}

/// The accesses of all jobs so far.
#[derive(Default)]
pub struct Tensors {
    tensors: Vec<Tensor>,
    has_atomics: bool,
    /// How many footprints it holds.
    pub len: usize,
}

impl Tensors {
    /// Jobs must come in rising order.
    pub fn add(&mut self, job: usize, mut traffic: Traffic) {
        for position in 0..traffic.all.len() {
            let index = traffic.all[position].tensor;
            self.tensors.resize_with(self.tensors.len().max(index + 1), Tensor::default);
            let tensor = &mut self.tensors[index];
            let is_only_read = !traffic.writes(index)
                && tensor.histories.iter().all(|(mode, _)| *mode == Mode::Read);
            let Accesses { mode, footprints, .. } = &mut traffic.all[position];
            if is_only_read && footprints.len() > MOST_READS {
                // The range has more bytes, so a clash may then be seen where there is none, but none is missed.
                let end = footprints.iter().map(|print| print.end).max().unwrap_or(0);
                *footprints = vec![Footprint::contiguous(footprints[0].start..end)];
            }
            if tensor.clash.is_none() {
                tensor.clash = footprints
                    .iter()
                    .find_map(|print| tensor.rival(*mode, print))
                    .map(|rival| [rival, job]);
            }
        }
        // Only now, so that a job does not clash with itself.
        for Accesses { tensor, mode, is_padding, footprints } in traffic.all {
            self.has_atomics |= matches!(mode, Mode::Atomic(_));
            self.len += footprints.len();
            let tensor = &mut self.tensors[tensor];
            let history = tensor.history(mode);
            footprints.iter().for_each(|print| history.record(job as u32, print, None, 0, true));
            if mode != Mode::Read && !is_padding {
                tensor.written.extend(footprints);
            }
        }
    }

    /// For each tensor that has any: two jobs that may race on it.
    pub fn clashes(&self) -> impl Iterator<Item = [usize; 2]> {
        self.tensors.iter().filter_map(|tensor| tensor.clash)
    }

    /// Whether no byte that a job writes, even atomically, is touched by another.
    pub fn are_apart(&self) -> bool {
        !self.has_atomics && self.clashes().next().is_none()
    }

    /// For each tensor, the bytes that hold results.
    pub fn into_written(self) -> Vec<Vec<Footprint>> {
        self.tensors.into_iter().map(|tensor| tensor.written).collect()
    }
}

impl Tensor {
    /// An earlier job whose access meets this one, and does not commute with it.
    fn rival(&mut self, mode: Mode, footprint: &Footprint) -> Option<usize> {
        let mut rival = None;
        for (_, history) in
            self.histories.iter_mut().filter(|(other, _)| !other.commutes_with(mode))
        {
            let visit = |entry: &Entry, _| {
                rival = Some(entry.index as usize);
                ControlFlow::Break(())
            };
            let _ = history.search(&mut Query { footprint, frontier: 0, constant: None, visit });
        }
        rival
    }

    fn history(&mut self, mode: Mode) -> &mut History {
        let position =
            self.histories.iter().position(|(known, _)| *known == mode).unwrap_or_else(|| {
                self.histories.push((mode, History::default()));
                self.histories.len() - 1
            });
        &mut self.histories[position].1
    }
}
