//! The dot-product instructions of x86-64.
//!
//! Without VNNI they work on 16-bit pairs, because the older 8-bit instruction saturates.

#![allow(unsafe_code)]

use std::arch::x86_64::{__m256i, __m512i, _MM_HINT_T1, _mm_prefetch, _mm512_dpbusd_epi32};

use pulp::cast;
use pulp::x86::{V3, V4};

use super::kernel::Dot;

/// Asks for `len` bytes, a whole number of cache lines, to be brought to the second-level cache.
#[inline(always)]
pub fn prefetch(start: *const i8, len: usize) {
    const LINE: usize = 64;
    for line in 0..=len / LINE {
        let address = start.wrapping_add((line * LINE).min(len - 1));
        // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Avx2(pub V3);

impl Dot<16, 2> for Avx2 {
    #[inline(always)]
    fn dot(self, sums: [i32; 16], weights: [u32; 16], x: u32) -> [i32; 16] {
        let (mut sums, weights): ([__m256i; 2], [__m256i; 2]) = (cast(sums), cast(weights));
        let (avx2, x) = (self.0.avx2, self.0.avx._mm256_set1_epi32(x as i32));
        for i in 0..sums.len() {
            sums[i] = avx2._mm256_add_epi32(sums[i], avx2._mm256_madd_epi16(x, weights[i]));
        }
        cast(sums)
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.vectorize(work)
    }
}

/// Applies one 512-bit `instruction` to the sums, x and the weights, in that order.
#[inline(always)]
fn each_vector(
    proof: V4,
    (sums, weights, x): ([i32; 64], [u32; 64], u32),
    instruction: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
) -> [i32; 64] {
    let (mut sums, weights): ([__m512i; 4], [__m512i; 4]) = (cast(sums), cast(weights));
    let x = proof.avx512f._mm512_set1_epi32(x as i32);
    for i in 0..sums.len() {
        sums[i] = instruction(sums[i], x, weights[i]);
    }
    cast(sums)
}

#[derive(Clone, Copy, Debug)]
pub struct Avx512(pub V4);

impl Dot<64, 2> for Avx512 {
    #[inline(always)]
    fn dot(self, sums: [i32; 64], weights: [u32; 64], x: u32) -> [i32; 64] {
        let V4 { avx512f, avx512bw, .. } = self.0;
        each_vector(
            self.0,
            (sums, weights, x),
            #[inline(always)]
            |sums, x, weights| {
                avx512f._mm512_add_epi32(sums, avx512bw._mm512_madd_epi16(x, weights))
            },
        )
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.vectorize(work)
    }
}

/// Exists only on a processor with AVX-512 VNNI.
#[derive(Clone, Copy, Debug)]
pub struct Vnni(V4);

impl Vnni {
    pub fn new(proof: V4) -> Option<Self> {
        is_x86_feature_detected!("avx512vnni").then_some(Self(proof))
    }
}

impl Dot<64, 4> for Vnni {
    const X_OFFSET: i32 = 128;

    #[inline(always)]
    fn dot(self, sums: [i32; 64], weights: [u32; 64], x: u32) -> [i32; 64] {
        each_vector(
            self.0,
            (sums, weights, x),
            // SAFETY: `new` saw VNNI.
            #[inline(always)]
            |sums, unsigned, signed| unsafe { _mm512_dpbusd_epi32(sums, unsigned, signed) },
        )
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `new` saw VNNI, and `V4` proves the other features.
        unsafe { with_vnni(work) }
    }
}
