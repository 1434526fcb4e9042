//! Lowers each launch of a final-stage module, and has the checker judge it.

use std::cmp::Reverse;

use rayon::prelude::*;
use tileproof_check::{Tracer, check_with};
use tileproof_device::kernels::ascend::Device;
use tileproof_device::machine::Poisoned;
use tileproof_device::program::{Layout, RacingReads};
use tileproof_hivm::eval::{self, Assumptions, Bound, Effort, Lowered, Note};

use super::report::Tried;
use super::{Launch, Module, ModuleReport};
use crate::InputError;
use crate::kernel::{CheckOptions, CheckReport, Finding, FindingKind, Safety, Target};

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

pub struct Checked {
    pub report: CheckReport,
    pub(super) assumptions: Assumptions,
    target: Target,
    efforts: Vec<Effort>,
}

/// Answers the checker's questions about values, by evaluating the launch again.
struct Evaluator<'a> {
    bound: &'a Bound<'a>,
    layout: &'a Layout,
}

impl Tracer for Evaluator<'_> {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        eval::trace_poison(self.bound)
    }

    fn discards_stray_reads(&self) -> bool {
        eval::discards_stray_reads(self.bound)
    }

    fn discards(&self, reads: &RacingReads) -> bool {
        eval::discards_racing_reads(self.bound, reads, self.layout)
    }
}

/// Lowers one launch, and checks its program.
pub fn check_launch(bound: &Bound, options: &CheckOptions) -> Checked {
    let Lowered { program, assumptions, notes, obstacles, efforts } = eval::lower(bound);
    let mut report = check_with(&program, options, &Evaluator { bound, layout: program.layout() });
    for finding in report.findings.iter_mut().filter(|found| found.kind == FindingKind::Deadlock) {
        if let Some(Note { other_line, text, .. }) =
            notes.iter().find(|n| finding.lines.contains(&n.line))
        {
            finding.message += &format!("\n  --> line {other_line}: {text}");
            finding.lines.push(*other_line);
            finding.scene.notes.push((format!("line {other_line}: {text}"), Some(*other_line)));
        }
    }
    obstacles
        .into_iter()
        .chain(bound.shortfall())
        .for_each(|obstacle| report.add_obstacle(obstacle));
    let missing: Vec<_> = bound.missing_integers().collect();
    if missing.len() > 1 && report.obstacles.iter().any(|obstacle| obstacle.contains("add --arg")) {
        report.add_obstacle(format!(
            "These integer arguments have no value: {}.",
            missing.join(", ")
        ));
    }
    Checked { report, assumptions, target: program.target().clone(), efforts }
}

/// The check of a kernel that the compiler could not fit.
fn overflowed(cause: &str, options: &CheckOptions) -> Checked {
    let mut report = CheckReport::empty();
    let message = format!("{cause}\n  = make the kernel's tiles smaller");
    report.add_fault(FindingKind::Bounds, message, options);
    report.add_obstacle("The compiler gave no code, so nothing else was checked.".to_owned());
    let target = Device::Ascend910B1.target();
    Checked { report, assumptions: Assumptions::default(), target, efforts: Vec::new() }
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
        if !report.is_planned && report.check.verdict == Safety::Safe {
            report.check.add_obstacle(UNPLANNED.to_owned());
            report.undecided = report.launches;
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
            let mut checked = match self.overflow() {
                Some(cause) => return Ok((point.flags(&bound), overflowed(cause, options))),
                None => check_launch(&bound, options),
            };
            // Values mean little once there is a fault.
            if let Some(compilation) =
                self.compilation.as_ref().filter(|_| checked.report.findings.is_empty())
            {
                let efforts = std::mem::take(&mut checked.efforts);
                compilation.compare(&kernel.name, &bound, &efforts, options, &mut checked);
            }
            Ok((point.flags(&bound), checked))
        };
        let all = points.par_iter().map(check).collect::<Vec<Result<_, InputError>>>();
        let all = all.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut report = self.merged(&kernel.name, all, launch.has_data());
        report.is_planned = kernel.is_planned();
        report.takes_unplanned = takes_unplanned;
        report.has_allowed =
            report.check.warnings.iter().any(|found| options.allow.contains(&found.kind));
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
        let [faulty, undecided] = [Safety::Faulty, Safety::Undecided].map(|verdict| {
            all.iter().filter(|(_, checked)| checked.report.verdict == verdict).count()
        });
        (total.instructions, total.obstacles) = (0, Vec::new());
        let (mut found, mut assumed) = ([Vec::new(), Vec::new()], Assumptions::default());
        let tried = |point: usize, (flags, checked): &(String, Checked)| Tried {
            point,
            flags: flags.clone(),
            instructions: checked.report.instructions,
        };
        let rank = |&point: &usize| match &all[point].1.report {
            CheckReport { verdict: Safety::Faulty, .. } => (0, Reverse(0)),
            CheckReport { verdict: Safety::Undecided, .. } => (1, Reverse(0)),
            report => (2, Reverse(report.instructions)),
        };
        let featured = (0..launches).min_by_key(rank).unwrap_or(0);
        let featured = tried(featured, &all[featured]);
        for (point, one) in all.into_iter().enumerate() {
            let (tried, (flags, Checked { report, assumptions, .. })) = (tried(point, &one), one);
            for (kept, new) in found.iter_mut().zip([report.findings, report.warnings]) {
                new.into_iter().for_each(|finding| keep(kept, finding, &tried));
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
        total.verdict = match [faulty, undecided] {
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
        let shown_by = found.iter().flatten().map(|(_, tried)| tried.clone()).collect();
        [total.findings, total.warnings] =
            found.map(|kept| kept.into_iter().map(|(found, _)| found).collect());
        let (kernel, file, excerpts) =
            (kernel.to_owned(), self.name.clone(), self.excerpts(&total));
        ModuleReport {
            check: total,
            launches,
            shown_by,
            featured,
            takes_unplanned: false,
            faulty,
            undecided,
            is_planned: true,
            has_allowed: false,
            kernel,
            file,
            excerpts,
            target,
        }
    }

    fn excerpts(&self, report: &CheckReport) -> Vec<(u32, String)> {
        // A flag that is used again is told in one line, with no excerpt.
        let warnings =
            report.warnings.iter().filter(|warning| warning.kind != FindingKind::FlagReuse);
        let shown = report.findings.iter().chain(warnings);
        let is_cited = |line: &u32| shown.clone().any(|finding| finding.lines.contains(line));
        let cited = (1..).zip(self.text().lines()).filter(|(line, _)| is_cited(line));
        cited.map(|(line, text)| (line, excerpt(text))).collect()
    }
}

pub(super) fn excerpt(line: &str) -> String {
    let text = line.trim().replace("#hivm.address_space", "").replace(char::is_control, " ");
    let more = if text.chars().nth(EXCERPT).is_some() { "..." } else { "" };
    text.chars().take(EXCERPT).collect::<String>() + more
}

/// Keeps the first finding of each kind at each set of lines.
fn keep(kept: &mut Vec<(Finding, Tried)>, mut finding: Finding, tried: &Tried) {
    let flags = &tried.flags;
    let mut alike = kept.iter().filter(|(known, _)| known.kind == finding.kind);
    let is_repeat = |(known, by): &(Finding, Tried)| {
        known.lines == finding.lines && (by.flags != *flags || !known.lines.is_empty())
    };
    if alike.clone().count() < KEPT && !alike.any(is_repeat) {
        finding.message += &format!("\n  = launch: {flags}");
        kept.push((finding, tried.clone()));
    }
}
