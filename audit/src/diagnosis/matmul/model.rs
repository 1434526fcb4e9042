//! A plain model of one element of a grouped matmul, and the test of whether the output follows it.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use tileproof_bounds::{EpilogueBound, Scaled};
use tileproof_tensor::{Activation, CheckedMatmul, Format};

use crate::diagnosis::Evidence;
use crate::interval::{estimated, excess, is_inside};

/// One element of the output.
#[derive(Clone, Copy)]
pub struct Cell {
    /// The index of its group's weight.
    pub group: usize,
    pub row: usize,
    pub column: usize,
    /// What a right kernel multiplies here.
    pub factors: Scaled,
    pub actual: f64,
}

pub struct Model<'a> {
    pub evidence: &'a Evidence<'a>,
    pub matmul: &'a CheckedMatmul<'a>,
    bound: EpilogueBound,
}

impl<'a> Model<'a> {
    pub fn new(evidence: &'a Evidence, matmul: &'a CheckedMatmul) -> Self {
        let arithmetic = evidence.arithmetic(evidence.model_format());
        Self { evidence, matmul, bound: EpilogueBound::new(arithmetic, matmul.activation) }
    }

    pub fn cell(&self, group: usize, position: usize) -> Cell {
        let row = position / self.matmul.layout.n;
        let column = position % self.matmul.layout.n;
        let factors = Scaled {
            sum: self.dot(row, |k| self.weight(group, k, column)) + self.bias(group, column),
            scale: self.scale(group, column),
            token_scale: self.matmul.token_scale(row).into(),
        };
        Cell { group, row, column, factors, actual: self.evidence.actual.get(position) }
    }

    /// The products of a row of x with the column that `weight` gives for each k.
    pub fn products(&self, row: usize, weight: impl Fn(usize) -> i8) -> impl Iterator<Item = i64> {
        let k = self.matmul.layout.k;
        let x = self.matmul.x[row * k..][..k].iter().enumerate();
        x.map(move |(k, &x)| i64::from(x) * i64::from(weight(k)))
    }

    pub fn dot(&self, row: usize, weight: impl Fn(usize) -> i8) -> f64 {
        self.products(row, weight).sum::<i64>() as f64
    }

    pub fn weight(&self, group: usize, k: usize, column: usize) -> i8 {
        self.matmul.weight[self.matmul.layout.offset(group, k, column)]
    }

    pub fn bias(&self, group: usize, column: usize) -> f64 {
        let at = group * self.matmul.layout.n + column;
        self.matmul.bias.as_ref().map_or(0.0, |bias| bias[at].into())
    }

    pub fn scale(&self, group: usize, column: usize) -> f64 {
        self.matmul.scale[group * self.matmul.layout.n + column].into()
    }

    pub fn exact(&self, cell: &Cell) -> f64 {
        activate(self.matmul.activation, z(cell.factors))
    }

    /// Whether a sound epilogue can make `actual` of these factors.
    pub fn gives(&self, factors: Scaled, actual: f64) -> bool {
        let y = activate(self.matmul.activation, z(factors));
        is_near(y, &self.bound, factors, actual, self.evidence.format)
    }

    /// The same, for an epilogue with another activation.
    pub fn gives_with(&self, activation: Activation, factors: Scaled, actual: f64) -> bool {
        let arithmetic = self.evidence.arithmetic(self.evidence.model_format());
        let bound = EpilogueBound::new(arithmetic, activation);
        is_near(activate(activation, z(factors)), &bound, factors, actual, self.evidence.format)
    }

    /// How unlikely a wrong hypothesis is to predict this violation, in bits: the size of the error,
    /// or of the value, against the width of the target. A zero or an infinity is easy to hit.
    pub fn surprise(&self, cell: &Cell) -> f64 {
        let Cell { factors, actual, .. } = *cell;
        if actual == 0.0 || !actual.is_finite() {
            return 0.0;
        }
        let error = (actual - self.exact(cell)).abs();
        let rounding = self.evidence.format.ulp(actual) + 2.0 * self.bound.at(factors);
        // The sums are integers, so small ones have few values to choose from.
        let width = rounding.max((factors.scale * factors.token_scale).abs());
        libm::log2(error.min(actual.abs()) / width).max(1.0)
    }
}

fn is_near(y: f64, bound: &EpilogueBound, factors: Scaled, actual: f64, format: Format) -> bool {
    let excess = excess(estimated(y, format), actual, format);
    // Most hypotheses are far off, and the ceiling is much cheaper than the bound.
    excess == 0.0 || (excess <= bound.ceiling(factors) && is_inside(excess, bound.at(factors)))
}

pub fn z(factors: Scaled) -> f64 {
    factors.sum * factors.scale * factors.token_scale
}

/// The w of an activation that is `z · σ(w)`.
pub fn logistic_argument(activation: Activation, z: f64) -> Option<f64> {
    match activation {
        Activation::Silu => Some(z),
        Activation::FastGelu => Some(1.702 * z),
        Activation::GeluTanh => Some(2.0 * FRAC_2_PI.sqrt() * z * (1.0 + 0.044715 * z * z)),
        _ => None,
    }
}

/// An activation that is not modelled gives NaN, and so explains no number.
fn activate(activation: Activation, z: f64) -> f64 {
    match activation {
        Activation::None => z,
        Activation::Relu if z < 0.0 => 0.0,
        Activation::Relu => z,
        Activation::Gelu => 0.5 * z * libm::erfc(-z * FRAC_1_SQRT_2),
        other => logistic_argument(other, z).map_or(f64::NAN, |w| z / (1.0 + libm::exp(-w))),
    }
}
