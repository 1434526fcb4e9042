//! The four strategies of Xu and Zhu, "Optimizing Logcumsumexp on Cambricon MLU" (2025).
//!
//! Dispatch, tile sizes, core assignment and barriers are those of the published kernel, idle cores
//! and wasted work included, since the timing model is fitted to its measured times. Sums are
//! unshifted and held in the input's type.

mod faults;
mod highest;
mod lowest;
mod middle;
mod one_dimensional;
mod sizes;

use std::ops::Range;

use tileproof_tensor::{DType, InputError};

use self::sizes::Sizes;
use super::method::{Method, Sums};
use super::rows::{Accumulator, Rows};
use super::{Accumulation, Kernel, Task};
use crate::program::target::Memory;
use crate::program::target::mlu::CLUSTER_CORES;
use crate::program::{Builder, Core, Launch, Region, Stream};

pub(super) fn kernel(task: &Task) -> Result<Kernel, InputError> {
    let sizes = Sizes::new(task);
    let (batch, spare) = (task.len * task.columns, task.settings.scan.spare_rows(task.len));
    match (task.batches, task.columns) {
        (2.., 1) if task.len <= sizes.longest_short_row => lowest::kernel(task, sizes.lowest),
        (_, 1) => one_dimensional::kernel(task, sizes.one_dimensional),
        (2.., _)
            if batch <= sizes.largest_small_batch
                && (spare == 0 || batch + spare * task.columns <= sizes.middle) =>
        {
            middle::kernel(task, sizes.middle)
        }
        _ => highest::kernel(task, sizes.highest),
    }
}

/// The cores of a strategy with no barriers, which can use any number of clusters.
fn independent_cores(task: &Task) -> (Launch, usize) {
    let [union, clusters] = faults::union_and_clusters(task, [1, task.clusters]);
    let cores = clusters * CLUSTER_CORES;
    (Launch::union(union, cores), cores)
}

/// The compute cores of a launch, each after the number of its task.
fn compute_cores(builder: &Builder) -> Vec<(usize, Core)> {
    builder.cores().into_iter().filter_map(|core| Some((core.task()?, core))).collect()
}

/// The unshifted arithmetic for tiles of up to `tile` elements. In f16 it needs scratch.
fn method(builder: &mut Builder, core: Core, dtype: DType, tile: usize) -> Method {
    let scratch = (dtype != DType::F32)
        .then(|| builder.alloc(core, Memory::Nram, "f32 scratch", DType::F32, &[tile]));
    Method { scratch, flaw: None }
}

/// Items that go to the cores in turn, a full load at a time.
#[derive(Clone, Copy)]
struct Deal {
    items: usize,
    load: usize,
    cores: usize,
}

impl Deal {
    fn busy_cores(self) -> usize {
        self.items.div_ceil(self.load.max(1)).min(self.cores)
    }

    /// A loop over the loads of one core.
    fn each_load(
        self,
        stream: &mut Stream,
        core: usize,
        body: impl Fn(&mut Stream, Range<usize>) + Send + Sync + 'static,
    ) {
        if self.load == 0 {
            return faults::divide_by_zero(stream);
        }
        let trips = self.items.div_ceil(self.load).saturating_sub(core).div_ceil(self.cores);
        stream.repeat(trips, move |stream, trip| {
            let start = (trip * self.cores + core) * self.load;
            body(stream, start..self.items.min(start.saturating_add(self.load)));
        });
    }
}

/// Loads `from` into the start of `buffer`, and takes its exp there. Returns those elements.
fn load_and_exp(stream: &mut Stream, method: Method, buffer: Region, from: Region) -> Region {
    let values = buffer.slice(0..from.len());
    stream.step("load");
    stream.copy(values, from);
    method.lift(stream, Sums::unshifted(values), values);
    values
}

fn log_and_store(stream: &mut Stream, method: Method, to: Region, values: Region) {
    method.finish(stream, values, Sums::unshifted(values));
    stream.step("store");
    stream.copy(to, values);
}

/// `spare` is flat, and holds nothing that is needed while rows are added.
fn accumulator(method: Method, how: Accumulation, spare: Region) -> Accumulator {
    Accumulator { how, method, spare: Sums::unshifted(spare), piece: usize::MAX }
}

/// Turns the rows of `matrix`, which has `height` of them, into their running totals.
fn add_rows(stream: &mut Stream, accumulator: Accumulator, matrix: Region, height: usize) {
    stream.step("row adds");
    let (sums, width) = (Sums::unshifted(matrix.reshape(&[matrix.len()])), matrix.len() / height);
    accumulator.accumulate(stream, Rows { sums, count: height, width, reverse: false });
}
