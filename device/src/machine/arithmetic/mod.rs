//! Applies the table's functions to elements, and gives each result its mark.
//!
//! A result has the worst mark of its arguments, but for a select, which passes only the chosen one's, and for
//! an argument that decides the result alone. Computing on poison is no fault: correct kernels do so with their
//! padding.

mod bulk;
mod doubts;
mod gemm;
mod integers;
mod noise;
mod primitives;
mod product;
mod selects;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use fastrand::Rng;
use tileproof_tensor::Format;

pub use self::bulk::fold_in_pairs;
pub use self::doubts::Doubts;
pub(super) use self::integers::wrapped;
use self::noise::Noise;
pub use self::primitives::{Perturbation, Primitives};
pub(super) use self::product::Product;
use super::MachineOptions;
use super::causes::{DOUBT, OVERFLOW};
use super::store::Wanted;
use crate::program::function::{Absorbing, Accuracy, Meaning, Overflow, Real, Rounding};
use crate::program::{Element, ElementType, Formula, Mark, State};

/// The arithmetic of one execution.
pub struct Arithmetic {
    primitives: Primitives,
    /// Chooses the way in which each primitive errs.
    random: Rng,
    noise: Noise,
    /// The results that a comparison holds no module to.
    pub doubts: Doubts,
    wanted: Wanted,
    /// The mark of a result that has no value, such as an integer divided by zero.
    pub no_result: Mark,
}

impl Arithmetic {
    pub(super) fn new(options: &MachineOptions, wanted: Wanted, no_result: Mark) -> Self {
        Self {
            primitives: options.primitives,
            random: Rng::with_seed(options.seed),
            noise: Noise(options.noise.map(Rng::with_seed)),
            doubts: options.doubts,
            wanted,
            no_result,
        }
    }

    /// Arguments that the function does not have must be known zeros.
    #[inline]
    pub fn apply(&mut self, formula: Formula, [a, b, c]: [Element; 3]) -> Element {
        match formula.function.definition().meaning {
            Meaning::Select => return select(formula.from, a, b, c),
            Meaning::Reinterpret => {
                let is_loose =
                    self.doubts.of_lowering && doubts::exposes_loose_bits(formula, a.bits);
                return if is_loose { Element { mark: a.mark.max(DOUBT), ..a } } else { a };
            }
            _ => {}
        }
        let mark = a.mark.max(b.mark).max(c.mark);
        // An overflow is a number like any other, until two modules are compared.
        if mark != Mark::KNOWN && mark != OVERFLOW {
            if let Some(decisive) = absorbing(formula).filter(|decisive| [a, b].contains(decisive))
            {
                return decisive;
            }
            let bits =
                self.wanted.has_bits(mark).then(|| self.bits(formula, [a.bits, b.bits, c.bits]));
            return Element { bits: bits.flatten().unwrap_or(0), mark };
        }
        let Some(bits) = self.bits(formula, [a.bits, b.bits, c.bits]) else {
            return Element { bits: 0, mark: self.no_result };
        };
        let doubt =
            self.doubts.are_raised().then(|| self.doubts.mark(formula, [a.bits, b.bits], bits));
        Element { bits, mark: mark.max(doubt.flatten().unwrap_or(mark)) }
    }

    /// `None` has no defined value.
    #[inline]
    fn bits(&mut self, formula: Formula, [a, b, c]: [u64; 3]) -> Option<u64> {
        let Formula { from, to, .. } = formula;
        Some(match (formula.function.definition().meaning, from.format()) {
            (Meaning::Arithmetic(real, _), Some(format)) => {
                to.nearest(self.real(formula, real?, [from.value(a), from.value(b)], format))
            }
            (Meaning::Arithmetic(_, integer), None) => {
                to.wrapped((integer?.one)(from.int(a), from.int(b), from.width())?)
            }
            (Meaning::Shift(shift), _) => {
                to.wrapped((shift.one)(from.int(a), from.int(b), from.width())?)
            }
            (Meaning::Bitwise(function), _) => function(a, b) & to.ones(),
            (Meaning::Compare(holds), _) => truth(to, compare(formula, holds, order(from, a, b))),
            (Meaning::Test(holds), _) => truth(to, holds(from.value(a))),
            (Meaning::Fused, format) => {
                to.nearest(self.fused([a, b, c].map(|x| from.value(x)), format?))
            }
            (Meaning::Round, _) => to.nearest(formula.rounding.to_integer(from.value(a))),
            (Meaning::Convert, _) => convert(formula, a),
            (Meaning::Reinterpret | Meaning::Select, _) => a,
        })
    }

    #[inline]
    fn real(&mut self, formula: Formula, real: Real, [a, b]: [f64; 2], format: Format) -> f64 {
        let mut result = (real.one)(a, b);
        let mut is_reordered = false;
        match formula.function.definition().accuracy {
            Accuracy::Sum => return self.noise.add(format, a, b),
            Accuracy::Product => is_reordered = result != a && result != b,
            Accuracy::Stated(primitive, side) => {
                let side = || side([a, b], result);
                result = self.primitives.result(primitive, result, side, format, &mut self.random);
            }
            Accuracy::Exact | Accuracy::Extreme | Accuracy::Rounded => {}
        }
        if let Some(expansion) = formula.expansion() {
            result = self.noise.approximate(result, || expansion.error(a, result, format));
        }
        self.noise.round(format, result, is_reordered)
    }

    /// It may be lowered as two operations, each of them rounded.
    fn fused(&mut self, [a, b, c]: [f64; 3], format: Format) -> f64 {
        let product = a * b;
        let slip = self.noise.approximate(product, || format.ulp(product)) - product;
        let exact = libm::fma(a, b, c);
        self.noise.round(format, if slip.is_normal() { exact + slip } else { exact }, false)
    }
}

/// The argument that decides a formula's result alone, and is that result.
#[inline]
fn absorbing(formula: Formula) -> Option<Element> {
    match formula.function.definition().absorbing? {
        Absorbing::IntegerZero => formula.from.format().is_none().then_some(Element::ZERO),
        Absorbing::Zeros => Some(Element::ZERO),
        Absorbing::Ones => Some(Element::known(formula.to.ones())),
    }
}

/// `None` if either is NaN.
#[inline]
pub(super) fn order(ty: ElementType, a: u64, b: u64) -> Option<Ordering> {
    match ty {
        ElementType::Float(_) => ty.value(a).partial_cmp(&ty.value(b)),
        ElementType::Int { .. } => Some(ty.int(a).cmp(&ty.int(b))),
    }
}

#[inline]
fn compare(formula: Formula, holds: fn(Option<Ordering>) -> bool, order: Option<Ordering>) -> bool {
    formula.if_unordered.filter(|_| order.is_none()).unwrap_or_else(|| holds(order))
}

#[inline]
fn truth(ty: ElementType, holds: bool) -> u64 {
    if ty.format().is_some() { ty.nearest(u8::from(holds).into()) } else { holds.into() }
}

/// To an integer, a NaN is 0.
#[inline]
fn convert(Formula { from, to, rounding, overflow, .. }: Formula, bits: u64) -> u64 {
    let narrowed = |integer| match overflow {
        Overflow::Wrap => to.wrapped(integer),
        Overflow::Saturate => to.saturated(integer),
    };
    match (from.format(), to.format()) {
        (_, None) if to.width() == 1 && overflow == Overflow::Saturate => {
            u64::from(from.value(bits) != 0.0)
        }
        (None, None) => narrowed(from.int(bits)),
        (Some(_), None) => narrowed(rounding.to_integer(from.value(bits)) as i128),
        // Through f64 a long integer would round twice.
        (None, Some(Format::F32)) if rounding == Rounding::Even => {
            to.nearest((from.int(bits) as f32).into())
        }
        (_, Some(_)) if rounding == Rounding::Even => to.nearest(from.value(bits)),
        (_, Some(format)) => to.nearest(rounding.to_format(from.value(bits), format)),
    }
}

/// Passes only the chosen element's mark, if it is known which that is. `ty` is that of the condition.
#[inline]
pub(super) fn select(
    ty: ElementType,
    condition: Element,
    if_set: Element,
    if_clear: Element,
) -> Element {
    // A float is zero whatever its sign.
    let magnitude = if ty.format().is_some() { ty.ones() >> 1 } else { u64::MAX };
    let chosen = if condition.bits & magnitude != 0 { if_set } else { if_clear };
    if condition.is_known() {
        return chosen;
    }
    let better = if_set.mark.min(if_clear.mark);
    let mut worse = if_set.mark.max(if_clear.mark);
    if worse.state() == State::Poison && better.state() != State::Poison {
        worse = Mark::new(State::Doubtful, worse.cause());
    }
    Element { bits: chosen.bits, mark: condition.mark.max(worse) }
}
