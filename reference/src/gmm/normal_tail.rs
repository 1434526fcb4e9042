//! The upper tail of the standard normal distribution, with a certified polynomial.
//!
//! The tail is φ(a)·M(a), where the Mills ratio M solves M′ = aM − 1. For a stand-in P with the
//! residual ρ = P′ − aP + 1, the difference P − M is `−∫ ρ(s)·exp((a² − s²)/2) ds` over s > a,
//! and the same integral without ρ is M. So the relative error of P is at most the largest |ρ|.
//! With t = 4/(4 + a) and P = t·Q(2t − 1), ρ is a polynomial, and a test bounds it exactly.

use crate::arithmetic::exp::decay;
use crate::arithmetic::{horner, single};

pub const PIVOT: f64 = 4.0;

/// 1/√(2π), correctly rounded.
pub const DENSITY_AT_ZERO: f64 = 0.398_942_280_401_432_7;

/// Q, lowest degree first, from `scripts/fit_normal_tail.py`.
pub const MILLS: [f64; 20] = [
    0.47330476582710274,
    0.3809427277048001,
    0.24260238872002204,
    0.11688524076118896,
    0.037847940486939236,
    0.004725112513815381,
    -0.0021805727477019906,
    -0.0010219623138715789,
    8.355458087708772e-05,
    0.0001448103016574456,
    -1.172049945109308e-06,
    -2.2005581410942086e-05,
    3.9539187571451006e-07,
    3.681155767635808e-06,
    -3.170008736472156e-07,
    -6.126292008517331e-07,
    9.908013145799971e-08,
    8.287450742332813e-08,
    -1.363068173329079e-08,
    -6.129498800110145e-09,
];

/// The shorter Q for `f32`, from the same script.
pub const SINGLE_MILLS: [f32; 10] = [
    0.47330475,
    0.3809426,
    0.24260312,
    0.1168883,
    0.037844133,
    0.0047066896,
    -0.0021737658,
    -0.0009781548,
    7.8824254e-05,
    9.762569e-05,
];

/// The probability above each size a, for `0 ≤ a ≤ 34`.
///
/// Relative errors, besides that of the exponent: 2^-43 = 1,024u from Q itself, and under 300u
/// from evaluating it, since Q ≥ 1/4 and its coefficients' sizes add up to 1.26.
#[inline(always)]
pub fn normal_tails(sizes: &[f64], tails: &mut [f64]) {
    for (t, &a) in tails.iter_mut().zip(sizes) {
        *t = PIVOT / (PIVOT + a);
    }
    for t in &mut *tails {
        *t *= horner(&MILLS, t.mul_add(2.0, -1.0));
    }
    for (mills, &a) in tails.iter_mut().zip(sizes) {
        *mills = DENSITY_AT_ZERO * *mills * decay((0.5 * a * a).into());
    }
}

/// The same times [`single::LIFT`], for `0 ≤ a ≤ 13.75`.
///
/// Relative errors in v = 2^-24, besides those of the exponential: 4v from Q itself; 6.4v from the
/// two roundings in t, as `|d ln M/d ln t| ≤ 3.2`; 0.5v from 2t − 1, which is exact if t ≥ 1/4; 4v
/// from Horner's rule, as `Σ (i + 1)·|qᵢ·sⁱ| ≤ 4·Q(s)` for `-0.55 ≤ s ≤ 1`; 4v from the three
/// products and the constant. That is under 20v.
#[inline(always)]
pub fn lifted_normal_tails(sizes: &[f32], tails: &mut [f32]) {
    for (t, &a) in tails.iter_mut().zip(sizes) {
        *t = PIVOT as f32 / (PIVOT as f32 + a);
    }
    for t in &mut *tails {
        *t *= single::horner(&SINGLE_MILLS, t.mul_add(2.0, -1.0));
    }
    for (mills, &a) in tails.iter_mut().zip(sizes) {
        *mills = DENSITY_AT_ZERO as f32 * *mills * single::lifted_decay(0.5 * a * a);
    }
}

#[cfg(test)]
mod tests {
    use rug::Float;

    use super::*;
    use crate::arithmetic::two_to;

    /// A series in Chebyshev polynomials of s = 2t − 1. Every operation below is exact: it only
    /// adds, and multiplies by small dyadic numbers.
    type Series = Vec<Float>;

    fn constant(value: f64) -> Series {
        (0..MILLS.len() + 3)
            .map(|i| Float::with_val(512, if i == 0 { value } else { 0.0 }))
            .collect()
    }

    fn plus(a: Series, factor: f64, b: &Series) -> Series {
        a.into_iter().zip(b).map(|(a, b)| a + b.clone() * factor).collect()
    }

    fn times_s(series: &Series) -> Series {
        let mut product = constant(0.0);
        for (degree, term) in series.iter().enumerate().filter(|(_, term)| !term.is_zero()) {
            product[degree + 1] += term.clone() / 2;
            product[degree.abs_diff(1)] += term.clone() / 2;
        }
        product
    }

    fn times_t(series: &Series) -> Series {
        plus(plus(constant(0.0), 0.5, series), 0.5, &times_s(series))
    }

    /// A bound on |ρ| for all a ≥ 0, with ρ = 1 − 4(1 − t)Q − t²(Q + 2t·Q′)/4.
    fn residual_bound(coefficients: &[f64]) -> Float {
        let (mut q, mut slope) = (constant(0.0), constant(0.0));
        for &coefficient in coefficients.iter().rev() {
            slope = plus(times_s(&slope), 1.0, &q);
            q = plus(times_s(&q), 1.0, &constant(coefficient));
        }
        let drift = plus(q.clone(), -1.0, &times_t(&q));
        let descent = times_t(&times_t(&plus(q, 2.0, &times_t(&slope))));
        let residual = plus(plus(constant(1.0), -PIVOT, &drift), -1.0 / PIVOT, &descent);
        residual.into_iter().fold(Float::new(512), |sum, term| sum + term.abs())
    }

    #[test]
    fn the_polynomial_is_within_its_bound_everywhere() {
        assert!(residual_bound(&MILLS) < two_to(-43));
        let mut damaged = MILLS;
        damaged[7] += 1e-12;
        assert!(residual_bound(&damaged) > two_to(-43));
    }

    #[test]
    fn the_shorter_polynomial_is_within_its_bound_everywhere() {
        assert!(residual_bound(&SINGLE_MILLS.map(f64::from)) < 4.0 * single::V);
    }
}
