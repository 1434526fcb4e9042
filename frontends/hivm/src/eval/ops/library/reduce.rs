//! Reductions and scans: `lib/Vector/Reduction` and `lib/Vector/Cumulative`.

use tileproof_device::program::View;

use super::{Blocks, Choice, Filler, Path, Wait, after_rows};
use crate::ir::Op;

const ONE_ELEMENT: &str = "over one element, for which its routine gives no result,";

pub fn reduction(op: Op, from: &View, results: &[View], scratch: Option<&View>) -> Choice {
    let Some(&[axis]) = op.ints("reduce_dims") else { return Ok(Path::default()) };
    let kind = op.case("arith").unwrap_or_default();
    let is_last = axis == from.axes.len() as i64 - 1;
    let routine = match () {
        () if kind.contains("with_index") => with_index(from, results, is_last),
        () if is_last => along_rows(op, kind, from, &results[0], scratch)?,
        () => across_rows(kind, axis as usize, from, &results[0])?,
    };
    // The scalar unit looks each index up.
    Ok(if op.operand("indices").is_some() {
        Path { closing: Wait::Scalar, ..routine }
    } else {
        routine
    })
}

fn along_rows(op: Op, kind: &str, from: &View, to: &View, scratch: Option<&View>) -> Choice {
    let (length, stride) = from.last();
    let is_line = from.axes.len() == 1;
    let is_float = from.ty.format().is_some();
    // The device has instructions that reduce across the elements of a vector, but only for these.
    let is_across_lanes = is_float && matches!(kind, "sum" | "max" | "min");
    let is_short = !is_line
        && is_float
        && kind == "sum"
        && length <= from.per_block()
        && from.rows().1 == length
        && to.rows().1 == 1;
    let is_by_scalar = match () {
        () if !from.starts_aligned() || is_line && stride != 1 => true,
        () if is_short => !to.starts_aligned() || length.count_ones() != 1,
        () => !from.is_whole_blocks(from.rows().1),
    };
    if length == 1
        && (is_by_scalar && (kind == "prod" || kind == "sum" && !is_float)
            || !is_by_scalar && is_short)
    {
        return Err(ONE_ELEMENT);
    } else if is_by_scalar
        && is_float
        && kind == "sum"
        && length >= from.per_repeat()
        && scratch.is_none()
    {
        return Err(
            "on an unaligned source and with no temporary buffer, which its routine then needs,",
        );
    } else if is_by_scalar {
        // A line's aligned part is reduced first, with no wait before it.
        let is_split =
            is_line && stride == 1 && from.head() < length && is_across_lanes && kind != "sum";
        return Ok(if is_split { Path::closing(Wait::Scalar) } else { Path::scalar_loop() });
    }
    let saves_ub = std::iter::successors(op.parent(), |op| op.parent())
        .any(|op| op.flag("hivm.enable_saving_ub"));
    Ok(match () {
        () if !is_across_lanes => {
            let is_odd_bytes = from.ty.width() == 8 && length % 2 == 1;
            Path::scalar_loop().padded(after_rows(from, is_odd_bytes.into()), Filler::Garbage)
        }
        // The scalar unit stores the result of a line's maximum or minimum. It does not store its sum.
        () if is_line && (kind != "sum" || saves_ub) => Path::closing(Wait::Scalar),
        () if saves_ub => Path::default(),
        () => Path::opening(Wait::Scalar),
    })
}

fn across_rows(kind: &str, axis: usize, from: &View, to: &View) -> Choice {
    let count = from.axes.get(axis).map_or(0, |&(size, _)| size);
    let keeps_blocks =
        from.is_whole_blocks(from.rows().1) && from.last().1 == 1 && to.last().1 == 1;
    let is_arithmetic = matches!(kind, "sum" | "prod");
    let has_vector_part = from.head() == to.head() && from.head() < from.last().0 && !is_arithmetic;
    let routine = match () {
        // Two rows take one instruction, and more have barriers between theirs.
        () if keeps_blocks && from.starts_aligned() && to.starts_aligned() => {
            Path::middle(if count > 2 { Wait::Pipe } else { Wait::Nobody })
        }
        () if keeps_blocks && has_vector_part => Path::opening(Wait::Scalar),
        () if count == 1 && is_arithmetic => return Err(ONE_ELEMENT),
        () => return Ok(Path::scalar_loop()),
    };
    // Bytes are taken in pairs.
    Ok(if to.ty.width() == 8 && to.starts_aligned() {
        routine.with_rows_rounded(to, 2)
    } else {
        routine
    })
}

fn with_index(from: &View, results: &[View], is_last: bool) -> Path {
    let (length, stride) = from.last();
    let is_aligned = from.starts_aligned() && stride == 1 && from.is_whole_blocks(from.rows().1);
    match () {
        () if !is_aligned => Path::scalar_loop(),
        () if !is_last && !results.iter().all(View::has_aligned_rows) => Path::scalar_loop(),
        () if !is_last => {
            Path::opening(Wait::Scalar).with_rows_rounded(&results[0], results[0].per_block())
        }
        () if from.axes.len() > 1 && length <= from.per_repeat() => Path::opening(Wait::Pipe),
        () => Path::closing(Wait::Scalar),
    }
}

/// Each slice is one instruction and a barrier. The compiler makes loops of a scan along the last axis.
pub fn scan(op: Op, from: &View, to: &View) -> Choice {
    let Some(&[axis]) = op.ints("cum_dims") else { return Ok(Path::default()) };
    let Some(axis) = usize::try_from(axis).ok().filter(|axis| axis + 1 < to.axes.len()) else {
        return Ok(Path::default());
    };
    let routine = Path::closing(Wait::Pipe);
    let is_reversed = op.flag("reverse");
    if !from.has_aligned_rows() || !to.has_aligned_rows() {
        return Err("on rows that do not each start a block of 32 bytes");
    } else if axis == 0 {
        return Ok(routine);
    } else if is_reversed && from.axes[axis].1 != to.axes[axis].1 {
        return Err("in reverse, between views of different strides,");
    }
    // The first slice is copied in whole blocks.
    let first = if is_reversed { to.axes[axis].0 - 1 } else { 0 };
    Ok(routine.with_rows_rounded(&to.clone().narrowed(axis, first, 1, 1), to.per_block()))
}
