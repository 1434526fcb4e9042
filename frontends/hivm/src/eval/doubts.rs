//! The results that a comparison holds no module to, because a sound change to it could well give others.

use tileproof_tensor::Format;

use super::causes::{DOUBT, OVERFLOW};
use super::formula::{Expansion, Formula, Typed};
use super::number::Mark;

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
    pub fn are_raised(self) -> bool {
        self.of_order || self.of_lowering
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

impl Typed {
    /// The mark that this result takes, if any.
    pub(super) fn doubt(self, operands: [u64; 2], result: u64, doubts: Doubts) -> Option<Mark> {
        let operands = operands.map(|bits| self.from.value(bits));
        let result = self.to.value(result);
        let leaves_range = operands.iter().all(|x| x.is_finite()) && !result.is_finite();
        if doubts.of_lowering && self.is_open_to_lowering(operands, result, leaves_range) {
            return Some(DOUBT);
        }
        let format = self.to.format().filter(|_| doubts.of_order)?;
        match self.formula {
            Formula::Add if averts_overflow(operands, result, format) => Some(DOUBT),
            Formula::Add | Formula::Multiply => leaves_range.then_some(OVERFLOW),
            _ => None,
        }
    }

    fn is_open_to_lowering(self, [a, b]: [f64; 2], result: f64, leaves_range: bool) -> bool {
        let is_float = self.from.format().is_some();
        match self.formula {
            // No source says what the device's maximum makes of a NaN.
            Formula::Extreme(..) => a.is_nan() || b.is_nan(),
            Formula::Add
            | Formula::Multiply
            | Formula::Arithmetic(..)
            | Formula::Fma
            | Formula::Expanded(.., Expansion::Relative) => leaves_range,
            Formula::Expanded(
                ..,
                Expansion::Absolute | Expansion::Arctangent | Expansion::Exponential,
            ) => leaves_range || a.is_nan(),
            Formula::Expanded(.., Expansion::Remainder) if is_float && is_near_wrap(a, b) => true,
            Formula::Expanded(..) => {
                let is_immoderate = |x: &f64| x.is_nan() || x.abs() > MODERATE;
                is_float && (leaves_range || [a, b].iter().any(is_immoderate))
            }
            // MLIR leaves both of these undefined.
            Formula::Shift(_) => b >= self.from.width().into(),
            Formula::Convert(rounding, _) if is_float && self.to.format().is_none() => {
                self.to.width() > 1 && result != rounding.to_integer(a)
            }
            _ => false,
        }
    }

    /// Whether it makes an integer of a NaN or a negative zero, whose bits a lowering need not keep.
    pub(super) fn exposes_loose_bits(self, bits: u64) -> bool {
        let value = self.from.value(bits);
        let is_loose = value.is_nan() || value == 0.0 && value.is_sign_negative();
        self.from.format().is_some() && self.to.format().is_none() && is_loose
    }
}
