//! The page and the trace of a module's check or run. Each launch that it draws is lowered again.

use tileproof_report::{Head, LaunchPage, page_of};

use super::{Launch, Module, ModuleReport, ModuleRun};
use crate::kernel::trace;
use crate::{InputError, Provenance};

const UNCHECKED: &str = "Its memory is not yet planned, so it has no pipes or addresses to draw.";

impl Module {
    /// The page of a check that this module and `launch` gave.
    #[doc(hidden)]
    pub fn check_to_html(
        &self,
        launch: &Launch,
        report: &ModuleReport,
        provenance: &Provenance,
    ) -> Result<String, InputError> {
        Ok(self.page(launch, report)?.into_part().alone(Some(provenance)))
    }

    /// The same for a run.
    #[doc(hidden)]
    pub fn run_to_html(
        &self,
        launch: &Launch,
        run: &ModuleRun,
        provenance: &Provenance,
    ) -> Result<String, InputError> {
        let ran = match (&run.faults[..], &run.obstacles[..]) {
            ([], []) => "It ran to its end, with every output defined.",
            ([], _) => "It could not be run to its end.",
            _ => "The run goes wrong.",
        };
        let checked = match &run.check {
            Some(check) => format!("Its check is {}. {}", check.check.verdict, check.summary()),
            None => format!("Its timings were not checked. {UNCHECKED}"),
        };
        let head =
            Head::new(run.verdict(), format!("run of {}", self.name), format!("{ran} {checked}"));
        let mut page = match &run.check {
            Some(check) => self.page(launch, check)?,
            None => LaunchPage::unchecked(head.clone()),
        };
        page.faults.clone_from(&run.faults);
        page.assumptions
            .splice(0..0, run.warnings.iter().map(|warning| format!("Warning: {warning}")));
        page.obstacles.splice(0..0, run.obstacles.iter().cloned());
        let new = run.assumptions.iter().filter(|sentence| !page.assumptions.contains(sentence));
        page.assumptions.extend(new.cloned().collect::<Vec<_>>());
        Ok(page_of(&head, &[page.into_part()], Some(provenance)))
    }

    fn page<'r>(
        &self,
        launch: &Launch,
        report: &'r ModuleReport,
    ) -> Result<LaunchPage<'r>, InputError> {
        report.page(&self.sources(), |position, part| {
            self.program(launch, position, part, report.is_between_cores())
        })
    }

    /// The modelled schedule of the launch that a check timed, as Chrome trace JSON. `None` if it timed none.
    #[doc(hidden)]
    pub fn trace(
        &self,
        launch: &Launch,
        report: &ModuleReport,
    ) -> Result<Option<String>, InputError> {
        let (position, part) = report.featured();
        let timed = report
            .timing
            .as_ref()
            .map(|_| self.program(launch, position, part, false))
            .transpose()?;
        Ok(timed.flatten().and_then(|program| trace(&program).ok()))
    }
}
