//! Custom form, as a template describes it.

use super::attributes::dialect_attribute;
use super::draft::Draft;
use super::{Parser, Result, fail};
use crate::ir::{Attribute, DYNAMIC, Type};
use crate::ops::{AttributeKind, Element, Piece, Slot};

impl<'s> Parser<'s> {
    pub(super) fn template(&mut self, pieces: &[Piece], draft: &mut Draft<'s>) -> Result<()> {
        pieces.iter().try_for_each(|piece| self.element(&piece.element, draft))
    }

    fn element(&mut self, element: &Element, draft: &mut Draft<'s>) -> Result<()> {
        let spec = draft.spec;
        let start = self.offset;
        match *element {
            Element::Literal(token) => self.expect_in_op(token)?,
            Element::Operands(group) if spec.operands[group].max == 1 => {
                draft.operands[group].push(self.mention()?);
            }
            Element::Operands(group) => draft.operands[group] = self.mentions()?,
            Element::Attribute(position) => {
                let attribute = &spec.attributes[position];
                draft.set(attribute.name, self.spelled_attribute(&attribute.kind)?);
            }
            Element::Types(Slot::Operand(group)) => self.group_types(group, draft)?,
            Element::Types(Slot::Result(group)) if spec.results[group].max == 1 => {
                draft.result_types[group].push(self.ty()?);
            }
            Element::Types(Slot::Result(group)) => {
                let listed = self.at("(");
                draft.result_types[group] =
                    if listed { self.type_list()? } else { self.separated(Self::ty)? };
            }
            Element::Types(Slot::Attribute(_)) => {}
            Element::Dictionary => draft.attributes.extend(self.optional_entries()?),
            Element::Signature => {
                let signature = self.signature()?;
                draft.type_operands(signature.inputs, start)?;
                draft.result_types[0] = signature.results;
            }
            Element::Mixed { operands, numbers } => {
                let entries = self.list(["[", "]"], |parser| {
                    if !parser.at("%") {
                        return parser.int64();
                    }
                    draft.operands[operands].push(parser.mention()?);
                    Ok(DYNAMIC)
                })?;
                draft.set(spec.attributes[numbers].name, Attribute::dims(entries));
            }
            Element::Either { operand, .. } if self.at("%") => {
                self.element(&Element::Operands(operand), draft)?;
            }
            Element::Either { attribute, .. } => {
                self.element(&Element::Attribute(attribute), draft)?;
            }
            Element::MapInputs { operands, map } => {
                let mut inputs = self.list(["(", ")"], Self::mention)?;
                let map = draft.get(spec.attributes[map].name).and_then(Attribute::as_map);
                if let Some(map) = map.filter(|map| map.dims != inputs.len()) {
                    let dims = map.dims;
                    let given = inputs.len();
                    return fail(start, format!("the map has {dims} dimensions, not {given}"));
                }
                if self.at("[") {
                    inputs.extend(self.list(["[", "]"], Self::mention)?);
                }
                draft.operands[operands] = inputs;
            }
            Element::Successor(group) => {
                draft.successors.push(self.label()?.1);
                if self.eat("(") {
                    draft.operands[group] = self.mentions()?;
                    self.expect(":")?;
                    self.group_types(group, draft)?;
                    self.expect(")")?;
                }
            }
            Element::Optional(ref pieces) => {
                if pieces.first().is_some_and(|first| self.at_element(&first.element, draft)) {
                    self.template(pieces, draft)?;
                }
            }
        }
        Ok(())
    }

    /// One type for each operand that the group has.
    pub(super) fn group_types(&mut self, group: usize, draft: &mut Draft<'s>) -> Result<()> {
        for position in 0..draft.operands[group].len() {
            if position > 0 && !self.eat(",") {
                return self.expected("`,` and a type for each operand");
            }
            draft.operand_types[group].push(self.ty()?);
        }
        Ok(())
    }

    /// Whether the optional part that starts with `element` is present.
    fn at_element(&mut self, element: &Element, draft: &Draft<'s>) -> bool {
        match *element {
            Element::Literal(token) => self.at(token),
            Element::Operands(_) => self.at("%") && !self.at_statement(),
            Element::Attribute(position) => matches!(
                draft.spec.attributes[position].kind,
                AttributeKind::Keyword(keywords) if keywords.attribute(self.peek_word()).is_some()
            ),
            _ => false,
        }
    }

    /// An attribute in the short spelling of its kind.
    pub(super) fn spelled_attribute(&mut self, kind: &AttributeKind) -> Result<Attribute> {
        match kind {
            AttributeKind::Unit => Ok(Attribute::Unit),
            AttributeKind::Integer(ty) => Ok(Attribute::scalar(ty, self.number_word(ty)?)),
            AttributeKind::Dims => {
                Ok(Attribute::dims(self.list(["[", "]"], |parser| parser.number_word(&Type::I64))?))
            }
            AttributeKind::BareMap => self.affine_map(),
            AttributeKind::Enum(enumeration) if self.at("<") => {
                Ok(dialect_attribute(enumeration.kind, &self.bracketed("<")?))
            }
            AttributeKind::Keyword(keywords) => match keywords.attribute(self.peek_word()) {
                Some(attribute) => self.word("a keyword").map(|_| attribute),
                None => self.expected(&format!("one of {}", keywords.words.replace(' ', ", "))),
            },
            _ => self.attribute(),
        }
    }
}
