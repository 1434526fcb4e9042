//! A scan along the first dimension, or of each large batch in turn (sections 3.4 and 3.5 of the
//! paper).
//!
//! Each core owns some columns. It takes them by 2D copies, in as many passes as its tile needs, and
//! carries the last row of each pass into the next.

use std::ops::Range;

use super::sizes::lanes;
use super::{Grid, accumulator, add_rows, compute_cores, load_and_exp, log_and_store, method};
use crate::kernels::mlu::method::{Method, Sums, assign, clear};
use crate::kernels::mlu::{Accumulation, Kernel, Task};
use crate::program::target::Memory;
use crate::program::{Core, Region, Stream};

pub(super) fn kernel(task: &Task, tile: usize, mut grid: Grid) -> Kernel {
    let Grid { cores, x, y, .. } = grid;
    let width = columns_per_core(task, used_cores(task, cores));
    for (number, core) in compute_cores(&grid.builder) {
        let worker = Worker::new(task, tile, &mut grid, core);
        let columns = number * width..task.columns.min((number + 1) * width);
        let stream = grid.builder.stream(core);
        match task.batches {
            _ if columns.is_empty() => {}
            1 => worker.scan(stream, y.at(0), x.at(0), columns),
            batches => stream.tiles(0..batches, 1, move |stream, batch| {
                worker.scan(stream, y.at(batch.start), x.at(batch.start), columns.clone());
            }),
        }
    }
    Kernel { program: grid.builder.build(), strategy: strategy(task, tile, width, cores) }
}

pub(super) fn strategy(task: &Task, tile: usize, width: usize, cores: usize) -> String {
    let path = match task.batches {
        1 => "highest dimension",
        _ => "middle dimension, one batch at a time",
    };
    format!(
        "{path}, {width} columns a core in passes of {} by {}, on {} of {cores} cores",
        (tile / width).clamp(1, most_rows(task)).min(task.len),
        width.min(tile),
        task.columns.div_ceil(width)
    )
}

/// As many as can have a whole vector of columns each.
pub(super) fn used_cores(task: &Task, cores: usize) -> usize {
    (task.columns / lanes(task.dtype)).clamp(1, cores)
}

/// Where the columns do not divide evenly, one core is kept for the remainder. That is fewer than
/// there are cores, and so fewer than the others take.
pub(super) fn columns_per_core(task: &Task, used: usize) -> usize {
    task.columns / if task.columns.is_multiple_of(used) { used } else { used - 1 }
}

/// The most rows that one copy can move. A copy of one row has no stride to overflow.
fn most_rows(task: &Task) -> usize {
    let limits = task.target.spec().copies;
    let stride_fits = task.columns * task.dtype.size() <= limits.bytes;
    if stride_fits { limits.segments } else { 1 }
}

#[derive(Clone, Copy)]
pub(super) struct Worker {
    buffer: Region,
    /// As long as `buffer`.
    carry: Region,
    method: Method,
    how: Accumulation,
    /// Rows in a batch.
    len: usize,
    most_rows: usize,
    rows_of: fn(Region, Range<usize>) -> Region,
}

impl Worker {
    pub fn new(task: &Task, tile: usize, grid: &mut Grid, core: Core) -> Self {
        let [buffer, carry] = ["tile", "carried row"]
            .map(|name| grid.builder.alloc(core, Memory::Nram, name, task.dtype, &[tile]));
        Self {
            buffer,
            carry,
            method: method(&mut grid.builder, core, task.dtype, tile),
            how: task.settings.scan,
            len: task.len,
            most_rows: most_rows(task),
            rows_of: grid.rows_of,
        }
    }

    /// Scans some columns of one batch, in strips if a row of them exceeds the tile.
    pub fn scan(self, stream: &mut Stream, y: Region, x: Region, columns: Range<usize>) {
        let scan_strip = move |stream: &mut Stream, strip: Range<usize>| {
            let y = y.narrow(1, strip.clone());
            let x = x.narrow(1, strip.clone());
            self.scan_strip(stream, y, x, strip.len());
        };
        if columns.len() <= self.buffer.len() {
            scan_strip(stream, columns);
        } else {
            stream.tiles(columns, self.buffer.len(), scan_strip);
        }
    }

    pub fn scan_strip(self, stream: &mut Stream, y: Region, x: Region, width: usize) {
        let method = self.method;
        let carry = Sums::unshifted(self.carry.slice(0..width));
        stream.step("carried row");
        clear(stream, carry);
        let pass = (self.buffer.len() / width.max(1)).min(self.most_rows);
        stream.tiles(0..self.len, pass, move |stream, rows| {
            let [y, x] = [y, x].map(|tensor| (self.rows_of)(tensor, rows.clone()));
            let values = load_and_exp(stream, method, self.buffer, x);
            let matrix = values.reshape(&[rows.len(), width]);
            stream.step("carried row");
            method.merge(stream, Sums::unshifted(matrix.at(0)), carry);
            add_rows(stream, accumulator(method, self.how, self.carry), matrix, rows.len());
            stream.step("carried row");
            assign(stream, carry, Sums::unshifted(matrix.at(rows.len() - 1)));
            log_and_store(stream, method, y, values);
        });
    }
}
