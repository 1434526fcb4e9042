//! The published kernel's faults in the exchange between clusters, and in the tile's addresses.

use super::rounds::Rounds;
use super::tile::{Buffer, RUNS};
use super::{Cluster, Exchange, Union, Worker};
use crate::kernels::faults::Fault::{
    self, FixedTile, LostLastCarry, OffsetsInOutput, SkippedBarrier, StaleCarry, UnclearedCarry,
    WrongElementSize,
};
use crate::kernels::mlu::paper::{Grid, method};
use crate::kernels::mlu::{Kernel, Task};
use crate::program::Function::Convert;
use crate::program::target::Memory;
use crate::program::{Barrier, Builder, Core, Region, Stream};

/// The MLU370's tile, in elements, and the byte at which its second half begins.
const TILE: usize = 36_864;
const SECOND_HALF: usize = 8 * TILE;

/// The steps of [`super::kernel`], with each part spoiled before it is used.
pub(in crate::kernels::mlu::paper) fn kernel(
    fault: Fault,
    task: &Task,
    tile: usize,
    grid: Grid,
) -> Kernel {
    let is_fixed = fault == FixedTile && task.settings.tile.is_none();
    let mut union = Union::new(task, if is_fixed { TILE } else { tile }, grid);
    if fault == WrongElementSize {
        let axes = [(task.batches, task.len * 4 / task.dtype.size()), (task.len, 1)];
        union.x = union.x.strided(0, &axes);
        union.y = union.y.strided(0, &axes);
    }
    for cores in union.builder.cores().chunk_by(|a, b| a.cluster() == b.cluster()) {
        let cluster = union.cluster(cores[0]);
        for &core in cores {
            let Some(number) = core.task() else {
                union.each_round(core, move |stream, round, y, _| {
                    cluster.memory_core_round(stream, round, y)
                });
                continue;
            };
            let buffers = if is_fixed {
                fixed_buffers(&mut union.builder, core, task, union.rounds)
            } else {
                Buffer::pair(&mut union.builder, core, task.dtype, tile)
            };
            let worker = Worker::new(task, cluster, number, buffers);
            union.each_round(core, move |stream, round, y, x| {
                let values = worker.scan_tile(stream, round, x);
                worker.add_core_offset(stream, round, values);
                worker.add_faulty_cluster_offset(fault, stream, round, y, values);
                worker.store(stream, round, y, values);
            });
        }
    }
    union.finish()
}

/// The published kernel declares no buffers, so these are only as long as the launch uses them.
fn fixed_buffers(builder: &mut Builder, core: Core, task: &Task, rounds: Rounds) -> [Buffer; 2] {
    let dtype = task.dtype;
    let used = rounds.of_core(0, 0, 0).len().next_multiple_of(RUNS);
    let offsets = builder.alloc(core, Memory::Nram, "run offsets", dtype, &[RUNS]);
    [0, SECOND_HALF].map(|start| {
        let _ = builder.alloc_at(core, Memory::Nram, start, "start of a half", dtype, &[0]);
        let [tile, transposed] = ["tile", "tile, transposed"]
            .map(|name| builder.alloc(core, Memory::Nram, name, dtype, &[used]));
        Buffer { tile, transposed, offsets, method: method(builder, core, dtype, used) }
    })
}

impl Worker {
    /// [`add_cluster_offset`](Self::add_cluster_offset), with a fault if it is one of that step.
    fn add_faulty_cluster_offset(
        &self,
        fault: Fault,
        stream: &mut Stream,
        round: usize,
        y: Region,
        values: Option<Region>,
    ) {
        let Cluster { number, rounds, between_clusters, carry, .. } = self.cluster;
        let union = between_clusters.totals.len();
        let at_work = rounds.clusters_at_work(round);
        // The published kernel has another path for a vector that one cluster takes at once.
        let exchanges = rounds.of_cluster(0, 0).len() < y.len();
        let has = |cause| fault == cause && exchanges;
        let is_small_union = matches!(union, 2 | 4);
        let is_last = rounds.is_last(round);

        let mut exchange = between_clusters;
        if has(OffsetsInOutput) {
            let offsets = y.slice(y.len() - rounds.clusters_at_work(0)..y.len());
            exchange = Exchange { offsets, ..exchange };
        }
        stream.step("cluster offsets");
        stream.barrier(Barrier::All);
        if (number, self.rank) == (0, 0) {
            let is_cleared = round == 0 && !(has(UnclearedCarry) && is_small_union);
            let is_stale = has(StaleCarry) && is_small_union && is_last && at_work == 1;
            let start = if is_cleared || is_stale { 0.0.into() } else { carry.into() };
            let total = exchange.sum(stream, at_work, start);
            stream.scalar(Convert, carry, [total]);
            if has(SkippedBarrier) && union == 1 {
                return;
            }
        }
        stream.barrier(Barrier::All);
        let adds_zero = has(LostLastCarry) && is_last && number > 0 && number + 1 == at_work;
        if let Some(values) = values.filter(|_| !adds_zero) {
            exchange.add_offset(stream, number, values);
        }
    }
}
