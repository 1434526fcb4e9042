//! Audits: each element of an output against its own bound around the exact result.
//!
//! The reference streams its results through a `Judge`, so an audit stores one more
//! output and one bit per element. Nothing in a report depends on the number of threads.

mod bulk;
pub mod campaign;
mod diagnosis;
mod factors;
mod gmm;
mod interval;
mod judge;
mod lcse;
mod line_bounds;
mod measures;
mod names;
pub mod operator;
mod options;
mod output;
mod reference;
mod tally;
mod trivial;
mod verdict;
mod violations;

pub use gmm::{audit_grouped_matmul, audit_matmul};
pub use lcse::{OwnBound, audit_logcumsumexp, audit_scan};
pub use options::AuditOptions;
pub use reference::{ReferenceOptions, grouped_matmul, logcumsumexp};
pub use verdict::UNPUBLISHED;
