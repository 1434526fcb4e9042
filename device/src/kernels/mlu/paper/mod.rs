//! The four strategies of Xu and Zhu, "Optimizing Logcumsumexp on Cambricon MLU" (2025).
//!
//! Dispatch, tile sizes, core assignment and barriers are those of the published kernel, idle cores
//! and wasted work included, since the timing model is fitted to its measured times. Sums are
//! unshifted and held in the input's type.

#[cfg(feature = "testing")]
pub(super) mod faults;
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
    let strategy = Strategy::choose(task, &sizes);
    let grid = strategy.grid(task)?;
    Ok(strategy.kernel(task, &sizes, grid))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    OneDimensional,
    Lowest,
    Middle,
    Highest,
}

impl Strategy {
    fn choose(task: &Task, sizes: &Sizes) -> Self {
        let batch = task.len * task.columns;
        let spare = task.settings.scan.spare_rows(task.len);
        let is_small_batch = batch <= sizes.largest_small_batch
            && (spare == 0 || batch + spare * task.columns <= sizes.middle);
        match (task.batches, task.columns) {
            (2.., 1) if task.len <= sizes.longest_short_row => Self::Lowest,
            (_, 1) => Self::OneDimensional,
            (2.., _) if is_small_batch => Self::Middle,
            _ => Self::Highest,
        }
    }

    /// Barriers need a union. A strategy with none can use any number of clusters.
    fn grid(self, task: &Task) -> Result<Grid, InputError> {
        match self {
            Self::OneDimensional => Grid::new(task, task.largest_union(), task.largest_union()),
            Self::Lowest | Self::Middle | Self::Highest => Grid::new(task, 1, task.clusters),
        }
    }

    fn kernel(self, task: &Task, sizes: &Sizes, grid: Grid) -> Kernel {
        match self {
            Self::OneDimensional => one_dimensional::kernel(task, sizes.one_dimensional, grid),
            Self::Lowest => lowest::kernel(task, sizes.lowest, grid),
            Self::Middle => middle::kernel(task, sizes.middle, grid),
            Self::Highest => highest::kernel(task, sizes.highest, grid),
        }
    }
}

/// The tasks of a launch, and the tensors that they are given.
struct Grid {
    builder: Builder,
    /// How many compute cores it has.
    cores: usize,
    x: Region,
    y: Region,
    /// How a core addresses some rows of a tensor.
    rows_of: fn(Region, Range<usize>) -> Region,
}

impl Grid {
    fn new(task: &Task, union: usize, clusters: usize) -> Result<Self, InputError> {
        let cores = clusters * CLUSTER_CORES;
        let (builder, x, y) = task.begin(Launch::union(union, cores))?;
        Ok(Self { builder, cores, x, y, rows_of: Region::slice })
    }
}

/// The compute cores of a launch, each after the number of its task.
fn compute_cores(builder: &Builder) -> Vec<(usize, Core)> {
    builder.cores().into_iter().filter_map(|core| Some((core.task()?, core))).collect()
}

/// The unshifted arithmetic for tiles of up to `tile` elements. In f16 it needs scratch.
fn method(builder: &mut Builder, core: Core, dtype: DType, tile: usize) -> Method {
    let scratch = (dtype != DType::F32)
        .then(|| builder.alloc(core, Memory::Nram, "f32 scratch", DType::F32, &[tile]));
    Method::new(scratch)
}

/// Items that go to the cores in turn, a full load at a time.
#[derive(Clone, Copy)]
struct Deal {
    items: usize,
    /// At least 1.
    load: usize,
    cores: usize,
}

impl Deal {
    fn busy_cores(self) -> usize {
        self.items.div_ceil(self.load).min(self.cores)
    }

    /// A loop over the loads of one core.
    fn each_load(
        self,
        stream: &mut Stream,
        core: usize,
        body: impl Fn(&mut Stream, Range<usize>) + Send + Sync + 'static,
    ) {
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
    let sums = Sums::unshifted(matrix.reshape(&[matrix.len()]));
    let width = matrix.len() / height;
    accumulator.accumulate(stream, Rows { sums, count: height, width, reverse: false });
}
