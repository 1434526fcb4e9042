//! Runs one function of the device model on given f32 inputs, and finds its largest error.

use std::f64::consts::LN_2;
use std::fmt;
use std::sync::Mutex;

use rug::Float;
use tileproof_bounds::Scaled;
use tileproof_device::kernels::ascend::activation_probe;
use tileproof_device::kernels::mlu::Device;
use tileproof_device::machine::{Perturbation, Schedule};
use tileproof_device::program::target::Memory;
use tileproof_device::program::{Builder, Function, Launch, Program};
use tileproof_reference::gmm;
use tileproof_tensor::{Activation, CheckedMatmul, DType, Format, GroupedMatmul, Tensor};

use crate::{Accuracy, Error, ON_ASCEND, ascend_bound, run};

/// The inputs of one launch.
pub const BLOCK: usize = 1 << 16;
const F32: Format = Format::F32;

/// A function of the device model, in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// An exp or a log. Its error is in ULP, and known to 2^-18.
    Primitive(Function),
    /// The Ascend kernel's steps, from a finite z to the value that enters the final cast. Its
    /// error is a share of that kernel's bound.
    Activation(Activation),
}

impl Subject {
    /// Every function that is not exact.
    pub fn all() -> impl Iterator<Item = Self> {
        let primitives = [Function::Exp, Function::Exp2, Function::Log, Function::Log2];
        let is_inexact =
            |activation: &_| !matches!(activation, Activation::None | Activation::Relu);
        let activations = ON_ASCEND.into_iter().filter(is_inexact).map(Self::Activation);
        primitives.into_iter().map(Self::Primitive).chain(activations)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(function) => f.pad(function.name()),
            Self::Activation(activation) => f.pad(activation.name()),
        }
    }
}

/// The largest error so far. A wrong special value has an infinite one.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Worst {
    pub error: f64,
    pub input: f32,
}

impl Worst {
    /// The larger of the two, or else the first.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if other.error > self.error { other } else { self }
    }

    fn note(&mut self, error: f64, input: f32) {
        *self = self.or(Self { error: if error.is_nan() { f64::INFINITY } else { error }, input });
    }
}

/// A subject, ready to run on blocks of inputs.
pub struct Sweep {
    subject: Subject,
    program: Program,
    perturbation: Perturbation,
    accuracy: Accuracy,
}

impl Sweep {
    /// The device uses as much of its error as `perturbation` says.
    pub fn new(
        subject: Subject,
        perturbation: Perturbation,
        accuracy: Accuracy,
    ) -> Result<Self, Error> {
        let program = match subject {
            Subject::Primitive(function) => apply(function)?,
            Subject::Activation(activation) => activation_probe(activation, BLOCK)?,
        };
        Ok(Self { subject, program, perturbation, accuracy })
    }

    /// The largest error that the bounds allow.
    pub fn limit(&self) -> f64 {
        if matches!(self.subject, Subject::Primitive(_)) { self.accuracy.assumed } else { 1.0 }
    }

    /// The worst of [`BLOCK`] inputs.
    pub fn worst(&self, inputs: Vec<f32>) -> Result<Worst, Error> {
        let input = Tensor::from(inputs);
        let output = run(
            &self.program,
            &input,
            (self.perturbation, self.accuracy.actual),
            Schedule::InOrder,
        )?;
        let (inputs, outputs) = input.values().zip(output.values()).ok_or("not f32")?;
        match self.subject {
            Subject::Primitive(function) => Ok(self.worst_primitive(function, inputs, outputs)),
            Subject::Activation(activation) => self.worst_activation(activation, inputs, outputs),
        }
    }

    fn worst_primitive(&self, function: Function, inputs: &[f32], outputs: &[f32]) -> Worst {
        let mut reference = Reference::new(function);
        let mut worst = Worst::default();
        let is_exp = matches!(function, Function::Exp | Function::Exp2);
        let flushes_below =
            F32.min_normal() / (1.0 - 2.0 * self.accuracy.assumed * F32.unit_roundoff());
        for (&input, &output) in inputs.iter().zip(outputs) {
            let exact = reference.at(input.into());
            let output = f64::from(output);
            let rounded = F32.round(exact);
            let error = if exact == 0.0 || !rounded.is_finite() {
                let is_right = output == rounded || (output.is_nan() && exact.is_nan());
                if is_right { 0.0 } else { f64::INFINITY }
            } else if is_exp && output < 0.0 {
                f64::INFINITY
            } else if is_exp && output == 0.0 && rounded != 0.0 && exact < flushes_below {
                0.0
            } else {
                (output - exact).abs() / F32.ulp(exact)
            };
            worst.note(error, input);
        }
        worst
    }

    /// Each input is the scale of a product whose sum is 1.
    fn worst_activation(
        &self,
        activation: Activation,
        inputs: &[f32],
        outputs: &[f32],
    ) -> Result<Worst, Error> {
        let bound = ascend_bound(activation, false, self.accuracy.assumed)?;
        let scales = inputs.iter().map(|&z| if z.is_finite() { z } else { 0.0 }).collect();
        let x = Tensor::new(&[1, 1], vec![1_i8])?;
        let weight = Tensor::new(&[1, 1, BLOCK], vec![1_i8; BLOCK])?;
        let groups = Tensor::from(vec![1_i64]);
        let scales = Tensor::new::<f32>(&[1, BLOCK], scales)?;
        let mut matmul = GroupedMatmul::new(&x, &weight, &groups, &scales);
        matmul.activation = activation;

        let estimates = Mutex::new(vec![f64::NAN; BLOCK]);
        gmm::all_runs(&CheckedMatmul::new(&matmul)?, &Default::default(), &|run| {
            let copy = |mut all: std::sync::MutexGuard<Vec<f64>>| {
                all[run.first_column..][..run.estimates.len()].copy_from_slice(run.estimates);
            };
            estimates.lock().map(copy).is_ok()
        });
        let mut worst = Worst::default();
        for ((&z, &output), y) in inputs.iter().zip(outputs).zip(estimates.into_inner()?) {
            let error = (f64::from(output) - y).abs();
            // Every bound is above four roundings of y, so most results need not evaluate it.
            let is_no_worse = error <= worst.error * 4.0 * F32.unit_roundoff() * y.abs();
            if z.is_finite() && !is_no_worse {
                let scaled = Scaled { sum: 1.0, scale: z.into(), token_scale: 1.0 };
                worst.note(error / bound.at(scaled), z);
            }
        }
        Ok(worst)
    }
}

fn apply(function: Function) -> Result<Program, Error> {
    const TILE: usize = 2048;
    let mut builder = Builder::new(&Device::default().target(), Launch::block(1))?;
    let x = builder.input("x", DType::F32, &[BLOCK]);
    let y = builder.output("y", DType::F32, &[BLOCK]);
    let core = builder.cores()[0];
    let values = builder.alloc(core, Memory::Nram, "values", DType::F32, &[TILE]);
    builder.stream(core).tiles(0..BLOCK, TILE, move |stream, tile| {
        stream.copy(values, x.slice(tile.clone()));
        stream.vector(function, values, [values.into()]);
        stream.copy(y.slice(tile), values);
    });
    Ok(builder.build())
}

/// MPFR at every 1,024th f32, and a Taylor series between them, within a relative 2^-42. MPFR alone
/// would take hours.
struct Reference {
    function: Function,
    anchor: f64,
    at_anchor: f64,
}

impl Reference {
    fn new(function: Function) -> Self {
        Self { function, anchor: f64::NAN, at_anchor: f64::NAN }
    }

    #[inline]
    fn at(&mut self, x: f64) -> f64 {
        let is_exp = matches!(self.function, Function::Exp | Function::Exp2);
        // No f32 can tell the powers beyond these apart, and every negative number has the same log.
        let x = match x {
            _ if x.is_nan() || (!is_exp && x < 0.0) => return f64::NAN,
            _ if is_exp && x.is_finite() => x.clamp(-256.0, 256.0),
            _ => x,
        };
        let anchor = f64::from_bits(x.to_bits() >> 39 << 39);
        if anchor != self.anchor {
            (self.anchor, self.at_anchor) = (anchor, by_mpfr(self.function, anchor));
        }
        // The step is below 2^-6 for an exp, and the ratio below 2^-13 for a log.
        let exp = |d: f64| {
            let terms = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0].map(|n: f64| 1.0 / n);
            terms.into_iter().fold(0.0, |sum, term| sum * d + term)
        };
        let ln_1p = |r: f64| r * (1.0 - r * (0.5 - r * (1.0 / 3.0 - r * 0.25)));
        match self.function {
            _ if x == anchor => self.at_anchor,
            Function::Exp => self.at_anchor * exp(x - anchor),
            Function::Exp2 => self.at_anchor * exp((x - anchor) * LN_2),
            Function::Log => self.at_anchor + ln_1p((x - anchor) / anchor),
            _ => self.at_anchor + ln_1p((x - anchor) / anchor) / LN_2,
        }
    }
}

fn by_mpfr(function: Function, x: f64) -> f64 {
    let x = Float::with_val(53, x);
    match function {
        Function::Exp => x.exp(),
        Function::Exp2 => x.exp2(),
        Function::Log => x.ln(),
        _ => x.log2(),
    }
    .to_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_mpfr() {
        let mut random = fastrand::Rng::with_seed(0);
        let near_one = (1..3000).map(|steps| f32::from_bits(1_f32.to_bits() + 1500 - steps));
        let anywhere: Vec<_> = (0..20_000).map(|_| f32::from_bits(random.u32(..) >> 1)).collect();
        let moderate = (0..5000).map(|_| 510.0 * random.f32() - 255.0);
        let inputs: Vec<_> = near_one.chain(anywhere).chain(moderate).map(f64::from).collect();
        for function in [Function::Exp, Function::Exp2, Function::Log, Function::Log2] {
            let mut reference = Reference::new(function);
            let is_log = matches!(function, Function::Log | Function::Log2);
            for &x in inputs.iter().filter(|&&x| if is_log { x > 0.0 } else { x.abs() < 256.0 }) {
                let quick = reference.at(x);
                let exact = by_mpfr(function, x);
                assert!((quick - exact).abs() <= exact.abs() * 2_f64.powi(-42), "{function:?} {x}");
            }
        }
    }
}
