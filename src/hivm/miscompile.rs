//! Holds the values of a compiled kernel against those of the module that it was compiled from.

use tileproof_hivm::eval::{self, Bound, Difference, Effort, Kernel, Outcome};

use super::check::Checked;
use super::compile::Compilation;
use crate::kernel::{CheckOptions, FindingKind};

const SCOPE: &str = "The compiled values are held against the source's by a test, on the data that was given \
    and seeded data for the rest.";

impl Compilation {
    /// Adds to the check of one launch of the kernel with this name. `efforts` are its blocks'.
    pub(super) fn compare(
        &self,
        name: &str,
        bound: &Bound,
        efforts: &[Effort],
        options: &CheckOptions,
        checked: &mut Checked,
    ) {
        let source = self
            .input
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|input| Kernel::find(&input.ir, Some(name)));
        let outcome = match source {
            Err(cause) => Outcome::Open(format!("{cause}.")),
            Ok(source) => {
                let comparison = eval::compare_with_source(&source, bound, efforts);
                checked.assumptions.merge(comparison.assumptions);
                comparison.outcome
            }
        };
        let report = &mut checked.report;
        match outcome {
            Outcome::Agree => report.assume(SCOPE.to_owned()),
            Outcome::Differ(difference) => report.add_fault(FindingKind::Miscompile, describe(&difference), options),
            Outcome::Breaks(_, cause) => {
                let message = format!("the compiled kernel goes wrong where its source does not\n  = {cause}");
                report.add_fault(FindingKind::Miscompile, message, options);
            }
            _ if options.allow.contains(&FindingKind::Miscompile) => {
                report.assume("`miscompile` is allowed, and the values could not be compared.".to_owned());
            }
            // What keeps the check from its end keeps the comparison from it too.
            _ if !report.obstacles.is_empty() => {}
            Outcome::AgreeWhereDefined(cause) | Outcome::Open(cause) => report.add_obstacle(format!(
                "The source, as the first module, could not be compared with the compiled kernel. {cause} \
                 Allow `miscompile` to do without that."
            )),
        }
    }
}

fn describe(difference: &Difference) -> String {
    let Difference { output, index, values: [expected, actual], allowed, count, stale, data } =
        difference;
    let reason = match stale {
        Some((_, source)) => format!("that value comes from undefined contents of {source}"),
        None => format!("rounding explains a difference of up to {allowed:.1e}"),
    };
    format!(
        "element {index} of `{output}` is {expected} in the source, and {actual} once compiled\n  \
         = {reason}\n  = elements that differ: {count}, on {data}\n  \
         = if the kernel never gets such values, give it real ones with --data"
    )
}
