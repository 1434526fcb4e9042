//! The published kernel's faults in dispatch, addresses and launch sizes.

use std::ops::Range;

use tileproof_tensor::{DType, InputError};

use super::highest::{self, Worker};
use super::sizes::{Sizes, lanes};
use super::{Grid, Strategy, compute_cores, one_dimensional};
use crate::kernels::faults::Fault;
use crate::kernels::mlu::{Kernel, Task};
use crate::program::target::Pipe;
use crate::program::{Op, Region, Stream};

/// The steps of [`super::kernel`], with each part spoiled before it is used.
pub(in crate::kernels::mlu) fn kernel(fault: Fault, task: &Task) -> Result<Kernel, InputError> {
    let sizes = if fault == Fault::FloatLimits { float_limits(task) } else { Sizes::new(task) };
    let strategy = Strategy::choose(task, &sizes);
    let mut grid = match fault {
        Fault::IllegalUnion => Grid::new(task, task.largest_union(), task.clusters)?,
        _ => strategy.grid(task)?,
    };
    if fault == Fault::WrappedOffset {
        grid.rows_of = wrapped_rows;
    }
    Ok(match strategy {
        Strategy::OneDimensional => {
            one_dimensional::faults::kernel(fault, task, sizes.one_dimensional, grid)
        }
        Strategy::Highest => highest_kernel(fault, task, sizes.highest, grid),
        Strategy::Lowest if lanes(task.dtype) * task.len > sizes.lowest => divides_by_zero(grid),
        Strategy::Middle if task.len * task.columns > sizes.middle => divides_by_zero(grid),
        Strategy::Lowest | Strategy::Middle => strategy.kernel(task, &sizes, grid),
    })
}

/// The task's own tiles, with the dispatch limits of f32.
fn float_limits(task: &Task) -> Sizes {
    let in_f32 = |tile_factor: usize| {
        let mut float = task.clone();
        float.dtype = DType::F32;
        float.settings.tile = task.settings.tile.map(|tile| tile.saturating_mul(tile_factor));
        Sizes::new(&float)
    };
    // A limit scales with the tile's share of its default. The middle strategy's is doubled in f32.
    let widening = DType::F32.size() / task.dtype.size();
    Sizes {
        longest_short_row: in_f32(1).longest_short_row,
        largest_small_batch: in_f32(widening).largest_small_batch,
        ..Sizes::new(task)
    }
}

/// A launch in which each core divides its work by a count of 0.
fn divides_by_zero(mut grid: Grid) -> Kernel {
    for (_, core) in compute_cores(&grid.builder) {
        grid.builder.stream(core).emit(Pipe::Scalar, Op::Illegal("it divides an integer by zero"));
    }
    Kernel { program: grid.builder.build(), strategy: "on no cores".to_owned() }
}

/// Some rows, at the address that a signed 32-bit offset gives. A negative offset is extended to the
/// width of an address, which no buffer reaches. One that has wrapped back to positive is left as it
/// should be: its launch has negative ones too.
fn wrapped_rows(tensor: Region, rows: Range<usize>) -> Region {
    let part = tensor.slice(rows);
    let offset = (part.offset() / part.dtype().size()) as i32;
    if offset >= 0 {
        return part;
    }
    let axes: Vec<_> = part.written_axes().iter().map(|axis| (axis.extent, axis.stride)).collect();
    tensor.strided(offset as usize, &axes)
}

/// [`highest::kernel`], with the faults of its loops.
fn highest_kernel(fault: Fault, task: &Task, tile: usize, mut grid: Grid) -> Kernel {
    if fault == Fault::NoCores && task.columns < lanes(task.dtype) {
        return divides_by_zero(grid);
    }
    let Grid { cores, mut x, mut y, .. } = grid;
    if fault == Fault::ShortBatchStride {
        let axes = [(task.batches, task.len), (task.len, task.columns), (task.columns, 1)];
        x = x.strided(0, &axes);
        y = y.strided(0, &axes);
    }
    let used = highest::used_cores(task, cores);
    let width = highest::columns_per_core(task, used);
    for (number, core) in compute_cores(&grid.builder) {
        let worker = Worker::new(task, tile, &mut grid, core);
        let columns = number * width..task.columns.min((number + 1) * width);
        if columns.is_empty() && !(fault == Fault::EmptyCore && number < used) {
            continue;
        }
        let scan_batch = move |stream: &mut Stream, batch: Range<usize>| {
            let [y, x] = [y, x].map(|tensor| tensor.at(batch.start));
            if fault == Fault::EndlessPasses {
                let [y, x] = [y, x].map(|tensor| tensor.narrow(1, columns.clone()));
                worker.scan_strip(stream, y, x, columns.len());
            } else {
                worker.scan(stream, y, x, columns.clone());
            }
        };
        let step = if fault == Fault::EndlessBatches { 0 } else { 1 };
        match task.batches {
            1 => scan_batch(grid.builder.stream(core), 0..1),
            batches => grid.builder.stream(core).tiles(0..batches, step, scan_batch),
        }
    }
    Kernel { program: grid.builder.build(), strategy: highest::strategy(task, tile, width, cores) }
}
