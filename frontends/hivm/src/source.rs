//! From the bytes of a file to its modules.

use std::sync::Arc;

use tileproof_tensor::file::{NOT_TEXT, decode_text};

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
    /// Reads UTF-8, or UTF-16 with a byte-order mark, with either line ending.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let refusal = |cause: String| Err(Error::at_offset("", 1, 0, cause));
        if bytes.len() > limits::INPUT_BYTES {
            let size = bytes.len();
            let limit = limits::INPUT_BYTES;
            return refusal(format!("the input has {size} bytes, and the limit is {limit}"));
        }
        if bytes.starts_with(b"ML\xEFR") {
            return refusal("this is MLIR bytecode; print it as text with bishengir-opt".into());
        }
        let text = decode_text(bytes);
        if text.chars().take(2).any(|character| character == '\0') {
            return refusal(NOT_TEXT.into());
        }
        // In valid UTF-8, a replacement character is the author's own.
        if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER)
            && str::from_utf8(bytes).is_err()
        {
            let cause = "the text is not UTF-8, and not UTF-16; save it as UTF-8";
            return Err(Error::at_offset(&text, 1, offset, cause.into()));
        }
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
        let mut offset = 0;
        let mut number = 1;
        let mut next_title = "";
        std::iter::from_fn(move || {
            let mut start = offset;
            let mut first_line = number;
            let mut title = next_title;
            let mut end = offset;
            let mut has_code = false;
            for line in lines.by_ref() {
                offset += line.len();
                number += 1;
                let line = line.trim_ascii();
                if let Some(rest) = separator_title(line) {
                    next_title = rest;
                    if has_code {
                        break;
                    }
                    start = offset;
                    first_line = number;
                    title = rest;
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
