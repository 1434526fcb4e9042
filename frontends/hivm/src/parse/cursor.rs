//! Tokens: words, punctuation, names and strings.

use super::{Parser, Result, fail};
use crate::ir::Location;

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    is_word_byte(byte) || byte == b'-'
}

/// The longest start of `text` whose bytes pass `test`, which must pass only ASCII.
pub(super) fn prefix(text: &str, test: impl Fn(u8) -> bool) -> &str {
    &text[..text.bytes().position(|byte| !test(byte)).unwrap_or(text.len())]
}

/// The bare identifier that `text` starts with, or nothing.
pub(super) fn leading_word(text: &str) -> &str {
    let starts = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts { prefix(text, is_word_byte) } else { "" }
}

impl<'s> Parser<'s> {
    pub(super) fn rest(&self) -> &'s str {
        &self.text[self.offset..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    /// Takes a token of `length` bytes, and skips the spaces and comments after it.
    pub(super) fn advance(&mut self, length: usize) -> &'s str {
        let token = &self.rest()[..length];
        self.consumed = self.offset + length;
        let mut rest = self.text[self.consumed..].trim_ascii_start();
        while rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_ascii_start();
        }
        self.offset = self.text.len() - rest.len();
        token
    }

    /// Runs `look` and then returns to where it began.
    pub(super) fn look_ahead<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.offset, self.consumed);
        let seen = look(self);
        (self.offset, self.consumed) = saved;
        seen
    }

    pub(super) fn locate(&mut self, offset: usize) -> Location {
        let (from, location) = self.located;
        if let Some(between) = self.text.get(from..offset) {
            self.located = (offset, location.after(between));
        }
        self.located.1
    }

    /// Whether `token` is next. A word must be a whole word.
    pub(super) fn at(&self, token: &str) -> bool {
        let ends_in_word = |text: &str| text.bytes().next_back().is_some_and(is_word_byte);
        self.rest().strip_prefix(token).is_some_and(|after| {
            !(ends_in_word(token) && after.bytes().next().is_some_and(is_word_byte))
        })
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub(super) fn expected<T>(&self, what: &str) -> Result<T> {
        let Some(first) = self.rest().chars().next() else {
            return fail(self.consumed, format!("expected {what}, but the text ends"));
        };
        let named = is_word_byte(self.rest().as_bytes()[0]) || "%^#!@".contains(first);
        let rest = if named { prefix(&self.rest()[1..], is_word_byte) } else { "" };
        fail(self.offset, format!("expected {what}, found `{first}{rest}`"))
    }

    pub(super) fn peek_word(&self) -> &'s str {
        leading_word(self.rest())
    }

    pub(super) fn word(&mut self, what: &str) -> Result<&'s str> {
        match self.peek_word().len() {
            0 => self.expected(what),
            length => Ok(self.advance(length)),
        }
    }

    /// The length of the name after the ASCII sigil that is next, such as `%` or `#`.
    pub(super) fn name_length(&self) -> usize {
        let after = &self.rest()[1..];
        match prefix(after, |byte| byte.is_ascii_digit()).len() {
            0 => prefix(after, is_name_byte).len(),
            digits => digits,
        }
    }

    /// The sigil that is next, and the name after it.
    pub(super) fn sigil_name(&mut self) -> Result<&'s str> {
        match self.name_length() {
            0 => fail(self.offset, format!("expected a name after `{}`", &self.rest()[..1])),
            length => Ok(self.advance(1 + length)),
        }
    }

    /// Items between `open` and `close`, separated by commas.
    pub(super) fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        if self.eat(close) { Ok(items) } else { self.expected(&format!("`,` or `{close}`")) }
    }

    /// One or more items, separated by commas.
    pub(super) fn separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A string with its quotes and escapes.
    pub(super) fn quoted(&mut self) -> Result<&'s str> {
        if !self.at("\"") {
            return self.expected("a string");
        }
        let mut escaped = false;
        for (position, byte) in self.rest().bytes().enumerate().skip(1) {
            match byte {
                b'\n' => break,
                b'"' if !escaped => return Ok(self.advance(position + 1)),
                _ => escaped = byte == b'\\' && !escaped,
            }
        }
        fail(self.offset, "this string does not end on its line")
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let start = self.offset;
        let quoted = self.quoted()?.as_bytes();
        let mut rest = &quoted[1..quoted.len() - 1];
        let mut bytes = Vec::with_capacity(rest.len());
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', b'n', ..] => (Some(b'\n'), 2),
                [b'\\', b't', ..] => (Some(b'\t'), 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
                [b'\\', high, low, ..] => (hex_byte([high, low]), 3),
                _ => (rest.first().copied().filter(|&byte| byte != b'\\'), 1),
            };
            let Some(byte) = byte else { return fail(start, "this string has an unknown escape") };
            bytes.push(byte);
            rest = &rest[length..];
        }
        String::from_utf8(bytes).or_else(|_| fail(start, "this string is not UTF-8"))
    }

    /// A word or a string.
    pub(super) fn identifier(&mut self, what: &str) -> Result<String> {
        if self.at("\"") { self.string() } else { self.word(what).map(str::to_owned) }
    }

    /// `@name`, without the `@`.
    pub(super) fn symbol(&mut self) -> Result<String> {
        self.expect("@")?;
        self.identifier("the name of a symbol")
    }
}

pub(super) fn hex_byte(digits: [u8; 2]) -> Option<u8> {
    let [high, low] = digits.map(|digit| char::from(digit).to_digit(16));
    Some((high? * 16 + low?) as u8)
}
