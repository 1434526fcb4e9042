//! The Cube-Vector passes of the Ascend compiler, on the IR of [`tileproof_hivm`].
//!
//! Each [`Pass`] keeps what a module computes, or refuses it. None shares logic with the evaluator, which
//! is what tests that.

mod analysis;
mod bind_workspace;
mod builder;
mod core_types;
mod flags;
mod host_functions;
mod inline_fixpipe;
mod insert_load_store;
mod insert_workspace;
mod moves;
mod normalize_matmul;
mod pass;
pub mod plan;
mod refusal;
mod share_scalars;
mod split;
mod sweep;
mod sync;
mod tile_batch_matmul;

pub use flags::parse_flags;
pub use pass::{MAX_OPS, Pass, Passed};
pub use refusal::{Refusal, RefusalKind};
