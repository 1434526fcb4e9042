//! `hivm-insert-load-store-for-mix-cv`: moves each tensor to the memory that its user needs. The two kinds
//! of core share only GM, so every way between them leads through it.

use std::collections::{HashMap, HashSet};

use tileproof_hivm::ir::{Editor, Op, OpId, Place, Value, ValueId};

use crate::analysis::flow::{Use, is_view, successors, uses, values_in};
use crate::analysis::homes::{Home, Homes, needs_vector_layout, stated_by_load};
use crate::analysis::live::Carried;
use crate::analysis::roles::{hivm, is_destination, is_memref, is_product, is_tensor, reads};
use crate::analysis::sides::{Core, Sides};
use crate::builder::{Builder, core_type, fixpipe};
use crate::refusal::{Outcome, refuse, refuse_jumps};
use crate::sweep::sweep;

/// With `shares`, the users of one value share its moves. The vendor gives each its own.
pub fn run(ir: &mut Editor, function: OpId, shares: bool) -> Outcome {
    refuse_jumps(ir.op(function))?;
    sweep(ir, function, Carried::Keep);
    load_for_each_core(ir, function);
    let sides = Sides::of(ir, ir.op(function));
    let loads = ir.op(function).walk().filter(|&op| hivm(op) == "load");
    let loads: Vec<_> = loads.filter_map(|op| Some((op.id(), sides.get(op)?))).collect();
    let mut moves = Vec::new();
    for found in ir.op(function).walk().flat_map(Use::all_of) {
        moves.extend(route(ir, &sides.homes, found)?.map(|route| (found, route)));
    }
    loads.into_iter().for_each(|(load, core)| ir.set_attr(load, "tcoretype", core_type(core)));
    let mut moved = HashMap::new();
    // Each goes straight after its value's definition, so the last to be written comes first.
    for (found, route) in moves.into_iter().rev() {
        let mut value = found.value(ir).id();
        let mut builder = Builder::after_definition(ir, value);
        for step in route {
            if let Some(&known) = moved.get(&(value, step)).filter(|_| shares) {
                builder = Builder::after_definition(ir, known);
                value = known;
                continue;
            }
            let new = step.write(&mut builder, value);
            moved.insert((std::mem::replace(&mut value, new), step), new);
        }
        found.set(ir, value);
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Fixpipe,
    Store,
    Load(Core),
    /// The user wants only its shape.
    Forget,
}

impl Step {
    fn write(self, builder: &mut Builder, value: ValueId) -> ValueId {
        match self {
            Self::Fixpipe => {
                let shared = builder.workspace_like(value, value);
                builder.apply(fixpipe(), &[value], shared)
            }
            Self::Store => builder.store(value),
            Self::Load(core) => builder.load(value, core),
            Self::Forget => builder.empty_like(value),
        }
    }
}

fn route(ir: &Editor, homes: &Homes, found: Use) -> Outcome<Option<Vec<Step>>> {
    let op = ir.op(found.op);
    let value = found.value(ir);
    let (Some(from), Some(to)) = (homes.get(value), homes.required(op, found.position)) else {
        return Ok(None);
    };
    let is_read = reads(op, found.position);
    let mut steps = match (from, to) {
        _ if from == to || !is_tensor(value) => return Ok(None),
        (Home::L0C, _) if hivm(op) == "store" && op.result().is_none() => return Ok(None),
        (Home::Gm, Home::L0C) if hivm(op) == "fixpipe" => return Ok(None),
        (_, Home::L0C) if is_read => {
            let advice = if is_product(op) { "; run hivm-normalize-matmul first" } else { "" };
            return refuse(
                op,
                format!("needs `{value}` in L0C, which only a product can fill{advice}"),
            );
        }
        (Home::Gm, Home::L1) if needs_vector_layout(ir, value) => {
            vec![Step::Load(Core::Vector), Step::Store]
        }
        (Home::Gm, Home::Ub | Home::L1) => Vec::new(),
        _ if !is_read && to != Home::Gm => return Ok(Some(vec![Step::Forget])),
        (Home::L0C, _) => vec![Step::Fixpipe],
        (Home::Ub, _) => vec![Step::Store],
        _ => {
            return refuse(
                op,
                format!("needs `{value}` outside L1, and nothing moves data out of there"),
            );
        }
    };
    steps.extend(Core::of_home(to).map(Step::Load));
    Ok(Some(steps))
}

/// What both kinds of core want from GM is loaded by each, and not passed from one to the other.
fn load_for_each_core(ir: &mut Editor, function: OpId) {
    let homes = Homes::of(ir, ir.op(function));
    let order: HashMap<_, _> = ir.op(function).walk().map(Op::id).zip(0..).collect();
    let is_wanted_twice =
        |&value: &Value| homes.get(value) == Some(Home::Ub) && homes.demands(value).has(Home::L1);
    let families: Vec<_> = values_in(ir.op(function))
        .filter(is_wanted_twice)
        .filter_map(|value| loading_ops(ir, value))
        .collect();
    for mut family in families {
        family.sort_by_key(|op| order[op]);
        let tensors = family
            .iter()
            .filter_map(|&op| ir.op(op).result())
            .filter(|&result| is_tensor(result) && !needs_vector_layout(ir, result));
        let all = tensors.flat_map(|tensor| uses(ir, tensor.id()));
        let of_cube: Vec<_> =
            all.filter(|&found| homes.demands_of(ir, found).only() == Some(Home::L1)).collect();
        let mut copies = HashMap::new();
        for &op in family.iter().filter(|_| !of_cube.is_empty()) {
            ir.copy(Place::Before(op), op, &mut copies);
        }
        of_cube.into_iter().for_each(|found| found.set(ir, copies[&found.value(ir).id()]));
    }
}

/// The ops that bring `value` from GM, if it is a load's result or a buffer that only loads fill.
fn loading_ops(ir: &Editor, value: Value) -> Option<Vec<OpId>> {
    let is_free_load = |op: Op| hivm(op) == "load" && stated_by_load(op).is_none();
    let first =
        value.defining_op().filter(|&op| is_free_load(op) || op.name() == "memref.alloc")?;
    let mut family = HashSet::from([first.id()]);
    let mut open = vec![value];
    while let Some(buffer) = open.pop() {
        for found in uses(ir, buffer.id()).into_iter().filter(|_| is_memref(buffer)) {
            let op = ir.op(found.op);
            let is_fill = hivm(op) == "vbrc"
                && op.operand("src").is_some_and(|src| src.ty().shaped().is_none());
            let fills = (is_free_load(op) || is_fill) && is_destination(op, found.position);
            family.insert(
                (fills || is_view(op) || op.name() == "annotation.mark").then_some(op.id())?,
            );
            open.extend(successors(op, found.position));
        }
    }
    Some(family.into_iter().collect())
}
