//! Number formats, shapes, weight layouts and tensor files: the vocabulary that references,
//! bounds and audits share. Nothing here evaluates an operator.

mod activation;
mod dtype;
pub mod file;
mod format;
pub mod forms;
mod groups;
pub mod interrupt;
mod layout;
mod matmul;
mod names;
mod operand;
mod packed_scale;
mod scan;
pub mod simd;
mod storage;
mod tensor;

pub use activation::Activation;
pub use dtype::DType;
pub use format::{Format, Real};
pub use groups::{Group, GroupListError, GroupListType};
pub use half::{bf16, f16};
pub use layout::{WeightFormat, WeightLayout};
pub use matmul::{CheckedMatmul, GroupedMatmul};
pub use names::UnknownName;
pub use operand::{InputError, Operand};
pub use packed_scale::pack_scale;
pub use scan::{Lines, Scan, ScanError};
pub use storage::{Loan, zeroed};
pub use tensor::{Element, Shape, Tensor, TensorError};
