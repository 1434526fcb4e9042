//! Which bytes of GM each op of a mixed kernel may touch, and from which core and pipe.

use std::collections::HashMap;
use std::ops::Range;

use tileproof_hivm::ir::{Editor, Op, OpId, Value, ValueId};

use crate::analysis::flow::successors;
use crate::analysis::needs::Needs;
use crate::analysis::roles::{
    argument_of_type, buffers, has_effect, hivm, in_place_store, is_destination,
    is_function_argument, is_global, is_memref, made_by, reads,
};
use crate::analysis::sides::{Core, Sides};
use crate::host_functions::workspace_slots;
use crate::share_scalars::REPLACEMENT;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pipe {
    Scalar,
    Load,
    Store,
    Fixpipe,
}

impl Pipe {
    pub fn case(self) -> &'static str {
        match self {
            Self::Scalar => "PIPE_S",
            Self::Load => "PIPE_MTE2",
            Self::Store => "PIPE_MTE3",
            Self::Fixpipe => "PIPE_FIX",
        }
    }
}

/// No two arguments overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Bytes {
    Workspace(Range<i64>),
    Argument(ValueId),
    /// Any of the module's globals.
    Global,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub bytes: Bytes,
    pub core: Core,
    pub pipe: Pipe,
    pub writes: bool,
}

impl Access {
    /// Two vector cores run the vector half, so it can race with itself. The cube half cannot.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let overlaps = match (&self.bytes, &other.bytes) {
            (Bytes::Workspace(a), Bytes::Workspace(b)) => a.start < b.end && b.start < a.end,
            (a, b) => a == b,
        };
        overlaps
            && (self.writes || other.writes)
            && (self.core, other.core) != (Core::Cube, Core::Cube)
    }
}

/// The distinct accesses of a function.
#[derive(Default)]
pub struct Accesses {
    pub all: Vec<Access>,
    /// Positions in `all`, for an op and everything inside it.
    by_op: HashMap<OpId, Vec<usize>>,
}

impl Accesses {
    pub fn of(ir: &Editor, function: Op) -> Self {
        let sides = Sides::of(ir, function);
        let replacements = function.walk().filter(|op| op.attr(REPLACEMENT).is_some());
        let is_on_both =
            |op: Op| has_effect(op) && (op.name() == "func.call" || !hivm(op).is_empty());
        let stays =
            |&op: &Op| sides.get(op).map_or_else(|| is_on_both(op), |core| core == Core::Cube);
        let of_cube = function.walk().filter(stays).chain(replacements);
        let cube = Needs::of(&sides, Core::Cube, of_cube);
        let mut found = Self::default();
        let mut positions = HashMap::new();
        for op in
            function.walk().filter(|&op| in_place_store(op).is_none() && op.name() != "func.return")
        {
            let is_scalar = matches!(op.name(), "memref.load" | "memref.store" | "tensor.extract");
            let on_cube_too =
                !is_scalar || op.results().any(|number| cube.contents.contains(&number.id()));
            let cores = sides.get(op).map_or_else(
                || [on_cube_too.then_some(Core::Cube), Some(Core::Vector)],
                |core| [Some(core), None],
            );
            for (bytes, writes) in touched(ir, function, op) {
                for core in cores.into_iter().flatten() {
                    let pipe = match (writes, core) {
                        _ if is_scalar => Pipe::Scalar,
                        (true, Core::Cube) if hivm(op) != "nz2nd" => Pipe::Fixpipe,
                        (true, _) => Pipe::Store,
                        (false, _) => Pipe::Load,
                    };
                    let position = *positions
                        .entry(Access { bytes: bytes.clone(), core, pipe, writes })
                        .or_insert_with_key(|access| {
                            found.all.push(access.clone());
                            found.all.len() - 1
                        });
                    for holder in std::iter::successors(Some(op), |op| op.parent()) {
                        found.by_op.entry(holder.id()).or_default().push(position);
                    }
                }
            }
        }
        for positions in found.by_op.values_mut() {
            positions.sort_unstable();
            positions.dedup();
        }
        found
    }

    pub fn within(&self, op: OpId) -> &[usize] {
        self.by_op.get(&op).map_or(&[], Vec::as_slice)
    }
}

/// What one op touches itself, and whether it writes there.
fn touched(ir: &Editor, function: Op, op: Op) -> Vec<(Bytes, bool)> {
    let mut all = Vec::new();
    for (position, operand) in op.operands().enumerate() {
        // A tensor made of an argument, or a buffer made of a tensor, holds what is there at that moment.
        let is_snapshot = op.name() == "bufferization.to_memref"
            || op.name() == "bufferization.to_tensor"
                && buffers(operand).into_iter().all(is_function_argument);
        if operand.ty().shaped().is_none() || !successors(op, position).is_empty() && !is_snapshot {
            continue;
        }
        let is_opaque = is_memref(operand) && op.name() == "func.call";
        let writes = is_destination(op, position) || is_opaque;
        let manners = [
            writes.then_some(true),
            (is_opaque || !writes && reads(op, position)).then_some(false),
        ];
        for buffer in buffers(operand).into_iter().filter(|&buffer| is_global(buffer)) {
            for bytes in bytes_of(ir, function, buffer) {
                all.extend(manners.into_iter().flatten().map(|writes| (bytes.clone(), writes)));
            }
        }
    }
    all
}

/// A workspace buffer that is not yet planned may come to lie anywhere.
fn bytes_of(ir: &Editor, function: Op, buffer: Value) -> Vec<Bytes> {
    let anywhere = || vec![Bytes::Workspace(i64::MIN..i64::MAX)];
    match made_by(buffer, "memref_ext.alloc_workspace") {
        Some(alloc) => workspace_slots(ir, alloc)
            .map_or_else(anywhere, |slots| slots.into_iter().map(Bytes::Workspace).collect()),
        None if argument_of_type(function, "workspace") == Some(buffer) => anywhere(),
        None if is_function_argument(buffer) => vec![Bytes::Argument(buffer.id())],
        None => vec![Bytes::Global],
    }
}
