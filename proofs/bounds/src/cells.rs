//! Moves the elements of a strided region to and from a dense row-major list.

use tileproof_device::program::Axis;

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
