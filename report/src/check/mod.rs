//! Puts a check into words, for one launch or a sweep, whichever front end it came from.

mod alerts;
mod bytes;
mod deadlock;
mod findings;
mod objections;
mod remedy;
mod scene;
mod sources;
mod sweep;
mod sweep_page;
mod sweep_report;
mod words;

use std::fmt;

use serde_json::{Value, json};
use tileproof_check::{Analysis, Assumption, CheckOptions, FindingKind, Obstacle, Safety, analyse};
use tileproof_device::machine::Witness;
use tileproof_device::program::target::Memory;
use tileproof_device::program::{Place, Program};

pub use self::scene::{Mark, Scene};
pub use self::sources::Sources;
pub use self::sweep::Launched;
pub use self::sweep_report::SweepReport;
pub use self::words::{Data, Scope, Words};

/// Checks every timing of a program. It needs no tensor data.
pub fn check(program: &Program, options: &CheckOptions) -> CheckReport {
    let checked = Checked::of(program, analyse(program, options, program));
    checked.into_report(Scope { launches: 1, data: Data::Any }, Words(options.wording))
}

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
    /// For each obstacle, the line where it was met.
    obstacle_places: Vec<Option<Place>>,
    /// The kinds of warning that were allowed.
    allowed: Vec<FindingKind>,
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
    /// The places that it names, in any kernel, each with the calls that led there.
    pub places: Vec<Place>,
    /// For a race: a schedule in which the later instruction overtakes the earlier.
    pub witness: Option<Witness>,
    #[doc(hidden)]
    pub scene: Scene,
}

impl Finding {
    /// Its `places` are flat: each is followed by its callers.
    pub(crate) fn json(&self) -> Value {
        let chains = self.places.iter().flat_map(Place::chain);
        let places: Vec<_> =
            chains.map(|place| json!({ "file": place.file, "line": place.line })).collect();
        json!({ "kind": self.kind.name(), "message": self.message, "lines": self.lines, "places": places })
    }
}

/// The check of one launch, once its program is no longer needed. A front end may add to it.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Checked {
    pub findings: Vec<Finding>,
    pub warnings: Vec<Finding>,
    pub obstacles: Vec<Obstacle>,
    /// Where some of them were met.
    pub met_at: Vec<(Obstacle, Place)>,
    pub assumptions: Vec<Assumption>,
    pub instructions: u64,
    pub peak_bytes: Vec<(Memory, usize)>,
}

impl Checked {
    /// `analysis` is of this program.
    pub fn of(program: &Program, analysis: Analysis) -> Self {
        let Analysis { faults, warnings, obstacles, assumptions, instructions, peak_bytes } =
            analysis;
        let mut findings = findings::describe(program, &[&faults[..], &warnings].concat());
        let warnings = findings.split_off(faults.len());
        let met_at = obstacles.iter().filter_map(|obstacle| {
            Some((obstacle.clone(), program.layout().place(obstacle.site()?)))
        });
        let met_at = met_at.collect();
        Self { findings, warnings, obstacles, met_at, assumptions, instructions, peak_bytes }
    }

    fn place_of(&self, obstacle: &Obstacle) -> Option<Place> {
        if let Obstacle::InSource(place, _) = obstacle {
            return Some(place.clone());
        }
        self.met_at.iter().find(|(met, _)| met == obstacle).map(|(_, place)| place.clone())
    }

    /// Adds a fault that a front end found outside the program, so with nothing to draw.
    pub fn add_fault(
        &mut self,
        kind: FindingKind,
        headline: &str,
        notes: &[String],
        options: &CheckOptions,
    ) {
        self.add(findings::plain(kind, headline, notes), false, options);
    }

    /// `is_mild` says that it is only a warning by default.
    pub fn add(&mut self, finding: Finding, is_mild: bool, options: &CheckOptions) {
        let kind = finding.kind;
        if !options.excuses(kind, is_mild) {
            return self.findings.push(finding);
        }
        self.warnings.push(finding);
        self.assumptions.extend(options.allow.contains(&kind).then_some(Assumption::Allowed(kind)));
    }

    /// A fault outweighs an obstacle.
    pub fn verdict(&self) -> Safety {
        if !self.findings.is_empty() {
            Safety::Faulty
        } else if !self.obstacles.is_empty() {
            Safety::Undecided
        } else {
            Safety::Safe
        }
    }

    /// Puts the rest into words.
    pub fn into_report(mut self, scope: Scope, words: Words) -> CheckReport {
        self.assumptions.sort();
        self.assumptions.dedup();
        let assumptions = self.assumptions.iter().map(|assumption| words.assumption(assumption));
        let allowed = self.assumptions.iter().filter_map(|assumption| match assumption {
            Assumption::Allowed(kind) => Some(*kind),
            _ => None,
        });
        CheckReport {
            verdict: self.verdict(),
            obstacle_places: self.obstacles.iter().map(|met| self.place_of(met)).collect(),
            allowed: allowed.collect(),
            obstacles: self.obstacles.iter().map(|obstacle| words.obstacle(obstacle)).collect(),
            assumptions: assumptions.chain([scope.to_string()]).collect(),
            findings: self.findings,
            warnings: self.warnings,
            instructions: self.instructions,
            peak_bytes: self.peak_bytes,
        }
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = self.verdict.name().to_ascii_uppercase();
        writeln!(f, "{verdict}: {} instructions checked", self.instructions)?;
        self.fmt_details(f)
    }
}

impl CheckReport {
    /// Writes the findings, warnings and obstacles, each after an empty line.
    pub(crate) fn fmt_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_severities().try_for_each(|(severity, found)| found.fmt_as(severity, f))?;
        self.fmt_obstacles(f)
    }

    /// The findings, and then the warnings.
    fn with_severities(&self) -> impl Iterator<Item = (&'static str, &Finding)> {
        let findings = self.findings.iter().map(|finding| ("error", finding));
        findings.chain(self.warnings.iter().map(|warning| ("warning", warning)))
    }

    fn fmt_obstacles(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.obstacles.iter().try_for_each(|obstacle| writeln!(f, "\nundecided: {obstacle}"))
    }
}

impl Finding {
    fn fmt_as(&self, severity: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{severity}[{}]: {}", self.kind, self.message)
    }
}
