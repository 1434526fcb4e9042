//! What can be said of every execution: error bounds.
//!
//! A bound limits the error of one element before the final rounding to the output type.
//! Each one names its theorem in `theories/bounds`, and `docs/bounds.md` lists the hypotheses.
//! Nothing here shares code with the references, or logic with any kernel that it judges.

mod arithmetic;
mod cells;
mod depth;
mod gradient;
mod matmul;
mod mlu;
mod products;
mod requantise;
mod rows;
#[cfg(test)]
mod samples;
mod scan;

pub use arithmetic::{Arithmetic, UnusableAccuracy, growth};
pub use depth::{Depth, measure_depths};
pub use gradient::GradientBound;
pub use matmul::{EpilogueBound, Scaled};
pub use mlu::LaunchBound;
pub use products::{BlockBound, BlockSizes, ProductBound};
pub use requantise::RowQuantisation;
pub use rows::RowBound;
pub use scan::{ScanBound, ScanOrder};
