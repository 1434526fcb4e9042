//! Instructions of a kernel that came as text, whose values its front end computes.

use std::collections::HashMap;
use std::ops::Range;

use tileproof_tensor::DType;

use super::{Builder, Flag, FlagSpec, Layout, Op, Position, Region};
use crate::program::target::Memory;

/// A routine of the device's library, known by the bytes that it touches.
#[derive(Clone, Debug)]
pub struct Call {
    /// A word for it.
    pub name: &'static str,
    /// None is empty.
    pub reads: Vec<Region>,
    /// Nor is any of these.
    pub writes: Vec<Region>,
    /// What it also writes, beside its results. It is written last, and counts as holding nothing.
    pub padding: Vec<Region>,
    /// It combines its results with what is there, and commutes with calls of the same code.
    pub atomic: Option<u32>,
    /// It is an atomic add, so making it twice differs from making it once.
    pub accumulates: bool,
    /// It goes through its operands in order, so it may overwrite one that starts where its result does.
    pub is_streaming: bool,
    /// Each element of such a result starts where the element that it comes from does, so it may be wider.
    pub is_one_to_one: bool,
    /// Equal for two calls only if they compute alike from equal bytes and equal scalar loads.
    pub identity: u64,
    /// Its scalar operands depend on no more than this many of its core's first scalar loads.
    pub loads: u32,
    /// What is wrong with its operands. Its regions have only the parts that lie inside their buffers.
    pub flaw: Option<Box<Flaw>>,
}

/// An operand that a [`Call`] should not have been given.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// What is wrong with it.
    pub kind: FlawKind,
    /// The same as a clause.
    pub cause: String,
    /// Its buffer's position in the layout.
    pub buffer: usize,
    /// The bytes in question, from the start of that buffer.
    pub bytes: Range<usize>,
}

/// In order of severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlawKind {
    /// It is read outside its buffer.
    StrayRead,
    /// The routine does nothing, or traps, on an operand of this alignment.
    Misaligned,
    /// It is written outside its buffer.
    StrayWrite,
}

/// For each instruction that reads in a race, by memory: the addresses, sorted and apart.
pub type RacingReads = HashMap<(Position, Memory), Vec<Range<usize>>>;

/// The end of what is known of a core's instructions.
#[derive(Clone, Debug)]
pub struct Halt {
    /// A clause for a fault, and otherwise whole sentences.
    pub cause: String,
    /// The device would refuse to go on. Otherwise it is the front end that cannot.
    pub is_fault: bool,
}

#[doc(hidden)]
impl Builder {
    /// For a front end that declares its own buffers and flags.
    pub fn layout_mut(&mut self) -> &mut Layout {
        &mut self.layout
    }
}

impl Op {
    /// Every region that it touches, a call's included, each with whether it is written.
    pub fn accesses(&self) -> impl Iterator<Item = (&Region, bool)> {
        let [reads, writes, padding] = match self {
            Self::Call(call) => [&call.reads[..], &call.writes, &call.padding],
            _ => [&[][..]; 3],
        };
        let reads = self.sources().chain(reads).map(|region| (region, false));
        let writes = self.destination().into_iter().chain(writes).chain(padding);
        reads.chain(writes.map(|region| (region, true)))
    }
}

impl Layout {
    /// Declares a flag.
    pub fn add_flag(&mut self, spec: FlagSpec) -> Flag {
        self.flags.push(spec);
        Flag(self.flags.len() as u32 - 1)
    }
}

#[doc(hidden)]
impl Region {
    /// The first byte of the buffer at this position of the layout.
    pub fn first_byte(buffer: u32, memory: Memory) -> Self {
        Self::whole(buffer, memory, DType::I8, &[1])
    }
}
