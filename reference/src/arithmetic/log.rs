//! `ln(1 + x)` for `0 ≤ x < 2^52`, in `f64` and in double-double, and `ln x` in `f64`.

use std::f64::consts::SQRT_2;

use super::double::Double;
use super::exp::Powers;
use super::{LN_2, U, each, horner_each, two_to};

/// The relative error of [`ln_1p`] and [`ln`]. Theorems `ln_1p_error` and `ln_error`.
/// For `ln_1p`, x must be zero or at least 2^-900.
pub const LOG_ERROR: f64 = 8.0 * U;

/// The error of [`double_ln_1p`] is this share of its first guess, and [`TABLE_ERROR`] more unless
/// that guess is below [`TABLE_START`]. Theorem `double_ln_1p_error`.
pub const DOUBLE_LOG_ERROR: f64 = two_to(-94);
pub const TABLE_ERROR: f64 = two_to(-99);
pub const TABLE_START: f64 = two_to(-14);
/// The absolute error of [`short_ln_1p`]. Theorem `short_ln_1p_error`.
pub const SHORT_LOG_ERROR: f64 = 1.25 * two_to(-78);

/// 2/(2n + 1): the series of `2·atanh(q)/q` in q².
pub const ATANH_SERIES: [f64; 10] = {
    let (mut table, mut n) = ([0.0; 10], 0);
    while n < table.len() {
        table[n] = 2.0 / (2 * n + 1) as f64;
        n += 1;
    }
    table
};

/// `k·ln 2 + 2·atanh(q)`, where `1 + x = 2^k · (1 + q)/(1 - q)` and `|q| ≤ 0.172`.
///
/// q has three roundings, and `1 + x` is not one of them. The series is then within a relative
/// 5.5u, and is never larger than the result. The constant adds 0.7u and the last step u.
#[inline(always)]
pub fn ln_1p<const N: usize>(x: [f64; N]) -> [f64; N] {
    let binades: [(f64, f64); N] = each!(N, i => binade(x[i].mul_add(SQRT_2, SQRT_2)));
    let q: [f64; N] = each!(N, i => (x[i] + (1.0 - binades[i].1)) / (x[i] + (1.0 + binades[i].1)));
    // Some processors are very slow to square a number into an underflow.
    from_quotient(binades, q, each!(N, i => if q[i].abs() < two_to(-100) { 0.0 } else { q[i] }))
}

/// The same for `x` itself, from 2^-1000 to 2^1000. Here q has two roundings.
#[inline(always)]
pub fn ln<const N: usize>(x: [f64; N]) -> [f64; N] {
    let binades: [(f64, f64); N] = each!(N, i => binade(x[i] * SQRT_2));
    let q = each!(N, i => (x[i] - binades[i].1) / (x[i] + binades[i].1));
    from_quotient(binades, q, q)
}

/// k and 2^k, for the greatest such power that is not above `x`.
#[inline(always)]
fn binade(x: f64) -> (f64, f64) {
    let biased_k = x.to_bits() >> 52;
    let k = f64::from_bits(two_to(52).to_bits() | biased_k) - (two_to(52) + 1023.0);
    (k, f64::from_bits(biased_k << 52))
}

/// `kept` is q, or 0 where q is so small that the series is 2 either way.
#[inline(always)]
fn from_quotient<const N: usize>(
    binades: [(f64, f64); N],
    q: [f64; N],
    kept: [f64; N],
) -> [f64; N] {
    let series = horner_each::<_, N>(&ATANH_SERIES, each!(N, i => kept[i] * kept[i]));
    each!(N, i => binades[i].0.mul_add(LN_2[0], q[i] * series[i]))
}

/// `ln(1 + x)` by one Newton step from [`ln_1p`], and a bound on its absolute error.
///
/// With g the first guess, the result is `g + ln(1 + t)` for `t = (1 + x)·exp(-g) - 1`, and
/// `|t| < 2^-44`. If `g < 2^-14` the table power is exactly 1, so every error in t is relative to
/// g. Otherwise t also has an absolute error, under [`TABLE_ERROR`].
#[inline(always)]
pub fn double_ln_1p<const N: usize>(x: [Double; N], powers: &Powers) -> [(Double, f64); N] {
    let guess = ln_1p::<N>(each!(N, i => x[i].high));
    let (power, excess) = powers.split::<N>(each!(N, i => guess[i].into()));
    let mut coarse: [Double; N] = each!(N, i => power[i].add_cancelling(Double::from(-1.0)));
    coarse = each!(N, i => coarse[i].add_cancelling(x[i] * power[i]));
    let mut t: [Double; N] = each!(N, i => coarse[i] * excess[i]);
    t = each!(N, i => excess[i] + t[i]);
    t = each!(N, i => coarse[i].add_cancelling(t[i]));
    each!(N, i => {
        let (guess, Double { high, low }) = (guess[i], t[i]);
        let log = Double::from(guess) + Double { high, low: (-0.5 * high).mul_add(high, low) };
        let table_error = if guess < TABLE_START { 0.0 } else { TABLE_ERROR };
        (log, guess.mul_add(DOUBLE_LOG_ERROR, table_error))
    })
}

/// The same step with [`Powers::short_decay`], beside whose error t² is nothing.
#[inline(always)]
pub fn short_ln_1p<const N: usize>(x: [Double; N], powers: &Powers) -> [Double; N] {
    let guess = ln_1p::<N>(each!(N, i => x[i].high));
    let inverse = powers.short_decay::<N>(each!(N, i => guess[i].into()));
    let near_one: [Double; N] = each!(N, i => (x[i] + 1.0.into()) * inverse[i]);
    each!(N, i => Double::sum(guess[i], (near_one[i].high - 1.0) + near_one[i].low))
}

#[cfg(test)]
mod tests {
    use super::super::exp::POWERS;
    use super::super::testing::{exact, relative_error, samples};
    use super::*;

    fn arguments() -> impl Iterator<Item = f64> {
        let binade_edges = (0..50).map(|k| two_to(k) * SQRT_2 - 1.0);
        let around_edges = binade_edges.flat_map(|x| [x.next_down(), x, x.next_up()]);
        samples(1e-261, 1.0).chain(samples(1e-6, 4e15)).chain(around_edges)
    }

    #[test]
    fn each_precision_keeps_its_error_bound() {
        for x in arguments() {
            let truth = exact(x.into()).ln_1p();
            assert!(relative_error(ln_1p([x])[0].into(), &truth) <= LOG_ERROR, "{x:e}");

            let x = Double::sum(x, x * U / 3.0);
            let [(log, bound)] = double_ln_1p([x], &POWERS);
            assert!((exact(log) - exact(x).ln_1p()).abs() <= bound, "{x:?}");
            let [log] = short_ln_1p([x], &POWERS);
            assert!((exact(log) - exact(x).ln_1p()).abs() <= SHORT_LOG_ERROR, "{x:?}");
        }
    }

    #[test]
    fn the_plain_logarithm_keeps_its_error_bound() {
        let edges =
            (-1000..1000).map(|k| two_to(k) * SQRT_2).flat_map(|x| [x.next_down(), x, x.next_up()]);
        for x in
            samples(1e-150, 1.0).chain(samples(0.5, 2.0)).chain(samples(1.0, 1e300)).chain(edges)
        {
            assert!(relative_error(ln([x])[0].into(), &exact(x.into()).ln()) <= LOG_ERROR, "{x:e}");
        }
    }

    #[test]
    fn zero_is_exact() {
        assert_eq!(ln_1p([0.0])[0].to_bits(), 0);
        assert_eq!(double_ln_1p([0.0.into()], &POWERS), [(0.0.into(), 0.0)]);
        assert_eq!(short_ln_1p([0.0.into()], &POWERS), [0.0.into()]);
    }
}
