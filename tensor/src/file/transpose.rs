//! Reorders column-major elements to row-major, at any rank, with one extra buffer.

use zerocopy::FromZeros;

use super::error::Cause;

/// The side of a square tile. One read and one written fit the first-level cache together.
const TILE: usize = 32;

/// `values` must hold exactly the elements of `shape`.
pub(super) fn to_row_major<T>(values: Vec<T>, shape: &[usize]) -> Result<Vec<T>, Cause>
where
    T: Copy + FromZeros,
{
    let extents: Vec<usize> = shape.iter().copied().filter(|&extent| extent != 1).collect();
    let &[first, ref middle @ .., last] = extents.as_slice() else { return Ok(values) };
    if values.is_empty() {
        return Ok(values);
    }
    let mut reordered = T::new_vec_zeroed(values.len()).map_err(|_| Cause::OutOfMemory)?;

    // The source is contiguous along the first axis and the target along the last, so each
    // index of the middle axes picks out one matrix to transpose.
    let planes: usize = middle.iter().product();
    let (source_stride, target_stride) = (planes * first, planes * last);
    for plane in 0..planes {
        let source = &values[column_major_position(plane, middle) * first..];
        let target = &mut reordered[plane * last..];
        for top in (0..first).step_by(TILE) {
            for left in (0..last).step_by(TILE) {
                for row in top..first.min(top + TILE) {
                    for column in left..last.min(left + TILE) {
                        target[row * target_stride + column] = source[column * source_stride + row];
                    }
                }
            }
        }
    }
    Ok(reordered)
}

fn column_major_position(mut row_major: usize, shape: &[usize]) -> usize {
    let mut position = 0;
    for &extent in shape.iter().rev() {
        position = position * extent + row_major % extent;
        row_major /= extent;
    }
    position
}
