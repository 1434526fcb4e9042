//! `logsumexp`, `softmax` and `log_softmax`: the three uses of a line's sum of `exp(x)`.
//!
//! A masked input, -inf, adds nothing: its softmax is 0 and its log-softmax -inf. A line with a NaN
//! is NaN throughout. The logsumexp of a line with +inf is +inf, and of a line with no term -inf;
//! the other two have no value there, and are NaN. A result of exactly zero is +0.

mod across;
mod double;
mod mpfr;
mod plain;

use tileproof_tensor::{Format, InputError, Lines, Real, Scan, Tensor, with_real};

use crate::lines::{Job, Results, check, in_line_order};
use crate::{Detail, Exact, Options, Value};

/// What is made of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// `ln Σ exp(x)`: one result for the line.
    LogSumExp,
    /// `exp(x) / Σ exp(x)`.
    Softmax,
    /// `x - ln Σ exp(x)`.
    LogSoftmax,
}

/// An operator on the lines of one tensor.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    /// The operator.
    pub reduction: Reduction,
    /// Its operand.
    pub input: &'a Tensor,
    /// The lines of the input.
    pub lines: Lines,
    /// The type of the input and of the output.
    pub format: Format,
    /// The shape of the output.
    pub shape: Vec<usize>,
}

impl<'a> Rows<'a> {
    /// With `keepdim`, a logsumexp keeps the dimension, with an extent of 1.
    pub fn new(
        reduction: Reduction,
        input: &'a Tensor,
        dim: isize,
        keepdim: bool,
    ) -> Result<Self, InputError> {
        let (lines, format) = check(input, Scan::along(dim))?;
        let mut shape = input.shape().to_vec();
        if reduction == Reduction::LogSumExp && !shape.is_empty() {
            shape.splice(lines.dim..=lines.dim, keepdim.then_some(1));
        }
        Ok(Self { reduction, input, lines, format, shape })
    }

    /// The lines of the output, which have the numbers of the input's.
    pub fn output_lines(&self) -> Lines {
        match self.reduction {
            Reduction::LogSumExp => {
                Lines { count: self.shape.iter().product(), len: 1, stride: 1, ..self.lines }
            }
            Reduction::Softmax | Reduction::LogSoftmax => self.lines,
        }
    }

    /// The correctly rounded output.
    pub fn evaluate(&self, detail: Detail, options: &Options) -> Result<Exact, InputError> {
        let len = self.lines.len;
        let is_plain =
            detail == Detail::Rounded && !options.mpfr_only && self.format != Format::F64;
        if is_plain && self.lines.stride >= across::FEWEST_LINES && !self.input.is_empty() {
            return with_real!(self.format, T => self.evaluate_across::<T>(options));
        }
        let job =
            Job { lines: self.output_lines(), shape: &self.shape, input_len: len, detail, options };
        with_real!(self.format, T => {
            let values = in_line_order::<T>(self.input, &self.lines)?;
            job.run(|scratch, line, results| self.evaluate_line(&values[line * len..][..len], results, scratch, options))
        })
    }

    fn evaluate_line<T: Real>(
        &self,
        x: &[T],
        mut results: Results<T>,
        scratch: &mut Scratch,
        options: &Options,
    ) {
        let reduction = self.reduction;
        let may_be_plain =
            !options.mpfr_only && !results.wants_estimates() && T::FORMAT != Format::F64;
        let (max, is_done) = options.simd.run(
            #[inline(always)]
            || match may_be_plain {
                true => plain::attempt(reduction, x, &mut scratch.terms, results.rounded),
                false => (plain::maximum(x), false),
            },
        );
        if is_done {
            return;
        }
        if !max.is_finite() {
            return results.fill(Value::special(if reduction == Reduction::LogSumExp {
                max
            } else {
                f64::NAN
            }));
        }
        if !may_be_plain {
            results.rounded.fill(T::nan());
        }
        if !options.mpfr_only {
            options.simd.run(
                #[inline(always)]
                || double::attempt(reduction, x, max, scratch, &mut results),
            );
        }
        mpfr::finish(reduction, x, max, &mut results);
    }
}

/// The two parts of each term of a line.
#[derive(Default)]
struct Scratch {
    terms: Vec<f64>,
    lows: Vec<f64>,
}
