//! Reads nested lists, as Python, JSON and NumPy print them. The nesting gives the shape, and
//! several lists one after another are its rows.

use super::cells::trim;
use super::decimal::Number;
use super::fault::{Place, TextFault};
use super::lines::Lines;
use super::values::{Reading, Values, not_a_number};
use crate::file::MAX_RANK;
use crate::file::error::Cause;

/// Whether a line opens a list of numbers, rather than being a title such as `[data]`.
pub(super) fn opens_a_list(line: &str) -> bool {
    let mut tokens = tokens(line);
    tokens.next() == Some("[")
        && tokens
            .next()
            .is_none_or(|next| matches!(next, "[" | "]") || Number::parse(next).is_some())
}

/// Reads from the current line to the end, and gives the shape.
pub(super) fn read<R: Reading>(
    lines: &mut Lines<'_>,
    values: &mut Values<R>,
) -> Result<Vec<usize>, Cause> {
    let mut nesting = Nesting { open: vec![0], extents: vec![None], rank: None };
    let mut follows_an_item = false;
    loop {
        let mut place = lines.place(1);
        for token in tokens(lines.text()) {
            match token {
                "[" => nesting.open_list(place)?,
                "]" => nesting.close_list(place)?,
                "," if follows_an_item => {}
                "," => return Err(place.fault(TextFault::EmptyCell)),
                _ => {
                    let number = Number::parse(token);
                    values.push(&number.ok_or_else(|| place.fault(not_a_number(token)))?, place)?;
                    nesting.add_number(place)?;
                    place.column += 1;
                }
            }
            follows_an_item = !matches!(token, "[" | ",");
        }
        if !lines.advance()? {
            return nesting.shape().ok_or_else(|| place.fault(TextFault::Brackets));
        }
    }
}

/// Brackets, commas, and the words between them.
fn tokens(line: &str) -> impl Iterator<Item = &str> {
    const PUNCTUATION: [char; 3] = ['[', ']', ','];
    let pieces =
        trim(line).split_ascii_whitespace().flat_map(|word| word.split_inclusive(PUNCTUATION));
    pieces
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.find(PUNCTUATION).unwrap_or(0))))
        .filter(|token| !token.is_empty())
}

/// Depth 0 is the file itself, whose items are the outermost lists.
struct Nesting {
    /// The items so far in the list that is open at each depth. Never empty.
    open: Vec<usize>,
    /// For each depth reached, the length of every list that has closed there.
    extents: Vec<Option<usize>>,
    /// The depth of every number so far.
    rank: Option<usize>,
}

impl Nesting {
    fn depth(&self) -> usize {
        self.open.len() - 1
    }

    fn open_list(&mut self, place: Place) -> Result<(), Cause> {
        let depth = self.depth();
        if self.rank == Some(depth) {
            return Err(place.fault(TextFault::Brackets));
        }
        if depth + 1 == MAX_RANK {
            return Err(Cause::Rank);
        }
        self.open[depth] += 1;
        self.open.push(0);
        self.extents.resize(self.extents.len().max(self.open.len()), None);
        Ok(())
    }

    fn close_list(&mut self, place: Place) -> Result<(), Cause> {
        let depth = self.depth();
        let length = self.open[depth];
        if depth == 0 || *self.extents[depth].get_or_insert(length) != length {
            return Err(place.fault(TextFault::Brackets));
        }
        self.open.pop();
        Ok(())
    }

    fn add_number(&mut self, place: Place) -> Result<(), Cause> {
        let depth = self.depth();
        if depth + 1 != self.extents.len() {
            return Err(place.fault(TextFault::Brackets));
        }
        self.rank = Some(depth);
        self.open[depth] += 1;
        Ok(())
    }

    /// `None` while a list is open.
    fn shape(&self) -> Option<Vec<usize>> {
        let &[outermost] = self.open.as_slice() else { return None };
        let rows = Some(outermost).filter(|&lists| lists > 1);
        Some(rows.into_iter().chain(self.extents.iter().flatten().copied()).collect())
    }
}
