//! A whole output, with the estimates that an audit needs.

use std::sync::{Mutex, PoisonError};

use tileproof_tensor::{Element, InputError, Shape, Tensor, zeroed};
use zerocopy::FromZeros;

use crate::Value;

/// How much of each result is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The rounded value alone.
    Rounded,
    /// An estimate of the exact value too.
    Estimated,
}

impl Detail {
    /// Zeros for the estimates of an output of this shape, or nothing if they are not wanted.
    pub(crate) fn room(self, shape: &[usize]) -> Result<Vec<f64>, InputError> {
        if self == Self::Estimated { room(shape) } else { Ok(Vec::new()) }
    }
}

/// A correctly rounded output.
#[derive(Clone, Debug)]
pub struct Exact {
    /// The exact values, rounded once. An integer is clamped to its type.
    pub rounded: Tensor,
    /// The leading part of each estimate, in the same order. Empty if they were not wanted.
    pub high: Vec<f64>,
    /// The rest of each. Empty too where the leading parts are accurate enough for any bound.
    pub low: Vec<f64>,
}

impl Exact {
    pub(crate) fn new<T: Element>(shape: &[usize], rounded: Vec<T>, high: Vec<f64>) -> Self {
        let rounded = Tensor::new(shape, rounded).unwrap_or_else(|error| unreachable!("{error}"));
        Self { rounded, high, low: Vec::new() }
    }

    /// The result at a row-major position. There must be estimates.
    #[inline]
    pub fn value(&self, position: usize) -> Value {
        let low = self.low.get(position).copied().unwrap_or(0.0);
        Value { rounded: self.rounded.get(position), high: self.high[position], low }
    }
}

/// Zeros for an output of this shape.
pub(crate) fn room<T: FromZeros>(shape: &[usize]) -> Result<Vec<T>, InputError> {
    Shape(shape).elements().and_then(zeroed).ok_or_else(|| {
        InputError::new(None, format!("an output of shape {} does not fit in memory", Shape(shape)))
    })
}

/// A matrix that many threads fill, a piece of a row at a time.
pub(crate) struct SharedRows<'a, T>(Vec<Mutex<&'a mut [T]>>);

impl<'a, T> SharedRows<'a, T> {
    pub fn new(values: &'a mut [T], columns: usize) -> Self {
        Self(values.chunks_mut(columns.max(1)).map(Mutex::new).collect())
    }

    /// Stores from a column on. An empty matrix takes nothing, and does not draw the values.
    #[inline(always)]
    pub fn store(&self, row: usize, column: usize, values: impl Iterator<Item = T>) {
        let Some(row) = self.0.get(row) else { return };
        let mut row = row.lock().unwrap_or_else(PoisonError::into_inner);
        for (slot, value) in row[column..].iter_mut().zip(values) {
            *slot = value;
        }
    }
}
