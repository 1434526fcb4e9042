//! What the lines of a case hold.

use std::fmt;

use fastrand::Rng;
use tileproof_tensor::Format;

use super::ramp::Ramp;
use crate::campaign::Family;
use crate::campaign::draw::{extent_near, pick};

const INF: f64 = f64::INFINITY;
/// Where kernels cut a line.
pub(super) const SEAMS: [usize; 8] = [8, 32, 128, 288, 1024, 8192, 36_864, 147_456];

#[derive(Clone, Copy, Debug)]
pub(super) enum Data {
    Listed(&'static [f64]),
    /// Every carry matters.
    Normal,
    Constant(f64),
    Gentle(Ramp),
    Steep(Ramp),
    /// A gentle ramp with noise, so that neighbours differ.
    Noisy(Ramp),
    /// A few inputs at seams, each of which decides all results up to the next.
    Spikes,
    Falling,
    Wide,
    /// The results close in on zero.
    LogSoftmax,
    /// The results stay just above zero.
    Faint,
    Masked,
    Extreme,
    NotFinite,
    /// Normal values with this mean and spread.
    Offset(f64, f64),
    /// One input outweighs the rest of its line: the last in line 0, the first in line 1, and so on inwards.
    Peaks,
    /// One input at a seam does.
    PeakAtSeam,
    /// Masks of -inf alone.
    InfiniteMasks,
    /// Each input is the new maximum, so that an online sum is rescaled at every step.
    Rising,
}

impl Data {
    /// The listed values are too few to be a family.
    pub fn family(self) -> Option<Family> {
        Some(match self {
            Self::Listed(_) => return None,
            Self::Normal => Family::Normal,
            Self::Constant(_) => Family::Constant,
            Self::Gentle(_) | Self::Steep(_) | Self::Noisy(_) => Family::Ramps,
            Self::Spikes => Family::Spikes,
            Self::Falling => Family::Falling,
            Self::Wide => Family::WideRange,
            Self::LogSoftmax => Family::LogSoftmax,
            Self::Faint => Family::Faint,
            Self::Masked => Family::Masks,
            Self::Extreme => Family::Extremes,
            Self::NotFinite => Family::NotFinite,
            Self::Offset(0.0, _) => Family::WideRange,
            Self::Offset(..) => Family::Offsets,
            Self::Peaks | Self::PeakAtSeam => Family::Peaks,
            Self::InfiniteMasks => Family::Masks,
            Self::Rising => Family::Ramps,
        })
    }

    /// Fills a line that is not empty, in scan order. The caller rounds.
    pub fn fill(self, line: &mut [f64], number: usize, format: Format, random: &mut Rng) {
        let len = line.len();
        let seam = |random: &mut Rng| extent_near(random, &SEAMS, len) - 1;
        match self {
            Self::Listed(values) => line.copy_from_slice(values),
            Self::Constant(value) => line.fill(value),
            Self::Gentle(ramp) | Self::Steep(ramp) => ramp.fill(line, random),
            Self::Noisy(ramp) => {
                ramp.fill(line, random);
                line.iter_mut().for_each(|x| *x += normal(random));
            }
            Self::Normal => line.fill_with(|| normal(random)),
            Self::Spikes => {
                line.fill_with(|| normal(random) - 50.0);
                let mut places: Vec<_> = (0..len.div_ceil(8).min(40))
                    .map(|_| seam(random))
                    .chain([0, len - 1])
                    .collect();
                places.sort_unstable();
                (0..).zip(places).for_each(|(n, at)| line[at] = 3.0 * f64::from(n) + random.f64());
            }
            Self::Falling => {
                let slope = pick(random, &[3.0, 30.0, 3000.0]) / len as f64;
                (0..).zip(line).for_each(|(n, x)| *x = normal(random) - slope * f64::from(n));
            }
            Self::Wide => {
                let middle = pick(random, &[0.0, 0.0, 100.0, -120.0, 800.0, -800.0, 3e4, -3e4]);
                let spread = pick(random, &[1.0, 10.0, 100.0, 1000.0]);
                line.fill_with(|| middle + spread * normal(random));
            }
            Self::LogSoftmax => {
                line.fill_with(|| 2.0 * normal(random));
                let total = libm::log(line.iter().map(|&x| libm::exp(x)).sum());
                line.iter_mut().for_each(|x| *x -= total);
            }
            Self::Faint => {
                let depth = pick(random, &[9.0, 17.0, 20.0, 40.0, 90.0]);
                line.fill_with(|| normal(random) - depth);
                line[0] = 0.0;
            }
            Self::Offset(mean, spread) => line.fill_with(|| mean + spread * normal(random)),
            Self::Peaks | Self::PeakAtSeam => {
                line.fill_with(|| normal(random));
                let inwards = number / 2 % len;
                let in_turn = if number.is_multiple_of(2) { len - 1 - inwards } else { inwards };
                let peak = if let Self::Peaks = self { in_turn } else { seam(random) };
                line[peak] = libm::log(len as f64) + 2.0 + random.f64();
            }
            Self::Rising => {
                let slope = pick(random, &[3.0, 30.0, 200.0]) / len as f64;
                (0..).zip(line).for_each(|(n, x)| *x = slope * (f64::from(n) + random.f64()));
            }
            Self::Masked | Self::InfiniteMasks => {
                let mask = pick(random, &[-INF, -INF, -INF, -format.max_finite(), -1e4]);
                let mask = if let Self::Masked = self { mask } else { -INF };
                let share = pick(random, &[0.0, 0.1, 0.9]);
                line.fill_with(|| if random.f64() < share { mask } else { normal(random) });
                let a = seam(random);
                let b = seam(random);
                let runs = [(0, a), (0, a), (a.min(b), a.max(b)), (a, len - 1), (0, len - 1)];
                let (first, last) = pick(random, &runs);
                line[first..=last].fill(mask);
            }
            Self::Extreme => {
                let huge = format.max_finite();
                let tiny = format.min_normal();
                let sizes = [huge, huge / 3.0, tiny, tiny / 16.0, 1.0, 0.0, 88.8, 104.0, 746.0];
                line.fill_with(|| pick(random, &sizes) * pick(random, &[1.0, -1.0, -1.0]));
                // Otherwise the largest soon hides the rest.
                if random.bool() {
                    line.sort_unstable_by(f64::total_cmp);
                }
            }
            Self::NotFinite => {
                line.fill_with(|| normal(random));
                for _ in 0..random.u8(..3) {
                    line[seam(random)] = pick(random, &[INF, INF, f64::NAN, -INF]);
                }
                // No case of this family may be without one.
                line[seam(random)] = pick(random, &[INF, INF, f64::NAN]);
            }
        }
    }
}

/// Near enough to a standard normal number: the sum of four uniform ones.
pub(super) fn normal(random: &mut Rng) -> f64 {
    let bits = random.u64(..);
    let sum: u64 = (0..4).map(|part| bits >> (16 * part) & 0xffff).sum();
    (sum as f64 / 65_535.0 - 2.0) * 3.0_f64.sqrt()
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ramp = |kind, Ramp { start, len, .. }| {
            write!(f, "a {kind} ramp over steps {start} to {}", (start + len).saturating_sub(1))
        };
        let name = match *self {
            Self::Gentle(window) => return ramp("gentle", window),
            Self::Steep(window) => return ramp("steep", window),
            Self::Noisy(window) => return ramp("noisy", window),
            Self::Listed(values) => return write!(f, "the values {values:?}"),
            Self::Constant(value) => return write!(f, "the constant {value}"),
            Self::Offset(mean, spread) => {
                return write!(f, "normal values around {mean}, with a spread of {spread}");
            }
            Self::Peaks => "a peak at each position in turn",
            Self::PeakAtSeam => "a peak at a seam",
            Self::InfiniteMasks => "masks of -inf",
            Self::Rising => "rising values",
            Self::Normal => "normal values",
            Self::Spikes => "spikes at seams",
            Self::Falling => "falling values",
            Self::Wide => "a wide range",
            Self::LogSoftmax => "log-softmax",
            Self::Faint => "results just above zero",
            Self::Masked => "masks",
            Self::Extreme => "extreme values",
            Self::NotFinite => "infinities and NaN",
        };
        f.write_str(name)
    }
}
