//! The operators, behind one trait and in one registry.
//!
//! The command line, Python, campaigns and folders of cases know an operator only through these. To
//! add one, write its reference and its bound, join them in a module here, and add a line to the
//! registry.
//!
//! This module serves the command line and the Python package, and may change in any release.

mod dequantise;
pub(crate) mod gradient;
mod npu;
mod rows;
mod scan;
mod signature;
mod swiglu;

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use tileproof_report::Report;
use tileproof_tensor::{DType, InputError, Tensor};

pub use self::dequantise::MatmulSettings;
pub use self::gradient::{GradientSettings, audit_logcumsumexp_backward, logcumsumexp_backward};
pub use self::npu::{NpuSettings, audit_npu_grouped_matmul, npu_grouped_matmul};
pub use self::rows::{
    LogSoftmax, LogSumExp, RowSettings, Softmax, audit_log_softmax, audit_logsumexp, audit_softmax,
    log_softmax, logsumexp, softmax,
};
pub use self::scan::ScanSettings;
pub use self::signature::{Attribute, Input, Kind, Scope, Signature};
pub use self::swiglu::{SwigluOutputs, SwigluSettings, audit_swiglu_matmul, swiglu_matmul};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::{AuditOptions, ReferenceOptions};

/// An operator with its settings, which are stored in a manifest and come from Python as JSON.
pub trait Operator {
    /// Its operands, settings and outputs.
    fn signature() -> &'static Signature
    where
        Self: Sized;

    /// The type and shape of each output, if the operands are valid.
    fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError>;

    /// The correctly rounded outputs.
    fn reference(&self, call: &Inputs, options: &ReferenceOptions) -> Result<Results, InputError>;

    /// Judges and diagnoses a kernel's outputs, of which there is the right number.
    fn audit(
        &self,
        call: &Inputs,
        actual: &[Tensor],
        options: &AuditOptions,
    ) -> Result<Report, InputError>;

    /// The type of the first output in a campaign.
    fn dtype(&self) -> DType;

    /// Fills in the settings of a call that those of a campaign imply.
    fn settle(&mut self) {}

    /// Refuses settings that suit no campaign, so that they are never blamed on a kernel.
    fn check(&self, options: &AuditOptions) -> Result<(), InputError>;

    /// The cases of a campaign.
    fn cases(&self, planner: Planner) -> Result<Recipes, InputError>;
}

/// What an output must be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct OutputSpec {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

/// The correctly rounded outputs of a call.
#[derive(Clone, Debug)]
pub struct Results {
    /// In the order of the signature.
    pub outputs: Vec<Tensor>,
    /// Present if a device's integer sum would overflow.
    pub warning: Option<String>,
}

impl From<Tensor> for Results {
    fn from(output: Tensor) -> Self {
        Self { outputs: vec![output], warning: None }
    }
}

macro_rules! registry {
    ($($variant:ident($settings:ty) = $name:literal,)*) => {
        /// One of the operators.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "operator")]
        #[allow(missing_docs)]
        pub enum AnyOperator {
            $(#[serde(rename = $name)] $variant($settings),)*
        }

        impl AnyOperator {
            /// The name and signature of each.
            pub fn registry() -> Vec<(&'static str, &'static Signature)> {
                vec![$(($name, <$settings>::signature())),*]
            }

            /// Its name on the command line.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }

            /// Its operands, settings and outputs.
            pub fn signature(&self) -> &'static Signature {
                match self {
                    $(Self::$variant(_) => <$settings>::signature(),)*
                }
            }
        }

        impl Deref for AnyOperator {
            type Target = dyn Operator;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$variant(operator) => operator,)*
                }
            }
        }

        impl DerefMut for AnyOperator {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $(Self::$variant(operator) => operator,)*
                }
            }
        }
    };
}

registry! {
    Scan(ScanSettings) = "logcumsumexp",
    Gradient(GradientSettings) = "logcumsumexp-backward",
    LogSumExp(LogSumExp) = "logsumexp",
    Softmax(Softmax) = "softmax",
    LogSoftmax(LogSoftmax) = "log-softmax",
    Matmul(MatmulSettings) = "grouped-matmul",
    Npu(NpuSettings) = "npu-grouped-matmul",
    Swiglu(SwigluSettings) = "grouped-matmul-swiglu-quant",
}
