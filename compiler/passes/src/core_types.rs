//! `hivm-infer-func-core-type`: says of each device function whether it runs on cube cores, vector cores
//! or both.

use std::collections::HashSet;

use tileproof_hivm::ir::{Attribute, Editor, Op, OpId};

use crate::analysis::roles::{callee, hivm, is_host};
use crate::analysis::sides::{Core, Sides};
use crate::refusal::{Outcome, refuse};

pub const CORE_TYPE: &str = "hivm.func_core_type";
/// Marks the function that a host calls in order to start both halves.
pub const MIX_ENTRY: &str = "hacc.mix_entry";

pub fn is_mixed(function: Op) -> bool {
    function.case(CORE_TYPE) == Some("MIX")
        && function.body("body").is_some()
        && !function.flag(MIX_ENTRY)
}

pub fn set_core_type(ir: &mut Editor, function: OpId, case: &str) {
    ir.set_attr(function, CORE_TYPE, Attribute::case(CORE_TYPE, case));
}

/// A function that states its type keeps it.
pub fn run(ir: &mut Editor) -> Outcome {
    for function in callees_first(ir) {
        let op = ir.op(function);
        if is_host(op) || op.body("body").is_none() || op.flag(MIX_ENTRY) {
            continue;
        } else if let Some(call) = op
            .walk()
            .find(|&call| callee(call).is_some_and(|callee| callee.case(CORE_TYPE) == Some("MIX")))
        {
            let name = call.string("callee").unwrap_or_default();
            return refuse(
                call,
                format!(
                    "calls the mixed kernel {name:?} from the device, and only the host can start one"
                ),
            );
        } else if op.attr(CORE_TYPE).is_some() {
            continue;
        }
        let sides = Sides::of(ir, op);
        let has =
            |core| op.walk().any(|op| sides.get(op) == Some(core) || hivm(op).starts_with("mix_"));
        let case = match Core::BOTH.map(has) {
            [true, true] => "MIX",
            [true, false] => "AIC",
            [false, _] => "AIV",
        };
        set_core_type(ir, function, case);
    }
    let types: HashSet<_> =
        ir.functions().filter_map(|function| function.case(CORE_TYPE)).collect();
    let whole = if types.len() > 1 { Some("MIX") } else { types.into_iter().next() };
    if let Some(case) = whole.filter(|case| ["AIC", "AIV", "MIX"].contains(case)) {
        let name = "hivm.module_core_type";
        let top = ir.top().id();
        let attribute = Attribute::case(name, case);
        ir.set_attr(top, name, attribute);
    }
    Ok(())
}

/// Functions that call one another in a ring come in no particular order.
fn callees_first(ir: &Editor) -> Vec<OpId> {
    let mut order = Vec::new();
    let mut seen = HashSet::new();
    let mut open: Vec<_> = ir.functions().map(|function| (function, false)).collect();
    while let Some((function, is_done)) = open.pop() {
        if is_done {
            order.push(function.id());
        } else if seen.insert(function.id()) {
            open.push((function, true));
            open.extend(function.walk().filter_map(callee).map(|callee| (callee, false)));
        }
    }
    order
}
