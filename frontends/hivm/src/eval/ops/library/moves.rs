//! Loads, stores and copies: `lib/DMA`.

use tileproof_device::program::target::Memory;

use tileproof_device::program::View;

use super::{Blocks, Choice, Filler, Path, Wait, after_rows};
use crate::eval::ops::atomic::is_in_hardware;
use crate::eval::ops::{Flow, Step};

/// A routine takes this many axes. Loops go round the others.
const MAX_RANK: usize = 3;
const PACKED_ROWS: &str = "on rows of UB that do not each start a block of 32 bytes";

impl Step<'_, '_> {
    pub(super) fn moving(&mut self, from: &View, to: &View, is_atomic: bool) -> Flow<Choice> {
        if from.sizes() != to.sizes() {
            return Ok(Ok(Path::default()));
        }
        Ok(match (from.buffer.memory, to.buffer.memory) {
            (Memory::Gm, Memory::Ub) => {
                let left = self.integers(self.op.group("left_padding_num"), "The padding")?.pop();
                let filler = match (self.op.case("pad_mode"), self.op.operand("pad_value")) {
                    (Some("PadValue"), value @ Some(_)) => Filler::Asked(self.scalar(value)?),
                    (Some("PadFirstElem"), _) => Filler::Garbage,
                    _ => Filler::Zero,
                };
                load(from, to, left.unwrap_or(0).max(0), filler)
            }
            (Memory::Gm, Memory::L1) => Ok(Path::default().with_rows_rounded(to, to.per_block())),
            (Memory::Ub, Memory::Gm) => store(from, to, is_atomic),
            (Memory::Ub, Memory::Ub) => Ok(copy(from, to)),
            _ => Ok(Path::default()),
        })
    }
}

fn inner_axes(view: &View) -> &[(i64, i64)] {
    &view.axes[view.axes.len().saturating_sub(MAX_RANK)..]
}

/// The routines' test of whether the copy engine can take a view of UB.
fn has_burst_strides(local: &View) -> bool {
    let is_exempt = |size| size == 1 && local.axes.len() > 1;
    inner_axes(local)
        .iter()
        .all(|&(size, stride)| stride == 1 || local.is_whole_blocks(stride) || is_exempt(size))
}

/// A plane whose rows lie closer together than its columns goes through the scalar unit.
fn is_transposing(local: &View, global: &View) -> bool {
    let is_across = |view: &View| view.rows().1 < view.last().1;
    let is_aligned = local.axes.iter().all(|&(_, stride)| local.is_whole_blocks(stride));
    local.axes.len() == 2 && (is_across(local) || is_across(global)) && !is_aligned
}

/// The engine starts each burst on a block of its own, whatever the stride. A burst is a row if both
/// sides are contiguous, and otherwise an element.
fn bursts_start_blocks(local: &View, is_by_rows: bool) -> bool {
    let axes = if is_by_rows { local.outer() } else { &local.axes };
    axes.iter().all(|&(size, stride)| size == 1 || local.is_whole_blocks(stride))
}

fn load(from: &View, to: &View, left: i64, filler: Filler) -> Choice {
    let (length, stride) = to.last();
    let before = after_rows(to, left).narrowed(
        to.axes.len().max(1) - 1,
        -length.saturating_add(left),
        left,
        1,
    );
    let by_scalar = Path::scalar_loop().padded(before.clone(), filler);
    let head = before.head();
    let is_by_rows = stride == 1 && from.last().1 == 1 || to.len() == 1 && to.axes.len() > 1;
    let lacks_bursts = !is_by_rows && (stride == 1 || is_transposing(to, from));
    if !has_burst_strides(to) || head > 0 && (stride != 1 || head - left >= length) || lacks_bursts
    {
        return Ok(by_scalar);
    } else if !bursts_start_blocks(to, is_by_rows) {
        return Err(PACKED_ROWS);
    }
    let opening = if head > left || left > 0 && !is_by_rows { Wait::Scalar } else { Wait::Nobody };
    let routine = Path::opening(opening).padded(before, filler);
    let bursts = if is_by_rows {
        to.with_axes([to.outer(), &[(length, 1)]].concat())
    } else {
        to.with_axes([&to.axes[..], &[(1, 1)]].concat())
    };
    let spare = after_rows(&bursts, 0).head();
    // The engine pads with 32 bits at most, so the scalar unit mends the padding of wider elements.
    let is_mended =
        to.ty.width() == 64 && matches!(filler, Filler::Asked(_)) && is_by_rows && spare > 0;
    let closing = if is_mended { Wait::Scalar } else { Wait::Nobody };
    Ok(Path { closing, ..routine }.padded(after_rows(&bursts, spare), filler))
}

fn store(from: &View, to: &View, is_atomic: bool) -> Choice {
    let (length, stride) = from.last();
    let is_by_rows = stride == 1 && to.last().1 == 1 || from.len() == 1;
    let is_transposing = !is_by_rows && is_transposing(from, to);
    if is_atomic && !(has_burst_strides(from) && from.starts_aligned()) {
        return Ok(Path::misaligned(from, "drops this atomic store"));
    } else if is_atomic && (is_transposing || !is_in_hardware(to.ty)) {
        return Err("as an atomic of this type or layout");
    } else if !has_burst_strides(from) {
        let is_dense =
            |view: &View| view.axes.len() == 2 && view.last().1 == 1 && view.rows().1 == length;
        return if is_dense(from) && is_dense(to) {
            Err(PACKED_ROWS)
        } else {
            Ok(Path::scalar_loop())
        };
    } else if is_transposing || !from.starts_aligned() && (stride != 1 || from.head() >= length) {
        return Ok(Path::scalar_loop());
    } else if !bursts_start_blocks(from, is_by_rows) {
        return Err(PACKED_ROWS);
    }
    Ok(match () {
        () if is_atomic => Path::waiting(Wait::Pipe, Wait::Nobody, Wait::Pipe),
        () if from.starts_aligned() => Path::default(),
        () => Path::opening(Wait::Scalar),
    })
}

fn copy(from: &View, to: &View) -> Path {
    let length = to.last().0;
    let is_contiguous = from.last().1 == 1 && to.last().1 == 1 || to.len() == 1;
    let keeps_blocks =
        |view: &View| view.outer().iter().all(|&(_, stride)| view.is_whole_blocks(stride));
    // Rows that follow one another are copied as one, or packed by a vector instruction.
    let is_packed = to.rows().1 == length
        && (from.rows().1 == length || keeps_blocks(from) && matches!(to.ty.width(), 16 | 32));
    let is_aligned = from.starts_aligned() && to.starts_aligned();
    let is_in_blocks = is_contiguous && (to.len() == 1 || keeps_blocks(from) && keeps_blocks(to));
    match () {
        () if is_aligned && (is_in_blocks || is_contiguous && is_packed) => Path::default(),
        () if is_in_blocks && from.head() == to.head() && to.head() < length => {
            Path::opening(Wait::Scalar)
        }
        () => Path::scalar_loop(),
    }
}
