//! One call of an operator.

use sha2::{Digest, Sha256};
use tileproof_report::Report;
use tileproof_tensor::{GroupedMatmul, InputError, Operand, Scan, Tensor};

use super::{MatmulSettings, Operator, ScanSettings};
use crate::{
    AuditOptions, ReferenceOptions, audit_grouped_matmul, audit_logcumsumexp, grouped_matmul,
    logcumsumexp,
};

/// The operands of one call, as the kernel gets them.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    /// What is called.
    pub operator: Operator,
    /// Each operand that the call has.
    pub tensors: Vec<(Operand, Tensor)>,
    /// The dimension of a scan.
    pub dim: isize,
}

impl Inputs {
    /// Judges `actual` as the result of the call.
    pub fn audit(&self, actual: &Tensor, options: &AuditOptions) -> Result<Report, InputError> {
        match self.operator {
            Operator::Scan(scan) => {
                audit_logcumsumexp(self.required(Operand::Input)?, actual, self.scan(scan), options)
            }
            Operator::Matmul(matmul) => {
                audit_grouped_matmul(&self.matmul(matmul)?, actual, options)
            }
        }
    }

    /// The correctly rounded result, and a warning if a device's integer sum would overflow.
    pub fn reference(
        &self,
        options: &ReferenceOptions,
    ) -> Result<(Tensor, Option<String>), InputError> {
        Ok(match self.operator {
            Operator::Scan(scan) => {
                (logcumsumexp(self.required(Operand::Input)?, self.scan(scan), options)?, None)
            }
            Operator::Matmul(matmul) => {
                let result = grouped_matmul(&self.matmul(matmul)?, options)?;
                (result.output, result.overflow.map(|overflow| overflow.to_string()))
            }
        })
    }

    /// The operand with this role, if the call has one.
    pub fn tensor(&self, role: Operand) -> Option<&Tensor> {
        self.tensors.iter().find(|(known, _)| *known == role).map(|(_, tensor)| tensor)
    }

    /// The shape of the result of a case that a campaign built.
    pub(super) fn output_shape(&self) -> Vec<usize> {
        let shape = |role| self.tensor(role).map_or(&[][..], Tensor::shape);
        match (shape(Operand::X), shape(Operand::Scale)) {
            (&[m, _], &[_, n]) => vec![m, n],
            _ => shape(Operand::Input).to_vec(),
        }
    }

    fn required(&self, role: Operand) -> Result<&Tensor, InputError> {
        self.tensor(role).ok_or_else(|| InputError::new(role, "it is missing"))
    }

    fn scan(&self, settings: ScanSettings) -> Scan {
        Scan::along(self.dim).reverse(settings.reverse).exclusive(settings.exclusive)
    }

    fn matmul(&self, settings: MatmulSettings) -> Result<GroupedMatmul<'_>, InputError> {
        let mut matmul = GroupedMatmul::new(
            self.required(Operand::X)?,
            self.required(Operand::Weight)?,
            self.required(Operand::GroupList)?,
            self.required(Operand::Scale)?,
        );
        matmul.pertoken_scale = self.tensor(Operand::PertokenScale);
        matmul.bias = self.tensor(Operand::Bias);
        matmul.activation = settings.act;
        matmul.out_dtype = settings.out_dtype;
        matmul.group_list_type = settings.group_list_type;
        matmul.weight_format = settings.weight_format;
        Ok(matmul)
    }
}

/// The SHA-256 of a tensor's row-major elements, in hexadecimal.
pub fn digest(tensor: &Tensor) -> String {
    Sha256::digest(tensor.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}
