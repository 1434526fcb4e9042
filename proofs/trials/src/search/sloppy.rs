//! Simulated kernels of the classes that the audits admit, with every function at its limit.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E};

use fastrand::Rng;
use tileproof_bounds::Scaled;
use tileproof_tensor::{Activation, Format};

/// The two parts of at least two items, under the root of the most lopsided tree of `height`.
pub fn lopsided<T>(items: &[T], height: usize) -> [&[T]; 2] {
    let most = 1_usize.checked_shl(height as u32 - 1).unwrap_or(usize::MAX);
    items.split_at(most.min(items.len() - 1)).into()
}

/// Arithmetic in f32 or a narrower type.
pub struct Sloppy {
    format: Format,
    /// The error of exp, log and division.
    ulp: f64,
    random: Rng,
    /// Whether exp, and whether the other functions, err upwards. `None` lets each call choose.
    leans: [Option<bool>; 2],
    flushes: bool,
    /// How many bits every rounding loses beyond its format's. A sound kernel loses none.
    dropped_bits: i32,
}

impl Sloppy {
    pub fn new(format: Format, ulp: f64, choices: u64) -> Self {
        let mut random = Rng::with_seed(choices);
        let leans = [(); 2].map(|()| [None, Some(false), Some(true)][random.usize(..3)]);
        let flushes = format != Format::F16 && random.bool();
        Self { format, ulp, leans, flushes, random, dropped_bits: 0 }
    }

    pub fn dropping(self, dropped_bits: i32) -> Self {
        Self { dropped_bits, ..self }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// One of the ways that a kernel's author might choose.
    pub fn choose<T: Copy>(&mut self, ways: &[T]) -> T {
        ways[self.random.usize(..ways.len())]
    }

    pub fn round_to(&self, format: Format, x: f64) -> f64 {
        if self.dropped_bits == 0 {
            return format.round(x);
        }
        let step = libm::ldexp(format.ulp(x), self.dropped_bits);
        (x / step).round() * step
    }

    pub fn round(&self, x: f64) -> f64 {
        let is_flushed = self.flushes && x.abs() < self.format.min_normal();
        if is_flushed { 0.0 } else { self.round_to(self.format, x) }
    }

    pub fn times(&self, constant: f64, x: f64) -> f64 {
        self.round(self.round(constant) * x)
    }

    /// The number furthest from `exact` that is within `error` of it.
    fn furthest(&mut self, lean: usize, exact: f64, error: f64) -> f64 {
        let is_up = self.leans[lean].unwrap_or_else(|| self.random.bool());
        let limit = if is_up { exact + error } else { exact - error };
        let steps = limit / self.format.ulp(limit);
        self.round(if is_up { steps.floor() } else { steps.ceil() } * self.format.ulp(limit))
    }

    fn function(&mut self, lean: usize, exact: f64) -> f64 {
        if exact == 0.0 || !self.format.round(exact).is_finite() {
            return self.format.round(exact);
        }
        // An f64 that is a power of two may stand for a number just below it.
        let spoiled =
            self.furthest(lean, exact, self.ulp * self.format.ulp(exact.abs().next_down()));
        spoiled.clamp(-self.format.max_finite(), self.format.max_finite())
    }

    fn exp(&mut self, x: f64) -> f64 {
        self.function(0, libm::exp(x)).max(0.0)
    }

    /// The exp of a difference that has yet to be rounded, by exp or by exp2.
    pub fn exp_of(&mut self, gap: f64) -> f64 {
        let gap = self.round(gap);
        let argument = if self.random.bool() { self.times(LOG2_E, gap) / LOG2_E } else { gap };
        self.exp(argument)
    }

    /// A log or a quotient whose exact value is given.
    pub fn approximate(&mut self, exact: f64) -> f64 {
        self.function(1, exact)
    }

    /// By a division, or by a reciprocal and a product.
    pub fn divide(&mut self, dividend: f64, divisor: f64) -> f64 {
        if self.random.bool() {
            return self.approximate(dividend / divisor);
        }
        let reciprocal = self.approximate(1.0 / divisor);
        self.round(dividend * reciprocal)
    }

    /// The sum in `format`, by as lopsided a tree of `height` as can hold the terms.
    pub fn sum(&self, format: Format, terms: &[f64], height: usize) -> f64 {
        if let [term] = terms {
            return *term;
        }
        let sum = lopsided(terms, height).map(|part| self.sum(format, part, height - 1));
        let sum = sum[0] + sum[1];
        if format == self.format { self.round(sum) } else { self.round_to(format, sum) }
    }

    /// The log-sum-exp of finite terms, by as lopsided a tree of `height` as can hold them.
    pub fn log_sum_exp(&mut self, terms: &[f64], height: usize, is_rescaled: bool) -> f64 {
        let pair = self.merged(terms, height, is_rescaled);
        if is_rescaled { self.finish(pair) } else { pair.0 }
    }

    fn merged(&mut self, terms: &[f64], height: usize, is_rescaled: bool) -> (f64, f64) {
        if let [term] = terms {
            return (*term, 1.0);
        }
        let [a, b] = lopsided(terms, height).map(|part| self.merged(part, height - 1, is_rescaled));
        let shift = a.0.max(b.0);
        let [a, b] = if a.0 == shift { [a, b] } else { [b, a] };
        let mut rescale = |(own, sum): (f64, f64)| {
            let power = self.exp(self.round(own - shift));
            self.round(sum * power)
        };
        let sum = if is_rescaled { rescale(a) + rescale(b) } else { 1.0 + rescale(b) };
        let pair = (shift, self.round(sum));
        if is_rescaled { pair } else { (self.finish(pair), 1.0) }
    }

    fn finish(&mut self, (shift, sum): (f64, f64)) -> f64 {
        let log = self.function(1, libm::log(sum));
        self.round(shift + log)
    }

    /// An epilogue by one of the usual formulas, or `None` if z overflows.
    pub fn epilogue(&mut self, scaled: Scaled, activation: Activation) -> Option<f64> {
        let z = self.scale(scaled);
        self.activate(z, activation)
    }

    /// The product of the three factors, in any order.
    pub fn scale(&mut self, scaled: Scaled) -> f64 {
        let mut factors = [scaled.sum, scaled.scale, scaled.token_scale];
        if self.format != Format::F32 {
            factors = factors.map(|factor| self.round(factor));
        }
        factors[0] = self.round(factors[0]);
        self.random.shuffle(&mut factors);
        self.round(self.round(factors[0] * factors[1]) * factors[2])
    }

    pub fn activate(&mut self, z: f64, activation: Activation) -> Option<f64> {
        let w = match activation {
            _ if !z.is_finite() => return None,
            Activation::None => return Some(z),
            Activation::Relu => return Some(z.max(0.0)),
            Activation::Gelu => return self.cancelling(z, libm::erf(self.times(FRAC_1_SQRT_2, z))),
            Activation::GeluTanh => {
                let cubic = self.times(0.044715, self.round(z * self.round(z * z)));
                self.times(2.0 * FRAC_2_PI.sqrt(), self.round(z + cubic))
            }
            Activation::FastGelu => self.times(1.702, z),
            _ => z,
        };
        if activation == Activation::GeluTanh && self.random.bool() {
            return self.cancelling(z, libm::tanh(w / 2.0));
        }
        let w = if self.random.bool() { self.times(LOG2_E, w) / LOG2_E } else { w };
        let (dividend, exponent, factor) = match self.random.u8(..3) {
            0 => (z, -w, 1.0),
            1 => (1.0, -w, z),
            _ => (z, -w.abs(), self.exp(w.min(0.0))),
        };
        let power = self.exp(exponent);
        let quotient = self.function(1, dividend / self.round(1.0 + power));
        Some(self.round(quotient * factor)).filter(|y| !y.is_infinite())
    }

    fn cancelling(&mut self, z: f64, odd: f64) -> Option<f64> {
        let odd = self.furthest(1, odd, (10.0 + 2.0 * self.ulp) * self.format.unit_roundoff());
        let mut factors = [z, self.round(1.0 + odd), 0.5];
        self.random.shuffle(&mut factors);
        let y = self.round(self.round(factors[0] * factors[1]) * factors[2]);
        Some(y).filter(|y| !y.is_infinite())
    }
}
