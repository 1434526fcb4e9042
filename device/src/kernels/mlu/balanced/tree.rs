//! Scans the rows of a tile as a tree, with contiguous vector instructions only.
//!
//! Each level cuts its rows into runs, and turns them so that the n-th rows of all runs lie side by
//! side. All runs are then accumulated in step, and their totals are the rows of the next level.
//! On the way down, each run gains the total before it. Rows left over form one short run in place.

use super::Nram;
use crate::kernels::mlu::method::{Method, Sums, assign};
use crate::kernels::mlu::rows::{Accumulator, Rows};
use crate::program::target::Pipe;
use crate::program::{Region, Stream};

/// The buffers and settings of one core's tree.
pub struct Tree {
    pub method: Method,
    /// The most elements of one merge.
    span: usize,
    run: usize,
    accumulator: Accumulator,
    /// The turned rows of each level.
    levels: Vec<Sums>,
    /// What each run of a level gains, when the first gains a carry.
    offsets: Option<Sums>,
}

/// One level of one tile.
struct Level {
    /// The rows that make whole runs, in their own order, and those left over.
    whole: Rows,
    rest: Rows,
    /// A row for each position in a run.
    turned: Rows,
    /// The last of those, as a row for each run.
    totals: Rows,
}

impl Tree {
    /// For tiles of at most `rows` × `width`, whose merges take at most `span` elements.
    pub fn new(
        nram: &mut Nram,
        method: Method,
        span: usize,
        (rows, width): (usize, usize),
        run: usize,
        has_carry: bool,
    ) -> Self {
        let counts = std::iter::successors(Some(rows), |count| Some(count / run));
        let counts = counts.take_while(|&count| count >= 2 * run);
        let levels: Vec<_> = counts.map(|count| nram.sums("runs", count * width)).collect();
        let offsets =
            (has_carry && !levels.is_empty()).then(|| nram.sums("offsets", rows / run * width));
        let how = nram.task.settings.scan;
        let widest = (rows / run).max(1) * width;
        let spare = nram.sums("spare rows", how.spare_rows(rows) * widest);
        let accumulator = Accumulator { how, method, spare, piece: usize::MAX };
        Self { method, span, run, accumulator, levels, offsets }
    }

    /// Accumulates every run of every level. Leaves the total of all rows in `total`, if asked.
    pub fn ascend(&self, stream: &mut Stream, rows: Rows, depth: usize, total: Option<Sums>) {
        let Some(Level { whole, rest, turned, totals }) = self.level(rows, depth) else {
            self.accumulate(stream, rows);
            return total.into_iter().for_each(|total| assign(stream, total, rows.last()));
        };
        rearrange(stream, turned.sums, self.by_position(whole));
        self.accumulate(stream, turned);
        self.accumulate(stream, rest);
        self.ascend(stream, totals, depth + 1, total);
        if let Some(total) = total.filter(|_| rest.count > 0) {
            self.method.merge(stream, total, rest.last());
        }
    }

    /// After [`ascend`](Self::ascend): makes each row the total of `carry` and all rows up to it.
    pub fn descend(&self, stream: &mut Stream, rows: Rows, depth: usize, carry: Option<Sums>) {
        let Some(Level { whole, rest, turned, totals }) = self.level(rows, depth) else {
            stream.step("offsets");
            return carry.into_iter().for_each(|carry| self.add_to_each(stream, rows, carry));
        };
        self.descend(stream, totals, depth + 1, carry);
        stream.step("offsets");
        self.add_to_each(stream, rest, totals.last());
        let runs = totals.count;
        let unfinished = turned.part(0..self.run - 1);
        let earlier = totals.part(0..runs - 1).sums;
        if let Some((carry, offsets)) = carry.zip(self.offsets) {
            let offsets = Rows { sums: offsets, ..totals };
            assign(stream, offsets.row(0), carry);
            assign(stream, offsets.part(1..runs).sums, earlier);
            self.add_to_each(stream, unfinished, offsets.part(0..runs).sums);
        } else {
            for position in 0..unfinished.count {
                let across = Rows { sums: unfinished.row(position), ..totals };
                self.method.merge(stream, across.part(1..runs).sums, earlier);
            }
        }
        rearrange(stream, self.by_position(whole), turned.sums);
    }

    /// `None` if the rows are too few for two runs.
    fn level(&self, rows: Rows, depth: usize) -> Option<Level> {
        let runs = rows.count / self.run;
        let run = self.run;
        let sums = *self.levels.get(depth).filter(|_| runs >= 2)?;
        let turned = Rows { sums, count: run, width: runs * rows.width, ..rows }.part(0..run);
        let totals = Rows { sums: turned.last(), count: runs, ..rows };
        let whole = rows.part(0..runs * run);
        let rest = rows.part(runs * run..rows.count);
        Some(Level { whole, rest, turned, totals })
    }

    /// Whole runs, seen position by position.
    fn by_position(&self, rows: Rows) -> Sums {
        let shape = [rows.count / self.run, self.run, rows.width];
        rows.sums.map(|plane| plane.reshape(&shape).swap_axes(0, 1))
    }

    fn accumulate(&self, stream: &mut Stream, rows: Rows) {
        stream.step("runs");
        self.accumulator.accumulate(stream, rows);
    }

    fn add_to_each(&self, stream: &mut Stream, rows: Rows, offset: Sums) {
        let at_once = (self.span / rows.width).clamp(1, rows.count.max(1));
        for first in (0..rows.count).step_by(at_once) {
            let some = rows.part(first..rows.count.min(first + at_once));
            self.method.merge(stream, some.sums, offset.map(|plane| plane.repeated(some.count)));
        }
    }
}

fn rearrange(stream: &mut Stream, to: Sums, from: Sums) {
    move_between_vector_work(stream, to.planes().zip(from.planes()));
}

/// Copies each pair's second to its first on the move pipe, and leaves the IO pipe running.
pub fn move_between_vector_work(
    stream: &mut Stream,
    pairs: impl Iterator<Item = (Region, Region)>,
) {
    stream.step("transpose");
    stream.sync_pipe(Pipe::Vector);
    pairs.for_each(|(to, from)| stream.copy_async(to, from));
    stream.sync_pipe(Pipe::Move);
}
