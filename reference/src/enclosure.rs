//! Interval arithmetic in MPFR: the tier that defines an operator, and all that a new one needs.
//!
//! An enclosure is either one number, or its value lies strictly between its ends. So an end that
//! is a tie rounds as a number just inside it does. That settles a result which lies millions of
//! bits beside a tie, as a masked input leaves it.

use std::cmp::Ordering::{self, Equal};
use std::ops::{Add, Div, Mul, Neg, Sub};

use rug::float::Round::{self, Down, Up};
use rug::ops::AssignRound;
use rug::{Float, Rational};
use tileproof_tensor::{Format, interrupt};

use crate::Value;
use crate::arithmetic::rounding::{agreed, round_float};

/// Holds the sum or difference of any two `f64` exactly.
pub const WHOLE_RANGE: u32 = 2200;

/// The precisions to try, in order.
pub fn precisions() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(128), |precision| Some(2 * precision)).inspect(|_| interrupt::poll())
}

/// The first answer that a precision gives.
pub fn refine<T>(attempt: impl FnMut(u32) -> Option<T>) -> T {
    precisions().find_map(attempt).unwrap_or_else(|| unreachable!("the precisions have no end"))
}

/// An operation's result has the precision of its left operand.
#[derive(Clone, Debug)]
pub struct Enclosure {
    low: Float,
    high: Float,
}

impl Enclosure {
    /// A number, or an expression of exact numbers, that MPFR can round.
    pub fn of<T: Clone>(value: T, precision: u32) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        Self::between(value.clone(), value, precision)
    }

    fn between<T>(low: T, high: T, precision: u32) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        Self {
            low: Float::with_val_round(precision, low, Down).0,
            high: Float::with_val_round(precision, high, Up).0,
        }
    }

    /// `a - b`.
    pub fn difference(a: f64, b: f64, precision: u32) -> Self {
        let a = Float::with_val(f64::MANTISSA_DIGITS, a);
        let b = Float::with_val(f64::MANTISSA_DIGITS, b);
        Self::between(&a - &b, &a - &b, precision)
    }

    /// Some number that is positive, and below this positive one.
    pub fn and_below(&self) -> Self {
        Self { low: Float::new(self.precision()), high: self.high.clone() }
    }

    /// Some number that is smaller in size than this positive one.
    pub fn and_smaller(&self) -> Self {
        Self { low: -self.high.clone(), high: self.high.clone() }
    }

    /// A number that is at least as large as the size of this one.
    pub fn above_size(&self) -> Self {
        let size = self.high.clone().max(&-self.low.clone());
        Self { low: size.clone(), high: size }
    }

    fn precision(&self) -> u32 {
        self.low.prec()
    }

    pub fn exp(&self) -> Self {
        Self::between(self.low.exp_ref(), self.high.exp_ref(), self.precision())
    }

    pub fn ln_1p(&self) -> Self {
        Self::between(self.low.ln_1p_ref(), self.high.ln_1p_ref(), self.precision())
    }

    /// The order of the two values, if the enclosures show it.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let is_below = self.high < other.low;
        let is_above = self.low > other.high;
        is_below.then_some(Ordering::Less).or(is_above.then_some(Ordering::Greater))
    }

    /// The lower end, to the nearest `f64`.
    pub fn estimate(&self) -> f64 {
        self.low.to_f64()
    }

    /// The result, if all of the enclosure rounds alike.
    pub fn round(&self, format: Format) -> Option<Value> {
        let [lower, upper] = self.rounded_ends(format);
        agreed(lower, upper, &self.low)
    }

    /// The same, where the two zeros are one result, which is +0.
    pub fn round_unsigned(&self, format: Format) -> Option<Value> {
        let [lower, upper] = self.rounded_ends(format);
        agreed(lower + 0.0, upper + 0.0, &self.low)
    }

    /// The tie that it holds, if it does not round and is too narrow to hold two.
    pub fn tie(&self) -> Option<Rational> {
        let [low, high] =
            [&self.low, &self.high].map(|end| Float::with_val(2 * f64::MANTISSA_DIGITS, end));
        low.to_rational().filter(|_| low == high)
    }

    fn rounded_ends(&self, format: Format) -> [f64; 2] {
        // No tie of any format lies between an end and its neighbour at this precision.
        let [mut lower, mut upper] =
            [&self.low, &self.high].map(|end| Float::with_val(self.precision() + 2, end));
        if lower == upper {
            // An exact zero is +0.
            let rounded = if lower.is_zero() { 0.0 } else { round_float(&lower, Equal, format) };
            return [rounded; 2];
        }
        lower.next_up();
        upper.next_down();
        [lower, upper].map(|end| round_float(&end, Equal, format))
    }

    /// The least and the greatest of an operation on any two ends.
    fn hull(&self, other: &Self, operation: impl Fn(&Float, &Float, Round) -> Float) -> Self {
        let pairs = [&self.low, &self.high].map(|a| [&other.low, &other.high].map(|b| (a, b)));
        let results = |round| pairs.as_flattened().iter().map(move |&(a, b)| (a, b, round));
        let apply = |(a, b, round)| operation(a, b, round);
        let low = results(Down).map(apply).reduce(|least, next| least.min(&next));
        let high = results(Up).map(apply).reduce(|most, next| most.max(&next));
        let (low, high) = low.zip(high).unwrap_or_else(|| unreachable!("there are four pairs"));
        Self { low, high }
    }
}

impl Add<&Enclosure> for &Enclosure {
    type Output = Enclosure;

    fn add(self, other: &Enclosure) -> Enclosure {
        Enclosure::between(&self.low + &other.low, &self.high + &other.high, self.precision())
    }
}

impl Sub<&Enclosure> for &Enclosure {
    type Output = Enclosure;

    fn sub(self, other: &Enclosure) -> Enclosure {
        Enclosure::between(&self.low - &other.high, &self.high - &other.low, self.precision())
    }
}

impl Mul<&Enclosure> for &Enclosure {
    type Output = Enclosure;

    fn mul(self, other: &Enclosure) -> Enclosure {
        self.hull(other, |a, b, round| Float::with_val_round(self.precision(), a * b, round).0)
    }
}

impl Div<&Enclosure> for &Enclosure {
    type Output = Enclosure;

    /// The divisor must not hold zero.
    fn div(self, other: &Enclosure) -> Enclosure {
        self.hull(other, |a, b, round| Float::with_val_round(self.precision(), a / b, round).0)
    }
}

impl Neg for Enclosure {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_below_the_range_of_mpfr_breaks_a_tie() {
        let tie = Enclosure::of(2049.0, 128);
        let faint = Enclosure::of(-1e30, 128).exp();
        let rounded =
            |enclosure: Enclosure| enclosure.round(Format::F16).map(|value| value.rounded);
        assert_eq!(rounded(tie.clone()), Some(2048.0));
        assert_eq!(rounded(&tie + &faint), Some(2050.0));
        assert_eq!(rounded(&(&tie + &Enclosure::of(2.0, 128)) - &faint), Some(2050.0));
        assert_eq!(rounded(&tie + &faint.and_smaller()), None);
    }

    #[test]
    fn a_product_holds_every_pair_of_signs() {
        let third = &Enclosure::of(-1.0, 128) / &Enclosure::of(3.0, 128);
        let ninth = &third * &third;
        let one = Enclosure::of(1.0, 128);
        assert_eq!((&ninth * &Enclosure::of(9.0, 128)).compare(&one), None);
        assert_eq!(ninth.compare(&one), Some(Ordering::Less));
    }
}
