//! Elements as raw bits, and what is known of each.

use fastrand::Rng;
use tileproof_tensor::{DType, Format, Real, Tensor, with_real};

use super::doubts::Doubts;
use crate::ir::{Float, FloatType, Signedness, Type};

/// The type of an element. Its bits are kept zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elem {
    Int { width: u32, is_unsigned: bool },
    Float(FloatType),
}

impl Elem {
    pub const BOOL: Self = Self::Int { width: 1, is_unsigned: true };
    pub const BYTE: Self = Self::Int { width: 8, is_unsigned: false };

    /// Of a scalar type, or of the elements of a shaped one.
    pub fn of(ty: &Type) -> Option<Self> {
        if let Type::Float(float) = ty.element() {
            return Some(Self::Float(*float));
        }
        let integer = ty.element().as_integer()?;
        let (width, is_unsigned) = (integer.width, integer.signedness == Signedness::Unsigned);
        matches!(width, 1 | 8 | 16 | 32 | 64)
            .then_some(Self::Int { width, is_unsigned: is_unsigned || width == 1 })
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Int { width, .. } => width,
            Self::Float(float) => float.width(),
        }
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    pub fn format(self) -> Option<Format> {
        if let Self::Float(float) = self { Some(float.format()) } else { None }
    }

    /// The same bits, read with this sign. A float is unchanged.
    pub fn with_sign(self, is_unsigned: bool) -> Self {
        if let Self::Int { width, .. } = self { Self::Int { width, is_unsigned } } else { self }
    }

    pub fn int(self, bits: u64) -> i128 {
        let spare = 64 - self.width();
        match self {
            Self::Int { is_unsigned: true, .. } => bits.into(),
            _ => ((bits << spare) as i64 >> spare).into(),
        }
    }

    /// Exact, but for an integer beyond 2^53.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::Float(ty) => Float { ty, bits }.value(),
            Self::Int { .. } => self.int(bits) as f64,
        }
    }

    pub fn wrapped(self, value: i128) -> u64 {
        value as u64 & self.ones()
    }

    pub fn saturated(self, value: i128) -> u64 {
        let least = self.int(1 << (self.width() - 1)).min(0);
        self.wrapped(value.clamp(least, least + i128::from(self.ones())))
    }

    /// A float rounds to nearest, and an integer wraps.
    #[inline]
    pub fn nearest(self, value: f64) -> u64 {
        match self {
            // One pattern, so that the bits are the same on every host.
            Self::Float(ty) if value.is_nan() => Float::nearest(ty, f64::NAN).bits,
            Self::Float(ty) => Float::nearest(ty, value).bits,
            Self::Int { .. } => self.wrapped(value as i128),
        }
    }

    /// The bits of an integer, if they hold it under either sign.
    pub fn holding(self, value: i128) -> Option<u64> {
        (-(1 << (self.width() - 1))..=self.ones().into())
            .contains(&value)
            .then(|| self.wrapped(value))
    }

    /// The narrowest type of a tensor that holds every element.
    pub fn dtype(self) -> DType {
        match self {
            Self::Float(float) => float.format().dtype(),
            Self::BOOL | Self::BYTE => DType::I8,
            Self::Int { width: ..32, .. } | Self::Int { width: 32, is_unsigned: false } => {
                DType::I32
            }
            Self::Int { .. } => DType::I64,
        }
    }

    pub fn tensor(self, bits: impl Iterator<Item = u64>) -> Tensor {
        fn ints<T>(elem: Elem, bits: impl Iterator<Item = u64>, to: fn(i128) -> T) -> Vec<T> {
            bits.map(|bits| to(elem.int(bits))).collect()
        }
        match (self.format(), self.dtype()) {
            (Some(format), _) => with_real!(format, T => {
                bits.map(|bits| T::from_rounded(self.value(bits))).collect::<Vec<_>>().into()
            }),
            (None, DType::I8) => ints(self, bits, |n| n as i8).into(),
            (None, DType::I32) => ints(self, bits, |n| n as i32).into(),
            (None, _) => ints(self, bits, |n| n as i64).into(),
        }
    }

    pub fn spell(self, bits: u64) -> String {
        match self {
            Self::Float(FloatType::F64) => format!("{:?}", self.value(bits)),
            Self::Float(_) => format!("{:?}", self.value(bits) as f32),
            Self::Int { .. } => self.int(bits).to_string(),
        }
    }
}

/// In order of severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    #[default]
    Known,
    /// It is some proper value.
    Unknown,
    /// It is poison if a select on unknown data goes one way.
    Doubtful,
    /// It comes from memory that nothing wrote, or has no defined value.
    Poison,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub state: State,
    /// Unless it is known: the position of its cause.
    pub source: u8,
}

/// One element. Under poison its bits are whatever the device would have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lane {
    pub bits: u64,
    pub mark: Mark,
}

impl Lane {
    pub fn known(bits: u64) -> Self {
        Self { bits, mark: Mark::default() }
    }

    pub fn is_known(self) -> bool {
        self.mark.state == State::Known
    }
}

/// How arithmetic departs from the plain model, to show how far another order of work could move a result.
#[derive(Debug, Default)]
pub struct Noise {
    /// Moves rounded results by a step at random.
    pub random: Option<Rng>,
    pub doubts: Doubts,
}

impl Noise {
    /// `exact` as a float of this format. Only a result that had to be rounded moves, unless it is
    /// part of a product that could have been `reordered`.
    #[inline]
    pub fn round(&mut self, format: Format, exact: f64, reordered: bool) -> f64 {
        let rounded = format.round(exact);
        match &mut self.random {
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
        match &mut self.random {
            Some(random) if rounded.is_finite() && a != 0.0 && b != 0.0 => {
                let step = format.ulp(rounded.abs().max(a.abs()).max(b.abs()));
                format.round(rounded + f64::from(random.i8(-1..=1)) * step)
            }
            _ => rounded,
        }
    }

    /// `exact`, as an approximation that errs by up to `error` might give it.
    pub fn approximate(&mut self, exact: f64, error: impl FnOnce() -> f64) -> f64 {
        match &mut self.random {
            Some(random) if exact.is_finite() => exact + f64::from(random.i8(-1..=1)) * error(),
            _ => exact,
        }
    }
}
