//! The published kernel's faults in the exchange between clusters, and in the tile's addresses.

use super::rounds::Rounds;
use super::tile::{Buffer, RUNS};
use super::{Cluster, Exchange, Worker};
use crate::kernels::faults::Fault::{
    self, LostLastCarry, OffsetsInOutput, SkippedBarrier, StaleCarry, UnclearedCarry,
};
use crate::kernels::mlu::Task;
use crate::kernels::mlu::faults::trusts_its_tile;
use crate::kernels::mlu::paper::method;
use crate::program::Function::Convert;
use crate::program::target::Memory;
use crate::program::{Barrier, Builder, Core, Region, Stream};

/// The MLU370's tile, in elements, and the byte at which its second half begins.
const TILE: usize = 36_864;
const SECOND_HALF: usize = 8 * TILE;

pub(super) fn fixed_tile(task: &Task) -> Option<usize> {
    trusts_its_tile(task).then_some(TILE)
}

/// The published kernel declares no buffers, so these are only as long as the launch uses them.
pub(super) fn fixed_buffers(
    builder: &mut Builder,
    core: Core,
    task: &Task,
    rounds: Rounds,
) -> Option<[Buffer; 2]> {
    fixed_tile(task)?;
    let (dtype, used) = (task.dtype, rounds.of_core(0, 0, 0).len().next_multiple_of(RUNS));
    let offsets = builder.alloc(core, Memory::Nram, "run offsets", dtype, &[RUNS]);
    Some([0, SECOND_HALF].map(|start| {
        let _ = builder.alloc_at(core, Memory::Nram, start, "start of a half", dtype, &[0]);
        let [tile, transposed] = ["tile", "tile, transposed"]
            .map(|name| builder.alloc(core, Memory::Nram, name, dtype, &[used]));
        Buffer { tile, transposed, offsets, method: method(builder, core, dtype, used) }
    }))
}

impl Worker {
    /// [`add_cluster_offset`](Self::add_cluster_offset), with a fault if it is one of that step.
    pub(super) fn add_faulty_cluster_offset(
        &self,
        fault: Fault,
        stream: &mut Stream,
        round: usize,
        y: Region,
        values: Option<Region>,
    ) {
        let Cluster { number, rounds, between_clusters, carry, .. } = self.cluster;
        let (union, at_work) = (between_clusters.totals.len(), rounds.clusters_at_work(round));
        // The published kernel has another path for a vector that one cluster takes at once.
        let exchanges = rounds.of_cluster(0, 0).len() < y.len();
        let has = |cause| fault == cause && exchanges;
        let (is_small_union, is_last) = (matches!(union, 2 | 4), rounds.is_last(round));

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
