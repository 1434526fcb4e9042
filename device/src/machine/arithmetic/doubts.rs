//! The results that a comparison holds no module to, because a sound change to it could well give others.

use tileproof_tensor::Format;

use crate::machine::causes::{DOUBT, OVERFLOW};
use crate::program::function::{Accuracy, Expansion, Meaning};
use crate::program::{Formula, Mark};

/// Functions that reduce an argument are held to nothing above this.
const MODERATE: f64 = 1024.0;
/// A term is large from this share of its type's largest number.
const LARGE: f64 = 1.0 / 64.0;

/// Which changes are allowed for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubts {
    /// Another order of a sum's terms, which may overflow where this one does not.
    pub of_order: bool,
    /// What a compiler is free to choose, such as a maximum of NaN.
    pub of_lowering: bool,
}

impl Doubts {
    /// Whether any is.
    pub fn are_raised(self) -> bool {
        self.of_order || self.of_lowering
    }

    /// The mark that this result takes, if any.
    pub(super) fn mark(self, formula: Formula, operands: [u64; 2], result: u64) -> Option<Mark> {
        let operands = operands.map(|bits| formula.from.value(bits));
        let result = formula.to.value(result);
        let leaves_range = operands.iter().all(|x| x.is_finite()) && !result.is_finite();
        if self.of_lowering && is_open_to_lowering(formula, operands, result, leaves_range) {
            return Some(DOUBT);
        }
        let format = formula.to.format().filter(|_| self.of_order)?;
        match formula.function.definition().accuracy {
            Accuracy::Sum if averts_overflow(operands, result, format) => Some(DOUBT),
            Accuracy::Sum | Accuracy::Product => leaves_range.then_some(OVERFLOW),
            Accuracy::Exact | Accuracy::Extreme | Accuracy::Rounded | Accuracy::Stated(..) => None,
        }
    }
}

/// If one order of a sum overflows and another does not, the other has such a step: a large term that
/// cancels, or a result within rounding of the limit.
fn averts_overflow([a, b]: [f64; 2], sum: f64, format: Format) -> bool {
    let limit = format.max_finite();
    let cancels = a * b < 0.0 && a.abs().max(b.abs()) >= LARGE * limit;
    cancels || (limit - 4.0 * format.ulp(limit)..=limit).contains(&sum.abs())
}

/// Whether a rounded quotient could fall on the other side of an integer than the exact one.
fn is_near_wrap(dividend: f64, divisor: f64) -> bool {
    let rest = libm::fmod(dividend, divisor).abs();
    let error = Expansion::Remainder.error(dividend, rest, Format::F32);
    divisor.abs() < error || rest > 0.0 && rest.min(divisor.abs() - rest) < error
}

fn is_open_to_lowering(
    formula: Formula,
    [a, b]: [f64; 2],
    result: f64,
    leaves_range: bool,
) -> bool {
    let definition = formula.function.definition();
    let is_float = formula.from.format().is_some();
    let is_immoderate = |x: &f64| x.is_nan() || x.abs() > MODERATE;
    match (definition.meaning, formula.expansion()) {
        _ if matches!(definition.accuracy, Accuracy::Extreme) => a.is_nan() || b.is_nan(),
        (_, Some(Expansion::Absolute | Expansion::Arctangent | Expansion::Exponential)) => {
            leaves_range || a.is_nan()
        }
        (_, Some(Expansion::Remainder)) if is_float && is_near_wrap(a, b) => true,
        (_, Some(Expansion::Remainder | Expansion::Power | Expansion::Periodic)) => {
            is_float && (leaves_range || [a, b].iter().any(is_immoderate))
        }
        (Meaning::Arithmetic(..) | Meaning::Fused, _) => leaves_range,
        // MLIR leaves both of these undefined.
        (Meaning::Shift(_), _) => b >= formula.from.width().into(),
        (Meaning::Convert, _) if is_float && formula.to.format().is_none() => {
            formula.to.width() > 1 && result != formula.rounding.to_integer(a)
        }
        _ => false,
    }
}

/// Whether it makes an integer of a NaN or a negative zero, whose bits a lowering need not keep.
pub(super) fn exposes_loose_bits(formula: Formula, bits: u64) -> bool {
    let value = formula.from.value(bits);
    let is_loose = value.is_nan() || value == 0.0 && value.is_sign_negative();
    formula.from.format().is_some() && formula.to.format().is_none() && is_loose
}
