//! Lowers each launch of a final-stage module, and has the checker judge it.

use std::fmt;

use rayon::prelude::*;
use serde_json::{Map, Value, json};
use tileproof_hivm::eval::{self, Assumptions, Bound, Lowered, Note};
use tileproof_proofs::check::check_with;

use super::{Launch, Module};
use crate::kernel::{CheckOptions, CheckReport, Finding, FindingKind, Safety, Target};
use crate::report::{count, list, table, wrapped};
use crate::{InputError, Verdict};

/// The most findings of one kind, and the most obstacles, over a whole sweep.
const KEPT: usize = 8;
/// The characters of a source line that a report shows.
const EXCERPT: usize = 150;

const LIBRARY: &str = "mmadL1 and unit flags are modelled from the vendor's library. A cube core's wait \
    needs a set from each of its vector cores.";

const UNPLANNED: &str = "Its memory is not yet planned, so only the order between its cores was checked, and \
    that holds. Add --cross-core to ask no more. Otherwise dump the final stage, or give Triton's output to --compile.";
const BETWEEN_CORES: &str = "Only GM and the flags between cores are covered. Each core's own accesses are \
    taken to be ordered where they conflict, and its buffers to fit.";

/// A check of a module, over one launch or a sweep. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ModuleReport {
    /// All launches together. A finding ends with the first launch that shows it.
    pub check: CheckReport,
    /// How many launches were checked.
    pub launches: usize,
    /// The flags of the launch behind each finding, and then each warning.
    shown_by: Vec<String>,
    /// How many launches are faulty, and how many undecided.
    counts: [usize; 2],
    is_planned: bool,
    kernel: String,
    file: String,
    /// Each line that a finding names.
    excerpts: Vec<(u32, String)>,
    target: Target,
}

pub(crate) struct Checked {
    pub report: CheckReport,
    assumptions: Assumptions,
    target: Target,
}

pub(crate) fn check_launch(bound: &Bound, options: &CheckOptions) -> Checked {
    let Lowered { program, assumptions, notes, obstacles } = eval::lower(bound);
    let mut report = check_with(&program, options, || eval::trace_poison(bound));
    for finding in report.findings.iter_mut().filter(|found| found.kind == FindingKind::Deadlock) {
        if let Some(Note { other_line, text, .. }) =
            notes.iter().find(|n| finding.lines.contains(&n.line))
        {
            finding.message += &format!("\n  --> line {other_line}: {text}");
            finding.lines.push(*other_line);
        }
    }
    if report.verdict == Safety::Safe && !obstacles.is_empty() {
        report.verdict = Safety::Undecided;
    }
    report.obstacles.extend(obstacles);
    let missing: Vec<_> = bound.missing_integers().collect();
    if missing.len() > 1 && report.obstacles.iter().any(|obstacle| obstacle.contains("add --arg")) {
        report
            .obstacles
            .push(format!("These integer arguments have no value: {}.", missing.join(", ")));
    }
    Checked { report, assumptions, target: program.target().clone() }
}

impl Module {
    /// Checks every timing of each launch. The module must be at the final stage.
    ///
    /// # Errors
    /// If it has no one kernel, or the launch does not suit the kernel's arguments.
    pub fn check(
        &self,
        launch: &Launch,
        options: &CheckOptions,
    ) -> Result<ModuleReport, InputError> {
        let mut report = self.check_all(launch, options, false)?;
        if !self.kernel(launch)?.is_planned() && report.check.verdict == Safety::Safe {
            (report.check.verdict, report.counts[1]) = (Safety::Undecided, report.launches);
            report.check.obstacles.push(UNPLANNED.to_owned());
        }
        Ok(report)
    }

    /// The same, but a kernel whose local memory is not yet planned is judged on the order between its cores
    /// alone. So it can be safe once it is split.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn check_between_cores(
        &self,
        launch: &Launch,
        options: &CheckOptions,
    ) -> Result<ModuleReport, InputError> {
        self.check_all(launch, options, true)
    }

    fn check_all(
        &self,
        launch: &Launch,
        options: &CheckOptions,
        takes_unplanned: bool,
    ) -> Result<ModuleReport, InputError> {
        let (kernel, points) = (self.kernel(launch)?, launch.points()?);
        let check = |point: &super::launch::Point| {
            let mut bound = point.bind(&kernel).map_err(|cause| self.blame(cause))?;
            bound.takes_unplanned = takes_unplanned;
            Ok((point.flags(&bound), check_launch(&bound, options)))
        };
        let all = points.par_iter().map(check).collect::<Vec<Result<_, InputError>>>();
        let all = all.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut report = self.merged(&kernel.name, all, launch.has_data());
        report.is_planned = kernel.is_planned();
        report.check.assumptions.extend(
            (!report.is_planned && (takes_unplanned || kernel.is_split()))
                .then(|| BETWEEN_CORES.to_owned()),
        );
        Ok(report)
    }

    /// `all` is not empty.
    fn merged(&self, kernel: &str, all: Vec<(String, Checked)>, has_data: bool) -> ModuleReport {
        let (launches, target, mut total) =
            (all.len(), all[0].1.target.clone(), all[0].1.report.clone());
        let counts = [Safety::Faulty, Safety::Undecided].map(|verdict| {
            all.iter().filter(|(_, checked)| checked.report.verdict == verdict).count()
        });
        (total.instructions, total.obstacles) = (0, Vec::new());
        let (mut found, mut assumed) = ([Vec::new(), Vec::new()], Assumptions::default());
        for (flags, Checked { report, assumptions, .. }) in all {
            for (kept, new) in found.iter_mut().zip([report.findings, report.warnings]) {
                new.into_iter().for_each(|finding| keep(kept, finding, &flags));
            }
            for obstacle in report.obstacles {
                let is_new = !total.obstacles.iter().any(|known| known.starts_with(&obstacle));
                let launch =
                    if launches > 1 { format!(" (launch: {flags})") } else { String::new() };
                total
                    .obstacles
                    .extend((is_new && total.obstacles.len() < KEPT).then(|| obstacle + &launch));
            }
            for ((_, peak), (_, other)) in total.peak_bytes.iter_mut().zip(report.peak_bytes) {
                *peak = other.max(*peak);
            }
            let new: Vec<_> =
                report.assumptions.into_iter().filter(|a| !total.assumptions.contains(a)).collect();
            total.assumptions.extend(new);
            total.instructions += report.instructions;
            assumed.merge(assumptions);
        }
        total.verdict = match counts {
            [0, 0] => Safety::Safe,
            [0, _] => Safety::Undecided,
            _ => Safety::Faulty,
        };
        let scope = if launches > 1 { "these launches" } else { "this launch" };
        let data = if has_data {
            "for the data supplied, with any in the other buffers"
        } else {
            "for any data"
        };
        let reworded =
            |text: &String| text.replace("this launch", scope).replace("for any data", data);
        let library = self.text().contains("mmadL1").then(|| LIBRARY.to_owned());
        total.assumptions = assumed
            .sentences()
            .into_iter()
            .chain(library)
            .chain(total.assumptions.iter().map(reworded))
            .collect();
        let shown_by = found.iter().flatten().map(|(_, flags)| flags.clone()).collect();
        [total.findings, total.warnings] =
            found.map(|kept| kept.into_iter().map(|(found, _)| found).collect());
        let (kernel, file, excerpts) =
            (kernel.to_owned(), self.name.clone(), self.excerpts(&total));
        ModuleReport {
            check: total,
            launches,
            shown_by,
            counts,
            is_planned: true,
            kernel,
            file,
            excerpts,
            target,
        }
    }

    fn excerpts(&self, report: &CheckReport) -> Vec<(u32, String)> {
        let is_cited =
            |line: &u32| report.findings.iter().any(|finding| finding.lines.contains(line));
        let excerpt = |(line, text): (u32, &str)| {
            let text =
                text.trim().replace("#hivm.address_space", "").replace(char::is_control, " ");
            let more = if text.chars().nth(EXCERPT).is_some() { "..." } else { "" };
            (line, text.chars().take(EXCERPT).collect::<String>() + more)
        };
        (1..).zip(self.text().lines()).filter(|(line, _)| is_cited(line)).map(excerpt).collect()
    }
}

/// Keeps the first finding of each kind at each set of lines.
fn keep(kept: &mut Vec<(Finding, String)>, mut finding: Finding, flags: &str) {
    let mut alike = kept.iter().filter(|(known, _)| known.kind == finding.kind);
    let is_repeat = |(known, by): &(Finding, String)| {
        known.lines == finding.lines && (by != flags || !known.lines.is_empty())
    };
    if alike.clone().count() < KEPT && !alike.any(is_repeat) {
        finding.message += &format!("\n  = launch: {flags}");
        kept.push((finding, flags.to_owned()));
    }
}

impl ModuleReport {
    /// A safe module passes, and a faulty one fails.
    pub fn verdict(&self) -> Verdict {
        Verdict::of_safety(self.check.verdict)
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.json())
    }

    pub(super) fn json(&self) -> Value {
        let CheckReport { verdict, findings, warnings, peak_bytes, .. } = &self.check;
        let mut all = findings.iter().chain(warnings).zip(&self.shown_by).map(|(found, launch)| {
            json!({ "kind": found.kind.name(), "message": found.message, "lines": found.lines, "launch": launch })
        });
        let findings: Vec<_> = all.by_ref().take(findings.len()).collect();
        let peaks = peak_bytes.iter().map(|&(memory, peak)| (memory.to_string(), peak.into()));
        let capacities = peak_bytes
            .iter()
            .map(|&(memory, _)| (memory.to_string(), self.target.capacity(memory).into()));
        json!({
            "schema": 1,
            "verdict": verdict.name(),
            "kernel": self.kernel,
            "launches": self.launches,
            "findings": findings,
            "warnings": all.collect::<Vec<_>>(),
            "obstacles": self.check.obstacles,
            "instructions": self.check.instructions,
            "peak_bytes": peaks.collect::<Map<_, _>>(),
            "capacity_bytes": capacities.collect::<Map<_, _>>(),
            "assumptions": self.check.assumptions,
        })
    }
}

impl fmt::Display for ModuleReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verdict, kernel) =
            (self.check.verdict.name().to_uppercase(), self.kernel.escape_debug());
        writeln!(f, "{verdict}: {kernel} in {}", self.file)?;
        let summary = match self.check.verdict {
            Safety::Safe if !self.is_planned => "No timing races or hangs between its cores.",
            Safety::Safe => {
                "It fits its memories, and no timing races, hangs or overwrites what is live."
            }
            Safety::Faulty => "Some timing goes wrong.",
            _ => "No fault was found, but not every timing was covered.",
        };
        wrapped(f, "", summary)?;
        writeln!(f)?;
        let [faulty, undecided] = self.counts;
        let launches = format!("{}: {faulty} faulty, {undecided} undecided", self.launches);
        let launches = (self.launches > 1).then(|| ["launches".to_owned(), launches]);
        let instructions = ["instructions".to_owned(), count(self.check.instructions)];
        let peaks =
            self.check.peak_bytes.iter().filter(|(_, peak)| *peak > 0).map(|&(memory, peak)| {
                let [peak, capacity] =
                    [peak, self.target.capacity(memory)].map(|n| count(n as u64));
                [memory.to_string(), format!("{peak} of {capacity} bytes")]
            });
        table(f, launches.into_iter().chain([instructions]).chain(peaks))?;
        let mut shown = self.check.clone();
        // Compiled code often does this, so all such warnings share one line.
        shown.warnings.retain(|warning| warning.kind != FindingKind::FlagReuse);
        shown.fmt_details(f)?;
        if !self.excerpts.is_empty() {
            writeln!(f, "\nThe lines")?;
        }
        self.excerpts.iter().try_for_each(|(line, text)| writeln!(f, "{line:>6} | {text}"))?;
        let reuses =
            self.check.warnings.iter().filter(|warning| warning.kind == FindingKind::FlagReuse);
        let lines: Vec<_> =
            reuses.filter_map(|warning| Some(warning.lines.first()?.to_string())).collect();
        if !lines.is_empty() {
            let lines = lines.join(", ");
            writeln!(f)?;
            let text = format!(
                "warning[flag-reuse]: a one-bit flag may be set again before it is waited for (lines {lines}); --strict shows how"
            );
            wrapped(f, "", &text)?;
        }
        list(f, "Assumptions", &self.check.assumptions)
    }
}
