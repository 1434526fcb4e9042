//! Bounds for the epilogue of a grouped matmul whose integer sum is exact: `epilogue_bound` and
//! `ascend_bound` in `EpilogueFormulas.v`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_2_SQRT_PI};

use tileproof_tensor::{Activation, Format};

use crate::arithmetic::{ROUND_UP, check_accuracy};
use crate::{Arithmetic, UnusableAccuracy};

/// The factors of one `z = sum · scale · token_scale`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Scaled {
    pub sum: f64,
    pub scale: f64,
    pub token_scale: f64,
}

impl Scaled {
    #[inline]
    fn z(&self) -> f64 {
        self.sum * (self.scale * self.token_scale)
    }
}

/// The bound for one activation in one compute type. `docs/bounds.md` names each term.
#[derive(Clone, Copy, Debug)]
pub struct EpilogueBound {
    arithmetic: Arithmetic,
    activation: Activation,
    /// Roundings in z: the sum's conversion and two products, and in a type narrower than f32
    /// the two scales' conversions.
    in_z: f64,
    /// If the bound is for our own Ascend kernel: the largest error of its division, in ULP.
    own_division: Option<f64>,
    /// The most that a number loses when it underflows.
    lost: f64,
    /// How many such losses the activation's own steps may have.
    in_result: f64,
}

/// Every integer up to this is an f32.
const EXACT_IN_F32: f64 = 16_777_216.0;
/// Above the slope of every activation, with room for the roundings before and after.
const MAX_SLOPE: f64 = 1.25;
/// Above `w·σ(-w)` for every w.
const MAX_LOGISTIC_MOMENT: f64 = 0.28;

impl EpilogueBound {
    /// The bound for `activation`, by theorem `epilogue_error`.
    pub fn new(arithmetic: Arithmetic, activation: Activation) -> Self {
        let format = arithmetic.format;
        let holds_scales = matches!(format, Format::F32 | Format::F64);
        let u = format.unit_roundoff();
        let min_normal = format.min_normal();
        let lost = arithmetic.loss();
        Self {
            arithmetic,
            activation,
            in_z: if holds_scales { 3.0 } else { 5.0 },
            own_division: None,
            lost,
            // Two steps may underflow, and one may be a division that errs by 2 subnormal steps.
            in_result: 2.1 + 3.0 * u * (min_normal / lost),
        }
    }

    /// The narrower bound for the steps that our Ascend kernel takes in f32, by theorem
    /// `ascend_error`.
    pub fn on_ascend(
        arithmetic: Arithmetic,
        div_ulp: f64,
        activation: Activation,
        has_token_scale: bool,
    ) -> Result<Self, UnusableAccuracy> {
        check_accuracy(arithmetic.format, "division", div_ulp)?;
        let in_z = if has_token_scale { 3.0 } else { 2.0 };
        Ok(Self { in_z, own_division: Some(div_ulp), ..Self::new(arithmetic, activation) })
    }

    /// E for one element. A z that is zero, infinite or NaN allows no error.
    pub fn at(&self, scaled: Scaled) -> f64 {
        let z = scaled.z();
        let is_converted_exactly = self.own_division.is_some() && scaled.sum.abs() <= EXACT_IN_F32;
        let n = self.in_z - f64::from(u8::from(is_converted_exactly));
        let rounding = match self.activation {
            _ if z == 0.0 || !z.is_finite() => return 0.0,
            Activation::Relu if z < 0.0 => return 0.0,
            Activation::None | Activation::Relu => self.arithmetic.gamma(n) * z.abs(),
            Activation::Gelu => self.erf_gelu(z),
            Activation::GeluTanh => {
                let w = 2.0 * FRAC_2_PI.sqrt() * z * (1.0 + 0.044715 * z * z);
                let cancellation =
                    if self.own_division.is_some() { 0.0 } else { self.cancellation(z) };
                self.logistic(z, w, 3.0 * n + 7.0, n) + cancellation
            }
            Activation::FastGelu => self.logistic(z, 1.702 * z, n + 2.0, n),
            Activation::Silu => self.logistic(z, z, n, n),
            other => unreachable!("{other} has no bound"),
        };
        (rounding + self.underflow(scaled)) * ROUND_UP
    }

    /// A number that is at least [`at`](Self::at), for a few multiplications.
    #[inline]
    pub fn ceiling(&self, scaled: Scaled) -> f64 {
        let Arithmetic { format, exp_ulp, .. } = self.arithmetic;
        let per_unit =
            (64.0 + 8.0 * (exp_ulp + self.own_division.unwrap_or(0.0))) * format.unit_roundoff();
        per_unit * scaled.z().abs() + 2.0 * self.underflow(scaled)
    }

    fn erf_gelu(&self, z: f64) -> f64 {
        let probability = 0.5 * libm::erfc(-z * FRAC_1_SQRT_2);
        let density = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * libm::exp(-0.5 * z * z);
        let y = z * probability;
        let slope = probability + z * density;
        let u = self.arithmetic.format.unit_roundoff();
        u * (self.in_z * (z * slope).abs() + 4.0 * y.abs()) + self.cancellation(z)
    }

    /// What `1 + erf` and `1 + tanh` lose: their absolute error, times z/2.
    fn cancellation(&self, z: f64) -> f64 {
        (6.0 + self.arithmetic.exp_ulp) * self.arithmetic.format.unit_roundoff() * z.abs()
    }

    /// For `y = z·σ(w)`, where the computed w and z carry these many roundings.
    fn logistic(&self, z: f64, w: f64, in_w: f64, in_z: f64) -> f64 {
        let Arithmetic { format, exp_ulp, .. } = self.arithmetic;
        // Other kernels may build exp on exp2, and may take the longest form of any activation.
        let (in_w, elsewhere) = match (self.own_division, self.activation) {
            (None, _) => (in_w + 2.0, 7.0 + 3.0 * exp_ulp),
            (Some(div_ulp), Activation::GeluTanh) => (in_w, 2.0 + 2.0 * div_ulp + 3.0 * exp_ulp),
            (Some(div_ulp), _) => (in_w, 1.0 + 2.0 * div_ulp + 2.0 * exp_ulp),
        };
        let in_w = self.arithmetic.gamma(in_w);
        let depth = (-w).max(0.0);
        let log_error = self.arithmetic.gamma(in_z + elsewhere)
            + in_w * (depth + MAX_LOGISTIC_MOMENT / (1.0 - in_w));
        // σ(w)·expm1(log_error), arranged so that a huge depth gives zero and not 0·inf.
        let factor = libm::exp(log_error - depth) * -libm::expm1(-log_error);
        // Below the smallest normal number, σ may come out as zero.
        z.abs() * (factor / (1.0 + libm::exp(-w.abs())) + format.min_normal())
    }

    /// What underflow may cost: in a scale, in the product of any two factors, and in the result.
    #[inline]
    fn underflow(&self, Scaled { sum, scale, token_scale }: Scaled) -> f64 {
        let format = self.arithmetic.format;
        let carried = |part: f64, other_factors: f64| {
            if part.abs() < 2.0 * format.min_normal() { other_factors.abs() } else { 0.0 }
        };
        let in_z = carried(scale, sum * token_scale)
            + carried(token_scale, sum * scale)
            + carried(sum * scale, token_scale)
            + carried(sum * token_scale, scale)
            + carried(scale * token_scale, sum);
        self.lost * (MAX_SLOPE * (in_z + 1.0) + self.in_result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled(z: f64) -> Scaled {
        Scaled { sum: 1.0, scale: z, token_scale: 1.0 }
    }

    #[test]
    fn erf_gelu_has_the_documented_formula() {
        let bound =
            EpilogueBound::new(Arithmetic::new(Format::F32, 2.0, 2.0).unwrap(), Activation::Gelu);
        // g(1) = 0.841345 and g′(1) = 1.083315.
        let in_roundoffs = bound.at(scaled(1.0)) / Format::F32.unit_roundoff();
        assert!((in_roundoffs - (3.0 * 1.083315 + 4.0 * 0.841345 + 8.0)).abs() < 1e-5);
    }

    #[test]
    fn the_ceiling_is_above_the_bound_and_both_are_finite() {
        let sizes = (-4000..4000).map(|i| 1.01_f64.powi(i)).chain([1e-80, 1e80]);
        for (format, exp_ulp) in
            [(Format::BF16, 2.0), (Format::F16, 16.0), (Format::F32, 0.5), (Format::F64, 2.0)]
        {
            for &activation in Activation::ALL {
                let arithmetic = Arithmetic::new(format, exp_ulp, 2.0).unwrap();
                let on_ascend =
                    |div_ulp| EpilogueBound::on_ascend(arithmetic, div_ulp, activation, true).ok();
                let own = [0.5, 2.0, 100.0, 131_072.0].into_iter().filter_map(on_ascend);
                let bounds = own.chain([EpilogueBound::new(arithmetic, activation)]);
                let zs = || sizes.clone().flat_map(|size| [size, -size]);
                for (bound, z) in bounds.flat_map(|bound| zs().map(move |z| (bound, z))) {
                    let exact = bound.at(scaled(z));
                    let ceiling = bound.ceiling(scaled(z));
                    assert!(exact <= ceiling && ceiling.is_finite(), "{activation} {format} {z}");
                }
            }
        }
    }
}
