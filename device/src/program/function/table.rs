//! The one table of functions.
//!
//! Floats travel as `f64`, and go through `libm`, so the bits are the same on every host. A sum, product or
//! quotient of two f32 values rounds the same through `f64` as directly, since 53 is at least 2·24 + 2.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use tileproof_tensor::named_choices;

use super::Accuracy::{self, Exact, Extreme, Product, Rounded, Stated, Sum};
use super::Cost::{self, Divide, Nonlinear};
use super::Expansion::{self, Absolute, Arctangent, Exponential, Periodic, Power, Relative};
use super::{Absorbing, Definition, Integer, Meaning, Primitive, Real, loops};
use crate::program::target::Family::{self, Ascend, Mlu};

/// Declares [`Function`], with a name and a [`Definition`] for each.
macro_rules! functions {
    ($($(#[$doc:meta])* $variant:ident = $name:literal => $definition:expr;)*) => {
        /// An operation on elements. Results are rounded to nearest in the destination's type; integers wrap.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Function {
            $($(#[$doc])* $variant,)*
        }

        named_choices!(Function, "function", { $($variant => $name),* });

        static TABLE: &[Definition] = &[$($definition),*];
    };
}

/// Every form of a [`Real`], from one formula.
macro_rules! real {
    (|$a:ident| $result:expr) => {
        real!(|$a, _unused| $result)
    };
    (|$a:ident, $b:ident| $result:expr) => {{
        #[inline(always)]
        fn one($a: f64, $b: f64) -> f64 {
            $result
        }
        Real {
            one,
            each: |all, others| loops::on_f64(all, others, one),
            each_f32: |all, others| loops::on_f32(all, others, one),
        }
    }};
}

/// Both forms of an [`Integer`], from one formula.
macro_rules! integer {
    (|$a:ident| $result:expr) => {
        integer!(|$a, _unused, _width| $result)
    };
    (|$a:ident, $b:ident| $result:expr) => {
        integer!(|$a, $b, _width| $result)
    };
    (|$a:ident, $b:ident, $width:ident| $result:expr) => {{
        #[inline(always)]
        fn one($a: i128, $b: i128, $width: u32) -> Option<i128> {
            $result
        }
        Integer { one, each: |all, others, width| loops::on_i64(all, others, width, one) }
    }};
}

const BOTH: &[Family] = &[Mlu, Ascend];

functions! {
    /// `a`, in the destination's type. It fills, loads, stores and casts; to an integer it saturates.
    Convert = "convert" => exact(1, Meaning::Convert).on(BOTH);
    /// `|a|`.
    Abs = "abs" => numbers(1, real!(|a| a.abs()), integer!(|a| Some(a.abs()))).on(BOTH);
    /// `2^a`, whose accuracy is a setting.
    Exp2 = "exp2" => floats(1, real!(|a| libm::exp2(a)))
        .accuracy(Stated(Primitive::Exp, exp2_side)).expanded(Exponential).on(&[Mlu]);
    /// `log2(a)`, whose accuracy is a setting.
    Log2 = "log2" => floats(1, real!(|a| libm::log2(a)))
        .accuracy(Stated(Primitive::Log, log2_side)).expanded(Relative).on(&[Mlu]);
    /// `e^a`, whose accuracy is a setting.
    Exp = "exp" => floats(1, real!(|a| libm::exp(a)))
        .accuracy(Stated(Primitive::Exp, exp_side)).cost(Nonlinear).on(&[Ascend]);
    /// `ln(a)`, whose accuracy is a setting.
    Log = "log" => floats(1, real!(|a| libm::log(a)))
        .accuracy(Stated(Primitive::Log, |_, _| None)).cost(Nonlinear).on(&[Ascend]);
    /// `a + b`.
    Add = "add" => numbers(2, real!(|a, b| a + b), integer!(|a, b| Some(a + b)))
        .accuracy(Sum).fold().on(BOTH);
    /// `a - b`.
    Sub = "sub" => numbers(2, real!(|a, b| a - b), integer!(|a, b| Some(a - b))).on(BOTH);
    /// `a * b`.
    Mul = "mul" => numbers(2, real!(|a, b| a * b), integer!(|a, b| Some(a.wrapping_mul(b))))
        .accuracy(Product).absorbing(Absorbing::IntegerZero).fold().on(BOTH);
    /// `a / b`, whose accuracy is a setting.
    Div = "div" => floats(2, real!(|a, b| a / b))
        .accuracy(Stated(Primitive::Div, quotient_side)).expanded(Relative).cost(Divide).on(BOTH);
    /// The larger of `a` and `b`; NaN if either is.
    Max = "max" => numbers(2, real!(|a, b| larger(a, b)), integer!(|a, b| Some(a.max(b))))
        .accuracy(Extreme).fold().on(BOTH);
    /// The smaller of `a` and `b`; NaN if either is.
    Min = "min" => numbers(2, real!(|a, b| -larger(-a, -b)), integer!(|a, b| Some(a.min(b))))
        .accuracy(Extreme).fold().on(BOTH);
    /// 1 if `a < b`, else 0.
    Less = "less" => comparison(|order| order == Some(Less)).on(BOTH);
    /// `b` if `a` is not zero, else `c`.
    Select = "select" => exact(3, Meaning::Select).on(BOTH);

    /// 1 if `a <= b`, else 0.
    LessEqual = "less-equal" => comparison(|order| order.is_some_and(Ordering::is_le)).on(BOTH);
    /// 1 if `a > b`, else 0.
    Greater = "greater" => comparison(|order| order == Some(Greater)).on(BOTH);
    /// 1 if `a >= b`, else 0.
    GreaterEqual = "greater-equal" => comparison(|order| order.is_some_and(Ordering::is_ge)).on(BOTH);
    /// 1 if `a == b`, else 0.
    Equal = "equal" => comparison(|order| order == Some(Equal)).on(BOTH);
    /// 0 if `a == b`, else 1.
    NotEqual = "not-equal" => comparison(|order| order != Some(Equal)).on(BOTH);
    /// 1 if neither `a` nor `b` is NaN, else 0.
    Ordered = "ordered" => comparison(|order| order.is_some());
    /// 1 if either is, else 0.
    Unordered = "unordered" => comparison(|order| order.is_none());
    /// 1 if `a` is NaN, else 0.
    IsNan = "is-nan" => exact(1, Meaning::Test(f64::is_nan));
    /// 1 if `a` is infinite, else 0.
    IsInfinite = "is-infinite" => exact(1, Meaning::Test(f64::is_infinite));

    /// The bits of `a`, as another type of the same width.
    Reinterpret = "reinterpret" => exact(1, Meaning::Reinterpret).on(BOTH);
    /// `a & b`, on the bits of any type.
    And = "and" => exact(2, Meaning::Bitwise(|a, b| a & b)).absorbing(Absorbing::Zeros).on(BOTH);
    /// `a | b`, likewise.
    Or = "or" => exact(2, Meaning::Bitwise(|a, b| a | b)).absorbing(Absorbing::Ones).on(BOTH);
    /// `a ^ b`, likewise.
    Xor = "xor" => exact(2, Meaning::Bitwise(|a, b| a ^ b)).on(&[Mlu]);
    /// `!a`, likewise.
    Not = "not" => exact(1, Meaning::Bitwise(|a, _| !a)).on(BOTH);
    /// `a << b`. It has no result unless `b` is from 0 to 63.
    ShiftLeft = "shift-left" => exact(2, Meaning::Shift(integer!(|a, b| Some(a << places(b)?)))).on(BOTH);
    /// `a >> b`, likewise. It keeps the sign of a signed type.
    ShiftRight = "shift-right" => exact(2, Meaning::Shift(integer!(|a, b| Some(a >> places(b)?)))).on(BOTH);

    /// The high half of the integer product `a * b`.
    MulHigh = "mul-high" => integers(integer!(|a, b, width| Some(a.wrapping_mul(b) >> width)));
    /// The integer quotient `a / b`, rounded towards zero.
    Quotient = "quotient" => integers(integer!(|a, b| a.checked_div(b))).cost(Divide);
    /// The same, rounded down.
    FloorQuotient = "floor-quotient" => integers(integer!(|a, b| floor_quotient(a, b))).cost(Divide);
    /// The same, rounded up.
    CeilQuotient = "ceil-quotient" => integers(integer!(|a, b| Some(-floor_quotient(-a, b)?))).cost(Divide);
    /// What is left of `a / b`, with the sign of `a`.
    Remainder = "remainder" => numbers(2, real!(|a, b| libm::fmod(a, b)), integer!(|a, b| a.checked_rem(b)))
        .expanded(Expansion::Remainder).cost(Divide);

    /// `-a`.
    Negate = "negate" => floats(1, real!(|a| -a)).on(&[Mlu]);
    /// `|a|`, with the sign of `b`.
    CopySign = "copy-sign" => floats(2, real!(|a, b| a.copysign(b)));
    /// The larger of `a` and 0.
    Relu = "relu" => numbers(1, real!(|a| larger(a, 0.0)), integer!(|a| Some(a.max(0))))
        .accuracy(Extreme).on(BOTH);
    /// The larger of `a` and `b`; NaN only if both are.
    MaxNumber = "max-number" => floats(2, real!(|a, b| libm::fmax(a, b))).accuracy(Extreme);
    /// The smaller, likewise.
    MinNumber = "min-number" => floats(2, real!(|a, b| libm::fmin(a, b))).accuracy(Extreme);
    /// The whole number nearest to `a`, as a float.
    Round = "round" => exact(1, Meaning::Round).on(BOTH);
    /// `a * b + c`, rounded once.
    Fma = "fma" => exact(3, Meaning::Fused).accuracy(Rounded);

    /// `1 / a`. A device's is less accurate.
    Reciprocal = "reciprocal" => floats(1, real!(|a| 1.0 / a)).cost(Divide).on(BOTH);
    /// `√a`. A device's is less accurate.
    Sqrt = "sqrt" => floats(1, real!(|a| libm::sqrt(a))).cost(Nonlinear).on(BOTH);
    /// `1 / √a`. A device's is less accurate.
    Rsqrt = "rsqrt" => floats(1, real!(|a| 1.0 / libm::sqrt(a))).expanded(Relative).on(BOTH);
    /// `a^b`. Ascend's routine works in both of its sources.
    Pow = "pow" => numbers(2, real!(|a, b| libm::pow(a, b)), integer!(|a, b| power(a, b)))
        .expanded(Power).apart();
    /// `e^a - 1`.
    Expm1 = "expm1" => floats(1, real!(|a| libm::expm1(a))).expanded(Absolute);
    /// `ln(1 + a)`.
    Log1p = "log1p" => floats(1, real!(|a| libm::log1p(a))).expanded(Absolute);
    /// `log10(a)`.
    Log10 = "log10" => floats(1, real!(|a| libm::log10(a))).expanded(Relative);
    /// `sin(a)`.
    Sin = "sin" => floats(1, real!(|a| libm::sin(a))).expanded(Periodic);
    /// `cos(a)`.
    Cos = "cos" => floats(1, real!(|a| libm::cos(a))).expanded(Periodic);
    /// `tan(a)`.
    Tan = "tan" => floats(1, real!(|a| libm::tan(a))).expanded(Periodic);
    /// `atan(a)`.
    Atan = "atan" => floats(1, real!(|a| libm::atan(a))).expanded(Arctangent);
    /// The angle of the point (`b`, `a`).
    Atan2 = "atan2" => floats(2, real!(|a, b| libm::atan2(a, b))).expanded(Arctangent);
    /// `tanh(a)`.
    Tanh = "tanh" => floats(1, real!(|a| libm::tanh(a))).expanded(Absolute);
    /// `erf(a)`.
    Erf = "erf" => floats(1, real!(|a| libm::erf(a))).expanded(Absolute);
}

impl Function {
    /// Its row of the table.
    #[doc(hidden)]
    #[inline]
    pub fn definition(self) -> &'static Definition {
        &TABLE[self as usize]
    }
}

/// A row that is as cheap as an add, works in place, and is no device's instruction.
const fn exact(arity: usize, meaning: Meaning) -> Definition {
    Definition {
        arity,
        meaning,
        accuracy: Exact,
        expansion: None,
        cost: Cost::Simple,
        may_work_in_place: true,
        is_fold: false,
        absorbing: None,
        families: &[],
    }
}

const fn comparison(holds: fn(Option<Ordering>) -> bool) -> Definition {
    exact(2, Meaning::Compare(holds))
}

const fn integers(integer: Integer) -> Definition {
    exact(2, Meaning::Arithmetic(None, Some(integer)))
}

const fn floats(arity: usize, real: Real) -> Definition {
    exact(arity, Meaning::Arithmetic(Some(real), None)).accuracy(Rounded)
}

const fn numbers(arity: usize, real: Real, integer: Integer) -> Definition {
    exact(arity, Meaning::Arithmetic(Some(real), Some(integer))).accuracy(Rounded)
}

impl Definition {
    const fn accuracy(self, accuracy: Accuracy) -> Self {
        Self { accuracy, ..self }
    }

    const fn expanded(self, expansion: Expansion) -> Self {
        Self { expansion: Some(expansion), cost: Nonlinear, ..self }
    }

    const fn cost(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    const fn fold(self) -> Self {
        Self { is_fold: true, ..self }
    }

    const fn absorbing(self, absorbing: Absorbing) -> Self {
        Self { absorbing: Some(absorbing), ..self }
    }

    const fn apart(self) -> Self {
        Self { may_work_in_place: false, ..self }
    }

    const fn on(self, families: &'static [Family]) -> Self {
        Self { families, ..self }
    }
}

/// NaN if either is. +0 is above -0, so that the order of a fold cannot show.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    let tied = f64::from_bits(a.to_bits() & b.to_bits());
    if a == b {
        tied
    } else if a > b || a.is_nan() {
        a
    } else {
        b
    }
}

#[inline(always)]
fn places(shift: i128) -> Option<u32> {
    (0..64).contains(&shift).then_some(shift as u32)
}

fn power(base: i128, exponent: i128) -> Option<i128> {
    match base {
        _ if exponent >= 0 => Some(base.wrapping_pow(exponent.try_into().ok()?)),
        // The reciprocal is truncated.
        1 | -1 => Some(base.pow((exponent % 2).unsigned_abs() as u32)),
        _ => Some(0),
    }
}

fn floor_quotient(a: i128, b: i128) -> Option<i128> {
    Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)))
}

/// The power of a tiny `x` is 1 in `f64`, though it lies on the side that `x` does.
fn exp_side([x, _]: [f64; 2], near: f64) -> Option<Ordering> {
    x.partial_cmp(&0.0).filter(|_| near == 1.0)
}

fn exp2_side(arguments @ [x, _]: [f64; 2], near: f64) -> Option<Ordering> {
    exp_side(arguments, near).or((x.fract() == 0.0).then_some(Equal))
}

fn log2_side([x, _]: [f64; 2], near: f64) -> Option<Ordering> {
    (near.fract() == 0.0 && libm::exp2(near) == x).then_some(Equal)
}

/// The remainder is exact, unless `a` is so small that it may underflow.
fn quotient_side([a, b]: [f64; 2], near: f64) -> Option<Ordering> {
    let remainder = libm::fma(-near, b, a);
    (remainder * b.signum()).partial_cmp(&0.0).filter(|_| a.abs() > 1e-270)
}
