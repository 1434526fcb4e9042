//! A scan along the first dimension, or of each large batch in turn (sections 3.4 and 3.5 of the
//! paper).
//!
//! Each core owns some columns. It takes them by 2D copies, in as many passes as its tile needs, and
//! carries the last row of each pass into the next.

use std::ops::Range;

use tileproof_tensor::InputError;

use super::sizes::lanes;
use super::{
    accumulator, add_rows, compute_cores, faults, independent_cores, load_and_exp, log_and_store,
    method,
};
use crate::kernels::faults::{Fault, Switch};
use crate::kernels::mlu::method::{Method, Sums, assign, clear};
use crate::kernels::mlu::{Accumulation, Kernel, Task};
use crate::program::target::Memory;
use crate::program::{Region, Stream};

pub(super) fn kernel(task: &Task, tile: usize) -> Result<Kernel, InputError> {
    let (launch, cores) = independent_cores(task);
    let (mut builder, x, y) = task.begin(launch)?;
    let ([x, y], switch) = ([x, y].map(|tensor| faults::batches_of(task, tensor)), task.switch);
    let used = used_cores(task, cores);
    let Some(width) = columns_per_core(task, used) else {
        builder.cores().into_iter().for_each(|core| faults::divide_by_zero(builder.stream(core)));
        return Ok(Kernel { program: builder.build(), strategy: "on no cores".to_owned() });
    };
    let limits = task.target.spec().copies;
    // A copy of one row has no stride to overflow.
    let stride_fits = task.columns * task.dtype.size() <= limits.bytes;
    let most_rows = if stride_fits { limits.segments } else { 1 };
    for (number, core) in compute_cores(&builder) {
        let [buffer, carry] = ["tile", "carried row"]
            .map(|name| builder.alloc(core, Memory::Nram, name, task.dtype, &[tile]));
        let method = method(&mut builder, core, task.dtype, tile);
        let (how, len) = (task.settings.scan, task.len);
        let worker = Worker { buffer, carry, method, how, len, most_rows, switch };
        let columns = number * width..task.columns.min((number + 1) * width);
        let stream = builder.stream(core);
        let runs_anyway = switch.has(Fault::EmptyCore) && number < used;
        let advance = if switch.has(Fault::EndlessBatches) { 0 } else { 1 };
        match task.batches {
            _ if columns.is_empty() && !runs_anyway => {}
            1 => worker.scan(stream, y.at(0), x.at(0), columns),
            batches => stream.tiles(0..batches, advance, move |stream, batch| {
                worker.scan(stream, y.at(batch.start), x.at(batch.start), columns.clone());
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

/// As many as can have a whole vector of columns each.
fn used_cores(task: &Task, cores: usize) -> usize {
    let fewest = if task.switch.has(Fault::NoCores) { 0 } else { 1 };
    (task.columns / lanes(task.dtype)).clamp(fewest, cores)
}

/// Where the columns do not divide evenly, one core is kept for the remainder. That is fewer than
/// there are cores, and so fewer than the others take.
fn columns_per_core(task: &Task, used: usize) -> Option<usize> {
    let is_even = task.columns.checked_rem(used)? == 0;
    Some(task.columns / if is_even { used } else { used - 1 })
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
    switch: Switch,
}

impl Worker {
    /// Scans some columns of one batch, in strips if a row of them exceeds the tile.
    fn scan(self, stream: &mut Stream, y: Region, x: Region, columns: Range<usize>) {
        let scan_strip = move |stream: &mut Stream, strip: Range<usize>| {
            let (y, x) = (y.narrow(1, strip.clone()), x.narrow(1, strip.clone()));
            self.scan_strip(stream, y, x, strip.len());
        };
        if columns.len() <= self.buffer.len() || self.switch.has(Fault::EndlessPasses) {
            scan_strip(stream, columns);
        } else {
            stream.tiles(columns, self.buffer.len(), scan_strip);
        }
    }

    fn scan_strip(self, stream: &mut Stream, y: Region, x: Region, width: usize) {
        let (method, carry) = (self.method, Sums::unshifted(self.carry.slice(0..width)));
        stream.step("carried row");
        clear(stream, carry);
        let pass = (self.buffer.len() / width.max(1)).min(self.most_rows);
        stream.tiles(0..self.len, pass, move |stream, rows| {
            let [y, x] = [y, x].map(|tensor| faults::slice(self.switch, tensor, rows.clone()));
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
