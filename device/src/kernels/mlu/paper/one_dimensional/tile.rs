//! One core's scan of its own tile.
//!
//! The tile is cut into 128 runs, which a transpose lays side by side so that one row add advances
//! them all. Padding is never initialised. It follows every real element, so it reaches only sums
//! that are themselves padding.

use tileproof_tensor::DType;

use crate::kernels::mlu::Accumulation;
use crate::kernels::mlu::method::{Method, Sums};
use crate::kernels::mlu::paper::{accumulator, add_rows, method};
use crate::kernels::mlu::rows::Accumulator;
use crate::program::Function::{Add, Convert};
use crate::program::target::{Memory, Pipe};
use crate::program::{Builder, Core, Region, Stream};

pub(super) const RUNS: usize = 128;
/// A row is added in pieces of this many elements, which do not depend on one another.
const PIECE: usize = 32;

/// One half of the double buffer.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub tile: Region,
    pub transposed: Region,
    /// For each run, the total of those before it. Both halves share it.
    pub offsets: Region,
    pub method: Method,
}

impl Buffer {
    /// Each half takes 8 bytes an element in either type, so the MLU370's second is at byte 294,912.
    pub fn pair(builder: &mut Builder, core: Core, dtype: DType, tile: usize) -> [Self; 2] {
        let padded = tile.div_ceil(RUNS).saturating_mul(RUNS);
        let names =
            [["first tile", "first tile, transposed"], ["second tile", "second tile, transposed"]];
        let halves = names.map(|names| {
            let planes = names.map(|n| builder.alloc(core, Memory::Nram, n, dtype, &[padded]));
            (planes, method(builder, core, dtype, padded))
        });
        let offsets = builder.alloc(core, Memory::Nram, "run offsets", dtype, &[RUNS]);
        halves.map(|([tile, transposed], method)| Self { tile, transposed, offsets, method })
    }

    pub fn values(&self, len: usize) -> Region {
        self.tile.slice(0..len)
    }

    /// Turns `len` inputs into the running totals of their exps, and waits for them. It never waits
    /// for the IO stream, so a prefetch runs beside it.
    pub fn scan(&self, stream: &mut Stream, how: Accumulation, len: usize) -> Region {
        let method = self.method;
        let values = self.values(len);
        let run = len.div_ceil(RUNS);
        let runs = self.tile.slice(0..RUNS * run).reshape(&[RUNS, run]);
        let matrix = self.transposed.slice(0..RUNS * run).reshape(&[run, RUNS]);
        method.lift(stream, Sums::unshifted(values), values);
        stream.step("transpose");
        transpose(stream, matrix, runs);

        let in_pieces = Accumulator { piece: PIECE, ..accumulator(method, how, self.tile) };
        add_rows(stream, in_pieces, matrix, run);

        stream.step("run offsets");
        stream.sync_pipe(Pipe::Vector);
        let offsets = self.offsets;
        let totals = matrix.at(run - 1);
        stream.scalar(Convert, offsets.at(0), [0.0.into()]);
        for n in 0..RUNS - 1 {
            stream.scalar(Add, offsets.at(n + 1), [offsets.at(n).into(), totals.at(n).into()]);
        }
        method.merge(stream, Sums::unshifted(matrix), Sums::unshifted(offsets.repeated(run)));

        stream.step("transpose back");
        transpose(stream, runs, matrix);
        values
    }
}

fn transpose(stream: &mut Stream, to: Region, from: Region) {
    stream.sync_pipe(Pipe::Vector);
    stream.copy_async(to, from.swap_axes(0, 1));
    stream.sync_pipe(Pipe::Move);
}
