//! The `f32` tier of the epilogue. It decides about 99 results in 100, and gives no estimates.
//!
//! Throughout, v = 2^-24. A sum fits in `i32`, and the product of the scales is zero or between
//! 2^-50 and 2^50 in size. So nothing overflows or underflows, and three roundings give z within a
//! relative 3v, with its exact sign. Sizes of results are held times [`LIFT`].
//!
//! A smooth activation has the size `|z|·T` for z ≤ 0, and `|z|·(1 − T)` for z > 0. With the
//! bounds of [`super::curves`], the relative errors to first order are:
//!
//! | From | z ≤ 0 | z > 0 |
//! |---|---|---|
//! | T, at the rounded z | 28v + 7v·E | |
//! | the rounding of z, through T | 3v + 9v·E | |
//! | both, through 1 − T, and the subtraction | | (31v + 16v·E)·exp(−E) + v ≤ 32v |
//! | the factor z, the product, and forming an end | 5v | 5v |
//! | all | 36v + 16v·E | 37v |
//!
//! As E ≤ 100, the higher orders are below a thousandth of this, and [`SMOOTH_ERROR`] covers them.
//! Past `SINGLE_FAR` a negative z gives zero, as `-SINGLE_FAR` does, and for a positive z both T
//! and its stand-in are below 2^-136.

use tileproof_tensor::{Activation, Format};

use super::BLOCK_COLUMNS;
use super::curves::{Identity, Relu, TAIL_ERROR, Tail, with_curve};
use super::kernel::Aligned;
use crate::Simd;
use crate::arithmetic::single::{LIFT, V};
use crate::arithmetic::two_to;

/// Stands for a result in doubt. It is a NaN in both formats, and this tier gives no other.
pub const IN_DOUBT: u16 = u16::MAX;

/// The radius of an enclosure is `SMOOTH_ERROR[0] + SMOOTH_ERROR[1]·E` of its middle, or only the
/// first term if z > 0. Theorems `smooth_encloses` and `far_encloses`.
pub const SMOOTH_ERROR: [f32; 2] = [TAIL_ERROR[0] + 10.0 * V, TAIL_ERROR[1] + 10.0 * V];
/// The same without a tail: 3v from z, v from forming an end, and room for the higher orders.
/// Theorem `linear_encloses`.
pub const LINEAR_ERROR: f32 = 5.0 * V;

/// The smallest and largest size among some scales that are not zero.
#[derive(Clone, Copy)]
pub struct ScaleRange([f64; 2]);

impl ScaleRange {
    /// `None` if a scale is infinite or NaN.
    pub fn of(scales: &[f32]) -> Option<Self> {
        let sizes = scales.iter().filter(|&&scale| scale != 0.0).map(|scale| scale.abs().into());
        let widen = |[low, high]: [f64; 2], size: f64| [low.min(size), high.max(size)];
        let is_finite = scales.iter().all(|scale| scale.is_finite());
        is_finite.then(|| Self(sizes.fold([f64::MAX, 0.0], widen)))
    }

    /// Whether this tier may be given the scales together with `token_scale`.
    pub fn admits(self, token_scale: f32) -> bool {
        let [low, high] = self.0.map(|size| size * f64::from(token_scale.abs()));
        token_scale == 0.0 || (low >= two_to(-50) && high <= two_to(50))
    }
}

/// A piece of one row. No sum may leave `i32` with its bias, and [`ScaleRange::admits`] must hold.
pub struct Operands<'a> {
    pub sums: &'a [i32],
    pub bias: &'a [i32],
    pub scales: &'a [f32],
    pub token_scale: f32,
}

/// Working memory for a piece of one row.
#[derive(Default)]
struct Scratch {
    z: Aligned<f32, BLOCK_COLUMNS>,
    sizes: Aligned<f32, BLOCK_COLUMNS>,
    tails: Aligned<f32, BLOCK_COLUMNS>,
}

/// The tier, for one activation and output format.
pub struct Tier {
    activation: Activation,
    grid: Grid,
    simd: Simd,
    scratch: Scratch,
}

impl Tier {
    pub fn new(activation: Activation, format: Format, simd: Simd) -> Self {
        Self { activation, grid: Grid::of(format), simd, scratch: Scratch::default() }
    }

    /// Writes the bits of each result, or [`IN_DOUBT`].
    pub fn round(&mut self, operands: &Operands, results: &mut [u16]) {
        with_curve!(self.activation, C => self.simd.run(
            #[inline(always)]
            || round_each::<C>(self.grid, operands, &mut self.scratch, results),
        ));
    }
}

#[inline(always)]
fn round_each<C: Curve>(
    grid: Grid,
    operands: &Operands,
    scratch: &mut Scratch,
    results: &mut [u16],
) {
    let Operands { sums, bias, scales, token_scale } = *operands;
    let z = &mut scratch.z.0[..scales.len()];
    for (((&sum, &bias), &scale), z) in sums.iter().zip(bias).zip(scales).zip(&mut *z) {
        // Adding zero turns -0 into +0.
        *z = (sum.wrapping_add(bias) as f32).mul_add(scale * token_scale, 0.0);
    }
    let (sizes, tails) = (&mut scratch.sizes.0[..z.len()], &mut scratch.tails.0[..z.len()]);
    C::prepare(z, sizes, tails);
    for (((&z, &size), &tail), result) in z.iter().zip(&*sizes).zip(&*tails).zip(results) {
        *result = grid.round(C::enclose(z, size, tail));
    }
}

/// A result has the sign of `sign`, and `LIFT` times its size lies in `lower..=upper`. If z is
/// past `-SINGLE_FAR`, it may lie lower still.
#[derive(Clone, Copy, Debug)]
struct Enclosure {
    sign: f32,
    lower: f32,
    upper: f32,
}

impl Enclosure {
    #[inline(always)]
    fn around(sign: f32, size: f32, error: f32) -> Self {
        Self { sign, lower: size.mul_add(-error, size), upper: size.mul_add(error, size) }
    }
}

trait Curve {
    /// Finds the sizes and tails that `enclose` needs, if it needs any.
    #[inline(always)]
    fn prepare(_z: &[f32], _sizes: &mut [f32], _tails: &mut [f32]) {}

    fn enclose(z: f32, size: f32, tail: f32) -> Enclosure;
}

impl Curve for Identity {
    #[inline(always)]
    fn enclose(z: f32, _: f32, _: f32) -> Enclosure {
        Enclosure::around(z, z.abs() * LIFT, LINEAR_ERROR)
    }
}

impl Curve for Relu {
    #[inline(always)]
    fn enclose(z: f32, _: f32, _: f32) -> Enclosure {
        Identity::enclose(if z > 0.0 { z } else { 0.0 }, 0.0, 0.0)
    }
}

impl<T: Tail> Curve for T {
    #[inline(always)]
    fn prepare(z: &[f32], sizes: &mut [f32], tails: &mut [f32]) {
        for (size, z) in sizes.iter_mut().zip(z) {
            *size = if z.abs() < T::SINGLE_FAR { z.abs() } else { T::SINGLE_FAR };
        }
        T::lifted_tails(sizes, tails);
    }

    #[inline(always)]
    fn enclose(z: f32, size: f32, tail: f32) -> Enclosure {
        let (size, factor, exponent) =
            if z > 0.0 { (z, LIFT - tail, 0.0) } else { (size, tail, T::exponent(size)) };
        Enclosure::around(z, size * factor, exponent.mul_add(SMOOTH_ERROR[1], SMOOTH_ERROR[0]))
    }
}

/// The numbers of a 16-bit format, times `LIFT`.
#[derive(Clone, Copy)]
struct Grid {
    /// The bits of the smallest normal one, as an `f32`.
    min_normal: u32,
    /// How many more significant bits `f32` has.
    spare_bits: u32,
    /// The format's own bits for infinity.
    infinity: u32,
}

impl Grid {
    fn of(format: Format) -> Self {
        Self {
            min_normal: ((format.min_normal() * f64::from(LIFT)) as f32).to_bits(),
            spare_bits: ((format.unit_roundoff() / f64::from(V)) as u32).ilog2(),
            infinity: format.bits(f64::INFINITY) as u32,
        }
    }

    /// Rounds both ends to the spacing at the lower one. Further up the spacing is no finer, and
    /// the next power of two is on both grids. So if the ends agree, all between them rounds alike.
    #[inline(always)]
    fn round(self, Enclosure { sign, lower, upper }: Enclosure) -> u16 {
        let binade = (lower.to_bits() & f32::INFINITY.to_bits()).max(self.min_normal);
        // A sum with `shift` has an f32 spacing of one step of the format, so the addition rounds.
        let shift = f32::from_bits(binade.wrapping_add(self.spare_bits << 23));
        let (lower, upper) = ((lower + shift).to_bits(), (upper + shift).to_bits());
        let steps = lower.wrapping_sub(shift.to_bits());
        let below = binade.wrapping_sub(self.min_normal) >> self.spare_bits;
        let bits = below.wrapping_add(steps).min(self.infinity) | (sign.to_bits() >> 16 & 0x8000);
        (if lower == upper { bits } else { IN_DOUBT.into() }) as u16
    }
}

#[cfg(test)]
mod tests;
