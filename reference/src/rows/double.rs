//! The double-double tier. It leaves NaN where it cannot decide.
//!
//! The sum is `1 + rest`, where `rest` leaves out one maximum, so that its logarithm keeps its
//! relative accuracy.

use tileproof_tensor::{Format, Real};

use super::{Reduction, Scratch};
use crate::Value;
use crate::arithmetic::U;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{DOUBLE_DECAY_ERROR, FAR, FAR_TERM, POWERS};
use crate::arithmetic::log::double_ln_1p;
use crate::arithmetic::rounding::decide;
use crate::lines::Results;

const LANES: usize = 8;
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
    let mut far = 0_u64;
    for ((high, low), x) in terms.iter_mut().zip(lows.iter_mut()).zip(x) {
        let distance = Double::sum(max, -x.widen());
        let is_near = distance.high < FAR;
        let [term] = powers.decay([if is_near { distance } else { Double::default() }]);
        Double { high: *high, low: *low } = if is_near { term } else { Double::default() };
        far += u64::from(!is_near & x.is_finite());
    }
    let top = x.iter().position(|x| x.widen() == max).unwrap_or_default();
    terms[top] = 0.0;
    let rest = sum(terms, lows);
    terms[top] = 1.0;
    let in_rest = DOUBLE_DECAY_ERROR + 4.0 * U * U * (x.len() + 4 * LANES) as f64;
    let dropped = far as f64 * FAR_TERM;

    if reduction == Reduction::Softmax {
        let inverse = (rest + 1.0.into()).reciprocal();
        let share = in_rest + 2.0 * DOUBLE_DECAY_ERROR + dropped;
        let vanished = if T::FORMAT == Format::F64 { VANISHED } else { FAR };
        for (step, x) in x.iter().enumerate() {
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
    let mut lanes = [Double::default(); LANES];
    for (highs, lows) in highs.chunks(LANES).zip(lows.chunks(LANES)) {
        for ((lane, &high), &low) in lanes.iter_mut().zip(highs).zip(lows) {
            *lane = *lane + Double { high, low };
        }
    }
    lanes.into_iter().fold(Double::default(), |total, lane| total + lane)
}
