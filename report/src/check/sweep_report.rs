//! What a check of a user's kernel found, as text and JSON.

use std::fmt;

use serde_json::{Value, json};
use tileproof_check::Safety;
use tileproof_device::program::target::Target;
use tileproof_device::session::Part;
use tileproof_device::timing::Timing;

use super::sweep::Tried;
use super::{CheckReport, Finding};
use crate::launch::{memory_facts, summary, timing_facts, with_memories, with_timing};
use crate::{Verdict, count, list, table, wrapped};

/// A check of a kernel, over one launch or a sweep. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct SweepReport {
    /// All launches together. A finding ends with the first launch that shows it.
    pub check: CheckReport,
    /// How many launches were checked.
    pub launches: usize,
    /// The modelled time of the first launch that is faulty, or else of the first that is undecided, or else of the
    /// one with the most instructions. `None` if that cannot run to its end, or its memory is not yet planned.
    pub timing: Option<Timing>,
    /// Whether a compiled kernel's values were held against its source's, and agreed, in some launch.
    pub agrees_with_source: bool,
    /// The exit status of a program from source, unless it was stopped. Any but 0 makes the verdict faulty.
    pub program_status: Option<i32>,
    pub(super) is_of_program: bool,
    /// The launch behind each finding, and then each warning.
    pub(super) shown_by: Vec<Tried>,
    /// The source that each of them names. `None` for a warning that is told in one line.
    pub(super) excerpts: Vec<Option<String>>,
    /// The launch that is timed.
    pub(super) featured: Tried,
    /// How many launches are faulty, and how many undecided.
    pub(super) faulty: usize,
    pub(super) undecided: usize,
    /// Only the order between cores was checked.
    pub(super) is_between_cores: bool,
    /// Some warning is of a kind that was allowed.
    pub(super) has_allowed: bool,
    pub(super) kernel: String,
    pub(super) file: String,
    pub(super) target: Target,
}

impl SweepReport {
    /// A safe kernel passes, and a faulty one fails.
    pub fn verdict(&self) -> Verdict {
        Verdict::of_safety(self.check.verdict)
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.json())
    }

    #[doc(hidden)]
    pub fn json(&self) -> Value {
        let shown = |((_, found), launch): ((_, &Finding), &Tried)| {
            let mut json = found.json();
            json["launch"] = (!launch.is_of_host).then_some(launch.flags.as_str()).into();
            json
        };
        let mut findings: Vec<_> =
            self.check.with_severities().zip(&self.shown_by).map(shown).collect();
        let warnings = findings.split_off(self.check.findings.len());
        let mut json = json!({
            "schema": 1,
            "verdict": self.check.verdict.name(),
            "kernel": self.kernel,
            "launches": self.launches,
            "findings": findings,
            "warnings": warnings,
            "obstacles": self.check.obstacles,
            "instructions": self.check.instructions,
            "timed_launch": self.timing.as_ref().map(|_| &self.featured.flags),
            "assumptions": self.check.assumptions,
        });
        if self.is_of_program {
            json["program_status"] = self.program_status.into();
        }
        with_timing(with_memories(json, &self.check, &self.target), self.timing.as_ref())
    }

    /// The position in the sweep of the launch that is timed, and the part of it that is.
    #[doc(hidden)]
    pub fn featured(&self) -> (usize, Option<&Part>) {
        (self.featured.position, self.featured.part.as_ref())
    }

    /// Whether only the order between cores was checked.
    #[doc(hidden)]
    pub fn is_between_cores(&self) -> bool {
        self.is_between_cores
    }

    pub(super) fn subject(&self) -> String {
        format!("{} in {}", self.kernel.escape_debug(), self.file)
    }

    /// The status of a program that failed.
    pub(super) fn failure(&self) -> Option<i32> {
        self.program_status.filter(|&status| status != 0)
    }

    /// The verdict, as a sentence.
    #[doc(hidden)]
    pub fn summary(&self) -> &'static str {
        match self.check.verdict {
            _ if self.failure().is_some() && self.check.findings.is_empty() => {
                "The program failed: its exit status is not 0."
            }
            Safety::Safe if self.has_allowed => "It has no fault but those that are allowed.",
            Safety::Safe if self.is_between_cores => "No timing races or hangs between its cores.",
            Safety::Safe => {
                "It fits its memories, and no timing races, hangs or overwrites what is live."
            }
            _ => summary(&self.check),
        }
    }

    pub(super) fn facts(&self) -> Vec<[String; 2]> {
        let Self { launches, faulty, undecided, .. } = self;
        let mut facts = Vec::new();
        if self.is_of_program {
            let status = self
                .program_status
                .map_or("none: it was stopped".to_owned(), |status| status.to_string());
            facts.push(["exit status".to_owned(), status]);
        }
        if *launches > 1 || self.is_of_program {
            facts.push([
                "launches".to_owned(),
                format!("{launches}: {faulty} faulty, {undecided} undecided"),
            ]);
        }
        facts.push(["instructions".to_owned(), count(self.check.instructions)]);
        facts.extend(memory_facts(&self.check, &self.target));
        if let Some(timing) = &self.timing {
            facts.extend(
                (*launches > 1).then(|| ["timed launch".to_owned(), self.featured.flags.clone()]),
            );
            facts.extend(timing_facts(timing));
        }
        facts
    }
}

impl fmt::Display for SweepReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.check.verdict.name().to_uppercase(), self.subject())?;
        wrapped(f, "", self.summary())?;
        writeln!(f)?;
        table(f, self.facts().into_iter())?;
        let mut reused = Vec::new();
        for ((severity, finding), excerpt) in self.check.with_severities().zip(&self.excerpts) {
            match excerpt {
                Some(excerpt) => finding.fmt_as(severity, f).and_then(|()| f.write_str(excerpt))?,
                None => reused.extend(finding.lines.first().map(u32::to_string)),
            }
        }
        self.check.fmt_obstacles(f)?;
        if !reused.is_empty() {
            let lines = reused.join(", ");
            writeln!(f)?;
            let text = format!(
                "warning[flag-reuse]: a one-bit flag may be set again before it is waited for (lines {lines}); `tileproof check` shows how under --strict"
            );
            wrapped(f, "", &text)?;
        }
        list(f, "Assumptions", &self.check.assumptions)
    }
}
