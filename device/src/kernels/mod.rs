//! Our own kernels: the scan on the MLU, and the grouped matmul on Ascend.

pub mod ascend;
#[doc(hidden)]
pub mod faults;
pub mod mlu;
