//! The orders in which a stack of rows becomes its running totals.

use std::ops::Range;

use super::Accumulation;
use super::method::{Method, Sums, assign};
use crate::program::Stream;

/// Steps that are expanded at a time.
const BATCH: usize = 64;

/// Contiguous rows of one width, numbered in scan order.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    /// Flat, and at least as long as the rows.
    pub sums: Sums,
    pub count: usize,
    pub width: usize,
    /// Row 0 is the last in memory.
    pub reverse: bool,
}

impl Rows {
    #[inline]
    pub fn part(self, rows: Range<usize>) -> Self {
        let first = if self.reverse { self.count - rows.end } else { rows.start };
        let elements = first * self.width..(first + rows.len()) * self.width;
        let sums = self.sums.map(|plane| plane.slice(elements.clone()));
        Self { sums, count: rows.len(), ..self }
    }

    #[inline]
    pub fn row(self, row: usize) -> Sums {
        self.part(row..row + 1).sums
    }

    pub fn last(self) -> Sums {
        self.row(self.count - 1)
    }
}

impl Accumulation {
    /// The rows of scratch that it needs beside a stack of `rows`.
    pub(super) fn spare_rows(self, rows: usize) -> usize {
        if self == Self::Blelloch && rows > 1 { 2 } else { 0 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Accumulator {
    pub how: Accumulation,
    pub method: Method,
    /// Flat, with room for the spare rows.
    pub spare: Sums,
    /// A row is added in instructions of at most this many elements.
    pub piece: usize,
}

impl Accumulator {
    /// Makes each row the total of itself and all before it. No empty total is ever added.
    pub fn accumulate(self, stream: &mut Stream, rows: Rows) {
        let reaches = || (0..rows.count.next_power_of_two().ilog2()).map(|level| 1_usize << level);
        // Adds to rows `first`, `first + gap`, ... the row that is `reach` before each.
        let mut sweep = |first: usize, gap: usize, reach: usize| {
            each(stream, first..rows.count, gap, move |stream, row| {
                self.add(stream, rows.row(row), rows.row(row - reach));
            });
        };
        match self.how {
            _ if rows.count < 2 => {}
            Accumulation::Direct => sweep(1, 1, 1),
            Accumulation::BrentKung => {
                reaches().for_each(|reach| sweep(2 * reach - 1, 2 * reach, reach));
                reaches().rev().for_each(|reach| sweep(3 * reach - 1, 2 * reach, reach));
            }
            Accumulation::Blelloch => self.blelloch(stream, rows, reaches()),
        }
    }

    /// A node of the tree keeps its value in its last row, and its left child's ends `reach` rows
    /// from its first. On the way up a value is the node's total. On the way down it is the total of
    /// all rows before the node, which for the nodes at row 0 is left unwritten.
    fn blelloch(
        self,
        stream: &mut Stream,
        rows: Rows,
        reaches: impl DoubleEndedIterator<Item = usize> + Clone,
    ) {
        let spare = Rows { sums: self.spare, count: 2, ..rows };
        let held = spare.row(0);
        let total = spare.row(1);
        let count = rows.count;
        let children = move |first: usize, reach: usize| {
            (rows.row(first + reach - 1), rows.row(count.min(first + 2 * reach) - 1))
        };
        for reach in reaches.clone() {
            each(stream, 0..count - reach, 2 * reach, move |stream, first| {
                let (left, right) = children(first, reach);
                self.add(stream, right, left);
            });
        }
        assign(stream, total, rows.last());
        for reach in reaches.rev() {
            each(stream, 0..count - reach, 2 * reach, move |stream, first| {
                let (left, right) = children(first, reach);
                if first == 0 {
                    return assign(stream, right, left);
                }
                assign(stream, held, left);
                assign(stream, left, right);
                self.add(stream, right, held);
            });
        }
        // The sweeps give an exclusive scan. Moving it one row back makes it inclusive.
        each(stream, 1..count, 1, move |stream, row| {
            assign(stream, rows.row(row - 1), rows.row(row))
        });
        assign(stream, rows.last(), total);
    }

    #[inline]
    fn add(self, stream: &mut Stream, into: Sums, from: Sums) {
        let len = into.len();
        if len <= self.piece {
            return self.method.merge(stream, into, from);
        }
        for start in (0..len).step_by(self.piece) {
            let piece =
                |row: Sums| row.map(|plane| plane.slice(start..len.min(start + self.piece)));
            self.method.merge(stream, piece(into), piece(from));
        }
    }
}

/// Runs `step` for every `gap`-th number of a range, lazily if they are many.
fn each(
    stream: &mut Stream,
    range: Range<usize>,
    gap: usize,
    step: impl Fn(&mut Stream, usize) + Send + Sync + 'static,
) {
    let first = range.start;
    let steps = range.len().div_ceil(gap);
    let emit = move |stream: &mut Stream, batch: Range<usize>| {
        batch.for_each(|n| step(stream, first + n * gap));
    };
    if steps <= BATCH { emit(stream, 0..steps) } else { stream.tiles(0..steps, BATCH, emit) }
}
