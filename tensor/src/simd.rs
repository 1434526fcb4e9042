//! Run-time choice of instruction set.
//!
//! The floating-point kernels are plain scalar code with explicit fused multiply-adds, compiled
//! once for each set and vectorised by the compiler. Every set therefore gives the same bits.

use std::fmt;
use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

/// An instruction set that this processor has. The default is the one that `TILEPROOF_SIMD` names, if it
/// has that, and otherwise the widest.
#[derive(Clone, Copy, Debug)]
pub struct Simd(pub Level);

/// Each has the proof that the processor has it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(V4),
}

impl Simd {
    /// Every instruction set that this processor has, narrowest first.
    pub fn available() -> impl DoubleEndedIterator<Item = Self> {
        let levels = [
            Some(Level::Portable),
            #[cfg(target_arch = "x86_64")]
            V3::try_new().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            V4::try_new().map(Level::Avx512),
        ];
        levels.into_iter().flatten().map(Self)
    }

    /// Runs `kernel` compiled for this set. It and all that it calls must be `inline(always)`.
    #[inline(always)]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        match self.0 {
            Level::Portable => kernel(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(proof) => proof.vectorize(kernel),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(proof) => proof.vectorize(kernel),
        }
    }
}

impl Default for Simd {
    fn default() -> Self {
        static CHOSEN: LazyLock<Simd> = LazyLock::new(|| {
            let wanted = std::env::var("TILEPROOF_SIMD").unwrap_or_default();
            let named = Simd::available().find(|simd| simd.to_string() == wanted);
            named.or(Simd::available().next_back()).unwrap_or(Simd(Level::Portable))
        });
        *CHOSEN
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
        })
    }
}
