//! Outputs that a kernel could give without doing the operator's work.
//!
//! On some data a bound admits a *trivial* output: the running maximum or the input itself for a
//! scan, or zeros for a matmul. If that output is wrong, meeting the bound shows nothing, unless the
//! kernel's is clearly the better of the two.
//! These tests only ever withhold a pass, so they may work from the rounded reference.

use tileproof_tensor::{Format, Lines, Tensor};

use super::interval::{estimated, excess, is_inside};
use super::judge::share_of;

/// An output is clearly better than the trivial one if its largest error is at most this part of the
/// other's. A sound f32 tree reaches two thirds on equal inputs of 10^7, where ln 2 rounds to 1.
pub const CLEARLY_BETTER: f64 = 0.75;

/// A scan whose output is inside some bound, but is not correctly rounded.
pub struct ScanOutput<'a> {
    pub input: &'a Tensor,
    pub expected: &'a Tensor,
    pub actual: &'a Tensor,
    pub lines: Lines,
    pub format: Format,
}

impl ScanOutput<'_> {
    /// Whether a trivial output is wrong but meets the bound, and this output is no better. `bound`
    /// gives E from a step and the finite result there.
    pub fn is_trivial(&self, bound: impl Fn(usize, f64) -> f64) -> bool {
        let running_maximum = f64::max;
        // It matters where the running maximum is correctly rounded.
        let input_itself = |_, input| input;
        self.is_no_better_than(running_maximum, &bound)
            || self.is_no_better_than(input_itself, &bound)
    }

    /// Compares with the scan that has `merge` in place of log-add-exp. Ordinary data tells the two
    /// apart at its second element, which ends the search.
    fn is_no_better_than(
        &self,
        merge: impl Fn(f64, f64) -> f64,
        bound: impl Fn(usize, f64) -> f64,
    ) -> bool {
        let lines = self.lines;
        let mut worst_of_output = 0.0_f64;
        let mut worst_of_rival = 0.0_f64;
        for line in 0..lines.count {
            let mut merged = f64::NEG_INFINITY;
            for step in 0..lines.len {
                let position = lines.position(line, step);
                let before = merged;
                merged = merge(before, self.input.get(position));
                let rival = if lines.exclusive { before } else { merged };
                let y = self.expected.get(position);
                if !y.is_finite() {
                    continue;
                }
                let output_error = (self.actual.get(position) - y).abs();
                let rival_error = (rival - y).abs();
                // The second test rests on the rounded y, so alone it could clear the rival itself.
                if output_error < rival_error && !self.admits(rival, y, bound(step, y)) {
                    return false;
                }
                worst_of_output = worst_of_output.max(share_of(output_error, y));
                worst_of_rival = worst_of_rival.max(share_of(rival_error, y));
            }
        }
        worst_of_rival > 0.0 && worst_of_output > CLEARLY_BETTER * worst_of_rival
    }

    fn admits(&self, value: f64, y: f64, bound: f64) -> bool {
        is_inside(excess(estimated(y, self.format), value, self.format), bound)
    }
}

/// Whether an output is no better than zeros, given its largest error in the first `judged` elements.
pub fn is_no_better_than_zeros(expected: &Tensor, judged: usize, largest_error: f64) -> bool {
    // An infinite error that is inside a bound comes from the cast of a result that is far from zero.
    largest_error.is_finite()
        && (0..judged).all(|position| largest_error > CLEARLY_BETTER * expected.get(position).abs())
}
