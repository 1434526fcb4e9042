//! `hivm-insert-infer-workspace-size-func` and `hivm-insert-infer-task-type-func`: the functions that tell
//! the host how to launch a kernel.

use std::sync::Arc;

use tileproof_hivm::ir::{Attribute, Editor, FunctionType, NewOp, Op, OpId, Place, Type};

use crate::analysis::roles::{constant, is_entry, is_host};
use crate::builder::Builder;
use crate::core_types::CORE_TYPE;
use crate::refusal::{Outcome, refuse};

/// The bytes of each of a workspace buffer's slots, if it is planned and its size is known.
pub fn workspace_slots(ir: &Editor, alloc: Op) -> Option<Vec<std::ops::Range<i64>>> {
    let buffer = alloc.result()?;
    let offsets = alloc.group("offset");
    let shaped =
        buffer.ty().shaped().filter(|shaped| shaped.layout.is_none() && offsets.len() > 0)?;
    let bits =
        shaped.element_count().and_then(|count| count.checked_mul(shaped.element.width()?.into()));
    let marked = || ir.users(buffer.id()).find_map(|user| user.int("buffer_size_in_byte"));
    let bytes = bits.map(|bits| bits / 8 + i64::from(bits % 8 > 0)).or_else(marked)?;
    offsets.map(|offset| Some(constant(offset)?..constant(offset)?.checked_add(bytes)?)).collect()
}

pub fn state_workspace_size(ir: &mut Editor, function: OpId) -> Outcome {
    let mut ends = Vec::new();
    for alloc in ir.op(function).walk().filter(|op| op.name() == "memref_ext.alloc_workspace") {
        let Some(slots) = workspace_slots(ir, alloc) else {
            return refuse(alloc, "has no constant offset and size; plan the workspace first");
        };
        ends.extend(slots.into_iter().map(|slot| slot.end));
    }
    // Each block's part starts where the last one's ends, so this keeps them all aligned.
    if let Some(bytes) = ends.into_iter().max() {
        state(ir, function, "workspace_shape", bytes.saturating_add(31) / 32 * 32, Type::Index);
    }
    Ok(())
}

pub fn state_task_type(ir: &mut Editor, function: OpId) -> Outcome {
    let code = match ir.op(function).case(CORE_TYPE) {
        Some("MIX") => 32,
        Some("AIC") => 20,
        _ => 10,
    };
    if is_entry(ir.op(function)) {
        state(ir, function, "task_type", code, Type::signless(8));
    }
    Ok(())
}

fn state(ir: &mut Editor, kernel: OpId, what: &str, number: i64, ty: Type) {
    if ir.op(kernel).flag("hivm.part_of_mix") {
        return;
    }
    let name =
        format!("{}_infer_{what}_function", ir.op(kernel).string("sym_name").unwrap_or_default());
    if let Some(old) = ir.function(&name).filter(|&old| is_host(old)).map(Op::id) {
        ir.erase(old);
    }
    let signature =
        Type::Function(Arc::new(FunctionType { inputs: Vec::new(), results: vec![ty.clone()] }));
    let new = NewOp::new("func.func")
        .attr("sym_name", Attribute::String(name.into()))
        .attr("function_type", Attribute::Type(signature))
        .attr("hacc.function_kind", Attribute::case("hacc.function_kind", "HOST"))
        .attr(
            "hacc.host_func_type",
            Attribute::case("hacc.host_func_type", &format!("infer_{what}_function")),
        );
    let function = ir.insert(Place::Before(kernel), new);
    let body = ir.add_block(function, 0);
    let mut builder = Builder::new(ir, Place::End(body));
    let number = builder.constant(number, ty);
    builder.op(NewOp::new("func.return").with("operands", [number]));
}
