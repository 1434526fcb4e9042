//! `ln(1 + x)` for `0 ≤ x < 2^52`, in `f64` and in double-double.

use std::f64::consts::SQRT_2;

use super::double::Double;
use super::exp::Powers;
use super::{LN_2, U, horner, two_to};

/// The relative error of [`ln_1p`].
pub const LN_1P_ERROR: f64 = 8.0 * U;

/// 2/(2n + 1): the series of `2·atanh(q)/q` in q².
const ATANH_SERIES: [f64; 10] = {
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
pub fn ln_1p(x: f64) -> f64 {
    let biased_k = x.mul_add(SQRT_2, SQRT_2).to_bits() >> 52;
    let power = f64::from_bits(biased_k << 52);
    let k = f64::from_bits(two_to(52).to_bits() | biased_k) - (two_to(52) + 1023.0);
    let q = (x + (1.0 - power)) / (x + (1.0 + power));
    k.mul_add(LN_2[0], q * horner(&ATANH_SERIES, q * q))
}

/// `ln(1 + x)` by one Newton step from [`ln_1p`], and a bound on its absolute error.
///
/// With g the first guess, the result is `g + ln(1 + t)` for `t = (1 + x)·exp(-g) - 1`, and
/// `|t| < 2^-44`. If `g < 2^-14` the table power is exactly 1, so every error in t is relative to
/// g. Otherwise t also has an absolute error, under 2^-100.
#[inline(always)]
pub fn double_ln_1p(x: Double, powers: &Powers) -> (Double, f64) {
    let guess = ln_1p(x.high);
    let (power, excess) = powers.split(guess.into());
    let coarse = power.add_cancelling(Double::from(-1.0)).add_cancelling(x * power);
    let t = coarse.add_cancelling(excess + coarse * excess);
    let log =
        Double::from(guess) + Double { high: t.high, low: (-0.5 * t.high).mul_add(t.high, t.low) };
    let table_error = if guess < two_to(-14) { 0.0 } else { two_to(-99) };
    (log, guess.mul_add(two_to(-94), table_error))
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
    fn both_precisions_keep_their_error_bounds() {
        for x in arguments() {
            let truth = exact(x.into()).ln_1p();
            assert!(relative_error(ln_1p(x).into(), &truth) <= LN_1P_ERROR, "{x:e}");

            let x = Double::sum(x, x * U / 3.0);
            let (log, bound) = double_ln_1p(x, &POWERS);
            assert!((exact(log) - exact(x).ln_1p()).abs() <= bound, "{x:?}");
        }
    }

    #[test]
    fn zero_is_exact() {
        assert_eq!(ln_1p(0.0).to_bits(), 0);
        assert_eq!(double_ln_1p(0.0.into(), &POWERS), (0.0.into(), 0.0));
    }
}
