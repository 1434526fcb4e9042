//! Copies and fills.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    ElementType, Halt, Operand, Operation, Overlap, Routine, Scalar, View, ViewAxis,
};
use tileproof_tensor::Format;

use super::adrift;
use super::builtin::{Builtin, Done};
use super::streams::own_bytes;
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
    pub(super) fn of(builtin: &Builtin, position: usize) -> Result<Self, Halt> {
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

    pub(super) fn pipe(self) -> Pipe {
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
pub(super) fn copy(builtin: &Builtin, to: View, from: View) -> Routine {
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
