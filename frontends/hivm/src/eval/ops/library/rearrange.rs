//! The routines that move elements about, and `varange`.

use tileproof_device::program::target::Pipe;

use tileproof_device::program::View;

use super::{Blocks, Choice, Filler, Path, Wait, round_up};
use crate::ir::Op;

/// The device sorts runs of this many elements.
const SORT_RUN: i64 = 32;

/// It pads each row of its source, and sorts the padding too.
pub fn sort(from: &View, results: &[View]) -> Choice {
    let mut views = results.iter().chain([from]);
    if from.last().0 == 1 {
        return Ok(Path::default());
    } else if !views.clone().all(View::has_aligned_rows) {
        return Err("on rows that do not each start a block of 32 bytes");
    }
    views.try_fold(Path::opening(Wait::Scalar), |routine, view| {
        Ok(routine.with_rows_rounded(view, SORT_RUN))
    })
}

pub fn gather(from: &View, indices: &View, to: &View) -> Choice {
    let is_strided = |view: &View| view.last().0 > 1 && view.last().1 != 1;
    if indices.has_aligned_rows() && to.has_aligned_rows() && from.last().0 > 1 {
        return if is_strided(from) {
            Err("from a strided source")
        } else {
            Ok(Path::middle(Wait::Pipe))
        };
    }
    if is_strided(indices) { Err("with strided indices") } else { Ok(Path::scalar_loop()) }
}

/// It steps through its destination by its source's stride.
pub fn flip(op: Op, from: &View, to: &View) -> Choice {
    let axis = op.int("flip_axis").and_then(|axis| axis.checked_rem_euclid(from.axes.len() as i64));
    let [own, other] =
        [from, to].map(|view| view.axes.get(axis? as usize).filter(|(size, _)| *size > 1));
    if own == other { Ok(Path::scalar_loop()) } else { Err("between views of different strides") }
}

pub fn transpose(op: Op, from: &View, to: &View) -> Choice {
    let order = op.ints("permutation").unwrap_or_default();
    let swapped: Vec<_> = (0..order.len()).filter(|&axis| order[axis] != axis as i64).collect();
    let (&[outer, inner], true) =
        (&swapped[..], order.len() == to.axes.len() && order.len() == from.axes.len())
    else {
        return Ok(Path::default());
    };
    if [from, to].iter().any(|view| view.last().0 > 1 && view.last().1 != 1) {
        return Err("on rows that are not contiguous");
    }
    let block = to.per_block();
    if inner + 1 < order.len() {
        let is_aligned = from.has_aligned_rows() && to.has_aligned_rows();
        return Ok(if is_aligned {
            Path::default().with_rows_rounded(to, block)
        } else {
            Path::scalar_loop()
        });
    }
    let pitches = [from.axes[outer].1, to.axes[outer].1];
    let is_words = to.ty.width() == 32;
    let rows = to.axes[outer].0;
    let columns = to.last().0;
    if !from.starts_aligned()
        || !to.starts_aligned()
        || !pitches.iter().all(|&pitch| to.is_whole_blocks(pitch))
        || is_words && pitches.iter().all(|pitch| pitch % 16 != 0)
        || [rows, columns] == [1, 1]
    {
        return Ok(Path::scalar_loop());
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
    Ok(Path::closing(Wait::Pipe).with_rows_of(to, width).padded(below, Filler::Garbage))
}

pub fn interleave(sources: &[View], to: &View) -> Path {
    let is_aligned = sources.iter().chain([to]).all(View::has_aligned_rows);
    if is_aligned { Path::middle(Wait::Scalar) } else { Path::scalar_loop() }
}

pub fn deinterleave(op: Op, from: &View, to: &View) -> Choice {
    if op.int("channel_num") == Some(2) {
        let is_aligned = from.has_aligned_rows() && to.has_aligned_rows();
        return Ok(if is_aligned { Path::default() } else { Path::scalar_loop() });
    }
    let pitch = from.rows().1;
    let stride = from.last().1;
    let is_spaced = from.is_whole_blocks(stride);
    match to.axes.len() {
        1 if is_spaced && from.axes == to.axes => Ok(Path::scalar_loop()),
        1 if is_spaced && (to.last().1 == 1 || to.len() == 1) => Ok(Path::default()),
        // It takes the first element of every block, those of the gaps between rows too.
        2.. if is_spaced && Some(pitch) == to.rows().1.checked_mul(stride)
            || stride == 1
                && pitch.checked_rem(to.rows().1) == Some(0)
                && from.is_whole_blocks(pitch / to.rows().1) =>
        {
            Ok(Path::default().with_rows_of(to, to.rows().1))
        }
        _ => Err("of many channels, in this layout,"),
    }
}

/// The scalar unit writes the first block of a line, and the vector pipe doubles that. `steps` are the
/// differences between the values along each axis, where those are known.
pub fn arange(to: &View, steps: &[Option<i64>]) -> Path {
    let (length, stride) = to.last();
    if to.axes.len() < 2 {
        let is_by_scalar = stride != 1 || length <= to.per_block() || to.ty.width() == 64;
        return if is_by_scalar { Path::scalar_loop() } else { Path::opening(Wait::Scalar) };
    }
    // The scalar unit writes every element of a plane. Only if the values are those of one line does it
    // wait first, since it then writes them as a line too, across any gaps between the rows.
    let is_line = steps.windows(2).zip(&to.axes[1..]).all(|(pair, &(size, _))| {
        pair[0].zip(pair[1]).and_then(|(outer, inner)| outer.checked_div(inner)) == Some(size)
    });
    let has_gaps =
        to.reach().end - to.reach().start != to.len() as i128 * i128::from(to.ty.width());
    match () {
        () if !is_line => Path { early: Some((Pipe::Scalar, to.clone())), ..Path::default() },
        () if has_gaps => Path::opening(Wait::Scalar)
            .padded(to.with_axes(vec![(to.len() as i64, 1)]), Filler::Garbage),
        () => Path::opening(Wait::Scalar),
    }
}
