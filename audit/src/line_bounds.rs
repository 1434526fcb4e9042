//! The bounds of one grade along a line, ready for whole runs.

use std::ops::Range;

use rayon::prelude::*;
use tileproof_bounds::{Arithmetic, ScanBound, ScanOrder};
use tileproof_reference::lcse::Run;
use tileproof_tensor::Lines;

/// Past this many steps, the bound changes seldom enough to be computed when it does.
const TABLED_STEPS: usize = 1 << 16;
const TASK_STEPS: usize = 1 << 11;

pub struct LineBounds {
    lines: Lines,
    arithmetic: Arithmetic,
    order: ScanOrder,
    /// The bound at each coordinate from `first_tabled` on. A short line is repeated to fill a run.
    table: Vec<ScanBound>,
    first_tabled: usize,
}

impl LineBounds {
    pub fn new(lines: Lines, arithmetic: Arithmetic, order: ScanOrder) -> Self {
        let len = lines.len.min(TABLED_STEPS);
        let first_tabled = if lines.reverse { lines.len - len } else { 0 };
        let bounds = Self { lines, arithmetic, order, table: Vec::new(), first_tabled };
        let mut table = vec![ScanBound::new(&arithmetic, ScanOrder::Tree, 0); len];
        if order == ScanOrder::Serial {
            // It is made when a thread first needs it, and that must not call into the pool.
            (first_tabled..)
                .zip(&mut table)
                .for_each(|(coordinate, slot)| *slot = bounds.at(coordinate));
        } else {
            table.par_chunks_mut(TASK_STEPS).enumerate().for_each(|(task, slots)| {
                for (piece, bound) in bounds.pieces(first_tabled + task * TASK_STEPS, slots.len()) {
                    slots[piece].fill(bound);
                }
            });
        }
        while (1..Run::MAX_LEN).contains(&table.len()) {
            table.extend_from_within(..len);
        }
        Self { table, ..bounds }
    }

    #[inline]
    pub fn at(&self, coordinate: usize) -> ScanBound {
        let tabled = self.table.get(coordinate.wrapping_sub(self.first_tabled)).copied();
        tabled
            .unwrap_or_else(|| ScanBound::new(&self.arithmetic, self.order, self.terms(coordinate)))
    }

    /// Writes E for each element of the run. Several rows along lines must be whole lines.
    #[inline(always)]
    pub fn fill(&self, run: &Run, slots: &mut [f64]) {
        let copies = if run.is_across { run.row_len } else { 1 };
        let count = run.high.len() / copies;
        debug_assert!(run.is_across || count == run.row_len || run.row_len == self.lines.len);
        let start = run.coordinate.wrapping_sub(self.first_tabled);
        match self.table.get(start..).and_then(|rest| rest.get(..count)) {
            Some(tabled) if copies == 1 => {
                for ((slot, &y), bound) in slots.iter_mut().zip(run.high).zip(tabled) {
                    *slot = bound.at(y);
                }
            }
            Some(tabled) => {
                for (row, &bound) in tabled.iter().enumerate() {
                    fill_with(bound, run, row * copies..(row + 1) * copies, slots);
                }
            }
            None if self.order == ScanOrder::Serial && copies == 1 => {
                for (rows, _) in self.pieces(run.coordinate, count) {
                    let first = self.terms(run.coordinate + rows.start);
                    let bound = ScanBound::serial_near(self.arithmetic, first);
                    let step = if self.lines.reverse { -1.0 } else { 1.0 };
                    for (index, (slot, &y)) in
                        slots[rows.clone()].iter_mut().zip(&run.high[rows]).enumerate()
                    {
                        let terms = first as f64 + step * f64::from(index as i32);
                        *slot = bound(if terms < 1.0 { 1.0 } else { terms }).at(y);
                    }
                }
            }
            None if self.order == ScanOrder::Serial => {
                for row in 0..count {
                    fill_with(
                        self.at(run.coordinate + row),
                        run,
                        row * copies..(row + 1) * copies,
                        slots,
                    );
                }
            }
            None => {
                for (rows, bound) in self.pieces(run.coordinate, count) {
                    fill_with(bound, run, rows.start * copies..rows.end * copies, slots);
                }
            }
        }
    }

    #[inline]
    fn terms(&self, coordinate: usize) -> usize {
        self.lines.terms(self.lines.coordinate(coordinate))
    }

    /// Cuts `0..count`, which stands for the coordinates from `first` on, wherever the tree bound changes.
    fn pieces(
        &self,
        first: usize,
        count: usize,
    ) -> impl Iterator<Item = (Range<usize>, ScanBound)> {
        let from = move |start: usize| {
            let terms = (start < count).then(|| self.terms(first + start))?;
            let alike = ScanBound::terms_with_one_tree_bound(terms);
            let ahead =
                if self.lines.reverse { terms + 1 - alike.start } else { alike.end - terms };
            let bound = ScanBound::new(&self.arithmetic, ScanOrder::Tree, terms);
            Some((start..count.min(start + ahead), bound))
        };
        std::iter::successors(from(0), move |(piece, _)| from(piece.end))
    }
}

#[inline(always)]
fn fill_with(bound: ScanBound, run: &Run, elements: Range<usize>, slots: &mut [f64]) {
    for (slot, &y) in slots[elements.clone()].iter_mut().zip(&run.high[elements]) {
        *slot = bound.at(y);
    }
}
