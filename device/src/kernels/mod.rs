//! Our own kernels: the scan on the MLU, and the grouped matmul on Ascend.

pub mod ascend;
#[cfg(feature = "testing")]
pub mod faults;
pub mod mlu;
