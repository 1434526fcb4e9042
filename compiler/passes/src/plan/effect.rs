//! What an op that is not control flow does with the buffers that it is given.

use tileproof_hivm::ir::{Op, Type, Value};

use super::memory::integer;

/// The operand groups that are written. Result k of such an op stands for its k-th destination.
const DESTINATIONS: [&str; 7] = ["dst", "c", "init", "dest", "target", "outputs", "inits"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It touches no contents.
    None,
    /// Its first result is a view of its first operand.
    View {
        /// The offset in the result's type may not count from the start of the buffer.
        is_shifted: bool,
    },
    /// It writes its destinations and its scratch buffer, and reads the rest.
    Compute,
    /// It may read and write any operand, and any result may be a view of any of them.
    Any,
    /// The same, and it may keep the address.
    Keeps,
}

pub fn effect(op: Op) -> Effect {
    if op.unknown().is_some() {
        return Effect::Keeps;
    }
    let (dialect, name) = op.name().rsplit_once('.').unwrap_or_default();
    match (dialect, name) {
        ("annotation", _)
        | ("memref" | "tensor", "dim" | "rank" | "dealloc" | "assume_alignment") => Effect::None,
        ("memref", "view") => {
            Effect::View { is_shifted: op.operand("byte_shift").and_then(integer) != Some(0) }
        }
        ("memref", "subview" | "reinterpret_cast" | "transpose" | "extract_strided_metadata")
        | ("memref" | "tensor", "cast" | "collapse_shape" | "expand_shape" | "memory_space_cast")
        | ("hivm.hir", "bitcast") => Effect::View { is_shifted: false },
        ("memref" | "tensor", "reshape" | "extract_slice" | "bitcast")
        | ("bufferization", "to_tensor" | "to_memref") => Effect::View { is_shifted: true },
        ("memref", "load" | "store" | "copy")
        | ("tensor", "extract" | "insert" | "insert_slice" | "concat")
        | ("bufferization", "materialize_in_destination" | "clone")
        | ("func", "return")
        | ("linalg", _)
        | ("hivm.hir", "load" | "store" | "copy" | "nd2nz" | "nz2nd" | "fixpipe" | "debug")
        | ("hivm.hir", "mmadL1" | "batchMmadL1" | "Conv1dL1" | "Conv2dL1" | "matmul") => {
            Effect::Compute
        }
        ("hivm.hir", _) if name.starts_with('v') => Effect::Compute,
        ("memref", "extract_aligned_pointer_as_index") => Effect::Keeps,
        _ => Effect::Any,
    }
}

pub fn destinations<'m>(op: Op<'m>) -> impl Iterator<Item = Value<'m>> {
    let stored_to = op.operand("memref").filter(|_| op.name() == "memref.store");
    DESTINATIONS.into_iter().flat_map(move |group| op.group(group)).chain(stored_to)
}

pub fn may_be_buffer(value: Value) -> bool {
    !matches!(value.ty(), Type::Integer(_) | Type::Float(_) | Type::Index)
}
