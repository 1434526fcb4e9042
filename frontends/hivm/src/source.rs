//! From the bytes of a file to its modules.

use std::sync::Arc;

use crate::ir::Module;
use crate::{Error, limits};

/// Parses and verifies a file that holds one module. [`Source`] reads files that hold several.
pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Module, Error> {
    let source = Source::decode(bytes.as_ref())?;
    let mut sections = source.sections();
    let Some(first) = sections.next() else {
        return Err(Error::at_offset(&source.text, 1, 0, "the input holds no op".into()));
    };
    let module = first.parse()?;
    match sections.next() {
        None => Ok(module),
        Some(second) => {
            let count = 2 + sections.count();
            let cause = format!("expected one module, but `// -----` lines separate {count}");
            Err(Error::at_offset(second.text, second.first_line, 0, cause))
        }
    }
}

/// The text of a file, which `// -----` lines may split into modules.
#[derive(Clone, Debug)]
pub struct Source {
    text: Arc<str>,
}

/// The text of one module in a [`Source`].
#[derive(Clone, Copy, Debug)]
pub struct Section<'s> {
    title: &'s str,
    text: &'s str,
    first_line: u32,
}

impl Source {
    /// Reads UTF-8 or UTF-16, with or without a byte order mark, and with either line ending.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let refusal = |cause: String| Err(Error::at_offset("", 1, 0, cause));
        if bytes.len() > limits::INPUT_BYTES {
            let (size, limit) = (bytes.len(), limits::INPUT_BYTES);
            return refusal(format!("the input has {size} bytes, and the limit is {limit}"));
        }
        let text = match bytes {
            [b'M', b'L', 0xEF, b'R', ..] => {
                return refusal(
                    "this is MLIR bytecode; print it as text with bishengir-opt".into(),
                );
            }
            [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
            [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
            [1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
            [0, 1..0x80, ..] => utf16(bytes, u16::from_be_bytes)?,
            [0xEF, 0xBB, 0xBF, rest @ ..] | rest => utf8(rest)?,
        };
        Ok(Self {
            text: if text.contains('\r') { text.replace("\r\n", "\n") } else { text }.into(),
        })
    }

    /// The text, with line feeds for line endings.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The sections in order, without those that hold only comments.
    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        let mut lines = self.text.split_inclusive('\n');
        let (mut offset, mut number, mut next_title) = (0, 1, "");
        std::iter::from_fn(move || {
            let (mut start, mut first_line, mut title) = (offset, number, next_title);
            let (mut end, mut has_code) = (offset, false);
            for line in lines.by_ref() {
                (offset, number) = (offset + line.len(), number + 1);
                let line = line.trim_ascii();
                if let Some(rest) = separator_title(line) {
                    next_title = rest;
                    if has_code {
                        break;
                    }
                    (start, first_line, title) = (offset, number, rest);
                }
                has_code |= !line.is_empty() && !line.starts_with("//");
                end = offset;
            }
            has_code.then(|| Section { title, text: &self.text[start..end], first_line })
        })
    }
}

impl<'s> Section<'s> {
    /// The words in the header above it, such as `IR Dump Before CSE (cse)`. It may be empty.
    pub fn title(&self) -> &'s str {
        self.title
    }

    /// Parses and verifies it. Lines are counted from the start of the file.
    pub fn parse(&self) -> Result<Module, Error> {
        let module = crate::parse::module(self.text, self.first_line)?;
        module.verify().map_err(|e| Error::at(self.text, self.first_line, e.location, e.cause))?;
        Ok(module)
    }
}

/// A longer rule of dashes is a comment, not a separator.
fn separator_title(line: &str) -> Option<&str> {
    match line.strip_prefix("// -----")? {
        "" => Some(""),
        rest => Some(rest.strip_prefix("//")?.trim_matches([' ', '/', '-'])),
    }
}

fn utf8(bytes: &[u8]) -> Result<String, Error> {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if valid.len() < bytes.len() {
        return Err(Error::at_offset(valid, 1, valid.len(), "the text is not UTF-8".into()));
    }
    Ok(valid.to_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    let complete = char::decode_utf16(pairs.iter().copied().map(unit))
        .all(|character| character.map(|c| text.push(c)).is_ok());
    if !complete || !odd.is_empty() {
        return Err(Error::at_offset(&text, 1, text.len(), "the text is not UTF-16".into()));
    }
    Ok(text)
}
