//! A sum of exact terms, times a factor, rounded once.

use std::cmp::Ordering::Equal;

use rug::Float;
use tileproof_tensor::Format;

use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::rounding::{decide, round_float};

/// The definition. It holds any sum of products of three f32 exactly, and one more factor.
pub fn exact_sum(terms: impl Iterator<Item = f64>, factor: f64, format: Format) -> Value {
    const SPAN: u32 = 1024;
    let sum = terms.fold(Float::new(SPAN), |sum, term| sum + term) * factor;
    if !sum.is_normal() {
        return Value::special(sum.to_f64() + 0.0);
    }
    Value { rounded: round_float(&sum, Equal, format), high: sum.to_f64(), low: 0.0 }
}

/// The same with no factor, but first in double-double, which mostly finds that it has lost
/// nothing.
#[inline(always)]
pub fn careful_sum(terms: &[f64], format: Format) -> Value {
    let [mut high, mut low, mut lost] = [0.0; 3];
    for &term in terms {
        let leading = Double::sum(high, term);
        let trailing = Double::sum(low, leading.low);
        high = leading.high;
        low = trailing.high;
        lost += trailing.low.abs();
    }
    let value = decide(Double { high, low }, 2.0 * lost, format);
    if value.rounded.is_nan() { exact_sum(terms.iter().copied(), 1.0, format) } else { value }
}
