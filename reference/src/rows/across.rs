//! The `f64` tier for lines that lie side by side. Vectors run across the lines, so nothing is transposed.

use rayon::prelude::*;
use tileproof_tensor::{InputError, Real};

use super::plain::{LANE_TERMS, ends, log_probability, probability, settle, term};
use super::{Reduction, Rows, Scratch};
use crate::arithmetic::double::Double;
use crate::exact::{SharedRows, room};
use crate::lines::Results;
use crate::{Exact, Options};

/// Fewer lines side by side would leave the vectors empty.
pub const FEWEST_LINES: usize = 16;
const WIDTH: usize = 128;

/// Neighbouring lines.
struct Panel<'a, T> {
    /// From the first element of the first line on.
    values: &'a [T],
    stride: usize,
    len: usize,
    width: usize,
}

impl Rows<'_> {
    /// The input is not empty.
    pub(super) fn evaluate_across<T: Real>(&self, options: &Options) -> Result<Exact, InputError> {
        let [len, stride] = [self.lines.len, self.lines.stride];
        let values = self.input.values::<T>().unwrap_or_default();
        let mut rounded = room::<T>(&self.shape)?;
        let output = SharedRows::new(&mut rounded, stride);
        let output_len = self.output_lines().len;
        let panels = stride.div_ceil(WIDTH);
        (0..self.lines.count / stride * panels).into_par_iter().for_each_init(
            Scratch::default,
            |scratch, task| {
                let [outer, first] = [task / panels, task % panels * WIDTH];
                let panel = Panel {
                    values: &values[outer * len * stride + first..],
                    stride,
                    len,
                    width: WIDTH.min(stride - first),
                };
                let store = |step: usize, line: usize, results: &[T]| {
                    output.store(outer * output_len + step, first + line, results.iter().copied());
                };
                let doubts = options.simd.run(
                    #[inline(always)]
                    || panel.attempt(self.reduction, &store),
                );
                for line in (0..panel.width).filter(|&line| doubts[line]) {
                    let x: Vec<_> = (0..len).map(|step| panel.row(step)[line]).collect();
                    let mut results = vec![T::nan(); output_len];
                    self.evaluate_line(&x, Results::rounded(&mut results), scratch, options);
                    results
                        .chunks(1)
                        .enumerate()
                        .for_each(|(step, result)| store(step, line, result));
                }
                options.report(panel.width * output_len);
            },
        );
        Ok(Exact::new(&self.shape, rounded, Vec::new()))
    }
}

impl<T: Real> Panel<'_, T> {
    #[inline(always)]
    fn row(&self, step: usize) -> &[T] {
        &self.values[step * self.stride..][..self.width]
    }

    /// Stores the results of each step, and returns which lines have one that is in doubt.
    #[inline(always)]
    fn attempt(&self, reduction: Reduction, store: &dyn Fn(usize, usize, &[T])) -> [bool; WIDTH] {
        let mut maxima = [f64::NEG_INFINITY; WIDTH];
        for step in 0..self.len {
            for (max, x) in maxima.iter_mut().zip(self.row(step)) {
                let x = x.widen();
                *max = if (x > *max) | x.is_nan() { x } else { *max };
            }
        }
        let mut doubts = maxima.map(|max| !max.is_finite());
        let totals = self.totals(&maxima);
        let [mut least, mut most] = [[0.0; WIDTH]; 2];
        for line in 0..self.width {
            [least[line], most[line]] = ends(reduction, maxima[line], totals[line].high);
        }
        let mut results = [T::nan(); WIDTH];
        for step in 0..if reduction == Reduction::LogSumExp { 1 } else { self.len } {
            let lines = (0..WIDTH).zip(self.row(step));
            match reduction {
                Reduction::LogSumExp => {
                    for (i, _) in lines {
                        results[i] = settle([least[i], most[i]]);
                    }
                }
                Reduction::Softmax => {
                    for (i, x) in lines {
                        results[i] = probability(term(x.widen(), maxima[i]), [least[i], most[i]]);
                    }
                }
                Reduction::LogSoftmax => {
                    for (i, &x) in lines {
                        results[i] = log_probability(x, maxima[i], [least[i], most[i]]);
                    }
                }
            }
            doubts.iter_mut().zip(&results).for_each(|(doubt, result)| *doubt |= result.is_nan());
            store(step, 0, &results[..self.width]);
        }
        doubts
    }

    #[inline(always)]
    fn totals(&self, maxima: &[f64; WIDTH]) -> [Double; WIDTH] {
        let mut totals = [Double::default(); WIDTH];
        for first in (0..self.len).step_by(LANE_TERMS) {
            let mut sums = [0.0; WIDTH];
            for step in first..self.len.min(first + LANE_TERMS) {
                for ((sum, x), &max) in sums.iter_mut().zip(self.row(step)).zip(maxima) {
                    *sum += term(x.widen(), max);
                }
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total = *total + sum.into();
            }
        }
        totals
    }
}
