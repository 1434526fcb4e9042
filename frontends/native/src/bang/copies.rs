//! Copies and fills.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    ElementType, Halt, Operand, Operation, Overlap, Routine, Scalar, View, ViewAxis,
};
use tileproof_tensor::Format;

use super::builtin::{Builtin, Done, U32};
use super::streams::own_bytes;
use super::{adrift, reaches};
use crate::launch::constant_of;
use crate::notice::unmodelled;
use crate::wire::Argument;

const BYTE: ElementType = ElementType::BYTE;
/// The vendor's kernels split a copy that has more along one axis.
const MOST_SEGMENTS: i64 = 1 << 16;

/// A `mluMemcpyDirection_t`.
#[derive(Clone, Copy)]
pub struct Direction {
    pub from: Memory,
    pub to: Memory,
}

impl Direction {
    fn of(builtin: &Builtin, position: usize) -> Result<Self, Halt> {
        let memory = |digit| match digit {
            1 => Ok(Memory::Gdram),
            2 => Ok(Memory::Nram),
            3 => Ok(Memory::Wram),
            4 => Ok(Memory::Sram),
            5 => Err(unmodelled("LDRAM")),
            _ => Err(Halt::Illegal(format!("`{}` is given no direction", builtin.name))),
        };
        let code = builtin.int(position)?;
        Ok(Self { from: memory(code >> 4)?, to: memory(code & 0xf)? })
    }

    fn pipe(self) -> Pipe {
        if [self.from, self.to].contains(&Memory::Gdram) { Pipe::Io } else { Pipe::Move }
    }

    /// Whether this core makes such a copy, or passes over it.
    fn is_made_by(self, builtin: &Builtin) -> bool {
        let layout = &builtin.on.session.layout;
        let core = builtin.on.core;
        let has_memory_core = layout.cores.last().is_some_and(|last| last.task().is_none());
        // In a block task, the use of SRAM is a finding.
        !has_memory_core || layout.kind(core.index()).route(self.from, self.to).is_some()
    }
}

/// Segments of `size` bytes. Each level has its count less one, and its stride. The innermost comes first.
fn segments(size: i64, levels: &[[i64; 2]]) -> Result<Vec<ViewAxis>, Halt> {
    if levels.iter().any(|&[last, _]| last >= MOST_SEGMENTS) {
        return Err(unmodelled("A copy of over 65,536 segments"));
    }
    Ok(levels.iter().rev().map(|&[last, stride]| (last + 1, stride)).chain([(size, 1)]).collect())
}

/// A copy that repeats its first segment writes the same bytes over that.
fn copy(builtin: &Builtin, to: View, from: View) -> Routine {
    let repeats_first = from.axes.len() == 2
        && from.axes[0].1 == 0
        && own_bytes(&from).map(|bytes| bytes.start) == own_bytes(&to).map(|bytes| bytes.start);
    let overlap = if repeats_first { Overlap::Any } else { Overlap::Trailing };
    builtin.routine(overlap, vec![Operation::copy(to, Operand::View(from))])
}

/// `(dst, src, size, direction)`, and then for a 2D copy `(dst stride, src stride, last segment)`. A 3D copy has
/// `(stride, last segment)` for two levels of the destination, and then for two of the source.
pub fn memcpy(builtin: &mut Builtin, is_async: bool) -> Done {
    builtin.expect(&[4, 5, 7, 12])?;
    let direction = Direction::of(builtin, 3)?;
    if !direction.is_made_by(builtin) {
        return Ok(());
    }
    let size = builtin.int(2)?;
    let [written, read] = match builtin.arguments.len() {
        4 => [segments(size, &[])?, segments(size, &[])?],
        5 => return Err(unmodelled("A copy to the SRAM of another cluster").into()),
        7 => {
            let [to_stride, from_stride, last] = builtin.ints(4)?;
            [segments(size, &[[last, to_stride]])?, segments(size, &[[last, from_stride]])?]
        }
        _ => {
            let side = |[inner_stride, inner, outer_stride, outer]: [i64; 4]| {
                segments(size, &[[inner, inner_stride], [outer, outer_stride]])
            };
            [side(builtin.ints(4)?)?, side(builtin.ints(8)?)?]
        }
    };
    let to = builtin.view_in(&[direction.to], 0, BYTE, &written)?;
    let from = builtin.view_in(&[direction.from], 1, BYTE, &read)?;
    if to.len() != from.len() {
        return Err(Halt::Illegal(format!(
            "it reads {} bytes and writes {}",
            from.len(),
            to.len()
        ))
        .into());
    }
    if let Some(bytes) = own_bytes(&to).filter(|_| direction.to == Memory::Wram) {
        let filters = &mut builtin.on.state.streams.filters;
        filters.retain(|filter| filter.end <= bytes.start || bytes.end <= filter.start);
        filters.extend((written.len() == 1).then_some(bytes));
    }
    let routine = copy(builtin, to, from);
    Ok(builtin.on.transfer(direction.pipe(), is_async, routine)?)
}

/// `(dst, src, size)`, and perhaps `(dst stride, src stride, last segment)`. It is in the compute stream.
pub fn move_bytes(builtin: &mut Builtin) -> Done {
    builtin.expect(&[3, 6])?;
    let size = builtin.int(2)?;
    let [to_stride, from_stride, last] =
        if builtin.arguments.len() == 6 { builtin.ints(3)? } else { [0; 3] };
    let to = builtin.strided(0, BYTE, &segments(size, &[[last, to_stride]])?)?;
    let from = builtin.strided(1, BYTE, &segments(size, &[[last, from_stride]])?)?;
    let routine = copy(builtin, to, from);
    Ok(builtin.on.compute(routine)?)
}

/// `(dst, count, value)`, and perhaps `(stride in bytes, last segment)`. The elements have the type of the value.
fn fill(builtin: &mut Builtin, memory: Memory) -> Result<Routine, Halt> {
    builtin.expect(&[3, 5])?;
    let ty = match builtin.arguments[2] {
        // No overload takes a double.
        Argument::Float(_, ElementType::Float(Format::F64)) => {
            builtin.pointee(0).unwrap_or(ElementType::Float(Format::F32))
        }
        Argument::Int(_, ty) | Argument::Float(_, ty) => ty,
        _ => return Err(builtin.unknown_form()),
    };
    let [stride, last] = if builtin.arguments.len() == 5 { builtin.ints(3)? } else { [0; 2] };
    let size = ty.size() as i64;
    if stride % size != 0 {
        return Err(builtin.unknown_form());
    }
    let to =
        builtin.view_in(&[memory], 0, ty, &segments(builtin.int(1)?, &[[last, stride / size]])?)?;
    filling(builtin, to, builtin.scalar(2, ty)?)
}

fn filling(builtin: &Builtin, to: View, value: Scalar) -> Result<Routine, Halt> {
    let constant =
        constant_of(builtin.pointer(0)?, &value.element.bits.to_le_bytes()[..to.ty.size()]);
    Ok(Routine {
        constant: Some(constant),
        ..Routine::new(builtin.name, vec![Operation::copy(to, Operand::Scalar(value))])
    })
}

pub fn write_value(builtin: &mut Builtin) -> Done {
    let routine = fill(builtin, Memory::Nram)?;
    Ok(builtin.on.compute(routine)?)
}

/// `(dst, count)`.
pub fn write_zero(builtin: &mut Builtin) -> Done {
    builtin.expect(&[2])?;
    let to = builtin.vector(0, builtin.pointee(0)?, builtin.int(1)?)?;
    let routine = filling(builtin, to, Scalar::known(0))?;
    Ok(builtin.on.compute(routine)?)
}

/// A fill that is ordered as a copy.
pub fn set(builtin: &mut Builtin, memory: Memory, is_async: bool) -> Done {
    if builtin.on.state.streams.is_adrift {
        builtin.on.at().note_obstacle(adrift());
        return Ok(());
    }
    let routine = fill(builtin, memory)?;
    Ok(builtin.on.transfer(Direction { from: memory, to: memory }.pipe(), is_async, routine)?)
}

/// `(dst, src, offsets in bytes, [mask of bits], size, direction, dst stride, count)`.
pub fn gather(builtin: &mut Builtin, is_async: bool) -> Done {
    builtin.expect(&[7, 8])?;
    let first = builtin.arguments.len() - 4;
    let direction = Direction::of(builtin, first + 1)?;
    let [size, _, stride, count] = builtin.ints(first)?;
    let mask = (first == 4).then_some(3);
    Gather { direction, size, stride, count, mask, is_async }.perform(builtin)
}

/// `(dst, src, offsets in bytes, mask of bits, size, dst stride, count)`.
pub fn gather_from_gdram(builtin: &mut Builtin) -> Done {
    builtin.expect(&[7])?;
    let direction = Direction { from: Memory::Gdram, to: Memory::Nram };
    let [size, stride, count] = builtin.ints(4)?;
    Gather { direction, size, stride, count, mask: Some(3), is_async: true }.perform(builtin)
}

/// A copy of segments that each start at an offset which is in NRAM. Its first arguments are `(dst, src, offsets)`.
pub struct Gather {
    pub direction: Direction,
    pub size: i64,
    pub stride: i64,
    pub count: i64,
    /// The position of an argument with a bit for each segment. One whose bit is clear is left as it is.
    pub mask: Option<usize>,
    pub is_async: bool,
}

impl Gather {
    pub fn perform(&self, builtin: &mut Builtin) -> Done {
        if !reaches(builtin.on.core, Some(Memory::Nram)) {
            return Ok(());
        }
        let offsets = builtin.vector(2, U32, self.count)?;
        let mask = self
            .mask
            .map(|position| builtin.vector(position, ElementType::BOOL, self.count))
            .transpose()?;
        for view in mask.iter().chain([&offsets]).filter(|_| !self.is_async) {
            builtin.on.wait_for_computed(view, false);
        }
        let pipe = self.direction.pipe();
        let mask = mask.map(|mask| builtin.on.read(pipe, builtin.name, &mask)).transpose()?;
        let offsets = builtin.on.read(pipe, builtin.name, &offsets)?;
        let offsets =
            offsets.as_chunks().0.iter().map(|&offset| i64::from(u32::from_le_bytes(offset)));
        let chosen =
            offsets.enumerate().filter(|&(nth, _)| mask.as_ref().is_none_or(|mask| mask[nth] != 0));
        self.copy_each(builtin, chosen.map(|(nth, offset)| (nth as i64, offset)))
    }

    /// Each segment is given by its place in the destination, and its offset in the source.
    fn copy_each(&self, builtin: &mut Builtin, segments: impl Iterator<Item = (i64, i64)>) -> Done {
        let to = builtin.view_in(&[self.direction.to], 0, BYTE, &[(self.size, 1)])?;
        let from = builtin.view_in(&[self.direction.from], 1, BYTE, &[(self.size, 1)])?;
        for (nth, offset) in segments {
            let routine = copy(
                builtin,
                View { offset: nth * self.stride, ..to.clone() },
                View { offset, ..from.clone() },
            );
            builtin.on.transfer(self.direction.pipe(), self.is_async, routine)?;
        }
        Ok(())
    }
}

/// `(dst, src, times, size, direction, count)`: each segment is repeated as often as its byte of `times` says.
pub fn extension(builtin: &mut Builtin) -> Done {
    builtin.expect(&[6])?;
    let direction = Direction::of(builtin, 4)?;
    let [size, _, count] = builtin.ints(3)?;
    let times = builtin.vector(2, BYTE, count)?;
    builtin.on.wait_for_computed(&times, false);
    let times = builtin.on.read(direction.pipe(), builtin.name, &times)?;
    let offsets =
        (0..).zip(times).flat_map(|(nth, times)| std::iter::repeat_n(nth * size, times.into()));
    Gather { direction, size, stride: size, count, mask: None, is_async: false }
        .copy_each(builtin, (0..).zip(offsets))
}
