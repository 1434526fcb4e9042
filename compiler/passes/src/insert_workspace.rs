//! `insert-workspace-for-mix-cv`: a fixpipe or a store can write only to GM, so one that writes a fresh
//! tensor gets a buffer in the workspace.

use std::collections::HashSet;

use tileproof_hivm::ir::{Editor, Op, OpId, Place, Value};

use crate::analysis::carry::can_stay_in_gm;
use crate::analysis::flow::{Merge, Use, is_loop, is_view, successors, uses};
use crate::analysis::live::Carried;
use crate::analysis::roles::{destination, in_place_store, is_atomic, is_store, made_by, reads};
use crate::builder::Builder;
use crate::refusal::{Outcome, refuse, refuse_jumps};
use crate::sweep::sweep;

pub fn run(ir: &mut Editor, function: OpId) -> Outcome {
    sweep(ir, function, Carried::Keep);
    let jumps = refuse_jumps(ir.op(function));
    let stores = ir.op(function).walk().filter(|&op| is_store(op) && op.result().is_some());
    // From the last, so that a store over an earlier one's result still finds the fresh tensor.
    for store in stores.map(Op::id).collect::<Vec<_>>().into_iter().rev() {
        let Some(fresh) = fresh_uses(ir, ir.op(store)) else { continue };
        jumps.clone()?;
        if !is_read_back(ir, ir.op(store))? {
            continue;
        }
        let old = fresh[0].value(ir).id();
        let (mut builder, within) = match fresh[..] {
            [only] if only.op == store => {
                let source = Use { op: store, position: 0 }.value(ir).id();
                (Builder::new(ir, Place::Before(store)), source)
            }
            [only] => (Builder::new(ir, Place::Before(only.op)), old),
            _ => (Builder::after_definition(ir, old), old),
        };
        let shared = builder.workspace_like(old, within);
        fresh.into_iter().for_each(|found| found.set(ir, shared));
    }
    sweep(ir, function, Carried::Keep);
    Ok(())
}

/// The uses of a fresh tensor through which `store` writes. Other ops may have the same one as `outs`.
fn fresh_uses(ir: &Editor, store: Op) -> Option<Vec<Use>> {
    let mut at = Use { op: store.id(), position: 1 };
    let mut overwritten = std::iter::successors(Some(at.value(ir)), |&value| destination(value));
    if overwritten.any(|value| made_by(value, "tensor.empty").is_some()) {
        return (!is_atomic(store)).then(|| vec![at]);
    }
    let insert = ir.users(store.result()?.id()).find(|&user| in_place_store(user).is_some());
    while made_by(at.value(ir), "tensor.empty").is_none() {
        let value = at.value(ir);
        at = match Merge::of(value) {
            Some(merge)
                if is_loop(merge.owner) && insert.is_some() && value.defining_op().is_none() =>
            {
                *merge.feeds.first().filter(|feed| feed.op == merge.owner.id())?
            }
            _ => Use { op: value.defining_op().filter(|&op| is_view(op))?.id(), position: 0 },
        };
    }
    let put_back = insert.map(|insert| Use { op: insert.id(), position: 1 });
    Some([at].into_iter().chain(put_back.filter(|other| other.value(ir) == at.value(ir))).collect())
}

/// Whether an op of this function reads what `store` wrote.
fn is_read_back(ir: &Editor, store: Op) -> Outcome<bool> {
    let mut open = Vec::from_iter(store.result());
    let mut seen = HashSet::new();
    let mut is_read = false;
    while let Some(value) = open.pop() {
        for Use { op, position } in uses(ir, value.id()) {
            let op = ir.op(op);
            let hands_on = |merge: &Merge| is_loop(merge.owner) && merge.owner.id() != op.id();
            if Merge::fed_by(op, position)
                .filter(hands_on)
                .is_some_and(|merge| !can_stay_in_gm(ir, &merge))
            {
                return refuse(
                    store,
                    "would overwrite its last trip's result while that is still needed; run hivm-insert-load-store-for-mix-cv first",
                );
            }
            let later: Vec<Value> = if in_place_store(op).is_some() {
                op.results().collect()
            } else {
                successors(op, position)
            };
            is_read |= later.is_empty() && reads(op, position) && op.name() != "func.return";
            open.extend(later.into_iter().filter(|later| seen.insert(later.id())));
        }
    }
    Ok(is_read)
}
