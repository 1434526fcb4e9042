//! Computes one launch of a module, and checks it too if it is at the final stage.

use std::fmt;

use serde_json::json;
use tileproof_hivm::eval::{self, Failure};

use super::{Launch, Module, ModuleReport};
use crate::kernel::CheckOptions;
use crate::refusal::refuse;
use crate::report::list;
use crate::{InputError, Tensor, Verdict};

pub(super) const ORDER: &str = "Each core runs in program order, and functions round correctly or nearly. A \
    device's exp, log and sums may differ in the last bits. Nothing ran on an accelerator.";

const UNCHECKED: &str = "Its timings were not checked: it has no syncs inside its cores, or its memory is not \
    yet planned. For a module that is meant to be final, run `check hivm`.";

/// One launch of a module that was run. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ModuleRun {
    /// The buffers that were asked for, flat. It is empty if the launch did not reach its end.
    pub buffers: Vec<Tensor>,
    /// `None` before the final stage, when there is no timing to check.
    pub check: Option<ModuleReport>,
    /// What went wrong in the run itself, and what kept it from its end.
    pub(super) faults: Vec<String>,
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
        let check = || kernel.is_final().then(|| self.check(launch, options)).transpose();
        let (ran, check) = rayon::join(|| eval::run(&bound, &wanted), check);
        let (buffers, faults, obstacles, mut assumptions) = match ran {
            Ok(ran) => (ran.buffers, ran.spoiled, Vec::new(), ran.assumptions.sentences()),
            Err(Failure { cause, is_fault: true }) => {
                (Vec::new(), vec![cause], Vec::new(), Vec::new())
            }
            Err(Failure { cause, .. }) => (Vec::new(), Vec::new(), vec![cause], Vec::new()),
        };
        assumptions.push(ORDER.to_owned());
        assumptions.extend((!kernel.is_final()).then(|| UNCHECKED.to_owned()));
        Ok(ModuleRun {
            buffers,
            check: check?,
            faults,
            obstacles,
            assumptions,
            file: self.name.clone(),
        })
    }
}

impl ModuleRun {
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
        list(f, "Obstacles", &self.obstacles)?;
        list(f, "Assumptions", &self.assumptions)?;
        self.check.iter().try_for_each(|check| write!(f, "\n{check}"))
    }
}
