//! The custom syntax of a regular op, as a list of elements that can be parsed or printed.

use super::compile::slot;
use super::{OpSpec, Slot};

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// Whether the printer puts a space before it.
    pub spaced: bool,
    pub element: Element,
}

/// The numbers are positions among the op's operand groups or attributes.
#[derive(Clone, Debug)]
pub(crate) enum Element {
    Literal(&'static str),
    Operands(usize),
    Attribute(usize),
    Types(Slot),
    /// Every attribute that no other element spells.
    Dictionary,
    /// `(operand types) -> result types`.
    Signature,
    /// `[%a, 4]`.
    Mixed {
        operands: usize,
        numbers: usize,
    },
    /// An operand or an attribute, never both.
    Either {
        operand: usize,
        attribute: usize,
    },
    /// `(%dims)[%symbols]`.
    MapInputs {
        operands: usize,
        map: usize,
    },
    /// `^block(%a : type)`.
    Successor(usize),
    /// Present when its first operand group, type list or attribute is.
    Optional(Vec<Piece>),
}

impl Piece {
    /// The elements of `pieces`, with those inside optional parts.
    pub fn flatten(pieces: &[Piece]) -> impl Iterator<Item = &Element> {
        let inner = pieces.iter().flat_map(|piece| match &piece.element {
            Element::Optional(inner) => inner.as_slice(),
            _ => std::slice::from_ref(piece),
        });
        inner.map(|piece| &piece.element)
    }
}

pub(super) fn compile(spec: &OpSpec, mut text: &'static str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut optional_from = None;
    let mut spaced = false;
    while let Some(first) = text.chars().next() {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let length = match first {
            '-' => "->".len(),
            '$' | '@' => text[1..].find(|c| !is_word(c)).map_or(text.len(), |end| end + 1),
            _ => text.find(|c| !is_word(c)).unwrap_or(text.len()).max(1),
        };
        let token;
        (token, text) = text.split_at(length);
        let mut push = |element, spaced| pieces.push(Piece { spaced, element });
        match first {
            ' ' | '\n' => {
                spaced = true;
                continue;
            }
            '{' => {
                optional_from = Some(pieces.len());
                continue;
            }
            '}' => {
                let inner = pieces.split_off(optional_from.take().expect("a `{` in the op table"));
                pieces.push(Piece { spaced: false, element: Element::Optional(inner) });
            }
            '$' => match slot(spec, &token[1..]) {
                Slot::Attribute(position) => push(Element::Attribute(position), spaced),
                _ => push(Element::Operands(position(spec, &token[1..])), spaced),
            },
            '@' => {
                let mut name = "";
                if !matches!(token, "@attrs" | "@signature") {
                    (name, text) = text[1..].split_once(')').expect("a `)` in the op table");
                }
                if token == "@typed" {
                    push(Element::Operands(position(spec, name)), spaced);
                    push(Element::Literal(":"), true);
                    spaced = true;
                }
                push(directive(spec, token, name), spaced);
            }
            _ => push(Element::Literal(token), spaced),
        }
        spaced = false;
    }
    pieces
}

fn position(spec: &OpSpec, name: &str) -> usize {
    let (Slot::Operand(position) | Slot::Result(position) | Slot::Attribute(position)) =
        slot(spec, name);
    position
}

fn directive(spec: &OpSpec, directive: &str, name: &str) -> Element {
    let prefixed = |prefix: &str| position(spec, &format!("{prefix}{name}"));
    match directive {
        "@attrs" => Element::Dictionary,
        "@signature" => Element::Signature,
        "@type" | "@typed" => Element::Types(slot(spec, name)),
        "@mixed" => Element::Mixed { operands: prefixed(""), numbers: prefixed("static_") },
        "@either" => {
            Element::Either { operand: prefixed("dynamic_"), attribute: prefixed("static_") }
        }
        "@inputs" => Element::MapInputs { operands: prefixed(""), map: position(spec, "map") },
        "@successor" => Element::Successor(prefixed("")),
        _ => panic!("the op table gives {} the unknown directive `{directive}`", spec.name),
    }
}
