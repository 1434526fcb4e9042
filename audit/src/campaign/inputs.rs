//! One call of an operator.

use sha2::{Digest, Sha256};
use tileproof_report::Report;
use tileproof_tensor::{InputError, Operand, Tensor};

use crate::operator::{AnyOperator, OutputSpec, Results};
use crate::{AuditOptions, ReferenceOptions};

/// The operands of one call, as the kernel gets them.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    /// What is called.
    pub operator: AnyOperator,
    /// Each operand that the call has.
    pub tensors: Vec<(Operand, Tensor)>,
    /// The dimension, if the operator has one.
    pub dim: isize,
}

impl Inputs {
    /// Judges `actual` as the outputs of the call.
    pub fn audit(&self, actual: &[Tensor], options: &AuditOptions) -> Result<Report, InputError> {
        let wanted = self.operator.signature().outputs.len();
        if actual.len() != wanted {
            let cause = format!(
                "there are {} tensors, but the operator has {wanted} outputs",
                actual.len()
            );
            return Err(InputError::new(Operand::Actual, cause));
        }
        self.operator.audit(self, actual, options)
    }

    /// The correctly rounded outputs.
    pub fn reference(&self, options: &ReferenceOptions) -> Result<Results, InputError> {
        self.operator.reference(self, options)
    }

    /// The type and shape of each output.
    pub fn outputs(&self) -> Result<Vec<OutputSpec>, InputError> {
        self.operator.outputs(self)
    }

    /// The operand with this role, if the call has one.
    pub fn tensor(&self, role: Operand) -> Option<&Tensor> {
        self.tensors.iter().find(|(known, _)| *known == role).map(|(_, tensor)| tensor)
    }

    pub(crate) fn required(&self, role: Operand) -> Result<&Tensor, InputError> {
        self.tensor(role).ok_or_else(|| InputError::new(role, "it is missing"))
    }
}

/// The SHA-256 of a tensor's row-major elements, in hexadecimal.
pub fn digest(tensor: &Tensor) -> String {
    Sha256::digest(tensor.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}
