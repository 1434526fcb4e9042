//! The rules of single ops that the table's notation cannot state. Each message follows the op's
//! name. A rule on a type that is opaque holds.

use super::declaration::exactly;
use crate::ir::{Attribute, Block, Op, Region, Shaped, Type, Value};
use crate::ops::Derivation;
use crate::print::Commas;

type Outcome = Result<(), String>;

pub(super) fn same_types<'m>(
    verb: &str,
    values: impl Iterator<Item = Value<'m>> + Clone,
    wanted: impl IntoIterator<Item = &'m Type, IntoIter: Clone>,
) -> Outcome {
    let found = values.map(Value::ty);
    let wanted = wanted.into_iter();
    if found.clone().eq(wanted.clone()) {
        return Ok(());
    }
    Err(format!("{verb} ({}), where it needs ({})", Commas(found), Commas(wanted)))
}

/// Checks the arguments of a region's first block.
fn receives<'m>(
    op: Op<'m>,
    region: &str,
    wanted: impl IntoIterator<Item = &'m Type, IntoIter: Clone>,
) -> Outcome {
    let Some(entry) = op.body(region) else { return Ok(()) };
    same_types("has a block that takes", entry.arguments(), wanted)
}

/// Checks what each terminator of a region hands back to `op`.
fn hands_back<'m>(
    op: Op<'m>,
    region: Option<Region<'m>>,
    wanted: impl Iterator<Item = &'m Type> + Clone,
) -> Outcome {
    let ends = region.into_iter().flat_map(Region::blocks).filter_map(Block::terminator);
    for end in ends.filter(|end| end.unknown().is_none() && end.successors().len() == 0) {
        let values = end.operands().skip(usize::from(end.name() == "scf.condition"));
        let verb = if op.name() == "func.func" { "returns" } else { "yields" };
        same_types(verb, values, wanted.clone())
            .map_err(|cause| format!("at line {} {cause}", end.location().line))?;
    }
    Ok(())
}

fn shaped(value: Option<Value<'_>>) -> Option<&Shaped> {
    value?.ty().shaped()
}

fn length(op: Op<'_>, name: &str) -> usize {
    op.ints(name).map_or(0, <[i64]>::len)
}

pub(crate) fn module(op: Op<'_>) -> Outcome {
    receives(op, "body", [])
}

pub(crate) fn function(op: Op<'_>) -> Outcome {
    let ty = op.function_type().ok_or("needs a function type for `function_type`")?;
    if !matches!(op.string("sym_visibility"), None | Some("public" | "private" | "nested")) {
        return Err("must be public, private or nested".into());
    }
    for (name, types) in [("arg_attrs", &ty.inputs), ("res_attrs", &ty.results)] {
        if let Some(list) = op.attr(name).and_then(Attribute::as_array)
            && (list.len() != types.len() || list.iter().any(|a| a.as_dictionary().is_none()))
        {
            return Err(format!("needs {} dictionaries in `{name}`", types.len()));
        }
    }
    receives(op, "body", &ty.inputs)?;
    hands_back(op, op.region("body"), ty.results.iter())
}

pub(crate) fn for_loop(op: Op<'_>) -> Outcome {
    if op.operand("step").is_some_and(|step| step.ty().as_integer().is_none()) {
        return Err("needs an integer or an index as its counter".into());
    }
    let carried = op.group("initArgs").map(Value::ty);
    same_types("gives", op.results(), carried.clone())?;
    receives(op, "body", op.group("step").map(Value::ty).chain(carried.clone()))?;
    hands_back(op, op.region("body"), carried)
}

pub(crate) fn while_loop(op: Op<'_>) -> Outcome {
    let inits = op.operands().map(Value::ty);
    let results = op.results().map(Value::ty);
    receives(op, "before", inits.clone())?;
    hands_back(op, op.region("before"), results.clone())?;
    receives(op, "after", results)?;
    hands_back(op, op.region("after"), inits)
}

/// Each region takes nothing and yields the op's results.
pub(crate) fn yields_results(op: Op<'_>) -> Outcome {
    op.regions().try_for_each(|region| match region.entry() {
        None if op.result().is_some() => Err("has results, so it needs an `else`".into()),
        None => Ok(()),
        Some(entry) => {
            same_types("has a block that takes", entry.arguments(), [])?;
            hands_back(op, Some(region), op.results().map(Value::ty))
        }
    })
}

/// A `linalg` op's body maps one element of each operand to one of each output.
pub(crate) fn structured(op: Op<'_>) -> Outcome {
    let outputs = op.group("outputs").chain(op.group("inits")).chain(op.group("init"));
    if op.operand("inits").is_some() {
        exactly("inputs", op.group("inits").len(), op.group("inputs").len())?;
    }
    let tensors = outputs.clone().map(Value::ty).filter(|ty| matches!(ty, Type::Tensor(_)));
    same_types("gives", op.results(), tensors)?;
    receives(op, "body", op.operands().map(|operand| operand.ty().element()))?;
    hands_back(op, op.region("body"), outputs.map(|output| output.ty().element()))
}

pub(crate) fn select(op: Op<'_>) -> Outcome {
    let mask = op.result().map(|result| Derivation::Mask.apply(result.ty()));
    match op.operand("condition").map(Value::ty) {
        Some(ty) if *ty != Type::I1 && Some(ty) != mask.as_ref() => {
            Err(format!("needs i1, or its result's shape of i1, for `condition`, not {ty}"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn affine(op: Op<'_>) -> Outcome {
    let Some(map) = op.map("map") else { return Ok(()) };
    exactly("operands", map.dims + map.symbols, op.operands().len())?;
    if op.name() == "affine.apply" || map.results.is_empty() {
        exactly("results in its map", 1, map.results.len())?;
    }
    Ok(())
}

/// One operand for each `?` in the result's shape.
pub(crate) fn dynamic_sizes(op: Op<'_>) -> Outcome {
    let Some(result) = shaped(op.result()) else { return Ok(()) };
    let wanted = result.shape.iter().filter(|size| size.is_none()).count();
    exactly("dynamic sizes", wanted, op.group("dynamicSizes").len())
}

pub(crate) fn elements(op: Op<'_>) -> Outcome {
    let count =
        shaped(op.result()).and_then(Shaped::element_count).ok_or("needs a static shape")?;
    exactly("elements", count as usize, op.operands().len())
}

pub(crate) fn indices(op: Op<'_>) -> Outcome {
    let indexed = ["memref", "tensor", "dest"].into_iter().find_map(|name| op.operand(name));
    shaped(indexed).map_or(Ok(()), |ty| exactly("indices", ty.rank(), op.group("indices").len()))
}

/// One offset, size and stride for each dimension of the whole.
pub(crate) fn slice(op: Op<'_>) -> Outcome {
    let Some(whole) = shaped(op.operand("dest").or(op.operand("source"))) else { return Ok(()) };
    exactly("offsets", whole.rank(), length(op, "static_offsets"))?;
    exactly("sizes", whole.rank(), length(op, "static_sizes"))?;
    exactly("strides", whole.rank(), length(op, "static_strides"))
}

pub(crate) fn reinterpret(op: Op<'_>) -> Outcome {
    let Some(result) = shaped(op.result()) else { return Ok(()) };
    exactly("offsets", 1, length(op, "static_offsets"))?;
    exactly("sizes", result.rank(), length(op, "static_sizes"))?;
    exactly("strides", result.rank(), length(op, "static_strides"))
}

pub(crate) fn collapse(op: Op<'_>) -> Outcome {
    reassociation(op, op.result(), op.operand("src"))
}

pub(crate) fn expand(op: Op<'_>) -> Outcome {
    if let Some(result) = shaped(op.result()) {
        exactly("sizes in `output_shape`", result.rank(), length(op, "static_output_shape"))?;
    }
    reassociation(op, op.operand("src"), op.result())
}

/// Each dimension of the collapsed type has a run of the expanded one's, and the runs cover them.
fn reassociation(op: Op<'_>, collapsed: Option<Value<'_>>, expanded: Option<Value<'_>>) -> Outcome {
    let Some((collapsed, expanded)) = shaped(collapsed).zip(shaped(expanded)) else {
        return Ok(());
    };
    let runs = op.int_lists("reassociation").unwrap_or_default();
    exactly("lists in `reassociation`", collapsed.rank(), runs.len())?;
    let covers = runs.iter().flatten().copied().eq(0..expanded.rank() as i64);
    if runs.iter().any(Vec::is_empty) || !(covers || runs.is_empty()) {
        return Err(format!(
            "needs `reassociation` to list {} dimensions in order",
            expanded.rank()
        ));
    }
    Ok(())
}

pub(crate) fn strided_metadata(op: Op<'_>) -> Outcome {
    let Some(source) = shaped(op.operand("source")) else { return Ok(()) };
    exactly("results", 2 + 2 * source.rank(), op.results().len())
}

pub(crate) fn global(op: Op<'_>) -> Outcome {
    let Some(Attribute::Type(ty @ Type::MemRef(_))) = op.attr("type") else {
        return Err("needs a memref for `type`".into());
    };
    let tensor = Derivation::Tensor.apply(ty);
    match op.attr("initial_value") {
        Some(value) if *value != Attribute::Unit && value.ty().as_ref() != Some(&tensor) => {
            Err(format!("needs {tensor} for `initial_value`"))
        }
        _ => Ok(()),
    }
}

/// Either no conditions, or one for each mode.
pub(crate) fn unit_flags(op: Op<'_>) -> Outcome {
    match op.group("unit_flag_cond").len() {
        0 => Ok(()),
        found => exactly("unit flag conditions", op.cases("unit_flag_mode").count(), found),
    }
}

pub(crate) fn mmad(op: Op<'_>) -> Outcome {
    match op.group("sync_related_args").len() {
        0 => unit_flags(op),
        found => exactly("values for `sync_related_args`", 7, found).and_then(|()| unit_flags(op)),
    }
}
