//! The definition: interval arithmetic in MPFR, at a precision that doubles until it decides.
//!
//! It always does decide. A prefix with one finite element is exact. With more, the result is
//! irrational by the Lindemann–Weierstrass theorem, so it is neither a tie nor zero.

use std::cmp::Ordering::{self, Equal};

use rug::Float;
use rug::float::Round::{Down, Up};
use rug::ops::{AddAssignRound, DivAssignRound, MulAssignRound};
use tileproof_tensor::Format;

use crate::Value;
use crate::arithmetic::rounding::{agreed, round_float};

const FIRST_PRECISION: u32 = 128;

/// The results of one line. Each precision keeps its own prefix and reads each term once, so a
/// hard element never starts over.
pub struct Line<F> {
    term_at: F,
    format: Format,
    /// `prefixes[i]` has precision `FIRST_PRECISION << i`.
    prefixes: Vec<Prefix>,
}

impl<F: Fn(usize) -> f64> Line<F> {
    pub fn new(format: Format, term_at: F) -> Self {
        Self { term_at, format, prefixes: Vec::new() }
    }

    /// The result at `step`. Steps must not fall from one call to the next.
    pub fn value(&mut self, step: usize) -> Value {
        let mut level = 0;
        loop {
            if level == self.prefixes.len() {
                self.prefixes.push(Prefix::new(FIRST_PRECISION << level));
            }
            let prefix = &mut self.prefixes[level];
            while prefix.terms <= step {
                prefix.push((self.term_at)(prefix.terms));
            }
            if let Some(value) = prefix.decide(self.format) {
                return value;
            }
            level += 1;
        }
    }
}

/// `max + ln(1 + rest)`, with `rest` between `lower` and `upper`.
struct Prefix {
    terms: usize,
    max: f64,
    lower: Float,
    upper: Float,
    /// Encloses `ln(1 + lower)`. It is kept while masked terms leave `lower` as it is.
    log: Option<(Float, Float)>,
}

impl Prefix {
    fn new(precision: u32) -> Self {
        let zero = Float::new(precision);
        Self { terms: 0, max: f64::NEG_INFINITY, lower: zero.clone(), upper: zero, log: None }
    }

    fn push(&mut self, x: f64) {
        self.terms += 1;
        let leads = x > self.max || x.is_nan();
        if x.is_finite() && self.max.is_finite() {
            let (lower, upper) = decay(x.max(self.max), x.min(self.max), self.lower.prec());
            if leads || !lower.is_zero() {
                self.log = None;
            }
            for (rest, factor, round) in
                [(&mut self.lower, lower, Down), (&mut self.upper, upper, Up)]
            {
                if leads {
                    rest.add_assign_round(1, round);
                    rest.mul_assign_round(factor, round);
                } else {
                    rest.add_assign_round(factor, round);
                }
            }
        }
        if leads {
            // Adding zero turns -0 into +0.
            self.max = x + 0.0;
        }
    }

    fn decide(&mut self, format: Format) -> Option<Value> {
        if !self.max.is_finite() {
            return Some(Value::special(self.max));
        }
        let precision = self.lower.prec();
        let log = || enclosure(Float::with_val_round(precision, self.lower.ln_1p_ref(), Down));
        let (mut lower, mut upper) = self.log.get_or_insert_with(log).clone();
        // The logarithm is concave, so its tangent at the lower end bounds it at the upper end.
        let (mut rise, _) = Float::with_val_round(precision, &self.upper - &self.lower, Up);
        rise.div_assign_round(Float::with_val_round(precision, &self.lower + 1, Down).0, Up);
        upper.add_assign_round(rise, Up);

        lower.add_assign_round(self.max, Down);
        upper.add_assign_round(self.max, Up);
        agreed(round_float(&lower, Equal, format), round_float(&upper, Equal, format), &lower)
    }
}

/// Both ends of an enclosure of `exp(small - large)`.
fn decay(large: f64, small: f64, precision: u32) -> (Float, Float) {
    // Far below the smallest subnormal, a bound serves as well as a value, and stays within
    // MPFR's exponent range. It tightens with the precision.
    let negligible_bits = precision + 1200;
    if large - small > f64::from(negligible_bits) * 0.7 {
        return (Float::new(precision), Float::with_val(precision, 1) >> negligible_bits);
    }
    let mut exponent = Float::with_val(128, small);
    if exponent.add_assign_round(-large, Down) != Equal {
        // The difference of any two f64 fits in 2,099 bits.
        exponent = Float::with_val(2100, small) - large;
    }
    enclosure(Float::with_val_round(precision, exponent.exp_ref(), Down))
}

/// Both ends around a result that was rounded down.
fn enclosure((lower, side): (Float, Ordering)) -> (Float, Float) {
    let mut upper = lower.clone();
    if side != Equal {
        upper.next_up();
    }
    (lower, upper)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Each term takes almost all that is left of 1, so the sum closes in on 1 from below.
    fn closing_in_on_one(terms: usize) -> (Vec<f64>, Float) {
        let mut left = Float::with_val(4000, 1);
        let mut row = vec![-1.0];
        left -= Float::with_val(4000, -1).exp();
        while row.len() < terms {
            let x = left.clone().ln().to_f64_round(Down);
            left -= Float::with_val(4000, x).exp();
            row.push(x);
        }
        (row, (-left).ln_1p())
    }

    #[test]
    fn deep_cancellation_is_resolved_and_no_term_is_read_twice_at_one_precision() {
        for terms in [3, 12, 24, 40] {
            let (row, truth) = closing_in_on_one(terms);
            let reads = Cell::new(0);
            let mut line = Line::new(Format::F64, |step| {
                reads.set(reads.get() + 1);
                row[step]
            });
            let last = (0..terms).map(|step| line.value(step)).last().unwrap();
            assert_eq!(last.rounded.to_bits(), truth.to_f64().to_bits(), "{terms} terms");
            assert!(line.prefixes.len() > 1);
            assert!(reads.get() <= terms * line.prefixes.len());
        }
    }
}
