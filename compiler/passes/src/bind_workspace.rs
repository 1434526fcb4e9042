//! `hivm-bind-workspace-arg`: says which argument each workspace buffer is a part of.

use tileproof_hivm::ir::{Editor, Op, OpId, Value};

use crate::analysis::roles::{argument_of_type, is_memref};
use crate::refusal::{Outcome, refuse};

pub fn run(ir: &mut Editor, function: OpId) -> Outcome {
    let workspace = argument_of_type(ir.op(function), "workspace")
        .filter(|&value| is_memref(value))
        .map(Value::id);
    let is_unbound =
        |op: &Op| op.name() == "memref_ext.alloc_workspace" && op.operand("workspaceArg").is_none();
    for alloc in ir.op(function).walk().filter(is_unbound).map(Op::id).collect::<Vec<_>>() {
        if workspace.is_none() {
            let argument = "`memref<?xi8> {hacc.arg_type = #hacc.arg_type<workspace>}`";
            return refuse(
                ir.op(alloc),
                format!("is in a function with no workspace; add an argument {argument}"),
            );
        }
        ir.set_group(alloc, "workspaceArg", workspace);
    }
    Ok(())
}
