//! Lines in which every single element matters.
//!
//! On a ramp that rises by s a step, leaving out one input lowers its own result by s. So each step
//! must exceed the bound there, which grows with |y|: the ramp is x = ±knee·expm1(growth·|j|), where j
//! counts from its middle, and its step is growth·(knee + |x|).
//!
//! A type may have too few values for a long line. The ramp then fills a window, and the other inputs
//! are negligible.

use fastrand::Rng;
use tileproof_bounds::ScanBound;
use tileproof_tensor::Format;

/// Steps are this many bounds: one to leave the bound, one for the kernel's own error, and the rest
/// for rounding and jitter.
const BOUNDS_IN_A_STEP: f64 = 4.0;
/// Keeps a difference of two inputs, times log₂e, finite in f32.
const HIGHEST: f64 = 5e37;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ramp {
    knee: f64,
    growth: f64,
    /// The steps of the line that it covers are `start..start + len`.
    pub start: usize,
    pub len: usize,
}

impl Ramp {
    /// As flat as the bound allows, so that earlier inputs and carries matter too.
    ///
    /// In 16 bits a step is far below the spacing of the results. A lost input then shows because
    /// later results cross their rounding boundaries one step late, which needs many boundaries
    /// before the loss fades. That limits the range.
    pub fn gentle(line: usize, bound: ScanBound, format: Format) -> Self {
        let slope = bound.at(1.0) - bound.at(0.0);
        // A result lies above its input by about -ln(step), and lines are offset a little.
        let knee = bound.at(0.0) / slope + 4.0;
        let (margin, highest) = match format.dtype().size() {
            2 => (2.0, 1.0 / (16.0 * format.unit_roundoff())),
            _ => (1.0, HIGHEST),
        };
        let least = 2.0 * libm::log1p(8.0 / knee) / line as f64;
        Self::fitted(line, knee, (margin * BOUNDS_IN_A_STEP * slope).max(least), highest)
    }

    /// Each input outweighs all before it, so that no rounding error builds up.
    pub fn steep(line: usize, bound: ScanBound, format: Format) -> Self {
        let slope = bound.at(1.0) - bound.at(0.0);
        let growth = (BOUNDS_IN_A_STEP * slope).max(8.0 * format.unit_roundoff());
        Self::fitted(line, 2.0 / growth, growth, HIGHEST.min(format.max_finite() / 2.0))
    }

    /// Its window ends with the line.
    fn fitted(line: usize, knee: f64, growth: f64, highest: f64) -> Self {
        // A bound that is infinite or nearly so leaves nothing to aim for.
        let (knee, growth) = if growth < 1.0 && knee > 0.0 { (knee, growth) } else { (2.0, 1.0) };
        let capacity = (2.0 * libm::log1p(highest / knee) / growth).ceil() as usize;
        let len = capacity.min(line);
        Self { knee, growth, start: line - len, len }
    }

    /// Windows that cover the rest of the line. They overlap, as a window's last inputs matter least.
    pub fn earlier_windows(self) -> impl Iterator<Item = Self> {
        let stride = (self.len - self.len / 8).max(1);
        (0..self.start).step_by(stride).map(move |start| Self { start, ..self })
    }

    pub fn fill(self, line: &mut [f64], random: &mut Rng) {
        let at = |j: f64| (self.knee * libm::expm1(self.growth * j.abs())).copysign(j);
        let middle = self.len as f64 / 2.0;
        // Lines differ, so that reading the wrong one shows. Results are centred on zero.
        let offset = 2.0 * random.f64() + libm::log(self.knee * self.growth).min(0.0);
        line.fill(1.5 * at(-middle) - 50.0);
        for (step, x) in line[self.start..][..self.len].iter_mut().enumerate() {
            *x = offset + at(step as f64 + 0.125 * random.f64() - middle);
        }
    }
}
