//! Holds the values of a compiled kernel against those of the module that it was compiled from.

use tileproof_check::{Assumption, Obstacle};
use tileproof_device::program::Assumption::{ComparedWithSource, NoNumberToCompare, NotCompared};
use tileproof_device::session::Effort;
use tileproof_hivm::eval::{self, Bound, Data, Difference, Gap, Kernel, Outcome};
use tileproof_report::{Checked, Words};

use super::compile::Compilation;
use super::words;
use crate::kernel::{CheckOptions, FindingKind};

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
        let words = Words(options.wording);
        let input = self.input.as_ref().map_err(Clone::clone);
        let outcome = match input.and_then(|input| Kernel::find(&input.ir, Some(name))) {
            Err(cause) => Outcome::Open(Gap::NoSource(cause)),
            Ok(mut source) => {
                source.follow(bound.kernel());
                let comparison = eval::compare_with_source(&source, bound, efforts);
                checked
                    .assumptions
                    .extend(comparison.assumptions.into_iter().map(Assumption::FrontEnd));
                comparison.outcome
            }
        };
        match outcome {
            Outcome::Agree => checked.assumptions.push(Assumption::FrontEnd(ComparedWithSource)),
            Outcome::Differ(difference) => add_difference(checked, &difference, options),
            Outcome::Breaks(_, failure) => {
                let headline = "the compiled kernel goes wrong where its source does not";
                checked.add_fault(
                    FindingKind::Miscompile,
                    headline,
                    &[words::failure(&failure, words)],
                    options,
                );
            }
            Outcome::Open(Gap::NothingComparable) if bound.leaves_nothing_out() => {
                checked.assumptions.push(Assumption::FrontEnd(NoNumberToCompare));
            }
            _ if options.allow.contains(&FindingKind::Miscompile) => {
                checked.assumptions.push(Assumption::FrontEnd(NotCompared));
            }
            // What keeps the check from its end keeps the comparison from it too.
            _ if !checked.obstacles.is_empty() => {}
            Outcome::AgreeWhereDefined(gap) | Outcome::Open(gap) => {
                checked.obstacles.push(Obstacle::BesideLaunch(format!(
                    "The source, as the first module, could not be compared with the compiled kernel. {} Allow \
                     `miscompile` to do without that.",
                    words::gap(&gap, words, false)
                )));
            }
        }
    }
}

fn add_difference(checked: &mut Checked, difference: &Difference, options: &CheckOptions) {
    let Difference { output, index, values: [expected, actual], allowed, count, stale, data } =
        difference;
    let reason = match stale {
        Some((_, cause)) => {
            format!("that value comes from undefined contents of {}", Words::cause(cause))
        }
        None => format!("rounding explains a difference of up to {allowed:.1e}"),
    };
    let setting = Words(options.wording).setting("data");
    let mut notes =
        vec![reason, format!("elements that differ: {count}, on {}", words::data(*data))];
    if *data != Data::Given {
        notes.push(format!(
            "if the kernel never gets such values, give it real ones with {setting}"
        ));
    }
    let headline = format!(
        "element {index} of `{output}` is {expected} in the source, and {actual} once compiled"
    );
    checked.add_fault(FindingKind::Miscompile, &headline, &notes, options);
}
