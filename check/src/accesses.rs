//! Holds each access to memory against all earlier ones that its clock does not cover.

use std::ops::{ControlFlow, Range};

use tileproof_device::program::target::{Family, PIPES, Pipe};
use tileproof_device::program::{
    Function, Instruction, Layout, Op, Owner, Position, Region, Role, Value,
};
use tileproof_tensor::DType;

use super::FindingKind;
use super::aliasing::{Aliasing, groups};
use super::clock::{Clock, SCALAR_STORES};
use super::coverage::Coverage;
use super::fault::{Fault, Faults, Race};
use super::footprint::Footprint;
use super::history::{Entry, History, Query};
use super::racing::Racing;
use super::sieve::Sieve;

/// The most pairs of stores that are held for the test of equal values.
const MAX_TWINS: usize = 1 << 20;

/// A data instruction as it starts.
pub struct Start<'a> {
    pub at: Position,
    pub instruction: &'a Instruction,
    pub clock: &'a Clock,
    /// All later work of this core is ordered after its pipe's instructions below this index.
    pub settled: u32,
}

/// Accesses of one mode commute, unless they are writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Read,
    Write,
    Atomic(Function, DType),
    AtomicCall(u32),
}

struct Access {
    buffer: usize,
    mode: Mode,
    footprint: Footprint,
    /// For a fill: its type and the bits of its value.
    constant: Option<u64>,
    /// What it writes counts as holding nothing.
    is_padding: bool,
}

struct Lane {
    core: usize,
    pipe: Pipe,
    mode: Mode,
    history: History,
}

pub struct Accesses<'p> {
    layout: &'p Layout,
    /// For each buffer, its group: buffers of different groups share no address.
    group_of: Vec<usize>,
    /// For each group.
    lanes: Vec<Vec<Lane>>,
    /// For each group that several cores can reach.
    sieves: Vec<Option<Sieve>>,
    pub aliasing: Aliasing,
    /// Those of the current instruction.
    current: Vec<Access>,
    pub coverage: Coverage<'p>,
    /// Unordered stores to the same region by two cores of a cluster. They may be equal.
    pub twins: Vec<Race>,
    /// If it is there, it takes every race that has a read, and those are no faults.
    pub racing: Option<Racing>,
}

impl<'p> Accesses<'p> {
    pub fn new(layout: &'p Layout) -> Self {
        let group_of = groups(layout);
        Self {
            layout,
            lanes: layout.buffers.iter().map(|_| Vec::new()).collect(),
            sieves: layout
                .buffers
                .iter()
                .map(|b| (!matches!(b.owner, Owner::Core(_))).then(Sieve::default))
                .collect(),
            aliasing: Aliasing::new(layout, &group_of),
            group_of,
            current: Vec::new(),
            coverage: Coverage::new(layout),
            twins: Vec::new(),
            racing: None,
        }
    }

    /// The instruction must be legal.
    #[inline]
    pub fn visit(&mut self, start: &Start, faults: &mut Faults) {
        let mut current = std::mem::take(&mut self.current);
        self.list(&start.instruction.op, &mut current);
        for access in &current {
            let (buffer, print) = (access.buffer, &access.footprint);
            self.find_races(start, access, faults);
            if let Mode::AtomicCall(_) = access.mode {
                self.find_twin_adds(start, access, faults);
            }
            if access.mode != Mode::Write {
                self.coverage.read(buffer, print);
                self.aliasing.read(start, buffer, print, faults);
            }
            if access.mode != Mode::Read {
                if access.is_padding {
                    self.coverage.erase(buffer, print);
                } else {
                    self.coverage.write(buffer, print);
                }
                self.aliasing.write(start.at, buffer, self.group_of[buffer], print, faults);
            }
        }
        // Only now, so that an instruction does not race with itself.
        current.drain(..).for_each(|access| self.record(start, &access));
        self.current = current;
    }

    /// Reads first. Those of an input that no other buffer can overwrite are left out.
    #[inline]
    fn list(&self, op: &Op, accesses: &mut Vec<Access>) {
        let mut add = |region: &Region, mode, constant| {
            let buffer = &self.layout.buffers[region.buffer()];
            if buffer.role != Role::Input || self.aliasing.is_shared(self.group_of[region.buffer()])
            {
                let footprint = Footprint::of(region, buffer.address);
                let buffer = region.buffer();
                accesses.push(Access { buffer, mode, footprint, constant, is_padding: false });
            }
        };
        op.sources().for_each(|region| add(region, Mode::Read, None));
        match op {
            Op::Copy { to, atomic: Some(function), .. } => {
                add(to, Mode::Atomic(*function, to.dtype()), None);
            }
            Op::Compute {
                function: Function::Convert,
                to: Value::Region(to),
                arguments: [Value::Constant(value), ..],
            } => add(to, Mode::Write, Some(fill(to.dtype(), *value))),
            Op::Call(call) => {
                let mode = call.atomic.map_or(Mode::Write, Mode::AtomicCall);
                call.reads.iter().for_each(|region| add(region, Mode::Read, None));
                call.writes.iter().for_each(|region| add(region, mode, None));
                accesses.extend(call.padding.iter().map(|region| Access {
                    buffer: region.buffer(),
                    mode: Mode::Write,
                    footprint: Footprint::of(region, self.layout.buffers[region.buffer()].address),
                    constant: None,
                    is_padding: true,
                }));
            }
            _ => op.destination().into_iter().for_each(|to| add(to, Mode::Write, None)),
        }
    }

    #[inline]
    fn find_races(&mut self, start: &Start, access: &Access, faults: &mut Faults) {
        let Start { at, instruction, clock, .. } = *start;
        let group = self.group_of[access.buffer];
        let is_fresh = self.sieves[group]
            .as_ref()
            .is_some_and(|sieve| !sieve.may_be_written(&access.footprint));
        for lane in &mut self.lanes[group] {
            let commutes = lane.mode == access.mode && lane.mode != Mode::Write;
            if commutes || is_fresh && lane.mode != Mode::Read {
                continue;
            }
            let (core, pipe, mode) = (lane.core, lane.pipe, lane.mode);
            let frontier = clock.frontier(at.core, core, pipe as usize);
            let may_be_unseen = self.layout.target.spec().family == Family::Ascend
                && (pipe, mode) == (Pipe::Scalar, Mode::Write)
                && (at.core, instruction.pipe) != (core, pipe);
            let visit = |entry: &Entry, bytes: Range<usize>| {
                if entry.index < frontier {
                    faults.obstacle(format!(
                        "{}: the {} pipe uses bytes that the scalar pipe stored, with no event or sync \
                         between them. Whether it sees that store is not documented.",
                        instruction.origin.site, instruction.pipe
                    ));
                    return ControlFlow::Break(());
                }
                if let Some(racing) = &mut self.racing
                    && [mode, access.mode].contains(&Mode::Read)
                {
                    let memory = self.layout.buffers[access.buffer].memory;
                    let has_room = if mode == Mode::Read {
                        racing.add(Position { core, index: entry.index }, memory, &access.footprint)
                    } else {
                        racing.add(at, memory, &entry.footprint())
                    };
                    return if has_room {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    };
                }
                let mut pair = [
                    (Position { core, index: entry.index }, mode != Mode::Read),
                    (at, access.mode != Mode::Read),
                ];
                if core == at.core {
                    pair.sort_unstable();
                }
                let [(earlier, first_writes), (later, second_writes)] = pair;
                let (writes, buffer) = ([first_writes, second_writes], access.buffer);
                let race = Race { earlier, later, writes, buffer, bytes };
                let cores = &self.layout.cores;
                let are_siblings =
                    core != at.core && cores[core].cluster() == cores[at.core].cluster();
                if are_siblings
                    && (mode, access.mode) == (Mode::Write, Mode::Write)
                    && entry.footprint() == access.footprint
                {
                    if self.twins.len() < MAX_TWINS {
                        self.twins.push(race);
                        return ControlFlow::Continue(());
                    }
                    faults.obstacle("Too many stores by two cores to the same bytes to compare.");
                    return ControlFlow::Break(());
                }
                let variety = pipe as usize + PIPES * usize::from(core == at.core);
                faults.add_once(FindingKind::Race, &instruction.origin, variety, || {
                    Fault::Race(race)
                });
                ControlFlow::Break(())
            };
            let frontier =
                if may_be_unseen { clock.frontier(at.core, core, SCALAR_STORES) } else { frontier };
            let _ = lane.history.search(&mut Query {
                footprint: &access.footprint,
                frontier,
                constant: access.constant,
                visit,
            });
        }
    }

    /// Atomic adds commute, but two cores of a cluster that make the same one count it twice.
    fn find_twin_adds(&mut self, start: &Start, access: &Access, faults: &mut Faults) {
        let (at, cores) = (start.at, &self.layout.cores);
        if !matches!(&start.instruction.op, Op::Call(call) if call.accumulates) {
            return;
        }
        for lane in &mut self.lanes[self.group_of[access.buffer]] {
            let core = lane.core;
            let is_sibling = core != at.core && cores[core].cluster() == cores[at.core].cluster();
            let visit = |entry: &Entry, bytes| {
                if self.twins.len() == MAX_TWINS {
                    faults.obstacle(
                        "Too many atomic adds by two cores to the same bytes to compare.",
                    );
                    return ControlFlow::Break(());
                }
                let (earlier, buffer) = (Position { core, index: entry.index }, access.buffer);
                let pair = Race { earlier, later: at, writes: [true; 2], buffer, bytes };
                self.twins.extend((entry.footprint() == access.footprint).then_some(pair));
                ControlFlow::Continue(())
            };
            if is_sibling && lane.mode == access.mode {
                let footprint = &access.footprint;
                let _ = lane.history.search(&mut Query {
                    footprint,
                    frontier: 0,
                    constant: None,
                    visit,
                });
            }
        }
    }

    #[inline]
    fn record(&mut self, start: &Start, access: &Access) {
        let (core, pipe, mode) = (start.at.core, start.instruction.pipe, access.mode);
        let group = self.group_of[access.buffer];
        if let Some(sieve) = self.sieves[group].as_mut().filter(|_| mode != Mode::Read) {
            sieve.write(&access.footprint);
        }
        let lanes = &mut self.lanes[group];
        let known = lanes.iter().position(|l| (l.core, l.pipe, l.mode) == (core, pipe, mode));
        let lane = known.unwrap_or_else(|| {
            lanes.push(Lane { core, pipe, mode, history: History::default() });
            lanes.len() - 1
        });
        let is_private = self.layout.buffers[access.buffer].owner == Owner::Core(core);
        let settled = if is_private { start.settled } else { 0 };
        // A store that is excused as a twin must not stand in for an earlier one, of other values.
        let may_merge = is_private
            || !matches!(mode, Mode::Write | Mode::AtomicCall(_))
            || access.constant.is_some();
        // To gather the racing reads, each must keep its own position and meet each write.
        let may_merge = may_merge && self.racing.is_none();
        let history = &mut lanes[lane].history;
        history.record(start.at.index, &access.footprint, access.constant, settled, may_merge);
    }
}

/// Equal for two fills only if they store the same elements. The type has at most 32 bits.
fn fill(dtype: DType, value: f64) -> u64 {
    let bits = match dtype.format() {
        Some(_) if value.is_nan() => u32::MAX.into(),
        Some(format) => format.bits(format.round(value)),
        None if dtype == DType::I8 => u64::from(libm::rint(value) as i8 as u8),
        None => u64::from(libm::rint(value) as i32 as u32),
    };
    (dtype as u64) << 32 | bits
}
