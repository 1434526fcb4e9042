//! Streams the lines of a text file that are neither blank nor comments.

use std::io::Read;

use super::cells::trim;
use super::fault::{Place, TextFault};
use crate::file::csv::{self, LineError};
use crate::file::error::Cause;

/// Text in a legacy encoding can only be a title or a header, and those are not this long.
const MAX_LEGACY_LINE_BYTES: usize = 1 << 20;

pub(super) struct Lines<'a> {
    all: csv::Lines<'a>,
    /// The current line, without its ending or comment.
    text: String,
}

impl<'a> Lines<'a> {
    pub(super) fn new(file: &'a mut dyn Read) -> Self {
        Self { all: csv::Lines::new(file), text: String::new() }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn place(&self, column: usize) -> Place {
        Place { line: self.all.number(), column }
    }

    /// Moves to the next line with something on it, or says that there is none.
    pub(super) fn advance(&mut self) -> Result<bool, Cause> {
        loop {
            let mut bytes = std::mem::take(&mut self.text).into_bytes();
            match self.all.read(&mut bytes) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(LineError::NotText) => return Err(Cause::Text(TextFault::Binary)),
                Err(LineError::Io(error)) => return Err(error.into()),
            }
            self.text = match String::from_utf8(bytes) {
                Ok(text) => text,
                Err(other) if other.as_bytes().len() <= MAX_LEGACY_LINE_BYTES => {
                    String::from_utf8_lossy(other.as_bytes()).into_owned()
                }
                Err(_) => return Err(Cause::Text(TextFault::Binary)),
            };
            if let Some(start) = comment_start(&self.text) {
                self.text.truncate(start);
            }
            if !trim(&self.text).is_empty() {
                return Ok(true);
            }
        }
    }
}

/// A comment opens with a `#` at the start of the line or after white space.
fn comment_start(line: &str) -> Option<usize> {
    let start = memchr::memchr(b'#', line.as_bytes())?;
    let (before, comment) = line.split_at(start);
    let stands_apart = trim(before).is_empty() || before.ends_with(char::is_whitespace);
    (stands_apart && !opens_with_a_spreadsheet_error(comment)).then_some(start)
}

/// `#N/A`, `#DIV/0!`, `#NAME?` and their translations stand where a value should be.
fn opens_with_a_spreadsheet_error(text: &str) -> bool {
    let cell = text.split([',', ';', '|', '\t', ' ']).next().unwrap_or(text);
    let is_exclaimed = cell.ends_with(['!', '?']) && !cell.contains(char::is_lowercase);
    is_exclaimed || cell.starts_with("#N/") || matches!(cell, "#NV" | "#Н/Д")
}
