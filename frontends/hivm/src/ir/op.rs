//! Reading an op by the names in the op table. A name that the op lacks gives `None` or nothing.

use std::fmt;

use super::{
    AffineMap, Attribute, Block, Dictionary, FunctionType, Identity, Location, Module, OpData,
    OpId, Region, Type, Unknown, Value, ValueId,
};
use crate::ops::{AttributeKind, Fallback, OpSpec};

/// Stands for an operand in a list such as `static_offsets`.
pub const DYNAMIC: i64 = i64::MIN;

/// A number that is written in the op, or that an operand supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mixed<'m> {
    /// Written in the op.
    Static(i64),
    /// Supplied by this operand.
    Dynamic(Value<'m>),
}

/// One op of a module.
#[derive(Clone, Copy)]
pub struct Op<'m> {
    pub(super) module: &'m Module,
    pub(super) id: OpId,
}

impl<'m> Op<'m> {
    pub(crate) fn data(self) -> &'m OpData {
        &self.module.arenas[self.id]
    }

    pub(crate) fn spec(self) -> Option<&'static OpSpec> {
        match self.data().identity {
            Identity::Known(spec) => Some(spec),
            Identity::Unknown(_) => None,
        }
    }

    fn values(self, ids: &'m [ValueId]) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        ids.iter().map(move |&id| self.module.value(id))
    }

    /// The module that holds it.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// Its id.
    pub fn id(self) -> OpId {
        self.id
    }

    /// Its full name, such as `func.return`. With an unknown clause it reads like
    /// ``hivm.hir.load with `stride` ``, so that a match on names cannot take it for the plain op.
    pub fn name(self) -> &'m str {
        match &self.data().identity {
            Identity::Known(spec) => spec.name,
            Identity::Unknown(unknown) => &unknown.label,
        }
    }

    /// `Some` if the op table does not describe it.
    pub fn unknown(self) -> Option<&'m Unknown> {
        match &self.data().identity {
            Identity::Known(_) => None,
            Identity::Unknown(unknown) => Some(unknown),
        }
    }

    /// The text of an unknown op in custom form, from its name on.
    pub fn opaque_text(self) -> Option<String> {
        let unknown = self.unknown().filter(|unknown| unknown.is_opaque())?;
        let mut operands = self.operands();
        Some(unknown.pieces.iter().fold(unknown.name.clone(), |text, piece| {
            text + piece + &operands.next().map(|value| value.to_string()).unwrap_or_default()
        }))
    }

    /// Where it starts in the source.
    pub fn location(self) -> Location {
        self.data().location
    }

    /// The block that holds it.
    pub fn block(self) -> Option<Block<'m>> {
        self.data().parent.map(|id| self.module.block(id))
    }

    /// The op that holds it.
    pub fn parent(self) -> Option<Op<'m>> {
        self.block()?.region()?.op()
    }

    /// This op and all those inside it, in the order of the text.
    pub fn walk(self) -> impl Iterator<Item = Op<'m>> {
        self.walk_into(|_| true)
    }

    pub(super) fn walk_into(self, enter: fn(Op<'_>) -> bool) -> impl Iterator<Item = Op<'m>> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let op = stack.pop()?;
            if enter(op) {
                stack.extend(op.regions().flat_map(Region::blocks).flat_map(Block::ops).rev());
            }
            Some(op)
        })
    }

    /// All its operands, in the order of generic form.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        self.values(&self.data().operands)
    }

    /// The operands in a group, such as `src`.
    pub fn group(self, name: &str) -> impl ExactSizeIterator<Item = Value<'m>> + Clone + use<'m> {
        let position = self.spec().and_then(|s| s.operands.iter().position(|g| g.name == name));
        self.values(position.map_or(&[], |position| self.operand_ids(position)))
    }

    pub(crate) fn operand_ids(self, group: usize) -> &'m [ValueId] {
        let OpData { operands, segments, .. } = self.data();
        let start: usize = segments.iter().take(group).sum();
        segments.get(group).and_then(|size| operands.get(start..start + size)).unwrap_or_default()
    }

    /// The name of the group that holds the operand at this position.
    pub fn group_at(self, position: usize) -> Option<&'static str> {
        let groups = self.spec()?.operands.iter().zip(&self.data().segments);
        groups.flat_map(|(group, &size)| std::iter::repeat_n(group.name, size)).nth(position)
    }

    /// The first operand in a group.
    pub fn operand(self, name: &str) -> Option<Value<'m>> {
        self.group(name).next()
    }

    /// All its results.
    pub fn results(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        self.values(&self.data().results)
    }

    /// Its first result.
    pub fn result(self) -> Option<Value<'m>> {
        self.results().next()
    }

    /// All its regions.
    pub fn regions(self) -> impl ExactSizeIterator<Item = Region<'m>> + DoubleEndedIterator {
        self.data().regions.iter().map(move |&id| self.module.region(id))
    }

    /// A region by name: `body`, or `then` and `else`, or `before` and `after`.
    pub fn region(self, name: &str) -> Option<Region<'m>> {
        self.regions().nth(self.spec()?.regions.iter().position(|region| region.name == name)?)
    }

    /// The first block of a region.
    pub fn body(self, name: &str) -> Option<Block<'m>> {
        self.region(name)?.entry()
    }

    /// The blocks that it may branch to.
    pub fn successors(self) -> impl ExactSizeIterator<Item = Block<'m>> {
        self.data().successors.iter().map(move |&id| self.module.block(id))
    }

    /// The attributes that belong to the op, which generic form writes in `<{...}>`. For a known
    /// op, `operandSegmentSizes` is not among them: [`Op::group`] applies it.
    pub fn properties(self) -> &'m Dictionary {
        &self.data().properties
    }

    /// The other attributes, which passes attach as marks.
    pub fn attributes(self) -> &'m Dictionary {
        &self.data().attributes
    }

    /// A property or an attribute, or else the table's default for it.
    pub fn attr(self, name: &str) -> Option<&'m Attribute> {
        self.properties().get(name).or_else(|| self.attributes().get(name)).or_else(|| match &self
            .spec()?
            .attribute(name)?
            .fallback
        {
            Fallback::Filled(default) | Fallback::Implied(default) => Some(default),
            Fallback::Required | Fallback::Absent => None,
        })
    }

    /// Whether an attribute is a unit that is present, or is `true`.
    pub fn flag(self, name: &str) -> bool {
        self.attr(name).is_some_and(|a| *a == Attribute::Unit || a.as_bool() == Some(true))
    }

    /// An integer attribute.
    pub fn int(self, name: &str) -> Option<i64> {
        self.attr(name)?.as_int()
    }

    /// A dense array of integers, such as `broadcast`.
    pub fn ints(self, name: &str) -> Option<&'m [i64]> {
        self.attr(name)?.as_ints()
    }

    /// An array of arrays of integers, such as `reassociation`.
    pub fn int_lists(self, name: &str) -> Option<Vec<Vec<i64>>> {
        self.attr(name)?.as_int_lists()
    }

    /// A string, or the name in a symbol reference.
    pub fn string(self, name: &str) -> Option<&'m str> {
        self.attr(name)?.as_str()
    }

    /// An affine map.
    pub fn map(self, name: &str) -> Option<&'m AffineMap> {
        self.attr(name)?.as_map()
    }

    /// The case of an enum as custom form spells it, such as `PIPE_V`, or `slt` for a `predicate`.
    pub fn case(self, name: &str) -> Option<&'m str> {
        let attribute = self.attr(name)?;
        attribute.as_case().or_else(|| match self.spec()?.attribute(name)?.kind {
            AttributeKind::Keyword(keywords) => keywords.word(attribute),
            _ => None,
        })
    }

    /// The cases in an array of enums, such as `unit_flag_mode`.
    pub fn cases(self, name: &str) -> impl Iterator<Item = &'m str> + use<'m> {
        let items = self.attr(name).and_then(Attribute::as_array).unwrap_or_default();
        items.iter().filter_map(Attribute::as_case)
    }

    /// The list that `static_NAME` and the operands `NAME` make together: `offsets`, `sizes`,
    /// `strides`, `output_shape`, `low` or `high`.
    pub fn mixed(self, name: &str) -> Option<Vec<Mixed<'m>>> {
        let mut operands = self.group(name);
        let entry = |&number: &i64| match number {
            DYNAMIC => operands.next().map(Mixed::Dynamic),
            _ => Some(Mixed::Static(number)),
        };
        let mut properties = self.properties().iter();
        let (_, numbers) = properties.find(|(key, _)| key.strip_prefix("static_") == Some(name))?;
        numbers.as_ints()?.iter().map(entry).collect()
    }

    /// The `event_id` or `flag_id` of a sync op. `EVENT_ID3` is 3.
    pub fn sync_id(self) -> Option<Mixed<'m>> {
        let dynamic = self.operand("dynamic_event_id").or_else(|| self.operand("dynamic_flag_id"));
        let event = || self.case("static_event_id")?.strip_prefix("EVENT_ID")?.parse().ok();
        let flag = || self.int("static_flag_id").or_else(|| self.int("flag_id"));
        dynamic.map(Mixed::Dynamic).or_else(|| event().or_else(flag).map(Mixed::Static))
    }

    /// The type of a function.
    pub fn function_type(self) -> Option<&'m FunctionType> {
        match self.attr("function_type")? {
            Attribute::Type(Type::Function(function)) => Some(function),
            _ => None,
        }
    }

    /// An attribute on an argument of a function, such as `hacc.arg_type`.
    pub fn argument_attr(self, position: usize, name: &str) -> Option<&'m Attribute> {
        self.attr("arg_attrs")?.as_array()?.get(position)?.as_dictionary()?.get(name)
    }
}

impl fmt::Debug for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name(), self.location())
    }
}
