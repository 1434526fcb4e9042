//! Sums of exponentials with rational factors and exponents, in exact arithmetic.
//!
//! By the Lindemann-Weierstrass theorem, such a sum is zero only if it has no terms once equal
//! exponents are merged. A sum keeps its leading terms and a bound on the others.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use rug::Rational;

use crate::enclosure::{Enclosure, precisions};

/// The precision of bounds.
const COARSE: u32 = 64;

/// `factor·exp(exponent)`, which is positive. The exponent may be far outside the range of MPFR.
#[derive(Clone)]
struct Bound {
    factor: Enclosure,
    exponent: Rational,
}

impl Bound {
    fn of_term((exponent, factor): (&Rational, &Rational)) -> Self {
        Self { factor: Enclosure::of(&*factor.as_abs(), COARSE), exponent: exponent.clone() }
    }

    /// Its size in units of `exp(unit)`.
    fn in_units(&self, unit: &Rational) -> Enclosure {
        &self.factor * &Enclosure::of(&Rational::from(&self.exponent - unit), COARSE).exp()
    }

    fn plus(self, other: Self) -> Self {
        let exponent = (&self.exponent).max(&other.exponent).clone();
        Self { factor: &self.in_units(&exponent) + &other.in_units(&exponent), exponent }
    }

    fn times(&self, other: &Self) -> Self {
        let exponent = Rational::from(&self.exponent + &other.exponent);
        Self { factor: &self.factor * &other.factor, exponent }
    }
}

#[derive(Clone, Default)]
pub struct ExpSum {
    /// The factor of each exponent. None is zero.
    terms: BTreeMap<Rational, Rational>,
    /// The terms that were dropped add up to no more than this in size.
    dropped: Option<Bound>,
}

impl ExpSum {
    /// `factor·exp(exponent)`.
    pub fn term(factor: Rational, exponent: Rational) -> Self {
        let mut sum = Self::default();
        sum.add_term(factor, exponent);
        sum
    }

    /// The same, where the factor is known only by an enclosure.
    pub fn enclosed_term(factor: &Enclosure, exponent: Rational) -> Self {
        let estimate = Rational::from_f64(factor.estimate()).unwrap_or_default();
        let error = (factor - &Enclosure::of(&estimate, COARSE)).above_size();
        let dropped = Some(Bound { factor: error, exponent: exponent.clone() });
        Self { dropped, ..Self::term(estimate, exponent) }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    fn add_term(&mut self, factor: Rational, exponent: Rational) {
        let factor = factor + self.terms.remove(&exponent).unwrap_or_default();
        if !factor.is_zero() {
            self.terms.insert(exponent, factor);
        }
    }

    fn widen(&mut self, bounds: impl IntoIterator<Item = Bound>) {
        self.dropped = self.dropped.take().into_iter().chain(bounds).reduce(Bound::plus);
    }

    /// None for zero.
    fn size(&self) -> Option<Bound> {
        self.terms.iter().map(Bound::of_term).chain(self.dropped.clone()).reduce(Bound::plus)
    }

    pub fn plus(mut self, other: Self) -> Self {
        for (exponent, factor) in other.terms {
            self.add_term(factor, exponent);
        }
        self.widen(other.dropped);
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for (exponent, factor) in &self.terms {
            for (other_exponent, other_factor) in &other.terms {
                product
                    .add_term((factor * other_factor).into(), (exponent + other_exponent).into());
            }
        }
        for (one, another) in [(self, other), (other, self)] {
            let bound = one.dropped.as_ref().and_then(|it| Some(it.times(&another.size()?)));
            product.widen(bound);
        }
        product
    }

    /// The same number, with at most `count` terms.
    pub fn leading(mut self, count: usize) -> Self {
        while self.terms.len() > count
            && let Some((exponent, factor)) = self.terms.pop_first()
        {
            self.widen([Bound::of_term((&exponent, &factor))]);
        }
        self
    }

    /// Its order against zero, if the terms that it kept show it within `most_precision`.
    pub fn sign(&self, most_precision: u32) -> Option<Ordering> {
        let Some((unit, _)) = self.terms.last_key_value() else {
            return self.dropped.is_none().then_some(Ordering::Equal);
        };
        precisions().take_while(|&precision| precision <= most_precision).find_map(|precision| {
            let zero = Enclosure::of(0.0, precision);
            let mut sum = zero.clone();
            for (exponent, factor) in &self.terms {
                let share = Enclosure::of(&Rational::from(exponent - unit), precision).exp();
                sum = &sum + &(&share * &Enclosure::of(factor, precision));
            }
            if let Some(dropped) = &self.dropped {
                sum = &sum + &dropped.in_units(unit).and_smaller();
            }
            sum.compare(&zero)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[(i32, i64)]) -> ExpSum {
        let terms = terms.iter().map(|&(factor, power)| ExpSum::term(factor.into(), power.into()));
        terms.fold(ExpSum::default(), ExpSum::plus)
    }

    #[test]
    fn terms_cancel_exactly_and_the_faintest_one_then_gives_the_sign() {
        let far = -1 << 50;
        let product = sum(&[(1, 0), (1, far)]).times(&sum(&[(1, 0), (-1, far)]));
        let rest = product.plus(sum(&[(-1, 0)]));
        assert_eq!(rest.sign(128), Some(Ordering::Less));
        assert_eq!(rest.plus(sum(&[(1, 2 * far)])).sign(128), Some(Ordering::Equal));
    }

    #[test]
    fn a_dropped_term_hides_the_sign_only_if_it_could_change_it() {
        assert_eq!(sum(&[(1, 0), (-2, -1)]).leading(1).sign(128), Some(Ordering::Greater));
        let hidden = sum(&[(1, 0), (-3, -1)]).leading(1);
        assert_eq!(hidden.sign(128), None);
        assert_eq!(sum(&[(5, 9)]).times(&hidden).sign(128), None);
        assert_eq!(hidden.plus(sum(&[(-1, 0)])).sign(128), None);
    }
}
