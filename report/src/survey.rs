//! A fixed-size picture of an audit. Each cell keeps its worst element, never an average, so one
//! bad element among billions still shows.

use std::sync::OnceLock;

use tileproof_tensor::Lines;

use super::Borders;

const MAP_COLUMNS: usize = 256;
const MAP_ROWS: usize = 128;
/// A bin is no narrower than a cell of the map, since each costs an audit a step.
const PROFILE_BINS: usize = MAP_COLUMNS;

/// Where an element lies.
#[derive(Clone, Copy)]
pub struct Place {
    /// Its row-major position in the output.
    pub position: usize,
    /// Its row on the [`Sheet`].
    pub row: usize,
    /// Its column there.
    pub column: usize,
    /// Sorts elements in the order that a kernel is thought of as producing them.
    pub order: [usize; 2],
}

/// One judged element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observation {
    /// As in [`Place`].
    pub position: usize,
    /// As in [`Place`].
    pub row: usize,
    /// As in [`Place`].
    pub column: usize,
    /// As in [`Place`].
    pub order: [usize; 2],
    /// The correctly rounded result.
    pub expected: f64,
    /// The kernel's result.
    pub actual: f64,
    /// The steps of the output's type between the two.
    pub ulp: f64,
    /// The error as the demand counts it, on the scale of `bound`.
    pub error: f64,
    /// The error that the demand allows.
    pub bound: f64,
    /// The error as a multiple of what is allowed. Never NaN.
    pub load: f64,
    /// It breaks the demand.
    pub violates: bool,
}

impl Observation {
    /// The distance from the correctly rounded result.
    #[inline]
    pub fn abs_error(&self) -> f64 {
        if self.ulp == 0.0 || self.ulp.is_infinite() {
            return self.ulp;
        }
        (self.actual - self.expected).abs()
    }

    /// A strict total order, so that the worst element does not depend on which came first.
    #[inline]
    pub fn is_worse_than(&self, other: &Self) -> bool {
        if self.load != other.load {
            return self.load > other.load;
        }
        (self.violates, self.ulp, other.order) > (other.violates, other.ulp, self.order)
    }
}

/// The judged elements as a table: a scan has a row for each line, and a matmul its own rows.
#[derive(Clone, Copy, Debug)]
pub struct Sheet {
    /// The lines of a scan, or the rows of a matrix.
    pub rows: usize,
    /// The elements in each.
    pub columns: usize,
    /// The scanned dimension, if this is a scan.
    pub scanned: Option<usize>,
    /// A bin of a profile covers `1 << shift` rows, or columns.
    pub bin_shifts: [u32; 2],
    /// A sheet of one row is folded for the map, into rows of `1 << fold_shift` elements.
    pub fold_shift: Option<u32>,
    /// A cell of the map covers `1 << shift` rows, and columns.
    pub cell_shifts: [u32; 2],
    /// The map's rows and columns, in cells.
    pub map_size: [usize; 2],
}

/// The least shift that brings `len` within `limit`.
fn shift_to_fit(len: usize, limit: usize) -> u32 {
    len.div_ceil(limit).next_power_of_two().ilog2()
}

impl Sheet {
    /// One row for each line.
    pub fn of_scan(lines: &Lines) -> Self {
        Self { scanned: Some(lines.dim), ..Self::of_matrix(lines.count, lines.len) }
    }

    /// The matrix as it is.
    pub fn of_matrix(rows: usize, columns: usize) -> Self {
        let is_folded = rows == 1 && columns > MAP_COLUMNS;
        let fold_shift = is_folded.then(|| columns.next_power_of_two().ilog2() / 2 + 1);
        let mapped = fold_shift.map_or([rows, columns], |s| [columns.div_ceil(1 << s), 1 << s]);
        let cell_shifts = [shift_to_fit(mapped[0], MAP_ROWS), shift_to_fit(mapped[1], MAP_COLUMNS)];
        Self {
            rows,
            columns,
            scanned: None,
            bin_shifts: [rows, columns].map(|len| shift_to_fit(len, PROFILE_BINS)),
            fold_shift,
            cell_shifts,
            map_size: [0, 1].map(|axis| mapped[axis].div_ceil(1 << cell_shifts[axis])),
        }
    }

    /// Each bin has one landmark, which is recorded even if it is exact, to show the bound there.
    #[inline]
    pub fn is_landmark(&self, [row, column]: [usize; 2]) -> bool {
        (row == 0 && column.trailing_zeros() >= self.bin_shifts[1])
            || (column == 0 && row.trailing_zeros() >= self.bin_shifts[0])
    }

    /// The landmarks in the rectangle with these corners.
    #[inline]
    pub fn landmarks(
        &self,
        first: [usize; 2],
        last: [usize; 2],
    ) -> impl Iterator<Item = [usize; 2]> + use<> {
        let along = |axis: usize, least: usize| {
            let step = 1 << self.bin_shifts[axis];
            let end = last[axis] + 1;
            let start = if first[1 - axis] == 0 {
                first[axis].max(least).next_multiple_of(step)
            } else {
                end
            };
            (start..end).step_by(step)
        };
        along(0, 0).map(|row| [row, 0]).chain(along(1, 1).map(|column| [0, column]))
    }

    /// Along an axis, each aligned piece of this many elements has one cell and one bin of each profile.
    #[inline]
    pub fn uniform_len(&self, axis: usize) -> usize {
        1 << self.bin_shifts[axis].min(self.cell_shifts[axis])
    }

    /// The index of the cell of the map that holds an element.
    #[inline(always)]
    pub fn cell(&self, [row, column]: [usize; 2]) -> usize {
        let fold = self.fold_shift.unwrap_or(usize::BITS - 1);
        let row = row + (column >> fold);
        let column = column & ((1 << fold) - 1);
        (row >> self.cell_shifts[0]) * self.map_size[1] + (column >> self.cell_shifts[1])
    }
}

/// Where the errors of an output lie, in a size that does not grow with the output.
#[derive(Clone)]
pub struct Survey {
    /// How the output is laid out.
    pub sheet: Sheet,
    /// The worst element in each bin of rows, and in each bin of columns.
    pub profiles: [Vec<Option<Observation>>; 2],
    /// The greatest load in each cell, row by row. It is 0 only if every element there is exact,
    /// and above 1 if and only if one violates.
    pub map: Vec<f32>,
    /// The rows at which a matmul's groups begin.
    pub groups: Borders,
    /// The columns at which a scan restarts, once a diagnosis has found their period.
    pub restarts: OnceLock<Borders>,
}

impl Survey {
    /// A survey that has seen nothing.
    pub fn new(sheet: Sheet) -> Self {
        let bins = |len: usize, shift: u32| vec![None; len.div_ceil(1 << shift)];
        Self {
            sheet,
            profiles: [
                bins(sheet.rows, sheet.bin_shifts[0]),
                bins(sheet.columns, sheet.bin_shifts[1]),
            ],
            map: vec![0.0; sheet.map_size[0] * sheet.map_size[1]],
            groups: Borders::default(),
            restarts: OnceLock::new(),
        }
    }

    /// Takes in one element.
    #[inline]
    pub fn record(&mut self, seen: &Observation) {
        keep_worse(&mut self.profiles[0][seen.row >> self.sheet.bin_shifts[0]], seen);
        keep_worse(&mut self.profiles[1][seen.column >> self.sheet.bin_shifts[1]], seen);
        if seen.ulp > 0.0 {
            let load = seen.load as f32;
            let load = match seen.violates {
                true => load.max(1.0_f32.next_up()),
                false => load.clamp(f32::MIN_POSITIVE, 1.0),
            };
            let cell = &mut self.map[self.sheet.cell([seen.row, seen.column])];
            *cell = cell.max(load);
        }
    }

    /// What an element must beat to change the profile of this axis.
    #[inline(always)]
    pub fn kept(&self, axis: usize, at: usize) -> Option<&Observation> {
        self.profiles[axis][at >> self.sheet.bin_shifts[axis]].as_ref()
    }

    /// Takes in all that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        for (bin, other) in self.profiles.iter_mut().flatten().zip(other.profiles.iter().flatten())
        {
            other.iter().for_each(|seen| keep_worse(bin, seen));
        }
        for (cell, &other) in self.map.iter_mut().zip(&other.map) {
            *cell = cell.max(other);
        }
    }
}

impl std::fmt::Debug for Survey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Survey").finish_non_exhaustive()
    }
}

#[inline]
fn keep_worse(kept: &mut Option<Observation>, seen: &Observation) {
    if kept.as_ref().is_none_or(|kept| seen.is_worse_than(kept)) {
        *kept = Some(*seen);
    }
}
