//! Both vector cores of a block run the vector half. Storing a value twice does no harm, but adding it
//! twice does, so only the first core runs an atomic store, or a call that updates GM.

use tileproof_hivm::ir::{Editor, NewOp, Op, OpId, Place, Type};

use crate::analysis::flow::is_view;
use crate::analysis::roles::{
    buffers, callee, hivm, is_atomic, is_destination, is_global, is_memref, is_tensor,
};
use crate::analysis::sub_blocks::{
    asks_for_sub_block, depends_on_sub_block, is_divergent, reached,
};
use crate::builder::{Builder, integer};
use crate::refusal::{Outcome, refuse};

fn is_atomic_work(op: Op) -> bool {
    is_atomic(op) || hivm(op).starts_with("atomic") || op.name() == "memref.atomic_rmw"
}

/// No flags go into a callee, so two runs of one that both reads and writes GM could meet.
fn is_unrepeatable_call(op: Op) -> bool {
    let Some(ops) = callee(op).map(reached) else { return false };
    let touches = |writes| {
        let of_op = |op: &Op| {
            let mut operands = op
                .operands()
                .enumerate()
                .filter(|&(at, _)| !is_view(*op) && is_destination(*op, at) == writes);
            operands.any(|(_, value)| is_memref(value) && buffers(value).into_iter().any(is_global))
        };
        ops.iter().any(of_op)
    };
    ops.iter().any(|&op| is_atomic_work(op) || hivm(op) == "set_atomic")
        || touches(true) && touches(false)
}

/// Whether a call reaches a function with no body that may have effects. One that makes tensors from
/// tensors and numbers has none.
fn has_unknown_effects(op: Op) -> bool {
    let is_opaque = |call: Op| {
        let is_pure = call.result().is_some()
            && call.results().all(is_tensor)
            && !call.operands().any(is_memref);
        callee(call)
            .is_some_and(|callee| callee.body("body").is_none() && !callee.flag("llvm.readnone"))
            && !is_pure
    };
    callee(op).is_some() && reached(op).into_iter().any(is_opaque)
}

/// A kernel that asks for its sub-block shares out the work itself, and must do so for each such op.
pub fn run_atomics_once(ir: &mut Editor, half: OpId) -> Outcome {
    let ops = || ir.op(half).walk();
    let has_mode = ops().any(|op| hivm(op) == "set_atomic");
    let is_shared_out = asks_for_sub_block(ir.op(half));
    let is_unguarded = |&op: &Op| {
        !(is_divergent(op) || depends_on_sub_block(op.operands()) || asks_for_sub_block(op))
    };
    let counts_twice = |&op: &Op| {
        let matters = is_atomic_work(op)
            || has_mode && hivm(op) == "store"
            || hivm(op) == "sync_block_lock"
            || is_unrepeatable_call(op);
        matters && is_unguarded(&op)
    };
    if let Some(call) = ops().find(|op| has_unknown_effects(*op) && is_unguarded(op)) {
        return refuse(
            call,
            "reaches a function with no body, which may not be safe to run on both vector cores; put it under a test of `get_sub_block_idx`",
        );
    }
    for atomic in ops().filter(counts_twice).map(Op::id).collect::<Vec<_>>() {
        let op = ir.op(atomic);
        let may_fill_local = op.name() == "func.call"
            && op
                .operands()
                .any(|value| is_memref(value) && !buffers(value).into_iter().all(is_global));
        if op.result().is_some() || may_fill_local || is_shared_out || hivm(op) == "sync_block_lock"
        {
            return refuse(
                op,
                "would take effect on both vector cores, and cannot safely be kept to one; put it under a test of `get_sub_block_idx`",
            );
        }
        let mut builder = Builder::new(ir, Place::Before(atomic));
        let own = builder.value(NewOp::new("hivm.hir.get_sub_block_idx"), Type::I64);
        let first = builder.constant(0, Type::I64);
        let equal = NewOp::new("arith.cmpi").attr("predicate", integer(0, Type::I64));
        let is_first = builder.value(equal.with("lhs", [own]).with("rhs", [first]), Type::I1);
        let guard = builder.op(NewOp::new("scf.if").with("condition", [is_first]));
        let body = ir.add_block(guard, 0);
        ir.move_op(atomic, Place::End(body));
        ir.insert(Place::End(body), NewOp::new("scf.yield"));
    }
    Ok(())
}
