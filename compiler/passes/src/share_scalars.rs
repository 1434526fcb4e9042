//! `hivm-insert-load-store-for-scalar`: where the cube needs a number from a tensor in UB, stores the tensor
//! and reads the number from GM too. A mark tells the split which read is the cube's.

use tileproof_hivm::ir::{Attribute, Editor, NewOp, Op, OpId, Place, Type, Value};

use crate::analysis::homes::Home;
use crate::analysis::needs::Needs;
use crate::analysis::sides::{Core, Sides};
use crate::builder::{Builder, integer};
use crate::refusal::{Outcome, refuse_jumps};

/// The vendor's name, so that either tool can split what the other has marked.
pub const REPLACEMENT: &str = "DuplicateTensorExtractForCube::replacementLabel";

pub fn run(ir: &mut Editor, function: OpId) -> Outcome {
    refuse_jumps(ir.op(function))?;
    let sides = Sides::of(ir, ir.op(function));
    let ops = || ir.op(function).walk();
    let needs =
        Needs::of(&sides, Core::Cube, ops().filter(|&op| sides.get(op) == Some(Core::Cube)));
    let is_wanted = |op: &Op| {
        let is_local = op.name() == "tensor.extract"
            && op.operand("tensor").and_then(|tensor| sides.homes.get(tensor)) == Some(Home::Ub);
        let is_unmarked =
            |number: Value| ir.users(number.id()).all(|user| user.attr(REPLACEMENT).is_none());
        is_local
            && op
                .result()
                .is_some_and(|number| needs.contents.contains(&number.id()) && is_unmarked(number))
    };
    let extracts = ops()
        .filter(is_wanted)
        .filter_map(|op| Some((op.id(), op.operand("tensor")?.id(), op.result()?.id())));
    for (extract, mut tensor, number) in extracts.collect::<Vec<_>>() {
        let mut builder = Builder::after_definition(ir, tensor);
        // A scalar load cannot address one bit.
        let is_packed = builder.type_of(number) == Type::I1;
        if is_packed {
            let sizes = builder.sizes(tensor);
            let bytes = builder.empty(&sizes, Type::signless(8));
            tensor = builder.apply(NewOp::new("hivm.hir.vcast"), &[tensor], bytes);
        }
        let stored = builder.store(tensor);
        let mut builder = Builder::new(ir, Place::After(extract));
        let indices: Vec<_> = builder.ir.op(extract).group("indices").map(Value::id).collect();
        let read = NewOp::new("tensor.extract").with("tensor", [stored]).with("indices", indices);
        let mut twin = builder.value(read, builder.type_of(stored).element().clone());
        if is_packed {
            twin = builder.value(NewOp::new("arith.trunci").with("in", [twin]), Type::I1);
        }
        let mark = NewOp::new("annotation.mark").with("src", [number]).with("values", [twin]);
        builder.op(mark
            .attr("keys", Attribute::Array([].into()))
            .attr(REPLACEMENT, integer(1, Type::I32)));
    }
    Ok(())
}
