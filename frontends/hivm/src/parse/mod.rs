//! A recursive-descent parser that works on the text itself, with no separate tokens.
//!
//! It checks what the text alone can get wrong, such as a use with the wrong type. The verifier
//! checks the rest.

mod affine;
mod attributes;
mod cursor;
mod draft;
mod irregular;
mod linalg;
mod numbers;
mod opaque;
mod operation;
mod region;
mod scope;
mod template;
mod types;

use std::collections::HashMap;

use crate::ir::{Arenas, Attribute, BlockData, Location, Module, OpId};
use crate::{Error, limits};

type Result<T> = std::result::Result<T, Box<Failure>>;

struct Failure {
    offset: usize,
    cause: String,
    /// Whether the word at `offset` may start a clause that the op table lacks.
    at_clause: bool,
}

fn fail<T>(offset: usize, cause: impl Into<String>) -> Result<T> {
    Err(Box::new(Failure { offset, cause: cause.into(), at_clause: false }))
}

/// What `#name` or `!name` stands for. A type is held as [`Attribute::Type`].
struct Alias {
    value: Attribute,
    /// Its text with the aliases in it expanded.
    bytes: usize,
    height: usize,
}

struct Parser<'s> {
    text: &'s str,
    /// The start of the next token: spaces and comments have been skipped.
    offset: usize,
    /// The end of the last token.
    consumed: usize,
    /// The last offset that was located. It never decreases, which keeps locating linear.
    located: (usize, Location),
    arenas: Arenas,
    scope: scope::Scope<'s>,
    labels: region::Labels<'s>,
    aliases: HashMap<&'s str, Alias>,
    /// The bytes that uses of aliases have stood for so far.
    expanded: usize,
    region_depth: usize,
    attribute_depth: usize,
    /// The greatest `attribute_depth` since the alias being defined began.
    deepest: usize,
}

/// The string literal that a text starts with, and what follows it.
pub(crate) fn leading_string(text: &str) -> Option<(String, &str)> {
    let mut parser = Parser::new(text, 1);
    let string = parser.string().ok()?;
    Some((string, &text[parser.consumed..]))
}

/// Parses one section of a file, without verifying it.
pub(crate) fn module(text: &str, first_line: u32) -> std::result::Result<Module, Error> {
    let mut parser = Parser::new(text, first_line);
    match parser.top_level() {
        Ok(top) => Ok(Module { arenas: parser.arenas, top, symbols: Default::default() }),
        Err(failure) => Err(Error::at_offset(text, first_line, failure.offset, failure.cause)),
    }
}

/// Parses an attribute that is written in the op table.
pub(crate) fn table_attribute(text: &'static str) -> Attribute {
    let parsed = Parser::new(text, 1).attribute();
    parsed.unwrap_or_else(|failure| panic!("`{text}` in the op table: {}", failure.cause))
}

impl<'s> Parser<'s> {
    fn new(text: &'s str, first_line: u32) -> Self {
        let mut parser = Self {
            text,
            offset: 0,
            consumed: 0,
            located: (0, Location { line: first_line, column: 1 }),
            arenas: Arenas::default(),
            scope: scope::Scope::default(),
            labels: region::Labels::default(),
            aliases: HashMap::new(),
            expanded: 0,
            region_depth: 0,
            attribute_depth: 0,
            deepest: 0,
        };
        parser.advance(0);
        parser
    }

    fn top_level(&mut self) -> Result<OpId> {
        let start = self.offset;
        let location = self.locate(self.offset);
        let mut ops = Vec::new();
        while let Some(next) = self.peek() {
            if matches!(next, b'#' | b'!') {
                self.alias_definition()?;
            } else if self.at("{-#") {
                return fail(self.offset, "resources in `{-# ... #-}` are not supported");
            } else {
                ops.push(self.operation()?);
            }
        }
        self.check_values_defined()?;
        self.check_labels_defined()?;
        match ops[..] {
            [] => fail(start, "the input holds no op"),
            [only] if self.spec_of(only).is_some_and(|s| s.name == "builtin.module") => Ok(only),
            _ => {
                let block = self.arenas.add_block(BlockData::default());
                ops.into_iter().for_each(|op| self.append(block, op));
                let mut module = self.draft_of("builtin.module");
                module.regions.push(self.add_region(vec![block]));
                let module = self.resolve_draft(module)?;
                self.add_op(module, &[], start, location)
            }
        }
    }

    fn alias_definition(&mut self) -> Result<()> {
        let start = self.offset;
        let name = self.sigil_name()?;
        self.expect("=")?;
        if self.at("loc") {
            return self.skip_location();
        }
        let from = self.offset;
        let expanded = self.expanded;
        self.deepest = 0;
        let is_type = name.starts_with('!');
        let value = if is_type { Attribute::Type(self.ty()?) } else { self.attribute()? };
        let bytes = self.consumed - from + self.expanded - expanded;
        match self.aliases.insert(name, Alias { value, bytes, height: self.deepest }) {
            Some(_) => fail(start, format!("the alias `{name}` is defined twice")),
            None => Ok(()),
        }
    }

    /// The value of an alias, which is charged to the limits as if it were written out.
    fn expand_alias(&mut self, name: &str, offset: usize) -> Result<Option<Attribute>> {
        let Some(alias) = self.aliases.get(name) else { return Ok(None) };
        let value = alias.value.clone();
        let depth = self.attribute_depth + alias.height;
        self.expanded = self.expanded.saturating_add(alias.bytes);
        if self.expanded / limits::ALIAS_EXPANSION > self.text.len() {
            let limit = limits::ALIAS_EXPANSION;
            return fail(offset, format!("aliases expand to over {limit} times the module's size"));
        }
        self.reach_depth(depth, offset)?;
        Ok(Some(value))
    }

    fn reach_depth(&mut self, depth: usize, offset: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > limits::ATTRIBUTE_DEPTH {
            let limit = limits::ATTRIBUTE_DEPTH;
            return fail(offset, format!("types and attributes nest more than {limit} deep"));
        }
        Ok(())
    }

    /// Parses the inside of a type or an attribute that holds others.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach_depth(self.attribute_depth + 1, self.offset)?;
        self.attribute_depth += 1;
        let parsed = parse(self);
        self.attribute_depth -= 1;
        parsed
    }
}
