//! How arithmetic departs from the plain model, to show how far another order of work could move a result.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use tileproof_tensor::Format;

use crate::program::function::Expansion;

/// How many unit roundoffs of f32 an expansion may err by, in that proportion.
const EXPANSION_ERROR: f64 = 64.0;
/// The compiler clamps the argument of an arctangent to the reciprocal of this.
const ARCTANGENT_GAP: f64 = 1e-4;

impl Expansion {
    /// Its steps may also be rounded to `format`.
    pub(super) fn error(self, argument: f64, result: f64, format: Format) -> f64 {
        let size = result.abs();
        let scale = match self {
            Self::Relative => size / 16.0,
            Self::Absolute | Self::Arctangent => size.max(1.0),
            Self::Exponential | Self::Power => {
                size * (1.0 + libm::log(size.max(f64::MIN_POSITIVE)).abs())
            }
            Self::Periodic => (1.0 + argument.abs()) * (1.0 + size * size),
            Self::Remainder => argument.abs() / 16.0,
        };
        let narrow_steps = match self {
            Self::Absolute | Self::Arctangent => format.unit_roundoff(),
            _ => 0.0,
        };
        let is_clamped = self == Self::Arctangent && (size - FRAC_PI_2).abs() < ARCTANGENT_GAP;
        let gap = if is_clamped { ARCTANGENT_GAP } else { 0.0 };
        (EXPANSION_ERROR * Format::F32.unit_roundoff() + narrow_steps) * scale + gap
    }
}

/// If it has a generator, it moves rounded results by a step at random.
pub(super) struct Noise(pub Option<Rng>);

impl Noise {
    /// `exact` as a float of this format. Only a result that had to be rounded moves, unless it is
    /// part of a product that could have been `reordered`.
    #[inline]
    pub fn round(&mut self, format: Format, exact: f64, reordered: bool) -> f64 {
        let rounded = format.round(exact);
        match &mut self.0 {
            Some(random) if rounded.is_finite() && (reordered || rounded != exact) => {
                format.round(rounded + f64::from(random.i8(-1..=1)) * format.ulp(rounded))
            }
            _ => rounded,
        }
    }

    /// A step of a sum. In another order its terms would be rounded against each other, so it moves by
    /// a step of the largest, even where they cancel.
    #[inline]
    pub fn add(&mut self, format: Format, a: f64, b: f64) -> f64 {
        let rounded = format.round(a + b);
        match &mut self.0 {
            Some(random) if rounded.is_finite() && a != 0.0 && b != 0.0 => {
                let step = format.ulp(rounded.abs().max(a.abs()).max(b.abs()));
                format.round(rounded + f64::from(random.i8(-1..=1)) * step)
            }
            _ => rounded,
        }
    }

    /// `exact`, as an approximation that errs by up to `error` might give it.
    pub fn approximate(&mut self, exact: f64, error: impl FnOnce() -> f64) -> f64 {
        match &mut self.0 {
            Some(random) if exact.is_finite() => exact + f64::from(random.i8(-1..=1)) * error(),
            _ => exact,
        }
    }
}
