//! The one form of a launch: for each core, instructions in dispatch order, with addresses and
//! control flow already evaluated.
//!
//! # What any timing may do
//!
//! 1. A core *dispatches* its instructions in order, each to the queue of its pipe. Dispatch stops
//!    while an instruction of the scalar pipe is unfinished, and while the next one's queue is full.
//!    Registers are read at dispatch.
//! 2. A pipe *starts* its instructions in order, which takes them off its queue. A serial pipe
//!    starts one only when all before it have finished. Any other pipe may have many in flight, and
//!    *finishes* them in any order.
//! 3. An instruction may touch its bytes at any moment in flight.
//! 4. [`Op::Set`] starts like any other instruction. It finishes only after all earlier ones of its
//!    pipe, and its flag then counts it.
//! 5. [`Op::Wait`], [`Op::Drain`] and [`Op::Join`] start and finish in one step, once their
//!    condition holds. Until then they stay at the head of their queue.
//! 6. The launch ends when every instruction has finished.
//!
//! A full queue can cause a deadlock, but never counts as order: queue depths are too poorly
//! documented for that.

mod assumption;
mod barrier;
mod builder;
mod call;
mod cause;
mod cursor;
mod element;
mod events;
mod flag;
pub mod function;
mod halt;
mod launch;
mod layout;
mod op;
mod operation;
mod origin;
mod refusal;
mod region;
mod stream;
pub mod target;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use self::assumption::Assumption;
pub use self::barrier::Barrier;
pub use self::builder::{Builder, LaunchError};
pub use self::call::{Atomic, Call, Filler, Flaw, FlawKind, Overlap, Padding, Regions, Routine};
pub use self::cause::{Cause, Missing, PoisonKind};
pub use self::cursor::Cursor;
pub use self::element::{Element, ElementType, Mark, Scalar, State};
pub use self::events::{CrossCore, CrossCoreMode};
pub(crate) use self::events::{Purpose, Side};
pub use self::flag::{Flag, FlagDepth, FlagSpec};
pub use self::function::{Formula, Function};
pub use self::halt::{Halt, Limit, Obstacle, PartOfLaunch, overrun};
pub use self::launch::{Core, Grid, Launch};
pub use self::layout::{Buffer, Layout, Owner, Placement, Role, Shortfall};
pub use self::op::{Instruction, Op, Operands, PipeSet, Register, Sizes, Value};
pub use self::operation::{Operand, Operation, OperationKind, Rows, Start, Term};
pub use self::origin::{Frame, FrameId, Origin, Place, Site};
pub use self::refusal::{NoEvent, Refusal};
pub use self::region::{Axes, Axis, MAX_RANK, Region};
pub use self::stream::{Stream, is_interlocked};
use self::target::Target;
pub use self::view::{Allocation, Lifetime, View, ViewAxes, ViewAxis, row_major};

/// The longest launch that our kernels build, and that is timed.
pub const MAX_INSTRUCTIONS: u64 = 400_000_000;

/// One launch of a kernel on a [`Target`]. A [`Builder`] makes it.
///
/// Loops are expanded only while they are read, so a program is small however long it runs.
#[derive(Clone, Debug)]
pub struct Program {
    layout: Layout,
    /// One for each core of the layout.
    streams: Vec<Stream>,
}

impl Program {
    /// `write` gets the index of each core, and its empty stream.
    pub(crate) fn of(layout: Layout, mut write: impl FnMut(usize, &mut Stream)) -> Self {
        let kinds = &layout.target.spec().kinds;
        let empty: Vec<_> = kinds.iter().map(|kind| Stream::of(kind, Vec::new())).collect();
        let stream = |core: &Core| {
            let mut stream = empty[usize::from(core.kind)].sibling();
            write(core.index(), &mut stream);
            stream
        };
        Self { streams: layout.cores.iter().map(stream).collect(), layout }
    }

    /// The device that it runs on.
    pub fn target(&self) -> &Target {
        &self.layout.target
    }

    #[doc(hidden)]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Reads the instructions of the core with this index.
    #[doc(hidden)]
    pub fn cursor(&self, core: usize) -> Cursor<'_> {
        Cursor::new(&self.streams[core])
    }

    /// A copy in which each instruction is replaced by those that `edit` gives for it. Loops are
    /// expanded, so the program must be small.
    #[doc(hidden)]
    pub fn edited(&self, mut edit: impl FnMut(Position, &Instruction) -> Vec<Instruction>) -> Self {
        let mut streams: Vec<_> = self.streams.iter().map(Stream::sibling).collect();
        for (at, instruction) in self.instructions() {
            edit(at, &instruction).into_iter().for_each(|edited| streams[at.core].push(edited));
        }
        let mut layout = self.layout.clone();
        layout.buffers.iter_mut().for_each(|buffer| buffer.uses = None);
        Self { layout, streams }
    }

    /// Every instruction, core by core.
    #[doc(hidden)]
    pub fn instructions(&self) -> impl Iterator<Item = (Position, Instruction)> {
        (0..self.streams.len()).flat_map(|core| {
            let mut cursor = self.cursor(core);
            std::iter::from_fn(move || {
                let next = (Position { core, index: cursor.index() }, cursor.peek()?.clone());
                cursor.advance();
                Some(next)
            })
        })
    }

    /// The instructions at some positions. It reads each core's again, as far as the last that is wanted.
    #[doc(hidden)]
    pub fn fetch(
        &self,
        wanted: impl IntoIterator<Item = Position>,
    ) -> BTreeMap<Position, Instruction> {
        let mut found = BTreeMap::new();
        let mut open = None;
        for at in wanted.into_iter().collect::<BTreeSet<_>>() {
            open.take_if(|(core, _)| *core != at.core);
            let (_, cursor) = open.get_or_insert_with(|| (at.core, self.cursor(at.core)));
            while cursor.index() < at.index {
                cursor.advance();
            }
            found.extend(cursor.peek().map(|instruction| (at, instruction.clone())));
        }
        found
    }

    /// About how many instructions there are. It is quick, since it expands few trips of each loop.
    #[doc(hidden)]
    pub fn estimated_instructions(&self) -> u64 {
        self.streams.iter().map(Stream::estimated_len).fold(0, u64::saturating_add)
    }
}

/// An instruction's place in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    /// The index of its core.
    pub core: usize,
    /// How many instructions that core dispatches before it.
    pub index: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.index)
    }
}
