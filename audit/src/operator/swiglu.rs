//! An expert's gate and up projection, with SwiGLU and a scale for each row.

use serde::{Deserialize, Serialize};
use tileproof_bounds::{Arithmetic, RowQuantisation};
use tileproof_reference::forms::{SwigluResult, swiglu};
use tileproof_reference::gmm::Overflow;
use tileproof_report::{Grade, Report};
use tileproof_tensor::forms::{CheckedSwiglu, SwigluMatmul};
use tileproof_tensor::{DType, Format, GroupListType, InputError, Operand, Tensor, WeightFormat};

use super::{Attribute, Input, Kind, Operator, OutputSpec, Results, Signature};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::diagnosis::swiglu::Quantised;
use crate::names::by_name;
use crate::options::check_actual;
use crate::output::{Allowance, Bounds, Element, Output, Standard, joined};
use crate::{AuditOptions, ReferenceOptions, UNPUBLISHED};

const GRADES: &[Grade] = &[Grade::Bounded];
const LEVELS: f64 = 127.0;

/// The correctly rounded outputs of a [`SwigluMatmul`]. Rows past the last group are zero.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SwigluOutputs {
    /// i8, M × N/2.
    pub values: Tensor,
    /// f32, M.
    pub scales: Tensor,
    /// Present if a sum left the range of `i32`.
    pub overflow: Option<Overflow>,
}

/// Computes the projection.
///
/// # Errors
/// If shapes or types disagree, N is odd, the group list is invalid, or a scale in use is not
/// finite.
pub fn swiglu_matmul(
    matmul: &SwigluMatmul,
    options: &ReferenceOptions,
) -> Result<SwigluOutputs, InputError> {
    let SwigluResult { values, scales, overflow, .. } = swiglu(&matmul.checked()?, &options.0)?;
    Ok(SwigluOutputs { values: values.rounded, scales: scales.rounded, overflow })
}

/// Judges both outputs. The report is of the worse one, and has the other in `other_outputs`.
///
/// # Errors
/// As for [`swiglu_matmul`], or if the two could not be its outputs, or a setting is out of range.
pub fn audit_swiglu_matmul(
    matmul: &SwigluMatmul,
    values: &Tensor,
    scales: &Tensor,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    let standard =
        Standard::new("grouped-matmul-swiglu-quant", GRADES, Grade::Bounded, Format::F32, options)?;
    let checked = &matmul.checked()?;
    let product = &checked.product;
    // Some kernels return the scales as a column.
    let scales = &scales.clone().reshape(&[product.m]).unwrap_or_else(|_| scales.clone());
    check_actual(Operand::Actual, values, &[product.m, product.layout.n / 2], DType::I8)?;
    check_actual(Operand::ActualScales, scales, &[product.m], DType::F32)?;
    let result = &swiglu(checked, &options.reference.0)?;
    let rows = RowsOf { matmul: checked, result, arithmetic: standard.arithmetic };
    let assumptions = vec![
        format!(
            "The kernel's integer sum is exact. The rest is in {} or better, with no overflow, and no underflow in \
             the scaling. It may round a value to f16 before it rounds that to the nearest integer.",
            standard.arithmetic.format()
        ),
        format!(
            "Its exp is within {} ULP and its division within 2 ULP. {UNPUBLISHED}",
            options.exp_ulp
        ),
    ];
    let grouped = product.grouped_rows();
    let quantised = Quantised { matmul: checked, sums: &result.sums, values, scales };

    let output =
        Output::of_matrix(Operand::Actual, values, &result.values, [grouped, product.layout.n / 2]);
    let mut audited = output.audit(standard, &ValueBounds(&rows), assumptions.clone())?;
    audited.describe_groups(&product.groups, matmul.group_list_type);
    let mut of_values =
        audited.diagnosed(|evidence| quantised.explain_values(evidence, &output.lines));
    of_values.output = Some("values");
    of_values.warnings.extend(result.overflow.map(|overflow| overflow.to_string()));

    let output = Output::of_matrix(Operand::ActualScales, scales, &result.scales, [grouped, 1]);
    let mut audited = output.audit(standard, &ScaleBounds(&rows), assumptions)?;
    audited.describe_groups(&product.groups, matmul.group_list_type);
    let mut of_scales =
        audited.diagnosed(|evidence| quantised.explain_scales(evidence, &output.lines));
    of_scales.output = Some("scales");
    Ok(joined(of_values, of_scales))
}

struct RowsOf<'a> {
    matmul: &'a CheckedSwiglu<'a>,
    result: &'a SwigluResult,
    arithmetic: Arithmetic,
}

struct Row {
    /// E of each h.
    in_h: Vec<f64>,
    /// `None` if every h is exactly zero, as a kernel's then is.
    quantisation: Option<RowQuantisation>,
}

impl RowsOf<'_> {
    fn row(&self, row: usize) -> Row {
        let n = self.matmul.product.layout.n;
        let scale = self.result.scales.high[row];
        let values = &self.result.values.high[row * (n / 2)..][..n / 2];
        let mut in_h = Vec::with_capacity(n / 2);
        let mut reach = 0.0_f64;
        let mut has_terms = false;
        for (value, (gate, up)) in
            values.iter().zip(self.matmul.gates_and_ups(row, &self.result.sums[row * n..][..n]))
        {
            let h = value * scale;
            let bound = self.arithmetic.swiglu(h, gate, up);
            in_h.push(bound);
            reach = reach.max(h.abs() + bound);
            has_terms |= gate != 0.0 && up != 0.0;
        }
        Row {
            in_h,
            quantisation: has_terms
                .then(|| RowQuantisation::new(self.arithmetic, LEVELS * scale, reach)),
        }
    }
}

struct ValueBounds<'a>(&'a RowsOf<'a>);

impl Bounds for ValueBounds<'_> {
    type Line = Row;

    fn yardstick(&self) -> &'static str {
        "127"
    }

    fn line(&self, row: usize) -> Row {
        self.0.row(row)
    }

    fn allowance(&self, row: &Row, at: Element) -> Allowance {
        Allowance::of(
            row.quantisation.map_or(0.0, |bound| bound.value(at.y, row.in_h[at.step])),
            LEVELS,
        )
    }
}

struct ScaleBounds<'a>(&'a RowsOf<'a>);

impl Bounds for ScaleBounds<'_> {
    type Line = f64;

    fn yardstick(&self) -> &'static str {
        "the scale"
    }

    fn line(&self, row: usize) -> f64 {
        self.0.row(row).quantisation.map_or(0.0, |bound| bound.scale())
    }

    fn allowance(&self, bound: &f64, at: Element) -> Allowance {
        Allowance::of(*bound, at.y.max(f64::MIN_POSITIVE))
    }
}

/// A kernel for a [`SwigluMatmul`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct SwigluSettings {
    #[serde(with = "by_name")]
    pub group_list_type: GroupListType,
    pub limit: f64,
    #[serde(with = "by_name")]
    pub weight_format: WeightFormat,
    pub spare_rows: bool,
}

impl Default for SwigluSettings {
    fn default() -> Self {
        Self {
            group_list_type: GroupListType::Cumulative,
            limit: 0.0,
            weight_format: WeightFormat::Nd,
            spare_rows: false,
        }
    }
}

impl SwigluSettings {
    fn matmul<'a>(&self, call: &'a Inputs) -> Result<SwigluMatmul<'a>, InputError> {
        let mut matmul = SwigluMatmul::new(
            call.required(Operand::X)?,
            call.required(Operand::Weight)?,
            call.required(Operand::GroupList)?,
            call.required(Operand::WeightScale)?,
            call.required(Operand::XScale)?,
        );
        matmul.group_list_type = self.group_list_type;
        matmul.limit = self.limit;
        Ok(matmul)
    }
}

impl Operator for SwigluSettings {
    fn signature() -> &'static Signature {
        const SIGNATURE: Signature = Signature {
            alias: Some("swiglu"),
            formula: "An expert's gate and up projection: silu(gate) · up in int8, with a scale for each row",
            inputs: &[
                Input::required(Operand::X, Some(DType::I8), "i8, M×K"),
                Input::required(
                    Operand::Weight,
                    Some(DType::I8),
                    "i8, G×K×N, or the NZ storage shape; the gate, then up",
                ),
                Input::required(
                    Operand::GroupList,
                    Some(DType::I64),
                    "Integers that give each group its rows",
                ),
                Input::required(Operand::WeightScale, Some(DType::F32), "f32, G×N"),
                Input::required(Operand::XScale, Some(DType::F32), "f32, M"),
            ],
            has_dim: false,
            attributes: &[
                Attribute::RUNNING_TOTALS,
                Attribute::formula(
                    "limit",
                    Kind::Number,
                    "Clamp the gate from above, and up on both sides [default: 0, for none]",
                ),
                Attribute::WEIGHT_FORMAT,
                Attribute::SPARE_ROWS,
            ],
            outputs: &[Operand::Actual, Operand::ActualScales],
            grades: GRADES,
            usual_grade: Grade::Bounded,
        };
        &SIGNATURE
    }

    fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError> {
        let product = self.matmul(call)?.checked()?.product;
        Ok(vec![
            OutputSpec { dtype: DType::I8, shape: vec![product.m, product.layout.n / 2] },
            OutputSpec { dtype: DType::F32, shape: vec![product.m] },
        ])
    }

    fn reference(&self, call: &Inputs, options: &ReferenceOptions) -> Result<Results, InputError> {
        let SwigluOutputs { values, scales, overflow } =
            swiglu_matmul(&self.matmul(call)?, options)?;
        Ok(Results {
            outputs: vec![values, scales],
            warning: overflow.map(|overflow| overflow.to_string()),
        })
    }

    fn audit(
        &self,
        call: &Inputs,
        actual: &[Tensor],
        options: &AuditOptions,
    ) -> Result<Report, InputError> {
        audit_swiglu_matmul(&self.matmul(call)?, &actual[0], &actual[1], options)
    }

    fn dtype(&self) -> DType {
        DType::I8
    }

    fn check(&self, options: &AuditOptions) -> Result<(), InputError> {
        options.check(GRADES, Grade::Bounded, Format::F32)
    }

    fn cases(&self, planner: Planner) -> Result<Recipes, InputError> {
        Ok(planner.swiglus(*self))
    }
}
