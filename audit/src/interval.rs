//! The one test of an audit: is `actual` in `[round(y - E), round(y + E)]`?

use tileproof_reference::Value;
use tileproof_tensor::Format;

/// Equal as results: all NaNs are one, and so are the two zeros.
#[inline(always)]
pub fn is_same(a: f64, b: f64) -> bool {
    (a == b) | (a.is_nan() & b.is_nan())
}

/// The least error that a kernel must have made before its final rounding, to return `actual`
/// where the exact result is `value`. The element is inside a bound E if this is at most E.
///
/// It is zero only for the correctly rounded result. It is infinite if no finite error explains
/// `actual`, and then the element is outside every bound.
#[inline]
pub fn excess(value: Value, actual: f64, format: Format) -> f64 {
    if is_same(actual, value.rounded) {
        return 0.0;
    }
    if actual.is_nan() || !value.high.is_finite() {
        return f64::INFINITY;
    }
    if actual.is_finite() {
        return finite_excess(value, actual, format);
    }
    // What rounds to an infinity starts half a step past the largest number.
    let distance =
        ((format.max_finite().copysign(actual) - value.high) - value.low) * actual.signum();
    (distance + format.ulp(actual) / 2.0).max(f64::MIN_POSITIVE)
}

/// The [`excess`] of a finite `actual` that is not the rounded `value`. It has no branch.
#[inline(always)]
pub fn finite_excess(value: Value, actual: f64, format: Format) -> f64 {
    // What rounds to `actual` ends half a step from it. Below a power of two, the step is smaller.
    let is_inward = (actual > value.rounded) == (actual > 0.0);
    let beside = if is_inward { actual * 1.0_f64.next_down() } else { actual };
    let excess = ((value.high - actual) + value.low).abs() - format.ulp(beside) / 2.0;
    if excess > f64::MIN_POSITIVE { excess } else { f64::MIN_POSITIVE }
}

/// The [`excess`] of an integer. `value.high` is the exact result before it is clamped.
#[inline]
pub fn integer_excess(value: Value, actual: f64) -> f64 {
    if actual == value.rounded {
        0.0
    } else {
        ((actual - value.high).abs() - 0.5).max(f64::MIN_POSITIVE)
    }
}

/// Whether an element with this [`excess`] is inside `bound`.
#[inline]
pub fn is_inside(excess: f64, bound: f64) -> bool {
    excess <= bound && excess.is_finite()
}

/// Whether `actual` is what a cast toward zero makes of some number within `bound` of `y`.
pub fn is_truncation(y: f64, bound: f64, actual: f64, format: Format) -> bool {
    if !y.is_finite() || !actual.is_finite() {
        return is_same(format.round(y), actual);
    }
    let truncate = |x: f64| {
        let step = format.ulp(x);
        ((x / step).trunc() * step).clamp(-format.max_finite(), format.max_finite())
    };
    (truncate(y - bound)..=truncate(y + bound)).contains(&actual)
}

/// An exact result that is known to `f64` accuracy.
pub fn estimated(y: f64, format: Format) -> Value {
    Value { rounded: format.round(y), high: y, low: 0.0 }
}

#[cfg(test)]
mod tests {
    use tileproof_tensor::{Real, f16};

    use super::*;

    #[test]
    fn the_excess_agrees_with_the_interval_for_every_f16() {
        let format = Format::F16;
        for y in [0.0, 1e-9, -3e-5, 1.000_01, -0.999_9, 2047.3, 65_519.0, 65_530.0, -7e4] {
            for bound in [0.0, 1.1e-7, 3.1e-4, 0.77, 13.3, 1.3e5] {
                let interval = format.round(y - bound)..=format.round(y + bound);
                for actual in (0..=u16::MAX).map(|bits| f16::from_bits(bits).widen()) {
                    let inside = is_inside(excess(estimated(y, format), actual, format), bound);
                    assert_eq!(inside, interval.contains(&actual), "{actual} for {y} ± {bound}");
                }
            }
        }
    }

    #[test]
    fn no_bound_excuses_a_wrong_special_value() {
        let format = Format::F32;
        let lowest = f64::from(f32::MIN);
        for (y, actual) in [
            (1.0, f64::NAN),
            (f64::NAN, 1.0),
            (f64::NEG_INFINITY, lowest),
            (f64::INFINITY, f64::NAN),
        ] {
            assert!(!is_inside(excess(estimated(y, format), actual, format), f64::INFINITY));
        }
    }

    #[test]
    fn the_low_part_of_an_f64_result_counts() {
        let step = f64::EPSILON;
        let value = Value { rounded: 1.0, high: 1.0, low: 0.25 * step };
        assert_eq!(excess(value, 1.0 + step, Format::F64), 0.25 * step);
        assert_eq!(excess(value, 1.0 - step / 2.0, Format::F64), 0.5 * step);
    }
}
