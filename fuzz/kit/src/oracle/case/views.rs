//! Random views of a buffer, and the rules that keep an instruction legal.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Core, Layout, Op, Region, Role, Value};

use crate::oracle::bytes::Bytes;
use crate::oracle::dice::Dice;

/// A view of `len` elements of a flat buffer, if the chosen shape fits.
pub(super) fn view(dice: &mut Dice, whole: Region, len: usize, is_flat: bool) -> Option<Region> {
    let mut divisor = |of: usize| dice.pick_from((1..=of).filter(|&d| of.is_multiple_of(d)));
    let run = divisor(len)?;
    let rows = divisor(len / run)?;
    let pitch = run + dice.pick(&[1, 2, 3, run, run, 2 * run, 8_usize.saturating_sub(run)]);
    let axes = match if is_flat { 0 } else { dice.below(12) } {
        0..3 => vec![(len, 1)],
        3..7 => vec![(len / run, pitch), (run, 1)],
        7..9 => vec![(len / run / rows, rows * pitch + dice.below(4)), (rows, pitch), (run, 1)],
        9 => vec![(run, 1), (len / run, pitch)],
        // These may visit an element twice, which only a source may do.
        10 => vec![(len / run, dice.below(2)), (run, 1)],
        _ => vec![(len / run, 1 + dice.below(7)), (run, 1 + dice.below(7))],
    };
    let span = 1 + axes.iter().map(|(extent, stride)| (extent - 1) * stride).sum::<usize>();
    let room = whole.len().checked_sub(span)?;
    let start = dice.below(room + 1);
    Some(whole.strided(start, &axes))
}

/// The same shape and type as `like`, in the buffer `whole` and `shift` elements further on.
pub(super) fn moved(like: Region, whole: Region, shift: isize) -> Option<Region> {
    let axes: Vec<_> = like.axes().iter().map(|axis| (axis.extent, axis.stride)).collect();
    let start = (like.offset() / like.dtype().size()).checked_add_signed(shift)?;
    Some(whole.reinterpret(like.dtype()).strided(start, &axes))
}

/// The regions of an instruction, to be changed.
pub(super) fn regions_mut(op: &mut Op) -> Vec<&mut Region> {
    match op {
        Op::Copy { to, from, .. } | Op::Reduce { to, from, .. } => vec![to, from],
        Op::Compute { to, arguments, .. } => (std::iter::once(to).chain(arguments))
            .filter_map(|value| if let Value::Region(region) = value { Some(region) } else { None })
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether the device accepts an instruction that moves data, whatever the timing.
pub(super) fn is_legal(layout: &Layout, core: Core, pipe: Pipe, op: &Op) -> bool {
    let spec = layout.target.spec();
    let kind = layout.kind(core.index());
    let fits = |region: &Region| {
        let buffer = &layout.buffers[region.buffer()];
        let alignment = spec.memory(buffer.memory).map_or(1, |memory| memory.alignment);
        let start = buffer.address + region.offset();
        region.end() <= buffer.bytes && start.is_multiple_of(alignment.max(region.dtype().size()))
    };
    let suits_pipe = |region: &Region| match op {
        Op::Copy { to, from, .. } => {
            let axes = region.axes();
            let segments = usize::from(axes.last().is_some_and(|axis| axis.stride == 1));
            kind.route(from.memory(), to.memory()) == Some(pipe)
                && axes.len() - segments <= spec.copies.strided_axes
        }
        _ if pipe == Pipe::Scalar => kind.scalar_memories.contains(&region.memory()),
        _ => {
            kind.vector_memories.contains(&region.memory())
                && (region.is_contiguous() || !spec.has_contiguous_vectors)
        }
    };
    let is_writable = |to: &Region| {
        let written = Bytes::of(layout, [to]);
        let is_in_place = |from: &Region| from == to && matches!(op, Op::Compute { .. });
        layout.buffers[to.buffer()].role != Role::Input
            && written.count() == to.len() * to.dtype().size()
            && op
                .sources()
                .all(|from| is_in_place(from) || !written.meet(&Bytes::of(layout, [from])))
    };
    op.mismatch().is_none()
        && op.regions().all(|region| fits(region) && suits_pipe(region))
        && op.destination().is_none_or(is_writable)
}
