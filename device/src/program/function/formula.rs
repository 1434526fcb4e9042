//! A function with the types and the modes of one use of it.

use tileproof_tensor::Format;

use super::{Expansion, Function};
use crate::program::ElementType;

/// One use of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    /// What it computes.
    pub function: Function,
    /// The type of its arguments. For a select, that of the condition.
    pub from: ElementType,
    /// That of its result.
    pub to: ElementType,
    /// For a conversion, and for [`Function::Round`].
    pub rounding: Rounding,
    /// For a conversion to an integer.
    pub overflow: Overflow,
    /// For a comparison: its result beside a NaN, if that is not the function's own.
    pub if_unordered: Option<bool>,
    /// It is one instruction, so no compiler will expand it.
    pub is_instruction: bool,
}

impl Formula {
    /// It rounds to nearest, and saturates.
    pub fn new(function: Function, from: ElementType, to: ElementType) -> Self {
        Self {
            function,
            from,
            to,
            rounding: Rounding::Even,
            overflow: Overflow::Saturate,
            if_unordered: None,
            is_instruction: false,
        }
    }

    /// The same, within one type.
    pub fn on(function: Function, ty: ElementType) -> Self {
        Self::new(function, ty, ty)
    }

    /// How it errs once it is compiled, if it is then built from other functions.
    pub fn expansion(self) -> Option<Expansion> {
        self.function.definition().expansion.filter(|_| !self.is_instruction)
    }
}

/// What becomes of a number that an integer type cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Overflow {
    Saturate,
    Wrap,
}

/// Which of its two neighbours a number becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// The nearest, and of two the even one.
    Even,
    /// The nearest, and of two the one further from zero.
    Away,
    /// The lower.
    Down,
    /// The higher.
    Up,
    /// The one nearer to zero.
    Zero,
    /// The odd one.
    Odd,
}

impl Rounding {
    /// A whole number.
    pub fn to_integer(self, x: f64) -> f64 {
        match self {
            Self::Even => libm::rint(x),
            Self::Away => libm::round(x),
            Self::Down => libm::floor(x),
            Self::Up => libm::ceil(x),
            Self::Odd if x.fract() != 0.0 && x.trunc() % 2.0 == 0.0 => x.trunc() + x.signum(),
            Self::Zero | Self::Odd => libm::trunc(x),
        }
    }

    /// A number of this format. One that rounds towards zero never overflows.
    pub fn to_format(self, x: f64, format: Format) -> f64 {
        let rounded = self.to_integer(x / format.ulp(x)) * format.ulp(x);
        let is_inward = matches!(self, Self::Zero | Self::Odd)
            || self == if x > 0.0 { Self::Down } else { Self::Up };
        let limit = if is_inward && x.is_finite() { format.max_finite() } else { f64::INFINITY };
        rounded.clamp(-limit, limit)
    }
}
