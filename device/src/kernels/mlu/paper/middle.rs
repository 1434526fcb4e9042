//! Small batches, scanned along a middle dimension (section 3.5 of the paper).
//!
//! A core takes whole batches, so every copy is contiguous.

use super::{
    Deal, Grid, accumulator, add_rows, compute_cores, load_and_exp, log_and_store, method,
};
use crate::kernels::mlu::{Kernel, Task};
use crate::program::target::Memory;

/// `tile` holds at least one batch, and the spare rows.
pub(super) fn kernel(task: &Task, tile: usize, grid: Grid) -> Kernel {
    let Grid { mut builder, cores, x, y, .. } = grid;
    let len = task.len;
    let columns = task.columns;
    let how = task.settings.scan;
    let room = tile - how.spare_rows(len) * columns;
    let deal = Deal { items: task.batches, load: room / (len * columns), cores };
    for (number, core) in compute_cores(&builder) {
        let buffer = builder.alloc(core, Memory::Nram, "tile", task.dtype, &[tile]);
        let method = method(&mut builder, core, task.dtype, tile);
        deal.each_load(builder.stream(core), number, move |stream, batches| {
            let values = load_and_exp(stream, method, buffer, x.slice(batches.clone()));
            let matrices = values.reshape(&[batches.len(), len, columns]);
            stream.repeat(batches.len(), move |stream, batch| {
                add_rows(
                    stream,
                    accumulator(method, how, buffer.slice(room..tile)),
                    matrices.at(batch),
                    len,
                );
            });
            log_and_store(stream, method, y.slice(batches), values);
        });
    }
    let strategy = format!(
        "middle dimension, whole batches, {} a core, on {} of {cores} cores",
        deal.load,
        deal.busy_cores()
    );
    Kernel { program: builder.build(), strategy }
}
