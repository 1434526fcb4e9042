//! Takes from a copy of a mixed kernel all that one kind of core does not need.

use std::collections::HashSet;

use tileproof_hivm::ir::{Editor, NewOp, Op, OpId, Place, Value};

use crate::analysis::flow::{Use, successors, uses};
use crate::analysis::live::{Carried, Live};
use crate::analysis::needs::Needs;
use crate::analysis::roles::{
    buffers, destination, has_effect, hivm, in_place_store, is_tensor, made_by, reads,
};
use crate::analysis::sides::{Core, Sides};
use crate::builder::Builder;
use crate::refusal::{Outcome, refuse};
use crate::share_scalars::REPLACEMENT;
use crate::sweep::sweep;

const MARK: &str = "annotation.mark";

pub fn keep(ir: &mut Editor, function: OpId, core: Core) -> Outcome {
    let sides = Sides::of(ir, ir.op(function));
    let ops = |ir: &Editor, chosen: &dyn Fn(Op) -> bool| -> Vec<_> {
        ir.op(function).walk().filter(|&op| chosen(op)).map(Op::id).collect()
    };
    // A tensor op whose result has no user would be erased, by this pass or by a later one.
    for op in ops(ir, &|op| sides.get(op) == Some(core) && in_place_store(op).is_none()) {
        let passed = ir
            .op(op)
            .results()
            .filter(|&result| is_tensor(result) && is_passed_over(ir, &sides, core, result));
        for result in passed.map(Value::id).collect::<Vec<_>>() {
            ir.insert(Place::After(op), NewOp::new(MARK).with("src", [result]));
        }
    }
    for mark in ops(ir, &|op| op.attr(REPLACEMENT).is_some()) {
        let pair: Vec<_> = ir.op(mark).operands().map(Value::id).collect();
        ir.erase(mark);
        if let (&[own, twin], Core::Cube) = (&pair[..], core) {
            ir.replace_uses(own, twin);
        }
    }
    let is_own_mark = |op: Op| {
        op.flag("logical_block_num")
            || op.operand("src").and_then(Value::defining_op).and_then(|op| sides.get(op))
                == Some(core)
    };
    let is_root = |op: Op| {
        has_effect(op)
            && sides.get(op) != Some(core.other())
            && (op.name() != MARK || is_own_mark(op))
    };
    check_reach(ir, &sides, core, ops(ir, &is_root))?;
    for op in ops(ir, &|op| sides.get(op) == Some(core.other())).into_iter().rev() {
        drop_foreign(ir, op);
    }
    let live = Live::of(ir.op(function), Carried::Drop, is_root);
    let marks_dead_value = |op: Op| {
        op.name() == MARK
            && !is_root(op)
            && op.operands().any(|value| !live.values.contains(&value.id()))
    };
    ops(ir, &marks_dead_value).into_iter().for_each(|mark| ir.erase(mark));
    sweep(ir, function, Carried::Drop);
    Ok(())
}

/// Whether an op that the other kind of core may run reads it.
fn is_passed_over(ir: &Editor, sides: &Sides, core: Core, value: Value) -> bool {
    let mut open = vec![value];
    let mut seen = HashSet::new();
    while let Some(value) = open.pop() {
        for Use { op, position } in uses(ir, value.id()) {
            let op = ir.op(op);
            let later = if in_place_store(op).is_some() {
                op.results().collect()
            } else {
                successors(op, position)
            };
            let is_on_both = hivm(op).starts_with("mix_")
                || op.name() == "tensor.extract" && made_by(value, "hivm.hir.store").is_some();
            if later.is_empty()
                && reads(op, position)
                && (sides.get(op) == Some(core.other()) || is_on_both)
            {
                return true;
            }
            open.extend(later.into_iter().filter(|later| seen.insert(later.id())));
        }
    }
    false
}

fn check_reach(ir: &Editor, sides: &Sides, core: Core, roots: Vec<OpId>) -> Outcome {
    let needs = Needs::of(sides, core, roots.into_iter().map(|op| ir.op(op)));
    let Some(&(value, asker)) =
        needs.out_of_reach.iter().min_by_key(|&&(_, asker)| ir.op(asker).location())
    else {
        return Ok(());
    };
    let value = ir.value(value);
    let asker = ir.op(asker);
    let advice = match value.defining_op().map(hivm) {
        _ if buffers(value)
            .iter()
            .any(|&buffer| made_by(buffer, "memref_ext.alloc_workspace").is_some()) =>
        {
            "plan the workspace"
        }
        Some("store" | "fixpipe") => "run insert-workspace-for-mix-cv",
        _ if asker.name() == "tensor.extract" => "run hivm-insert-load-store-for-scalar",
        _ => "run hivm-insert-load-store-for-mix-cv",
    };
    let [here, there] = [core, core.other()].map(|core| core.case().to_lowercase());
    let line = value.defining_op().unwrap_or(asker).location().line;
    refuse(
        asker,
        format!(
            "runs on the {here} core, and needs what the {there} core keeps to itself at line {line}; {advice} first"
        ),
    )
}

/// What is left of its results is their place, or their shape.
fn drop_foreign(ir: &mut Editor, op: OpId) {
    if ir.is_erased(op) {
        return;
    }
    for result in ir.op(op).results().map(Value::id).collect::<Vec<_>>() {
        let value = ir.value(result);
        let is_used = ir.users(result).len() > 0;
        let is_fixed = is_tensor(value)
            && value.ty().shaped().is_some_and(|shaped| shaped.element_count().is_some());
        let stand_in = match destination(value).map(Value::id) {
            Some(earlier) => earlier,
            None if is_used && is_fixed => Builder::new(ir, Place::Before(op)).empty_like(result),
            None => continue,
        };
        ir.replace_uses(result, stand_in);
    }
    // Otherwise only the other core's ops use it, and it goes with them.
    if ir.op(op).name() != "linalg.yield"
        && (has_effect(ir.op(op))
            || ir.op(op).results().all(|result| ir.users(result.id()).len() == 0))
    {
        ir.erase(op);
    }
}
