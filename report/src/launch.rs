//! What a check or a run of one of our own kernels found, as text and JSON.

use std::fmt;
use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};
use tileproof_check::{FindingKind, Safety};
use tileproof_device::program::target::{Memory, Target};
use tileproof_device::timing::{PipeUse, Timing};
use tileproof_tensor::Tensor;

use super::text::{brief, count, list, table, wrapped};
use super::{CheckReport, Finding, Report, Verdict, json};

/// The assumption that goes with every modelled time.
pub const MODELLED: &str =
    "Times are modelled, with constants fitted to a few published timings. None was measured.";

/// A check of a launch, with its modelled time. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct LaunchReport {
    /// The command-line flags that choose its settings.
    pub flags: Vec<String>,
    /// How the work is dealt to the cores, in words.
    pub strategy: String,
    /// The device memory that it needs besides its tensors.
    pub workspace_bytes: usize,
    /// Whether it is safe under every timing.
    pub check: CheckReport,
    /// `None` if it cannot run to its end.
    pub timing: Option<Timing>,
    /// What limits its modelled time, and which setting would help, as sentences.
    pub advice: Vec<String>,
    pub(crate) subject: String,
    pub(crate) target: Target,
}

/// A launch that was executed, checked and audited. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct RunReport {
    /// What the launch wrote.
    pub output: Tensor,
    /// The check.
    pub launch: LaunchReport,
    /// The audit. Its verdict is by the kernel's own bound; its grades are the usual ones.
    pub audit: Report,
    /// The largest of the kernel's own bounds on a finite result.
    pub max_bound: f64,
    /// The inputs for which that bound holds, if the kernel has such a limit. It may be empty.
    pub input_range: Option<RangeInclusive<f64>>,
}

/// `12.5 µs`.
pub fn microseconds(time: f64) -> String {
    format!("{time:.1} µs")
}

/// The verdict of a check, as a sentence.
pub fn summary(check: &CheckReport) -> &'static str {
    use FindingKind::{Deadlock, FlagOverflow, FlagReuse, Race, TwinStore};
    let is_timed = |kind| matches!(kind, Race | Deadlock | FlagOverflow | FlagReuse | TwinStore);
    match check.verdict {
        Safety::Safe => {
            "It fits its memories, and no timing races, hangs or leaves an output undefined."
        }
        Safety::Faulty if check.findings.iter().any(|found| is_timed(found.kind)) => {
            "Some timing goes wrong."
        }
        Safety::Faulty => "It has a fault.",
        _ => "No fault was found, but not every timing was covered.",
    }
}

impl Verdict {
    #[doc(hidden)]
    pub fn of_safety(safety: Safety) -> Self {
        match safety {
            Safety::Safe => Self::Pass,
            Safety::Faulty => Self::Fail,
            _ => Self::Undecided,
        }
    }
}

impl LaunchReport {
    /// The report on a program that has no settings, strategy, workspace or advice.
    #[doc(hidden)]
    pub fn new(
        subject: String,
        target: Target,
        check: CheckReport,
        timing: Option<Timing>,
    ) -> Self {
        Self {
            flags: Vec::new(),
            strategy: String::new(),
            workspace_bytes: 0,
            check,
            timing,
            advice: Vec::new(),
            subject,
            target,
        }
    }

    /// A safe launch passes, and a faulty one fails.
    pub fn verdict(&self) -> Verdict {
        Verdict::of_safety(self.check.verdict)
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.json())
    }

    fn json(&self) -> Value {
        let CheckReport { verdict, findings, warnings, obstacles, .. } = &self.check;
        let json = json!({
            "schema": 1,
            "verdict": verdict.name(),
            "findings": findings.iter().map(Finding::json).collect::<Vec<_>>(),
            "warnings": warnings.iter().map(Finding::json).collect::<Vec<_>>(),
            "obstacles": obstacles,
            "instructions": self.check.instructions,
            "advice": self.advice,
            "workspace_bytes": self.workspace_bytes,
            "flags": self.flags,
            "strategy": self.strategy,
            "assumptions": self.assumptions(),
        });
        with_timing(with_memories(json, &self.check, &self.target), self.timing.as_ref())
    }

    pub(super) fn assumptions(&self) -> Vec<String> {
        let of_timing = self.timing.as_ref().map(|_| MODELLED.to_owned());
        self.check.assumptions.iter().cloned().chain(of_timing).collect()
    }

    pub(super) fn facts(&self) -> Vec<[String; 2]> {
        let mut facts = vec![
            ["settings".to_owned(), self.flags.join(" ")],
            ["strategy".to_owned(), self.strategy.clone()],
        ];
        facts.retain(|[_, fact]| !fact.is_empty());
        facts.push(["instructions".to_owned(), count(self.check.instructions)]);
        facts.extend(memory_facts(&self.check, &self.target));
        if self.workspace_bytes > 0 {
            facts.push([
                "workspace".to_owned(),
                format!("{} bytes", count(self.workspace_bytes as u64)),
            ]);
        }
        facts.extend(self.timing.iter().flat_map(timing_facts));
        facts
    }
}

/// Adds the use and the size of each memory to a check's JSON.
pub(crate) fn with_memories(mut json: Value, check: &CheckReport, target: &Target) -> Value {
    let peaks = check.peak_bytes.iter().map(|&(memory, peak)| (memory.to_string(), peak.into()));
    let sizes = check
        .peak_bytes
        .iter()
        .map(|&(memory, _)| (memory.to_string(), target.capacity(memory).into()));
    json["peak_bytes"] = peaks.collect::<Map<_, _>>().into();
    json["capacity_bytes"] = sizes.collect::<Map<_, _>>().into();
    json
}

/// Adds the timing model's fields to it.
pub(crate) fn with_timing(mut json: Value, timing: Option<&Timing>) -> Value {
    let pipes = timing.iter().flat_map(|timing| &timing.pipes).map(|used| {
        let PipeUse { core, pipe, busy_us, utilisation, .. } = used;
        json!({ "core": core, "pipe": pipe.name(), "busy_us": busy_us, "utilisation": utilisation })
    });
    json["pipes"] = pipes.collect();
    json["modelled_time_us"] = timing.map(|timing| timing.modelled_time_us).into();
    json["busy_cores"] = timing.map(|timing| timing.busy_cores).into();
    json
}

pub(crate) fn memory_facts(check: &CheckReport, target: &Target) -> Vec<[String; 2]> {
    let fact = |&(memory, peak): &(Memory, usize)| {
        let [peak, capacity] = [peak, target.capacity(memory)].map(|n| count(n as u64));
        [memory.to_string(), format!("{peak} of {capacity} bytes")]
    };
    check.peak_bytes.iter().filter(|(_, peak)| *peak > 0).map(fact).collect()
}

/// A kind of core that does nothing is left out.
pub(crate) fn timing_facts(
    Timing { modelled_time_us, busy_cores, cores, pipes, .. }: &Timing,
) -> Vec<[String; 2]> {
    let time =
        format!("{}, with {busy_cores} of {cores} cores busy", microseconds(*modelled_time_us));
    let of_kind = |pipes: &[PipeUse]| {
        let share = |used: &PipeUse| format!("{} {:.0}%", used.pipe, 100.0 * used.utilisation);
        [
            format!("pipes of a {}", pipes[0].core),
            pipes.iter().map(share).collect::<Vec<_>>().join(", "),
        ]
    };
    let kinds = pipes
        .chunk_by(|a, b| a.core == b.core)
        .filter(|pipes| pipes.iter().any(|used| used.busy_us > 0.0));
    [["modelled time".to_owned(), time]].into_iter().chain(kinds.map(of_kind)).collect()
}

impl fmt::Display for LaunchReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.check.verdict.name().to_uppercase(), self.subject)?;
        wrapped(f, "", summary(&self.check))?;
        writeln!(f)?;
        table(f, self.facts().into_iter())?;
        self.check.fmt_details(f)?;
        list(f, "Advice", &self.advice)?;
        list(f, "Assumptions", &self.assumptions())
    }
}

impl RunReport {
    /// The report on a kernel whose bound holds for all inputs.
    #[doc(hidden)]
    pub fn new(output: Tensor, launch: LaunchReport, audit: Report, max_bound: f64) -> Self {
        Self { output, launch, audit, max_bound, input_range: None }
    }

    /// Passes if the launch is safe and its output passes. Fails if either does.
    pub fn verdict(&self) -> Verdict {
        match [self.launch.verdict(), self.audit.verdict] {
            [Verdict::Pass, Verdict::Pass] => Verdict::Pass,
            verdicts if verdicts.contains(&Verdict::Fail) => Verdict::Fail,
            _ => Verdict::Undecided,
        }
    }

    /// One JSON object with `"schema": 1`, whose `check` and `audit` are the two reports.
    pub fn to_json(&self) -> String {
        let ends = |range: &RangeInclusive<f64>| {
            if range.is_empty() { Vec::new() } else { vec![*range.start(), *range.end()] }
        };
        let json = json!({
            "schema": 1,
            "verdict": self.verdict().name(),
            "check": self.launch.json(),
            "audit": self.audit.json(),
            "max_bound": json::value(self.max_bound),
            "input_range": self.input_range.as_ref().map(ends),
        });
        format!("{json:#}")
    }
}

impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let check = self.launch.check.verdict;
        let audit = self.audit.verdict;
        let verdict = self.verdict().name().to_uppercase();
        let bound = brief(self.max_bound);
        writeln!(f, "{verdict}: check {check}, audit {audit}; the largest bound is {bound}\n")?;
        write!(f, "{}\n{}", self.launch, self.audit)
    }
}
