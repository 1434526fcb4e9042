//! Text that is kept without being understood: opaque ops, and the bodies of dialect attributes.
//!
//! What is kept stands alone, since aliases are expanded and comments dropped.

use super::cursor::{is_name_byte, is_word_byte, prefix};
use super::draft::Resolved;
use super::operation::full_name;
use super::types::starts_type;
use super::{Parser, Result, fail};
use crate::ir::{Dictionary, Identity, Type, Unknown};

/// The closing brackets that are still due, innermost last.
#[derive(Default)]
struct Brackets(Vec<u8>);

impl Brackets {
    /// Notes a token. `<` and `>` may be comparisons, so they count only among themselves, and
    /// only if `angles`. Returns false for a bracket that closes the wrong thing.
    fn note(&mut self, token: &str, angles: bool) -> bool {
        let angles = angles && matches!(self.0.last(), None | Some(b'>'));
        match token {
            "(" => self.0.push(b')'),
            "[" => self.0.push(b']'),
            "{" => self.0.push(b'}'),
            "<" if angles => self.0.push(b'>'),
            ">" if !angles => {}
            ")" | "]" | "}" | ">" => return self.0.pop() == token.bytes().next(),
            _ => {}
        }
        true
    }
}

/// Whether text has, outside its strings, what the text of an op would not keep as it is.
fn has_op_syntax(text: &str) -> bool {
    let text = text.replace("\\\\", "").replace("\\\"", "");
    text.split('"').step_by(2).any(|part| {
        let mut words = part.split(|c: char| !c.is_ascii() || !is_word_byte(c as u8));
        part.contains(['%', '^']) || words.any(|word| word == "loc")
    })
}

impl<'s> Parser<'s> {
    /// Whether the next word could start a clause of an op, being no op, type or location.
    pub(super) fn at_clause(&self) -> bool {
        let word = self.peek_word();
        !(word.is_empty() || word == "loc" || full_name(word).is_some() || starts_type(word))
    }

    /// Fails in a way that lets an unknown clause make the op opaque.
    pub(super) fn expected_in_op<T>(&self, what: &str) -> Result<T> {
        self.expected(what).map_err(|mut failure| {
            failure.at_clause = self.at_clause();
            failure
        })
    }

    pub(super) fn expect_in_op(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected_in_op(&format!("`{token}`")) }
    }

    pub(super) fn skip_location(&mut self) -> Result<()> {
        if self.eat("loc") { self.bracketed("(").map(drop) } else { Ok(()) }
    }

    /// The text from the bracket `open` through its match, on one line.
    pub(super) fn bracketed(&mut self, open: &str) -> Result<String> {
        let start = self.offset;
        if !self.at(open) {
            return self.expected(&format!("`{open}`"));
        }
        let mut text = String::new();
        let mut brackets = Brackets::default();
        while self.peek().is_some() {
            self.copy_token(&mut text, &mut brackets, true)?;
            if brackets.0.is_empty() {
                return Ok(text);
            } else if self.offset > self.consumed {
                text.push(' ');
            }
        }
        fail(start, format!("this `{open}` is never closed"))
    }

    fn copy_token(&mut self, text: &mut String, open: &mut Brackets, angles: bool) -> Result<()> {
        let start = self.offset;
        let rest = self.rest();
        let token = match rest.chars().next().unwrap_or(' ') {
            '"' => self.quoted()?,
            '#' | '!' => self.advance(1 + self.name_length()),
            '-' if rest.starts_with("->") => self.advance(2),
            first => self.advance(prefix(rest, is_word_byte).len().max(first.len_utf8())),
        };
        if !open.note(token, angles) {
            return fail(start, format!("this `{token}` closes no bracket"));
        }
        let may_be_alias = token.starts_with(['#', '!']) && !rest[token.len()..].starts_with('<');
        match if may_be_alias { self.expand_alias(token, start)? } else { None } {
            Some(value) if !angles && has_op_syntax(&value.to_string()) => {
                return fail(
                    start,
                    format!(
                        "`{token}` holds a value, a block or a location, so an unknown op cannot use it"
                    ),
                );
            }
            Some(value) => {
                // The space keeps the expansion from joining the token before it.
                let apart = text.ends_with([' ', '(', '[', '<']);
                *text += &format!("{}{value}", if apart { "" } else { " " });
            }
            None => *text += token,
        }
        Ok(())
    }

    /// Whether what is next can only be the start of an op, a block or an alias.
    pub(super) fn at_statement(&mut self) -> bool {
        self.look_ahead(|parser| match parser.peek() {
            Some(b'%') => parser.result_names().is_ok(),
            Some(b'"') => parser.quoted().is_ok() && parser.at("("),
            Some(b'#' | b'!') => parser.sigil_name().is_ok() && parser.at("="),
            Some(b'^') => !parser.at_successor(),
            _ => full_name(parser.peek_word()).is_some(),
        })
    }

    /// Whether a `^name` is being used, not defined.
    fn at_successor(&mut self) -> bool {
        self.sigil_name().is_err() || self.at("(") && self.bracketed("(").is_err() || !self.at(":")
    }

    /// The rest of an op that the table does not describe. It ends outside all brackets, at a `}`
    /// or at a line that starts a statement.
    pub(super) fn opaque(&mut self, name: &str, clause: Option<&str>) -> Result<Resolved> {
        let start = self.consumed;
        let mut pieces = Vec::new();
        let mut mentions = Vec::new();
        let mut text = String::new();
        let mut brackets = Brackets::default();
        let mut after_location = false;
        while let Some(next) = self.peek() {
            let gap = &self.text[self.consumed..self.offset];
            let new_line = gap.rsplit_once('\n').map(|(_, indent)| indent);
            let outside = brackets.0.is_empty();
            let may_end = new_line.is_some() && !text.ends_with(',');
            if outside && (next == b'}' || may_end && self.at_statement()) {
                break;
            }
            if self.look_ahead(|parser| parser.eat("loc") && parser.at("(")) {
                self.skip_location()?;
                after_location = true;
                continue;
            }
            // Neither a dropped location nor a value's new name may join two tokens.
            let could_join = text.is_empty() && (is_name_byte(next) || next == b'#')
                || after_location && !matches!(next, b',' | b')');
            match new_line {
                Some(indent) if !outside => text += &format!("\n{indent}"),
                _ if could_join || !gap.is_empty() => text.push(' '),
                _ => {}
            }
            after_location = false;
            if next == b'%' {
                mentions.push(self.mention()?);
                pieces.push(std::mem::take(&mut text));
            } else if next == b'^' && brackets.0.first() != Some(&b'}') {
                return fail(self.offset, format!("`{name}` is not known, so it cannot branch"));
            } else {
                self.copy_token(&mut text, &mut brackets, false)?;
            }
        }
        if !brackets.0.is_empty() {
            return fail(start, format!("a bracket in `{name}` is never closed"));
        }
        pieces.push(text);

        // With a region, the op may define values of its own. Those stay in its text.
        let may_define = pieces.iter().any(|piece| piece.contains('{'));
        let mut pieces = pieces.into_iter();
        let mut kept = Vec::new();
        let mut operands = Vec::new();
        let mut text = pieces.next().unwrap_or_default();
        for (mention, after) in mentions.into_iter().zip(pieces) {
            if may_define && !self.scope.is_defined(mention) {
                text += &(mention.spelling() + &after);
            } else {
                operands.push(self.resolve(mention, &Type::Unknown)?);
                kept.push(std::mem::replace(&mut text, after));
            }
        }
        kept.push(text);
        Ok(Resolved {
            identity: Identity::Unknown(Box::new(Unknown::new(name, clause, kept))),
            operands,
            segments: Vec::new(),
            result_types: None,
            properties: Dictionary::default(),
            attributes: Dictionary::default(),
            regions: Vec::new(),
            successors: Vec::new(),
        })
    }
}
