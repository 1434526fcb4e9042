//! What differs between the two vector cores of a block.

use std::collections::HashSet;

use tileproof_hivm::ir::{Op, Value};

use super::flow::{Merge, controls};
use super::roles::{callee, hivm};

/// The ops in `op`, and in every function that it reaches by calls.
pub fn reached(op: Op<'_>) -> Vec<Op<'_>> {
    let mut open = vec![op];
    let mut seen = HashSet::from([op.id()]);
    let mut all = Vec::new();
    while let Some(next) = open.pop() {
        open.extend(next.walk().filter_map(callee).filter(|function| seen.insert(function.id())));
        all.extend(next.walk());
    }
    all
}

pub fn asks_for_sub_block(op: Op) -> bool {
    reached(op).into_iter().any(|op| hivm(op) == "get_sub_block_idx")
}

/// Whether any of these values is computed from the sub-block's index. Memory is not followed.
pub fn depends_on_sub_block<'m>(values: impl IntoIterator<Item = Value<'m>>) -> bool {
    let mut open = Vec::from_iter(values);
    let mut seen = HashSet::new();
    while let Some(value) = open.pop() {
        if !seen.insert(value.id()) {
            continue;
        } else if let Some(merge) = Merge::of(value) {
            open.extend(merge.incoming().chain(controls(merge.owner)));
        } else if let Some(op) = value.defining_op() {
            if asks_for_sub_block(op) {
                return true;
            }
            open.extend(op.operands());
        } else {
            open.extend(
                value.block().and_then(|block| block.region()?.op()).into_iter().flat_map(controls),
            );
        }
    }
    false
}

/// Whether the two cores may differ in how often they reach `op`.
pub fn is_divergent(op: Op) -> bool {
    depends_on_sub_block(std::iter::successors(op.parent(), |op| op.parent()).flat_map(controls))
}
