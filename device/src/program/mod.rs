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

mod builder;
mod call;
mod cursor;
mod events;
mod op;
mod region;
mod stream;
pub mod target;

use std::fmt;

use tileproof_tensor::DType;

pub use self::builder::{Builder, Launch, LaunchError};
pub use self::call::{Call, Flaw, FlawKind, Halt, RacingReads};
pub use self::cursor::Cursor;
#[doc(hidden)]
pub use self::events::has_event;
pub use self::events::{CrossCore, CrossCoreMode};
pub use self::op::{Function, Instruction, Op, Origin, PipeSet, Register, Site, Sizes, Value};
pub use self::region::{Axes, Axis, MAX_RANK, Region};
pub use self::stream::{Barrier, Stream, is_interlocked};
use crate::program::target::{CoreKind, Memory, Pipe, Target};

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

/// All of a program but its instructions.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The device.
    pub target: Target,
    /// `cores[i].index()` is `i`.
    pub cores: Vec<Core>,
    /// Indexed by [`Region::buffer`].
    pub buffers: Vec<Buffer>,
    /// Indexed by [`Flag::index`].
    pub flags: Vec<FlagSpec>,
    /// Why the device would refuse the launch before it ran, as sentences.
    pub refusals: Vec<String>,
    /// It has [`Op::Call`]s, so only its front end can compute its values or follow its poison.
    pub has_calls: bool,
    /// One of them reads what another wrote with no meaning, so poison must be followed in any case.
    pub reads_undefined: bool,
}

impl Program {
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
        Self { layout: self.layout.clone(), streams }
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

    /// About how many instructions there are. It is quick, since it expands few trips of each loop.
    #[doc(hidden)]
    pub fn estimated_instructions(&self) -> u64 {
        self.streams.iter().map(Stream::estimated_len).fold(0, u64::saturating_add)
    }
}

impl Layout {
    /// What the core with this index can do.
    pub fn kind(&self, core: usize) -> &CoreKind {
        &self.target.spec().kinds[usize::from(self.cores[core].kind)]
    }

    /// Every flag, in the order of `flags`.
    pub fn flag_ids(&self) -> impl Iterator<Item = Flag> + use<> {
        (0..self.flags.len() as u32).map(Flag)
    }

    /// A core's name, such as `core 2.1` for the second of cluster 2.
    pub fn core_name(&self, core: usize) -> String {
        let (Core { cluster, rank, .. }, kind) = (self.cores[core], self.kind(core));
        match kind.per_cluster {
            1 => format!("{} {cluster}", kind.name),
            _ => format!("{} {cluster}.{rank}", kind.name),
        }
    }

    /// For each kind of memory that the device has, the highest address in use in any one of them.
    pub fn peak_bytes(&self) -> Vec<(Memory, usize)> {
        let peak = |memory| {
            let buffers = self.buffers.iter().filter(|buffer| buffer.memory == memory);
            (memory, buffers.map(Buffer::end).max().unwrap_or(0))
        };
        self.target.spec().memories.iter().map(|spec| peak(spec.memory)).collect()
    }

    /// Whether an instruction is a set, a wait, a drain or a join that this core may make on that pipe.
    pub fn is_legal_sync(&self, core: usize, Instruction { pipe, op, .. }: &Instruction) -> bool {
        let may_use = |flag: usize, side: usize| {
            self.flags.get(flag).is_some_and(|spec| {
                [&spec.setters, &spec.waiters][side].binary_search(&core).is_ok()
                    && (spec.pipes[side].is_empty() || spec.pipes[side].contains(pipe))
            })
        };
        let is_allowed = match op {
            Op::Set(flag) => may_use(flag.index(), 0),
            Op::Wait(flag) => may_use(flag.index(), 1),
            Op::Join(_) => *pipe == Pipe::Scalar,
            op => matches!(op, Op::Drain),
        };
        is_allowed && (*pipe == Pipe::Scalar || self.kind(core).pipe(*pipe).is_some())
    }

    /// The first kind of memory that its buffers do not fit.
    pub fn shortfall(&self) -> Option<Shortfall> {
        self.peak_bytes().into_iter().find_map(|(memory, needed)| {
            let capacity = self.target.capacity(memory);
            (needed > capacity).then_some(Shortfall { memory, needed, capacity })
        })
    }
}

/// A memory that is too small for a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{memory} is {} bytes short: the launch needs {needed}, and {capacity} are usable",
    needed - capacity
)]
#[allow(missing_docs)]
pub struct Shortfall {
    pub memory: Memory,
    pub needed: usize,
    pub capacity: usize,
}

/// A core that takes part in a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Core {
    index: u16,
    cluster: u16,
    /// Its position in the target's kinds of core.
    kind: u8,
    /// Its position among the cores of its kind in its cluster.
    rank: u8,
    task: Option<u16>,
}

impl Core {
    /// Its cluster, counted from 0 over the whole launch.
    pub fn cluster(self) -> usize {
        self.cluster.into()
    }

    /// The task that it runs, counted from 0 over the whole launch; `None` for a memory core.
    /// On Ascend it is the block, which a cube core shares with its vector cores.
    pub fn task(self) -> Option<usize> {
        self.task.map(usize::from)
    }

    /// For an Ascend vector core, which of its block's it is. `None` for any other core.
    pub fn sub_block(self) -> Option<usize> {
        (self.kind > 0 && self.task.is_some()).then_some(self.rank.into())
    }

    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.index.into()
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

/// A named range of one memory. Buffers may share addresses, but not contents: bytes that were not
/// written through a buffer are uninitialised when they are read through it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Buffer {
    pub name: String,
    pub memory: Memory,
    pub owner: Owner,
    pub role: Role,
    pub address: usize,
    pub bytes: usize,
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// The line of a kernel's text that places it.
    pub line: Option<u32>,
}

impl Buffer {
    /// The address after its last byte.
    pub fn end(&self) -> usize {
        self.address.saturating_add(self.bytes)
    }
}

/// Which of the memories of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owner {
    /// That of the core with this index.
    Core(usize),
    /// That of this cluster.
    Cluster(usize),
    /// The only one.
    Device,
}

/// What the host does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The host fills it, and the kernel may only read it.
    Input,
    /// The kernel must write all of it, and the host reads it.
    Output,
    /// The host fills it and reads it back.
    InOut,
    /// The host neither fills nor reads it.
    Scratch,
}

impl Role {
    /// Whether the host fills the buffer before the launch.
    pub fn is_supplied(self) -> bool {
        matches!(self, Self::Input | Self::InOut)
    }

    /// Whether the host reads it afterwards.
    pub fn is_result(self) -> bool {
        matches!(self, Self::Output | Self::InOut)
    }
}

/// A counting signal between pipes or cores; see [`Builder::flag`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flag(u32);

impl Flag {
    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A core's n-th wait on a flag can pass once every setter has finished n sets. A barrier is a flag
/// that its parties all set and then all wait for.
#[derive(Clone, Debug)]
pub struct FlagSpec {
    /// A noun phrase, such as `the barrier of cluster 2`.
    pub name: String,
    /// Indices of cores: sorted, distinct and not empty, as is `waiters`.
    pub setters: Vec<usize>,
    /// The cores that receive each set.
    pub waiters: Vec<usize>,
    /// How far a setter may run ahead of a waiter.
    pub depth: FlagDepth,
    /// The pipes that may set it, and those that may wait for it. An empty list allows any.
    pub pipes: [Vec<Pipe>; 2],
}

/// How many sets a flag can hold before they are waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlagDepth {
    /// One. A second is counted all the same, and gets the warning `flag-reuse`.
    Bit,
    /// This many. One more is the fault `flag-overflow`.
    Counter(u32),
    /// Any number.
    Unlimited,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.index)
    }
}
