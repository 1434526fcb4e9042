//! Which ops and values something with an effect depends on.

use std::collections::HashSet;

use tileproof_hivm::ir::{Block, Op, OpId, Region, Value, ValueId};

use super::flow::{Merge, controls};

#[derive(Default)]
pub struct Live {
    pub ops: HashSet<OpId>,
    pub values: HashSet<ValueId>,
}

/// Whether a loop or a branch that is live keeps the values that nothing uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carried {
    Keep,
    Drop,
}

/// Its results and arguments can be taken away one by one.
pub fn is_separable(op: Op) -> bool {
    let is_plain = || op.regions().all(|region| region.blocks().len() <= 1);
    matches!(op.name(), "scf.for" | "scf.while" | "scf.if" | "scf.execute_region" | "scope.scope")
        && is_plain()
}

impl Live {
    pub fn of(function: Op, carried: Carried, is_root: impl Fn(Op) -> bool) -> Self {
        let mut live = Self::default();
        let (mut ops, mut values): (Vec<Op>, Vec<Value>) =
            (function.walk().filter(|&op| is_root(op)).collect(), Vec::new());
        loop {
            if let Some(value) = values.pop() {
                if live.values.insert(value.id()) {
                    ops.extend(value.defining_op().or_else(|| value.block()?.region()?.op()));
                    if let Some(merge) = Merge::of(value) {
                        values.extend(merge.incoming());
                        values.extend(merge.receivers);
                    }
                }
                continue;
            }
            let Some(op) = ops.pop() else { return live };
            if op.id() == function.id() || !live.ops.insert(op.id()) {
                continue;
            }
            ops.extend(op.parent());
            if carried == Carried::Drop && is_separable(op) {
                values.extend(controls(op));
            } else {
                values.extend(op.operands());
                ops.extend(op.regions().flat_map(Region::blocks).filter_map(Block::terminator));
            }
        }
    }
}
