//! The number types of the general tiers.

use std::ops::{Add, Mul};

use tileproof_tensor::Format;

use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{
    DECAY_ERROR, DOUBLE_DECAY_ERROR, Powers, SHORT_DECAY_ERROR, decay_each,
};
use crate::arithmetic::log::{LOG_ERROR, SHORT_LOG_ERROR, double_ln_1p, ln_1p, short_ln_1p};
use crate::arithmetic::rounding::round_double;
use crate::arithmetic::{U, each};

/// A running error bound is computed in round-to-nearest along chains of under 2^10 operations, and uses computed
/// values where true ones belong. Both cost under 2^-30 of it, and this factor covers them.
pub const SLACK: f64 = 1.01;

/// The number type of a fast tier.
pub trait Number:
    Copy + Default + Send + Sync + From<f64> + Add<Output = Self> + Mul<Output = Self>
{
    /// The relative error of a product, and of a sum of non-negative numbers.
    const ROUNDING_ERROR: f64;
    /// The relative error of [`Self::decay`].
    const DECAY_ERROR: f64;

    fn from_parts(parts: Double) -> Self;

    fn parts(self) -> Double;

    /// `exp(-distance)`.
    fn decay<const S: usize>(distance: [Double; S], powers: &Powers) -> [Self; S];

    /// `ln(1 + x)`, and a bound on its absolute error.
    fn ln_1p<const S: usize>(x: [Self; S], powers: &Powers) -> [(Self, f64); S];

    /// Encloses `max + self`, where `self` is within `error`.
    fn enclose(self, max: f64, error: f64, format: Format) -> Enclosure;
}

/// An estimate, and what the ends of an interval around the exact value round to.
#[derive(Clone, Copy, Default)]
pub struct Enclosure {
    pub estimate: Double,
    pub lower: f64,
    pub upper: f64,
}

impl Number for f64 {
    const ROUNDING_ERROR: f64 = U;
    const DECAY_ERROR: f64 = DECAY_ERROR;

    #[inline(always)]
    fn from_parts(parts: Double) -> Self {
        parts.high
    }

    #[inline(always)]
    fn parts(self) -> Double {
        self.into()
    }

    #[inline(always)]
    fn decay<const S: usize>(distance: [Double; S], _: &Powers) -> [Self; S] {
        decay_each(distance)
    }

    #[inline(always)]
    fn ln_1p<const S: usize>(x: [Self; S], _: &Powers) -> [(Self, f64); S] {
        let log = ln_1p(x);
        each!(S, i => (log[i], log[i] * LOG_ERROR))
    }

    #[inline(always)]
    fn enclose(self, max: f64, error: f64, format: Format) -> Enclosure {
        let y = max + self;
        // One rounding in y, and one in each end.
        let radius = SLACK * y.abs().mul_add(2.0 * U, error);
        let (lower, upper) = (format.round(y - radius), format.round(y + radius));
        Enclosure { estimate: y.into(), lower, upper }
    }
}

impl Number for Double {
    const ROUNDING_ERROR: f64 = 8.0 * U * U;
    const DECAY_ERROR: f64 = DOUBLE_DECAY_ERROR;

    #[inline(always)]
    fn from_parts(parts: Double) -> Self {
        parts
    }

    #[inline(always)]
    fn parts(self) -> Double {
        self
    }

    #[inline(always)]
    fn decay<const S: usize>(distance: [Double; S], powers: &Powers) -> [Self; S] {
        powers.decay(distance)
    }

    #[inline(always)]
    fn ln_1p<const S: usize>(x: [Self; S], powers: &Powers) -> [(Self, f64); S] {
        double_ln_1p(x, powers)
    }

    #[inline(always)]
    fn enclose(self, max: f64, error: f64, format: Format) -> Enclosure {
        let leading = Double::sum(max, self.high);
        let low = leading.low + self.low;
        // One rounding in the low part, and one in each end.
        let radius = SLACK * low.abs().mul_add(2.0 * U, error);
        Enclosure {
            estimate: Double::sum(leading.high, low),
            lower: round_double(Double::sum(leading.high, low - radius), format),
            upper: round_double(Double::sum(leading.high, low + radius), format),
        }
    }
}

/// A double-double whose exp and log have 78 bits. That decides all but one in millions of ordinary `f64` results.
#[derive(Clone, Copy, Debug, Default)]
pub struct Short(Double);

impl From<f64> for Short {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self(high.into())
    }
}

impl Add for Short {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Mul for Short {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

impl Number for Short {
    const ROUNDING_ERROR: f64 = Double::ROUNDING_ERROR;
    const DECAY_ERROR: f64 = SHORT_DECAY_ERROR;

    #[inline(always)]
    fn from_parts(parts: Double) -> Self {
        Self(parts)
    }

    #[inline(always)]
    fn parts(self) -> Double {
        self.0
    }

    #[inline(always)]
    fn decay<const S: usize>(distance: [Double; S], powers: &Powers) -> [Self; S] {
        let factor = powers.short_decay(distance);
        each!(S, i => Self(factor[i]))
    }

    #[inline(always)]
    fn ln_1p<const S: usize>(x: [Self; S], powers: &Powers) -> [(Self, f64); S] {
        let log = short_ln_1p::<S>(each!(S, i => x[i].0), powers);
        each!(S, i => (Self(log[i]), if x[i].0.high == 0.0 { 0.0 } else { SHORT_LOG_ERROR }))
    }

    #[inline(always)]
    fn enclose(self, max: f64, error: f64, format: Format) -> Enclosure {
        self.0.enclose(max, error, format)
    }
}
