//! What a check asks and answers.

use tileproof_device::program::target::Memory;
use tileproof_device::program::{self, Layout, Program};
use tileproof_tensor::named_choices;

use super::fault::{Fault, Faults};
use super::obstacle::Obstacle;

/// The settings of a check. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Count warnings as faults.
    pub strict: bool,
    /// Count faults of these kinds as warnings, even if `strict`. The report lists them.
    pub allow: Vec<FindingKind>,
    #[doc(hidden)]
    pub wording: Wording,
}

/// How a report names the settings that it tells its reader to give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wording {
    /// As the command line's flags.
    #[default]
    Flags,
    /// As Python's keyword arguments.
    Keywords,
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

/// All that a check of one program found.
#[derive(Clone, Debug)]
#[must_use]
pub struct Analysis {
    /// Repeats from one place are left out, and each kind stops at eight.
    pub faults: Vec<Fault>,
    /// What is a fault only under [`CheckOptions::strict`], or is of a kind that was allowed.
    pub warnings: Vec<Fault>,
    /// What could not be decided.
    pub obstacles: Vec<Obstacle>,
    /// What the verdict rests on.
    pub assumptions: Vec<Assumption>,
    /// How many instructions were checked.
    pub instructions: u64,
    /// For each kind of memory, the highest address in use in any one of them.
    pub peak_bytes: Vec<(Memory, usize)>,
}

/// Something that a verdict rests on. They sort in the order in which a report lists them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// A front end took it for granted.
    FrontEnd(program::Assumption),
    /// Findings of this kind do no harm, as the caller says.
    Allowed(FindingKind),
    /// The device does what this sentence says. The number is its place among the device's.
    Device(usize, &'static str),
    /// A one-bit flag that is set twice keeps both sets.
    KeepsBothSets,
    /// Two cores may store equal values to the same bytes at once.
    TwinStores,
}

impl Analysis {
    /// That of a launch which is not walked at all. The program is some part of it.
    pub fn of_nothing(program: &Program, obstacle: Obstacle) -> Self {
        let mut faults = Faults::default();
        faults.obstacle(obstacle);
        Self::new(program.layout(), 0, faults, &CheckOptions::default())
    }

    pub(super) fn new(
        layout: &Layout,
        instructions: u64,
        faults: Faults,
        options: &CheckOptions,
    ) -> Self {
        let (faults, obstacles) = faults.into_parts();
        let is_excused = |fault: &Fault| options.excuses(fault.kind(), fault.is_mild(layout));
        let (warnings, faults): (Vec<_>, Vec<_>) = faults.into_iter().partition(is_excused);
        let warns_of = |kind| warnings.iter().any(|warning| warning.kind() == kind);

        let mut assumptions: Vec<_> =
            layout.assumptions.iter().cloned().map(Assumption::FrontEnd).collect();
        assumptions.extend(
            options.allow.iter().copied().filter(|&kind| warns_of(kind)).map(Assumption::Allowed),
        );
        let device = layout.target.spec().assumptions.iter().enumerate();
        assumptions.extend(device.map(|(place, sentence)| Assumption::Device(place, sentence)));
        assumptions.extend(warns_of(FindingKind::FlagReuse).then_some(Assumption::KeepsBothSets));
        assumptions.extend(warns_of(FindingKind::TwinStore).then_some(Assumption::TwinStores));
        Self {
            faults,
            warnings,
            obstacles,
            assumptions,
            instructions,
            peak_bytes: layout.peak_bytes(),
        }
    }
}

/// The kinds of fault and warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FindingKind {
    /// Two unordered instructions touch the same bytes, and one writes.
    Race,
    /// The launch never ends, or the host code that makes it does not.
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
    /// A kernel reads outside a buffer, but the value reaches nothing.
    DiscardedRead,
    /// A warning: a read is in a race, but the value reaches nothing.
    DiscardedRace,
    /// Code from source divides by zero, follows a bad pointer, fails an assertion or aborts.
    Crash,
    /// Ascend C misuses a queue, or calls an instruction on a type that it lacks.
    Misuse,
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
    Crash => "crash",
    Misuse => "misuse",
});
