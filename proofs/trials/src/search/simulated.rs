//! Subjects that are a function from a simulated kernel and a case's values to a score.
//!
//! Their exact values are taken in f64, whose roundings are 2^-29 of those of the widest kernel.

use tileproof_bounds::Arithmetic;
use tileproof_tensor::Format;

use super::sloppy::Sloppy;
use super::{Case, Score, Subject, gradients, products, requantise, rows};
use crate::{Accuracy, Error};

pub fn subjects(accuracy: Accuracy, dropped_bits: i32) -> Result<Vec<Box<dyn Subject>>, Error> {
    let mut subjects = Vec::new();
    for format in [Format::F32, Format::F16, Format::BF16] {
        let arithmetic = Arithmetic::new(format, accuracy.assumed, accuracy.assumed)?;
        for family in [rows::trials, gradients::trials, products::trials, requantise::trials] {
            subjects.extend(family(arithmetic).into_iter().map(|trial| -> Box<dyn Subject> {
                Box::new(Simulated { trial, format, ulp: accuracy.actual, dropped_bits })
            }));
        }
    }
    Ok(subjects)
}

type Run = dyn Fn(&mut Sloppy, &[f64]) -> Score;

/// One class of kernels, against its bound.
pub struct Trial {
    name: String,
    width: usize,
    run: Box<Run>,
}

impl Trial {
    pub fn new(
        name: impl Into<String>,
        width: usize,
        run: impl Fn(&mut Sloppy, &[f64]) -> Score + 'static,
    ) -> Self {
        Self { name: name.into(), width, run: Box::new(run) }
    }
}

/// The number of `format` that is nearest to `value` and at most about `most` in size.
pub fn held(format: Format, value: f64, most: f64) -> f64 {
    format.round(value.clamp(-most, most))
}

/// A result is clear if its terms, which have this size, are far from underflow in `format`.
pub fn is_clear(format: Format, size: f64) -> bool {
    // A wider format may flush, and so lose all of its smallest normal number.
    let margin = if format == Format::F16 { 256.0 } else { 256.0 / format.unit_roundoff() };
    size.abs() > margin * format.min_normal()
}

struct Simulated {
    trial: Trial,
    format: Format,
    ulp: f64,
    dropped_bits: i32,
}

impl Subject for Simulated {
    fn name(&self) -> String {
        format!("{}, {}", self.trial.name, self.format)
    }

    fn width(&self) -> usize {
        self.trial.width
    }

    fn scores(&self, cases: &[Case], _: u64) -> Result<Vec<Score>, Error> {
        let score = |case: &Case| {
            let kernel = Sloppy::new(self.format, self.ulp, case.choices);
            (self.trial.run)(&mut kernel.dropping(self.dropped_bits), &case.values)
        };
        Ok(cases.iter().map(score).collect())
    }
}
