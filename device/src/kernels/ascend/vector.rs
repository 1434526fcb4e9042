//! A vector core: workspace → dequantisation → activation → cast → output, a strip of rows at a time.
//!
//! Rows in UB are padded to 16 elements. The padding is never loaded; it is computed on, and left out
//! of the store.

use std::ops::Range;
use std::sync::Arc;

use tileproof_tensor::DType::{F32, I32};

use super::epilogue::{Scratch, activate, then_barrier};
use super::queue::{Pool, Queue, clear_padded};
use super::tiles::Tile;
use super::{Block, Settings};
use crate::program::Function::{Convert, Mul};
use crate::program::target::Memory::Ub;
use crate::program::target::Pipe::{Mte2, Mte3, Scalar, Vector};
use crate::program::{Region, Stream};

/// Rows of 16-bit outputs start on 32 bytes.
const ROW_UNIT: usize = 16;

pub(super) struct VectorCore {
    block: Block,
    sub_block: usize,
    /// For each turn, and for the end, how many strips this core has taken before it.
    strips_before: Vec<usize>,
    scales: Queue,
    token_scales: Option<Queue>,
    pub sums: Queue,
    pub outputs: Queue,
    pub scratch: Scratch,
}

/// The scales of a tile, in UB.
#[derive(Clone, Copy)]
struct Scales {
    of_columns: Region,
    of_rows: Option<Region>,
}

impl VectorCore {
    pub fn new(pool: &mut Pool, block: Block, sub_block: usize) -> Self {
        let Settings { tile_m, tile_n, vector_rows, vector_buffers: depth, .. } = block.settings;
        let strip = vector_rows.min(tile_m) * tile_n;
        let out = block.tensors.y.dtype();
        let mut loaded = |name, dtype, len| {
            pool.queue([Mte2, Vector], depth, |pool| pool.buffer(Ub, name, dtype, len))
        };
        let mut core = Self {
            scales: loaded("scales", F32, tile_n),
            token_scales: block.tensors.pertoken_scale.map(|_| loaded("token scales", F32, tile_m)),
            sums: loaded("sums", I32, strip),
            outputs: pool
                .queue([Vector, Mte3], depth, |pool| pool.buffer(Ub, "outputs", out, strip)),
            scratch: Scratch::new(|name| pool.buffer(Ub, name, F32, strip)),
            strips_before: vec![0],
            sub_block,
            block,
        };
        for turn in 0..core.block.turns() {
            let taken = core.strips(&core.block.tile(turn)).count();
            core.strips_before.push(core.strips_before[turn] + taken);
        }
        core
    }

    pub fn emit(self, stream: &mut Stream) {
        let turns = self.block.turns();
        let core = Arc::new(self);
        let [_, is_padded] = core.block.tiles.are_ragged(1, ROW_UNIT);
        clear_padded(
            stream,
            [&core.scales, &core.sums].map(|queue| (queue, is_padded && turns > 0)),
        );
        let looping = core.clone();
        stream.repeat(turns, move |stream, turn| looping.tile(stream, turn));
        stream.step("close queues");
        core.scales.close(stream, turns);
        core.token_scales.iter().for_each(|queue| queue.close(stream, turns));
        core.sums.close(stream, core.strips_before[turns]);
        core.outputs.close(stream, core.strips_before[turns]);
        stream.sync();
    }

    /// The rows of a tile that this core takes. Strips count from 1, as in the vendor's sample, so
    /// the first goes to sub-block 1.
    fn strips(&self, tile: &Tile) -> impl Iterator<Item = Range<usize>> + use<> {
        let Settings { vector_rows, ratio, .. } = self.block.settings;
        let height = tile.rows.len();
        let first = (self.sub_block + 1) % ratio.vectors() * vector_rows;
        (first..height)
            .step_by(vector_rows * ratio.vectors())
            .map(move |row| row..height.min(row + vector_rows))
    }

    /// A core with no strip still waits and signals.
    fn tile(&self, stream: &mut Stream, turn: usize) {
        let tile = self.block.tile(turn);
        let tensors = self.block.tensors;
        stream.step("load scales");
        let mut load = |queue: &Queue, from: Region| {
            queue.pass(stream, turn, |stream, to| stream.copy_async(to.slice(0..from.len()), from))
        };
        let of_columns =
            load(&self.scales, tensors.scale.at(tile.group).slice(tile.columns.clone()));
        let of_rows = (self.token_scales.as_ref().zip(tensors.pertoken_scale))
            .map(|(queue, scales)| load(queue, scales.slice(tile.rows.clone())));
        stream.step("wait for tile");
        stream.wait(Scalar, self.block.slot_filled);
        for (usage, rows) in (self.strips_before[turn]..).zip(self.strips(&tile)) {
            self.strip(stream, usage, (turn, &tile), rows, Scales { of_columns, of_rows });
        }
        // The slot is free once it has been read, long before the outputs are stored.
        stream.step("free slot");
        stream.set(Mte2, self.block.slot_freed);
        stream.step("free scales");
        self.scales.free(stream, turn);
        self.token_scales.iter().for_each(|queue| queue.free(stream, turn));
    }

    fn strip(
        &self,
        stream: &mut Stream,
        usage: usize,
        (turn, tile): (usize, &Tile),
        rows: Range<usize>,
        scales: Scales,
    ) {
        let height = rows.len();
        let width = tile.columns.len();
        let pitch = width.next_multiple_of(ROW_UNIT);
        let padded = |buffer: Region| buffer.slice(0..height * pitch);
        let real = |buffer: Region| buffer.strided(0, &[(height, pitch), (width, 1)]);
        stream.step("load sums");
        let from = self.block.slot(turn, tile).slice(rows.clone());
        let sums = self.sums.pass(stream, usage, |stream, to| stream.copy_async(real(to), from));

        stream.step("dequantise");
        let scratch = self.scratch.map(padded);
        let mut z = scratch.dequantised;
        then_barrier(stream, Convert, z, [padded(sums).into()]);
        then_barrier(
            stream,
            Mul,
            z,
            [z.into(), scales.of_columns.slice(0..pitch).repeated(height).into()],
        );
        self.sums.free(stream, usage);
        if let Some(of_rows) = scales.of_rows {
            stream.step("token scales");
            then_barrier(
                stream,
                Convert,
                scratch.broadcast,
                [of_rows.strided(rows.start, &[(height, 1), (pitch, 0)]).into()],
            );
            then_barrier(stream, Mul, scratch.product, [z.into(), scratch.broadcast.into()]);
            z = scratch.product;
        }
        stream.step("activation");
        let activated = activate(stream, self.block.activation, z, scratch);

        stream.step("cast");
        let outputs = self.outputs.pass(stream, usage, |stream, to| {
            then_barrier(stream, Convert, padded(to), [activated.into()])
        });
        stream.step("store");
        let to =
            self.block.tensors.y.slice(tile.rows.start + rows.start..tile.rows.start + rows.end);
        stream.copy_async(to.narrow(1, tile.columns.clone()), real(outputs));
        self.outputs.free(stream, usage);
    }
}
