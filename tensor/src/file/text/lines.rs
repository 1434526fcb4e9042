//! Streams the lines of a text file that are neither blank nor comments, whatever the encoding
//! and the line endings.

use std::io::{BufRead, BufReader, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cells::trim;
use super::fault::{Place, TextFault};
use crate::file::error::Cause;

/// Text in a legacy encoding can only be a title or a header, and those are not this long.
const MAX_LEGACY_LINE_BYTES: usize = 1 << 20;

pub(super) struct Lines<'a> {
    utf8: BufReader<Box<dyn Read + 'a>>,
    /// The current line, without its ending or comment.
    text: String,
    number: usize,
    /// The current line ended in CR, so a LF that follows belongs to it.
    ended_in_return: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn new(file: &'a mut dyn Read) -> Result<Self, Cause> {
        let mut head = Vec::new();
        file.take(4).read_to_end(&mut head)?;
        let unmarked_utf16 = match head[..] {
            [1..=127, 0, 1..=127, 0] => Some(UTF_16LE),
            [0, 1..=127, 0, 1..=127] => Some(UTF_16BE),
            _ => None,
        };
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(unmarked_utf16)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(head).chain(file));
        let utf8 = BufReader::with_capacity(1 << 16, Box::new(decoder) as Box<dyn Read>);
        Ok(Self { utf8, text: String::new(), number: 0, ended_in_return: false })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn place(&self, column: usize) -> Place {
        Place { line: self.number, column }
    }

    /// Moves to the next line with something on it, or says that there is none.
    pub(super) fn advance(&mut self) -> Result<bool, Cause> {
        loop {
            let mut bytes = std::mem::take(&mut self.text).into_bytes();
            bytes.clear();
            if !self.read_line(&mut bytes)? {
                return Ok(false);
            }
            self.number += 1;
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

    fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool, Cause> {
        if std::mem::take(&mut self.ended_in_return) && self.utf8.fill_buf()?.starts_with(b"\n") {
            self.utf8.consume(1);
        }
        loop {
            let available = self.utf8.fill_buf()?;
            if available.is_empty() {
                return Ok(!line.is_empty());
            }
            let ending = memchr::memchr3(b'\n', b'\r', 0, available);
            let taken = ending.unwrap_or(available.len());
            line.try_reserve(taken)?;
            line.extend_from_slice(&available[..taken]);
            match ending.map(|at| available[at]) {
                None => self.utf8.consume(taken),
                Some(0) => return Err(Cause::Text(TextFault::Binary)),
                Some(ending) => {
                    self.ended_in_return = ending == b'\r';
                    self.utf8.consume(taken + 1);
                    return Ok(true);
                }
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
