//! What one kind of core must have in order to run its own ops.

use std::collections::HashSet;

use tileproof_hivm::ir::{Op, OpId, Value, ValueId};

use super::flow::{Merge, controls, is_view};
use super::roles::{buffers, destination, is_global, made_by, reads};
use super::sides::{Core, Sides};

#[derive(Default)]
pub struct Needs {
    /// The values whose contents it needs.
    pub contents: HashSet<ValueId>,
    /// Those of them that only the other kind has, each with the op that asks for it.
    pub out_of_reach: Vec<(ValueId, OpId)>,
}

/// Both kinds of core find it at one address.
pub fn is_shared(value: Value) -> bool {
    let is_placed = |buffer: Value| {
        made_by(buffer, "memref_ext.alloc_workspace")
            .is_none_or(|op| op.operand("offset").is_some())
    };
    buffers(value).into_iter().all(|buffer| is_global(buffer) && is_placed(buffer))
}

impl Needs {
    pub fn of<'m>(sides: &Sides, core: Core, roots: impl IntoIterator<Item = Op<'m>>) -> Self {
        let mut needs = Self::default();
        // Each value comes with whether its contents matter, or only its shape and place.
        let mut open: Vec<(Value, bool, OpId)> = Vec::new();
        let mut seen = HashSet::new();
        let mut entered = HashSet::new();
        let mut ask = |open: &mut Vec<_>, op: Op<'m>, wants: &dyn Fn(usize) -> bool| {
            open.extend(op.operands().enumerate().map(|(at, value)| (value, wants(at), op.id())));
            for holder in std::iter::successors(op.parent(), |op| op.parent())
                .take_while(|op| entered.insert(op.id()))
            {
                open.extend(controls(holder).into_iter().map(|value| (value, true, holder.id())));
            }
        };
        for op in roots {
            ask(&mut open, op, &|at| reads(op, at) && op.name() != "func.return");
        }
        while let Some((value, wants_contents, asker)) = open.pop() {
            let wants_contents = wants_contents || value.ty().shaped().is_none();
            if !seen.insert((value.id(), wants_contents)) {
                continue;
            }
            needs.contents.extend(wants_contents.then_some(value.id()));
            if let Some(merge) = Merge::of(value) {
                open.extend(merge.incoming().map(|earlier| (earlier, wants_contents, asker)));
                open.extend(
                    controls(merge.owner).into_iter().map(|value| (value, true, merge.owner.id())),
                );
                continue;
            }
            let Some(op) = value.defining_op() else { continue };
            let is_foreign_buffer = op.name().starts_with("memref.alloc")
                && sides.homes.get(value).and_then(Core::of_home) == Some(core.other());
            if is_foreign_buffer || sides.get(op) == Some(core.other()) {
                needs
                    .out_of_reach
                    .extend((wants_contents && !is_shared(value)).then_some((value.id(), asker)));
                open.extend(destination(value).map(|earlier| (earlier, false, asker)));
            } else if is_view(op) {
                let has_data = wants_contents && value.ty().shaped().is_some();
                open.extend(op.operands().map(|operand| (operand, has_data, asker)));
            } else {
                ask(&mut open, op, &|at| reads(op, at));
            }
        }
        needs
    }
}
