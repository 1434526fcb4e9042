//! The cube core: GM → L1 → L0 → products over k → workspace.
//!
//! | Memory | Layout of an i8 operand, or of the i32 result |
//! |---|---|
//! | L1, left | Strips of 32 of k, each with all rows |
//! | L1, right | Strips of 32 columns, each with all of k, as in GM |
//! | L0A | Fractals of 16 rows × 32 of k, row by row |
//! | L0B | Fractals of 16 columns × 32 of k, with k outermost |
//! | L0C | Strips of 16 columns, each with all rows |
//!
//! Rows past a tile's last hold zeros or an earlier tile's. They are multiplied, and not stored.

use std::ops::Range;
use std::sync::Arc;

use tileproof_tensor::DType::{I8, I32};

use super::queue::{Pool, Queue, clear_padded};
use super::tiles::Tile;
use super::{Block, Settings};
use crate::program::target::Memory::{BiasTable, L0A, L0B, L0C, L1};
use crate::program::target::Pipe::{Cube, Fixpipe, Mte1, Mte2, Scalar};
use crate::program::{Region, Stream, is_interlocked};

/// The rows of a fractal, and the columns of one of i32.
const SIDE: usize = 16;
/// The i8 elements in a row of a fractal.
const STRIP: usize = 32;

pub(super) struct CubeCore {
    block: Block,
    left: Queue,
    right: Queue,
    /// In L0A and L0B.
    pub factors: Queue<[Region; 2]>,
    results: Queue,
    /// In L1, and in the bias table.
    pub bias: Option<[Queue; 2]>,
}

/// The padded extents of a tile.
#[derive(Clone, Copy)]
struct Padded {
    m: usize,
    n: usize,
}

/// The part of `x` that is in L1 during one chunk.
struct Stay {
    depths: Range<usize>,
    /// This chunk loads it.
    begins: bool,
    /// This chunk is the last to use it.
    ends: bool,
}

impl CubeCore {
    pub fn new(pool: &mut Pool, block: Block) -> Self {
        let Settings { tile_m, tile_n, tile_k, k_steps, .. } = block.settings;
        let results =
            if 2 * tile_m * tile_n * I32.size() <= block.target.capacity(L0C) { 2 } else { 1 };
        let staged = |pool: &mut Pool, name, buffers, len| {
            pool.queue([Mte2, Mte1], buffers, |pool| pool.buffer(L1, name, I8, len))
        };
        let chunk = tile_k * k_steps;
        let (buffers, held) =
            if block.settings.keep_x { (1, padded_depth(block.k)) } else { (2, chunk) };
        Self {
            left: staged(pool, "x in L1", buffers, tile_m * held),
            right: staged(pool, "weight in L1", 2, tile_n * chunk),
            factors: pool.queue([Mte1, Cube], 2, |pool| {
                [
                    pool.buffer(L0A, "x in L0A", I8, tile_m * tile_k),
                    pool.buffer(L0B, "weight in L0B", I8, tile_n * tile_k),
                ]
            }),
            results: pool.queue([Cube, Fixpipe], results, |pool| {
                pool.buffer(L0C, "sums", I32, tile_m * tile_n)
            }),
            bias: block.tensors.bias.map(|_| {
                [
                    pool.queue([Mte2, Mte1], 2, |pool| pool.buffer(L1, "bias in L1", I32, tile_n)),
                    pool.queue([Mte1, Cube], 1, |pool| {
                        pool.buffer(BiasTable, "bias in BT", I32, tile_n)
                    }),
                ]
            }),
            block,
        }
    }

    pub fn emit(self, stream: &mut Stream) {
        let turns = self.block.turns();
        let core = Arc::new(self);
        if turns > 0 {
            let [rows, columns] = core.block.tiles.are_ragged(SIDE, STRIP);
            let depth = padded_depth(core.block.k) > core.block.k;
            let bias = core.bias.as_ref().map(|[staged, _]| (staged, columns));
            clear_padded(
                stream,
                [(&core.left, rows || depth), (&core.right, depth)].into_iter().chain(bias),
            );
        }
        let looping = core.clone();
        stream.repeat(turns, move |stream, turn| looping.tile(stream, turn));
        stream.step("final drain");
        for _ in 0..turns.min(core.block.settings.slots) {
            stream.wait(Scalar, core.block.slot_freed);
        }
        stream.step("close queues");
        core.left.close(stream, turns * core.chunks());
        core.right.close(stream, turns * core.chunks());
        core.factors.close(stream, turns * core.steps());
        core.results.close(stream, turns);
        core.bias.iter().flatten().for_each(|queue| queue.close(stream, turns));
        stream.sync();
    }

    /// Products in a tile. With no k at all, one of depth 0 still gives the bias.
    fn steps(&self) -> usize {
        self.block.k.div_ceil(self.block.settings.tile_k).max(1)
    }

    /// Loads of L1 in a tile.
    fn chunks(&self) -> usize {
        self.steps().div_ceil(self.block.settings.k_steps)
    }

    fn depths(&self, steps: Range<usize>) -> Range<usize> {
        let k = self.block.k;
        let tile_k = self.block.settings.tile_k;
        steps.start * tile_k..k.min(steps.end * tile_k)
    }

    fn tile(self: &Arc<Self>, stream: &mut Stream, turn: usize) {
        let tile = self.block.tile(turn);
        let padded = Padded {
            m: tile.rows.len().next_multiple_of(SIDE),
            n: tile.columns.len().next_multiple_of(STRIP),
        };
        stream.step("bias");
        let bias = self.load_bias(stream, turn, &tile, padded);
        stream.step("mmad");
        let Padded { m, n } = padded;
        let strips = self
            .results
            .alloc(stream, turn)
            .strided(0, &[(m, SIDE), (n / SIDE, m * SIDE), (SIDE, 1)]);
        let core = self.clone();
        stream.tiles(0..self.steps(), self.block.settings.k_steps, move |stream, steps| {
            core.chunk(stream, turn, steps, padded, strips, bias);
        });
        self.results.enqueue(stream, turn);

        // The wait stands before the store and not the loads, so a tile's products overlap it.
        stream.step("wait for slot");
        if turn >= self.block.settings.slots {
            stream.wait(Scalar, self.block.slot_freed);
        }
        stream.step("fixpipe");
        let _ = self.results.dequeue(stream, turn);
        let slot = self.block.slot(turn, &tile);
        let rows = tile.rows.len();
        let width = tile.columns.len();
        for (first, strips_across, columns) in pieces(width, SIDE) {
            let from =
                strips.slice(0..rows).narrow(1, first..first + strips_across).narrow(2, 0..columns);
            stream.copy_async(
                slot.narrow(1, first * SIDE..first * SIDE + strips_across * columns),
                from,
            );
        }
        self.results.free(stream, turn);
        stream.step("signal tile");
        stream.set(Fixpipe, self.block.slot_filled);
    }

    fn load_bias(
        &self,
        stream: &mut Stream,
        turn: usize,
        tile: &Tile,
        padded: Padded,
    ) -> Option<Region> {
        let ([staged, table], bias) = self.bias.as_ref().zip(self.block.tensors.bias)?;
        let from = bias.at(tile.group).slice(tile.columns.clone());
        let width = tile.columns.len();
        let in_l1 =
            staged.pass(stream, turn, |stream, to| stream.copy_async(to.slice(0..width), from));
        let in_table = table.pass(stream, turn, |stream, to| {
            stream.copy_async(to.slice(0..padded.n), in_l1.slice(0..padded.n));
        });
        staged.free(stream, turn);
        Some(in_table.slice(0..padded.n).repeated(padded.m))
    }

    /// Loads L1 once, and makes the products that it feeds.
    fn chunk(
        &self,
        stream: &mut Stream,
        turn: usize,
        steps: Range<usize>,
        padded: Padded,
        sums: Region,
        bias: Option<Region>,
    ) {
        let Padded { m, n } = padded;
        let tile = self.block.tile(turn);
        let usage = turn * self.chunks() + steps.start / self.block.settings.k_steps;
        let depths = self.depths(steps.clone());
        let held = padded_depth(depths.len());
        stream.step("load x");
        let stay = self.stay_of_x(turn, &steps);
        if stay.begins {
            let _ = self
                .left
                .pass(stream, usage, |stream, to| self.load_x(stream, to, &tile, &stay.depths, m));
        }
        let left = self.left.buffers(usage);
        stream.step("load weight");
        let right = self.right.pass(stream, usage, |stream, to| {
            self.load_weight(
                stream,
                to.strided(0, &[(n / STRIP, held * STRIP), (held, STRIP), (STRIP, 1)]),
                &tile,
                &depths,
            );
        });
        for step in steps {
            let own = self.depths(step..step + 1);
            let skipped = own.start - depths.start;
            let strips = own.len().div_ceil(STRIP).max(1);
            let fractal = SIDE * STRIP;
            let k = strips * STRIP;
            stream.step("load L0");
            let [a, b] = self.factors.pass(stream, turn * self.steps() + step, |stream, [a, b]| {
                let fractals = [(m / SIDE, fractal), (strips, m * STRIP), (fractal, 1)];
                stream.copy_async(
                    a.slice(0..m * k),
                    left.strided((own.start - stay.depths.start) * m, &fractals),
                );
                let transposed = [
                    (strips, STRIP * STRIP),
                    (n / STRIP, held * STRIP),
                    (STRIP, 1),
                    (STRIP, STRIP),
                ];
                stream.copy_async(b.slice(0..n * k), right.strided(skipped * STRIP, &transposed));
            });
            stream.step("mmad");
            let a =
                a.strided(0, &[(m / SIDE, SIDE * k), (SIDE, STRIP), (strips, fractal), (STRIP, 1)]);
            let b = b.strided(0, &[(n, STRIP), (strips, n * STRIP), (STRIP, 1)]);
            stream.matmul(sums, a, b, if step == 0 { bias } else { Some(sums) }, [m, own.len(), n]);
            if !is_interlocked(m, n) && step + 1 < self.steps() {
                stream.pipe_barrier(Cube);
            }
            self.factors.free(stream, turn * self.steps() + step);
            if let Some([_, table]) = self.bias.as_ref().filter(|_| step == 0) {
                table.free(stream, turn);
            }
        }
        if stay.ends {
            self.left.free(stream, usage);
        }
        self.right.free(stream, usage);
    }

    /// Kept rows have one buffer, so it is no matter that their uses are not numbered in a row.
    fn stay_of_x(&self, turn: usize, steps: &Range<usize>) -> Stay {
        if !self.block.settings.keep_x {
            return Stay { depths: self.depths(steps.clone()), begins: true, ends: true };
        }
        let has_same_rows = |other| self.block.tile(other).rows == self.block.tile(turn).rows;
        Stay {
            depths: 0..self.block.k,
            begins: steps.start == 0 && !(turn > 0 && has_same_rows(turn - 1)),
            ends: steps.end == self.steps()
                && !(turn + 1 < self.block.turns() && has_same_rows(turn + 1)),
        }
    }

    /// ND to NZ, into strips of `height` rows.
    fn load_x(
        &self,
        stream: &mut Stream,
        to: Region,
        tile: &Tile,
        depths: &Range<usize>,
        height: usize,
    ) {
        let rows = self.block.tensors.x.slice(tile.rows.clone());
        for (first, strips, columns) in pieces(depths.len(), STRIP) {
            let start = depths.start + first * STRIP;
            let axes = [(tile.rows.len(), STRIP), (strips, height * STRIP), (columns, 1)];
            stream.copy_async(
                to.strided(first * height * STRIP, &axes),
                rows.narrow(1, start..start + strips * columns),
            );
        }
    }

    fn load_weight(&self, stream: &mut Stream, to: Region, tile: &Tile, depths: &Range<usize>) {
        let strips = tile.columns.start / STRIP..tile.columns.end.div_ceil(STRIP);
        let from = self.block.tensors.weight.at(tile.group).slice(strips).narrow(1, depths.clone());
        let is_read_once = self.block.settings.l2_hint && tile.has_own_weight;
        if !depths.is_empty() {
            stream.copy_async(
                to.narrow(1, 0..depths.len()),
                if is_read_once { from.uncached() } else { from },
            );
        }
    }
}

/// Whole strips of k, and at least one.
fn padded_depth(k: usize) -> usize {
    k.next_multiple_of(STRIP).max(STRIP)
}

/// `len` elements as whole strips and a narrower one: the first strip of each part, how many strips it
/// has, and their width.
fn pieces(len: usize, strip: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    let whole = len / strip;
    [(0, whole, strip), (whole, 1, len % strip)]
        .into_iter()
        .filter(|&(_, count, width)| count * width > 0)
}
