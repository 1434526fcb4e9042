//! Custom form, as a template describes it.

use super::values::untyped;
use super::{Commas, Printer, types};
use crate::ir::{Attribute, Mixed, Op, Value};
use crate::ops::{AttributeKind, Element, OpSpec, Piece, Slot};
use crate::verify::slot_values;

pub(super) fn spells_every_operand(op: Op<'_>, pieces: &[Piece]) -> bool {
    let is_spelled = |group: usize| {
        Piece::flatten(pieces).any(|element| match *element {
            Element::Operands(spelled)
            | Element::Successor(spelled)
            | Element::Either { operand: spelled, .. }
            | Element::Mixed { operands: spelled, .. }
            | Element::MapInputs { operands: spelled, .. } => spelled == group,
            _ => false,
        })
    };
    op.data().segments.iter().enumerate().all(|(group, &size)| size == 0 || is_spelled(group))
}

/// Whether an optional part is printed.
fn is_present(op: Op<'_>, spec: &OpSpec, pieces: &[Piece]) -> bool {
    let anchor = pieces.iter().find_map(|piece| match piece.element {
        Element::Operands(group) => Some(!op.operand_ids(group).is_empty()),
        Element::Types(slot) => Some(slot_values(op, slot).len() > 0),
        Element::Attribute(position) => {
            let declared = &spec.attributes[position];
            Some(op.properties().get(declared.name).is_some_and(|a| !declared.is_filled_with(a)))
        }
        _ => None,
    });
    anchor.unwrap_or(true)
}

impl Printer {
    pub(super) fn template(&mut self, op: Op<'_>, spec: &OpSpec, pieces: &[Piece]) {
        let spelled = Piece::flatten(pieces).filter_map(|element| match *element {
            Element::Attribute(position)
            | Element::Either { attribute: position, .. }
            | Element::Mixed { numbers: position, .. } => Some(spec.attributes[position].name),
            _ => None,
        });
        self.pieces(op, spec, pieces, &spelled.collect::<Vec<_>>());
    }

    fn pieces(&mut self, op: Op<'_>, spec: &OpSpec, pieces: &[Piece], spelled: &[&str]) {
        for piece in pieces {
            let before = self.text.len();
            self.text += if piece.spaced { " " } else { "" };
            let start = self.text.len();
            self.element(op, spec, &piece.element, spelled);
            if self.text.len() == start {
                self.text.truncate(before);
            }
        }
    }

    fn element<'m>(&mut self, op: Op<'m>, spec: &OpSpec, element: &Element, spelled: &[&str]) {
        let operands = |group| slot_values(op, Slot::Operand(group));
        match *element {
            Element::Literal(token) => self.text += token,
            Element::Operands(group) => self.values(operands(group)),
            Element::Attribute(position) => {
                let declared = &spec.attributes[position];
                if let Some(value) = op.properties().get(declared.name) {
                    self.spelled_attribute(&declared.kind, value);
                }
            }
            Element::Types(slot) => write!(self, "{}", Commas(types(slot_values(op, slot)))),
            Element::Dictionary => self.other_attributes(op, "", spelled),
            Element::Signature => self.signature(op),
            Element::Mixed { operands, .. } => {
                self.text += "[";
                let entries = op.mixed(spec.operands[operands].name).unwrap_or_default();
                self.separated(entries.into_iter(), |printer, entry| match entry {
                    Mixed::Static(number) => write!(printer, "{number}"),
                    Mixed::Dynamic(value) => printer.value(value),
                });
                self.text += "]";
            }
            Element::Either { operand, attribute } => {
                self.values(operands(operand));
                self.element(op, spec, &Element::Attribute(attribute), spelled);
            }
            Element::MapInputs { operands: group, map } => {
                let dims = op.map(spec.attributes[map].name).map_or(0, |map| map.dims);
                let symbols: Vec<Value<'m>> = operands(group).skip(dims).collect();
                self.text += "(";
                self.values(operands(group).take(dims));
                self.text += ")";
                if !symbols.is_empty() {
                    self.text += "[";
                    self.values(symbols.into_iter());
                    self.text += "]";
                }
            }
            Element::Successor(group) => {
                let mut targets = op.successors().zip(&spec.successors);
                if let Some((block, _)) = targets.find(|(_, receives)| **receives == group) {
                    self.label(block);
                }
                if operands(group).len() > 0 {
                    self.text += "(";
                    self.typed_values(operands(group));
                    self.text += ")";
                }
            }
            Element::Optional(ref pieces) if is_present(op, spec, pieces) => {
                self.pieces(op, spec, pieces, spelled);
            }
            Element::Optional(_) => {}
        }
    }

    fn spelled_attribute(&mut self, kind: &AttributeKind, value: &Attribute) {
        match (kind, value) {
            (AttributeKind::Unit, _) => {}
            (AttributeKind::Integer(_), _) => write!(self, "{}", untyped(value)),
            (AttributeKind::Dims, Attribute::DenseArray(array)) => {
                write!(self, "[{}]", Commas(array.words.iter()));
            }
            (AttributeKind::BareMap, Attribute::Map(map)) => write!(self, "{map}"),
            (AttributeKind::Enum(_), Attribute::Enum { case, .. }) => write!(self, "<{case}>"),
            (AttributeKind::Keyword(keywords), _) => self.text.extend(keywords.word(value)),
            _ => write!(self, "{value}"),
        }
    }
}
