//! A finding as data, for whoever draws it. It names the same instructions and bytes as the message.

use std::ops::Range;

use tileproof_check::Awaited;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Instruction, Origin, Place, Position};

/// What there is to draw of one finding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scene {
    /// The first line of the message.
    pub headline: String,
    /// Each place that it names, with a few words for an excerpt of the source.
    pub labels: Vec<(Place, String)>,
    /// The instructions, in the order of the message.
    pub marks: Vec<Mark>,
    /// An order that nothing enforces: the second of these marks should follow the first.
    pub missing_order: Option<[usize; 2]>,
    /// A buffer's position in the layout, and addresses in its memory.
    pub bytes: Option<(usize, Range<usize>)>,
    /// The message's other lines, each with the line of a kernel's text that it cites.
    pub notes: Vec<(String, Option<u32>)>,
}

/// One instruction of a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// Where it is.
    pub at: Position,
    /// Its pipe.
    pub pipe: Pipe,
    /// The name of its operation.
    pub op: &'static str,
    /// Where it came from.
    pub origin: Origin,
    /// What follows that name in the message.
    pub deed: String,
    /// The same, short enough for a picture.
    pub brief: String,
    /// It can never go on.
    pub is_stuck: bool,
    /// For a wait that never passes.
    pub awaits: Option<Awaited>,
}

impl Mark {
    /// It is not stuck.
    pub fn new(at: Position, Instruction { pipe, op, origin }: &Instruction, deed: &str) -> Self {
        Self {
            at,
            pipe: *pipe,
            op: op.name(),
            origin: *origin,
            deed: deed.to_owned(),
            brief: deed.to_owned(),
            is_stuck: false,
            awaits: None,
        }
    }
}
