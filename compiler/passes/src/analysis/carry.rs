//! Whether a loop can carry a tensor in the workspace.
//!
//! A workspace buffer has one address for all trips. So each trip must be done with the value that it was
//! handed before it writes the one that it hands on.

use tileproof_hivm::ir::{Editor, Op, Value};

use super::flow::{Merge, is_view, position_in, uses};
use super::homes::{Home, need};
use super::roles::{hivm, in_place_store};

/// `merge` is a loop's. A use that needs a local memory counts as read where its value is defined, since
/// that is where its load goes.
pub fn can_stay_in_gm(ir: &Editor, merge: &Merge) -> bool {
    let (Some(body), Some(handed_on)) = (merge.owner.body("body"), merge.incoming().nth(1)) else {
        return false;
    };
    let Some(writer) =
        handed_on.defining_op().filter(|&op| !is_view(op) && Merge::of(handed_on).is_none())
    else {
        return false;
    };
    if merge.owner.flag("ExtractedLoadOrStore") {
        return false;
    } else if in_place_store(writer).is_some() {
        return is_only_filled(ir, merge.receivers[0], writer);
    }
    let is_in_time =
        |op: Op| position_in(body, writer).is_none_or(|last| position_in(body, op) <= Some(last));
    let mut open = vec![merge.receivers[0]];
    while let Some(value) = open.pop() {
        for found in uses(ir, value.id()) {
            let op = ir.op(found.op);
            let is_loaded = hivm(op) == "load" && found.position == 0 && is_in_time(op);
            if is_view(op) && is_in_time(op) {
                open.extend(op.result());
            } else if !is_loaded && !matches!(need(op, found.position), Some(Home::Ub | Home::L1)) {
                return false;
            }
        }
    }
    true
}

/// The loop stores one slice a trip, and reads none.
fn is_only_filled(ir: &Editor, carried: Value, insert: Op) -> bool {
    let slice = in_place_store(insert).and_then(|store| store.operand("dst")?.defining_op());
    ir.users(carried.id())
        .all(|user| user.id() == insert.id() || slice.is_some_and(|slice| slice.id() == user.id()))
}
