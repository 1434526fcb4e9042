//! Correctly rounded references: each result is the exact mathematical value, rounded once to
//! nearest-even.
//!
//! Every tier encloses the exact value and accepts a result only if both ends round alike. The
//! MPFR tier is the definition. The faster tiers in front of it change the cost and nothing else.

mod arithmetic;
mod enclosure;
mod exact;
pub mod forms;
pub mod gmm;
pub mod gradient;
pub mod lcse;
mod lines;
mod output;
#[cfg(test)]
mod proved;
pub mod rows;

use std::fmt;
use std::sync::Arc;

pub use tileproof_tensor::simd::Simd;

pub use self::exact::{Detail, Exact};

/// How to compute a reference. No setting changes a result.
#[derive(Clone, Default)]
pub struct Options {
    /// Skip the fast tiers.
    pub mpfr_only: bool,
    /// The instruction set of the fast tiers.
    pub simd: Simd,
    /// Called from any thread with each count of newly finished elements.
    pub progress: Option<Progress>,
}

/// Receives counts of finished elements.
pub type Progress = Arc<dyn Fn(u64) + Send + Sync>;

impl Options {
    fn report(&self, elements: usize) {
        tileproof_tensor::interrupt::poll();
        if let Some(progress) = &self.progress {
            progress(elements as u64);
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("Options");
        options.field("mpfr_only", &self.mpfr_only).field("simd", &self.simd);
        options.finish_non_exhaustive()
    }
}

/// One result, with an estimate of the exact value behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    /// The exact value, rounded once to the output format.
    pub rounded: f64,
    /// The leading part of the estimate. It is finite whenever the exact value is.
    pub high: f64,
    /// The rest of the estimate; zero from a tier that works in plain `f64`.
    pub low: f64,
}

impl Value {
    /// A value that every format holds: a zero, an infinity or NaN.
    #[inline(always)]
    fn special(value: f64) -> Self {
        let value = if value.is_nan() { f64::NAN } else { value };
        Self { rounded: value, high: value, low: 0.0 }
    }
}
