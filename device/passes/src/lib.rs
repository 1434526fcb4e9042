//! The Cube-Vector passes of the Ascend compiler, on the IR of [`tileproof_hivm`].

pub mod plan;
mod refusal;

pub use refusal::{Refusal, RefusalKind};
