//! Chooses a line's delimiter, and gives its cells without their padding.

use std::borrow::Cow;

use csv::StringRecord;

use crate::file::csv::Delimiter;

/// The delimiter that a line seems to use. A comma comes last, as it may be a decimal mark.
pub(super) fn delimiter_of(line: &str) -> Delimiter {
    let line = trim(line);
    let unquoted = |pattern| line.split('"').step_by(2).any(|part| part.contains(pattern));
    let is_one_value = |cell: &str| !cell.trim().contains(' ') && cell == cell.trim_matches(',');
    if unquoted(";") {
        Delimiter::Semicolon
    } else if unquoted("|") {
        Delimiter::Bar
    } else if unquoted("\t") && line.split('\t').all(is_one_value) {
        Delimiter::Tab
    } else if unquoted(",") {
        Delimiter::Comma
    } else {
        Delimiter::Space
    }
}

/// The delimiter that Excel's `sep=;` line declares.
pub(super) fn declared_delimiter(line: &str) -> Option<Delimiter> {
    let (key, rest) = line.trim_matches([' ', '"']).as_bytes().split_at_checked(4)?;
    let mark = rest.first().filter(|&&mark| key.eq_ignore_ascii_case(b"sep=") && mark != b' ')?;
    Delimiter::ALL.into_iter().find(|delimiter| delimiter.byte() == *mark)
}

pub(super) struct Cells(StringRecord);

impl Cells {
    pub(super) fn new(line: &str, delimiter: Delimiter) -> Self {
        let cells = delimiter.split(unpadded(line, delimiter).as_bytes());
        Self(StringRecord::from_byte_record_lossy(cells))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(trim)
    }

    /// The number of cells up to the last one that is not empty.
    pub(super) fn width(&self) -> usize {
        self.0.len() - self.0.iter().rev().take_while(|cell| trim(cell).is_empty()).count()
    }
}

/// CSV has no padding: a second space would be an empty cell, and a quote after one a letter.
/// A no-break space parts no cells, since it groups thousands.
fn unpadded(line: &str, delimiter: Delimiter) -> Cow<'_, str> {
    let mut line = Cow::from(line);
    if delimiter == Delimiter::Space && line.bytes().any(|byte| matches!(byte, b' ' | b'\t')) {
        line = trim(&line).split_ascii_whitespace().collect::<Vec<_>>().join(" ").into();
    }
    if line.contains('"') {
        let is_skipped = |c: char| is_padding(c) && c != char::from(delimiter.byte());
        let mut parts: Vec<_> = line.split('"').collect();
        for unquoted in parts.iter_mut().step_by(2) {
            *unquoted = unquoted.trim_end_matches(is_skipped);
        }
        line = parts.join("\"").into();
    }
    line
}

/// The column of a cell that does not end in its closing quote. CSV would read `"1"2` as 12.
pub(super) fn stray_quote(line: &str, delimiter: Delimiter) -> Option<usize> {
    let mut quotes = memchr::memchr_iter(b'"', line.as_bytes());
    loop {
        let opening = quotes.next()?;
        let rest_of_cell =
            |closing: usize| line[closing + 1..].split([char::from(delimiter.byte()), '\t']).next();
        if !quotes.next().and_then(rest_of_cell).is_some_and(|rest| trim(rest).is_empty()) {
            return Some(Cells::new(&line[..=opening], delimiter).iter().count());
        }
    }
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}

/// White space, zero-width marks and the end-of-file mark of DOS.
fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{1a}' | '\u{200b}' | '\u{feff}')
}
