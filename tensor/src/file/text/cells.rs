//! Splits a line into cells. Padding and quotes are removed, and nothing else is.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delimiter {
    /// An ASCII character. Two in a row enclose an empty cell.
    Character(u8),
    /// Any run of spaces and tabs. A no-break space is not one, since it groups thousands.
    Blanks,
}

impl Delimiter {
    pub(super) const COMMA: Self = Self::Character(b',');
    pub(super) const SEMICOLON: Self = Self::Character(b';');
    pub(super) const TAB: Self = Self::Character(b'\t');

    /// The delimiter that a line seems to use. A comma comes last, as it may be a decimal mark.
    pub(super) fn of(line: &str) -> Self {
        let line = trim(line);
        let unquoted = |pattern| line.split('"').step_by(2).any(|part| part.contains(pattern));
        let is_one_value =
            |cell: &str| !cell.trim().contains(' ') && cell == cell.trim_matches(',');
        if unquoted(";") {
            Self::SEMICOLON
        } else if unquoted("|") {
            Self::Character(b'|')
        } else if unquoted("\t") && line.split('\t').all(is_one_value) {
            Self::TAB
        } else if unquoted(",") {
            Self::COMMA
        } else {
            Self::Blanks
        }
    }

    /// The delimiter that Excel's `sep=;` line declares.
    pub(super) fn declared_by(line: &str) -> Option<Self> {
        let line = line.trim_matches([' ', '"']).as_bytes();
        match line.split_at_checked(4)? {
            (key, [mark @ (b',' | b';' | b'\t' | b'|'), ..])
                if key.eq_ignore_ascii_case(b"sep=") =>
            {
                Some(Self::Character(*mark))
            }
            _ => None,
        }
    }

    pub(super) fn split(self, line: &str) -> Cells<'_> {
        Cells { rest: Some(if self == Self::Blanks { trim(line) } else { line }), delimiter: self }
    }

    fn matches(self, byte: u8) -> bool {
        match self {
            Self::Character(delimiter) => byte == delimiter,
            Self::Blanks => byte == b' ' || byte == b'\t',
        }
    }
}

#[derive(Clone)]
pub(super) struct Cells<'a> {
    rest: Option<&'a str>,
    delimiter: Delimiter,
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.rest?;
        let mut in_quotes = false;
        let end = rest.bytes().position(|byte| {
            in_quotes ^= byte == b'"';
            !in_quotes && self.delimiter.matches(byte)
        });
        self.rest = end.map(|end| match self.delimiter {
            Delimiter::Character(_) => &rest[end + 1..],
            Delimiter::Blanks => rest[end..].trim_ascii_start(),
        });
        let cell = trim(&rest[..end.unwrap_or(rest.len())]);
        let quoted = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
        Some(quoted.map_or(cell, trim))
    }
}

/// Removes white space, zero-width marks and the end-of-file mark of DOS from both ends.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '\u{1a}' | '\u{200b}' | '\u{feff}')
    })
}
