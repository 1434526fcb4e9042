//! What a check asks and answers.

use std::fmt;

use tileproof_device::machine::Witness;
use tileproof_device::program::target::Memory;
use tileproof_tensor::named_choices;

use super::Scene;

/// The settings of a check. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Count warnings as faults.
    pub strict: bool,
    /// Count faults of these kinds as warnings, even if `strict`. The report lists them.
    pub allow: Vec<FindingKind>,
}

impl CheckOptions {
    /// Whether a finding of this kind is only a warning. `is_mild` says that it is one by default.
    #[doc(hidden)]
    pub fn excuses(&self, kind: FindingKind, is_mild: bool) -> bool {
        is_mild && !self.strict || self.allow.contains(&kind)
    }
}

/// The answer of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
#[non_exhaustive]
pub enum Safety {
    /// No timing has a fault, given the report's assumptions.
    Safe,
    /// Some timing has one.
    Faulty,
    /// No fault was found, but an obstacle kept the check from covering every timing.
    Undecided,
}

named_choices!(Safety, "verdict", { Safe => "safe", Faulty => "faulty", Undecided => "undecided" });

/// The result of a check. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct CheckReport {
    /// Whether the program is safe.
    pub verdict: Safety,
    /// The faults. Repeats from one place are left out, and each kind stops at eight.
    pub findings: Vec<Finding>,
    /// What is a fault only under [`CheckOptions::strict`], or is of a kind that was allowed.
    pub warnings: Vec<Finding>,
    /// What could not be decided, as sentences.
    pub obstacles: Vec<String>,
    /// How many instructions were checked.
    pub instructions: u64,
    /// For each kind of memory, the highest address in use in any one of them.
    pub peak_bytes: Vec<(Memory, usize)>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
}

/// One fault or warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// A headline, then a line for each instruction involved and one for what is missing.
    pub message: String,
    /// The lines of a kernel's text that it names. Empty for a program from the builder.
    pub lines: Vec<u32>,
    /// For a race: a schedule in which the later instruction overtakes the earlier.
    pub witness: Option<Witness>,
    #[doc(hidden)]
    pub scene: Scene,
}

/// The kinds of fault and warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FindingKind {
    /// Two unordered instructions touch the same bytes, and one writes.
    Race,
    /// The launch never ends.
    Deadlock,
    /// Live contents are overwritten through another buffer, or by the instruction that reads them.
    Overlap,
    /// A region leaves its buffer, a buffer leaves its memory, or an input is written.
    Bounds,
    /// An access starts at an address that its type or memory forbids.
    Alignment,
    /// An output depends on memory that nothing wrote.
    Uninitialised,
    /// Part of an output is never written. For a compiled kernel it is a warning.
    Unwritten,
    /// A flag may be set more often than it can count.
    FlagOverflow,
    /// A flag is left set at the end.
    FlagLeak,
    /// The device would refuse the launch or an instruction, or a loop makes no progress.
    InvalidLaunch,
    /// Two cores store the same values to the same bytes, from the same line. It is a warning, unless
    /// the stores are atomic adds.
    TwinStore,
    /// A warning: a one-bit flag may be set again before it is waited for.
    FlagReuse,
    /// A compiled kernel's values differ from its source's.
    Miscompile,
    /// A compiled kernel reads outside a buffer, but the value reaches nothing.
    DiscardedRead,
    /// A warning: a read of a compiled kernel is in a race, but the value reaches nothing.
    DiscardedRace,
}

named_choices!(FindingKind, "finding kind", {
    Race => "race",
    Deadlock => "deadlock",
    Overlap => "overlap",
    Bounds => "bounds",
    Alignment => "alignment",
    Uninitialised => "uninitialised",
    Unwritten => "unwritten",
    FlagOverflow => "flag-overflow",
    FlagLeak => "flag-leak",
    InvalidLaunch => "invalid-launch",
    TwinStore => "twin-store",
    FlagReuse => "flag-reuse",
    Miscompile => "miscompile",
    DiscardedRead => "discarded-read",
    DiscardedRace => "discarded-race",
});

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = self.verdict.name().to_ascii_uppercase();
        writeln!(f, "{verdict}: {} instructions checked", self.instructions)?;
        self.fmt_details(f)
    }
}

impl CheckReport {
    /// A report on a launch of which no instruction was checked, for a front end to add to.
    #[doc(hidden)]
    pub fn empty() -> Self {
        Self {
            verdict: Safety::Safe,
            findings: Vec::new(),
            warnings: Vec::new(),
            obstacles: Vec::new(),
            instructions: 0,
            peak_bytes: Vec::new(),
            assumptions: Vec::new(),
        }
    }

    /// Adds a fault that a front end found, with nothing to draw.
    #[doc(hidden)]
    pub fn add_fault(&mut self, kind: FindingKind, message: String, options: &CheckOptions) {
        let scene = Scene::default();
        let finding = Finding { kind, message, lines: Vec::new(), witness: None, scene };
        self.add(finding, false, options);
    }

    pub(super) fn add(&mut self, finding: Finding, is_mild: bool, options: &CheckOptions) {
        if options.allow.contains(&finding.kind) {
            let waiver = format!("`{}` is allowed, so it is shown as a warning.", finding.kind);
            self.assume(waiver);
        }
        if options.excuses(finding.kind, is_mild) {
            self.warnings.push(finding);
        } else {
            self.findings.push(finding);
            self.verdict = Safety::Faulty;
        }
    }

    /// Adds something that was not covered, so the verdict cannot be safe.
    #[doc(hidden)]
    pub fn add_obstacle(&mut self, sentence: String) {
        self.obstacles.push(sentence);
        if self.verdict == Safety::Safe {
            self.verdict = Safety::Undecided;
        }
    }

    /// Adds an assumption, unless it is there.
    #[doc(hidden)]
    pub fn assume(&mut self, sentence: String) {
        if !self.assumptions.contains(&sentence) {
            self.assumptions.push(sentence);
        }
    }

    /// Writes the findings, warnings and obstacles, each after an empty line.
    #[doc(hidden)]
    pub fn fmt_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (severity, findings) in [("error", &self.findings), ("warning", &self.warnings)] {
            for Finding { kind, message, .. } in findings {
                writeln!(f, "\n{severity}[{kind}]: {message}")?;
            }
        }
        self.obstacles.iter().try_for_each(|obstacle| writeln!(f, "\nundecided: {obstacle}"))
    }
}
