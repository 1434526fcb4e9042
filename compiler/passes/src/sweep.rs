//! Erases what nothing depends on.

use tileproof_hivm::ir::{Editor, Op, OpId};

use crate::analysis::flow::{Merge, values_in};
use crate::analysis::live::{Carried, Live, is_separable};
use crate::analysis::roles::has_effect;

pub fn sweep(ir: &mut Editor, function: OpId, carried: Carried) {
    let live = Live::of(ir.op(function), carried, has_effect);
    let is_terminator = |op: Op| {
        op.block().and_then(|block| block.terminator()).is_some_and(|last| last.id() == op.id())
    };
    let dead = ir
        .op(function)
        .walk()
        .skip(1)
        .filter(|&op| !live.ops.contains(&op.id()) && !is_terminator(op));
    for op in dead.map(Op::id).collect::<Vec<_>>() {
        if !ir.is_erased(op) {
            ir.erase(op);
        }
    }
    if carried == Carried::Keep {
        return;
    }
    let mut receivers = Vec::new();
    let mut feeds = Vec::new();
    for value in values_in(ir.op(function)).filter(|value| !live.values.contains(&value.id())) {
        if let Some(merge) = Merge::of(value).filter(|merge| is_separable(merge.owner)) {
            receivers.push(value.id());
            feeds.extend(merge.feeds);
        }
    }
    feeds.sort_unstable();
    feeds.dedup();
    // From the last, so that the positions of the others hold.
    feeds.into_iter().rev().for_each(|feed| ir.remove_operand(feed.op, feed.position));
    receivers.into_iter().for_each(|value| ir.remove_value(value));
}
