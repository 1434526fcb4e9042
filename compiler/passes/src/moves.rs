//! What every pass that sends tensors through GM must leave true. A module that breaks it is refused.

use std::collections::{HashMap, HashSet};

use tileproof_hivm::ir::{Editor, Op, OpId};

use crate::analysis::flow::{Use, is_loop, is_view, position_in, uses};
use crate::analysis::roles::{
    buffers, hivm, is_destination, is_function_argument, is_global, is_memref, is_store, reads,
};
use crate::refusal::{Outcome, refuse};
use crate::sync::has_syncs;

/// Runs such a pass on a function.
pub fn checked(
    ir: &mut Editor,
    function: OpId,
    pass: impl FnOnce(&mut Editor) -> Outcome,
) -> Outcome {
    let moves = |ir: &Editor| -> Vec<_> {
        ir.op(function)
            .walk()
            .filter(|&op| is_store(op) && op.result().is_some())
            .map(Op::id)
            .collect()
    };
    let known: HashSet<_> = moves(ir).into_iter().collect();
    pass(ir)?;
    let modes = AtomicModes::of(ir.op(function));
    let has_syncs = has_syncs(ir.op(function));
    for added in moves(ir).into_iter().filter(|id| !known.contains(id)).map(|id| ir.op(id)) {
        if modes.may_cover(added) {
            return refuse(
                added,
                "is needed here, where `set_atomic` would make it atomic; make each store atomic instead",
            );
        } else if has_syncs {
            return refuse(
                added,
                "is needed here, and the kernel's own flags between cores would not order it; remove them",
            );
        }
    }
    Ok(())
}

/// Each `set_atomic` that turns a mode on, and the next in its block.
pub struct AtomicModes<'m>(Vec<(Op<'m>, Option<Op<'m>>)>);

impl<'m> AtomicModes<'m> {
    pub fn of(function: Op<'m>) -> Self {
        let is_mode = |op: &Op| hivm(*op) == "set_atomic";
        let next = |on: Op<'m>| {
            on.block()?.ops().skip_while(|op| op.id() != on.id()).skip(1).find(is_mode)
        };
        let all = function.walk().filter(is_mode).filter(|op| op.case("kind") != Some("none"));
        Self(all.map(|on| (on, next(on))).collect())
    }

    /// One that its block leaves on may cover anything.
    pub fn may_cover(&self, op: Op) -> bool {
        self.0.iter().any(|&(on, next)| {
            let (Some(block), Some(next)) = (on.block(), next) else { return true };
            (position_in(block, on)..position_in(block, next)).contains(&position_in(block, op))
        })
    }
}

/// A tensor never changes, but one that lies in GM gets no copy. So nothing may overwrite it before a read.
pub fn refuse_stale_reads(ir: &Editor, function: Op) -> Outcome {
    let order: HashMap<_, _> = function.walk().map(Op::id).zip(0..).collect();
    let mut writers: HashMap<_, Vec<Op>> = HashMap::new();
    for op in function.walk() {
        for (_, to) in op.operands().enumerate().filter(|&(at, _)| is_destination(op, at)) {
            let places = if is_memref(to) { buffers(to) } else { vec![to] };
            places.into_iter().for_each(|place| writers.entry(place.id()).or_default().push(op));
        }
    }
    for (maker, tensor) in function.walk().filter_map(|op| Some((op, op.result()?))) {
        let places: Vec<_> = match maker.name() {
            "bufferization.to_tensor" => {
                buffers(tensor).into_iter().filter(|&b| is_function_argument(b)).collect()
            }
            _ if is_store(maker) => maker
                .operand("dst")
                .into_iter()
                .filter(|&to| buffers(to).into_iter().any(is_global))
                .collect(),
            _ => continue,
        };
        let all = places.iter().filter_map(|place| writers.get(&place.id())).flatten();
        let later: Vec<_> = all.filter(|writer| order[&writer.id()] > order[&maker.id()]).collect();
        let mut open = Vec::from_iter((!later.is_empty()).then_some(tensor));
        while let Some(value) = open.pop() {
            for Use { op, position } in uses(ir, value.id()) {
                let reader = ir.op(op);
                let comes_first = |writer: &&&Op| {
                    order[&writer.id()] < order[&op] || repeats_with(***writer, reader, maker)
                };
                if is_view(reader) {
                    open.extend(reader.result());
                } else if let Some(writer) =
                    later.iter().find(comes_first).filter(|_| reads(reader, position))
                {
                    let lines = [maker, **writer].map(|op| op.location().line);
                    return refuse(
                        reader,
                        format!(
                            "reads the tensor of line {} in GM, which line {} may have overwritten; copy it first",
                            lines[0], lines[1]
                        ),
                    );
                }
            }
        }
    }
    Ok(())
}

/// Whether a loop holds both `a` and `b`, but not `outside`.
fn repeats_with(a: Op, b: Op, outside: Op) -> bool {
    let holds = |holder: Op, op: Op| {
        std::iter::successors(Some(op), |op| op.parent()).any(|op| op.id() == holder.id())
    };
    std::iter::successors(a.parent(), |op| op.parent())
        .any(|up| is_loop(up) && holds(up, b) && !holds(up, outside))
}
