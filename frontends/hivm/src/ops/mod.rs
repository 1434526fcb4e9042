//! The op table in the form that the parser, the printer and the verifier read.

mod compile;
mod enums;
pub(crate) mod linalg;
mod table;
mod template;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

pub(crate) use enums::{Enumeration, Keywords};
pub(crate) use template::{Element, Piece};

use crate::ir::{Attribute, Op, Shaped, Type};

/// The attribute in which generic form gives the sizes of operand groups.
pub(crate) const SEGMENT_SIZES: &str = "operandSegmentSizes";

static SPECS: LazyLock<HashMap<&'static str, OpSpec>> = LazyLock::new(|| {
    let specs = table::declarations().flat_map(compile::specs);
    specs.map(|spec| (spec.name, spec)).collect()
});

pub(crate) fn lookup(name: &str) -> Option<&'static OpSpec> {
    SPECS.get(name)
}

/// The name of every op in the table, sorted.
pub fn known_ops() -> Vec<&'static str> {
    let mut names: Vec<_> = SPECS.keys().copied().collect();
    names.sort_unstable();
    names
}

/// A rule that the notation of the table cannot state. It runs once all that can be has held.
pub(crate) type Rule = fn(Op<'_>) -> Result<(), String>;

#[derive(Clone, Debug)]
pub(crate) struct OpSpec {
    pub name: &'static str,
    pub operands: Vec<Group>,
    /// Only the last group varies in size.
    pub results: Vec<Group>,
    pub attributes: Vec<AttributeSpec>,
    pub regions: Vec<RegionSpec>,
    /// For each successor, the operand group that it receives.
    pub successors: Vec<usize>,
    pub syntax: Syntax,
    pub traits: &'static [Trait],
    pub rule: Option<Rule>,
}

impl OpSpec {
    pub fn attribute(&self, name: &str) -> Option<&AttributeSpec> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether generic form needs [`SEGMENT_SIZES`] to tell the groups apart.
    pub fn is_segmented(&self) -> bool {
        self.operands.iter().filter(|group| group.varies).count() > 1
            && !self.has(Trait::EqualGroups)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trait {
    /// It ends a block.
    Terminator,
    /// Its regions see no outer value.
    Isolated,
    /// Its operand groups all have one size.
    EqualGroups,
    /// Custom form leaves out its region, which [`linalg::implied_body`] gives.
    ImpliedBody,
    /// Generic form may carry this attribute, which the vendor computes from the rest.
    Caches(&'static str),
    /// In custom form, the attribute `old` is an earlier spelling of `name = value`.
    Renames { old: &'static str, name: &'static str, value: &'static str },
}

/// A template, or one of the few forms that have their own code.
#[derive(Clone, Debug)]
pub(crate) enum Syntax {
    Template(Vec<Piece>),
    Irregular(Irregular),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Irregular {
    Module,
    Function,
    For,
    If,
    While,
    ExecuteRegion,
    Scope,
    Select,
    Global,
    LinalgGeneric,
    LinalgReduce,
}

/// A named run of operands or results.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub name: &'static str,
    pub min: usize,
    pub max: usize,
    /// Whether MLIR stores it as a list, even one whose length is fixed.
    pub varies: bool,
    pub constraint: Constraint,
}

/// A part of an op, by its position in the [`OpSpec`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Operand(usize),
    Result(usize),
    Attribute(usize),
}

/// The types that a group admits. The last two also supply types that custom form leaves out.
#[derive(Clone, Debug)]
pub(crate) enum Constraint {
    Any,
    Class { description: &'static str, admits: fn(&Type) -> bool },
    Exact(Type),
    Derived(Derivation, Slot),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Derivation {
    Same,
    Element,
    /// The same shape, of `i1`.
    Mask,
    /// The tensor with a memref's shape and elements.
    Tensor,
}

impl Derivation {
    pub fn apply(self, source: &Type) -> Type {
        let of = |shaped: &Shaped, element: &Type| {
            Arc::new(Shaped::new(shaped.shape.clone(), element.clone()))
        };
        match (self, source) {
            (Self::Same, _) => source.clone(),
            (Self::Element, _) => source.element().clone(),
            (Self::Mask, Type::Tensor(shaped)) => Type::Tensor(of(shaped, &Type::I1)),
            (Self::Mask, Type::Vector(shaped)) => Type::Vector(of(shaped, &Type::I1)),
            (Self::Mask, _) => Type::I1,
            (Self::Tensor, Type::MemRef(shaped)) => Type::Tensor(of(shaped, &shaped.element)),
            (Self::Tensor, _) => source.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct AttributeSpec {
    pub name: &'static str,
    pub kind: AttributeKind,
    pub fallback: Fallback,
}

impl AttributeSpec {
    /// Whether the parser would supply `value` if the text left it out.
    pub fn is_filled_with(&self, value: &Attribute) -> bool {
        matches!(&self.fallback, Fallback::Filled(default) if default == value)
    }
}

/// What it means for the text to leave an attribute out.
#[derive(Clone, Debug)]
pub(crate) enum Fallback {
    Required,
    Absent,
    /// The parser stores this value, as the vendor's does.
    Filled(Attribute),
    /// Getters give this value, but it is not stored: the vendor prints what it was given.
    Implied(Attribute),
}

/// What an attribute holds, which also decides how a template spells it.
#[derive(Clone, Debug)]
pub(crate) enum AttributeKind {
    Any,
    Unit,
    /// An integer of this type, spelled without it.
    Integer(Type),
    AnyInteger,
    /// A constant that has a type.
    Typed,
    String,
    Symbol,
    Type,
    Array,
    Map,
    /// A map that is spelled without `affine_map<>`.
    BareMap,
    /// `array<i64: 1, 2>`, spelled `[1, 2]`.
    Dims,
    IntLists,
    /// Spelled `<case>`.
    Enum(&'static Enumeration),
    EnumArray(&'static Enumeration),
    /// An integer that is spelled as a word.
    Keyword(&'static Keywords),
}

#[derive(Clone, Debug)]
pub(crate) struct RegionSpec {
    pub name: &'static str,
    pub min_blocks: usize,
    pub max_blocks: usize,
    pub terminator: Option<&'static str>,
}
