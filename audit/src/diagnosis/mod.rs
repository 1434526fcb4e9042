//! Explanations of a failed audit.
//!
//! Each one is a hypothesis about the kernel, and is named only if it accounts for the whole
//! output, for every violation, or for a sample of the violations by far more than chance would. A
//! diagnosis never changes a verdict, so its models are plain `f64` and need no proof.

mod accuracy;
mod carry;
mod common;
pub mod forms;
pub mod gradient;
pub mod matmul;
mod model;
mod period;
mod range;
mod restart;
pub mod rows;
mod samples;
pub mod scan;
mod special;
pub mod swiglu;

use rayon::prelude::*;
use tileproof_bounds::Arithmetic;
use tileproof_report::{Grade, Report};
use tileproof_tensor::{Format, Real, Shape, Tensor, with_real};

use crate::AuditOptions;
use crate::violations::Violations;

/// What a failed audit leaves behind. There is at least one violation.
pub struct Evidence<'a> {
    pub report: &'a Report,
    pub expected: &'a Tensor,
    pub actual: &'a Tensor,
    pub violations: &'a Violations,
    pub format: Format,
    pub options: &'a AuditOptions,
}

impl Evidence<'_> {
    /// The judged elements are the first this many.
    fn judged(&self) -> usize {
        self.report.judged as usize
    }

    /// Whether `test(expected, actual)` holds for every judged element. It should have no branch.
    fn all_pairs(&self, test: impl Fn(f64, f64) -> bool + Sync) -> bool {
        const CHUNK: usize = 1 << 12;
        let simd = self.options.reference.0.simd;
        with_real!(self.format, T => {
            let [expected, actual] = [self.expected, self.actual]
                .map(|tensor| tensor.values::<T>().unwrap_or_default()[..self.judged()].par_chunks(CHUNK));
            expected.zip(actual).all(|(expected, actual)| {
                let pairs = expected.iter().zip(actual);
                simd.run(
                    #[inline(always)]
                    || pairs.fold(true, |all, (y, actual)| all & test(y.widen(), actual.widen())),
                )
            })
        })
    }

    /// The index of a row-major position, as reports print it.
    fn index(&self, position: usize) -> String {
        Shape(&Shape(self.actual.shape()).unravel(position)).to_string()
    }

    /// The row-major position of an index.
    fn position(&self, index: &[usize]) -> usize {
        index.iter().zip(self.actual.shape()).fold(0, |position, (i, extent)| position * extent + i)
    }

    /// The audit's arithmetic in another type, with the default accuracy if its own is too coarse.
    fn arithmetic(&self, format: Format) -> Arithmetic {
        Arithmetic::new(format, self.options.exp_ulp, self.options.log_ulp)
            .or_else(|_| Arithmetic::new(format, 2.0, 2.0))
            .unwrap_or_else(|error| unreachable!("2 ULP suits every type: {error}"))
    }

    /// The compute type, but no finer than f32, which leaves room for a model's own error.
    fn model_format(&self) -> Format {
        self.report.compute.format().filter(|&format| format != Format::F64).unwrap_or(Format::F32)
    }

    /// Whether some element is outside the bound of `grade`.
    fn breaks(&self, grade: Grade) -> bool {
        self.report.grades.iter().any(|outcome| outcome.grade == grade && outcome.violations > 0)
    }

    fn is_16_bit(&self) -> bool {
        self.format.dtype().size() == 2
    }
}
