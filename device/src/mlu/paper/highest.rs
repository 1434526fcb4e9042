//! A scan along the first dimension, or of each large batch in turn (sections 3.4 and 3.5 of the
//! paper).
//!
//! Each core owns some columns. It takes them by 2D copies, in as many passes as its tile needs, and
//! carries the last row of each pass into the next.

use std::ops::Range;

use tileproof_tensor::InputError;

use super::sizes::lanes;
use super::{
    accumulator, add_rows, compute_cores, independent_cores, load_and_exp, log_and_store, method,
};
use crate::mlu::method::{Method, Sums, assign, clear};
use crate::mlu::{Accumulation, Kernel, Task};
use crate::program::{Region, Stream};
use crate::target::Memory;

pub(super) fn kernel(task: &Task, tile: usize) -> Result<Kernel, InputError> {
    let (launch, cores) = independent_cores(task);
    let (mut builder, x, y) = task.begin(launch)?;
    let width = columns_per_core(task, cores);
    let limits = task.target.spec().copies;
    // A copy of one row has no stride to overflow.
    let stride_fits = task.columns * task.dtype.size() <= limits.bytes;
    let most_rows = if stride_fits { limits.segments } else { 1 };
    for (number, core) in compute_cores(&builder) {
        let [buffer, carry] = ["tile", "carried row"]
            .map(|name| builder.alloc(core, Memory::Nram, name, task.dtype, &[tile]));
        let method = method(&mut builder, core, task.dtype, tile);
        let worker =
            Worker { buffer, carry, method, how: task.settings.scan, len: task.len, most_rows };
        let columns = number * width..task.columns.min((number + 1) * width);
        let stream = builder.stream(core);
        match task.batches {
            _ if columns.is_empty() => {}
            1 => worker.scan(stream, y.at(0), x.at(0), columns),
            batches => stream.repeat(batches, move |stream, batch| {
                worker.scan(stream, y.at(batch), x.at(batch), columns.clone());
            }),
        }
    }
    let path = match task.batches {
        1 => "highest dimension",
        _ => "middle dimension, one batch at a time",
    };
    let strategy = format!(
        "{path}, {width} columns a core in passes of {} by {}, on {} of {cores} cores",
        (tile / width).clamp(1, most_rows).min(task.len),
        width.min(tile),
        task.columns.div_ceil(width)
    );
    Ok(Kernel { program: builder.build(), strategy })
}

/// Where the columns do not divide evenly, one core is kept for the remainder. That is fewer than
/// there are cores, and so fewer than the others take.
fn columns_per_core(task: &Task, cores: usize) -> usize {
    let used = (task.columns / lanes(task.dtype)).clamp(1, cores);
    task.columns / if task.columns.is_multiple_of(used) { used } else { used - 1 }
}

#[derive(Clone, Copy)]
struct Worker {
    buffer: Region,
    /// As long as `buffer`.
    carry: Region,
    method: Method,
    how: Accumulation,
    /// Rows in a batch.
    len: usize,
    /// The most rows that one copy can move.
    most_rows: usize,
}

impl Worker {
    /// Scans some columns of one batch, in strips if a row of them exceeds the tile.
    fn scan(self, stream: &mut Stream, y: Region, x: Region, columns: Range<usize>) {
        let scan_strip = move |stream: &mut Stream, strip: Range<usize>| {
            let (y, x) = (y.narrow(1, strip.clone()), x.narrow(1, strip.clone()));
            self.scan_strip(stream, y, x, strip.len());
        };
        if columns.len() <= self.buffer.len() {
            scan_strip(stream, columns);
        } else {
            stream.tiles(columns, self.buffer.len(), scan_strip);
        }
    }

    fn scan_strip(self, stream: &mut Stream, y: Region, x: Region, width: usize) {
        let (method, carry) = (self.method, Sums::unshifted(self.carry.slice(0..width)));
        stream.step("carried row");
        clear(stream, carry);
        let pass = (self.buffer.len() / width).min(self.most_rows);
        stream.tiles(0..self.len, pass, move |stream, rows| {
            let values = load_and_exp(stream, method, self.buffer, x.slice(rows.clone()));
            let matrix = values.reshape(&[rows.len(), width]);
            stream.step("carried row");
            method.merge(stream, Sums::unshifted(matrix.at(0)), carry);
            add_rows(stream, accumulator(method, self.how, self.carry), matrix, rows.len());
            stream.step("carried row");
            assign(stream, carry, Sums::unshifted(matrix.at(rows.len() - 1)));
            log_and_store(stream, method, y.slice(rows), values);
        });
    }
}
