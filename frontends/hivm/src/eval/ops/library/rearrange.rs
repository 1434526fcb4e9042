//! The routines that move elements about, and `varange`.

use tileproof_device::program::target::Pipe;

use super::{Filler, Path, Routine, Wait, round_up};
use crate::eval::view::View;
use crate::ir::Op;

/// The device sorts runs of this many elements.
const SORT_RUN: i64 = 32;

/// It pads each row of its source, and sorts the padding too.
pub fn sort(from: &View, results: &[View]) -> Path {
    let mut views = results.iter().chain([from]);
    if from.last().0 == 1 {
        return Ok(Routine::default());
    } else if !views.clone().all(View::has_aligned_rows) {
        return Err("on rows that do not each start a block of 32 bytes");
    }
    views.try_fold(Routine::opening(Wait::Scalar), |routine, view| {
        Ok(routine.with_rows_rounded(view, SORT_RUN))
    })
}

pub fn gather(from: &View, indices: &View, to: &View) -> Path {
    let is_strided = |view: &View| view.last().0 > 1 && view.last().1 != 1;
    if indices.has_aligned_rows() && to.has_aligned_rows() && from.last().0 > 1 {
        return if is_strided(from) {
            Err("from a strided source")
        } else {
            Ok(Routine::middle(Wait::Pipe))
        };
    }
    if is_strided(indices) { Err("with strided indices") } else { Ok(Routine::scalar_loop()) }
}

/// It steps through its destination by its source's stride.
pub fn flip(op: Op, from: &View, to: &View) -> Path {
    let axis = op.int("flip_axis").and_then(|axis| axis.checked_rem_euclid(from.axes.len() as i64));
    let [own, other] =
        [from, to].map(|view| view.axes.get(axis? as usize).filter(|(size, _)| *size > 1));
    if own == other {
        Ok(Routine::scalar_loop())
    } else {
        Err("between views of different strides")
    }
}

pub fn transpose(op: Op, from: &View, to: &View) -> Path {
    let order = op.ints("permutation").unwrap_or_default();
    let swapped: Vec<_> = (0..order.len()).filter(|&axis| order[axis] != axis as i64).collect();
    let (&[outer, inner], true) =
        (&swapped[..], order.len() == to.axes.len() && order.len() == from.axes.len())
    else {
        return Ok(Routine::default());
    };
    if [from, to].iter().any(|view| view.last().0 > 1 && view.last().1 != 1) {
        return Err("on rows that are not contiguous");
    }
    let block = to.per_block();
    if inner + 1 < order.len() {
        let is_aligned = from.has_aligned_rows() && to.has_aligned_rows();
        return Ok(if is_aligned {
            Routine::default().with_rows_rounded(to, block)
        } else {
            Routine::scalar_loop()
        });
    }
    let pitches = [from.axes[outer].1, to.axes[outer].1];
    let is_words = to.elem.width() == 32;
    let (rows, columns) = (to.axes[outer].0, to.last().0);
    if !from.starts_aligned()
        || !to.starts_aligned()
        || !pitches.iter().all(|&pitch| to.is_whole_blocks(pitch))
        || is_words && pitches.iter().all(|pitch| pitch % 16 != 0)
        || [rows, columns] == [1, 1]
    {
        return Ok(Routine::scalar_loop());
    }
    // It writes whole tiles, which for 32 bits are 16 long one way or the other.
    let width = round_up(columns, block);
    let needs_long_side = is_words && width % 16 != 0;
    let height = round_up(rows, if needs_long_side { 16 } else { block });
    let mut below = to.clone().narrowed(inner, 0, width, 1);
    if rows == 1 {
        below.axes[outer].1 = width;
    }
    let below = below.narrowed(outer, rows, height - rows, 1);
    Ok(Routine::closing(Wait::Pipe).with_rows_of(to, width).padded(below, Filler::Garbage))
}

pub fn interleave(sources: &[View], to: &View) -> Routine {
    let is_aligned = sources.iter().chain([to]).all(View::has_aligned_rows);
    if is_aligned { Routine::middle(Wait::Scalar) } else { Routine::scalar_loop() }
}

pub fn deinterleave(op: Op, from: &View, to: &View) -> Path {
    if op.int("channel_num") == Some(2) {
        let is_aligned = from.has_aligned_rows() && to.has_aligned_rows();
        return Ok(if is_aligned { Routine::default() } else { Routine::scalar_loop() });
    }
    let (pitch, stride) = (from.rows().1, from.last().1);
    let is_spaced = from.is_whole_blocks(stride);
    match to.axes.len() {
        1 if is_spaced && from.axes == to.axes => Ok(Routine::scalar_loop()),
        1 if is_spaced && (to.last().1 == 1 || to.len() == 1) => Ok(Routine::default()),
        // It takes the first element of every block, those of the gaps between rows too.
        2.. if is_spaced && Some(pitch) == to.rows().1.checked_mul(stride)
            || stride == 1
                && pitch.checked_rem(to.rows().1) == Some(0)
                && from.is_whole_blocks(pitch / to.rows().1) =>
        {
            Ok(Routine::default().with_rows_of(to, to.rows().1))
        }
        _ => Err("of many channels, in this layout,"),
    }
}

/// The scalar unit writes the first block of a line, and the vector pipe doubles that. `steps` are the
/// differences between the values along each axis, where those are known.
pub fn arange(to: &View, steps: &[Option<i64>]) -> Routine {
    let (length, stride) = to.last();
    if to.axes.len() < 2 {
        let is_by_scalar = stride != 1 || length <= to.per_block() || to.elem.width() == 64;
        return if is_by_scalar { Routine::scalar_loop() } else { Routine::opening(Wait::Scalar) };
    }
    // The scalar unit writes every element of a plane. Only if the values are those of one line does it
    // wait first, since it then writes them as a line too, across any gaps between the rows.
    let is_line = steps.windows(2).zip(&to.axes[1..]).all(|(pair, &(size, _))| {
        pair[0].zip(pair[1]).and_then(|(outer, inner)| outer.checked_div(inner)) == Some(size)
    });
    let has_gaps =
        to.reach().end - to.reach().start != to.len() as i128 * i128::from(to.elem.width());
    match () {
        () if !is_line => Routine { early: Some((Pipe::Scalar, to.clone())), ..Routine::default() },
        () if has_gaps => Routine::opening(Wait::Scalar)
            .padded(to.with_axes(vec![(to.len() as i64, 1)]), Filler::Garbage),
        () => Routine::opening(Wait::Scalar),
    }
}
