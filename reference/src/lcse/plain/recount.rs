//! Further tries at one result of a long line. Handing it to the general tiers costs several times the
//! whole scan, and the longer a line is, the likelier that some result of it lies near a tie.

use std::cmp::Ordering::Equal;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use rug::Float;
use tileproof_tensor::Format;

use super::kernels::{self, BLOCK, LEAST_SUM, RUNNING_ERROR, TOTAL_ERROR};
use super::patch::Strip;
use super::{Job, add_each};
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::DECAY_ERROR;
use crate::arithmetic::rounding::round_float;
use crate::arithmetic::two_to;
use crate::output::Output;

/// The second try has an exact logarithm. Most of a long line's sum is its `start`, which was totalled
/// more accurately than a running sum is. Theorem `refined_error`.
pub fn refined(sum: f64, start: f64, format: Format) -> Option<f64> {
    let error = TOTAL_ERROR + RUNNING_ERROR * (1.0 - start / sum).max(0.0) + two_to(-51);
    rounded_log(sum.into(), error, format)
}

/// The third try adds the terms again, in double-double, so that only their own error is left.
/// Theorem `recounted_error`.
pub struct Recount<'a, T: Output> {
    job: &'a Job<'a, T>,
    strip: Strip,
    piece_len: usize,
    /// For each piece, the total of each line. However many tries there are, none is computed twice.
    totals: Vec<OnceLock<Double>>,
}

impl<'a, T: Output> Recount<'a, T> {
    pub fn new(job: &'a Job<'a, T>, strip: Strip, piece_len: usize) -> Self {
        let totals = vec![OnceLock::new(); job.terms.lines.len / piece_len * strip.width];
        Self { job, strip, piece_len, totals }
    }

    /// No input of the line up to this step may be NaN or above the range.
    pub fn result(&self, line: usize, step: usize) -> Option<f64> {
        let (len, lane) = (self.piece_len, line - self.strip.first_line);
        let total = |piece: usize| {
            let known = &self.totals[piece * self.strip.width + lane];
            *known.get_or_init(|| self.total(line, piece * len..(piece + 1) * len))
        };
        let earlier: Vec<_> = (0..step / len).into_par_iter().map(total).collect();
        let own = self.total(line, step / len * len..step + 1);
        let sum = earlier.into_iter().fold(own, |sum, total| sum + total);
        (sum.high >= LEAST_SUM).then(|| rounded_log(sum, DECAY_ERROR, T::FORMAT))?
    }

    fn total(&self, line: usize, steps: Range<usize>) -> Double {
        let mut sums = [Double::default(); BLOCK];
        self.job.options.simd.run(
            #[inline(always)]
            || {
                for first in steps.clone().step_by(BLOCK) {
                    let (mut inputs, mut terms) = ([f64::NEG_INFINITY; BLOCK], [0.0; BLOCK]);
                    let len = BLOCK.min(steps.end - first);
                    self.job.terms.copy(line, first, inputs[..len].iter_mut());
                    kernels::terms(&inputs, &mut terms);
                    add_each(&mut sums, &terms);
                }
            },
        );
        sums.into_iter().fold(Double::default(), |sum, lane| sum + lane)
    }
}

/// The rounding of every number within `error` of `ln(sum)`, if they have just one.
fn rounded_log(sum: Double, error: f64, format: Format) -> Option<f64> {
    // The roundings at 128 bits are far inside the slack of the errors.
    let log = (Float::with_val(128, sum.high) + sum.low).ln();
    let [lower, upper] =
        [-error, error].map(|side| round_float(&(log.clone() + side), Equal, format));
    (lower.to_bits() == upper.to_bits()).then_some(lower)
}

#[cfg(test)]
mod tests {
    use tileproof_tensor::{Lines, Scan, Tensor};

    use super::super::super::{Terms, logcumsumexp};
    use super::*;
    use crate::Options;
    use crate::arithmetic::U;
    use crate::output::filled;

    /// How many inputs lead up to the tie.
    const BEFORE: usize = 70_003;

    /// A line in which the result after [`BEFORE`] inputs is `offset` from a tie, and that result.
    fn near_a_tie(offset: f64) -> (Vec<f32>, f32) {
        let exp = |x: f64| Float::with_val(200, x).exp();
        let mut line: Vec<f32> = (3..BEFORE).map(|i| (i as f64).powi(2).sin() as f32).collect();
        let sum = line.iter().fold(Float::new(200), |sum, &x| sum + exp(x.into()));
        let below = sum.clone().ln().to_f32().next_up();
        let tie = f64::from(below).midpoint(below.next_up().into());
        let mut gap = exp(tie) * exp(offset) - sum;
        for share in [0.999, 0.999, 1.0] {
            line.push((gap.to_f64() * share).ln() as f32);
            gap -= exp(line[line.len() - 1].into());
        }
        line.extend([1.0; 500]);
        (line, if offset < 0.0 { below } else { below.next_up() })
    }

    #[test]
    fn a_recount_decides_only_what_is_beyond_its_error() {
        for (offset, is_decided) in [(-15.0, true), (15.0, true), (-0.1, false), (0.1, false)] {
            let (line, expected) = near_a_tie(offset * U);
            for (width, reverse, exclusive) in
                [(1, false, false), (1, true, true), (3, true, false)]
            {
                // The line is the last of the lanes.
                let place =
                    |step| if reverse { line.len() - 1 - step } else { step } * width + width - 1;
                let mut values = vec![0.5; line.len() * width];
                line.iter().enumerate().for_each(|(step, &x)| values[place(step)] = x);
                let shape = [line.len(), width];
                let scan = Scan::along(0).reverse(reverse).exclusive(exclusive);
                let (lines, options) = (Lines::new(&shape, scan).unwrap(), Options::default());
                let terms = Terms { values: &values, lines };
                filled::<f32>(&shape, |cells| {
                    let job = Job { terms, cells, options: &options, observer: None };
                    let leftovers = super::super::scan(&job, 0..width, true);
                    let is_left = leftovers.iter().any(|left| left.line == width - 1);
                    assert_eq!(is_left, !is_decided, "{offset} {scan:?} {leftovers:?}");
                })
                .unwrap();
                let input = Tensor::new(&shape, values).unwrap();
                let output = logcumsumexp(&input, scan, &options, None).unwrap();
                let step = BEFORE - 1 + usize::from(exclusive);
                assert_eq!(output.get(place(step)), f64::from(expected), "{offset} {scan:?}");
            }
        }
    }
}
