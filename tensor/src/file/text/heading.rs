//! Tells the titles and the header above a table from its data. A line that could be a damaged
//! row of data is an error, because skipping it would shift every row below.

use super::cells::{Cells, declared_delimiter, delimiter_of};
use super::decimal::Number;
use super::fault::{Place, TextFault};
use super::lines::Lines;
use super::values::not_a_number;
use crate::file::csv::Delimiter;
use crate::file::error::Cause;

/// How many lines may come before the data, blank lines and comments aside.
const MAX_LINES: usize = 100;

/// Words that programs write in place of a value.
const PLACEHOLDERS: [&str; 14] = [
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nat",
    "null",
    "none",
    "nil",
    "missing",
    "undefined",
    "error",
    "true",
    "false",
    "masked",
];

/// First cells of a header that mark the column below as row numbers.
const INDEX_NAMES: [&str; 2] = ["", "unnamed: 0"];

/// What the lines above the data say about it.
pub(super) struct Heading {
    pub delimiter: Delimiter,
    /// Whether a `sep=` line gave the delimiter.
    pub declared: bool,
    /// The number of cells, up to the last one with text, on the line just above the data.
    pub header_width: Option<usize>,
    pub has_index: bool,
}

impl Heading {
    /// Moves `lines` from its first line to the first row of data.
    pub(super) fn read(lines: &mut Lines<'_>) -> Result<Self, Cause> {
        let mut declared = None;
        let mut above: Vec<(Place, String)> = Vec::new();
        let (delimiter, data_width) = loop {
            let line = lines.text();
            let delimiter = declared.unwrap_or_else(|| delimiter_of(line));
            let cells = Cells::new(line, delimiter);
            if let Some(delimiter) = declared_delimiter(line) {
                declared = Some(delimiter);
            } else if cells.iter().next().and_then(Number::parse).is_some() {
                break (delimiter, cells.width());
            } else if cells.width() > 0 || delimiter == Delimiter::Space {
                // `""` could be a missing value just above the data, but not above a header.
                above.pop_if(|(_, last)| Cells::new(last, Delimiter::Space).width() == 0);
                let mut copy = String::new();
                copy.try_reserve_exact(line.len())?;
                above.push((lines.place(1), copy + line));
            }
            if above.len() > MAX_LINES || !lines.advance()? {
                return Err(why_no_data(&above));
            }
        };

        let header = above.last().map(|(_, line)| Cells::new(line, delimiter));
        let has_index = header.as_ref().is_some_and(|header| marks_an_index(header, data_width));
        let header_width = header.as_ref().map(Cells::width);
        for (place, line) in &above[..above.len() - usize::from(has_index)] {
            if could_be_data(&Cells::new(line, delimiter), data_width) {
                return Err(first_fault(*place, line, delimiter));
            }
        }
        Ok(Self { delimiter, declared: declared.is_some(), header_width, has_index })
    }
}

/// Whether the cells are `0`, `1`, `2` and so on, as pandas labels columns that have no names.
pub(super) fn are_default_labels<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    cells.enumerate().all(|(column, cell)| cell == column.to_string())
}

fn marks_an_index(header: &Cells, data_width: usize) -> bool {
    let mut cells = header.iter().take(data_width);
    let first = cells.next().unwrap_or_default();
    data_width > 1
        && header.width() == data_width
        && INDEX_NAMES.iter().any(|name| first.eq_ignore_ascii_case(name))
        && (cells.clone().all(is_word) || are_default_labels(cells))
}

/// A title may mention a number, but not where a row of the table would have its numbers.
fn could_be_data(line: &Cells, data_width: usize) -> bool {
    let cells = || line.iter().filter(|cell| !cell.is_empty());
    let words = cells().filter(|cell| is_word(cell)).count();
    let values = cells().filter(|cell| resembles_a_value(cell)).count();
    let is_a_rule = cells().all(|cell| cell.len() >= 3 && cell.trim_matches(['-', '=']).is_empty());
    if words == 0 {
        return !is_a_rule || cells().next().is_none();
    }
    values > 0 && (values >= words || cells().count() == data_width)
}

fn resembles_a_value(cell: &str) -> bool {
    !is_word(cell) && (cell.contains(char::is_alphanumeric) || cell.contains("..."))
}

/// Whether a cell is a name or prose, rather than a number, a mistyped one or a stand-in for one.
fn is_word(cell: &str) -> bool {
    // A replacement character is a letter of some legacy encoding.
    let is_letter = |character: char| character.is_alphabetic() || character == '\u{fffd}';
    let has_digit = cell.contains(|character: char| character.is_ascii_digit());
    let first = cell.chars().find(|&character| is_letter(character) || character.is_numeric());
    let has_one_stray_letter = has_digit
        && cell.matches(is_letter).count() == 1
        && cell.contains(['.', ',', '-', '+', '\u{fffd}']);
    let is_printed_value = has_digit
        && ["tensor(", "array(", "Array(", "np."].iter().any(|call| cell.starts_with(call));
    first.is_some_and(is_letter)
        && !cell.starts_with('#')
        && !has_one_stray_letter
        && !is_printed_value
        && !PLACEHOLDERS.iter().any(|placeholder| cell.eq_ignore_ascii_case(placeholder))
        && Number::parse(cell).is_none()
}

/// Points at the first line with something like a value on it, as a header may come before.
fn why_no_data(above: &[(Place, String)]) -> Cause {
    let has_values =
        |line: &str| Cells::new(line, delimiter_of(line)).iter().any(resembles_a_value);
    match above.iter().find(|(_, line)| has_values(line)) {
        Some((place, line)) => first_fault(*place, line, delimiter_of(line)),
        None => Cause::Text(TextFault::NoNumbers),
    }
}

fn first_fault(place: Place, line: &str, delimiter: Delimiter) -> Cause {
    let cells = Cells::new(line, delimiter);
    let first = cells.iter().zip(1..).find(|(cell, _)| Number::parse(cell).is_none());
    let (cell, column) = first.unwrap_or((line, 1));
    Place { column, ..place }.fault(not_a_number(cell))
}
