//! The gradient of logcumsumexp.

use serde::{Deserialize, Serialize};
use tileproof_bounds::{GradientBound, ScanOrder, growth};
use tileproof_reference::Detail;
use tileproof_reference::gradient::Gradient;
use tileproof_report::{Grade, Report, Sheet};
use tileproof_tensor::{DType, InputError, Operand, Scan, Tensor};

use super::scan::float_format;
use super::{AnyOperator, Input, Operator, OutputSpec, Results, ScanSettings, Signature};
use crate::campaign::{Inputs, Planner, Recipes};
use crate::judge::WIDEST_USEFUL_BOUND;
use crate::options::WIDEST_TOLERANCE;
use crate::output::{Allowance, Bounds, Element, Output, Standard};
use crate::{AuditOptions, ReferenceOptions, UNPUBLISHED, diagnosis};

const GRADES: &[Grade] = &[Grade::Tree, Grade::Saved, Grade::Serial];
/// It covers the roundings of the sums of sizes below, on a line of up to 2^32 elements.
const ROUND_UP: f64 = 1.0 + 1.0 / (1 << 20) as f64;

/// The gradient of the scan's input, given `grad` of its output, correctly rounded.
///
/// ```
/// # use tileproof_audit::{ReferenceOptions, operator::logcumsumexp_backward};
/// # use tileproof_tensor::{Scan, Tensor};
/// let input = Tensor::from(vec![f32::NEG_INFINITY, 5.0, 5.0]);
/// let grad = Tensor::from(vec![1.0_f32; 3]);
/// let output = logcumsumexp_backward(&input, &grad, Scan::default(), &ReferenceOptions::default())?;
/// assert_eq!(output.values::<f32>().unwrap(), [0.0, 1.5, 0.5]);
/// # Ok::<(), tileproof_tensor::InputError>(())
/// ```
///
/// # Errors
/// If the two differ in shape or type, hold integers, or lack the scan's dimension, or a result is
/// too close to a tie to be rounded.
pub fn logcumsumexp_backward(
    input: &Tensor,
    grad: &Tensor,
    scan: Scan,
    options: &ReferenceOptions,
) -> Result<Tensor, InputError> {
    Ok(Gradient::new(input, grad, scan)?.evaluate(Detail::Rounded, &options.0)?.rounded)
}

/// Judges `actual` as that gradient.
///
/// # Errors
/// As for [`logcumsumexp_backward`], or if `actual` differs from them, or a setting is out of
/// range.
pub fn audit_logcumsumexp_backward(
    input: &Tensor,
    grad: &Tensor,
    actual: &Tensor,
    scan: Scan,
    options: &AuditOptions,
) -> Result<Report, InputError> {
    let gradient = &Gradient::new(input, grad, scan)?;
    let Gradient { lines, format, .. } = *gradient;
    let mut standard =
        Standard::new("logcumsumexp-backward", GRADES, Grade::Saved, format, options)?;
    // The bound for a saved result grows with the inputs, far faster than a sound kernel's errors
    // do.
    standard.tolerance.get_or_insert(WIDEST_USEFUL_BOUND);
    let arithmetic = standard.arithmetic;
    let exact = &gradient.evaluate(Detail::Estimated, &options.reference.0)?;
    let output =
        Output { role: Operand::Actual, actual, exact, lines, sheet: Sheet::of_scan(&lines) };
    let by_order = [ScanOrder::Tree, ScanOrder::Serial]
        .map(|order| GradientBound::new(arithmetic, order, lines.len));
    let assumptions = vec![
        format!(
            "The kernel computes in {} or better, rounding to nearest, and rounds once to {format}.",
            arithmetic.format()
        ),
        format!(
            "Its exp is within {} ULP and its log within {} ULP. {UNPUBLISHED}",
            options.exp_ulp, options.log_ulp
        ),
        format!(
            "It computes the prefix sums again (`tree`), or reads a forward result that meets the scan's bound and \
             was saved in {format} (`saved`). No bound allows more than a quarter of the sum of the terms' sizes."
        ),
    ];
    let audited = output.audit(standard, &GradientBounds { gradient, by_order }, assumptions)?;
    Ok(audited.diagnosed(|evidence| diagnosis::gradient::explain(evidence, gradient)))
}

struct GradientBounds<'a> {
    gradient: &'a Gradient<'a>,
    /// For scans of logarithmic depth, and in any order.
    by_order: [GradientBound; 2],
}

struct Line {
    allowances: Vec<Allowance>,
    /// An input is NaN or +inf, or a gradient is not finite.
    is_spoiled: bool,
}

/// Sums over the terms of one sign, in units of `exp(x - max)`.
#[derive(Clone, Copy, Default)]
struct Terms {
    sizes: f64,
    /// What a saved forward result may add to them, for each order.
    errors: [f64; 2],
}

impl Bounds for GradientBounds<'_> {
    type Line = Line;

    fn yardstick(&self) -> &'static str {
        "the sum of the terms' sizes"
    }

    fn line(&self, line: usize) -> Line {
        let Gradient { input, grad, lines, format } = *self.gradient;
        let delay = usize::from(lines.exclusive);
        let read = |tensor: &Tensor, first: usize| -> Vec<f64> {
            (first..first + lines.len - delay)
                .map(|step| tensor.get(lines.position(line, step)))
                .collect()
        };
        let [x, g] = [read(input, 0), read(grad, delay)];
        let is_number = |x: &f64| *x < f64::INFINITY;
        let is_spoiled = !x.iter().all(is_number) || !g.iter().all(|g| g.is_finite());
        let prefixes = prefixes(x.iter().copied().take_while(is_number));

        let mut allowances = vec![Allowance::of(0.0, 1.0); lines.len];
        let mut by_sign = [Terms::default(); 2];
        let mut gradients = 0.0;
        for (step, &[max, sum]) in
            prefixes.iter().enumerate().rev().take_while(|(_, [max, _])| max.is_finite())
        {
            if let Some([next, _]) = prefixes.get(step + 1).filter(|[next, _]| *next > max) {
                let factor = libm::exp(max - next);
                for Terms { sizes, errors: [tree, serial] } in &mut by_sign {
                    [sizes, tree, serial].into_iter().for_each(|sum| *sum *= factor);
                }
            }
            if g[step].is_finite() && g[step] != 0.0 {
                let terms = &mut by_sign[usize::from(g[step] < 0.0)];
                let size = g[step].abs() / sum;
                let y = max + libm::log(sum);
                let ln_g = libm::log(g[step].abs());
                terms.sizes += size;
                for (error, bound) in terms.errors.iter_mut().zip(self.by_order) {
                    *error += size * excess_factor(bound.in_saved_term(y, ln_g, format));
                }
                gradients += g[step].abs();
            }
            allowances[step] = self.weigh(by_sign, x[step], max, gradients);
        }
        Line { allowances, is_spoiled }
    }

    fn allowance(&self, line: &Line, at: Element) -> Allowance {
        line.allowances[at.step]
    }

    /// On such a line a kernel multiplies zero by infinity, or subtracts infinities.
    fn accepts(&self, line: &Line, at: Element, actual: f64) -> bool {
        let is_masked = self.gradient.input.get(at.position) == f64::NEG_INFINITY;
        line.is_spoiled
            && ((actual.is_nan() && (at.y == 0.0 || !at.y.is_finite()))
                || (actual == 0.0 && is_masked))
    }
}

impl GradientBounds<'_> {
    /// The allowance of the result whose own input is `x`, where the running maximum is `max`.
    fn weigh(&self, by_sign: [Terms; 2], x: f64, max: f64, gradients: f64) -> Allowance {
        let own = libm::exp(x - max);
        let underflow = self.by_order[0].underflow(gradients);
        let mut sizes = 0.0;
        let mut saved = [0.0; 2];
        for terms in by_sign.iter().filter(|terms| terms.sizes * own > 0.0) {
            let ln_sum = libm::log(terms.sizes) + (x - max);
            sizes += terms.sizes * own;
            for ((saved, bound), error) in saved.iter_mut().zip(self.by_order).zip(terms.errors) {
                let share = excess_factor(bound.in_saved_sum(x, ln_sum));
                *saved += own * (error + share * (terms.sizes + error));
            }
        }
        let [tree, serial] =
            self.by_order.map(|bound| bound.recomputed().min(WIDEST_TOLERANCE) * sizes);
        let bounds = [tree, tree.max(saved[0]), serial.max(saved[1])];
        let bounds = bounds.map(|bound| bound.min(WIDEST_TOLERANCE * sizes) * ROUND_UP + underflow);
        // What may be lost to underflow is never too much.
        Allowance { bounds, size: sizes + 256.0 * underflow }
    }
}

/// At least `exp(logarithm) - 1`, up to a size at which it no longer matters.
fn excess_factor(logarithm: f64) -> f64 {
    if logarithm < 0.01 { growth(logarithm) } else { libm::expm1(logarithm.min(80.0)) }
}

/// The maximum of each prefix, and its sum of `exp(x - max)`.
pub(crate) fn prefixes(x: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
    let merge = |[max, sum]: &mut [f64; 2], x: f64| {
        if x > *max {
            *sum = *sum * libm::exp(*max - x) + 1.0;
            *max = x;
        } else if x != f64::NEG_INFINITY {
            *sum += libm::exp(x - *max);
        }
        Some([*max, *sum])
    };
    x.scan([f64::NEG_INFINITY, 0.0], merge).collect()
}

/// A kernel for the gradient of this scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GradientSettings(pub ScanSettings);

impl Operator for GradientSettings {
    fn signature() -> &'static Signature {
        const SIGNATURE: Signature = Signature {
            alias: Some("lcse-backward"),
            formula: "The gradient of logcumsumexp: dx[i] = sum over j ≥ i of grad[j]·exp(x[i] - y[j])",
            inputs: &[
                Input::required(Operand::Input, None, "The scan's input: f16, bf16, f32 or f64"),
                Input::required(
                    Operand::Grad,
                    None,
                    "The gradient of its output, of the same type and shape",
                ),
            ],
            has_dim: true,
            attributes: ScanSettings::ATTRIBUTES,
            outputs: &[Operand::Actual],
            grades: GRADES,
            usual_grade: Grade::Saved,
        };
        &SIGNATURE
    }

    fn outputs(&self, call: &Inputs) -> Result<Vec<OutputSpec>, InputError> {
        Gradient::new(
            call.required(Operand::Input)?,
            call.required(Operand::Grad)?,
            self.0.scan(call),
        )?;
        self.0.outputs(call)
    }

    fn reference(&self, call: &Inputs, options: &ReferenceOptions) -> Result<Results, InputError> {
        let input = call.required(Operand::Input)?;
        Ok(logcumsumexp_backward(input, call.required(Operand::Grad)?, self.0.scan(call), options)?
            .into())
    }

    fn audit(
        &self,
        call: &Inputs,
        actual: &[Tensor],
        options: &AuditOptions,
    ) -> Result<Report, InputError> {
        let input = call.required(Operand::Input)?;
        audit_logcumsumexp_backward(
            input,
            call.required(Operand::Grad)?,
            &actual[0],
            self.0.scan(call),
            options,
        )
    }

    fn dtype(&self) -> DType {
        self.0.dtype
    }

    fn check(&self, options: &AuditOptions) -> Result<(), InputError> {
        options.check(GRADES, Grade::Saved, float_format(self.0.dtype)?)
    }

    fn cases(&self, planner: Planner) -> Result<Recipes, InputError> {
        Ok(planner.gradients(AnyOperator::Gradient(*self), float_format(self.0.dtype)?, self.0))
    }
}
