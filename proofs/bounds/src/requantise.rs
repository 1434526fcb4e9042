//! Bounds for the epilogues of an exact integer sum that add a float bias or quantise again: the
//! formulas of `RequantiseFormulas.v`. Here no scale, and no product of factors of z, underflows.

use tileproof_tensor::{Activation, Format};

use crate::Arithmetic;
use crate::arithmetic::{ROUND_UP, growth};

/// Above the slope of every activation.
const MAX_SLOPE: f64 = 1.25;
/// The largest quantised value.
const LEVELS: f64 = 127.0;

impl Arithmetic {
    /// The roundings in a scaled sum: its conversion and two products, and in a type narrower than
    /// f32 the two scales' conversions.
    fn in_scaling(&self) -> f64 {
        if self.format.dtype().size() < 4 { 5.0 } else { 3.0 }
    }

    /// E for `z = sum · scale`, before it is rounded to an integer. Theorem `requantised_error`.
    #[inline]
    pub fn requantised(&self, z: f64) -> f64 {
        self.gamma(self.in_scaling()) * z.abs() * ROUND_UP
    }

    /// E for `activation(scaled + bias)`, where `scaled` is the sum times its scales. Theorem
    /// `float_bias_error`.
    #[inline]
    pub fn with_float_bias(&self, activation: Activation, scaled: f64, bias: f64) -> f64 {
        let in_z = self.gamma(self.in_scaling() + 1.0) * scaled.abs()
            + self.gamma(2.0) * bias.abs()
            + 4.0 * self.loss();
        let bound = match activation {
            Activation::None | Activation::Relu => in_z,
            _ => {
                let per_unit = (64.0 + 8.0 * self.exp_ulp) * self.format.unit_roundoff();
                MAX_SLOPE * in_z + per_unit * ((scaled + bias).abs() + in_z) + 8.0 * self.loss()
            }
        };
        bound * ROUND_UP
    }

    /// E for `h = silu(gate) · up`, where both are scaled sums that may have been clamped.
    /// Theorem `swiglu_error`.
    #[inline]
    pub fn swiglu(&self, h: f64, gate: f64, up: f64) -> f64 {
        let n = self.in_scaling();
        let depth = (-gate).clamp(0.0, self.vanishing_distance());
        let in_steps = self.gamma(2.0 * n + 8.0 + 3.0 * self.exp_ulp);
        let share = growth(in_steps + self.gamma(n + 2.0) * (depth + 0.3));
        let underflow = 4.0 * self.format.min_normal() * (gate.abs() + 1.0) * (up.abs() + 1.0);
        let bound = (h.abs() * share + underflow * (1.0 + share)) * ROUND_UP;
        if share.is_finite() { bound } else { share }
    }
}

/// The bounds for one row that is quantised by its largest size.
#[derive(Clone, Copy, Debug)]
pub struct RowQuantisation {
    arithmetic: Arithmetic,
    largest: f64,
    in_largest: f64,
}

impl RowQuantisation {
    /// `largest` is the exact `max |h|`, and `reach` the largest `|h| + E` of the row.
    pub fn new(arithmetic: Arithmetic, largest: f64, reach: f64) -> Self {
        Self { arithmetic, largest, in_largest: reach * ROUND_UP - largest }
    }

    /// E for the row's scale, `largest / 127`. Theorem `row_scale_error`.
    pub fn scale(&self) -> f64 {
        let Self { arithmetic, largest, in_largest } = *self;
        let in_division = arithmetic.gamma(4.0) * (largest + in_largest);
        ((in_largest + in_division) / LEVELS + 4.0 * arithmetic.loss()) * ROUND_UP
    }

    /// E for a value `v = 127·h / largest` before it is rounded to an integer, where `in_h` is the
    /// E of h. The kernel may round it to f16 first. Theorem `row_value_error`.
    #[inline]
    pub fn value(&self, v: f64, in_h: f64) -> f64 {
        let Self { arithmetic, largest, .. } = *self;
        let in_scale = self.scale() * LEVELS / largest + arithmetic.gamma(6.0);
        if in_scale.is_nan() || in_scale >= 0.5 {
            return f64::INFINITY;
        }
        let carried = LEVELS * in_h / largest + v.abs() * in_scale;
        let computed = carried * (1.0 + 4.0 * in_scale) + 4.0 * arithmetic.loss();
        let in_half = Format::F16.ulp((v.abs() + computed) * ROUND_UP) / 2.0;
        (computed + in_half) * ROUND_UP
    }
}
