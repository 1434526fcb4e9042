//! The page of a module's check or run. Each launch that it draws is lowered again.

use std::collections::HashMap;

use tileproof_hivm::eval;
use tileproof_report::{Head, LaunchPage, count, page_of};

use super::check::excerpt;
use super::report::Tried;
use super::{Launch, Module, ModuleReport, ModuleRun};
use crate::kernel::Safety;
use crate::{InputError, Provenance};

const UNPLANNED: &str = "Its memory is not yet planned, so only accesses to GM and the flags between \
    cores are drawn, with the order inside each core that the check takes for granted.";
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
        let (kernel, points) = (self.kernel(launch)?, launch.points()?);
        let mut page =
            LaunchPage::new(&report.check, report.subject(), report.summary(), report.facts());
        if self.has_overflowed() {
            return Ok(page);
        }
        let mut drawn = vec![&report.featured];
        for finding in page.drawable() {
            let tried = &report.shown_by[finding];
            drawn.extend((!drawn.contains(&tried)).then_some(tried));
        }
        for tried @ Tried { point, instructions, .. } in drawn {
            let mut bound = points[*point].bind(&kernel).map_err(|cause| self.blame(cause))?;
            bound.takes_unplanned = report.takes_unplanned;
            let program = eval::lower(&bound).program;
            page.draw(&program, *instructions, |finding| report.shown_by[finding] == *tried);
        }
        for (finding, tried) in report.shown_by.iter().enumerate() {
            page.note(finding, format!("launch: `{}`", tried.flags));
        }
        page.preface(which_launch(report));
        if !report.is_planned {
            page.preface(UNPLANNED.to_owned());
        }
        let cited = page.cited_lines();
        let lines = (1..).zip(self.text().lines()).filter(|(line, _)| cited.contains(line));
        page.sources =
            lines.map(|(line, text)| (line.to_string(), excerpt(text))).collect::<HashMap<_, _>>();
        Ok(page)
    }
}

fn which_launch(report: &ModuleReport) -> String {
    let (flags, all) = (&report.featured.flags, count(report.launches as u64));
    let which = match report.check.verdict {
        _ if report.launches == 1 => return format!("The launch is `{flags}`."),
        Safety::Faulty => "the first that is faulty",
        Safety::Undecided if report.is_planned => "the first that is undecided",
        Safety::Undecided => "one",
        _ => "the longest",
    };
    format!("Of {all} launches, {which} is drawn here: `{flags}`.")
}
