//! Inputs and measures for testing error bounds against MPFR.

use rug::Float;

use super::double::Double;

/// Points of `low..high`: half spread evenly, half evenly in the exponent.
pub fn samples(low: f64, high: f64) -> impl Iterator<Item = f64> {
    const GOLDEN: f64 = 0.618_033_988_749_894_9;
    (1..20_000).flat_map(move |i| {
        let share = (f64::from(i) * GOLDEN).fract();
        [low + (high - low) * share, low * (high / low).powf(share)]
    })
}

pub fn exact(value: Double) -> Float {
    Float::with_val(256, value.high) + value.low
}

pub fn relative_error(estimate: Double, truth: &Float) -> f64 {
    ((exact(estimate) - truth) / truth).abs().to_f64()
}
