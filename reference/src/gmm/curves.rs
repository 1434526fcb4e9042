//! The tails T of the smooth activations (see [`super::mpfr`]), in `f64` and in `f32`.
//!
//! Each tail is `exp(-E)` times a slowly changing factor, and its errors grow with the exponent E.
//! Each has `T ≤ exp(-E)·(1 − T)` and `size·|T′| ≤ (1 + 3E)·T`. For the logistic tails that is
//! because `size·E′ ≤ 3E`, and for the normal tail because `size/M ≤ 1 + size²`.
//!
//! Tails are evaluated for a slice at a time, in several short passes. One long loop would leave
//! the processor waiting on a single chain of dependent operations.

use super::normal_tail::{lifted_normal_tails, normal_tails};
use crate::arithmetic::exp::decay;
use crate::arithmetic::single::{LIFT, V, lifted_decay};

/// √(8/π), correctly rounded.
pub const TANH_SCALE: f64 = 1.595_769_121_605_730_8;

/// [`Tail::lifted_tails`] are within a relative `TAIL_ERROR[0] + TAIL_ERROR[1]·E`.
///
/// The exponent is within a relative 6v, so with [`lifted_decay`] it costs 7v + 6.1v·E. The rest
/// costs 2v in a logistic tail and 20v in the normal tail. Theorem `single_tail_error`.
pub const TAIL_ERROR: [f32; 2] = [28.0 * V, 7.0 * V];

pub trait Tail {
    /// From here on `size·T(size)` is below 2^-800 and falling, so any such value rounds alike.
    const FAR: f64;
    /// From here on `size·T(size)` is below 2^-136 and falling, so it rounds to zero in both
    /// output formats. Up to here E is at most 100.
    const SINGLE_FAR: f32;

    /// T, for `0 ≤ size ≤ FAR`.
    fn tails(sizes: &[f64], tails: &mut [f64]);

    /// E, for `size = 0` or `2^-51 ≤ size ≤ SINGLE_FAR`.
    fn exponent(size: f32) -> f32;

    /// `LIFT·T`, on the same domain.
    #[inline(always)]
    fn lifted_tails(sizes: &[f32], tails: &mut [f32]) {
        for (tail, &size) in tails.iter_mut().zip(sizes) {
            *tail = lifted_decay(Self::exponent(size));
        }
        for tail in tails {
            *tail /= tail.mul_add(1.0 / LIFT, 1.0);
        }
    }
}

pub struct Gelu;
pub struct GeluTanh;
pub struct FastGelu;
pub struct Silu;

impl Tail for Gelu {
    const FAR: f64 = 34.0;
    const SINGLE_FAR: f32 = 13.75;

    #[inline(always)]
    fn tails(sizes: &[f64], tails: &mut [f64]) {
        normal_tails(sizes, tails);
    }

    #[inline(always)]
    fn exponent(size: f32) -> f32 {
        0.5 * size * size
    }

    #[inline(always)]
    fn lifted_tails(sizes: &[f32], tails: &mut [f32]) {
        lifted_normal_tails(sizes, tails);
    }
}

impl Tail for GeluTanh {
    const FAR: f64 = 20.0;
    const SINGLE_FAR: f32 = 10.5;

    #[inline(always)]
    fn tails(sizes: &[f64], tails: &mut [f64]) {
        logistic_tails(
            sizes,
            tails,
            #[inline(always)]
            |size| TANH_SCALE * size * (0.044715 * size).mul_add(size, 1.0),
        );
    }

    #[inline(always)]
    fn exponent(size: f32) -> f32 {
        TANH_SCALE as f32 * size * (0.044715 * size).mul_add(size, 1.0)
    }
}

impl Tail for FastGelu {
    const FAR: f64 = 350.0;
    const SINGLE_FAR: f32 = 58.0;

    #[inline(always)]
    fn tails(sizes: &[f64], tails: &mut [f64]) {
        logistic_tails(sizes, tails, |size| 1.702 * size);
    }

    #[inline(always)]
    fn exponent(size: f32) -> f32 {
        1.702 * size
    }
}

impl Tail for Silu {
    const FAR: f64 = 600.0;
    const SINGLE_FAR: f32 = 100.0;

    #[inline(always)]
    fn tails(sizes: &[f64], tails: &mut [f64]) {
        logistic_tails(sizes, tails, |size| size);
    }

    #[inline(always)]
    fn exponent(size: f32) -> f32 {
        size
    }
}

#[inline(always)]
fn logistic_tails(sizes: &[f64], tails: &mut [f64], exponent: impl Fn(f64) -> f64) {
    for (tail, &size) in tails.iter_mut().zip(sizes) {
        *tail = decay(exponent(size).into());
    }
    for tail in tails {
        *tail /= 1.0 + *tail;
    }
}

/// The two activations without a tail.
pub struct Identity;
pub struct Relu;

/// Evaluates `$body` with `$curve` as the type of `$activation`.
macro_rules! with_curve {
    ($activation:expr, $curve:ident => $body:expr) => {
        with_curve!($activation, $curve => $body;
            None Identity, Relu Relu, Gelu Gelu, GeluTanh GeluTanh, FastGelu FastGelu, Silu Silu)
    };
    ($activation:expr, $curve:ident => $body:expr; $($variant:ident $name:ident),*) => {
        match $activation {
            $(tileproof_tensor::Activation::$variant => {
                type $curve = crate::gmm::curves::$name;
                $body
            })*
            other => unreachable!("{other} has no reference"),
        }
    };
}
pub(super) use with_curve;

#[cfg(test)]
mod tests {
    use tileproof_tensor::{Activation, Format};

    use super::super::mpfr;
    use super::*;
    use crate::Simd;
    use crate::arithmetic::testing::samples;
    use crate::arithmetic::two_to;

    const SMALLEST: f32 = two_to(-51) as f32;

    macro_rules! for_each_tail {
        ($check:ident) => {
            $check::<Gelu>(Activation::Gelu);
            $check::<GeluTanh>(Activation::GeluTanh);
            $check::<FastGelu>(Activation::FastGelu);
            $check::<Silu>(Activation::Silu);
        };
    }

    fn exact_tail(activation: Activation, size: f32) -> f64 {
        -mpfr::value(-1.0, size, 1.0, activation, Format::BF16).high / f64::from(size)
    }

    /// The largest share of [`TAIL_ERROR`] that is used.
    fn used_share<T: Tail>(simd: Simd, sizes: &[f32], truth: impl Fn(usize) -> f64) -> f64 {
        let mut tails = vec![0.0; sizes.len()];
        simd.run(
            #[inline(always)]
            || T::lifted_tails(sizes, &mut tails),
        );
        let shares = sizes.iter().zip(tails).enumerate().map(|(i, (&size, tail))| {
            assert!(tail.is_normal(), "{size}");
            let error = (f64::from(tail) / f64::from(LIFT) / truth(i) - 1.0).abs();
            error / f64::from(TAIL_ERROR[0] + TAIL_ERROR[1] * T::exponent(size))
        });
        shares.fold(0.0, f64::max)
    }

    #[test]
    fn single_tails_keep_their_error_bound() {
        fn check<T: Tail>(activation: Activation) {
            let inside = samples(SMALLEST.into(), T::SINGLE_FAR.into()).step_by(5);
            let sizes: Vec<_> =
                inside.map(|size| size as f32).chain([SMALLEST, T::SINGLE_FAR]).collect();
            let truth: Vec<_> = sizes.iter().map(|&size| exact_tail(activation, size)).collect();
            for simd in Simd::available() {
                assert!(used_share::<T>(simd, &sizes, |i| truth[i]) < 1.0, "{activation} {simd}");
                assert!(used_share::<T>(simd, &[0.0], |_| 0.5) < 1.0, "{activation} {simd}");
            }
        }
        for_each_tail!(check);
    }

    #[test]
    fn single_tails_end_where_results_vanish() {
        fn check<T: Tail>(activation: Activation) {
            let deficit = f64::from(T::SINGLE_FAR) * exact_tail(activation, T::SINGLE_FAR);
            assert!(deficit < two_to(-136), "{activation}");
            assert!(T::exponent(T::SINGLE_FAR) <= 100.0, "{activation}");
        }
        for_each_tail!(check);
    }

    /// The truth for each stretch of neighbouring sizes is the parabola through three values from
    /// MPFR. Stretches are so short that it errs by under a hundredth of the bound.
    #[test]
    #[ignore = "takes a minute or two"]
    fn single_tails_keep_their_error_bound_at_every_f32() {
        fn check<T: Tail>(activation: Activation) {
            let (mut first, mut worst) = (SMALLEST.to_bits(), 0.0_f64);
            while first < T::SINGLE_FAR.to_bits() {
                let half = if f32::from_bits(first) < 0.25 { 1 << 14 } else { 1 << 8 };
                let [a, b, c] =
                    [0, 1, 2].map(|i| exact_tail(activation, f32::from_bits(first + i * half)));
                let truth = |i: usize| {
                    let s = i as f64 / f64::from(half) - 1.0;
                    b + 0.5 * s * ((c - a) + s * (a - 2.0 * b + c))
                };
                let sizes: Vec<_> = (first..=first + 2 * half).map(f32::from_bits).collect();
                worst = worst.max(used_share::<T>(Simd::default(), &sizes, truth));
                first += 2 * half;
            }
            println!("{activation} uses {worst:.3} of its bound");
            assert!(worst < 0.99, "{activation}");
        }
        for_each_tail!(check);
    }
}
