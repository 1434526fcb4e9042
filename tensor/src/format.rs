//! The four floating-point formats. Values travel as `f64`, which holds each format exactly,
//! and every conversion rounds once: none goes through `f32` on its way to 16 bits.

use std::fmt;

use half::{bf16, f16};

use crate::{DType, Element};

/// A binary floating-point format with subnormals, infinities and NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    dtype: DType,
    /// Significant bits, the leading one included.
    precision: i32,
    /// The exponent of the largest binade.
    max_exponent: i32,
}

const EXPONENT_FIELD: u64 = 0x7ff << 52;

/// 2^exponent, for the exponent of a normal `f64`.
#[inline(always)]
const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    /// IEEE 754 binary16.
    pub const F16: Self = Self { dtype: DType::F16, precision: 11, max_exponent: 15 };
    /// bfloat16.
    pub const BF16: Self = Self { dtype: DType::BF16, precision: 8, max_exponent: 127 };
    /// IEEE 754 binary32.
    pub const F32: Self = Self { dtype: DType::F32, precision: 24, max_exponent: 127 };
    /// IEEE 754 binary64.
    pub const F64: Self = Self { dtype: DType::F64, precision: 53, max_exponent: 1023 };

    /// The element type that stores this format.
    pub const fn dtype(self) -> DType {
        self.dtype
    }

    /// The largest relative error of rounding to nearest, outside underflow.
    #[inline(always)]
    pub const fn unit_roundoff(self) -> f64 {
        power_of_two(-self.precision)
    }

    /// The smallest positive normal number.
    #[inline(always)]
    pub const fn min_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent)
    }

    /// The largest finite number.
    #[inline(always)]
    pub const fn max_finite(self) -> f64 {
        power_of_two(self.max_exponent) * (2.0 - 2.0 * self.unit_roundoff())
    }

    /// The spacing of this format's numbers in the binade of `value`. Past the largest binade it
    /// stays that binade's.
    #[inline(always)]
    pub fn ulp(self, value: f64) -> f64 {
        let binade = f64::from_bits(value.to_bits() & EXPONENT_FIELD);
        let largest = power_of_two(self.max_exponent);
        let binade = if binade < self.min_normal() { self.min_normal() } else { binade };
        let binade = if binade > largest { largest } else { binade };
        binade * (2.0 * self.unit_roundoff())
    }

    /// Rounds to nearest, ties to even. Overflow gives an infinity, and zeros keep their sign.
    #[inline(always)]
    pub fn round(self, value: f64) -> f64 {
        match self.dtype {
            DType::F64 => value,
            DType::F32 => f64::from(value as f32),
            _ => {
                // The sum has an f64 spacing of one ULP of this format, so the addition rounds.
                let shift = self.ulp(value) * power_of_two(52);
                let magnitude = (value.abs() + shift) - shift;
                let overflows = magnitude > self.max_finite();
                (if overflows { f64::INFINITY } else { magnitude }).copysign(value)
            }
        }
    }

    /// Whether this format holds `value` exactly. It holds every NaN.
    pub fn holds(self, value: f64) -> bool {
        value.is_nan() || self.round(value) == value
    }

    /// The bit pattern of a value that this format holds.
    #[inline]
    pub fn bits(self, value: f64) -> u64 {
        match self.dtype {
            DType::F16 => f16::from_rounded(value).to_bits().into(),
            DType::BF16 => bf16::from_rounded(value).to_bits().into(),
            DType::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// How many steps of this format lie between two values that it holds. Neither may be NaN;
    /// the two zeros are one point, and an infinity is one step past the largest number.
    #[inline]
    pub fn steps_between(self, a: f64, b: f64) -> u64 {
        let (from_zero_a, from_zero_b) = (self.bits(a.abs()), self.bits(b.abs()));
        if a.is_sign_negative() == b.is_sign_negative() {
            from_zero_a.abs_diff(from_zero_b)
        } else {
            from_zero_a + from_zero_b
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dtype.fmt(f)
    }
}

/// A floating-point element type.
pub trait Real: Element + num_traits::Float {
    /// The format of this type.
    const FORMAT: Format;

    /// The same value as an `f64`.
    fn widen(self) -> f64;

    /// Stores a value that [`Self::FORMAT`] holds exactly.
    fn from_rounded(value: f64) -> Self;

    /// The nearest value of this type, ties to even.
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        Self::from_rounded(Self::FORMAT.round(value))
    }
}

impl Real for f16 {
    const FORMAT: Format = Format::F16;

    #[inline(always)]
    fn widen(self) -> f64 {
        // Branch-free, unlike the library's conversion, so that loops over it vectorise.
        let bits = u64::from(self.to_bits());
        let magnitude = bits & 0x7fff;
        let subnormal = f64::from(magnitude as i32) * power_of_two(-24);
        let rebias = if magnitude >= 0x7c00 { 2047 - 31 } else { 1023 - 15 };
        let normal = (magnitude << 42) + (rebias << 52);
        let unsigned = if magnitude < 0x400 { subnormal.to_bits() } else { normal };
        f64::from_bits(unsigned | (bits & 0x8000) << 48)
    }

    #[inline(always)]
    fn from_rounded(value: f64) -> Self {
        let magnitude = value.abs();
        // Adding 2^28 leaves the multiple of 2^-24 in the low bits.
        let subnormal = (magnitude + power_of_two(28)).to_bits();
        let normal = (magnitude.to_bits() >> 42).wrapping_sub((1023 - 15) << 10);
        let finite = if magnitude < Self::FORMAT.min_normal() { subnormal } else { normal };
        let special = if value.is_nan() { 0x7e00 } else { 0x7c00 };
        let unsigned = if value.is_finite() { finite & 0x7fff } else { special };
        Self::from_bits((unsigned | (value.to_bits() >> 48) & 0x8000) as u16)
    }
}

impl Real for bf16 {
    const FORMAT: Format = Format::BF16;

    #[inline(always)]
    fn widen(self) -> f64 {
        f32::from_bits(u32::from(self.to_bits()) << 16).into()
    }

    #[inline(always)]
    fn from_rounded(value: f64) -> Self {
        Self::from_bits(((value as f32).to_bits() >> 16) as u16)
    }
}

impl Real for f32 {
    const FORMAT: Format = Format::F32;

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn from_rounded(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const FORMAT: Format = Format::F64;

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn from_rounded(value: f64) -> Self {
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Walks every positive number of a 16-bit format, with the midpoint above it.
    fn check_every_number<T: Real>(from_bits: fn(u16) -> T, infinity: u16) {
        let format = T::FORMAT;
        for bits in 0..infinity {
            let value = from_bits(bits).widen();
            let next = from_bits(bits + 1).widen();
            assert_eq!(Some(value), from_bits(bits).to_f64());
            assert_eq!(from_bits(bits | 0x8000).widen().to_bits(), (-value).to_bits());
            assert_eq!(format.bits(value), u64::from(bits));
            assert_eq!(format.bits(-value), u64::from(bits | 0x8000));
            assert_eq!(format.steps_between(-value, next), 2 * u64::from(bits) + 1);

            let midpoint = value + format.ulp(value) / 2.0;
            let even = if bits % 2 == 0 { value } else { next };
            for sign in [1.0, -1.0] {
                let round = |x: f64| format.round(sign * x).to_bits();
                assert_eq!(round(value), (sign * value).to_bits());
                assert_eq!(round(midpoint.next_down()), (sign * value).to_bits());
                assert_eq!(round(midpoint), (sign * even).to_bits());
                assert_eq!(round(midpoint.next_up()), (sign * next).to_bits());
            }
        }
        assert_eq!(format.max_finite(), from_bits(infinity - 1).widen());
        assert_eq!(format.bits(f64::INFINITY), u64::from(infinity));
        assert_eq!(format.round(f64::MIN), f64::NEG_INFINITY);
        assert!(T::nearest(f64::NAN).is_nan());
        assert!(from_bits(infinity + 1).widen().is_nan());
    }

    #[test]
    fn every_f16_rounds_once() {
        check_every_number(f16::from_bits, 0x7c00);
    }

    #[test]
    fn every_bf16_rounds_once() {
        check_every_number(bf16::from_bits, 0x7f80);
    }

    #[test]
    fn the_wide_formats_have_the_standard_limits() {
        assert_eq!(Format::F32.max_finite(), f64::from(f32::MAX));
        assert_eq!(Format::F64.max_finite(), f64::MAX);
        assert_eq!(Format::F64.ulp(1.5), f64::EPSILON);
        assert_eq!(Format::F64.ulp(0.0), 5e-324);
        assert_eq!(Format::F64.steps_between(f64::MIN, f64::MAX), 2 * f64::MAX.to_bits());
    }
}
