//! What each function computes. Elements travel as `f64`, which holds them exactly.
//!
//! A sum, product or quotient of two f32 values rounds the same through `f64` as directly, since
//! 53 is at least 2·24 + 2.

use std::cmp::Ordering;

use fastrand::Rng;
use tileproof_tensor::{DType, Format, named_choices};

use crate::program::Function;

/// How exp, log and division use the error that they are allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Perturbation {
    /// Not at all: they round to nearest.
    #[default]
    None,
    /// Every result is as high as it may be.
    Up,
    /// Every result is as low as it may be, and a subnormal exp is flushed to zero.
    Down,
    /// Each result is as high or as low as it may be, by the schedule's seed.
    Random,
}

named_choices!(Perturbation, "perturbation", {
    None => "none",
    Up => "up",
    Down => "down",
    Random => "random",
});

/// The accuracy of a device's exp, log and division, which its vendor does not publish.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Primitives {
    /// The largest error of exp and exp2, in ULP of its exact result. By default 2.
    pub exp_ulp: f64,
    /// The same for log and log2.
    pub log_ulp: f64,
    /// The same for division.
    pub div_ulp: f64,
    /// How much of that error an execution makes.
    pub perturbation: Perturbation,
}

impl Default for Primitives {
    fn default() -> Self {
        Self { exp_ulp: 2.0, log_ulp: 2.0, div_ulp: 2.0, perturbation: Perturbation::None }
    }
}

impl Primitives {
    pub(super) fn check(&self) -> Result<(), String> {
        let is_usable = |ulp: f64| ulp >= 0.5 && ulp.is_finite();
        match [("exp", self.exp_ulp), ("log", self.log_ulp), ("division", self.div_ulp)]
            .iter()
            .find(|(_, ulp)| !is_usable(*ulp))
        {
            Some((name, ulp)) => {
                Err(format!("the error of {name} must be 0.5 ULP or more, not {ulp}"))
            }
            None => Ok(()),
        }
    }
}

pub(super) struct Arithmetic {
    primitives: Primitives,
    random: Rng,
}

impl Arithmetic {
    pub fn new(primitives: Primitives, seed: u64) -> Self {
        Self { primitives, random: Rng::with_seed(seed) }
    }

    /// Replaces each of `a` by the function of it and its partners, still to be [`rounded`].
    pub fn apply(&mut self, function: Function, dtype: DType, a: &mut [f64], b: &[f64], c: &[f64]) {
        let format = dtype.format().unwrap_or(Format::F64);
        let Primitives { exp_ulp, log_ulp, div_ulp, perturbation } = self.primitives;
        match function {
            Function::Convert => {}
            Function::Abs => a.iter_mut().for_each(|a| *a = wrapped(dtype, a.abs())),
            Function::Exp2 | Function::Exp => a.iter_mut().for_each(|a| {
                let near = if function == Function::Exp { libm::exp(*a) } else { libm::exp2(*a) };
                let power = self.perturbed(near, || exp_side(function, *a, near), exp_ulp, format);
                let floor =
                    if perturbation == Perturbation::Down { format.min_normal() } else { 0.0 };
                *a = if power < floor { 0.0 } else { power };
            }),
            Function::Log2 | Function::Log => {
                let log = if function == Function::Log { libm::log } else { libm::log2 };
                for a in a {
                    let near = log(*a);
                    *a = self.perturbed(near, || log_side(function, *a, near), log_ulp, format);
                }
            }
            Function::Div => {
                for (a, &b) in a.iter_mut().zip(b) {
                    let near = *a / b;
                    *a = self.perturbed(near, || quotient_side(*a, b, near), div_ulp, format);
                }
            }
            Function::Select => {
                (a.iter_mut().zip(b).zip(c))
                    .for_each(|((a, &b), &c)| *a = if *a != 0.0 { b } else { c });
            }
            _ if dtype.format().is_none() => pairwise(a, b, |a, b| combine(function, dtype, a, b)),
            // Spelled out, so that each loop vectorises.
            Function::Add => pairwise(a, b, |a, b| a + b),
            Function::Sub => pairwise(a, b, |a, b| a - b),
            Function::Mul => pairwise(a, b, |a, b| a * b),
            Function::Max => pairwise(a, b, larger),
            Function::Min => pairwise(a, b, |a, b| -larger(-a, -b)),
            Function::Less => pairwise(a, b, |a, b| combine(function, dtype, a, b)),
        }
    }

    /// The furthest value of `format` in the chosen direction that is surely within `ulp` of the
    /// exact result, or else the nearest. That result is under one `f64` step from `near`, and
    /// `side` compares it with `near` where that is known.
    fn perturbed(
        &mut self,
        near: f64,
        side: impl FnOnce() -> Option<Ordering>,
        ulp: f64,
        format: Format,
    ) -> f64 {
        let direction = match self.primitives.perturbation {
            Perturbation::None => return near,
            Perturbation::Up => 1.0,
            Perturbation::Down => -1.0,
            Perturbation::Random => {
                if self.random.bool() {
                    1.0
                } else {
                    -1.0
                }
            }
        };
        let nearest = format.round(near);
        if near == 0.0 || !nearest.is_finite() {
            return near;
        }
        let side = side();
        let low = if side.is_some_and(Ordering::is_ge) { near } else { near.next_down() };
        let high = if side.is_some_and(Ordering::is_le) { near } else { near.next_up() };
        // If `near` is a power of two, the exact result may have the smaller ULP beneath it.
        let allowed = ulp * format.ulp(low).min(format.ulp(high));
        // From here on, signs are such that the direction is up.
        let limit = sum_rounded_down(if direction > 0.0 { low } else { -high }, allowed);
        // Accuracy in ULP says nothing past the largest number.
        let limit = limit.clamp(-format.max_finite(), format.max_finite());
        let step = format.ulp(limit);
        larger((limit / step).floor() * step, direction * nearest) * direction
    }
}

/// The power of a tiny `x` is 1 in `f64`, though it lies on the side that `x` does.
fn exp_side(function: Function, x: f64, near: f64) -> Option<Ordering> {
    if near == 1.0 {
        x.partial_cmp(&0.0)
    } else {
        (function == Function::Exp2 && x.fract() == 0.0).then_some(Ordering::Equal)
    }
}

fn log_side(function: Function, x: f64, near: f64) -> Option<Ordering> {
    let is_exact = function == Function::Log2 && near.fract() == 0.0 && libm::exp2(near) == x;
    is_exact.then_some(Ordering::Equal)
}

/// The remainder is exact, unless `a` is so small that it may underflow.
fn quotient_side(a: f64, b: f64, near: f64) -> Option<Ordering> {
    let remainder = libm::fma(-near, b, a);
    (remainder * b.signum()).partial_cmp(&0.0).filter(|_| a.abs() > 1e-270)
}

/// Taking the larger term from the sum is exact, so one of the two tests sees any excess.
fn sum_rounded_down(a: f64, b: f64) -> f64 {
    let sum = a + b;
    if sum - a > b || sum - b > a { sum.next_down() } else { sum }
}

fn pairwise(a: &mut [f64], b: &[f64], function: impl Fn(f64, f64) -> f64) {
    a.iter_mut().zip(b).for_each(|(a, &b)| *a = function(*a, b));
}

/// NaN if either is. +0 is above -0, so that the order of a fold cannot show.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    let tied = f64::from_bits(a.to_bits() & b.to_bits());
    if a == b {
        tied
    } else if a > b || a.is_nan() {
        a
    } else {
        b
    }
}

/// A function of two arguments, rounded to `dtype`.
pub(super) fn combine(function: Function, dtype: DType, a: f64, b: f64) -> f64 {
    let exact = match function {
        Function::Add => a + b,
        Function::Sub => a - b,
        // A product of two i32 values can pass 2^53.
        Function::Mul if dtype.format().is_none() => f64::from((a as i32).wrapping_mul(b as i32)),
        Function::Mul => a * b,
        Function::Max => larger(a, b),
        Function::Min => -larger(-a, -b),
        _ => f64::from(u8::from(a < b)),
    };
    rounded(dtype, wrapped(dtype, exact))
}

fn wrapped(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::I8 => f64::from(value as i64 as i8),
        DType::I32 => f64::from(value as i64 as i32),
        _ => value,
    }
}

/// The nearest value of `dtype`, ties to even. An integer saturates, and takes NaN as 0.
#[inline(always)]
pub(super) fn rounded(dtype: DType, value: f64) -> f64 {
    match dtype.format() {
        Some(format) => format.round(value),
        None if dtype == DType::I8 => f64::from(libm::rint(value) as i8),
        None => f64::from(libm::rint(value) as i32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(function: Function, perturbation: Perturbation, mut values: Vec<f64>) -> Vec<f64> {
        let primitives = Primitives { perturbation, ..Primitives::default() };
        Arithmetic::new(primitives, 0).apply(function, DType::F32, &mut values, &[], &[]);
        values
    }

    #[test]
    fn a_perturbed_result_is_the_furthest_within_its_error() {
        let inputs: Vec<f64> = (-400..400).map(|n| f64::from(n as f32 * 0.173)).collect();
        for (perturbation, sign) in [(Perturbation::Up, 1.0), (Perturbation::Down, -1.0)] {
            let results = apply(Function::Exp2, perturbation, inputs.clone());
            for (&x, &result) in inputs.iter().zip(&results) {
                let error = sign * (result - libm::exp2(x)) / Format::F32.ulp(libm::exp2(x));
                assert!(Format::F32.holds(result) && error > 0.99 && error <= 2.0, "{x}: {error}");
            }
        }
    }

    /// The lowest and the highest result in f32.
    fn extremes(function: Function, ulp: f64, a: f64, b: f64) -> [f64; 2] {
        [Perturbation::Down, Perturbation::Up].map(|perturbation| {
            let primitives = Primitives { exp_ulp: ulp, log_ulp: ulp, div_ulp: ulp, perturbation };
            let mut values = [a];
            Arithmetic::new(primitives, 0).apply(function, DType::F32, &mut values, &[b], &[]);
            values[0]
        })
    }

    #[test]
    fn a_power_beside_one_has_the_ulp_of_its_own_side() {
        let steps = |counts: [f64; 2]| counts.map(|n| 1.0 + n * Format::F32.unit_roundoff());
        for function in [Function::Exp, Function::Exp2] {
            for size in (-149..-30).map(|exponent| libm::exp2(exponent.into())) {
                assert_eq!(extremes(function, 2.0, -size, 0.0), steps([-2.0, 0.0]), "{size:e}");
                assert_eq!(extremes(function, 2.0, size, 0.0), steps([-3.0, 4.0]), "{size:e}");
                assert_eq!(extremes(function, 0.5, size, 0.0), [1.0; 2], "{size:e}");
            }
        }
    }

    #[test]
    fn an_exact_result_takes_the_whole_error() {
        let around_one = [-4.0, 4.0].map(|n| 1.0 + n * Format::F32.unit_roundoff());
        assert_eq!(extremes(Function::Exp, 2.0, 0.0, 0.0), around_one);
        assert_eq!(extremes(Function::Exp2, 2.0, -3.0, 0.0), around_one.map(|y| y / 8.0));
        assert_eq!(extremes(Function::Log2, 2.0, 16.0, 0.0), around_one.map(|y| y * 4.0));
        assert_eq!(extremes(Function::Div, 2.0, -6.0, -3.0), around_one.map(|y| y * 2.0));
    }

    /// Each product here has under 53 bits, so the comparisons are exact.
    #[test]
    fn a_perturbed_quotient_is_the_furthest_within_its_error() {
        let mut random = Rng::with_seed(1);
        for _ in 0..20_000 {
            let [a, b] = [(); 2].map(|()| f64::from(f32::from_bits(random.u32(1..0x7f80_0000))));
            let (a, ulp) =
                (if random.bool() { a } else { -a }, [0.5, 2.0, 2.25][random.usize(..3)]);
            if (a / b).abs() > 1e38 {
                continue;
            }
            let allowed = ulp * Format::F32.ulp(a / b);
            let is_within = |y: f64| (y - allowed) * b <= a && a <= (y + allowed) * b;
            let [low, high] = extremes(Function::Div, ulp, a, b);
            let beyond = [(low as f32).next_down(), (high as f32).next_up()].map(f64::from);
            assert!(is_within(low) && is_within(high), "{a:e} / {b:e} within {ulp}");
            assert!(!beyond.into_iter().any(is_within), "{a:e} / {b:e} within {ulp}");
        }
    }

    #[test]
    fn special_results_are_not_perturbed() {
        let (inf, up) = (f64::INFINITY, Perturbation::Up);
        assert_eq!(apply(Function::Exp2, up, vec![-inf, inf]), [0.0, inf]);
        assert_eq!(apply(Function::Log2, up, vec![0.0, 1.0, inf]), [-inf, 0.0, inf]);
        assert_eq!(apply(Function::Exp2, Perturbation::Down, vec![-130.0]), [0.0]);
    }

    #[test]
    fn integers_wrap_and_conversions_saturate() {
        assert_eq!(combine(Function::Add, DType::I8, 100.0, 100.0), -56.0);
        let odd = f64::from(i32::MAX);
        assert_eq!(combine(Function::Mul, DType::I32, odd, odd), 1.0);
        assert_eq!([300.0, 2.5, f64::NAN].map(|x| rounded(DType::I8, x)), [127.0, 2.0, 0.0]);
    }

    #[test]
    fn max_and_min_keep_nan_and_order_the_zeros() {
        for function in [Function::Max, Function::Min] {
            assert!(combine(function, DType::F32, f64::NAN, 1.0).is_nan());
            assert!(combine(function, DType::F32, 1.0, f64::NAN).is_nan());
            let [one_way, other] =
                [(0.0, -0.0), (-0.0, 0.0)].map(|(a, b)| combine(function, DType::F32, a, b));
            assert_eq!(one_way.to_bits(), other.to_bits());
            assert_eq!(one_way.is_sign_negative(), function == Function::Min);
        }
    }
}
