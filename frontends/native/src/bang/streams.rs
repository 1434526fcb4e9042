//! The order between the streams of one core.
//!
//! | Instruction | Stream | It waits for | Later ones wait for it |
//! |---|---|---|---|
//! | A vector builtin, or a scalar access to NRAM | compute | Its stream | No |
//! | A copy that is `_async` | IO or move | Its stream | No |
//! | Any other copy, or an atomic | IO or move | Its stream, and compute if they share bytes | Yes |
//! | A scalar access to SRAM or GDRAM | scalar | Nothing | Yes |

use std::ops::Range;

use foldhash::HashMap;
use rangemap::RangeSet;
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Barrier, Halt, Routine, View};

use super::builtin::{Builtin, Done};
use crate::launch::OnCore;
use crate::notice::unmodelled;

const STREAMS: [Pipe; 3] = [Pipe::Io, Pipe::Move, Pipe::Vector];

/// What one core has under way.
#[derive(Default)]
pub struct Streams {
    /// The bytes that the compute stream has read since it was last waited for, and those that it has written.
    computed: [RangeSet<usize>; 2],
    /// A copy within NRAM may be in flight.
    is_moving: bool,
    /// The bytes of NRAM that hold what an atomic operation returned.
    pub(super) tickets: RangeSet<usize>,
    /// By address and length: the constant of each scalar store to shared memory since the last barrier.
    pub(super) stored: HashMap<(u64, usize), u64>,
    /// The filters that lie in WRAM as one copy put them.
    pub(super) filters: Vec<Range<usize>>,
    /// It is a memory core, and its scalar code has a value from NRAM.
    pub(super) is_adrift: bool,
}

/// The addresses of a view in a core's own memories, with WRAM far above NRAM.
pub fn own_bytes(view: &View) -> Option<Range<usize>> {
    let first = match view.buffer.memory {
        Memory::Nram => 0,
        Memory::Wram => 1 << 40,
        _ => return None,
    };
    let bytes = OnCore::span(view).filter(|_| view.buffer.index.is_some())?;
    Some(first + bytes.start..first + bytes.end)
}

impl Streams {
    pub(super) fn note_computed(&mut self, view: &View, writes: bool) {
        let Some(bytes) = own_bytes(view) else { return };
        let set = &mut self.computed[usize::from(writes)];
        if set.get(&bytes.start).is_none_or(|known| known.end < bytes.end) {
            set.insert(bytes);
        }
    }

    fn note_overwritten(&mut self, routine: &Routine) {
        if !self.tickets.is_empty() {
            routine.results().filter_map(own_bytes).for_each(|bytes| self.tickets.remove(bytes));
        }
    }
}

impl OnCore<'_, '_> {
    pub(super) fn compute(&mut self, routine: Routine) -> Result<(), Halt> {
        let streams = &mut self.state.streams;
        routine.read_views().for_each(|view| streams.note_computed(view, false));
        routine.results().for_each(|view| streams.note_computed(view, true));
        streams.note_overwritten(&routine);
        self.dispatch(Pipe::Vector, routine)
    }

    /// Waits for the compute stream, if that writes the view, or reads one that will be written.
    pub(super) fn wait_for_computed(&mut self, view: &View, writes: bool) {
        let [read, written] = &self.state.streams.computed;
        if own_bytes(view)
            .is_some_and(|bytes| written.overlaps(&bytes) || writes && read.overlaps(&bytes))
        {
            self.wait_for(&[Pipe::Vector]);
        }
    }

    pub(super) fn transfer(
        &mut self,
        pipe: Pipe,
        is_async: bool,
        routine: Routine,
    ) -> Result<(), Halt> {
        self.state.streams.note_overwritten(&routine);
        let buffers = || routine.read_views().chain(routine.results()).map(|view| &view.buffer);
        if !is_async {
            routine.read_views().for_each(|view| self.wait_for_computed(view, false));
            routine.results().for_each(|view| self.wait_for_computed(view, true));
            self.dispatch(pipe, routine)?;
            self.wait_for(&[pipe]);
            return Ok(());
        } else if buffers().any(|buffer| buffer.index.is_none()) {
            return Err(unmodelled("An asynchronous copy of a local variable"));
        }
        self.state.streams.is_moving |= buffers().all(|buffer| buffer.memory == Memory::Nram);
        self.dispatch(pipe, routine)
    }

    pub(super) fn wait_for(&mut self, pipes: &[Pipe]) {
        self.at().sync(pipes);
        self.note_wait(pipes);
    }

    fn note_wait(&mut self, pipes: &[Pipe]) {
        let streams = &mut self.state.streams;
        streams.is_moving &= !pipes.contains(&Pipe::Move);
        if pipes.contains(&Pipe::Vector) {
            streams.computed.iter_mut().for_each(RangeSet::clear);
        }
    }
}

pub fn sync(builtin: &mut Builtin, pipes: &[Pipe]) -> Done {
    builtin.on.wait_for(pipes);
    Ok(())
}

pub fn sync_all_streams(builtin: &mut Builtin) -> Done {
    sync(builtin, &STREAMS)
}

pub fn sync_compute(builtin: &mut Builtin) -> Done {
    if builtin.on.state.streams.is_moving {
        builtin.on.shared.doubts.compute_syncs.insert(builtin.on.origin.site);
    }
    sync(builtin, &[Pipe::Vector])
}

/// With six arguments, the streams that the last three choose wait for those that the first three do.
pub fn sync_io_move_compute(builtin: &mut Builtin) -> Done {
    if builtin.arguments.is_empty() {
        return sync_all_streams(builtin);
    }
    builtin.expect(&[6])?;
    let chosen = |flags: [i64; 3]| {
        STREAMS.into_iter().zip(flags).filter(|&(_, flag)| flag != 0).map(|(pipe, _)| pipe)
    };
    let [earlier, later] = [builtin.ints(0)?, builtin.ints(3)?];
    let is_reached = |pipe| pipe != Pipe::Vector || builtin.on.core.task().is_some();
    let pairs = chosen(earlier).flat_map(|from| chosen(later).map(move |to| [from, to]));
    let pairs: Vec<_> =
        pairs.filter(|&[from, to]| from != to && is_reached(from) && is_reached(to)).collect();
    pairs.into_iter().for_each(|pair| builtin.on.at().order(pair));
    Ok(())
}

pub fn barrier(builtin: &mut Builtin, barrier: Barrier) -> Done {
    let on = &mut *builtin.on;
    on.at().barrier(barrier);
    let is_party = match barrier {
        Barrier::Cluster | Barrier::All => true,
        _ => on.core.task().is_some() != (barrier == Barrier::MemoryCores),
    };
    if is_party {
        on.note_wait(&STREAMS);
        on.state.streams.stored.clear();
    }
    Ok(())
}
