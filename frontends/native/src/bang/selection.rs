//! Builtins that pick elements by a mask or a position.

use tileproof_device::machine::Elements;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Element, ElementType, Operand, Operation, OperationKind, Overlap, Scalar, View,
};
use tileproof_device::session::Stop;

use super::builtin::{Builtin, Done, U32};
use crate::launch::Answer;

/// `__bang_select` puts its elements this many bytes after their count.
const AFTER_COUNT: i64 = 128;

#[derive(Clone, Copy)]
pub enum Mask {
    /// It has the type of the source, and picks where it is not zero.
    Elements,
    Bits,
}

/// Those of the elements that are not zero.
fn positions(builtin: &mut Builtin, mask: &View) -> Result<Vec<u32>, Stop> {
    let bytes = builtin.on.read(Pipe::Vector, builtin.name, mask)?;
    builtin.on.state.streams.note_computed(mask, false);
    let len = bytes.len() / mask.ty.size();
    let elements = Elements::known(mask.ty, bytes);
    let is_set = |&position: &usize| mask.ty.value(elements.get(position).bits) != 0.0;
    Ok((0..len).filter(is_set).map(|position| position as u32).collect())
}

/// `(src, count)` returns what `pick` makes of those positions, or else -1. `(dst, src, count)` stores that.
pub fn search(builtin: &mut Builtin, pick: fn(&[u32]) -> Option<u32>) -> Result<Answer, Stop> {
    builtin.expect(&[2, 3])?;
    let first = builtin.arguments.len() - 2;
    let mask = builtin.vector(first, builtin.pointee(first)?, builtin.int(first + 1)?)?;
    let found = pick(&positions(builtin, &mask)?).unwrap_or(u32::MAX).into();
    if first == 0 {
        builtin.on.wait_for(&[Pipe::Vector]);
    } else {
        let to = builtin.vector(0, U32, 1)?;
        builtin.compute(
            Overlap::Any,
            vec![Operation::copy(to, Operand::Scalar(Scalar::known(found)))],
        )?;
    }
    Ok(Answer::Value(found))
}

/// `(dst, src, mask, count)`. It puts the chosen elements `skipped` bytes into the destination, and counts them.
fn compact(builtin: &mut Builtin, mask: Mask, skipped: i64) -> Result<u64, Stop> {
    builtin.expect(&[4])?;
    let ty = builtin.pointee(1)?;
    let len = builtin.int(3)?;
    let from = builtin.vector(1, ty, len)?;
    let mask =
        builtin.vector(2, if matches!(mask, Mask::Bits) { ElementType::BOOL } else { ty }, len)?;
    let chosen = positions(builtin, &mask)?;
    if chosen.is_empty() {
        return Ok(0);
    }
    let mut to = builtin.vector(0, ty, chosen.len() as i64)?;
    to.base += skipped;
    let indices =
        Elements::collect(U32, chosen.iter().map(|&position| Element::known(position.into())));
    let indices = builtin.on.holding(U32, chosen.len(), &indices)?;
    let mut routine = builtin.routine(
        Overlap::Trailing,
        vec![Operation::new(OperationKind::Gather, [from, indices].map(Operand::View), to)],
    );
    builtin.on.make_distinct(&mut routine);
    builtin.on.compute(routine)?;
    Ok(chosen.len() as u64)
}

pub fn filter(builtin: &mut Builtin, mask: Mask) -> Result<Answer, Stop> {
    compact(builtin, mask, 0).map(Answer::Value)
}

/// As a filter, but the count is stored too.
pub fn select(builtin: &mut Builtin) -> Done {
    let count = compact(builtin, Mask::Elements, AFTER_COUNT)?;
    let to = builtin.vector(0, U32, 1)?;
    builtin.compute(Overlap::Any, vec![Operation::copy(to, Operand::Scalar(Scalar::known(count)))])
}

/// `(dst, positions, table, count, length of the table)`. All of the table is read.
pub fn look_up(builtin: &mut Builtin) -> Done {
    builtin.expect(&[5])?;
    let ty = builtin.pointee(0)?;
    let [len, entries] = builtin.ints(3)?;
    let table = builtin.vector(2, ty, entries)?;
    let positions = builtin.vector(1, builtin.pointee(1)?.with_sign(true), len)?;
    let to = builtin.vector(0, ty, len)?;
    builtin.compute(
        Overlap::Trailing,
        vec![Operation::new(OperationKind::Gather, [table, positions].map(Operand::View), to)],
    )
}
