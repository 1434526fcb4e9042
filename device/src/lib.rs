//! Accelerator launches as programs, and what can be done with one: execute it or time it.
//!
//! Nothing here knows the right answer of an operator, and nothing here has run on a device.

pub mod kernels;
pub mod machine;
pub mod program;
pub mod session;
pub mod timing;
