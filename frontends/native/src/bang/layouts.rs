//! Builtins that rearrange a matrix or an image.

use tileproof_device::program::{Operand, Operation, Overlap, row_major};

use super::builtin::{Builtin, Done, constant};

/// Rotations are clockwise.
#[derive(Clone, Copy)]
pub enum Turn {
    Transpose,
    /// Each row is reversed.
    Mirror,
    Quarter,
    Half,
    ThreeQuarters,
}

/// `(dst, src, height, width)`.
pub fn turn(builtin: &mut Builtin, turn: Turn) -> Done {
    builtin.expect(&[4])?;
    let ty = builtin.pointee(1)?;
    let [height, width] = builtin.ints(2)?;
    let rows = builtin.strided(1, ty, &row_major(&[height, width]))?;
    let columns = rows.with_axes(rows.axes.iter().rev().copied());
    let from = match turn {
        Turn::Transpose => columns,
        Turn::Mirror => rows.reversed(1),
        Turn::Quarter => columns.reversed(1),
        Turn::Half => rows.reversed(0).reversed(1),
        Turn::ThreeQuarters => columns.reversed(0),
    };
    // To transpose one row or one column moves nothing.
    let is_copy = matches!(turn, Turn::Transpose) && (height == 1 || width == 1);
    let to = builtin.vector(0, ty, from.len() as i64)?;
    builtin.compute(
        if is_copy { Overlap::Trailing } else { Overlap::InPlace },
        vec![Operation::copy(to, Operand::View(from))],
    )
}

/// `(dst, src, channels, height, width)`, and then the zeros to add: `(top, bottom, left, right)`, or one count for
/// each axis.
pub fn pad(builtin: &mut Builtin) -> Done {
    builtin.expect(&[7, 9])?;
    let ty = builtin.pointee(1)?;
    let [channels, height, width] = builtin.ints(2)?;
    let margins = match builtin.arguments.len() {
        7 => builtin.ints(5).map(|[rows, columns]| [rows, rows, columns, columns])?,
        _ => builtin.ints(5)?,
    };
    if margins.iter().any(|&margin| margin < 0) {
        return Err(builtin.unknown_form().into());
    }
    let [top, bottom, left, right] = margins;
    let from = builtin.strided(1, ty, &row_major(&[height, width, channels]))?;
    let to = builtin.strided(
        0,
        ty,
        &row_major(&[top + height + bottom, left + width + right, channels]),
    )?;
    let inside = to.clone().narrowed(0, top, height.max(0), 1).narrowed(1, left, width.max(0), 1);
    builtin.compute(
        Overlap::InPlace,
        vec![Operation::copy(to, constant(ty, 0.0)), Operation::copy(inside, Operand::View(from))],
    )
}
