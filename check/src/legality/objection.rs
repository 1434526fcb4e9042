//! What can be wrong with one instruction taken alone.

use std::borrow::Cow;
use std::ops::Range;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{Flag, Flaw, FlawKind, Function, Halt};

use crate::FindingKind;

/// One such thing. A `buffer` is a position in the layout.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Objection {
    /// It breaks the rule that this clause states.
    Rule(Cow<'static, str>),
    /// Its core's scalar code cannot get past it, and that is a fault.
    Halt(Halt),
    /// Its operands do not fit together, as this clause says.
    Mismatch(&'static str),
    /// Its core lacks its pipe.
    NoPipe,
    NoFunction(Function),
    NoRoute {
        from: Memory,
        to: Memory,
    },
    /// Its pipe cannot reach such a memory.
    NoAccess(Memory),
    /// Its core, or only its pipe, may not use the flag so.
    NoParty {
        flag: Flag,
        sets: bool,
        is_of_pipe: bool,
    },
    /// One side of a copy has too many of `what`.
    CopyLimit {
        what: &'static str,
        count: usize,
        limit: usize,
    },
    Empty {
        buffer: usize,
    },
    /// The buffer is in a memory that its core cannot reach.
    Unreachable {
        buffer: usize,
    },
    /// The device's vector operands are contiguous.
    Strided {
        buffer: usize,
    },
    WritesTwice {
        buffer: usize,
    },

    WritesInput {
        buffer: usize,
    },
    /// It reaches these bytes, counted from the buffer's start.
    Outside {
        buffer: usize,
        bytes: Range<usize>,
    },
    /// The buffer's address is too large to work with.
    FarOutside {
        buffer: usize,
    },

    /// It starts at an address that is no multiple of `unit`.
    Start {
        buffer: usize,
        address: usize,
        unit: usize,
    },
    /// The buffer does.
    Placed {
        buffer: usize,
        unit: usize,
    },
    /// Its rows lie so many bytes apart, which is no multiple of it either.
    Pitch {
        buffer: usize,
        bytes: usize,
        unit: usize,
    },

    /// It writes to addresses of a buffer that it still reads, perhaps `through` another.
    OverwritesSource {
        buffer: usize,
        through: Option<usize>,
        addresses: Range<usize>,
    },
    /// It overwrites a tensor that the host needs, through another buffer.
    OverwritesTensor {
        buffer: usize,
    },

    /// Its front end or its session found this.
    Flaw(Flaw),
}

impl Objection {
    pub(crate) fn rule(clause: &'static str) -> Self {
        Self::Rule(clause.into())
    }

    /// What is wrong, in a word.
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::Rule(_)
            | Self::Mismatch(_)
            | Self::NoPipe
            | Self::NoFunction(_)
            | Self::NoRoute { .. }
            | Self::NoAccess(_)
            | Self::NoParty { .. }
            | Self::CopyLimit { .. }
            | Self::Empty { .. }
            | Self::Unreachable { .. }
            | Self::Strided { .. }
            | Self::WritesTwice { .. } => FindingKind::InvalidLaunch,
            Self::WritesInput { .. } | Self::Outside { .. } | Self::FarOutside { .. } => {
                FindingKind::Bounds
            }
            Self::Start { .. } | Self::Placed { .. } | Self::Pitch { .. } => FindingKind::Alignment,
            Self::OverwritesSource { .. } | Self::OverwritesTensor { .. } => FindingKind::Overlap,
            Self::Flaw(flaw) => flaw.kind.into(),
            Self::Halt(halt) => halt.into(),
        }
    }

    /// The buffers that it is about.
    pub fn buffers(&self) -> Vec<usize> {
        match *self {
            Self::Rule(_)
            | Self::Halt(_)
            | Self::Mismatch(_)
            | Self::NoPipe
            | Self::NoFunction(_)
            | Self::NoRoute { .. }
            | Self::NoAccess(_)
            | Self::NoParty { .. }
            | Self::CopyLimit { .. } => Vec::new(),
            Self::Empty { buffer }
            | Self::Unreachable { buffer }
            | Self::Strided { buffer }
            | Self::WritesTwice { buffer }
            | Self::WritesInput { buffer }
            | Self::Outside { buffer, .. }
            | Self::FarOutside { buffer }
            | Self::Start { buffer, .. }
            | Self::Placed { buffer, .. }
            | Self::Pitch { buffer, .. }
            | Self::OverwritesTensor { buffer } => vec![buffer],
            Self::OverwritesSource { buffer, through, .. } => {
                [buffer].into_iter().chain(through.filter(|&other| other != buffer)).collect()
            }
            Self::Flaw(Flaw { buffer, .. }) => buffer.into_iter().collect(),
        }
    }
}

impl From<FlawKind> for FindingKind {
    fn from(kind: FlawKind) -> Self {
        match kind {
            FlawKind::ReadOutside | FlawKind::WriteOutside => Self::Bounds,
            FlawKind::Misaligned(_) | FlawKind::Unaligned(_) => Self::Alignment,
            FlawKind::Empty => Self::InvalidLaunch,
        }
    }
}

impl From<&Halt> for FindingKind {
    fn from(halt: &Halt) -> Self {
        match halt {
            Halt::Illegal(_) | Halt::Hang | Halt::Obstacle(_) => Self::InvalidLaunch,
            Halt::Endless => Self::Deadlock,
            Halt::Crash(_) => Self::Crash,
            Halt::Stray(_) => Self::Bounds,
            Halt::Misuse(_) => Self::Misuse,
        }
    }
}
