//! Checks an op against its declaration. Each message follows the op's name.

use super::rules::same_types;
use crate::ir::{Attribute, DYNAMIC, Op, Type, Value};
use crate::ops::{
    AttributeKind, Constraint, Element, Fallback, Group, OpSpec, Piece, Slot, Syntax,
};

/// The operands or results in a group. An attribute has none.
pub(crate) fn slot_values(
    op: Op<'_>,
    slot: Slot,
) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
    let results = &op.data().results[..];
    let ids = match slot {
        Slot::Operand(group) => op.operand_ids(group),
        Slot::Result(group) if op.spec().is_some_and(|spec| group + 1 == spec.results.len()) => {
            results.get(group..).unwrap_or_default()
        }
        Slot::Result(group) => results.get(group..=group).unwrap_or_default(),
        Slot::Attribute(_) => &[],
    };
    ids.iter().map(move |&id| op.module().value(id))
}

pub(super) fn check(op: Op<'_>, spec: &OpSpec) -> Result<(), String> {
    let declared_operands = op.data().segments.iter().sum();
    exactly("operands", declared_operands, op.operands().len())?;
    if spec.results.is_empty() {
        exactly("results", 0, op.results().len())?;
    }
    exactly("regions", spec.regions.len(), op.regions().len())?;
    exactly("successors", spec.successors.len(), op.successors().len())?;
    for (declared, region) in spec.regions.iter().zip(op.regions()) {
        let what = || format!("blocks in `{}`", declared.name);
        within(what, declared.min_blocks, declared.max_blocks, region.blocks().len())?;
    }
    for declared in &spec.attributes {
        match (op.properties().get(declared.name), &declared.fallback) {
            (Some(value), _) => check_kind(&declared.kind, value)
                .map_err(|kind| format!("needs {kind} for `{}`, not {value}", declared.name))?,
            (None, Fallback::Absent | Fallback::Implied(_)) => {}
            (None, _) => return Err(format!("needs the attribute `{}`", declared.name)),
        }
    }
    let operands = spec.operands.iter().zip((0..).map(Slot::Operand));
    for (group, slot) in operands.chain(spec.results.iter().zip((0..).map(Slot::Result))) {
        let what = || format!("values for `{}`", group.name);
        within(what, group.min, group.max, slot_values(op, slot).len())?;
        slot_values(op, slot).try_for_each(|value| check_type(op, spec, group, value.ty()))?;
    }
    for (target, &group) in op.successors().zip(&spec.successors) {
        let arguments = target.arguments().map(Value::ty);
        same_types("passes", slot_values(op, Slot::Operand(group)), arguments)?;
    }
    match &spec.syntax {
        Syntax::Template(pieces) => {
            Piece::flatten(pieces).try_for_each(|e| check_pair(op, spec, e))
        }
        Syntax::Irregular(_) => Ok(()),
    }
}

pub(super) fn exactly(what: &str, wanted: usize, found: usize) -> Result<(), String> {
    within(|| what.to_owned(), wanted, wanted, found)
}

fn within(what: impl Fn() -> String, min: usize, max: usize, found: usize) -> Result<(), String> {
    let wanted = match found {
        _ if (min..=max).contains(&found) => return Ok(()),
        _ if min == max => min.to_string(),
        _ if found < min => format!("at least {min}"),
        _ => format!("at most {max}"),
    };
    Err(format!("has the wrong number of {}: {found}, where it needs {wanted}", what()))
}

fn check_type(op: Op<'_>, spec: &OpSpec, group: &Group, ty: &Type) -> Result<(), String> {
    let wanted = match group.constraint {
        Constraint::Class { description, admits } if !admits(ty) => description.to_owned(),
        Constraint::Exact(ref exact) if exact != ty => exact.to_string(),
        Constraint::Derived(derivation, slot) => {
            let source = match slot {
                Slot::Attribute(position) => {
                    op.attr(spec.attributes[position].name).and_then(Attribute::ty)
                }
                _ => slot_values(op, slot).next().map(|value| value.ty().clone()),
            };
            match source.map(|source| derivation.apply(&source)) {
                Some(derived) if derived != *ty => derived.to_string(),
                _ => return Ok(()),
            }
        }
        _ => return Ok(()),
    };
    Err(format!("needs {wanted} for `{}`, not {ty}", group.name))
}

/// Fails with a description of the kind.
fn check_kind(kind: &AttributeKind, value: &Attribute) -> Result<(), String> {
    let need = |holds: bool, what: &str| if holds { Ok(()) } else { Err(what.to_owned()) };
    let one_of = |holds: bool, words: &str| {
        if holds { Ok(()) } else { Err(format!("one of {}", words.replace(' ', ", "))) }
    };
    match kind {
        AttributeKind::Any => Ok(()),
        AttributeKind::Unit => need(*value == Attribute::Unit, "no value"),
        AttributeKind::Integer(wanted) => match value {
            Attribute::Integer { ty, .. } if ty == wanted => Ok(()),
            _ => Err(format!("an {wanted}")),
        },
        AttributeKind::AnyInteger => need(value.as_int().is_some(), "an integer"),
        AttributeKind::Typed => need(value.ty().is_some(), "a constant with a type"),
        AttributeKind::String => need(matches!(value, Attribute::String(_)), "a string"),
        AttributeKind::Symbol => need(matches!(value, Attribute::Symbol(_)), "a symbol"),
        AttributeKind::Type => need(matches!(value, Attribute::Type(_)), "a type"),
        AttributeKind::Array => need(value.as_array().is_some(), "an array"),
        AttributeKind::Map | AttributeKind::BareMap => need(value.as_map().is_some(), "a map"),
        AttributeKind::Dims => {
            let holds = matches!(value, Attribute::DenseArray(a) if a.element == Type::I64);
            need(holds, "a dense array of i64")
        }
        AttributeKind::IntLists => need(value.as_int_lists().is_some(), "lists of integers"),
        AttributeKind::Enum(known) => one_of(known.admits(value), known.cases),
        AttributeKind::EnumArray(known) => {
            need(value.as_array().is_some(), "an array")?;
            one_of(value.as_array().into_iter().flatten().all(|v| known.admits(v)), known.cases)
        }
        AttributeKind::Keyword(known) => one_of(known.word(value).is_some(), known.words),
    }
}

/// Checks an attribute and an operand group that together give one thing.
fn check_pair(op: Op<'_>, spec: &OpSpec, element: &Element) -> Result<(), String> {
    match *element {
        Element::Mixed { operands, numbers } => {
            let numbers = op.ints(spec.attributes[numbers].name).unwrap_or_default();
            let holes = numbers.iter().filter(|&&number| number == DYNAMIC).count();
            let what = || format!("values for `{}`", spec.operands[operands].name);
            within(what, holes, holes, op.operand_ids(operands).len())
        }
        Element::Either { operand, attribute } => {
            let dynamic = spec.operands[operand].name;
            let fixed = spec.attributes[attribute].name;
            if op.operand(dynamic).is_some() == op.attr(fixed).is_some() {
                return Err(format!("needs either `{fixed}` or `{dynamic}`"));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
