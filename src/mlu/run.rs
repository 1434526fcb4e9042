//! Executes a launch, and audits its output against the bound of that very program.

use tileproof_audit::{OwnBound, UNPUBLISHED, audit_scan};
use tileproof_bounds::{Depth, LaunchBound, measure_depths};
use tileproof_report::count;
use tileproof_tensor::{Format, Lines};

use super::{Logcumsumexp, Variant};
use crate::kernel::Primitives;
use crate::refusal::refuse;
use crate::{InputError, RunOptions, RunReport, Tensor};

impl Logcumsumexp {
    /// Executes the launch, checks it, and holds each output to the bound for its own depth.
    ///
    /// # Errors
    /// If `input` is not of the launch's shape and type, an accuracy is out of range, or the launch
    /// is too large to execute.
    pub fn run(&self, input: &Tensor, options: &RunOptions) -> Result<RunReport, InputError> {
        let format = self.dtype.format().unwrap_or(Format::F32);
        let bound = LaunchBound::new(self.settings.variant, format, options.arithmetic()?);
        tileproof_device::machine::check_size(self.program().layout(), true).map_err(refuse)?;
        let (output, depths) = rayon::join(
            || options.execute(self.program(), &[input]),
            || measure_depths(self.program()),
        );
        let output = output?;
        let depths = depths.map_err(refuse)?;

        let deepest = depths.iter().copied().fold(Depth::default(), Depth::join);
        let own = OwnBound {
            at: &|position, terms, y| bound.at(depths[position], terms, y),
            assumptions: self.assumptions(&bound, deepest, options.primitives),
        };
        let (mut audit, max_bound) =
            audit_scan(input, &output, self.scan, &options.auditing(), Some(&own))?;
        let mut input_range = None;
        if self.settings.variant == Variant::Paper {
            let len = Lines::new(&self.shape, self.scan).map_err(refuse)?.len;
            let range = bound.input_range(deepest, len);
            let (statement, warning) = range_notes(input, range, len);
            audit.assumptions.insert(0, statement);
            audit.warnings.splice(0..0, warning);
            let [low, high] = range.unwrap_or([f64::INFINITY, f64::NEG_INFINITY]);
            input_range = Some(low..=high);
        }
        let mut report = RunReport::new(output, self.check(&options.check), audit, max_bound);
        report.input_range = input_range;
        Ok(report)
    }

    fn assumptions(
        &self,
        bound: &LaunchBound,
        deepest: Depth,
        primitives: Primitives,
    ) -> Vec<String> {
        let Depth { roundings, exps, .. } = deepest;
        let format = bound.sum_format();
        vec![
            format!(
                "Each element is held to the bound for its own depth in this program. At the \
                 deepest, a term passes {roundings} roundings in {format} and {exps} of exp2."
            ),
            format!(
                "The device rounds sums and products to nearest, and its max and min keep NaN. Its \
                 exp2 is within {} ULP and its log2 within {} ULP. {UNPUBLISHED}",
                primitives.exp_ulp, primitives.log_ulp
            ),
        ]
    }
}

/// Where the unshifted method is accurate, and a warning if the input lies elsewhere.
fn range_notes(input: &Tensor, range: Option<[f64; 2]>, len: usize) -> (String, Option<String>) {
    let dtype = input.dtype();
    let len = count(len as u64);
    let advice = "The `stable` variant has no such limit.";
    let Some([low, high]) = range else {
        let statement = format!(
            "The paper's method has no range of inputs in which it is sure to be accurate on these \
             {dtype} lines of {len}: its sums are too long for their type."
        );
        return (statement.clone(), Some(format!("{statement} {advice}")));
    };
    let statement = format!(
        "The paper's method is accurate on {dtype} lines of {len} for inputs from {low} to {high}, \
         and for -inf. Outside that range its exp may underflow, or its sums overflow."
    );
    let is_outside = |x: f64| x.is_finite() && !(low..=high).contains(&x);
    let outside = (0..input.len()).filter(|&position| is_outside(input.get(position))).count();
    let warning = (outside > 0).then(|| {
        let outside = count(outside as u64);
        let all = count(input.len() as u64);
        format!("Inputs outside the accurate range, {low} to {high}: {outside} of {all}. {advice}")
    });
    (statement, warning)
}
