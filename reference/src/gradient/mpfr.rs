//! The definition.
//!
//! Terms may cancel exactly. A result that is then zero is settled once its enclosure underflows.
//! One that stays around a tie at [`MOST_PRECISION`] is left to [`tie`].

use std::collections::BTreeMap;

use rug::{Float, Rational};
use tileproof_tensor::{Format, interrupt};

use super::tie::{self, Element};
use crate::Value;
use crate::enclosure::{Enclosure, WHOLE_RANGE, precisions};

/// It spans the range of `f64` twice.
pub const MOST_PRECISION: u32 = 4096;

/// The result at this step lies too near a tie to be rounded.
pub struct TooNear(pub usize);

/// A prefix sum of `exp(x - max)`, as `count + rest·exp(second - max)`.
#[derive(Clone)]
struct Prefix {
    max: f64,
    /// How many inputs are the maximum.
    count: u64,
    /// The largest input below the maximum, or -inf.
    second: f64,
    rest: Enclosure,
    /// The whole sum.
    sum: Enclosure,
}

struct Line<'a> {
    x: &'a [f64],
    g: &'a [f64],
    prefixes: Vec<Prefix>,
    precision: u32,
}

/// Decides the values that are NaN. The operands are as the double-double tier takes them.
pub fn finish(x: &[f64], g: &[f64], format: Format, values: &mut [Value]) -> Result<(), TooNear> {
    for precision in precisions() {
        let Some(first) = values.iter().position(|value| value.rounded.is_nan()) else { break };
        let line = Line::new(x, g, precision);
        let mut total = line.number(0.0);
        let mut tails = BTreeMap::new();
        for step in (first..x.len()).rev() {
            interrupt::poll();
            let prefix = &line.prefixes[step];
            if let Some(next) = line.prefixes.get(step + 1).filter(|next| next.max > prefix.max) {
                let shifted = &total * &line.exp(prefix.max, next.max);
                tails.insert(step + 1, std::mem::replace(&mut total, shifted));
            }
            total = &total + &(&line.number(g[step]) / &prefix.sum);
            if !values[step].rounded.is_nan() {
                continue;
            }
            let result = &total * &line.exp(x[step], prefix.max);
            let decided = (result.round_unsigned(format))
                .or_else(|| line.beside_fraction(step)?.round_unsigned(format));
            if let Some(value) = decided {
                values[step] = value;
            } else if precision >= MOST_PRECISION {
                let element = Element { x, g, step, tails: &tails };
                values[step] = line.beside_tie(element, &result, format).ok_or(TooNear(step))?;
            }
        }
    }
    Ok(())
}

impl<'a> Line<'a> {
    fn new(x: &'a [f64], g: &'a [f64], precision: u32) -> Self {
        let mut line = Self { x, g, prefixes: Vec::with_capacity(x.len()), precision };
        let none = f64::NEG_INFINITY;
        let mut prefix = Prefix {
            max: x[0],
            count: 0,
            second: none,
            rest: line.number(0.0),
            sum: line.number(0.0),
        };
        // exp(second - max).
        let mut gap = line.number(0.0);
        for &x in x {
            interrupt::poll();
            if x > prefix.max {
                prefix = Prefix {
                    max: x,
                    count: 1,
                    second: prefix.max,
                    rest: prefix.sum.clone(),
                    ..prefix
                };
                gap = line.exp(prefix.second, x);
            } else if x == prefix.max {
                prefix.count += 1;
            } else if x > prefix.second {
                prefix.rest = &(&prefix.rest * &line.exp(prefix.second, x)) + &line.number(1.0);
                prefix.second = x;
                gap = line.exp(x, prefix.max);
            } else if x > none {
                prefix.rest = &prefix.rest + &line.exp(x, prefix.second);
            }
            prefix.sum = &(&prefix.rest * &gap) + &Enclosure::of(prefix.count, precision);
            line.prefixes.push(prefix.clone());
        }
        line
    }

    fn number(&self, value: f64) -> Enclosure {
        Enclosure::of(value, self.precision)
    }

    /// `exp(a - b)`.
    fn exp(&self, a: f64, b: f64) -> Enclosure {
        Enclosure::difference(a, b, self.precision).exp()
    }

    /// Rounds a `result` that is very narrow around a tie.
    fn beside_tie(&self, element: Element, result: &Enclosure, format: Format) -> Option<Value> {
        let tie = result.tie()?;
        let side = tie::side(element, &tie)?;
        let faint = self.exp(f64::MIN, 0.0);
        let nudge = &faint * &self.number(f64::from(side as i8));
        (&Enclosure::of(&tie, self.precision) + &nudge).round_unsigned(format)
    }

    /// The result for an input that is the running maximum, as an exact fraction plus a remainder.
    ///
    /// While it stays the maximum, a term is `g/count - g·r/(count·sum)`, where r is the sum's
    /// rest. The fraction is often a tie, and masks make the remainder too faint for any precision.
    /// So the remainder is summed in units of its largest exp, which keeps its sign.
    fn beside_fraction(&self, step: usize) -> Option<Enclosure> {
        let own = Some(self.x[step]).filter(|&own| own == self.prefixes[step].max)?;
        let terms =
            || self.prefixes[step..].iter().zip(&self.g[step..]).filter(|(_, g)| **g != 0.0);
        let exponent = |prefix: &Prefix| {
            let below = if prefix.max == own { prefix.second } else { own };
            Float::with_val(WHOLE_RANGE + 2, below) - prefix.max
        };
        // Exponents rise while the input is the maximum, and fall from then on.
        let leading = terms().take_while(|(prefix, _)| prefix.max == own).count();
        let candidates = terms().skip(leading.saturating_sub(1)).take(2);
        let unit =
            candidates.map(|(prefix, _)| exponent(prefix)).reduce(|most, next| most.max(&next))?;

        let mut fraction = Rational::new();
        let mut remainder = self.number(0.0);
        for (prefix, &g) in terms() {
            interrupt::poll();
            let exponent = exponent(prefix);
            if prefix.max == own {
                fraction += Rational::from_f64(g)? / prefix.count;
            }
            if exponent.is_infinite() {
                continue;
            }
            let exponent = exponent - &unit;
            let factor = Enclosure::of(&exponent, self.precision).exp();
            let term = &(&factor * &self.number(g)) / &prefix.sum;
            if prefix.max == own {
                remainder = &remainder
                    - &(&(&term * &prefix.rest) / &Enclosure::of(prefix.count, self.precision));
            } else if exponent < -f64::from(WHOLE_RANGE + self.precision) {
                // It bounds this term and all the later ones.
                let most =
                    &self.number(f64::MAX) * &Enclosure::of(self.x.len() + 1, self.precision);
                remainder = &remainder + &(&most * &factor).and_smaller();
                break;
            } else {
                remainder = &remainder + &term;
            }
        }
        let remainder = &remainder * &Enclosure::of(&unit, self.precision).exp();
        Some(&Enclosure::of(&fraction, self.precision) + &remainder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arithmetic::rounding::round_float;

    /// Holds the first several powers of exp(-3000), which is about 2^-4328.
    const BRUTE_FORCE: u32 = 40_000;

    #[test]
    fn results_beside_a_tie_round_as_with_ten_times_the_bits() {
        let inputs = [0.0, 0.0, -3000.0, -3000.0, 1.0, 3000.0, f64::NEG_INFINITY];
        let exps = inputs.map(|x| Float::with_val(BRUTE_FORCE, x).exp());
        let mut random = fastrand::Rng::with_seed(1);
        let mut beside = 0;
        for _ in 0..3000 {
            let mut chosen = vec![0];
            chosen.extend((0..random.usize(2..5)).map(|_| random.usize(..inputs.len())));
            let x: Vec<_> = chosen.iter().map(|&at| inputs[at]).collect();
            let mut g: Vec<_> = x.iter().map(|_| f64::from(random.i8(-2..=2))).collect();
            // Here the odd numbers are the ties of bf16.
            g[0] += 300.0;

            let mut prefix = Float::new(BRUTE_FORCE);
            let mut exact = Float::new(BRUTE_FORCE);
            for (&at, &g) in chosen.iter().zip(&g) {
                prefix += &exps[at];
                exact += Float::with_val(BRUTE_FORCE, g / &prefix);
            }
            exact.set_prec(BRUTE_FORCE - 64);
            let expected = round_float(&exact, std::cmp::Ordering::Equal, Format::BF16);
            beside += usize::from(Format::BF16.round(exact.to_f64()) != expected);

            let mut values = vec![Value::special(f64::NAN); x.len()];
            assert!(finish(&x, &g, Format::BF16, &mut values).is_ok(), "{x:?} {g:?}");
            assert_eq!(values[0].rounded, expected, "{x:?} {g:?}");
        }
        assert!(beside > 100, "{beside}");
    }
}
