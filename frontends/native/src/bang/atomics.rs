//! Atomic operations on shared memory.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    Atomic, Function, Operand, Operation, Overlap, Routine, View, ViewAxis,
};

use super::builtin::{Builtin, Done};
use super::streams::own_bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Nothing,
    /// They go to a first argument, before the others.
    OldValues,
}

/// `(shared, operand, count)`, where the operand may be a scalar, which needs no count. A 3D form goes on with the
/// last segment of two levels, and then the strides in bytes of those levels for each side.
pub fn combine(builtin: &mut Builtin, function: Function, returns: Returns) -> Done {
    let first = usize::from(returns == Returns::OldValues);
    builtin.expect(&[first + 2, first + 3, 9])?;
    let ty = builtin.pointee(first)?;
    let count = if builtin.arguments.len() == first + 2 { 1 } else { builtin.int(first + 2)? };
    let mut axes: [Vec<ViewAxis>; 2] = [vec![(count, 1)], vec![(count, 1)]];
    if builtin.arguments.len() == 9 {
        let [inner, outer, strides @ ..] = builtin.ints::<6>(first + 3)?;
        let size = ty.size() as i64;
        if strides.iter().any(|stride| stride % size != 0) {
            return Err(builtin.unknown_form().into());
        }
        axes = [0, 2].map(|side| {
            vec![
                (outer + 1, strides[side + 1] / size),
                (inner + 1, strides[side] / size),
                (count, 1),
            ]
        });
    }
    let shared = builtin.view_in(&[Memory::Gdram, Memory::Sram], first, ty, &axes[0])?;
    let operand = match builtin.is_pointer(first + 1) {
        true => Operand::View(builtin.strided(first + 1, ty, &axes[1])?),
        false => Operand::Scalar(builtin.scalar(first + 1, ty)?),
    };
    let atomic = Some(Atomic { function: Some(builtin.formula(function, ty)?.function), ty });
    let returned = (returns == Returns::OldValues && !shared.is_empty())
        .then(|| builtin.vector(0, ty, count))
        .transpose()?;
    let old = returned.as_ref().map(|_| builtin.on.peek(&shared)).transpose()?;
    let routine = Routine {
        atomic,
        ..builtin.routine(Overlap::InPlace, vec![Operation::copy(shared, operand)])
    };
    builtin.on.transfer(Pipe::Io, false, routine)?;
    let Some((to, old)) = returned.zip(old) else { return Ok(()) };
    let old = builtin.on.holding(ty, to.len(), &old)?;
    give_back(builtin, to, old)
}

fn give_back(builtin: &mut Builtin, to: View, old: View) -> Done {
    let tickets = own_bytes(&to);
    let mut routine =
        builtin.routine(Overlap::InPlace, vec![Operation::copy(to, Operand::View(old))]);
    builtin.on.make_distinct(&mut routine);
    builtin.on.transfer(Pipe::Io, false, routine)?;
    match tickets {
        Some(bytes) => builtin.on.state.streams.tickets.insert(bytes),
        // They are in a local variable, whose use cannot be seen.
        None => builtin.on.shared.doubts.uses_tickets = true,
    }
    Ok(())
}
