//! Collects numbers as elements of one type, or says why a number cannot be one.

use std::marker::PhantomData;

use super::decimal::Number;
use super::fault::{Place, TextFault};
use crate::file::error::{Cause, quote};
use crate::{Element, Real, Tensor};

/// A rule for turning a number into an element.
pub(super) trait Reading {
    type Element: Element;

    fn element(number: &Number<'_>) -> Result<Self::Element, TextFault>;
}

/// The nearest value, ties to even. A finite number may not become infinite.
pub(super) struct Nearest<T>(PhantomData<T>);

/// The exact value, however it is spelt.
pub(super) struct Integer<T>(PhantomData<T>);

/// The nearest `f32`, if the number could have been printed from it.
pub(super) struct FittingF32;

impl<T: Real> Reading for Nearest<T> {
    type Element = T;

    fn element(number: &Number<'_>) -> Result<T, TextFault> {
        match number {
            Number::NotFinite { value, .. } => Ok(T::from_rounded(*value)),
            Number::Finite(decimal) => match decimal.nearest(T::FORMAT) {
                value if value.is_finite() => Ok(T::from_rounded(value)),
                _ => Err(TextFault::Overflow(quote(decimal.text), T::DTYPE)),
            },
        }
    }
}

impl<T: Element + TryFrom<i128>> Reading for Integer<T> {
    type Element = T;

    fn element(number: &Number<'_>) -> Result<T, TextFault> {
        let (text, integer) = match number {
            Number::NotFinite { text, .. } => (*text, None),
            Number::Finite(decimal) => (decimal.text, decimal.to_saturated_integer()),
        };
        let integer = integer.ok_or_else(|| TextFault::NotAnInteger(quote(text), T::DTYPE))?;
        T::try_from(integer).map_err(|_| TextFault::OutOfRange(quote(text), T::DTYPE))
    }
}

impl Reading for FittingF32 {
    type Element = f32;

    fn element(number: &Number<'_>) -> Result<f32, TextFault> {
        match number {
            Number::NotFinite { value, .. } => Ok(*value as f32),
            Number::Finite(decimal) => decimal.fitting_f32().ok_or(TextFault::NeedsF64),
        }
    }
}

pub(super) struct Values<R: Reading>(Vec<R::Element>);

impl<R: Reading> Default for Values<R> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<R: Reading> Values<R> {
    pub(super) fn push(&mut self, number: &Number<'_>, place: Place) -> Result<(), Cause> {
        self.0.try_reserve(1)?;
        self.0.push(R::element(number).map_err(|fault| place.fault(fault))?);
        Ok(())
    }

    pub(super) fn remove_first(&mut self, count: usize) {
        self.0.drain(..count);
    }

    pub(super) fn into_tensor(mut self) -> Tensor {
        self.0.shrink_to_fit();
        self.0.into()
    }
}

/// The fault of a cell that [`Number::parse`] refused.
pub(super) fn not_a_number(cell: &str) -> TextFault {
    match cell {
        "" => TextFault::EmptyCell,
        _ if cell.contains("...") || cell.contains('…') => TextFault::Elision,
        _ => TextFault::NotANumber(quote(cell)),
    }
}
