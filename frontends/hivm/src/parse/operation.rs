//! One op: its results, the choice of form, and generic form.

use super::attributes::{Entries, dictionary};
use super::cursor::leading_word;
use super::draft::{Draft, Resolved, check_type_count, properties_and_attributes};
use super::scope::Mention;
use super::{Failure, Parser, Result, fail};
use crate::ir::{Identity, Location, OpData, OpId, Owner, Type, Unknown, ValueData};
use crate::limits;
use crate::ops::{self, Element, OpSpec, Piece, SEGMENT_SIZES, Syntax, Trait};

/// `%name`, or `%name:2`.
type ResultName<'s> = (Mention<'s>, usize);

/// The op that a word names in custom form, if it has the look of one.
pub(super) fn full_name(word: &str) -> Option<&str> {
    match word {
        "module" => Some("builtin.module"),
        "return" => Some("func.return"),
        "call" => Some("func.call"),
        _ => word.contains('.').then_some(word),
    }
}

impl<'s> Parser<'s> {
    pub(super) fn spec_of(&self, op: OpId) -> Option<&'static OpSpec> {
        match self.arenas[op].identity {
            Identity::Known(spec) => Some(spec),
            Identity::Unknown(_) => None,
        }
    }

    pub(super) fn operation(&mut self) -> Result<OpId> {
        let start = self.offset;
        let location = self.locate(self.offset);
        let names = if self.at("%") { self.result_names()? } else { Vec::new() };
        let op = if self.at("\"") { self.generic()? } else { self.custom()? };
        self.skip_location()?;
        self.add_op(op, &names, start, location)
    }

    /// `%a, %b:2 =`.
    pub(super) fn result_names(&mut self) -> Result<Vec<ResultName<'s>>> {
        let names = self.separated(|parser| {
            let name = parser.new_name()?;
            let count = if parser.eat(":") { parser.int64()? } else { 1 };
            match usize::try_from(count) {
                Ok(count @ 1..=limits::VALUES) => Ok((name, count)),
                _ => fail(name.offset, format!("a name cannot stand for {count} results")),
            }
        })?;
        self.expect("=").map(|()| names)
    }

    pub(super) fn add_op(
        &mut self,
        op: Resolved,
        names: &[ResultName<'s>],
        start: usize,
        location: Location,
    ) -> Result<OpId> {
        if self.arenas.ops.len() >= limits::OPS {
            return fail(start, format!("the module has over {} ops", limits::OPS));
        }
        let named = names.iter().fold(0_usize, |sum, (_, count)| sum.saturating_add(*count));
        let count = op.result_types.as_ref().map_or(named, Vec::len);
        if named != count && named != 0 {
            return fail(start, format!("{named} results are named, but the op has {count}"));
        }
        let id = self.arenas.add_op(OpData {
            identity: op.identity,
            location,
            operands: op.operands,
            segments: op.segments,
            results: Vec::new(),
            properties: op.properties,
            attributes: op.attributes,
            regions: Vec::new(),
            successors: op.successors,
            parent: None,
        });
        op.regions.iter().for_each(|&region| self.arenas[region].parent = Some(id));
        self.arenas[id].regions = op.regions;
        let mut types = op.result_types.into_iter().flatten();
        let owner = Owner::Op(id);
        for &(mut name, count) in names {
            for number in 0..count {
                name.key.1 = number;
                let ty = types.next().unwrap_or(Type::Unknown);
                let value = self.define(name, count > 1, ty, owner)?;
                self.arenas[id].results.push(value);
            }
        }
        for ty in types {
            let unnamed =
                self.add_value(ValueData { ty, name: String::new(), owner: Some(owner) })?;
            self.arenas[id].results.push(unnamed);
        }
        Ok(id)
    }

    fn custom(&mut self) -> Result<Resolved> {
        let start = self.offset;
        let word = self.peek_word();
        let Some(name) = full_name(word) else { return self.expected("an op") };
        self.advance(word.len());
        let Some(spec) = ops::lookup(name) else { return self.opaque(name, None) };

        let after_name = (self.offset, self.consumed);
        let regions = self.arenas.regions.len();
        let mut draft = Draft::new(spec, start);
        let failure = match self.custom_syntax(&mut draft) {
            Ok(()) => return self.resolve_draft(draft),
            Err(failure) => failure,
        };
        // Going back over a region would take exponential time, and would define values twice.
        let clause = leading_word(&self.text[failure.offset..]);
        let untouched = self.arenas.regions.len() == regions && self.offset == failure.offset;
        if !failure.at_clause || !untouched || spells(spec, clause) {
            return Err(Box::new(Failure { at_clause: false, ..*failure }));
        }
        (self.offset, self.consumed) = after_name;
        let opaque = self.opaque(name, Some(clause))?;
        if self.consumed > failure.offset {
            Ok(opaque)
        } else {
            fail(failure.offset, failure.cause)
        }
    }

    fn custom_syntax(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        let spec = draft.spec;
        match &spec.syntax {
            Syntax::Template(pieces) => self.template(pieces, draft)?,
            Syntax::Irregular(irregular) => self.irregular(*irregular, draft)?,
        }
        if self.at_clause() {
            return self.expected_in_op(&format!("the end of `{}`", spec.name));
        }
        if spec.has(Trait::ImpliedBody) {
            self.add_implied_body(draft)?;
        }
        Ok(())
    }

    fn generic(&mut self) -> Result<Resolved> {
        let start = self.offset;
        let name = self.string()?;
        if name.is_empty() {
            return fail(start, "an op needs a name");
        }
        let spec = ops::lookup(&name);
        let mentions = self.list(["(", ")"], Self::mention)?;
        let successor = |parser: &mut Self| parser.label().map(|(_, block)| block);
        let successors = if self.at("[") { self.list(["[", "]"], successor)? } else { Vec::new() };
        let mut properties = Vec::new();
        if self.eat("<") {
            properties = self.entries()?;
            self.expect(">")?;
        }
        let isolated = spec.is_some_and(|spec| spec.has(Trait::Isolated));
        let region = |parser: &mut Self| parser.region(Vec::new(), isolated);
        let regions = if self.at("(") { self.list(["(", ")"], region)? } else { Vec::new() };
        let attributes = self.optional_entries()?;
        self.expect(":")?;
        let types_start = self.offset;
        let signature = self.signature()?;
        check_type_count(mentions.len(), signature.inputs.len(), types_start)?;
        let typed = mentions.into_iter().zip(&signature.inputs);
        let operands: Vec<_> = typed.map(|(m, ty)| self.resolve(m, ty)).collect::<Result<_>>()?;

        let undeclared = spec.and_then(|spec| undeclared_property(spec, &properties));
        let (identity, segments, (properties, attributes)) = match (spec, undeclared) {
            (Some(spec), None) => {
                properties.extend(attributes);
                let segments = take_segments(spec, &mut properties, operands.len(), start)?;
                let sorted = properties_and_attributes(spec, properties, start)?;
                (Identity::Known(spec), segments, sorted)
            }
            _ => {
                let unknown = Box::new(Unknown::new(&name, undeclared, Vec::new()));
                let sorted = (dictionary(properties, start)?, dictionary(attributes, start)?);
                (Identity::Unknown(unknown), Vec::new(), sorted)
            }
        };
        let result_types = Some(signature.results);
        Ok(Resolved {
            identity,
            operands,
            segments,
            result_types,
            properties,
            attributes,
            regions,
            successors,
        })
    }
}

/// Whether the op's template has this word. If so it is misplaced, not unknown.
fn spells(spec: &OpSpec, word: &str) -> bool {
    let Syntax::Template(pieces) = &spec.syntax else { return false };
    Piece::flatten(pieces).any(|element| matches!(element, Element::Literal(l) if *l == word))
}

fn undeclared_property<'e>(spec: &OpSpec, properties: &'e Entries) -> Option<&'e str> {
    let is_declared =
        |name: &str| spec.attribute(name).is_some() || name == SEGMENT_SIZES && spec.is_segmented();
    properties.iter().map(|(name, _)| name.as_str()).filter(|name| !is_declared(name)).min()
}

/// The size of each operand group. The verifier checks that they suit the groups and add up.
fn take_segments(
    spec: &OpSpec,
    entries: &mut Entries,
    operands: usize,
    offset: usize,
) -> Result<Vec<usize>> {
    let groups = spec.operands.len();
    if !spec.is_segmented() {
        let varying = spec.operands.iter().filter(|group| group.varies).count();
        let share = operands.saturating_sub(groups - varying) / varying.max(1);
        return Ok(spec
            .operands
            .iter()
            .map(|group| if group.varies { share } else { 1 })
            .collect());
    }
    let given: Entries = entries.extract_if(.., |(name, _)| name == SEGMENT_SIZES).collect();
    let size = |&size: &i64| u32::try_from(size).ok().map(|size| size as usize);
    let sizes = (dictionary(given, offset)?.get(SEGMENT_SIZES))
        .and_then(|sizes| sizes.as_ints()?.iter().map(size).collect::<Option<Vec<_>>>());
    match sizes {
        Some(sizes) if sizes.len() == groups => Ok(sizes),
        _ => fail(offset, format!("`{}` needs `{SEGMENT_SIZES}` with {groups} sizes", spec.name)),
    }
}
