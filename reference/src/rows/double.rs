//! The double-double tier. It takes the results that are NaN, and leaves so those that it cannot decide.
//!
//! The sum is `1 + rest`, where `rest` leaves out one maximum, so that its logarithm keeps its
//! relative accuracy.

use tileproof_tensor::{Format, Real};

use super::{Reduction, Scratch};
use crate::Value;
use crate::arithmetic::U;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{DOUBLE_DECAY_ERROR, FAR, FAR_TERM, POWERS, SHORT_DECAY_ERROR};
use crate::arithmetic::log::double_ln_1p;
use crate::arithmetic::rounding::decide;
use crate::lines::Results;

const LANES: usize = 32;
/// From this distance on, a probability is zero even in `f64`.
const VANISHED: f64 = 746.0;

/// `max` is finite.
#[inline(always)]
pub fn attempt<T: Real>(
    reduction: Reduction,
    x: &[T],
    max: f64,
    scratch: &mut Scratch,
    results: &mut Results<T>,
) {
    let Scratch { terms, lows } = scratch;
    terms.resize(x.len(), 0.0);
    lows.resize(x.len(), 0.0);
    let powers = &*POWERS;
    let is_narrow = T::FORMAT != Format::F64;
    for ((high, low), x) in terms.iter_mut().zip(lows.iter_mut()).zip(x) {
        let distance = Double::sum(max, -x.widen());
        let is_near = distance.high < FAR;
        let kept = |part: f64| if is_near { part } else { 0.0 };
        let distance = [Double { high: kept(distance.high), low: kept(distance.low) }];
        let [term] = if is_narrow { powers.short_decay(distance) } else { powers.decay(distance) };
        *high = kept(term.high);
        *low = kept(term.low);
    }
    let far = x.iter().zip(terms.iter()).fold(0_u64, |far, (x, &term)| {
        far + u64::from((term == 0.0) & (x.widen() > f64::NEG_INFINITY))
    });
    let in_term = if is_narrow { SHORT_DECAY_ERROR } else { DOUBLE_DECAY_ERROR };
    let top = x.iter().position(|x| x.widen() == max).unwrap_or_default();
    terms[top] = 0.0;
    let rest = sum(terms, lows);
    terms[top] = 1.0;
    let in_rest = in_term + 4.0 * U * U * (x.len() + 4 * LANES) as f64;
    let dropped = far as f64 * FAR_TERM;

    if reduction == Reduction::Softmax {
        let inverse = (rest + 1.0.into()).reciprocal();
        let share = in_rest + 2.0 * in_term + dropped;
        let vanished = if T::FORMAT == Format::F64 { VANISHED } else { FAR };
        for (step, x) in x.iter().enumerate() {
            if !results.rounded[step].is_nan() {
                continue;
            }
            let y = Double { high: terms[step], low: lows[step] } * inverse;
            let value = decide(y, y.high * share, T::FORMAT);
            let is_lost = (y.high == 0.0) & (max - x.widen() < vanished);
            results.set(step, if is_lost { Value::special(f64::NAN) } else { value });
        }
        return;
    }
    let [(log, in_log)] = double_ln_1p([rest], powers);
    let error = in_log + 2.0 * in_rest * log.high + dropped;
    if reduction == Reduction::LogSumExp {
        return results.set(0, offset(max.into(), log, error, T::FORMAT));
    }
    for (step, x) in x.iter().enumerate() {
        if !results.rounded[step].is_nan() {
            continue;
        }
        let value = offset(Double::sum(x.widen(), -max), log.scaled(-1.0), error, T::FORMAT);
        results.set(step, if x.is_finite() { value } else { Value::special(f64::NEG_INFINITY) });
    }
}

/// `base + log`, where only `log` has an error. A tiny one keeps its sign beside a base that is a
/// tie.
#[inline(always)]
fn offset(base: Double, log: Double, error: f64, format: Format) -> Value {
    let leading = Double::sum(base.high, log.high);
    let rest = base.low + log.low;
    let in_sums = 2.0 * U * (leading.low.abs() + rest.abs());
    // Adding zero turns -0 into +0.
    decide(Double { high: leading.high + 0.0, low: leading.low + rest }, error + in_sums, format)
}

#[inline(always)]
fn sum(highs: &[f64], lows: &[f64]) -> Double {
    let (high_rows, high_rest) = highs.as_chunks::<LANES>();
    let (low_rows, low_rest) = lows.as_chunks::<LANES>();
    let [mut high, mut low] = [[0.0; LANES]; 2];
    for (highs, lows) in high_rows.iter().zip(low_rows) {
        for i in 0..LANES {
            let sum =
                Double { high: high[i], low: low[i] } + Double { high: highs[i], low: lows[i] };
            high[i] = sum.high;
            low[i] = sum.low;
        }
    }
    let lanes = high.iter().zip(&low).filter(|_| !high_rows.is_empty());
    let mut total = Double::default();
    for (&high, &low) in lanes.chain(high_rest.iter().zip(low_rest)) {
        total = total + Double { high, low };
    }
    total
}
