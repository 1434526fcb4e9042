//! Both vector cores of a block run the vector half. Storing a value twice does no harm, but adding it
//! twice does, so only the first core runs an atomic store.

use tileproof_hivm::ir::{Editor, NewOp, Op, OpId, Place, Type};

use crate::analysis::roles::{hivm, is_atomic};
use crate::builder::{Builder, integer};
use crate::refusal::{Outcome, refuse};

/// A kernel that asks for its sub-block shares out the work itself.
pub fn run_atomics_once(ir: &mut Editor, half: OpId) -> Outcome {
    let ops = || ir.op(half).walk();
    if ops().any(|op| hivm(op) == "get_sub_block_idx") {
        return Ok(());
    }
    let has_mode = ops().any(|op| hivm(op) == "set_atomic");
    let counts_twice = |&op: &Op| {
        is_atomic(op)
            || hivm(op).starts_with("atomic")
            || op.name() == "memref.atomic_rmw"
            || has_mode && hivm(op) == "store"
    };
    for atomic in ops().filter(counts_twice).map(Op::id).collect::<Vec<_>>() {
        if ir.op(atomic).result().is_some() {
            return refuse(
                ir.op(atomic),
                "may be atomic and has a result, so it cannot be kept to one of the two vector cores",
            );
        }
        let mut builder = Builder::new(ir, Place::Before(atomic));
        let (own, first) = (
            builder.value(NewOp::new("hivm.hir.get_sub_block_idx"), Type::I64),
            builder.constant(0, Type::I64),
        );
        let equal = NewOp::new("arith.cmpi").attr("predicate", integer(0, Type::I64));
        let is_first = builder.value(equal.with("lhs", [own]).with("rhs", [first]), Type::I1);
        let guard = builder.op(NewOp::new("scf.if").with("condition", [is_first]));
        let body = ir.add_block(guard, 0);
        ir.move_op(atomic, Place::End(body));
        ir.insert(Place::End(body), NewOp::new("scf.yield"));
    }
    Ok(())
}
