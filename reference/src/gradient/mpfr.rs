//! The definition.
//!
//! Terms may cancel exactly. A result that is then zero is settled once its enclosure underflows.
//! One that stays around a tie at [`MOST_PRECISION`] is taken to be that tie.

use rug::{Float, Rational};
use tileproof_tensor::{Format, interrupt};

use crate::Value;
use crate::enclosure::{Enclosure, WHOLE_RANGE, precisions};

/// It spans the range of `f64` twice.
const MOST_PRECISION: u32 = 4096;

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
pub fn finish(x: &[f64], g: &[f64], format: Format, values: &mut [Value]) {
    for precision in precisions() {
        let Some(first) = values.iter().position(|value| value.rounded.is_nan()) else { return };
        let line = Line::new(x, g, precision);
        let mut total = line.number(0.0);
        for step in (first..x.len()).rev() {
            interrupt::poll();
            let prefix = &line.prefixes[step];
            if let Some(next) = line.prefixes.get(step + 1).filter(|next| next.max > prefix.max) {
                total = &total * &line.exp(prefix.max, next.max);
            }
            total = &total + &(&line.number(g[step]) / &prefix.sum);
            if !values[step].rounded.is_nan() {
                continue;
            }
            let result = &total * &line.exp(x[step], prefix.max);
            let decided = (result.round_unsigned(format))
                .or_else(|| line.beside_fraction(step)?.round_unsigned(format))
                .or_else(|| (precision >= MOST_PRECISION).then(|| result.round_as_tie(format)));
            values[step] = decided.unwrap_or(values[step]);
        }
    }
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
