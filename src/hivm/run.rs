//! Computes one launch of a module, and checks it too.

use std::fmt;

use serde_json::json;
use tileproof_device::machine::Poisoned;
use tileproof_device::program::{FlawKind, PoisonKind};
use tileproof_hivm::eval::{self, Run};
use tileproof_report::{Words, list};

use super::check::Demand;
use super::progress::Stage;
use super::{Launch, Module, ModuleReport};
use crate::kernel::{CheckOptions, FindingKind, Schedule};
use crate::refusal::refuse;
use crate::{InputError, Tensor, Verdict};

pub(super) const ORDER: &str = "Each core runs in program order.";
pub(super) const FUNCTIONS: &str = "Functions round correctly or nearly. A \
    device's exp, log and sums may differ in the last bits. Nothing ran on an accelerator.";

const UNCHECKED: &str = "Its memory is not yet planned, so it has no pipes or addresses to check. This verdict \
    is on the values of this stage, and says nothing of what the compiler makes of it.";

/// One launch of a module that was run. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ModuleRun {
    /// The buffers that were asked for, flat. It is empty if the launch did not reach its end.
    pub buffers: Vec<Tensor>,
    /// `None` before memory is planned, unless the order between its cores is already at fault.
    pub check: Option<ModuleReport>,
    /// What went wrong in the run itself, and what kept it from its end.
    pub(super) faults: Vec<String>,
    pub(super) warnings: Vec<String>,
    pub(super) obstacles: Vec<String>,
    pub(super) assumptions: Vec<String>,
    file: String,
}

impl Module {
    /// Runs one launch, and returns the contents of the `wanted` arguments.
    ///
    /// # Errors
    /// As for [`check`](Self::check), or if the launch is a sweep.
    pub fn run(
        &self,
        launch: &Launch,
        wanted: &[&str],
        options: &CheckOptions,
    ) -> Result<ModuleRun, InputError> {
        self.run_under(Schedule::InOrder, launch, wanted, options)
    }

    /// The same under a chosen timing. A safe launch gives the same bits under every one. A faulty
    /// launch still gives its buffers, if it reaches its end.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_under(
        &self,
        schedule: Schedule,
        launch: &Launch,
        wanted: &[&str],
        options: &CheckOptions,
    ) -> Result<ModuleRun, InputError> {
        let kernel = self.kernel(launch)?;
        let points = launch.points()?;
        let [point] = &points[..] else {
            return Err(refuse("a run takes one value for each --arg"));
        };
        let position = |name: &&str| match kernel.position(name)? {
            position if kernel.parameters[position].is_buffer() => Ok(position),
            _ => Err(format!("{name} is a scalar, so it cannot be saved")),
        };
        let wanted = wanted.iter().map(position).collect::<Result<Vec<_>, _>>();
        let bound = point.bind(&kernel).map_err(|cause| self.blame(cause))?;
        let wanted = wanted.map_err(|cause| self.blame(cause))?;
        // Before memory is planned, there is only the order between cores to check.
        let is_planned = kernel.is_planned() || self.has_overflowed();
        let demand = if is_planned { Demand::Whole } else { Demand::BetweenCores };
        let (check, usage_if_apart) = self.sweep(launch, options, demand)?;
        let meter = launch.meter(Stage::Running, bound.blocks);
        let bound = bound.telling(meter.as_ref());
        let ran = match usage_if_apart.filter(|_| schedule == Schedule::InOrder) {
            _ if self.has_overflowed() => None,
            Some(usage) => Some(eval::run_apart(&bound, &wanted, &usage)),
            None => Some(eval::run(&bound, &wanted, schedule)),
        };
        let mut run = ModuleRun {
            buffers: Vec::new(),
            check: None,
            faults: Vec::new(),
            warnings: Vec::new(),
            obstacles: Vec::new(),
            assumptions: Vec::new(),
            file: self.name.clone(),
        };
        ran.into_iter().for_each(|ran| run.take(ran, options));
        run.assumptions.push(match schedule {
            Schedule::Seed(seed) => {
                format!("Its cores and pipes follow the timing of seed {seed}. {FUNCTIONS}")
            }
            _ => format!("{ORDER} {FUNCTIONS}"),
        });
        if is_planned || check.verdict() == Verdict::Fail {
            run.check = Some(check);
        } else {
            let unwritten =
                check.check.warnings.iter().filter(|found| found.kind == FindingKind::Unwritten);
            let headlines = unwritten.map(|found| &found.scene.headline);
            run.warnings.extend(
                headlines.map(|headline| format!("{}: {headline}.", FindingKind::Unwritten)),
            );
            run.obstacles
                .extend(bound.shortfall().map(|part| Words(options.wording).part_of_launch(part)));
            run.assumptions.push(UNCHECKED.to_owned());
        }
        Ok(run)
    }
}

impl ModuleRun {
    fn take(&mut self, Run { buffers, flaws, spoiled, assumptions }: Run, options: &CheckOptions) {
        let words = Words(options.wording);
        let has_ended = buffers.is_ok();
        let discards_reads =
            has_ended && spoiled.iter().all(|found| found.kind != PoisonKind::Outside);
        for (site, flaw) in flaws {
            let is_discarded = flaw.kind == FlawKind::ReadOutside && discards_reads;
            let kind = if is_discarded { FindingKind::DiscardedRead } else { flaw.kind.into() };
            self.add(kind, &format!("{site}: {}.", Words::flaw(&flaw)), options);
        }
        for Poisoned { name, cause, elements, first, kind, .. } in
            spoiled.into_iter().filter(|_| has_ended)
        {
            let source = Words::cause(&cause);
            let sentence = format!(
                "Undefined contents of {source} reach {elements} elements of {name}, from {first}."
            );
            if kind == PoisonKind::Unstated && !options.allow.contains(&kind.into()) {
                self.obstacles
                    .push(format!("{sentence} No source says what the device leaves there."));
            } else {
                self.add(kind.into(), &sentence, options);
            }
        }
        match buffers {
            Ok(buffers) => {
                self.buffers = buffers;
                self.assumptions.extend(
                    assumptions.iter().map(|assumption| words.made_by_front_end(assumption)),
                );
            }
            Err(stopped) if stopped.halt.is_fault() => self.faults.push(words.stopped(&stopped)),
            Err(stopped) => self.obstacles.push(words.stopped(&stopped)),
        }
    }

    fn add(&mut self, kind: FindingKind, sentence: &str, options: &CheckOptions) {
        if options.excuses(kind, false) {
            self.warnings.push(format!("{kind}, which is allowed: {sentence}"));
        } else {
            self.faults.push(format!("{kind}: {sentence}"));
        }
    }

    /// It passes if it ran to its end with every output defined, and its check, if any, is safe.
    pub fn verdict(&self) -> Verdict {
        match self.check.as_ref().map_or(Verdict::Pass, ModuleReport::verdict) {
            _ if !self.faults.is_empty() => Verdict::Fail,
            Verdict::Pass if !self.obstacles.is_empty() => Verdict::Undecided,
            verdict => verdict,
        }
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        let json = json!({
            "schema": 1,
            "verdict": self.verdict().name(),
            "check": self.check.as_ref().map(ModuleReport::json),
            "audit": null,
            "faults": self.faults,
            "warnings": self.warnings,
            "obstacles": self.obstacles,
            "assumptions": self.assumptions,
        });
        format!("{json:#}")
    }
}

impl fmt::Display for ModuleRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: run of {}", self.verdict().name().to_uppercase(), self.file)?;
        list(f, "Faults", &self.faults)?;
        list(f, "Warnings", &self.warnings)?;
        list(f, "Obstacles", &self.obstacles)?;
        list(f, "Assumptions", &self.assumptions)?;
        self.check.iter().try_for_each(|check| write!(f, "\n{check}"))
    }
}
