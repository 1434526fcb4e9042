//! What an op does with each operand.

use tileproof_hivm::ir::{Op, Type, Value};

use super::flow::{origins, predecessors};

/// The name of an HIVM op without its dialect, and otherwise nothing.
pub fn hivm(op: Op<'_>) -> &str {
    op.name().strip_prefix("hivm.hir.").filter(|_| op.unknown().is_none()).unwrap_or_default()
}

pub fn is_mmad(op: Op) -> bool {
    matches!(hivm(op), "mmadL1" | "batchMmadL1")
}

/// It works from L1 into L0C.
pub fn is_product(op: Op) -> bool {
    is_mmad(op) || matches!(hivm(op), "Conv1dL1" | "Conv2dL1")
}

/// It works from GM into GM.
pub fn is_global_product(op: Op) -> bool {
    matches!(hivm(op), "matmul" | "mix_matmul" | "mix_group_matmul")
}

/// It moves a local buffer to GM.
pub fn is_store(op: Op) -> bool {
    matches!(hivm(op), "store" | "fixpipe" | "nz2nd")
}

pub fn is_atomic(op: Op) -> bool {
    op.case("atomic_kind").is_some_and(|kind| kind != "none")
}

pub fn is_tensor(value: Value) -> bool {
    matches!(value.ty(), Type::Tensor(_))
}

pub fn is_memref(value: Value) -> bool {
    matches!(value.ty(), Type::MemRef(_))
}

pub fn is_host(function: Op) -> bool {
    function.case("hacc.function_kind") == Some("HOST")
}

pub fn is_entry(function: Op) -> bool {
    function.attr("hacc.entry").is_some()
}

pub fn is_function_argument(value: Value) -> bool {
    let owner = value.block().and_then(|block| block.region()?.op());
    value.defining_op().is_none() && owner.is_some_and(|owner| owner.name() == "func.func")
}

/// The argument of a function that has this `hacc.arg_type`.
pub fn argument_of_type<'m>(function: Op<'m>, kind: &str) -> Option<Value<'m>> {
    let has_kind = |position| {
        function.argument_attr(position, "hacc.arg_type").and_then(|a| a.as_case()) == Some(kind)
    };
    function
        .body("body")?
        .arguments()
        .enumerate()
        .find(|&(position, _)| has_kind(position))
        .map(|(_, value)| value)
}

/// The op that defines a value, if it has this full name.
pub fn made_by<'m>(value: Value<'m>, name: &str) -> Option<Op<'m>> {
    value.defining_op().filter(|op| op.name() == name)
}

pub fn constant(value: Value) -> Option<i64> {
    value.constant()?.as_int()
}

/// Whether a product certainly starts a new sum, or certainly adds to one.
pub fn starts_sum(product: Op) -> Option<bool> {
    Some(constant(product.operand("init_condition")?)? != 0)
}

pub fn callee(call: Op<'_>) -> Option<Op<'_>> {
    let name = call.string("callee").filter(|_| call.name() == "func.call")?;
    let module = std::iter::successors(Some(call), |op| op.parent())
        .find(|op| op.name() == "builtin.module")?;
    call.module()
        .named(name)
        .find(|op| op.parent().is_some_and(|parent| parent.id() == module.id()))
}

/// Whether the op writes this operand, or for a tensor gives a result in its place.
pub fn is_destination(op: Op, position: usize) -> bool {
    match (op.name(), op.group_at(position).unwrap_or_default()) {
        ("func.call", _) => {
            let kind = callee(op)
                .and_then(|callee| callee.argument_attr(position, "hacc.arg_type")?.as_case());
            matches!(kind, Some("output" | "input_and_output"))
        }
        ("memref.store" | "memref.atomic_rmw", group) => group == "memref",
        (_, group) => {
            matches!(group, "dst" | "dest" | "target" | "c" | "init" | "inits" | "outputs")
                && op.name() != "scf.while"
        }
    }
}

/// Whether the op depends on the contents of this operand, and not just on its shape and place.
pub fn reads(op: Op, position: usize) -> bool {
    match op.name() {
        "tensor.dim" | "memref.dim" | "tensor.rank" | "memref.rank" => position > 0,
        "annotation.mark"
        | "memref.dealloc"
        | "memref.assume_alignment"
        | "memref_ext.alloc_workspace" => {
            op.operands().nth(position).is_some_and(|value| value.ty().shaped().is_none())
        }
        _ if !is_destination(op, position) => true,
        _ if is_product(op) => starts_sum(op) != Some(true),
        "hivm.hir.vreduce" | "tensor.insert" | "tensor.insert_slice" | "memref.atomic_rmw" => true,
        name => is_atomic(op) || name.starts_with("linalg.") || name.starts_with("hivm.hir.atomic"),
    }
}

/// The operand whose buffer a result will share.
pub fn destination(result: Value<'_>) -> Option<Value<'_>> {
    let op = result.defining_op()?;
    let position = op.results().position(|other| other == result)?;
    let mut written =
        op.operands().enumerate().filter(|&(at, value)| is_tensor(value) && is_destination(op, at));
    written.nth(position).map(|(_, value)| value).filter(|value| value.ty() == result.ty())
}

/// For an `insert_slice` that puts a stored slice back where it was taken from, the op that stores.
pub fn in_place_store(insert: Op<'_>) -> Option<Op<'_>> {
    let part = insert.operand("source").filter(|_| insert.name() == "tensor.insert_slice")?;
    let store = part.defining_op().filter(|&op| is_store(op))?;
    let slice = made_by(destination(part)?, "tensor.extract_slice")?;
    let is_same =
        ["offsets", "sizes", "strides"].iter().all(|list| slice.mixed(list) == insert.mixed(list));
    (is_same && slice.operand("source") == insert.operand("dest")).then_some(store)
}

/// The arguments, allocations and fresh tensors whose buffers a value may lie in.
pub fn buffers(value: Value<'_>) -> Vec<Value<'_>> {
    origins(value, |value| {
        destination(value).map_or_else(|| predecessors(value), |earlier| vec![earlier])
    })
}

/// Whether one of [`buffers`] lies in GM.
pub fn is_global(buffer: Value) -> bool {
    match buffer.ty().shaped().and_then(|shaped| shaped.address_space()) {
        Some(space) => space == "gm",
        None => {
            is_function_argument(buffer)
                || ["memref_ext.alloc_workspace", "memref.get_global"]
                    .iter()
                    .any(|name| made_by(buffer, name).is_some())
        }
    }
}

/// Whether the op matters though no result is used. What its regions hold is not counted.
pub fn has_effect(op: Op) -> bool {
    let writes_memory =
        || op.operands().enumerate().any(|(at, value)| is_memref(value) && is_destination(op, at));
    match op.name().rsplit_once('.').unwrap_or_default() {
        _ if op.unknown().is_some() => true,
        ("scf" | "scope", _) | ("linalg", "yield") => false,
        ("func" | "cf", _) => true,
        ("hivm.hir", "get_sys_cnt" | "create_sync_block_lock") => true,
        _ => op.result().is_none() || writes_memory(),
    }
}
