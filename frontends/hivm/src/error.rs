//! Refusals that point into the source.

use crate::ir::Location;

/// Characters shown on each side of the caret. Real dumps have lines of thousands.
const CONTEXT: usize = 60;

/// Why some text was refused. It displays as `line:column: cause`, the source line and a caret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {cause}\n  {excerpt}\n  {:caret$}^", "")]
pub struct Error {
    location: Location,
    cause: String,
    excerpt: String,
    caret: usize,
}

impl Error {
    /// An error at byte `offset` of `text`, whose first line has the number `first_line`.
    pub(crate) fn at_offset(text: &str, first_line: u32, offset: usize, cause: String) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let location = Location { line: first_line, column: 1 }.after(before);
        Self::at(text, first_line, location, cause)
    }

    pub(crate) fn at(text: &str, first_line: u32, location: Location, cause: String) -> Self {
        let line = text.split('\n').nth(location.line.saturating_sub(first_line) as usize);
        let column = location.column.saturating_sub(1) as usize;
        let skipped = column.saturating_sub(CONTEXT);
        let mut rest = line.unwrap_or_default().chars().skip(skipped);
        let mut excerpt = String::from(if skipped > 0 { "..." } else { "" });
        let caret = excerpt.len() + column - skipped;
        excerpt.extend(rest.by_ref().take(2 * CONTEXT).map(printable));
        if rest.next().is_some() {
            excerpt.push_str("...");
        }
        let mut short: String = cause.chars().take(8 * CONTEXT).map(printable).collect();
        if cause.chars().nth(8 * CONTEXT).is_some() {
            short.push_str("...");
        }
        Self { location, cause: short, excerpt, caret }
    }

    /// Where the trouble starts.
    pub fn location(&self) -> Location {
        self.location
    }

    /// What is wrong, in one line.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// Keeps tabs from moving the caret, and escape codes from reaching a terminal.
fn printable(character: char) -> char {
    if character.is_control() { ' ' } else { character }
}
