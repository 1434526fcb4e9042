//! The audit of each form.

use tileproof_bounds::BlockBound;
use tileproof_reference::Detail;
use tileproof_reference::forms::{block_product, float_product, int8_product};
use tileproof_report::{Grade, Report};
use tileproof_tensor::forms::{
    BlockMatmul, CheckedForm, Epilogue, FloatMatmul, Form, Int8Matmul, NpuMatmul, Weights,
};
use tileproof_tensor::{Activation, Format, Group, GroupListType, InputError, Operand, Tensor};

use super::bounds::{BlockBounds, FloatBounds, Int8Bounds};
use crate::diagnosis::forms::{Formula, explain};
use crate::output::{Bounds, Output, Standard};
use crate::{AuditOptions, UNPUBLISHED, audit_grouped_matmul};

const NAME: &str = "npu-grouped-matmul";

/// Where the sum is exact, its order does not matter.
pub(super) fn grades_of(form: Form) -> &'static [Grade] {
    match form {
        Form::Dequantise | Form::FloatBias | Form::RawSum | Form::Requantise => &[Grade::Bounded],
        _ => &[Grade::Bounded, Grade::Serial],
    }
}

/// Judges `actual` as the result of `matmul`. Rows past the last group are not judged.
///
/// # Errors
/// As for [`npu_grouped_matmul`](super::npu_grouped_matmul), or if `actual` could not be the
/// output, or a setting is out of range.
pub fn audit_npu_grouped_matmul(
    matmul: &NpuMatmul,
    actual: &Tensor,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    let form = matmul.form()?;
    let standard = Standard::new(NAME, grades_of(form), Grade::Bounded, Format::F32, options)?;
    let audit = FormAudit { actual, standard, group_list_type: matmul.group_list_type };
    let mut report = match matmul.checked()? {
        CheckedForm::Dequantise(matmul) => audit_grouped_matmul(&matmul, actual, options)?,
        CheckedForm::Int8(matmul) => audit.int8(&matmul)?,
        CheckedForm::Blocks(matmul) => audit.blocks(&matmul)?,
        CheckedForm::Float(matmul) => audit.floats(&matmul, form == Form::AntiquantInt4)?,
    };
    report.operator = NAME;
    report.form = Some(form.name());
    Ok(report)
}

struct FormAudit<'a> {
    actual: &'a Tensor,
    standard: Standard<'a>,
    group_list_type: GroupListType,
}

impl FormAudit<'_> {
    fn int8(&self, matmul: &Int8Matmul) -> Result<Report, InputError> {
        let Standard { arithmetic, options, .. } = self.standard;
        let compute = arithmetic.format();
        let product = &matmul.product;
        let result = int8_product(matmul, Detail::Estimated, &options.reference.0)?;
        let mut assumptions = vec![match &matmul.epilogue {
            Epilogue::RawSum => {
                "The kernel's integer sum is exact. One that leaves int32 may wrap or saturate."
                    .to_owned()
            }
            Epilogue::Requantise { .. } => format!(
                "The kernel's integer sum is exact. It scales in {compute} or better, rounds once to the nearest \
                 integer, and clamps."
            ),
            Epilogue::FloatBias { activation, out, .. } => format!(
                "The kernel's integer sum is exact. It scales, adds the bias and applies `{activation}` in {compute} \
                 or better, with no overflow or underflow in the scaling, and rounds once to {out}."
            ),
        }];
        if let Epilogue::FloatBias { activation, .. } = matmul.epilogue
            && !matches!(activation, Activation::None | Activation::Relu)
        {
            assumptions.push(format!(
                "Its exp is within {} ULP and its division within 2 ULP. {UNPUBLISHED}",
                options.exp_ulp
            ));
        }
        let output = Output::of_matrix(
            Operand::Actual,
            self.actual,
            &result.output,
            [product.grouped_rows(), product.layout.n],
        );
        let bounds = Int8Bounds { matmul, scaled: &result.scaled, arithmetic };
        let mut report =
            self.judge(&output, &bounds, assumptions, &product.groups, &Formula::of_int8(matmul))?;
        report.warnings.extend(result.overflow.map(|overflow| overflow.to_string()));
        Ok(report)
    }

    fn blocks(&self, matmul: &BlockMatmul) -> Result<Report, InputError> {
        let Standard { arithmetic, options, .. } = self.standard;
        let product = &matmul.product;
        let result = &block_product(matmul, Detail::Estimated, &options.reference.0)?;
        let halves = if matmul.splits_x { " for each half of x" } else { "" };
        let assumptions = vec![format!(
            "The kernel's integer sums are exact. It may round each block's scaled sum to f16, and add those in f16{halves}: \
             in order (`bounded`) or in any order (`serial`). The rest is in {} or better, and nothing overflows.",
            arithmetic.format()
        )];
        let output = Output::of_matrix(
            Operand::Actual,
            self.actual,
            &result.output,
            [product.grouped_rows(), product.layout.n],
        );
        let bounds =
            BlockBounds { matmul, result, bound: BlockBound::new(arithmetic, matmul.blocks) };
        self.judge(&output, &bounds, assumptions, &product.groups, &Formula::of_blocks(matmul))
    }

    fn floats(&self, matmul: &FloatMatmul, is_int4: bool) -> Result<Report, InputError> {
        let Standard { arithmetic, options, .. } = self.standard;
        let exact = float_product(matmul, Detail::Estimated, &options.reference.0)?;
        let mut assumptions = vec![
            format!(
                "The kernel multiplies and adds in {} or better, rounding to nearest with no overflow, and rounds once to {}.",
                arithmetic.format(),
                matmul.out
            ),
            "`bounded` is proved for sums of depth √K + 33, and for products of one sign in any order. That other \
             running sums meet it on ordinary data is tested. `serial` is proved for every order."
                .to_owned(),
        ];
        if let Weights::Quantised(_) = matmul.weights {
            let dtype = matmul.x.dtype();
            assumptions.push(format!(
                "It may round each weight to {dtype}, after the scale or after the offset too."
            ));
        }
        let output = Output::of_matrix(
            Operand::Actual,
            self.actual,
            &exact,
            [matmul.grouped_rows(), matmul.n],
        );
        let bounds = FloatBounds::new(matmul, arithmetic, &options.reference.0)?;
        let groups: Vec<_> = matmul
            .parts
            .iter()
            .map(|part| Group { index: part.group, rows: part.rows.clone() })
            .collect();
        self.judge(&output, &bounds, assumptions, &groups, &Formula::of_floats(matmul, is_int4))
    }

    fn judge(
        &self,
        output: &Output,
        bounds: &impl Bounds,
        assumptions: Vec<String>,
        groups: &[Group],
        formula: &Formula,
    ) -> Result<Report, InputError> {
        let mut audited = output.audit(self.standard, bounds, assumptions)?;
        audited.describe_groups(groups, self.group_list_type);
        Ok(audited.diagnosed(|evidence| explain(evidence, formula, &output.lines)))
    }
}
