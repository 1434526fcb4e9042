//! Moves the elements of a strided region to and from a dense row-major list.

use crate::program::{Axis, Region};

/// Fills `dense` from `cells`, whose first is the region's first. The region must not be empty.
pub fn gather<T: Copy>(cells: &[T], axes: &[Axis], dense: &mut [T]) {
    match axes {
        [] | [Axis { stride: 1, .. }] => dense.copy_from_slice(&cells[..dense.len()]),
        [last] => dense.iter_mut().enumerate().for_each(|(n, to)| *to = cells[n * last.stride]),
        [first, rest @ ..] => {
            for (n, part) in dense.chunks_exact_mut(dense.len() / first.extent).enumerate() {
                gather(&cells[n * first.stride..], rest, part);
            }
        }
    }
}

/// The inverse of [`gather`].
pub fn scatter<T: Copy>(cells: &mut [T], axes: &[Axis], dense: &[T]) {
    match axes {
        [] | [Axis { stride: 1, .. }] => cells[..dense.len()].copy_from_slice(dense),
        [last] => dense.iter().enumerate().for_each(|(n, &from)| cells[n * last.stride] = from),
        [first, rest @ ..] => {
            for (n, part) in dense.chunks_exact(dense.len() / first.extent).enumerate() {
                scatter(&mut cells[n * first.stride..], rest, part);
            }
        }
    }
}

/// Evaluates `$body` with the constant `$size` as the size of an element of `$dtype`.
macro_rules! with_size {
    ($dtype:expr, $size:ident => $body:expr) => {
        match $dtype.size() {
            1 => {
                const $size: usize = 1;
                $body
            }
            2 => {
                const $size: usize = 2;
                $body
            }
            4 => {
                const $size: usize = 4;
                $body
            }
            _ => {
                const $size: usize = 8;
                $body
            }
        }
    };
}
pub(super) use with_size;

/// The bytes of a region of `buffer`, in order. `spare` holds them if they are not contiguous.
pub(super) fn read<'a>(buffer: &'a [u8], region: &Region, spare: &'a mut Vec<u8>) -> &'a [u8] {
    let (cells, len) = (&buffer[region.offset()..], region.len() * region.dtype().size());
    if region.is_contiguous() {
        return &cells[..len];
    }
    spare.resize(len, 0);
    with_size!(region.dtype(), N => gather(cells.as_chunks::<N>().0, &region.axes(), spare.as_chunks_mut().0));
    spare
}

/// Writes `bytes` to a region of `buffer`.
pub(super) fn write(buffer: &mut [u8], region: &Region, bytes: &[u8]) {
    let cells = &mut buffer[region.offset()..];
    with_size!(region.dtype(), N => scatter(cells.as_chunks_mut::<N>().0, &region.axes(), bytes.as_chunks().0));
}

/// Folds a list that is not empty: neighbours first, then neighbouring results, and so on.
pub fn fold_in_pairs<T: Copy>(values: &[T], combine: &impl Fn(T, T) -> T) -> T {
    if let [only] = values {
        return *only;
    }
    let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
    combine(fold_in_pairs(left, combine), fold_in_pairs(right, combine))
}
