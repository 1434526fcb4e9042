//! Bytes that start as zeros, and cost nothing until they are used.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;
use zerocopy::FromZeros;

/// The heap may clear all of a block that it hands out, so from this size on the system is asked.
const MAPPED: usize = 1 << 19;

pub enum Zeros {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl Zeros {
    /// `None` if the host has no room.
    pub fn new(len: usize) -> Option<Self> {
        match len {
            ..MAPPED => u8::new_vec_zeroed(len).ok().map(Self::Heap),
            _ => MmapMut::map_anon(len).ok().map(Self::Mapped),
        }
    }

    /// All of it is about to be used, which is quicker in huge pages. A refusal costs only time.
    pub fn expect_use(&self) {
        #[cfg(target_os = "linux")]
        if let Self::Mapped(map) = self {
            let _ = map.advise(memmap2::Advice::HugePage);
        }
    }
}

impl Default for Zeros {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl Deref for Zeros {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

impl DerefMut for Zeros {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}
