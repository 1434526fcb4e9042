//! The bounds of the gradient of logcumsumexp, at the first input of a line, which has every term.

use tileproof_bounds::{Arithmetic, GradientBound, ScanOrder};
use tileproof_tensor::Format;

use super::Score;
use super::rows::Shifted;
use super::simulated::{Trial, held, is_clear};
use super::sloppy::Sloppy;

/// The deepest tree on a line this short is a serial sum.
const LEN: usize = 8;
const HEIGHT: usize = LEN - 1;

pub fn trials(arithmetic: Arithmetic) -> Vec<Trial> {
    let format = arithmetic.format();
    let storages: &[_] = match format {
        Format::F32 => &[Format::F32, Format::F16, Format::BF16],
        Format::F16 => &[Format::F16],
        // The bounds are infinite.
        _ => return Vec::new(),
    };
    let bound = GradientBound::new(arithmetic, ScanOrder::Tree, LEN);
    let mut trials = vec![Trial::new("gradient recomputed", 2 * LEN, move |kernel, values| {
        Line::new(format, values).recomputed(kernel, &bound)
    })];
    for &storage in storages {
        for (by_logarithms, way) in [(false, "terms"), (true, "logarithms")] {
            let name = format!("gradient by {way} from {storage}");
            trials.push(Trial::new(name, 2 * LEN, move |kernel, values| {
                Line::new(format, values).saved(kernel, &bound, storage, by_logarithms)
            }));
        }
    }
    trials
}

/// One place of a line, with its exact forward result and its exact term.
struct Place {
    gradient: f64,
    forward: f64,
    term: f64,
}

struct Line {
    inputs: Vec<f64>,
    places: Vec<Place>,
}

impl Line {
    /// Nothing overflows, and in f16 no step of a recomputed gradient underflows.
    fn new(format: Format, values: &[f64]) -> Self {
        let is_half = format == Format::F16;
        let most = if is_half { 2.0 } else { 1000.0 };
        let inputs: Vec<_> = values[..LEN].iter().map(|&x| held(format, x, most)).collect();
        let place = |(last, &value): (usize, &f64)| {
            let size = if is_half { value.abs().clamp(0.25, 100.0) } else { value.abs().min(1e15) };
            let gradient = format.round(size.copysign(value));
            let Shifted { shift, sum } = Shifted::exact(&inputs[..=last]);
            let term = gradient * libm::exp(inputs[0] - shift) / sum;
            Place { gradient, forward: shift + libm::log(sum), term }
        };
        let places = values[LEN..].iter().enumerate().map(place).collect();
        Self { inputs, places }
    }

    fn total(&self, of: impl Fn(&Place) -> f64) -> f64 {
        self.places.iter().map(of).sum()
    }

    fn score(&self, format: Format, result: f64, rounding: f64, bound: &GradientBound) -> Score {
        let gradients = self.total(|place| place.gradient.abs());
        let error = (result - self.total(|place| place.term)).abs();
        let sizes = self.total(|place| place.term.abs());
        let is_clear = is_clear(format, sizes / gradients.max(1.0));
        Score::new(error, rounding + bound.underflow(gradients), is_clear)
    }

    fn recomputed(&self, kernel: &mut Sloppy, bound: &GradientBound) -> Score {
        let quotient = |(last, place): (usize, &Place)| {
            let Shifted { shift, sum } = Shifted::computed(kernel, &self.inputs[..=last], HEIGHT);
            Shifted { shift: -shift, sum: kernel.divide(place.gradient, sum) }
        };
        let mut quotients: Vec<_> = self.places.iter().enumerate().map(quotient).collect();
        quotients.reverse();
        let block = kernel.choose(&[1, 4, usize::MAX]);
        let sum = Shifted::gathered(kernel, &quotients, HEIGHT, block);
        let result = sum.rescaled(kernel, -self.inputs[0]);
        let rounding = bound.recomputed() * self.total(|place| place.term.abs());
        self.score(kernel.format(), result, rounding, bound)
    }

    fn saved(
        &self,
        kernel: &mut Sloppy,
        bound: &GradientBound,
        storage: Format,
        by_logarithms: bool,
    ) -> Score {
        let x = self.inputs[0];
        let is_rescaled = kernel.choose(&[false, true]);
        let read = |(last, place): (usize, &Place)| {
            let forward = kernel.log_sum_exp(&self.inputs[..=last], HEIGHT, is_rescaled);
            (place.gradient, kernel.round_to(storage, forward))
        };
        let read: Vec<_> = self.places.iter().enumerate().map(read).collect();
        let result = if by_logarithms {
            let [above, below] = [1.0, -1.0].map(|sign| of_one_sign(kernel, x, &read, sign));
            kernel.round(above - below)
        } else {
            let term = |&(gradient, saved): &(f64, f64)| {
                Shifted { shift: x, sum: gradient }.rescaled(kernel, saved)
            };
            let terms: Vec<_> = read.iter().map(term).collect();
            kernel.sum(kernel.format(), &terms, HEIGHT)
        };
        let rounding = [1.0, -1.0].map(|sign| self.one_sign_bound(bound, storage, sign));
        self.score(kernel.format(), result, rounding[0] + rounding[1], bound)
    }

    fn one_sign_bound(&self, bound: &GradientBound, storage: Format, sign: f64) -> f64 {
        let places = self.places.iter().filter(|place| place.term * sign > 0.0);
        let sizes: f64 = places.clone().map(|place| place.term.abs()).sum();
        if sizes == 0.0 {
            return 0.0;
        }
        let widened = places.map(|place| {
            let ln_gradient = libm::log(place.gradient.abs());
            place.term.abs() * libm::exp(bound.in_saved_term(place.forward, ln_gradient, storage))
        });
        let in_sum = bound.in_saved_sum(self.inputs[0], libm::log(sizes));
        libm::exp(in_sum) * widened.sum::<f64>() - sizes
    }
}

/// exp(x + R(ln |g| - y)) over the pairs (g, y) whose g has `sign`.
fn of_one_sign(kernel: &mut Sloppy, x: f64, read: &[(f64, f64)], sign: f64) -> f64 {
    let logarithm = |&(gradient, saved): &(f64, f64)| {
        let log = kernel.approximate(libm::log(gradient.abs()));
        kernel.round(log - saved)
    };
    let of_sign = read.iter().rev().filter(|(gradient, _)| gradient * sign > 0.0);
    let logarithms: Vec<_> = of_sign.map(logarithm).collect();
    if logarithms.is_empty() {
        return 0.0;
    }
    let scan = kernel.log_sum_exp(&logarithms, HEIGHT, false);
    kernel.exp_of(x + scan)
}
