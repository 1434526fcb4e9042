//! Accelerator launches as programs, and what can be done with one: execute it or time it.
//!
//! Nothing here knows the right answer of an operator, and nothing here has run on a device.

pub mod ascend;
#[doc(hidden)]
pub mod faults;
pub mod machine;
pub mod mlu;
pub mod program;
pub mod target;
pub mod timing;
