//! The bound of each element of each form.

use tileproof_bounds::{Arithmetic, BlockBound, BlockSizes, ProductBound};
use tileproof_reference::Options;
use tileproof_reference::forms::{BlockProduct, approximate_product};
use tileproof_tensor::forms::{BlockMatmul, Epilogue, FloatMatmul, Int8Matmul, Weights};
use tileproof_tensor::{Format, InputError, Real, with_real};

use crate::output::{Allowance, Bounds, Element};

const TERMS: &str = "the sum of the terms' sizes";
/// A size is at least this many times what underflow may cost, so that this alone is never too
/// wide.
const UNDERFLOWS: f64 = 256.0;
/// Of [`approximate_product`], with room to spare.
const APPROXIMATION: f64 = 1.0 / (1 << 14) as f64;

pub struct Int8Bounds<'a> {
    pub matmul: &'a Int8Matmul<'a>,
    /// With a float bias: each sum times its scales.
    pub scaled: &'a [f64],
    pub arithmetic: Arithmetic,
}

impl Bounds for Int8Bounds<'_> {
    /// The index of its first channel.
    type Line = usize;

    fn yardstick(&self) -> &'static str {
        if let Epilogue::FloatBias { .. } = self.matmul.epilogue { TERMS } else { "max(1, |y|)" }
    }

    fn line(&self, row: usize) -> usize {
        self.matmul.product.group_of(row) * self.matmul.product.layout.n
    }

    fn allowance(
        &self,
        first_channel: &usize,
        Element { position, step, y }: Element,
    ) -> Allowance {
        match &self.matmul.epilogue {
            Epilogue::RawSum => Allowance::of(0.0, y.abs().max(1.0)),
            Epilogue::Requantise { scale } => {
                // Where no step rounds, a tie must go to the even integer.
                let compute = self.arithmetic.format();
                let scale = f64::from(scale[first_channel + step]);
                let is_exact = (y / scale).abs() * compute.unit_roundoff() <= 1.0
                    && compute.holds(scale)
                    && compute.holds(y);
                Allowance::of(
                    if is_exact { 0.0 } else { self.arithmetic.requantised(y) },
                    y.abs().max(1.0),
                )
            }
            Epilogue::FloatBias { bias, activation, .. } => {
                let scaled = self.scaled[position];
                let bias = f64::from(bias[first_channel + step]);
                let size = scaled.abs() + bias.abs();
                // An activation may take an infinity to zero, which allows no error.
                if !size.is_finite() {
                    return Allowance::of(0.0, 1.0);
                }
                let bound =
                    |scaled, bias| self.arithmetic.with_float_bias(*activation, scaled, bias);
                Allowance::of(bound(scaled, bias), size + UNDERFLOWS * bound(0.0, 0.0))
            }
        }
    }

    /// The reference wraps a raw sum that leaves int32, and a device may saturate it.
    fn accepts(&self, _: &usize, at: Element, actual: f64) -> bool {
        matches!(self.matmul.epilogue, Epilogue::RawSum)
            && actual == at.y.clamp(i32::MIN.into(), i32::MAX.into())
    }
}

pub struct BlockBounds<'a> {
    pub matmul: &'a BlockMatmul<'a>,
    pub result: &'a BlockProduct,
    pub bound: BlockBound,
}

impl Bounds for BlockBounds<'_> {
    /// Its group and its per-token scale.
    type Line = (usize, f64);

    fn yardstick(&self) -> &'static str {
        TERMS
    }

    fn line(&self, row: usize) -> (usize, f64) {
        (self.matmul.product.group_of(row), self.matmul.pertoken_scale[row].into())
    }

    fn allowance(
        &self,
        &(group, token_scale): &(usize, f64),
        Element { position, step, .. }: Element,
    ) -> Allowance {
        let bias = self.matmul.bias_at(group, step).abs();
        let sizes = BlockSizes {
            terms: self.result.terms[position],
            running: self.result.running[position],
            bias,
        };
        let bounded = self.bound.bounded(sizes, token_scale);
        let serial = self.bound.serial(sizes, token_scale).max(bounded);
        let underflow = self.bound.bounded(BlockSizes::default(), token_scale);
        Allowance {
            bounds: [bounded, serial, serial],
            size: (sizes.terms + bias) * token_scale.abs() + UNDERFLOWS * underflow,
        }
    }
}

pub struct FloatBounds<'a> {
    matmul: &'a FloatMatmul<'a>,
    arithmetic: Arithmetic,
    /// For each result, the sum of its products' sizes.
    sizes: Vec<f64>,
    /// For each way to round the weights to the type of `x`, how far that moves each result.
    shifts: Vec<Vec<f64>>,
    /// The most that such a way changes a weight that does not underflow, as a share of it.
    in_weight: f64,
}

impl<'a> FloatBounds<'a> {
    pub fn new(
        matmul: &'a FloatMatmul<'a>,
        arithmetic: Arithmetic,
        options: &Options,
    ) -> Result<Self, InputError> {
        let size = |[value, offset, scale]: [f64; 3]| (value.abs() + offset.abs()) * scale.abs();
        let sizes = approximate_product(matmul, options, f64::abs, size)?;
        let mut bounds = Self { matmul, arithmetic, sizes, shifts: Vec::new(), in_weight: 0.0 };
        let Weights::Quantised(weights) = &matmul.weights else { return Ok(bounds) };
        let format = matmul.x.dtype().format().unwrap_or(Format::F32);
        let shift = |rounds_sum| with_real!(format, T => shifts::<T>(matmul, options, rounds_sum));
        bounds.in_weight = 3.0 * format.unit_roundoff();
        bounds.shifts.push(shift(false)?);
        let keeps_sums = |offset: &f32| offset.fract() == 0.0 && offset.abs() <= 128.0;
        if !weights.offset.iter().all(keeps_sums) {
            bounds.shifts.push(shift(true)?);
        }
        Ok(bounds)
    }
}

/// How far each result moves if its weights are rounded to `T`, and if `rounds_sum`, also before the scale.
fn shifts<T: Real>(
    matmul: &FloatMatmul,
    options: &Options,
    rounds_sum: bool,
) -> Result<Vec<f64>, InputError> {
    approximate_product(
        matmul,
        options,
        |x| x,
        #[inline(always)]
        move |[value, offset, scale]| {
            let sum = if rounds_sum { T::FORMAT.round(value + offset) } else { value + offset };
            let change = T::FORMAT.round(sum * scale) - (value + offset) * scale;
            // A kernel whose weight overflows is in no class.
            if change.is_finite() { change } else { 0.0 }
        },
    )
}

impl Bounds for FloatBounds<'_> {
    /// Its group and its bound.
    type Line = (usize, ProductBound);

    fn yardstick(&self) -> &'static str {
        TERMS
    }

    fn line(&self, row: usize) -> (usize, ProductBound) {
        let part = self.matmul.part_of(row);
        (part.group, ProductBound::new(self.arithmetic, part.depths.len()))
    }

    fn allowance(
        &self,
        (group, bound): &(usize, ProductBound),
        Element { position, step, y }: Element,
    ) -> Allowance {
        let bias = self.matmul.bias_at(*group, step);
        let products = self.sizes[position] * (1.0 + APPROXIMATION + self.in_weight);
        let shift = self.shifts.iter().fold(0.0, |most, shifts| shifts[position].abs().max(most));
        let shift = shift + APPROXIMATION * (shift + self.in_weight * products);
        let sizes = products + bias.abs();
        // The sizes are beyond f32.
        if !(sizes + shift).is_finite() {
            return Allowance::of(f64::INFINITY, 1.0);
        }
        let net = (y - bias).abs() + shift + bias.abs();
        let serial = bound.serial(sizes) + shift;
        let underflow = bound.serial(0.0).min(1.0);
        Allowance {
            bounds: [bound.bounded(sizes, net) + shift, serial, serial],
            size: sizes + UNDERFLOWS * underflow,
        }
    }
}
