//! An output buffer that many threads fill at scattered positions.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use tileproof_tensor::{InputError, Real, Shape, Tensor, bf16, f16};
use zerocopy::{FromBytes, IntoBytes, KnownLayout};

/// An element type with an atomic cell of the same size. A relaxed store to one is a plain store.
pub(crate) trait Output: Real {
    type Cell: FromBytes + IntoBytes + KnownLayout + Sync;

    fn store(self, cell: &Self::Cell);
}

macro_rules! output {
    ($($real:ty => $cell:ty),*) => {$(
        impl Output for $real {
            type Cell = $cell;

            #[inline(always)]
            fn store(self, cell: &$cell) {
                cell.store(self.to_bits(), Relaxed);
            }
        }
    )*};
}

output!(f16 => AtomicU16, bf16 => AtomicU16, f32 => AtomicU32, f64 => AtomicU64);

/// A tensor of zeros, after `fill` has stored into it. `fill` is not called for an empty one.
pub(crate) fn filled<T: Output>(
    shape: &[usize],
    fill: impl FnOnce(&[T::Cell]),
) -> Result<Tensor, InputError> {
    let too_large = || {
        let cause = format!("an output of shape {} does not fit in memory", Shape(shape));
        InputError::new(None, cause)
    };
    let elements = Shape(shape).elements().ok_or_else(too_large)?;
    let mut values = T::new_vec_zeroed(elements).map_err(|_| too_large())?;
    if elements > 0 {
        let cells = <[T::Cell]>::mut_from_bytes(values.as_mut_bytes());
        fill(cells.unwrap_or_else(|_| unreachable!("an allocation is aligned to its elements")));
    }
    Tensor::new(shape, values).map_err(|_| too_large())
}
