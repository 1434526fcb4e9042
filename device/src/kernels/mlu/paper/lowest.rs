//! Short rows, scanned along the last dimension (section 3.3 of the paper).
//!
//! A block has as many rows as a vector step has lanes. Once it is transposed, one add advances all
//! of them.

use super::sizes::lanes;
use super::{
    Deal, Grid, accumulator, add_rows, compute_cores, load_and_exp, log_and_store, method,
};
use crate::kernels::mlu::{Kernel, Task};
use crate::program::target::Memory;
use crate::program::{Region, Stream};

/// `tile` holds at least one block.
pub(super) fn kernel(task: &Task, tile: usize, grid: Grid) -> Kernel {
    let Grid { mut builder, cores, x, y, rows_of } = grid;
    let len = task.len;
    let height = lanes(task.dtype);
    let how = task.settings.scan;
    let blocks = tile / (height * len);
    let deal = Deal { items: task.batches, load: blocks * height, cores };
    for (number, core) in compute_cores(&builder) {
        let [buffer, transposed] = ["tile", "transposed tile"]
            .map(|name| builder.alloc(core, Memory::Nram, name, task.dtype, &[tile]));
        let method = method(&mut builder, core, task.dtype, tile);
        let by_row = buffer.slice(0..deal.load * len).reshape(&[blocks, height, len]);
        let by_column = transposed.slice(0..deal.load * len).reshape(&[blocks, len, height]);
        deal.each_load(builder.stream(core), number, move |stream, rows| {
            let [y, x] = [y, x].map(|tensor| rows_of(tensor, rows.clone()));
            let values = load_and_exp(stream, method, buffer, x);
            // As published, blocks that hold no rows are scanned too. Rows never mix.
            stream.step("transpose");
            transpose(stream, blocks, by_column, by_row);
            stream.repeat(blocks, move |stream, block| {
                add_rows(stream, accumulator(method, how, buffer), by_column.at(block), len);
            });
            stream.step("transpose back");
            transpose(stream, blocks, by_row, by_column);
            log_and_store(stream, method, y, values);
        });
    }
    let strategy = format!(
        "lowest dimension, {} rows a core in blocks of {height}, on {} of {cores} cores",
        deal.load,
        deal.busy_cores()
    );
    Kernel { program: builder.build(), strategy }
}

fn transpose(stream: &mut Stream, blocks: usize, to: Region, from: Region) {
    stream.sync();
    stream.repeat(blocks, move |stream, block| {
        stream.copy_async(to.at(block), from.at(block).swap_axes(0, 1));
    });
    stream.sync();
}
