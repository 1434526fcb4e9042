//! Sound kernels that are as inaccurate as the bounds' hypotheses allow.

use fastrand::Rng;
use tileproof::Activation;
use tileproof_bounds::Scaled;
use tileproof_tensor::Format;

/// Arithmetic in one format, whose functions err by up to 2 ULP.
pub struct Machine {
    format: Format,
    random: Rng,
    /// Errors that all lean one way add up fastest. Zero lets each choose for itself.
    lean: f64,
}

/// `shift + ln(sum)`. A log-add-exp scan keeps `sum` at 1.
type Prefix = (f64, f64);

impl Machine {
    pub fn new(format: Format, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self { format, lean: f64::from(random.i8(-1..=1)), random }
    }

    fn round(&self, x: f64) -> f64 {
        self.format.round(x)
    }

    fn direction(&mut self) -> f64 {
        if self.lean == 0.0 { 2.0 * self.random.f64() - 1.0 } else { self.lean }
    }

    /// A function's result, given its exact value. Zero, one and the infinities stay exact.
    fn spoil(&mut self, exact: f64) -> f64 {
        // In f64, the library's own error uses up the allowance.
        if exact == 0.0 || exact == 1.0 || !exact.is_finite() || self.format == Format::F64 {
            return exact;
        }
        let step = self.format.ulp(exact);
        let spoiled = exact + 1.49 * self.direction() * step;
        // An overflow is not within 2 ULP of the largest number.
        let is_nearby = self.format.ulp(spoiled) == step
            && spoiled * exact > 0.0
            && self.round(spoiled).is_finite();
        self.round(if is_nearby { spoiled } else { exact })
    }

    fn exp(&mut self, x: f64) -> f64 {
        let x = self.round(x);
        self.spoil(libm::exp(x))
    }

    /// A scan by log-add-exp or by rescaled sums, in a tree or serially.
    pub fn scan(&mut self, terms: &[f64], is_tree: bool) -> Vec<f64> {
        let is_rescaled = self.random.bool();
        let mut prefixes: Vec<Prefix> = terms.iter().map(|&x| (x, 1.0)).collect();
        if is_tree {
            for reach in (0..terms.len().next_power_of_two().ilog2()).map(|level| 1 << level) {
                for i in (reach..terms.len()).rev() {
                    prefixes[i] = self.merge(prefixes[i - reach], prefixes[i], is_rescaled);
                }
            }
        } else {
            for i in 1..terms.len() {
                prefixes[i] = self.merge(prefixes[i - 1], prefixes[i], is_rescaled);
            }
        }
        prefixes.into_iter().map(|prefix| self.finish(prefix)).collect()
    }

    fn merge(&mut self, a: Prefix, b: Prefix, is_rescaled: bool) -> Prefix {
        let (lead, trail) = if b.0 > a.0 || b.0.is_nan() { (b, a) } else { (a, b) };
        if !lead.0.is_finite() {
            return lead;
        }
        let factor = self.exp(trail.0 - lead.0);
        let merged = (lead.0, self.round(lead.1 + self.round(trail.1 * factor)));
        if is_rescaled { merged } else { (self.finish(merged), 1.0) }
    }

    fn finish(&mut self, (shift, sum): Prefix) -> f64 {
        let log = self.spoil(libm::log(sum));
        self.round(shift + log)
    }

    /// An epilogue by one of the usual formulas, or `None` if a step on the way to z overflows.
    pub fn epilogue(&mut self, scaled: Scaled, activation: Activation) -> Option<f64> {
        let mut factors = [scaled.sum, scaled.scale, scaled.token_scale].map(|x| self.round(x));
        self.random.shuffle(&mut factors);
        let z = self.round(self.round(factors[0] * factors[1]) * factors[2]);
        let times = |constant: f64, x: f64| self.round(self.round(constant) * x);
        let cubic = self.round(z + times(0.044715, self.round(z * self.round(z * z))));
        let root = times(0.5_f64.sqrt(), z);
        let tanh_argument = times(1.595_769_121_605_730_8, cubic);
        let fast_argument = times(1.702, z);
        z.is_finite().then(|| match activation {
            Activation::Relu => z.max(0.0),
            Activation::Gelu => self.cancelling(z, libm::erf(root)),
            Activation::GeluTanh if self.random.bool() => {
                self.cancelling(z, libm::tanh(tanh_argument / 2.0))
            }
            Activation::GeluTanh => self.logistic(z, tanh_argument),
            Activation::FastGelu => self.logistic(z, fast_argument),
            Activation::Silu => self.logistic(z, z),
            _ => z,
        })
    }

    /// `z/2 · (1 + odd)`, where `odd` comes with an absolute error of up to 7 ULP of 1.
    fn cancelling(&mut self, z: f64, odd: f64) -> f64 {
        let error = 12.0 * self.format.unit_roundoff() * self.direction();
        let odd = self.round(odd + error).clamp(-1.0, 1.0);
        self.round(self.round(0.5 * z) * self.round(1.0 + odd))
    }

    fn logistic(&mut self, z: f64, w: f64) -> f64 {
        let (exponent, factor) =
            if self.random.bool() { (-w, 1.0) } else { (-w.abs(), self.exp(w.min(0.0))) };
        let power = self.exp(exponent);
        let quotient = self.spoil(z / self.round(1.0 + power));
        self.round(quotient * factor)
    }
}
