//! The int8 kernels for x86-64.

#![allow(unsafe_code)]

use std::arch::x86_64::{
    __m256i, __m512i, _MM_HINT_T0, _mm_prefetch, _mm256_add_epi32, _mm256_madd_epi16,
    _mm256_set1_epi32, _mm256_setzero_si256, _mm512_dpbusd_epi32, _mm512_set1_epi32,
    _mm512_setzero_si512,
};

use pulp::cast;

use super::sums::{Kernel, PANEL};
use crate::simd::{Level, Simd};

#[inline(always)]
pub fn prefetch(address: *const i8) {
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

/// Exists only on a processor with AVX-512 VNNI.
#[derive(Clone, Copy)]
pub struct Vnni(());

impl Vnni {
    pub fn new(simd: Simd) -> Option<Self> {
        let is_allowed = matches!(simd.0, Level::Avx512(_));
        (is_allowed && is_x86_feature_detected!("avx512vnni")).then_some(Self(()))
    }
}

impl Kernel<8, 4> for Vnni {
    const WEIGHT_OFFSET: i32 = 128;

    #[inline(always)]
    fn multiply(self, x: [&[u32]; 8], panel: &[[u32; PANEL]]) -> [[i32; PANEL]; 8] {
        // SAFETY: `new` saw both features that the function is compiled for.
        unsafe { multiply_vnni(x, panel) }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn multiply_vnni(x: [&[u32]; 8], panel: &[[u32; PANEL]]) -> [[i32; PANEL]; 8] {
    assert!(x.iter().all(|row| row.len() == panel.len()));
    let mut sums = [[_mm512_setzero_si512(); 2]; 8];
    for (word, &weights) in panel.iter().enumerate() {
        let weights: [__m512i; 2] = cast(weights);
        for (sums, x) in sums.iter_mut().zip(x) {
            let x = _mm512_set1_epi32(x[word] as i32);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = _mm512_dpbusd_epi32(*sum, weights, x);
            }
        }
    }
    cast(sums)
}

/// Exists only on a processor with AVX2.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn new(simd: Simd) -> Option<Self> {
        matches!(simd.0, Level::Avx2(_) | Level::Avx512(_)).then_some(Self(()))
    }
}

impl Kernel<2, 2> for Avx2 {
    const WEIGHT_OFFSET: i32 = 0;

    #[inline(always)]
    fn multiply(self, x: [&[u32]; 2], panel: &[[u32; PANEL]]) -> [[i32; PANEL]; 2] {
        // SAFETY: `new` was given a level that includes AVX2, and levels are detected at run time.
        unsafe { multiply_avx2(x, panel) }
    }
}

/// Works on 16-bit pairs, because the 8-bit instruction of AVX2 saturates.
#[target_feature(enable = "avx2")]
fn multiply_avx2(x: [&[u32]; 2], panel: &[[u32; PANEL]]) -> [[i32; PANEL]; 2] {
    assert!(x.iter().all(|row| row.len() == panel.len()));
    let mut sums = [[_mm256_setzero_si256(); 4]; 2];
    for (word, &weights) in panel.iter().enumerate() {
        let weights: [__m256i; 4] = cast(weights);
        for (sums, x) in sums.iter_mut().zip(x) {
            let x = _mm256_set1_epi32(x[word] as i32);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(weights, x));
            }
        }
    }
    cast(sums)
}
