//! What can be said of every execution: error bounds.
//!
//! A bound limits the error of one element before the final rounding to the output type.
//! Each one names its theorem in `theories/bounds`, and `docs/bounds.md` lists the hypotheses.
//! Nothing here shares code with the references, or logic with any kernel that it judges.

mod arithmetic;
mod cells;
mod depth;
mod matmul;
mod mlu;
#[cfg(test)]
mod samples;
mod scan;

pub use arithmetic::{Arithmetic, UnusableAccuracy};
pub use depth::{Depth, measure_depths};
pub use matmul::{EpilogueBound, Scaled};
pub use mlu::LaunchBound;
pub use scan::{ScanBound, ScanOrder};
