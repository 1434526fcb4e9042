//! Audits: each element of an output against its own bound around the exact result.
//!
//! The reference streams its results through a [`judge::Judge`], so an audit stores one more
//! output and one bit per element. Nothing in a report depends on the number of threads.

mod bulk;
mod diagnosis;
mod gmm;
mod interval;
mod judge;
mod lcse;
mod measures;
mod options;
mod tally;
mod tree_bounds;
mod trivial;
mod verdict;
mod violations;

pub use gmm::audit_grouped_matmul;
pub(crate) use gmm::audit_matmul;
pub(crate) use judge::is_too_wide;
pub use lcse::audit_logcumsumexp;
pub(crate) use lcse::{OwnBound, audit_scan};
pub use options::AuditOptions;
pub(crate) use verdict::UNPUBLISHED;
