//! Computes one launch of a module, and checks it too.

use std::fmt;

use serde_json::json;
use tileproof_device::machine::{PoisonKind, Poisoned};
use tileproof_device::program::FlawKind;
use tileproof_hivm::eval::{self, Failure, Run};
use tileproof_report::list;

use super::{Launch, Module, ModuleReport};
use crate::kernel::{CheckOptions, FindingKind};
use crate::refusal::refuse;
use crate::{InputError, Tensor, Verdict};

pub(super) const ORDER: &str = "Each core runs in program order, and functions round correctly or nearly. A \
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
        let (kernel, points) = (self.kernel(launch)?, launch.points()?);
        let [point] = &points[..] else {
            return Err(refuse("a run takes one value for each --arg"));
        };
        let position = |name: &&str| match kernel.position(name)? {
            position if kernel.parameters[position].is_buffer() => Ok(position),
            _ => Err(format!("{name} is a scalar, so it cannot be saved")),
        };
        let wanted = wanted.iter().map(position).collect::<Result<Vec<_>, _>>();
        let (bound, wanted) = point
            .bind(&kernel)
            .and_then(|bound| Ok((bound, wanted?)))
            .map_err(|cause| self.blame(cause))?;
        // Before memory is planned, there is only the order between cores to check.
        let is_planned = kernel.is_planned() || self.has_overflowed();
        let check = if is_planned { Self::check } else { Self::check_between_cores };
        let run = || (!self.has_overflowed()).then(|| eval::run(&bound, &wanted));
        let (ran, check) = rayon::join(run, || check(self, launch, options));
        let check = check?;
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
        run.assumptions.push(ORDER.to_owned());
        if is_planned || check.verdict() == Verdict::Fail {
            run.check = Some(check);
        } else {
            let unwritten =
                check.check.warnings.iter().filter(|found| found.kind == FindingKind::Unwritten);
            let headlines = unwritten.filter_map(|found| found.message.lines().next());
            run.warnings.extend(
                headlines.map(|headline| format!("{}: {headline}.", FindingKind::Unwritten)),
            );
            run.obstacles.extend(bound.shortfall());
            run.assumptions.push(UNCHECKED.to_owned());
        }
        Ok(run)
    }
}

impl ModuleRun {
    fn take(&mut self, Run { buffers, flaws, spoiled, assumptions }: Run, options: &CheckOptions) {
        let has_ended = buffers.is_ok();
        let uses_strays =
            !has_ended || spoiled.iter().any(|(_, found)| found.kind == PoisonKind::Stray);
        for (kind, sentence) in flaws {
            let kind = match kind {
                FlawKind::StrayRead if !uses_strays => FindingKind::DiscardedRead,
                FlawKind::StrayRead | FlawKind::StrayWrite => FindingKind::Bounds,
                FlawKind::Misaligned => FindingKind::Alignment,
            };
            self.add(kind, &sentence, options);
        }
        for (name, Poisoned { source, written, first, kind, .. }) in
            spoiled.into_iter().filter(|_| has_ended)
        {
            let sentence = format!(
                "Undefined contents of {source} reach {written} elements of {name}, from {first}."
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
                self.assumptions.extend(assumptions.sentences());
            }
            Err(Failure { cause, is_fault: true }) => self.faults.push(cause),
            Err(Failure { cause, .. }) => self.obstacles.push(cause),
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
