//! An output buffer that many threads fill at scattered positions.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use tileproof_tensor::{InputError, Real, Shape, Tensor, bf16, f16, zeroed};
use zerocopy::{FromBytes, IntoBytes, KnownLayout};

/// An element type with an atomic cell of the same size. A relaxed store to one is a plain store.
pub(crate) trait Output: Real {
    type Cell: FromBytes + IntoBytes + KnownLayout + Sync;

    fn store(self, cell: &Self::Cell);

    /// Lets `work` write `cells` as plain values. No other thread may be using them.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn lend<R>(cells: &[Self::Cell], work: impl FnOnce(&mut [Self]) -> R) -> R {
        const { assert!(size_of::<Self>() == size_of::<Self::Cell>()) };
        let start = cells.as_ptr().cast::<Self>().cast_mut();
        // SAFETY: SIMD stores are not atomic. A cell is mutable through a shared reference and has the
        // size of a value, and each operator gives a position to one task at a time.
        work(unsafe { std::slice::from_raw_parts_mut(start, cells.len()) })
    }

    /// Stores into the first of `cells`, which no other thread may be using.
    #[inline(always)]
    fn store_all(values: &[Self], cells: &[Self::Cell]) {
        Self::lend(&cells[..values.len()], |target| target.copy_from_slice(values));
    }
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
    let mut values = zeroed::<T>(elements).ok_or_else(too_large)?;
    if elements > 0 {
        let cells = <[T::Cell]>::mut_from_bytes(values.as_mut_bytes());
        fill(cells.unwrap_or_else(|_| unreachable!("an allocation is aligned to its elements")));
    }
    Tensor::new(shape, values).map_err(|_| too_large())
}
