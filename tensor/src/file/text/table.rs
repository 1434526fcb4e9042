//! Reads rows of delimited numbers. Every row has the length of the first, with no gaps.

use super::cells::{Cells, stray_quote, trim};
use super::decimal::Number;
use super::fault::{Place, TextFault};
use super::heading::{Heading, are_default_labels};
use super::lines::Lines;
use super::marks::Marks;
use super::values::{Reading, Values, not_a_number};
use crate::file::csv::Delimiter;
use crate::file::error::{Cause, quote};
use crate::{DType, Element, Shape};

/// Reads from the current line to the end, and gives the shape. Where the text has two readings,
/// a `named` shape chooses between them.
pub(super) fn read<R: Reading>(
    lines: &mut Lines<'_>,
    values: &mut Values<R>,
    named: Option<&[usize]>,
) -> Result<Vec<usize>, Cause> {
    let mut table = Table::new(Heading::read(lines)?, lines, R::Element::DTYPE)?;
    loop {
        table.read_row(lines, values)?;
        if !lines.advance()? {
            break;
        }
    }
    let mut rows = table.rows;
    let columns = table.columns;
    match named {
        Some(named) => {
            if table.labels.is_some() && Shape(named).elements() == Some((rows - 1) * columns) {
                values.remove_first(columns);
                rows -= 1;
            }
        }
        None => table.refuse_doubts()?,
    }
    table.marks.finish()?;
    Ok(if rows == 1 || columns == 1 { vec![rows * columns] } else { vec![rows, columns] })
}

struct Table {
    heading: Heading,
    marks: Marks,
    rows: usize,
    /// The values in a row, which the index is not one of.
    columns: usize,
    next_index: Option<usize>,
    /// Where the first row is, if it reads like the column labels of pandas.
    labels: Option<Place>,
    /// Whether a row after the first has a number with neither a fraction nor an exponent.
    has_later_integer: bool,
    /// The first cell like the `05` of `1,05`, which may be the rest of the number before it.
    padded_cell: Option<(Place, String)>,
    /// The first cell like the `5` of `-0,5`, or of `1,5` under a header of one cell.
    fraction: Option<(Place, String)>,
}

impl Table {
    /// `lines` is at the first row.
    fn new(heading: Heading, lines: &Lines<'_>, dtype: DType) -> Result<Self, Cause> {
        let cells = Cells::new(lines.text(), heading.delimiter);
        let filled = cells.width();
        let has_cell_for = |header| cells.iter().count() >= header;
        if heading.header_width.is_some_and(|header| header > filled && has_cell_for(header)) {
            return Err(lines.place(filled + 1).fault(TextFault::EmptyCell));
        }
        let could_be_labels =
            heading.header_width != Some(filled) && are_default_labels(cells.iter().take(filled));
        Ok(Self {
            marks: Marks::new(heading.delimiter, dtype),
            rows: 0,
            columns: filled - usize::from(heading.has_index),
            next_index: None,
            labels: could_be_labels.then(|| lines.place(1)),
            has_later_integer: false,
            padded_cell: None,
            fraction: None,
            heading,
        })
    }

    fn read_row<R: Reading>(
        &mut self,
        lines: &Lines<'_>,
        values: &mut Values<R>,
    ) -> Result<(), Cause> {
        let delimiter = self.heading.delimiter;
        let skipped = usize::from(self.heading.has_index);
        if let Some(column) = stray_quote(lines.text(), delimiter) {
            return Err(lines.place(column).fault(TextFault::StrayQuote));
        }
        let cells = Cells::new(lines.text(), delimiter);
        let mut filled = 0;
        let mut first_empty = None;
        let mut previous = "";
        for (cell, column) in cells.iter().zip(1..) {
            let place = lines.place(column);
            if cell.is_empty() {
                first_empty.get_or_insert(place);
                continue;
            }
            if let Some(gap) = first_empty {
                return Err(gap.fault(TextFault::EmptyCell));
            }
            filled = column;
            if column <= skipped {
                self.check_index(cell, place)?;
                continue;
            }
            let number = Number::parse(cell).ok_or_else(|| place.fault(not_a_number(cell)))?;
            if let Number::Finite(decimal) = &number {
                // Outside quotes, this comma could as well part two cells of a ragged row.
                if decimal.mark == Some(b',')
                    && delimiter == Delimiter::Space
                    && !trim(lines.text()).starts_with('"')
                {
                    return Err(place.fault(TextFault::AmbiguousMark(quote(cell))));
                }
                self.marks.note(decimal, place)?;
                self.has_later_integer |= self.rows > 0 && decimal.is_spelt_as_integer();
            }
            self.note_split_number(previous, cell, place);
            values.push(&number, place)?;
            previous = cell;
        }

        match first_empty {
            _ if filled == skipped + self.columns => self.rows += 1,
            // A row of delimiters is a spreadsheet's blank line, but `""` is a missing value.
            Some(_) if filled == 0 && delimiter != Delimiter::Space => {}
            Some(gap) if filled < skipped + self.columns => {
                return Err(gap.fault(TextFault::EmptyCell));
            }
            _ => {
                let found = filled - skipped;
                let expected = self.columns;
                let place = lines.place(skipped + found.min(expected) + 1);
                return Err(place.fault(TextFault::Ragged { found, expected }));
            }
        }
        Ok(())
    }

    /// An index counts from 0 or from 1. Anything else in that column might be data.
    fn check_index(&mut self, cell: &str, place: Place) -> Result<(), Cause> {
        match cell.parse::<usize>() {
            Ok(index) if self.next_index.map_or(index <= 1, |next| index == next) => {
                self.next_index = Some(index + 1);
                Ok(())
            }
            _ => Err(place.fault(TextFault::BrokenIndex(quote(cell)))),
        }
    }

    /// A number with a comma in it looks like two cells, the first of them an integer.
    fn note_split_number(&mut self, previous: &str, cell: &str, place: Place) {
        if self.heading.delimiter != Delimiter::Comma {
            return;
        }
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let suggests_one_column = previous == "-0" || self.heading.header_width == Some(1);
        let sign = match cell.as_bytes() {
            [b'0', b'0'..=b'9', ..] => &mut self.padded_cell,
            _ if self.columns == 2 && suggests_one_column && is_digits(cell) => &mut self.fraction,
            _ => return,
        };
        if sign.is_none() && is_digits(previous.trim_start_matches(['-', '−'])) {
            *sign = Some((place, quote(cell)));
        }
    }

    fn refuse_doubts(&mut self) -> Result<(), Cause> {
        // Integers from 0 with no delimiter are far more often counts, as of an empty first group.
        let is_plain_integers = self.has_later_integer
            && (self.columns == 1 || self.heading.delimiter == Delimiter::Space);
        if let Some(place) = self.labels.filter(|_| self.rows > 1 && !is_plain_integers) {
            return Err(place.fault(TextFault::AmbiguousLabels));
        }
        let cells = self.columns + usize::from(self.heading.has_index);
        if self.heading.declared || self.heading.header_width == Some(cells) {
            return Ok(());
        }
        let fraction = self.fraction.take().filter(|_| !self.marks.any_seen());
        match self.padded_cell.take().or(fraction) {
            Some((place, cell)) => Err(place.fault(TextFault::AmbiguousComma(cell))),
            None => Ok(()),
        }
    }
}
