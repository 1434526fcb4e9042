//! Why a front end could not follow a core to its end, or a launch cannot be called safe.

use std::ops::Range;
use std::sync::Arc;

use super::{Cause, Refusal};

/// The end of what is known of a core's instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The device would refuse to go on, for a reason that is a clause.
    Illegal(String),
    /// It waits for a flag that never comes.
    Hang,
    /// Its scalar code goes round a loop for ever.
    Endless,
    /// Its scalar code traps, for a reason that is a clause.
    Crash(String),
    /// It uses an address that is no buffer's, as this clause says.
    Stray(String),
    /// It uses the vendor's library in a way that breaks it, as this clause says.
    Misuse(String),
    /// It is the front end that cannot go on.
    Obstacle(Obstacle),
}

impl Halt {
    /// Whether the kernel is wrong for this launch. Otherwise something is missing, or not modelled.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Obstacle(_))
    }
}

/// A clause for an access that leaves a buffer of `size` bytes.
pub fn overrun(name: &str, reach: &Range<i128>, size: usize) -> String {
    let clause = format!("it reaches bytes {reach:?} of `{name}`, which has {size}");
    match reach.end - size as i128 {
        excess @ 1.. => format!("{clause}: {excess} past its end"),
        _ if reach.start < 0 => format!("{clause}: {} before its start", -reach.start),
        _ => clause,
    }
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Illegal(refusal.to_string())
    }
}

impl From<Obstacle> for Halt {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Self {
        Obstacle::Limit(limit).into()
    }
}

/// Something that a front end does not know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// What the thing with this name does. It is the subject of a sentence, such as `The op vfoo`.
    Unmodelled(String),
    /// A value that a branch or an address needs.
    Needs {
        /// The subject of a sentence, such as `The branch`.
        what: String,
        /// Why the value is not known.
        cause: Cause,
    },
    /// The size of the argument with this name, all of which is used.
    Unsized(Arc<str>),
    /// Any address, as the op with this name shows.
    Unplanned(String),
    /// The address of the buffer with this name, which the compiler left out.
    Unplaced(Arc<str>),
    /// How a fixpipe takes turns with a product that wrote other parts of L0C.
    PartialUnitFlag,
    /// Whether a value that is being followed does harm, since it has reached an output or an address.
    Escaped,
    /// The rest of a launch that is too large.
    Limit(Limit),
    /// The contents of the argument with this name, which a run reads.
    NoData(Arc<str>),
    /// The values of the integer arguments with these names.
    MissingIntegers(Vec<String>),
    /// The blocks that were not run.
    PartOfLaunch(PartOfLaunch),
}

/// Why the blocks that were run may be only a part of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartOfLaunch {
    /// The kernel reads its place among them, and their number was not given.
    NoCount {
        /// A grid would give it too.
        takes_grid: bool,
    },
    /// It reads its place along y or z, and the grid's shape was not given.
    NoShape,
    /// The grid has more places.
    Fewer {
        /// The blocks that were run.
        run: usize,
        /// Those that the grid needs.
        whole: usize,
    },
}

/// A limit on one launch, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The ops that the front end evaluates.
    Ops(u64),
    /// The instructions and buffers that are recorded.
    Instructions(u64),
    /// The elements that are read, written and multiplied.
    Elements(u64),
    /// The bytes of the host's that hold contents.
    Bytes(u64),
    /// The elements of one operand whose contents are computed. It must also lie in the first 4 GiB of its buffer.
    Operand(u64),
    /// The cores of a launch whose jobs cannot be checked one at a time.
    Cores(u64),
    /// The tasks of a launch from source.
    Tasks(u64),
    /// The bytes of one buffer that a run returns.
    Saved(u64),
}
