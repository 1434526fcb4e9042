//! `hivm-split-mix-kernel`: makes `NAME_mix_aic` and `NAME_mix_aiv` of each mixed kernel.

mod half;
mod twins;

use std::collections::HashMap;

use tileproof_hivm::ir::{Attribute, Editor, NewOp, Op, OpId, Place, Value};

use crate::analysis::flow::{origins, predecessors};
use crate::analysis::roles::is_entry;
use crate::analysis::sides::{Core, Sides};
use crate::builder::Builder;
use crate::core_types::{MIX_ENTRY, set_core_type};
use crate::refusal::{Outcome, refuse};
use crate::sync::{self, Contention};

fn half_name(function: Op, core: Core) -> String {
    format!(
        "{}_mix_{}",
        function.string("sym_name").unwrap_or_default(),
        core.function_case().to_lowercase()
    )
}

/// With `has_entry`, a function of the kernel's own name starts both halves.
pub fn run(
    ir: &mut Editor,
    function: OpId,
    has_entry: bool,
    is_called: bool,
    warnings: &mut Vec<String>,
) -> Outcome {
    let op = ir.op(function);
    let contention = sync::contention(ir, ir.op(function))?;
    let names = Core::BOTH.map(|core| half_name(op, core));
    if let Some(name) = names.iter().find(|name| ir.function(name).is_some()) {
        return refuse(
            op,
            format!("cannot be split, since the module already has a function {name:?}"),
        );
    } else if contention > Contention::Nothing && !sync::has_syncs(op) {
        let place = op.location();
        if is_entry(op) && contention == Contention::Workspace {
            warnings.push(format!(
                "{place}: this kernel had no flags between its cores, so they were added"
            ));
            sync::run(ir, function)?;
        } else {
            warnings.push(format!("{place}: the halves share data with no flag between them; run hivm-inject-block-sync first"));
        }
    }
    for (core, name) in Core::BOTH.into_iter().zip(&names) {
        let half = ir.copy(Place::Before(function), function, &mut HashMap::new());
        half::keep(ir, half, core)?;
        if core == Core::Vector {
            twins::run_atomics_once(ir, half)?;
        }
        ir.set_attr(half, "sym_name", Attribute::String(name.as_str().into()));
        ir.set_attr(half, "hivm.part_of_mix", Attribute::Unit);
        set_core_type(ir, half, core.function_case());
    }
    if has_entry || is_called {
        write_entry(ir, function, has_entry.then_some(&names));
    }
    ir.erase(function);
    Ok(())
}

/// A declaration for the host to call, or with `halves` a function that calls them.
fn write_entry(ir: &mut Editor, function: OpId, halves: Option<&[String; 2]>) {
    let old = ir.op(function);
    let sides = Sides::of(ir, ir.op(function));
    let kept = old
        .properties()
        .iter()
        .chain(old.attributes().iter())
        .filter(|&(name, _)| name != "hacc.entry");
    let mut new = kept
        .fold(NewOp::new("func.func"), |new, (name, value)| new.attr(name, value.clone()))
        .attr(MIX_ENTRY, Attribute::Unit);
    if halves.is_none() {
        new = new.attr("sym_visibility", Attribute::String("private".into()));
    }
    let is_from_cube = |value: Value| {
        origins(value, predecessors)
            .iter()
            .filter_map(|value| sides.get(value.defining_op()?))
            .any(|core| core == Core::Cube)
    };
    let returned =
        old.body("body").and_then(|body| body.terminator()).into_iter().flat_map(Op::operands);
    let (from_cube, signature): (Vec<_>, _) =
        (returned.map(is_from_cube).collect(), old.function_type().cloned());
    let entry = ir.insert(Place::Before(function), new);
    let Some((halves, signature)) = halves.zip(signature) else { return };
    let body = ir.add_block(entry, 0);
    let arguments: Vec<_> =
        signature.inputs.into_iter().map(|ty| ir.add_argument(body, ty)).collect();
    let mut builder = Builder::new(ir, Place::End(body));
    let [cube, vector] = halves.each_ref().map(|name| {
        let call = NewOp::new("func.call")
            .attr("callee", Attribute::Symbol(name.as_str().into()))
            .with("operands", arguments.clone());
        let call = builder.op(call.giving(signature.results.clone()));
        builder.ir.op(call).results().map(Value::id).collect::<Vec<_>>()
    });
    let results = from_cube
        .into_iter()
        .enumerate()
        .map(|(at, is_cube)| if is_cube { cube[at] } else { vector[at] });
    builder.op(NewOp::new("func.return").with("operands", results));
}
