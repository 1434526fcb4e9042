//! One core's loop: load the next tile, scan this one, and store the last.

use std::sync::Arc;

use tileproof_tensor::DType;

use super::Nram;
use super::carry::Carry;
use super::split::{Piece, Split};
use super::tree::{Tree, move_between_vector_work};
use crate::kernels::mlu::method::{Method, Sums};
use crate::kernels::mlu::rows::Rows;
use crate::kernels::mlu::{Task, Variant};
use crate::program::{Function, Region, Stream};

/// Merges may always take this many elements, so that small rows gain an offset together.
const LEAST_SPAN: usize = 2048;

/// What the cores share in device memory.
#[derive(Clone, Copy)]
pub struct Tensors {
    pub x: Region,
    pub y: Region,
    /// Slots × teams × members × columns, if there are teams.
    pub exchange: Option<Sums>,
}

pub struct Worker {
    split: Split,
    rank: usize,
    /// The extent of the scanned dimension.
    len: usize,
    reverse: bool,
    /// Tiles as they lie in the tensor. One each is loading, being scanned and being stored.
    stages: Vec<Region>,
    /// The tile with its rows outermost, if it has several batches and `sums` has another type.
    turned: Option<Region>,
    sums: Sums,
    tree: Tree,
    carry: Option<Carry>,
    /// The first results of an exclusive scan.
    empty_sums: Option<Region>,
}

impl Worker {
    pub fn new(task: &Task, split: Split, rank: usize, nram: &mut Nram) -> Self {
        let dtype = task.dtype;
        let width = split.batches * split.columns;
        let len = split.rows * width;
        let stages = (0..split.steps().min(3)).map(|_| nram.plane("tile", dtype, len)).collect();
        let sums = nram.sums("sums", len);
        let needs_own = split.batches > 1 && sums.total.dtype() != dtype;
        let turned = needs_own.then(|| nram.plane("turned tile", dtype, len));

        let longest_row = (split.rows / split.run).max(split.team / 2).max(1) * width;
        let (span, scratch) = match task.settings.variant {
            Variant::Stable => {
                let span = longest_row.max(len.min(LEAST_SPAN));
                (span, Some(2 * span))
            }
            Variant::Paper => (usize::MAX, (dtype != DType::F32).then_some(len)),
        };
        let method = Method::new(scratch.map(|len| nram.plane("scratch", DType::F32, len)));
        #[cfg(feature = "testing")]
        let method = method.flawed(task, |dtype| nram.plane("spare", dtype, len.max(span)));
        let carry = Carry::new(nram, split, rank, method);
        let tree = Tree::new(nram, method, span, (split.rows, width), split.run, carry.is_some());
        let empty_sums = task.exclusive.then(|| nram.plane("empty sums", dtype, width));
        let len = task.len;
        let reverse = task.reverse;
        Self { split, rank, len, reverse, stages, turned, sums, tree, carry, empty_sums }
    }

    pub fn emit(self, stream: &mut Stream, tensors: Tensors) {
        let steps = self.split.steps();
        let worker = Arc::new(self);
        if let Some(empty) = worker.empty_sums.filter(|_| worker.piece(0).is_some()) {
            stream.step("empty sums");
            stream.vector(Function::Convert, empty, [f64::NEG_INFINITY.into()]);
        }
        worker.load(stream, 0, tensors);
        let looping = worker.clone();
        stream.repeat(steps, move |stream, step| looping.step(stream, step, tensors));
        worker.store(stream, steps - 1, tensors);
    }

    /// Each step ends with a sync, so the next finds its tile loaded and the oldest stage free.
    fn step(&self, stream: &mut Stream, step: usize, tensors: Tensors) {
        if step == 0 {
            stream.sync();
        }
        self.load(stream, step + 1, tensors);
        let piece = self.piece(step).filter(|piece| !piece.rows.is_empty());
        if let Some(piece) = &piece {
            self.ascend(stream, step, piece);
        }
        // The exchange drains the IO pipe, so a store before it would hide behind nothing.
        if let Some((carry, slots)) = self.carry.as_ref().zip(tensors.exchange) {
            carry.exchange(stream, step, piece.as_ref(), slots);
        }
        if let Some(last) = step.checked_sub(1) {
            self.store(stream, last, tensors);
        }
        if let Some(piece) = &piece {
            self.descend(stream, step, piece);
        }
        stream.sync();
    }

    fn ascend(&self, stream: &mut Stream, step: usize, piece: &Piece) {
        let rows = self.rows(piece);
        let stage = self.stage(step, piece);
        let turn = self.turn(stage, piece);
        turn.into_iter().for_each(|pair| move_between_vector_work(stream, [pair].into_iter()));
        self.tree.method.lift(stream, rows.sums, turn.map_or(stage, |(turned, _)| turned));
        self.tree.ascend(stream, rows, 0, self.carry.as_ref().map(|carry| carry.total(piece)));
    }

    fn descend(&self, stream: &mut Stream, step: usize, piece: &Piece) {
        let rows = self.rows(piece);
        let stage = self.stage(step, piece);
        let carry = self.carry.as_ref().and_then(|carry| carry.advance(stream, piece));
        self.tree.descend(stream, rows, 0, carry);
        let turn = self.turn(stage, piece);
        self.tree.method.finish(stream, turn.map_or(stage, |(turned, _)| turned), rows.sums);
        if let Some((turned, by_row)) = turn {
            move_between_vector_work(stream, [(by_row, turned)].into_iter());
        }
    }

    /// If the stage does not already have its rows outermost: where it goes to have them so, and the
    /// view of it in that order.
    fn turn(&self, stage: Region, piece: &Piece) -> Option<(Region, Region)> {
        let shape = [piece.batches.len(), piece.rows.len(), piece.columns.len()];
        let turned = self.turned.unwrap_or(self.sums.total).slice(0..stage.len());
        (shape[0] > 1 && shape[1] > 1).then(|| (turned, stage.reshape(&shape).swap_axes(0, 1)))
    }

    fn load(&self, stream: &mut Stream, step: usize, tensors: Tensors) {
        if let Some(piece) = self.piece(step).filter(|piece| !piece.rows.is_empty()) {
            stream.step("load");
            stream.copy_async(
                self.stage(step, &piece),
                self.block(tensors.x, &piece, piece.rows.start, piece.rows.len()),
            );
        }
    }

    /// An exclusive scan stores each result one row further on, after a row of empty sums.
    fn store(&self, stream: &mut Stream, step: usize, tensors: Tensors) {
        let Some(piece) = self.piece(step) else { return };
        stream.step("store");
        if let Some(empty) = self.empty_sums.filter(|_| piece.rows.start == 0) {
            stream.copy_async(self.block(tensors.y, &piece, 0, 1), empty.slice(0..piece.width()));
        }
        if !piece.rows.is_empty() {
            let first = piece.rows.start + usize::from(self.empty_sums.is_some());
            stream.copy_async(
                self.block(tensors.y, &piece, first, piece.rows.len()),
                self.stage(step, &piece),
            );
        }
    }

    /// The piece's lines of a tensor, for `count` rows from `first` in scan order.
    fn block(&self, tensor: Region, piece: &Piece, first: usize, count: usize) -> Region {
        let first = if self.reverse { self.len - first - count } else { first };
        let lines = tensor.slice(piece.batches.clone()).narrow(2, piece.columns.clone());
        lines.narrow(1, first..first + count)
    }

    fn piece(&self, step: usize) -> Option<Piece> {
        self.split.piece(self.rank, step)
    }

    fn stage(&self, step: usize, piece: &Piece) -> Region {
        self.stages[step % 3].slice(0..piece.rows.len() * piece.width())
    }

    fn rows(&self, piece: &Piece) -> Rows {
        let count = piece.rows.len();
        let width = piece.width();
        Rows { sums: self.sums, count, width, reverse: self.reverse }.part(0..count)
    }
}
