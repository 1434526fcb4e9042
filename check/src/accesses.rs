//! Holds each access to memory against all earlier ones that its clock does not cover.

use std::ops::{ControlFlow, Range};

use tileproof_device::program::target::{Family, Memory, Pipe};
use tileproof_device::program::{
    Atomic, Function, Instruction, Layout, Op, Owner, Position, Region, Role, Value,
};
use tileproof_tensor::DType;

use super::Obstacle;
use super::aliasing::{Aliasing, groups};
use super::auto_sync::{self, AutoSync};
use super::clock::{Clock, SCALAR_STORES};
use super::coverage::Coverage;
use super::fault::{Fault, Faults, Race, Variety};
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
pub enum Mode {
    Read,
    Write,
    Atomic(Atomic),
}

impl Mode {
    pub fn commutes_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Read, Self::Read) => true,
            (Self::Atomic(own), Self::Atomic(other)) => own == other,
            _ => false,
        }
    }
}

struct Access {
    buffer: usize,
    mode: Mode,
    footprint: Footprint,
    /// For a fill: its type and the bits of its value. A call has its own.
    constant: Option<u64>,
    /// What it writes counts as holding nothing.
    is_padding: bool,
    /// It is an atomic add of a compiled kernel, both of whose vector cores may run one line by mistake.
    is_added: bool,
}

/// One pipe of one core, as it makes accesses of one mode.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Accessor {
    core: usize,
    pipe: Pipe,
    mode: Mode,
    is_auto_synced: bool,
}

/// Those of one group of buffers. Reads lie apart, since many cores may read and a read meets none of them.
#[derive(Default)]
struct Histories {
    of_writes: Vec<(Accessor, History)>,
    of_reads: Vec<(Accessor, History)>,
}

impl Histories {
    #[inline]
    fn of(&mut self, accessor: Accessor) -> &mut History {
        let all =
            if accessor.mode == Mode::Read { &mut self.of_reads } else { &mut self.of_writes };
        let is_own = |(known, _): &(Accessor, _)| known.core == accessor.core && *known == accessor;
        let position = all.iter().position(is_own).unwrap_or_else(|| {
            all.push((accessor, History::default()));
            all.len() - 1
        });
        &mut all[position].1
    }
}

pub struct Accesses<'p> {
    layout: &'p Layout,
    /// For each buffer, its group: buffers of different groups share no address.
    group_of: Vec<usize>,
    /// For each group.
    histories: Vec<Histories>,
    /// For each group that several cores can reach.
    sieves: Vec<Option<Box<Sieve>>>,
    pub aliasing: Aliasing,
    /// Those of the current instruction.
    current: Vec<Access>,
    pub coverage: Coverage<'p>,
    /// Unordered stores to the same region by two cores of a cluster. They may be equal.
    pub twins: Vec<Race>,
    /// If it is there, it takes every race that has a read, and those are no faults.
    pub racing: Option<Racing>,
    pub auto_sync: AutoSync,
}

impl<'p> Accesses<'p> {
    pub fn new(layout: &'p Layout) -> Self {
        let group_of = groups(layout);
        Self {
            layout,
            histories: layout.buffers.iter().map(|_| Histories::default()).collect(),
            sieves: layout
                .buffers
                .iter()
                .map(|b| (!matches!(b.owner, Owner::Core(_))).then(Box::default))
                .collect(),
            aliasing: Aliasing::new(layout, &group_of),
            group_of,
            current: Vec::new(),
            coverage: Coverage::new(layout),
            twins: Vec::new(),
            racing: None,
            auto_sync: AutoSync::default(),
        }
    }

    /// The instruction must be legal.
    #[inline]
    pub fn visit(&mut self, start: &Start, faults: &mut Faults) {
        let mut current = std::mem::take(&mut self.current);
        self.list(&start.instruction.op, &mut current);
        for access in &current {
            let buffer = access.buffer;
            let print = &access.footprint;
            self.find_races(start, access, faults);
            if access.is_added {
                self.find_twin_adds(start, access, faults);
            }
            if start.instruction.pipe == Pipe::Scalar && access.mode == Mode::Read {
                self.find_stale_load(access, faults);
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
        for access in &current {
            self.record(start, access);
            if self.aliasing.finish_use(access.buffer) {
                self.coverage.forget(access.buffer);
            }
        }
        current.clear();
        self.current = current;
    }

    /// Reads first.
    #[inline]
    fn list(&self, op: &Op, accesses: &mut Vec<Access>) {
        let mut add =
            |region: &Region, mode, constant| self.add(accesses, op, region, mode, constant);
        op.each_source(|region| add(region, Mode::Read, None));
        match op {
            Op::Copy { to, atomic: Some(function), .. } => {
                add(
                    to,
                    Mode::Atomic(Atomic { function: Some(*function), ty: to.dtype().into() }),
                    None,
                );
            }
            Op::Compute {
                function: Function::Convert,
                to: Value::Region(to),
                arguments: [Value::Constant(value), ..],
            } => add(to, Mode::Write, Some(fill(to.dtype(), *value))),
            Op::Call(call) => {
                let mode = call.routine.atomic.map_or(Mode::Write, Mode::Atomic);
                let loaded = call.constant().filter(|_| call.writes.is_empty());
                call.reads.iter().for_each(|region| add(region, Mode::Read, loaded));
                call.writes.iter().for_each(|region| add(region, mode, call.constant()));
                accesses.extend(call.padding.iter().map(|region| Access {
                    buffer: region.buffer(),
                    mode: Mode::Write,
                    footprint: Footprint::of(region, self.layout.buffers[region.buffer()].address),
                    constant: None,
                    is_padding: true,
                    is_added: false,
                }));
            }
            _ => op.destination().into_iter().for_each(|to| add(to, Mode::Write, None)),
        }
    }

    /// An input that no other buffer can overwrite is left out.
    #[inline(always)]
    fn add(
        &self,
        accesses: &mut Vec<Access>,
        op: &Op,
        region: &Region,
        mode: Mode,
        constant: Option<u64>,
    ) {
        let index = region.buffer();
        let buffer = &self.layout.buffers[index];
        if buffer.role == Role::Input && !self.aliasing.is_shared(self.group_of[index]) {
            return;
        }
        let adds = matches!(mode, Mode::Atomic(Atomic { function: Some(Function::Add), .. }));
        let is_compiled = matches!(op, Op::Call(_)) && !self.layout.is_from_source;
        let is_added = adds && is_compiled;
        let access = |footprint| Access {
            buffer: index,
            mode,
            footprint,
            constant,
            is_padding: false,
            is_added,
        };
        // The usual one has its own call, so that it is built where it lies.
        match Footprint::of_contiguous(region, buffer.address) {
            Some(bytes) => accesses.push(access(Footprint::contiguous(bytes))),
            None => accesses.push(access(Footprint::of(region, buffer.address))),
        }
    }

    /// Holds an access against each earlier one of its group that its clock does not cover.
    #[inline]
    fn find_races(&mut self, start: &Start, access: &Access, faults: &mut Faults) {
        let group = self.group_of[access.buffer];
        let sieve = self.sieves[group].as_ref();
        let is_unwritten = sieve.is_some_and(|sieve| !sieve.may_be_written(&access.footprint));
        let is_ascend = self.layout.target.spec().family == Family::Ascend;
        let Histories { of_writes, of_reads } = &mut self.histories[group];
        let of_writes = if is_unwritten { &mut [] } else { &mut of_writes[..] };
        let of_reads = if access.mode == Mode::Read { &mut [] } else { &mut of_reads[..] };
        for (accessor, history) in of_writes.iter_mut().chain(of_reads) {
            let Accessor { core, pipe, mode, is_auto_synced } = *accessor;
            if mode.commutes_with(access.mode) {
                continue;
            }
            let finished = start.clock.frontier(start.at.core, core, pipe as usize);
            // Another pipe may miss a scalar store that has finished, until a set or a join publishes it.
            let is_same_pipe = core == start.at.core && pipe == start.instruction.pipe;
            let may_be_unseen =
                is_ascend && pipe == Pipe::Scalar && mode == Mode::Write && !is_same_pipe;
            let frontier = match may_be_unseen {
                true => start.clock.frontier(start.at.core, core, SCALAR_STORES),
                false => finished,
            };
            let footprint = &access.footprint;
            if is_auto_synced && core == start.at.core && auto_sync::orders(pipe, start.instruction)
            {
                self.auto_sync.note(start, pipe, history, footprint, frontier);
                continue;
            }
            let mut judge = Judge {
                layout: self.layout,
                start,
                access,
                faults,
                twins: &mut self.twins,
                racing: &mut self.racing,
            };
            let visit = |entry: &Entry, bytes: Range<usize>| {
                // The manual of Ascend C asks for an event after a scalar store.
                if entry.index >= finished || judge.layout.is_from_source {
                    return judge.unordered(*accessor, entry, bytes);
                }
                let Instruction { pipe, origin, .. } = start.instruction;
                judge.faults.obstacle(Obstacle::UnpublishedStore(origin.site, *pipe));
                ControlFlow::Break(())
            };
            let _ = history.search(&mut Query {
                footprint,
                frontier,
                constant: access.constant,
                visit,
            });
        }
    }

    /// Ascend's scalar unit reads GM through a cache that is not coherent. That can show only in bytes that the
    /// launch has written.
    fn find_stale_load(&mut self, access: &Access, faults: &mut Faults) {
        let buffer = &self.layout.buffers[access.buffer];
        if buffer.memory != Memory::Gm || self.layout.is_from_source {
            return;
        }
        let visit = |_: &Entry, _| ControlFlow::Break(());
        let mut query = Query { footprint: &access.footprint, frontier: 0, constant: None, visit };
        let writes = &mut self.histories[self.group_of[access.buffer]].of_writes;
        if writes.iter_mut().any(|(_, history)| history.search(&mut query).is_break()) {
            faults.obstacle(Obstacle::ScalarCache(buffer.name.to_string()));
        }
    }

    /// Atomic adds commute, but two cores of a cluster that make the same one count it twice.
    fn find_twin_adds(&mut self, start: &Start, access: &Access, faults: &mut Faults) {
        for (accessor, history) in &mut self.histories[self.group_of[access.buffer]].of_writes {
            if accessor.mode != access.mode
                || !are_siblings(self.layout, accessor.core, start.at.core)
            {
                continue;
            }
            let visit = |entry: &Entry, bytes| {
                if entry.footprint() != access.footprint {
                    return ControlFlow::Continue(());
                }
                let earlier = Position { core: accessor.core, index: entry.index };
                let pair = Race {
                    earlier,
                    later: start.at,
                    writes: [true; 2],
                    buffer: access.buffer,
                    bytes,
                };
                hold_twins(&mut self.twins, pair, faults)
            };
            // Order does not make two adds one, so every earlier one counts.
            let _ = history.search(&mut Query {
                footprint: &access.footprint,
                frontier: 0,
                constant: None,
                visit,
            });
        }
    }

    #[inline]
    fn record(&mut self, start: &Start, access: &Access) {
        let accessor = Accessor {
            core: start.at.core,
            pipe: start.instruction.pipe,
            mode: access.mode,
            is_auto_synced: auto_sync::follows(start.instruction),
        };
        let group = self.group_of[access.buffer];
        if let Some(sieve) = self.sieves[group].as_mut().filter(|_| access.mode != Mode::Read) {
            sieve.write(&access.footprint);
        }
        // Only its own core's later work is known to follow what is settled.
        let is_private = self.layout.buffers[access.buffer].owner == Owner::Core(accessor.core);
        let settled = if is_private { start.settled } else { 0 };
        // A store that is excused as a twin must not stand in for an earlier one, of other values.
        let may_be_twin = access.mode == Mode::Write || access.is_added;
        let may_merge = is_private || !may_be_twin || access.constant.is_some();
        // To gather the racing reads, each must keep its own position and meet each write.
        let may_merge = may_merge && self.racing.is_none();
        self.histories[group].of(accessor).record(
            start.at.index,
            &access.footprint,
            access.constant,
            settled,
            may_merge,
        );
    }
}

/// Says what becomes of each earlier access that one access is not ordered after.
struct Judge<'a> {
    layout: &'a Layout,
    start: &'a Start<'a>,
    access: &'a Access,
    faults: &'a mut Faults,
    twins: &'a mut Vec<Race>,
    racing: &'a mut Option<Racing>,
}

impl Judge<'_> {
    /// They share `bytes`, and do not commute. It breaks if no more of this accessor's are wanted.
    fn unordered(
        &mut self,
        other: Accessor,
        entry: &Entry,
        bytes: Range<usize>,
    ) -> ControlFlow<()> {
        let Self { layout, start, access, .. } = *self;
        let earlier = Position { core: other.core, index: entry.index };
        if let Some(racing) =
            self.racing.as_mut().filter(|_| [other.mode, access.mode].contains(&Mode::Read))
        {
            let memory = layout.buffers[access.buffer].memory;
            let has_room = match other.mode {
                Mode::Read => racing.add(earlier, memory, &access.footprint),
                _ => racing.add(start.at, memory, &entry.footprint()),
            };
            return if has_room { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        }
        let writes = [other.mode, access.mode].map(|mode| mode != Mode::Read);
        let mut race = Race { earlier, later: start.at, writes, buffer: access.buffer, bytes };
        let is_own_core = other.core == start.at.core;
        // The walk may start them in either order, and a reader knows that of dispatch.
        if is_own_core && race.later < race.earlier {
            std::mem::swap(&mut race.earlier, &mut race.later);
            race.writes.reverse();
        }
        let are_stores = other.mode == Mode::Write && access.mode == Mode::Write;
        if are_stores
            && may_be_twins(layout, other.core, start.at.core)
            && entry.footprint() == access.footprint
        {
            return hold_twins(self.twins, race, self.faults);
        }
        let variety = Variety::Against { pipe: other.pipe, is_own_core };
        self.faults.add_once(&start.instruction.origin, variety, Fault::Race(race));
        ControlFlow::Break(())
    }
}

/// Whether these are two cores of one cluster.
fn are_siblings(layout: &Layout, one: usize, other: usize) -> bool {
    one != other && layout.cores[one].cluster() == layout.cores[other].cluster()
}

/// The cores of a cluster often share a store. From source, so do all that run a line which is not guarded.
fn may_be_twins(layout: &Layout, one: usize, other: usize) -> bool {
    are_siblings(layout, one, other) || layout.is_from_source && one != other
}

/// Keeps a pair of stores until their values can be compared. It breaks if there is no room.
fn hold_twins(twins: &mut Vec<Race>, pair: Race, faults: &mut Faults) -> ControlFlow<()> {
    if twins.len() == MAX_TWINS {
        faults.obstacle(Obstacle::TooManyTwins);
        return ControlFlow::Break(());
    }
    twins.push(pair);
    ControlFlow::Continue(())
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
