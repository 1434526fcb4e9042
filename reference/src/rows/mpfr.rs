//! The definition. It ends, since a result is rational only if all its terms are equal, and then a
//! tie is exact.

use tileproof_tensor::{Real, interrupt};

use super::Reduction;
use crate::Value;
use crate::enclosure::{Enclosure, refine};
use crate::lines::Results;

/// Decides the results that are NaN. `max` is finite.
pub fn finish<T: Real>(reduction: Reduction, x: &[T], max: f64, results: &mut Results<T>) {
    let mut pending: Vec<_> =
        (0..results.rounded.len()).filter(|&step| results.rounded[step].is_nan()).collect();
    if pending.is_empty() {
        return;
    }
    refine(|precision| {
        let rest = rest(x, max, precision);
        let sum = &rest + &Enclosure::of(1.0, precision);
        let log = rest.ln_1p();
        pending.retain(|&step| {
            interrupt::poll();
            let below = Enclosure::difference(x[step].widen(), max, precision);
            let value = match reduction {
                Reduction::LogSumExp => (&log + &Enclosure::of(max, precision)).round(T::FORMAT),
                Reduction::Softmax => (&below.exp() / &sum).round(T::FORMAT),
                Reduction::LogSoftmax if x[step].is_infinite() => {
                    Some(Value::special(f64::NEG_INFINITY))
                }
                Reduction::LogSoftmax => (&below - &log).round(T::FORMAT),
            };
            value.inspect(|&value| results.set(step, value)).is_none()
        });
        pending.is_empty().then_some(())
    });
}

/// The sum of `exp(x - max)` over all inputs but one maximum.
fn rest<T: Real>(x: &[T], max: f64, precision: u32) -> Enclosure {
    let top = x.iter().position(|x| x.widen() == max);
    let others = x.iter().enumerate().filter(|&(step, x)| Some(step) != top && x.is_finite());
    let others = others.map(|(_, x)| x.widen());
    let second = others.clone().fold(f64::NEG_INFINITY, f64::max);
    // Such a term needs no exp of its own.
    let is_faint = |x: &f64| second - x > f64::from(precision + 1);
    let term = |x| Enclosure::difference(x, max, precision).exp();
    let mut rest = Enclosure::of(0.0, precision);
    for x in others.clone().filter(|x| !is_faint(x)) {
        interrupt::poll();
        rest = &rest + &term(x);
    }
    let faint = others.filter(is_faint).count();
    if faint == 0 {
        return rest;
    }
    let most = &term(second) * &Enclosure::of(-f64::from(precision), precision).exp();
    &rest + &(&most * &Enclosure::of(faint, precision)).and_below()
}
