//! What a bound assumes about a kernel's arithmetic.

use std::fmt;

use tileproof_tensor::Format;

/// Makes an `f64` evaluation an upper bound on its formula, if it errs by at most 2^16 roundings
/// (theorem `inflation_suffices`). The most is under 2^13, where the logistic bound takes an exp
/// near -708.
pub(crate) const ROUND_UP: f64 = 1.0 + 1.0 / (1_u64 << 36) as f64;

/// Sums and products round to nearest in one format; exp and log have a stated accuracy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arithmetic {
    pub(crate) format: Format,
    /// In `0.5..=2^-7/u`, as is `log_ulp`. The theorems call that `usable`.
    pub(crate) exp_ulp: f64,
    pub(crate) log_ulp: f64,
}

impl Arithmetic {
    /// `exp_ulp` and `log_ulp` are the largest errors of those functions, in ULP of `format`.
    pub fn new(format: Format, exp_ulp: f64, log_ulp: f64) -> Result<Self, UnusableAccuracy> {
        check_accuracy(format, "exp", exp_ulp)?;
        check_accuracy(format, "log", log_ulp)?;
        Ok(Self { format, exp_ulp, log_ulp })
    }

    /// The compute type.
    pub fn format(&self) -> Format {
        self.format
    }

    /// `nu/(1 - nu)`: bounds the relative error of n roundings, and its logarithm. Theorem
    /// `tree_sum_error` is the plainest use.
    #[inline]
    pub(crate) fn gamma(&self, roundings: f64) -> f64 {
        growth(roundings * self.format.unit_roundoff())
    }

    /// The most that a number loses when it underflows. Hosts and devices that flush subnormals do
    /// so for the types with f32's range or more.
    #[inline]
    pub(crate) fn loss(&self) -> f64 {
        let min_normal = self.format.min_normal();
        if self.format == Format::F16 {
            self.format.unit_roundoff() * min_normal
        } else {
            min_normal
        }
    }

    /// From this distance on, `exp(-distance)` is below half the smallest normal number.
    #[inline]
    pub(crate) fn vanishing_distance(&self) -> f64 {
        match self.format {
            Format::F16 => 11.0,
            Format::F64 => 710.0,
            _ => 89.0,
        }
    }
}

/// `x/(1 - x)`, which is above `exp(x) - 1`. From 1 on it is infinite.
#[inline]
pub fn growth(x: f64) -> f64 {
    if x < 1.0 { x / (1.0 - x) } else { f64::INFINITY }
}

pub(crate) fn check_accuracy(
    format: Format,
    function: &'static str,
    ulp: f64,
) -> Result<(), UnusableAccuracy> {
    let limit = 1.0 / (128.0 * format.unit_roundoff());
    if (0.5..=limit).contains(&ulp) {
        Ok(())
    } else {
        Err(UnusableAccuracy { function, ulp, format, limit })
    }
}

/// An accuracy of exp, log or division for which no bound is derived.
#[derive(Clone, Debug, PartialEq)]
pub struct UnusableAccuracy {
    function: &'static str,
    ulp: f64,
    format: Format,
    limit: f64,
}

impl fmt::Display for UnusableAccuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, ulp, format, limit } = self;
        write!(f, "in {format} the error of {function} must be from 0.5 to {limit} ULP, not {ulp}")
    }
}

impl std::error::Error for UnusableAccuracy {}
