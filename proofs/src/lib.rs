//! Per-element error bounds for classes of algorithm, before the final rounding to the output
//! type. `docs/bounds.md` derives each one on paper; none is machine-checked.
//!
//! Nothing here shares code with the references, or with any kernel that it judges.

mod arithmetic;
mod matmul;
mod scan;

pub use arithmetic::{Arithmetic, UnusableAccuracy};
pub use matmul::{EpilogueBound, Scaled};
pub use scan::{ScanBound, ScanOrder};
