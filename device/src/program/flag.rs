//! Counting signals, of which every event, barrier and lock is made.

use super::target::Pipe;
use super::{Instruction, Layout, Op};

/// A counting signal between pipes or cores; see [`Builder::flag`](super::Builder::flag).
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
    /// A set that nobody waits for does no harm to the next launch.
    pub may_stay_set: bool,
}

impl FlagSpec {
    /// One that any pipe may use, and that must end clear.
    pub fn new(name: String, setters: Vec<usize>, waiters: Vec<usize>, depth: FlagDepth) -> Self {
        Self { name, setters, waiters, depth, pipes: Default::default(), may_stay_set: false }
    }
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

impl Layout {
    /// Declares a flag.
    pub fn add_flag(&mut self, spec: FlagSpec) -> Flag {
        self.flags.push(spec);
        Flag(self.flags.len() as u32 - 1)
    }

    /// Every flag, in the order of `flags`.
    pub fn flag_ids(&self) -> impl Iterator<Item = Flag> + use<> {
        (0..self.flags.len() as u32).map(Flag)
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
}
