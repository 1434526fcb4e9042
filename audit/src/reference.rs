//! The correctly rounded references.

use std::sync::Arc;

use tileproof_reference::gmm::MatmulReference;
use tileproof_reference::{Options, gmm, lcse};
use tileproof_tensor::{CheckedMatmul, GroupedMatmul, InputError, Scan, Tensor};

/// How to compute a reference. No setting changes a result.
///
/// Work runs on the current [rayon](https://docs.rs/rayon) thread pool.
#[derive(Clone, Debug, Default)]
pub struct ReferenceOptions(pub(crate) Options);

impl ReferenceOptions {
    /// Forces the choices that the reference otherwise makes for itself, such as its SIMD level.
    #[doc(hidden)]
    pub fn forcing(options: Options) -> Self {
        Self(options)
    }

    /// Skips the fast paths, and computes every element with MPFR.
    #[must_use]
    pub fn mpfr_only(self, mpfr_only: bool) -> Self {
        Self(Options { mpfr_only, ..self.0 })
    }

    /// Calls `advance`, from any thread, with each count of newly finished elements.
    #[must_use]
    pub fn progress(self, advance: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self(Options { progress: Some(Arc::new(advance)), ..self.0 })
    }
}

/// `ln(cumsum(exp(input)))`, correctly rounded to the input's type.
///
/// ```
/// # use tileproof_audit::{ReferenceOptions, logcumsumexp};
/// # use tileproof_tensor::{Scan, Tensor};
/// let input = Tensor::from(vec![0.0, -210.0]);
/// let output = logcumsumexp(&input, Scan::default(), &ReferenceOptions::default())?;
/// assert_eq!(output.values::<f64>().unwrap(), [0.0, 6.282880511239462e-92]);
/// # Ok::<(), tileproof_tensor::InputError>(())
/// ```
///
/// # Errors
/// If the input holds integers, or lacks the scan's dimension.
pub fn logcumsumexp(
    input: &Tensor,
    scan: Scan,
    options: &ReferenceOptions,
) -> Result<Tensor, InputError> {
    lcse::logcumsumexp(input, scan, &options.0, None)
}

/// A quantised grouped matmul, correctly rounded to its output type.
///
/// ```
/// # use tileproof_audit::{ReferenceOptions, grouped_matmul};
/// # use tileproof_tensor::{Activation, GroupedMatmul, Tensor};
/// let x = Tensor::new(&[2, 2], vec![1_i8, 2, 3, 4])?;
/// let weight = Tensor::new(&[2, 2, 1], vec![1_i8, 1, 10, -10])?;
/// let (counts, scale) = (Tensor::from(vec![1_i64, 1]), Tensor::new(&[2, 1], vec![0.5_f32; 2])?);
/// let mut matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
/// matmul.activation = Activation::None;
/// let output = grouped_matmul(&matmul, &ReferenceOptions::default())?.output;
/// assert_eq!([output.get(0), output.get(1)], [1.5, -5.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the operands' shapes or types disagree, or the group list is invalid.
pub fn grouped_matmul(
    matmul: &GroupedMatmul,
    options: &ReferenceOptions,
) -> Result<MatmulReference, InputError> {
    gmm::product(&CheckedMatmul::new(matmul)?, &options.0)
}
