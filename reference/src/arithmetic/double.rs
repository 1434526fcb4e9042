//! Double-double numbers. Error bounds hold in the absence of underflow and overflow.

use std::ops::{Add, Mul};

/// The number `high + low`, with `|low| ≤ u·|high|`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Double {
    pub high: f64,
    pub low: f64,
}

impl Double {
    /// `a + b`, exactly. Theorem `two_sum_exact`.
    #[inline(always)]
    pub fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let b_kept = high - a;
        Self { high, low: (a - (high - b_kept)) + (b - b_kept) }
    }

    /// `a · b`, exactly. Theorem `two_product_exact`.
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    /// `large + small`, exactly, given that `|large| ≥ |small|`. Theorem `ordered_sum_exact`.
    #[inline(always)]
    pub fn ordered_sum(large: f64, small: f64) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// The sum, within 3.001u²·(|self| + |other|), even when the two cancel.
    /// Theorem `add_cancelling_error`.
    #[inline(always)]
    pub fn add_cancelling(self, other: Self) -> Self {
        let leading = Self::sum(self.high, other.high);
        Self::sum(leading.high, leading.low + (self.low + other.low))
    }

    /// The reciprocal, by one Newton step. Within a relative 12u².
    #[inline(always)]
    pub fn reciprocal(self) -> Self {
        let guess = self.high.recip();
        let residual = (-self.low).mul_add(guess, (-self.high).mul_add(guess, 1.0));
        Self::ordered_sum(guess, guess * residual)
    }

    /// The product with a power of two, exactly.
    #[inline(always)]
    pub fn scaled(self, power_of_two: f64) -> Self {
        Self { high: self.high * power_of_two, low: self.low * power_of_two }
    }
}

impl From<f64> for Double {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Double {
    type Output = Self;

    /// Within 3.001u²·(|self| + |other|). The sum must keep at least half of the larger operand.
    /// Theorem `signed_add_error`.
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let leading = Self::sum(self.high, other.high);
        Self::ordered_sum(leading.high, leading.low + (self.low + other.low))
    }
}

impl Mul for Double {
    type Output = Self;

    /// Within a relative 7u². Theorem `mul_error`.
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let leading = Self::product(self.high, other.high);
        let rest = self.high.mul_add(other.low, self.low.mul_add(other.high, leading.low));
        Self::ordered_sum(leading.high, rest)
    }
}
