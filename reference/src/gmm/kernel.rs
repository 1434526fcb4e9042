//! The int8 kernel. It is written once, over the dot-product instruction that it is given.
//!
//! Operands come as 32-bit words that hold `DEPTH` neighbours along k, lowest first: two 16-bit
//! numbers or four bytes. All sums wrap, so a total is exact whenever it fits in an `i32`.

use std::array::from_fn;

#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512, Vnni};
use crate::Simd;
#[cfg(target_arch = "x86_64")]
use tileproof_tensor::simd::Level;

/// The columns of a panel of weights: one cache line of an ND row, or two NZ strips.
pub const PANEL: usize = 64;
/// The words along k in a panel. It then takes 16 KiB, and stays in the first-level cache.
pub const WORDS: usize = 64;
/// The rows of `x` that share each load of weights.
pub const TILE_ROWS: usize = 4;

/// An array that starts on a cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<T, const LEN: usize>(pub [T; LEN]);

impl<T: Copy + Default, const LEN: usize> Default for Aligned<T, LEN> {
    fn default() -> Self {
        Self([T::default(); LEN])
    }
}

/// One word for each column of a panel.
pub type PanelRow = Aligned<u32, PANEL>;
/// The words of one row of `x` that meet a panel.
pub type PackedRow = Aligned<u32, WORDS>;

/// A dot-product instruction, applied to `WIDTH` columns.
pub trait Dot<const WIDTH: usize, const DEPTH: usize>: Copy {
    /// Added to each x when it is packed, for an instruction that wants them unsigned.
    const X_OFFSET: i32 = 0;

    /// Adds to each sum the dot product of its word of weights with `x`.
    fn dot(self, sums: [i32; WIDTH], weights: [u32; WIDTH], x: u32) -> [i32; WIDTH];

    /// Runs `work` compiled for this instruction. It and all that it calls must be
    /// `inline(always)`.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;
}

/// `start`, plus the products of each row of `x` with `WIDTH` columns of `panel`, which are its
/// piece number `piece`.
#[inline(always)]
pub fn tile<const ROWS: usize, const WIDTH: usize, const DEPTH: usize>(
    dot: impl Dot<WIDTH, DEPTH>,
    start: [i32; WIDTH],
    x: &[PackedRow; ROWS],
    panel: &[PanelRow],
    piece: usize,
) -> [[i32; WIDTH]; ROWS] {
    let mut sums = [start; ROWS];
    for (word, weights) in (0..WORDS).zip(panel) {
        let weights = weights.0.as_chunks().0[piece];
        for row in 0..ROWS {
            sums[row] = dot.dot(sums[row], weights, x[row].0[word]);
        }
    }
    sums
}

/// Work that any dot-product instruction can do.
pub trait Job {
    type Output;

    fn run<const WIDTH: usize, const DEPTH: usize, D: Dot<WIDTH, DEPTH>>(
        self,
        dot: D,
    ) -> Self::Output;
}

/// A dot-product instruction that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Vnni(Vnni),
    #[cfg(test)]
    EmulatedVnni,
}

impl Kernel {
    /// The fastest that `simd` allows.
    pub fn new(simd: Simd) -> Self {
        #[cfg(target_arch = "x86_64")]
        match simd.0 {
            Level::Portable => Self::Portable,
            Level::Avx2(proof) => Self::Avx2(Avx2(proof)),
            Level::Avx512(proof) => {
                Vnni::new(proof).map_or(Self::Avx512(Avx512(proof)), Self::Vnni)
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            let _ = simd;
            Self::Portable
        }
    }

    /// Every kernel that this processor can run, those that `new` passes over included.
    #[cfg(test)]
    pub fn available() -> Vec<Self> {
        let mut kernels = vec![Self::EmulatedVnni];
        for simd in Simd::available() {
            kernels.push(Self::new(simd));
            #[cfg(target_arch = "x86_64")]
            if let (Level::Avx512(proof), Self::Vnni(_)) = (simd.0, Self::new(simd)) {
                kernels.push(Self::Avx512(Avx512(proof)));
            }
        }
        kernels
    }

    pub fn run<J: Job>(self, job: J) -> J::Output {
        match self {
            Self::Portable => job.run(Portable),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(dot) => job.run(dot),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(dot) => job.run(dot),
            #[cfg(target_arch = "x86_64")]
            Self::Vnni(dot) => job.run(dot),
            #[cfg(test)]
            Self::EmulatedVnni => job.run(EmulatedVnni),
        }
    }
}

#[derive(Clone, Copy)]
struct Portable;

impl Dot<8, 2> for Portable {
    #[inline(always)]
    fn dot(self, sums: [i32; 8], weights: [u32; 8], x: u32) -> [i32; 8] {
        let product = |a: u32, b: u32| i32::from(a as i16).wrapping_mul(i32::from(b as i16));
        let pair = |w: u32| product(x, w).wrapping_add(product(x >> 16, w >> 16));
        from_fn(|i| sums[i].wrapping_add(pair(weights[i])))
    }

    #[inline(never)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// `vpdpbusd` in plain arithmetic, with the width and the offset of the real kernel.
#[cfg(test)]
#[derive(Clone, Copy)]
pub struct EmulatedVnni;

#[cfg(test)]
impl Dot<64, 4> for EmulatedVnni {
    const X_OFFSET: i32 = 128;

    fn dot(self, sums: [i32; 64], weights: [u32; 64], x: u32) -> [i32; 64] {
        from_fn(|i| {
            let bytes = x.to_le_bytes().into_iter().zip(weights[i].to_le_bytes());
            let products =
                bytes.map(|(unsigned, signed)| i32::from(unsigned) * i32::from(signed as i8));
            products.fold(sums[i], i32::wrapping_add)
        })
    }

    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}
