//! What a comparison asks and answers.

use tileproof_device::program::{Assumption, Cause, Flaw, Obstacle, PartOfLaunch, Site};
use tileproof_device::session::Stopped;

use crate::eval::seeded::Spread;

/// What is asked of two modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether they compute alike. The answer does not depend on which comes first.
    Equivalence,
    /// Whether the second gives every result that the first defines.
    Refinement,
    /// The same of a compiled kernel, after its source. What the source leaves undefined is no obstacle.
    Compilation,
}

/// One of the two modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Side {
    First,
    Second,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::First, Self::Second];

    /// `first` or `second`.
    pub fn name(self) -> &'static str {
        ["first", "second"][self as usize]
    }

    pub(super) fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// How two modules compare on one launch.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// Every output agrees.
    Agree,
    /// So does every output that can be compared, but some cannot be.
    AgreeWhereDefined(Gap),
    /// The first that does not agree.
    Differ(Box<Difference>),
    /// One module goes wrong where the other does not.
    Breaks(Side, Failure),
    /// Why there is no answer.
    Open(Gap),
}

impl Outcome {
    /// Whether it shows that the modules differ.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Differ(_) | Self::Breaks(..))
    }
}

/// How a module goes wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// It does not reach its end.
    Stopped(Stopped),
    /// It gives a routine an operand that it should not.
    Flaw(Site, Box<Flaw>),
    /// It returns results of other types or sizes.
    OtherResults,
}

impl Failure {
    /// Whether the module is wrong for this launch. Otherwise something is missing, or not modelled.
    pub(super) fn is_fault(&self) -> bool {
        !matches!(self, Self::Stopped(stopped) if !stopped.halt.is_fault())
    }
}

/// What a comparison does not cover.
#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    /// The blocks that were not run.
    PartOfLaunch(PartOfLaunch),
    /// Anything, since a block is too long to compute.
    TooLong,
    /// Anything, since the source takes other arguments.
    OtherArguments,
    /// Anything, since the source has no such kernel or could not be read, for a reason that is a clause.
    NoSource(String),
    /// Anything, since the source writes no number that can be compared.
    NothingComparable,
    /// Anything, since neither module writes a number.
    NothingWritten,
    /// What follows the point at which a module goes wrong, though it may not be to blame.
    Stops(Side, Failure),
    /// The other way of the branch at this line of a module.
    OneWay(Side, u32),
    /// An output whose value is not known.
    Unknown(Obstacle),
    /// An element that differs a long way, which rounding could explain.
    Rounding {
        /// The argument or result.
        output: String,
        /// The element's position in it.
        index: usize,
        /// How far.
        gap: f64,
    },
    /// An element that a module leaves undefined.
    Undefined {
        /// Which module.
        side: Side,
        /// The argument or result.
        output: String,
        /// The element's position in it.
        index: usize,
        /// Why.
        cause: Cause,
    },
}

/// The data of one trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// Only what the launch gave.
    Given,
    /// Seeded, with floats of this spread.
    Floats(Spread),
    /// Seeded, with integers of this spread.
    Integers(Spread),
}

/// One element on which two modules disagree.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The argument or result.
    pub output: String,
    /// The element's position in it.
    pub index: usize,
    /// The value that each module gives, as text.
    pub values: [String; 2],
    /// The largest difference that rounding explains.
    pub allowed: f64,
    /// How many elements of all outputs differ so.
    pub count: usize,
    /// The module whose value has no meaning, if one has none, and where it comes from.
    pub stale: Option<(Side, Cause)>,
    /// The data that shows it.
    pub data: Data,
}

/// The outcome, and how much it covers.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Comparison {
    pub outcome: Outcome,
    /// Elements that were compared, and those of them that differ within rounding.
    pub compared: usize,
    pub inexact: usize,
    pub assumptions: Vec<Assumption>,
}

impl Comparison {
    pub(super) fn of(outcome: Outcome) -> Self {
        Self { outcome, compared: 0, inexact: 0, assumptions: Vec::new() }
    }
}
