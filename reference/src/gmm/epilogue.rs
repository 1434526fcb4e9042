//! The `f64` tier of the epilogue, with MPFR behind it for the elements it cannot decide.
//!
//! z is known exactly, as a double-double. The tail T (see [`super::mpfr`]) is evaluated at the
//! rounded |z|. Its exponent is at most 604 and within a relative 9u, which costs 5,500u; the
//! rest costs under 40u, or 1,500u with the normal tail. Both totals are below
//! [`ESTIMATE_ERROR`], which is 8,192u.

use tileproof_tensor::{Activation, CheckedMatmul, Format};

use super::normal_tail::normal_tail;
use super::{ESTIMATE_ERROR, mpfr};
use crate::Options;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::decay;
use crate::arithmetic::rounding::to_odd;

/// √(8/π), correctly rounded.
const TANH_SCALE: f64 = 1.595_769_121_605_730_8;

/// What the epilogue reads for a piece of one row.
pub struct Operands<'a> {
    pub sums: &'a [f64],
    pub scales: &'a [f32],
    pub token_scale: f32,
}

pub fn round_row(
    matmul: &CheckedMatmul,
    operands: &Operands,
    options: &Options,
    rounded: &mut [f64],
    estimates: &mut [f64],
) {
    let (activation, format) = (matmul.activation, matmul.out);
    let is_decided = !options.mpfr_only
        && options.simd.run(
            #[inline(always)]
            || match format {
                Format::F16 => attempt(activation, Format::F16, operands, rounded, estimates),
                _ => attempt(activation, Format::BF16, operands, rounded, estimates),
            },
        );
    if is_decided {
        return;
    }
    for i in 0..rounded.len() {
        if options.mpfr_only || rounded[i].is_nan() {
            let Operands { sums, scales, token_scale } = *operands;
            let value = mpfr::value(sums[i], scales[i], token_scale, activation, format);
            (rounded[i], estimates[i]) = (value.rounded, value.high);
        }
    }
}

/// Whether every element was decided. The others are left as NaN.
#[inline(always)]
fn attempt(
    activation: Activation,
    format: Format,
    operands: &Operands,
    rounded: &mut [f64],
    estimates: &mut [f64],
) -> bool {
    macro_rules! each {
        ($curve:ty) => {
            attempt_each::<$curve>(format, operands, rounded, estimates)
        };
    }
    match activation {
        Activation::None => each!(Identity),
        Activation::Relu => each!(Relu),
        Activation::Gelu => each!(Gelu),
        Activation::GeluTanh => each!(GeluTanh),
        Activation::FastGelu => each!(FastGelu),
        Activation::Silu => each!(Silu),
        other => unreachable!("{other} has no reference"),
    }
}

#[inline(always)]
fn attempt_each<C: Curve>(
    format: Format,
    operands: &Operands,
    rounded: &mut [f64],
    estimates: &mut [f64],
) -> bool {
    let mut all_certain = true;
    let inputs = operands.sums.iter().zip(operands.scales);
    for ((&sum, &scale), (rounded, estimate)) in inputs.zip(rounded.iter_mut().zip(estimates)) {
        // The product of two f32 is exact in f64. Adding zero turns -0 into +0.
        let z = Double::product(sum, f64::from(scale) * f64::from(operands.token_scale));
        let z = Double { high: z.high + 0.0, low: z.low };
        let [lower, y, upper] = C::enclose(z);
        let (lower, upper) = (format.round(lower), format.round(upper));
        let is_certain = (lower.to_bits() == upper.to_bits()) & z.high.is_finite();
        (*rounded, *estimate) = (if is_certain { lower } else { f64::NAN }, y);
        all_certain &= is_certain;
    }
    all_certain
}

trait Curve {
    /// An estimate of the activation, between two numbers that round no higher and no lower than
    /// its exact value does.
    fn enclose(z: Double) -> [f64; 3];
}

struct Identity;
struct Relu;

impl Curve for Identity {
    #[inline(always)]
    fn enclose(z: Double) -> [f64; 3] {
        [to_odd(z); 3]
    }
}

impl Curve for Relu {
    #[inline(always)]
    fn enclose(z: Double) -> [f64; 3] {
        [if z.high > 0.0 { to_odd(z) } else { 0.0 }; 3]
    }
}

trait Tail {
    /// From here on `size·T(size)` is below 2^-800 and falling, so any such value rounds alike.
    const FAR: f64;

    fn tail(size: f64) -> f64;
}

impl<T: Tail> Curve for T {
    #[inline(always)]
    fn enclose(z: Double) -> [f64; 3] {
        let is_positive = z.high > 0.0;
        let size = if z.high.abs() < T::FAR { z.high.abs() } else { T::FAR };
        let y = (if is_positive { z.high } else { 0.0 }) - size * T::tail(size);
        let radius = y.abs() * ESTIMATE_ERROR;
        // The result is strictly above z/2, and strictly below a positive z. Scales that are
        // powers of two put those on ties all the time.
        let beside =
            |high, side| to_odd(Double { high, low: if z.low == 0.0 { side } else { z.low } });
        let floor = beside(0.5 * z.high, 1.0);
        let ceiling = if is_positive { beside(z.high, -1.0) } else { 0.0 };
        let (lower, upper) = (y - radius, y + radius);
        [
            if lower < floor { floor } else { lower },
            y,
            if upper > ceiling { ceiling } else { upper },
        ]
    }
}

struct Gelu;
struct GeluTanh;
struct FastGelu;
struct Silu;

impl Tail for Gelu {
    const FAR: f64 = 34.0;

    #[inline(always)]
    fn tail(size: f64) -> f64 {
        normal_tail(size)
    }
}

impl Tail for GeluTanh {
    const FAR: f64 = 20.0;

    #[inline(always)]
    fn tail(size: f64) -> f64 {
        logistic_tail(TANH_SCALE * size * (0.044715 * size).mul_add(size, 1.0))
    }
}

impl Tail for FastGelu {
    const FAR: f64 = 350.0;

    #[inline(always)]
    fn tail(size: f64) -> f64 {
        logistic_tail(1.702 * size)
    }
}

impl Tail for Silu {
    const FAR: f64 = 600.0;

    #[inline(always)]
    fn tail(size: f64) -> f64 {
        logistic_tail(size)
    }
}

#[inline(always)]
fn logistic_tail(exponent: f64) -> f64 {
    let small = decay(exponent.into());
    small / (1.0 + small)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arithmetic::testing::samples;

    fn attempt_one(activation: Activation, format: Format, sum: f64, scale: f32) -> (f64, f64) {
        let operands = Operands { sums: &[sum], scales: &[scale], token_scale: 1.0 };
        let (mut rounded, mut estimate) = ([0.0], [0.0]);
        attempt(activation, format, &operands, &mut rounded, &mut estimate);
        (rounded[0], estimate[0])
    }

    #[test]
    fn estimates_keep_their_error_bound() {
        for (activation, far) in [
            (Activation::Gelu, Gelu::FAR),
            (Activation::GeluTanh, GeluTanh::FAR),
            (Activation::FastGelu, FastGelu::FAR),
            (Activation::Silu, 500.0),
        ] {
            for (i, size) in samples(1e-20, far).step_by(11).enumerate() {
                let sum = if i % 3 == 0 { 2_147_483_629.0 } else { -2_147_483_629.0 };
                let scale = (size / 2_147_483_648.0) as f32;
                let truth = mpfr::value(sum, scale, 1.0, activation, Format::BF16).high;
                let (_, estimate) = attempt_one(activation, Format::BF16, sum, scale);
                let error = (estimate / truth - 1.0).abs();
                assert!(error < 0.75 * ESTIMATE_ERROR, "{activation} at {size}: {error:e}");
            }
        }
    }

    #[test]
    fn a_result_beside_a_tie_is_left_to_mpfr() {
        let scale = 2.0_f32.powi(-50);
        for activation in
            [Activation::Gelu, Activation::GeluTanh, Activation::FastGelu, Activation::Silu]
        {
            for start in [-4.0, -2.5, -0.3, 0.7, 3.1] {
                let rounded = |sum| mpfr::value(sum, scale, 1.0, activation, Format::F16).rounded;
                // Bisects down to two neighbouring sums that round differently.
                let [mut low, mut high] =
                    [start, start * 0.9].map(|z: f64| (z / f64::from(scale)).round());
                while (high - low).abs() > 1.0 {
                    let middle = (low + (high - low) / 2.0).round();
                    *(if rounded(middle) == rounded(low) { &mut low } else { &mut high }) = middle;
                }
                assert_ne!(rounded(low), rounded(high));
                for sum in [low, high] {
                    assert!(
                        attempt_one(activation, Format::F16, sum, scale).0.is_nan(),
                        "{activation} {start}"
                    );
                }
            }
        }
    }

    #[test]
    fn ties_from_power_of_two_scales_never_reach_mpfr() {
        for &activation in Activation::ALL {
            for (format, sum, scale) in [
                (Format::F16, 2051.0, 1.0),
                (Format::F16, 2051.0, 1.0 / 256.0),
                (Format::BF16, 259.0, 2.0_f32.powi(-90)),
                (Format::BF16, -257.0, 2.0_f32.powi(-90)),
                (Format::F16, 0.0, -1.0),
                (Format::F16, -3000.0, 1e30),
            ] {
                let truth = mpfr::value(sum, scale, 1.0, activation, format).rounded;
                let (rounded, _) = attempt_one(activation, format, sum, scale);
                assert_eq!(rounded.to_bits(), truth.to_bits(), "{activation} of {sum}·{scale}");
            }
        }
    }
}
