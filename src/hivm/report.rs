//! What a check of a module found, as text and JSON.

use std::fmt;

use serde_json::{Map, Value, json};
use tileproof_report::{check_summary, count, list, table, wrapped};

use crate::Verdict;
use crate::kernel::{CheckReport, FindingKind, Safety, Target};

/// A check of a module, over one launch or a sweep. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ModuleReport {
    /// All launches together. A finding ends with the first launch that shows it.
    pub check: CheckReport,
    /// How many launches were checked.
    pub launches: usize,
    /// The launch behind each finding, and then each warning.
    pub(super) shown_by: Vec<Tried>,
    /// The launch that best stands for all: that of the first finding, or else the first that is
    /// undecided, or else the longest.
    pub(super) featured: Tried,
    pub(super) takes_unplanned: bool,
    /// How many launches are faulty, and how many undecided.
    pub(super) faulty: usize,
    pub(super) undecided: usize,
    pub(super) is_planned: bool,
    /// Some warning is of a kind that was allowed.
    pub(super) has_allowed: bool,
    pub(super) kernel: String,
    pub(super) file: String,
    /// Each line that a finding names.
    pub(super) excerpts: Vec<(u32, String)>,
    pub(super) target: Target,
}

/// One launch of a sweep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tried {
    /// Its position among the sweep's points.
    pub point: usize,
    pub flags: String,
    pub instructions: u64,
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
            json!({ "kind": found.kind.name(), "message": found.message, "lines": found.lines, "launch": launch.flags })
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

    pub(super) fn subject(&self) -> String {
        format!("{} in {}", self.kernel.escape_debug(), self.file)
    }

    pub(super) fn summary(&self) -> &'static str {
        match self.check.verdict {
            Safety::Safe if self.has_allowed => "It has no fault but those that are allowed.",
            Safety::Safe if !self.is_planned => "No timing races or hangs between its cores.",
            Safety::Safe => {
                "It fits its memories, and no timing races, hangs or overwrites what is live."
            }
            _ => check_summary(&self.check),
        }
    }

    pub(super) fn facts(&self) -> Vec<[String; 2]> {
        let Self { faulty, undecided, .. } = self;
        let launches = format!("{}: {faulty} faulty, {undecided} undecided", self.launches);
        let launches = (self.launches > 1).then(|| ["launches".to_owned(), launches]);
        let instructions = ["instructions".to_owned(), count(self.check.instructions)];
        let peaks =
            self.check.peak_bytes.iter().filter(|(_, peak)| *peak > 0).map(|&(memory, peak)| {
                let [peak, capacity] =
                    [peak, self.target.capacity(memory)].map(|n| count(n as u64));
                [memory.to_string(), format!("{peak} of {capacity} bytes")]
            });
        launches.into_iter().chain([instructions]).chain(peaks).collect()
    }
}

impl fmt::Display for ModuleReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.check.verdict.name().to_uppercase(), self.subject())?;
        wrapped(f, "", self.summary())?;
        writeln!(f)?;
        table(f, self.facts().into_iter())?;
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
