//! A scan of one vector, or of each long row in turn (sections 3.2 and 3.3 of the paper).
//!
//! In each round every core scans one tile. It then adds the total of the earlier cores of its
//! cluster, which comes through SRAM, and that of all earlier clusters and rounds, which comes
//! through GDRAM. Every core makes every barrier call, whether or not it has a tile.

#[cfg(feature = "testing")]
pub(super) mod faults;
mod rounds;
mod tile;

use self::rounds::Rounds;
use self::tile::Buffer;
use super::Grid;
use crate::kernels::mlu::method::Sums;
use crate::kernels::mlu::{Accumulation, Kernel, Task};
use crate::program::Function::{Add, Convert};
use crate::program::target::mlu::CLUSTER_CORES;
use crate::program::target::{Memory, Pipe};
use crate::program::{Barrier, Builder, Core, Region, Register, Stream, Value};

pub(super) fn kernel(task: &Task, tile: usize, grid: Grid) -> Kernel {
    let mut union = Union::new(task, tile, grid);
    for cores in union.builder.cores().chunk_by(|a, b| a.cluster() == b.cluster()) {
        let cluster = union.cluster(cores[0]);
        for &core in cores {
            let Some(number) = core.task() else {
                union.each_round(core, move |stream, round, y, _| {
                    cluster.memory_core_round(stream, round, y)
                });
                continue;
            };
            let buffers = Buffer::pair(&mut union.builder, core, task.dtype, tile);
            let worker = Worker::new(task, cluster, number, buffers);
            union.each_round(core, move |stream, round, y, x| worker.round(stream, round, y, x));
        }
    }
    union.finish()
}

/// What all the clusters share.
struct Union {
    builder: Builder,
    cores: usize,
    tile: usize,
    rows: usize,
    /// Rows × their length, as is `y`.
    x: Region,
    y: Region,
    rounds: Rounds,
    between_clusters: Exchange,
    carry: Region,
}

impl Union {
    fn new(task: &Task, tile: usize, grid: Grid) -> Self {
        let Grid { mut builder, cores, x, y, .. } = grid;
        let clusters = cores / CLUSTER_CORES;
        let [x, y] = [x, y].map(|tensor| tensor.reshape(&[task.batches, task.len]));
        let [totals, offsets] = ["cluster totals", "cluster offsets"]
            .map(|name| builder.workspace(name, task.dtype, &[clusters]));
        let between_clusters = Exchange { totals, offsets };
        let carry = builder.workspace("round carry", task.dtype, &[1]);
        let rounds = Rounds::new(task.len, tile, clusters);
        Self { builder, cores, tile, rows: task.batches, x, y, rounds, between_clusters, carry }
    }

    /// Allocates the SRAM of the cluster that `core` is in.
    fn cluster(&mut self, core: Core) -> Cluster {
        let dtype = self.x.dtype();
        let mut shared = |name, len| self.builder.alloc(core, Memory::Sram, name, dtype, &[len]);
        let staging = shared("staged results", self.tile.saturating_mul(CLUSTER_CORES));
        let [totals, offsets] = ["core totals", "core offsets"].map(|n| shared(n, CLUSTER_CORES));
        Cluster {
            number: core.cluster(),
            rounds: self.rounds,
            staging,
            between_cores: Exchange { totals, offsets },
            between_clusters: self.between_clusters,
            carry: self.carry,
        }
    }

    /// One core's loop over the rounds of each row. `body` gets the round, and the row of `y` and `x`.
    fn each_round(
        &mut self,
        core: Core,
        body: impl Fn(&mut Stream, usize, Region, Region) + Copy + Send + Sync + 'static,
    ) {
        let Self { x, y, rounds, .. } = *self;
        let scan_row = move |stream: &mut Stream, row| {
            let [y, x] = [y, x].map(|tensor| tensor.at(row));
            stream.repeat(rounds.count(), move |stream, round| body(stream, round, y, x));
        };
        match self.rows {
            1 => scan_row(self.builder.stream(core), 0),
            rows => self.builder.stream(core).repeat(rows, scan_row),
        }
    }

    fn finish(self) -> Kernel {
        let Self { cores, tile, rounds, .. } = self;
        let path = match self.rows {
            1 => "one-dimensional",
            _ => "lowest dimension, one row at a time",
        };
        let plural = if rounds.count() == 1 { "" } else { "s" };
        let strategy = format!(
            "{path}, {} round{plural} of {tile} elements a core, on {} of {cores} cores",
            rounds.count(),
            rounds.busy_cores(),
        );
        Kernel { program: self.builder.build(), strategy }
    }
}

/// Where some parties leave their totals, and one of them answers with each party's offset.
#[derive(Clone, Copy)]
struct Exchange {
    totals: Region,
    offsets: Region,
}

impl Exchange {
    /// Sums the first `parties` totals in order onto `start`. Returns where the last sum is.
    fn sum(self, stream: &mut Stream, parties: usize, start: Value) -> Value {
        let sum = Register::new(0, self.totals.dtype());
        stream.scalar(Convert, sum, [start]);
        for party in 0..parties {
            stream.scalar(Convert, self.offsets.at(party), [sum.into()]);
            stream.scalar(Add, sum, [sum.into(), self.totals.at(party).into()]);
        }
        sum.into()
    }

    fn add_offset(self, stream: &mut Stream, party: usize, values: Region) {
        let offset = Register::new(1, values.dtype());
        stream.scalar(Convert, offset, [self.offsets.at(party).into()]);
        stream.vector(Add, values, [values.into(), offset.into()]);
    }
}

/// What the cores of one cluster share.
#[derive(Clone, Copy)]
struct Cluster {
    number: usize,
    rounds: Rounds,
    /// Holds a round's results until the next round's first barrier, by when they are stored.
    staging: Region,
    between_cores: Exchange,
    between_clusters: Exchange,
    /// The total of all earlier rounds. Only task 0 touches it.
    carry: Region,
}

impl Cluster {
    fn memory_core_round(&self, stream: &mut Stream, round: usize, y: Region) {
        stream.step("core offsets");
        (0..3).for_each(|_| stream.barrier(Barrier::Cluster));
        stream.step("cluster offsets");
        (0..2).for_each(|_| stream.barrier(Barrier::All));
        if !self.rounds.is_last(round) {
            stream.step("store");
            stream.barrier(Barrier::Cluster);
            stream.copy_async(y.slice(self.rounds.of_cluster(round, self.number)), self.staging);
        }
    }
}

/// A compute core.
#[derive(Clone, Copy)]
struct Worker {
    cluster: Cluster,
    rank: usize,
    buffers: [Buffer; 2],
    how: Accumulation,
}

impl Worker {
    fn new(task: &Task, cluster: Cluster, number: usize, buffers: [Buffer; 2]) -> Self {
        Self { cluster, rank: number % CLUSTER_CORES, buffers, how: task.settings.scan }
    }

    fn round(&self, stream: &mut Stream, round: usize, y: Region, x: Region) {
        let values = self.scan_tile(stream, round, x);
        self.add_core_offset(stream, round, values);
        self.add_cluster_offset(stream, round, values);
        self.store(stream, round, y, values);
    }

    /// The running totals of this core's share of a round, if it has one.
    fn scan_tile(&self, stream: &mut Stream, round: usize, x: Region) -> Option<Region> {
        let Cluster { number, rounds, .. } = self.cluster;
        let share = rounds.of_core(round, number, self.rank);
        let buffer = self.buffer(round);
        if round == 0 {
            stream.step("load");
            self.start_load(stream, round, x);
            stream.sync_pipe(Pipe::Io);
        }
        if !rounds.is_last(round) {
            // This round's first barrier waits for it.
            stream.step("prefetch");
            self.start_load(stream, round + 1, x);
        }
        (!share.is_empty()).then(|| buffer.scan(stream, self.how, share.len()))
    }

    fn store(&self, stream: &mut Stream, round: usize, y: Region, values: Option<Region>) {
        // Only the last round has idle cores, and it has no more barriers.
        let Some(values) = values else { return };
        let Cluster { number, rounds, staging, .. } = self.cluster;
        let share = rounds.of_core(round, number, self.rank);
        self.buffer(round).method.finish(stream, values, Sums::unshifted(values));
        stream.step("store");
        if rounds.is_last(round) {
            stream.copy(y.slice(share), values);
        } else {
            let start = self.rank * share.len();
            stream.copy(staging.slice(start..start + share.len()), values);
            stream.barrier(Barrier::Cluster);
        }
    }

    /// The buffers alternate, and the last round has the second.
    fn buffer(&self, round: usize) -> &Buffer {
        &self.buffers[(self.cluster.rounds.count() - round) % 2]
    }

    fn start_load(&self, stream: &mut Stream, round: usize, x: Region) {
        let share = self.cluster.rounds.of_core(round, self.cluster.number, self.rank);
        if !share.is_empty() {
            stream.copy_async(self.buffer(round).values(share.len()), x.slice(share));
        }
    }

    fn add_core_offset(&self, stream: &mut Stream, round: usize, values: Option<Region>) {
        let Cluster { number, rounds, between_cores, between_clusters, .. } = self.cluster;
        stream.step("core offsets");
        if let Some(values) = values {
            let total = values.at(values.len() - 1);
            stream.scalar(Convert, between_cores.totals.at(self.rank), [total.into()]);
        }
        stream.barrier(Barrier::Cluster);
        if self.rank == 0 && values.is_some() {
            let total = between_cores.sum(stream, rounds.cores_at_work(round, number), 0.0.into());
            stream.scalar(Convert, between_clusters.totals.at(number), [total]);
        }
        stream.barrier(Barrier::Cluster);
        if let Some(values) = values {
            between_cores.add_offset(stream, self.rank, values);
        }
        stream.barrier(Barrier::Cluster);
    }

    fn add_cluster_offset(&self, stream: &mut Stream, round: usize, values: Option<Region>) {
        let Cluster { number, rounds, between_clusters, carry, .. } = self.cluster;
        stream.step("cluster offsets");
        stream.barrier(Barrier::All);
        if (number, self.rank) == (0, 0) {
            let start = if round == 0 { 0.0.into() } else { carry.into() };
            let total = between_clusters.sum(stream, rounds.clusters_at_work(round), start);
            stream.scalar(Convert, carry, [total]);
        }
        stream.barrier(Barrier::All);
        if let Some(values) = values {
            between_clusters.add_offset(stream, number, values);
        }
    }
}
