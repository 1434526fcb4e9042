//! Tells whether an accelerator kernel's output is right, whether it fits its memories, and
//! whether it can race or hang, with no accelerator.
//!
//! [`kernel`] builds, executes, checks and times a kernel of your own, and [`mlu`] and [`ascend`]
//! have ours. [`source`] checks BANG C and Ascend C as written, [`hivm`] checks and runs what the Ascend
//! compiler emits, and [`plan`] packs buffers into a memory.
//!
//! A reference gives the exact result, rounded once. An audit gives each element of a kernel's
//! output its own error bound around the exact result, and explains a failure where it can.
//!
//! ```
//! use tileproof::{AuditOptions, Scan, Tensor, Verdict, audit_logcumsumexp};
//!
//! let input = Tensor::from(vec![1.0_f32, 2.0, 3.0, 4.0]);
//! let shifted_by_one = Tensor::from(vec![f32::NEG_INFINITY, 1.0, 2.3132617, 3.407606]);
//! let report =
//!     audit_logcumsumexp(&input, &shifted_by_one, Scan::default(), &AuditOptions::default())?;
//! assert_eq!(report.verdict, Verdict::Fail);
//! assert!(report.diagnosis[0].contains("off by one"));
//! # Ok::<(), tileproof::InputError>(())
//! ```
//!
//! # Stability
//!
//! What these pages show is stable. Hidden items and the `tileproof-*` crates serve the command
//! line and the tests, and may change in any release, as may the wording of messages and modelled
//! times. Options and reports may gain fields, so start from `default()` and assign. The only
//! other crates in the interface are `half` 2, for [`struct@f16`] and [`bf16`], and `serde` 1.

pub mod ascend;
#[doc(hidden)]
pub mod cli;
pub mod hivm;
pub mod kernel;
mod launch;
pub mod mlu;
pub mod plan;
mod refusal;
pub mod source;

pub use launch::{RunOptions, Tuned, Tuning};
#[doc(hidden)]
pub use tileproof_audit::campaign;
pub use tileproof_audit::operator::{
    audit_log_softmax, audit_logcumsumexp_backward, audit_logsumexp, audit_softmax, log_softmax,
    logcumsumexp_backward, logsumexp, softmax,
};
pub use tileproof_audit::{
    AuditOptions, ReferenceOptions, audit_grouped_matmul, audit_logcumsumexp, grouped_matmul,
    logcumsumexp,
};
pub use tileproof_reference::gmm::{MatmulReference, Overflow};
pub use tileproof_report::{
    Bucket, Doubt, Grade, GradeOutcome, JudgedElement, LaunchReport, Measures, Provenance, Report,
    RunReport, Verdict,
};
pub use tileproof_tensor::{
    Activation, DType, Element, GroupListType, GroupedMatmul, InputError, Operand, Scan, Tensor,
    TensorError, UnknownName, WeightFormat, bf16, f16,
};

/// GroupedMatmul as `torch_npu` is called, and an expert's SwiGLU projection.
pub mod npu {
    pub use tileproof_audit::operator::{
        SwigluOutputs, audit_npu_grouped_matmul, audit_swiglu_matmul, npu_grouped_matmul,
        swiglu_matmul,
    };
    pub use tileproof_tensor::forms::{Form, NpuMatmul, SwigluMatmul};
}

/// Reading and writing tensor files, named as on the command line.
///
/// ```
/// use tileproof::Tensor;
/// use tileproof::file::{Destination, Source};
///
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// let scale = Tensor::from(vec![0.5_f32, 2.0]);
/// Destination::parse(folder.join("layer.safetensors:scale"))?.write(&scale)?;
/// assert_eq!(Source::parse(folder.join("layer.safetensors:scale"))?.read()?, scale);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod file {
    pub use tileproof_tensor::file::{Destination, FileError, Source};
}

/// The manual's Rust, as doctests.
#[cfg(doctest)]
#[doc = include_str!("../docs/checker.md")]
struct Manual;
