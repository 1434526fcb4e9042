//! Which side of a tie a gradient lies on, where no precision shows it.
//!
//! The distance from the tie is `Σ g[j]/s[j] - tie·exp(-x[i])` times a positive number, with s the
//! prefix sums of `exp(x)`. Over one denominator, its sign is that of an [`ExpSum`].

use std::cmp::Ordering;
use std::collections::BTreeMap;

use rug::Rational;
use tileproof_tensor::interrupt;

use super::exp_sum::ExpSum;
use super::mpfr::MOST_PRECISION;
use crate::enclosure::Enclosure;

/// The terms that each sum keeps, in turn.
const WIDTHS: [usize; 4] = [4, 16, 256, 4096];
/// The products of terms that an attempt may take, beyond those that the least width needs.
const MOST_PRODUCTS: usize = 1 << 20;

/// One result of a line.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub x: &'a [f64],
    pub g: &'a [f64],
    pub step: usize,
    /// At each later step k where the maximum rises, `exp(x[k])·Σ over j ≥ k of g[j]/s[j]`.
    pub tails: &'a BTreeMap<usize, Enclosure>,
}

/// The order of the result against `tie`, unless that takes too many terms.
pub fn side(element: Element, tie: &Rational) -> Option<Ordering> {
    WIDTHS.into_iter().find_map(|width| attempt(element, tie, width))
}

fn attempt(element: Element, tie: &Rational, width: usize) -> Option<Ordering> {
    let Element { x, g, step, tails } = element;
    let mut products_left = MOST_PRODUCTS + 2 * WIDTHS[0].pow(2) * x.len();
    let mut numerator = ExpSum::term(-tie.clone(), -Rational::from_f64(x[step])?);
    let mut denominator = ExpSum::term(1.into(), 0.into());
    let mut prefix = ExpSum::default();

    // The results over a run of -inf share their prefix sum.
    let mut end = 0;
    for run in x.chunk_by(|_, next| next.is_infinite()) {
        interrupt::poll();
        let start = end;
        end += run.len();
        let input = Rational::from_f64(run[0])?;
        // If the terms that cancel have been passed, the others need not be exact.
        if let Some(tail) = tails.get(&start) {
            let tail = ExpSum::enclosed_term(tail, -input.clone()).times(&denominator);
            let sign = numerator.clone().plus(tail).sign(128);
            if sign.is_some() {
                return sign;
            }
        }
        prefix = prefix.plus(ExpSum::term(1.into(), input)).leading(width);

        let gradients = g[start.max(step).min(end)..end].iter().map(|&g| Rational::from_f64(g));
        let gradient = gradients.sum::<Option<Rational>>()?;
        if gradient.is_zero() {
            continue;
        }
        let products = prefix.len() * (numerator.len() + denominator.len());
        products_left = products_left.checked_sub(products)?;
        let term = ExpSum::term(gradient, 0.into()).times(&denominator);
        numerator = numerator.times(&prefix).plus(term).leading(width);
        denominator = denominator.times(&prefix).leading(width);
    }
    numerator.sign(MOST_PRECISION)
}
