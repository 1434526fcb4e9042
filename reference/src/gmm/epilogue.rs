//! The `f64` tier of the epilogue, with MPFR behind it for the elements it cannot decide.
//!
//! z is known exactly, as a double-double. The tail T (see [`super::mpfr`]) is evaluated at the
//! rounded |z|. Its exponent is at most 604 and within a relative 9u, which costs 5,500u; the
//! rest costs under 40u, or 1,500u with the normal tail. Both totals are below
//! [`ESTIMATE_ERROR`], which is 8,192u.

use rug::Float;
use tileproof_tensor::{Activation, Format};

use super::curves::{Identity, Relu, Tail, with_curve};
use super::{ESTIMATE_ERROR, mpfr};
use crate::arithmetic::double::Double;
use crate::arithmetic::rounding::to_odd;
use crate::arithmetic::two_to;
use crate::{Options, Simd};

/// The factors of z for some results. All slices have the same length.
pub struct Operands<'a> {
    pub sums: &'a [f64],
    pub scales: &'a [f32],
    pub token_scales: &'a [f32],
}

/// Some values of z.
pub trait Arguments {
    /// Each within a relative u of its high part, with a low part that has the sign of the rest.
    fn z(&self) -> impl Iterator<Item = Double>;

    /// One of them, exactly.
    fn exact(&self, i: usize) -> Float;
}

impl Arguments for Operands<'_> {
    #[inline(always)]
    fn z(&self) -> impl Iterator<Item = Double> {
        let scales = self.scales.iter().zip(self.token_scales);
        self.sums.iter().zip(scales).map(
            #[inline(always)]
            |(&sum, (&scale, &token_scale))| {
                // The product of two f32 is exact in f64. Adding zero turns -0 into +0.
                let z = Double::product(sum, f64::from(scale) * f64::from(token_scale));
                Double { high: z.high + 0.0, low: z.low }
            },
        )
    }

    fn exact(&self, i: usize) -> Float {
        mpfr::scaled(self.sums[i], self.scales[i], self.token_scales[i])
    }
}

/// Scaled sums, and a bias that is added to each.
pub struct Biased<'a> {
    pub scaled: Operands<'a>,
    pub biases: &'a [f32],
}

impl Arguments for Biased<'_> {
    #[inline(always)]
    fn z(&self) -> impl Iterator<Item = Double> {
        self.scaled.z().zip(self.biases).map(
            #[inline(always)]
            |(scaled, &bias)| {
                // Each step is exact, but for the last addition, which keeps the sign.
                let leading = Double::sum(scaled.high, bias.into());
                let trailing = Double::sum(leading.low, scaled.low);
                let z = Double::sum(leading.high, trailing.high);
                Double { high: z.high + 0.0, low: z.low + trailing.low }
            },
        )
    }

    fn exact(&self, i: usize) -> Float {
        // From the last bit of the least product to the first of the greatest.
        const SPAN: u32 = 640;
        Float::with_val(SPAN, self.scaled.exact(i)) + self.biases[i]
    }
}

pub fn round_all(
    activation: Activation,
    format: Format,
    operands: &impl Arguments,
    options: &Options,
    rounded: &mut [f64],
    estimates: &mut [f64],
) {
    let is_decided = !options.mpfr_only
        && attempt(activation, format, options.simd, operands, rounded, estimates);
    if is_decided {
        return;
    }
    for i in 0..rounded.len() {
        if options.mpfr_only || rounded[i].is_nan() {
            let value = mpfr::activated(&operands.exact(i), activation, format);
            rounded[i] = value.rounded;
            estimates[i] = value.high;
        }
    }
}

/// Whether every element was decided. The others are left as NaN.
fn attempt(
    activation: Activation,
    format: Format,
    simd: Simd,
    operands: &impl Arguments,
    rounded: &mut [f64],
    estimates: &mut [f64],
) -> bool {
    with_curve!(activation, C => simd.run(
        #[inline(always)]
        || match format {
            Format::F16 => attempt_each::<C>(Format::F16, operands, rounded, estimates),
            _ => attempt_each::<C>(Format::BF16, operands, rounded, estimates),
        },
    ))
}

#[inline(always)]
fn attempt_each<C: Curve>(
    format: Format,
    operands: &impl Arguments,
    rounded: &mut [f64],
    estimates: &mut [f64],
) -> bool {
    if C::estimate(format, operands, rounded, estimates) {
        return true;
    }
    let mut all_certain = true;
    for (z, (rounded, estimate)) in operands.z().zip(rounded.iter_mut().zip(estimates)) {
        let [lower, y, upper] = C::enclose(z, *estimate);
        let (lower, upper) = (format.round(lower), format.round(upper));
        let is_certain = (lower.to_bits() == upper.to_bits()) & z.high.is_finite();
        (*rounded, *estimate) = (if is_certain { lower } else { f64::NAN }, y);
        all_certain &= is_certain;
    }
    all_certain
}

/// Whether all within [`ESTIMATE_ERROR`] of `estimate` rounds to `nearest`, as `estimate` does.
///
/// Short of overflow, an estimate is under 2^11 steps of its format, so its error is under 2^-29 of
/// a step. No midpoint is within half a step of `nearest`, except a quarter of a step below a power
/// of two that the estimate has reached, and the error does not reach that far.
#[inline(always)]
fn is_far_from_ties(format: Format, estimate: f64, nearest: f64) -> bool {
    let is_inside = (estimate - nearest).abs() < format.ulp(estimate) * (0.5 - two_to(-28));
    is_inside | (estimate.abs() > format.max_finite() + format.ulp(f64::MAX))
}

trait Curve {
    /// Writes the estimates that `enclose` needs, if it needs any. Returns whether their error
    /// bound alone decided every result.
    #[inline(always)]
    fn estimate(
        _: Format,
        _: &impl Arguments,
        _rounded: &mut [f64],
        _estimates: &mut [f64],
    ) -> bool {
        false
    }

    /// An estimate of the activation, between two numbers that round no higher and no lower than
    /// its exact value does.
    fn enclose(z: Double, estimate: f64) -> [f64; 3];
}

impl Curve for Identity {
    #[inline(always)]
    fn enclose(z: Double, _: f64) -> [f64; 3] {
        [to_odd(z); 3]
    }
}

impl Curve for Relu {
    #[inline(always)]
    fn enclose(z: Double, _: f64) -> [f64; 3] {
        [if z.high > 0.0 { to_odd(z) } else { 0.0 }; 3]
    }
}

impl<T: Tail> Curve for T {
    #[inline(always)]
    fn estimate(
        format: Format,
        operands: &impl Arguments,
        rounded: &mut [f64],
        estimates: &mut [f64],
    ) -> bool {
        // Until the last pass, the two outputs hold the sizes and the tails.
        for (z, size) in operands.z().zip(&mut *rounded) {
            *size = if z.high.abs() < T::FAR { z.high.abs() } else { T::FAR };
        }
        T::tails(rounded, estimates);
        let mut all_certain = true;
        for (z, (rounded, estimate)) in operands.z().zip(rounded.iter_mut().zip(estimates)) {
            let (size, tail) = (*rounded, *estimate);
            let y = (if z.high > 0.0 { z.high } else { 0.0 }) - size * tail;
            (*rounded, *estimate) = (format.round(y), y);
            all_certain &= is_far_from_ties(format, y, *rounded) & z.high.is_finite();
        }
        all_certain
    }

    #[inline(always)]
    fn enclose(z: Double, y: f64) -> [f64; 3] {
        // The result is strictly above z/2, and strictly below a positive z. Scales that are
        // powers of two put those on ties all the time.
        let beside =
            |high, side| to_odd(Double { high, low: if z.low == 0.0 { side } else { z.low } });
        let floor = beside(0.5 * z.high, 1.0);
        let ceiling = if z.high > 0.0 { beside(z.high, -1.0) } else { 0.0 };
        let radius = y.abs() * ESTIMATE_ERROR;
        let (lower, upper) = (y - radius, y + radius);
        [
            if lower < floor { floor } else { lower },
            y,
            if upper > ceiling { ceiling } else { upper },
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::super::curves::{FastGelu, Gelu, GeluTanh};
    use super::*;
    use crate::arithmetic::testing::samples;

    fn attempt_one(activation: Activation, format: Format, sum: f64, scale: f32) -> (f64, f64) {
        let operands = Operands { sums: &[sum], scales: &[scale], token_scales: &[1.0] };
        let (mut rounded, mut estimate) = ([0.0], [0.0]);
        attempt(activation, format, Simd::default(), &operands, &mut rounded, &mut estimate);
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
    fn no_estimate_within_its_error_of_a_tie_is_far_from_ties() {
        for format in [Format::F16, Format::BF16] {
            let is_far = |y: f64| is_far_from_ties(format, y, format.round(y));
            let mut value = 0.0;
            while value <= format.max_finite() {
                let (step, tie) = (format.ulp(value), value + format.ulp(value) / 2.0);
                for sign in [1.0, -1.0] {
                    assert!(is_far(sign * value) && is_far(sign * (tie - step * 1e-6)));
                    for error in [-1.01, 0.0, 1.01] {
                        assert!(!is_far(sign * tie * (1.0 + error * ESTIMATE_ERROR)), "{tie}");
                    }
                }
                value += step;
            }
            assert!(is_far(2.0 * value));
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
