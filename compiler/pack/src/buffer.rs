//! What is to be packed.

use std::ops::Range;

/// A block of memory that keeps one offset for its whole life.
///
/// A buffer of size zero, or with an empty lifetime, clashes with nothing. It must still lie inside
/// the memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Buffer {
    /// When it is in use. One that ends at `t` may share bytes with one that starts at `t`.
    pub live: Range<i64>,
    /// How many bytes it takes.
    pub size: u64,
    /// Its offset is a multiple of this, which need not be a power of two. Zero means one.
    pub alignment: u64,
}

impl Buffer {
    /// A buffer of `size` bytes at a multiple of `alignment`, in use during `live`.
    pub fn new(live: Range<i64>, size: u64, alignment: u64) -> Self {
        Self { live, size, alignment }
    }

    /// Whether it could clash with another buffer.
    pub(crate) fn takes_room(&self) -> bool {
        self.size > 0 && !self.live.is_empty()
    }
}
