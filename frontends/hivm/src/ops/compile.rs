//! Reads the notation of the table. It is fixed text, so a mistake in it panics in every test.

use super::enums::{ENUMERATIONS, KEYWORDS};
use super::table::Declaration;
use super::{
    AttributeKind, AttributeSpec, Constraint, Derivation, Element, Fallback, Group, OpSpec,
    RegionSpec, Slot, Syntax, template,
};
use crate::ir::{Attribute, Type};
use crate::parse::table_attribute;

pub(super) fn specs(declaration: &'static Declaration) -> impl Iterator<Item = OpSpec> {
    let mut spec = OpSpec {
        name: declaration.names,
        operands: entries(declaration.operands).map(|(head, _)| group(head)).collect(),
        results: entries(declaration.results).map(|(head, _)| group(head)).collect(),
        attributes: entries(declaration.attributes).map(attribute).collect(),
        regions: entries(declaration.regions).map(region).collect(),
        successors: Vec::new(),
        syntax: Syntax::Template(Vec::new()),
        traits: declaration.traits,
        rule: declaration.rule,
    };
    // Constraints name other groups, so they are read once all the names are there.
    for (position, (_, text)) in entries(declaration.operands).enumerate() {
        spec.operands[position].constraint = constraint(&spec, text);
    }
    for (position, (_, text)) in entries(declaration.results).enumerate() {
        spec.results[position].constraint = constraint(&spec, text);
    }
    spec.syntax = match declaration.irregular {
        Some(irregular) => Syntax::Irregular(irregular),
        None => {
            let pieces = template::compile(&spec, declaration.syntax);
            spec.successors.extend(pieces.iter().filter_map(|piece| match piece.element {
                Element::Successor(group) => Some(group),
                _ => None,
            }));
            Syntax::Template(pieces)
        }
    };
    declaration.names.split_whitespace().map(move |name| OpSpec { name, ..spec.clone() })
}

/// Splits `a: x, b` into `("a", "x")` and `("b", "")`.
fn entries(list: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| item.split_once(": ").unwrap_or((item, "")))
}

/// Splits `src[2]` into the name and the least and greatest count.
fn counted(head: &'static str) -> (&'static str, usize, usize) {
    let (name, suffix) = head.split_at(head.find(['?', '*', '+', '[']).unwrap_or(head.len()));
    match suffix {
        "" => (name, 1, 1),
        "?" => (name, 0, 1),
        "*" => (name, 0, usize::MAX),
        "+" => (name, 1, usize::MAX),
        _ => {
            let count = suffix.trim_matches(['[', ']']).parse().expect("a count in the op table");
            (name, count, count)
        }
    }
}

fn group(head: &'static str) -> Group {
    let (name, min, max) = counted(head);
    Group { name, min, max, varies: name != head, constraint: Constraint::Any }
}

fn region((head, terminator): (&'static str, &'static str)) -> RegionSpec {
    let (name, min_blocks, max_blocks) = counted(head);
    let terminator = Some(terminator).filter(|name| !name.is_empty());
    RegionSpec { name, min_blocks, max_blocks, terminator }
}

pub(super) fn slot(spec: &OpSpec, name: &str) -> Slot {
    let among = |groups: &[Group]| groups.iter().position(|group| group.name == name);
    (among(&spec.operands).map(Slot::Operand))
        .or(among(&spec.results).map(Slot::Result))
        .or(spec.attributes.iter().position(|a| a.name == name).map(Slot::Attribute))
        .unwrap_or_else(|| panic!("the op table gives {} no `{name}`", spec.name))
}

fn constraint(spec: &OpSpec, text: &str) -> Constraint {
    // An opaque type may be an unranked memref or an 8-bit float, so every class admits it.
    fn scalar(ty: &Type) -> &Type {
        if matches!(ty, Type::MemRef(_)) { ty } else { ty.element() }
    }
    let class = |description, admits| Constraint::Class { description, admits };
    let derived = |derivation, name| Constraint::Derived(derivation, slot(spec, name));
    match text.trim_end_matches(')').split_once('(').unwrap_or((text, "")) {
        ("", _) => Constraint::Any,
        ("index", _) => Constraint::Exact(Type::Index),
        ("i1", _) => Constraint::Exact(Type::I1),
        ("i64", _) => Constraint::Exact(Type::I64),
        ("memref", _) => class("a memref", |ty| matches!(ty, Type::MemRef(_) | Type::Opaque(_))),
        ("tensor", "") => class("a tensor", |ty| matches!(ty, Type::Tensor(_) | Type::Opaque(_))),
        ("shaped", _) => class("a tensor or memref", |ty| {
            matches!(ty, Type::Tensor(_) | Type::MemRef(_) | Type::Opaque(_))
        }),
        ("int", _) => class("an integer type", |ty| {
            matches!(scalar(ty), Type::Integer(_) | Type::Index | Type::Opaque(_))
        }),
        ("float", _) => {
            class("a float type", |ty| matches!(scalar(ty), Type::Float(_) | Type::Opaque(_)))
        }
        ("same", name) => derived(Derivation::Same, name),
        ("element", name) => derived(Derivation::Element, name),
        ("mask", name) => derived(Derivation::Mask, name),
        ("tensor", name) => derived(Derivation::Tensor, name),
        _ => panic!("the op table gives {} the unknown constraint `{text}`", spec.name),
    }
}

fn attribute((head, text): (&'static str, &'static str)) -> AttributeSpec {
    let name = head.trim_end_matches('?');
    let (kind, default) = text.split_once(" = ").map_or((text, None), |(k, d)| (k, Some(d)));
    let kind = attribute_kind(kind);
    let default = default.map(|text| match &kind {
        AttributeKind::Enum(known) => {
            Attribute::Enum { kind: known.kind.into(), case: text.into() }
        }
        AttributeKind::Dims if text == "[]" => Attribute::dims(Vec::new()),
        _ => table_attribute(text),
    });
    let fallback = match (name != head, default) {
        (false, None) => Fallback::Required,
        (true, None) => Fallback::Absent,
        (false, Some(default)) => Fallback::Filled(default),
        (true, Some(default)) => Fallback::Implied(default),
    };
    AttributeSpec { name, kind, fallback }
}

fn attribute_kind(text: &str) -> AttributeKind {
    match text {
        "any" => AttributeKind::Any,
        "unit" => AttributeKind::Unit,
        "bool" => AttributeKind::Integer(Type::I1),
        "i32" => AttributeKind::Integer(Type::I32),
        "i64" => AttributeKind::Integer(Type::I64),
        "integer" => AttributeKind::AnyInteger,
        "typed" => AttributeKind::Typed,
        "string" => AttributeKind::String,
        "symbol" => AttributeKind::Symbol,
        "type" => AttributeKind::Type,
        "array" => AttributeKind::Array,
        "map" => AttributeKind::Map,
        "bare_map" => AttributeKind::BareMap,
        "dims" => AttributeKind::Dims,
        "int_lists" => AttributeKind::IntLists,
        _ => {
            let enumeration = |kind| ENUMERATIONS.iter().find(|known| known.kind == kind);
            (enumeration(text).map(AttributeKind::Enum))
                .or(enumeration(text.trim_matches(['[', ']'])).map(AttributeKind::EnumArray))
                .or(KEYWORDS.iter().find(|known| known.name == text).map(AttributeKind::Keyword))
                .unwrap_or_else(|| panic!("the op table has the unknown attribute kind `{text}`"))
        }
    }
}
