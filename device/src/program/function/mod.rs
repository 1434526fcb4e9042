//! The functions on elements. Each has one row in `table.rs`, from which everything else about it follows.

mod formula;
mod loops;
mod table;

use std::cmp::Ordering;

pub use self::formula::{Formula, Overflow, Rounding};
pub use self::table::Function;
use super::ElementType;
use super::target::Family;

/// All that the machine, the checker and the timing model know of a function.
#[derive(Clone, Copy)]
pub struct Definition {
    /// How many arguments it takes.
    pub arity: usize,
    /// What it computes, and so on which types.
    pub meaning: Meaning,
    /// How far a result may be from the exact one.
    pub accuracy: Accuracy,
    /// If a compiler builds it from others: what the error of that is in proportion to.
    pub expansion: Option<Expansion>,
    /// What it costs.
    pub cost: Cost,
    /// Whether its result may take the place of a source, element for element.
    pub may_work_in_place: bool,
    /// Whether a reduction or an atomic copy may combine elements by it, in any order.
    pub is_fold: bool,
    /// The integer or bit pattern that decides the result, whatever the other argument is.
    pub absorbing: Option<Absorbing>,
    /// The devices that have an instruction for it.
    pub families: &'static [Family],
}

/// What a function computes.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// A number in the type of its arguments. It takes the kinds of type that it has a formula for.
    Arithmetic(Option<Real>, Option<Integer>),
    /// Of an integer, by 0 to 63 places.
    Shift(Integer),
    /// On the bits of any type.
    Bitwise(fn(u64, u64) -> u64),
    /// Whether it holds of two arguments in this order. `None` is that of a NaN.
    Compare(fn(Option<Ordering>) -> bool),
    /// Whether it holds of one float.
    Test(fn(f64) -> bool),
    /// `a * b + c` on floats.
    Fused,
    /// A float, made whole by the formula's rounding.
    Round,
    /// The same number in another type, by the formula's rounding and overflow.
    Convert,
    /// The same bits.
    Reinterpret,
    /// One of two arguments.
    Select,
}

/// A formula on floats, before it is rounded. A function of one argument ignores the second.
#[derive(Clone, Copy)]
pub struct Real {
    /// For one element.
    pub one: fn(f64, f64) -> f64,
    /// The same as a loop that vectorises. It replaces the first arguments. There may be no second ones.
    pub each: fn(&mut [f64], &[f64]),
    /// The same for the bytes of `f32` elements. It rounds too, and makes every NaN one pattern.
    pub each_f32: fn(&mut [[u8; 4]], &[[u8; 4]]),
}

/// A formula on integers of this many bits, before it is wrapped.
#[derive(Clone, Copy)]
pub struct Integer {
    /// For one element. `None` has no defined value.
    pub one: fn(i128, i128, u32) -> Option<i128>,
    /// The same as a loop, which keeps the low bits. It returns whether every result has a value.
    pub each: fn(&mut [i64], &[i64], u32) -> bool,
}

/// How far a result may be from the exact one.
#[derive(Clone, Copy)]
pub enum Accuracy {
    /// It is never rounded, or only as its formula says.
    Exact,
    /// The same, but no source says what a device makes of a NaN.
    Extreme,
    /// It is rounded to nearest.
    Rounded,
    /// The same, and a compiler may reorder a fold of it.
    Sum,
    /// The same.
    Product,
    /// No vendor publishes it, so it is a setting. The second field compares the exact result of the
    /// arguments with its nearest `f64`, where that is known.
    Stated(Primitive, fn([f64; 2], f64) -> Option<Ordering>),
}

/// The functions whose accuracy is a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Primitive {
    Exp,
    Log,
    Div,
}

/// What the error of an expanded function is in proportion to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    /// Its result.
    Relative,
    /// Its result or 1, whichever is larger.
    Absolute,
    /// The same, but its argument is clamped, so it stops short of a right angle.
    Arctangent,
    /// Its result, times the logarithm of that: it goes through an exponential.
    Exponential,
    /// The same, and through a logarithm of its base.
    Power,
    /// Its argument, which is reduced, and the slope there.
    Periodic,
    /// The dividend, from which a rounded multiple is taken.
    Remainder,
}

/// The classes of cost in the timing model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// As an add.
    Simple,
    /// As a division.
    Divide,
    /// As an exponential.
    Nonlinear,
}

/// An argument that decides a result alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absorbing {
    /// An integer zero. A float's does not, since the other may be NaN.
    IntegerZero,
    /// No bit is set.
    Zeros,
    /// Every bit is set.
    Ones,
}

#[doc(hidden)]
impl Function {
    /// How many arguments it takes.
    #[inline]
    pub fn arity(self) -> usize {
        self.definition().arity
    }

    /// Whether it has a meaning on arguments of this type.
    #[inline]
    pub fn takes(self, ty: ElementType) -> bool {
        let is_float = ty.format().is_some();
        match self.definition().meaning {
            Meaning::Arithmetic(real, _) if is_float => real.is_some(),
            Meaning::Arithmetic(_, integer) => integer.is_some(),
            Meaning::Shift(_) => !is_float,
            Meaning::Test(_) | Meaning::Fused | Meaning::Round => is_float,
            Meaning::Bitwise(_)
            | Meaning::Compare(_)
            | Meaning::Convert
            | Meaning::Reinterpret
            | Meaning::Select => true,
        }
    }
}
