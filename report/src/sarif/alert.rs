//! What a check has to tell a code scanner, before it is SARIF. The Python package keeps these as
//! JSON, and gathers those of many launches.

use serde::{Deserialize, Serialize};
use tileproof_check::FindingKind;
use tileproof_device::program::Place;
use tileproof_tensor::UnknownName;

/// One finding, or one reason why a check did not pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// What it is an instance of.
    pub rule: Rule,
    /// How grave it is, unless it is waived.
    pub level: Level,
    /// If the user has allowed it: how, or why.
    pub waiver: Option<String>,
    /// Plain text.
    pub message: String,
    /// The name of the kernel, the function or the test.
    pub subject: String,
    /// The lines that it names, each followed by its callers.
    pub cited: Vec<Cited>,
    /// Where it is shown if none of those is the user's, best first. There is at least one.
    pub homes: Vec<Cited>,
}

/// A line, and what it has to do with an alert.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cited {
    /// As the user named it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// A few words.
    pub label: String,
}

impl Cited {
    /// With these fields.
    pub fn new(file: &str, line: u32, label: &str) -> Self {
        Self { file: file.to_owned(), line, label: label.to_owned() }
    }

    /// A place, and then its callers.
    pub fn chain(place: &Place, label: &str) -> Vec<Self> {
        let callers = place.chain().skip(1).map(|at| Self::new(&at.file, at.line, "the call"));
        [Self::new(&place.file, place.line, label)].into_iter().chain(callers).collect()
    }
}

/// As SARIF names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Level {
    Error,
    Warning,
    Note,
}

/// What an alert can be about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Rule {
    /// The checker's own.
    Finding(FindingKind),
    /// Something was not checked.
    Undecided,
    /// The program, the run or the test failed.
    Failed,
}

impl Rule {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        FindingKind::ALL.iter().copied().map(Self::Finding).chain([Self::Undecided, Self::Failed])
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Finding(kind) => kind.name(),
            Self::Undecided => "undecided",
            Self::Failed => "failed",
        }
    }

    /// A title, and then sentences.
    pub(super) fn meaning(self) -> [&'static str; 2] {
        match self {
            Self::Finding(kind) => kind.meaning(),
            Self::Undecided => [
                "The check could not decide",
                "A part of the kernel was not checked, so it may have faults that are not shown. The message says what stood in the way.",
            ],
            Self::Failed => [
                "The program or the test failed",
                "The code that launches the kernels ended in a failure, so its results are wrong or some launches were not checked.",
            ],
        }
    }

    /// The level of its warnings. The compiler reuses flags of its own accord, which no user can
    /// mend.
    pub fn mild_level(self) -> Level {
        if self == Self::Finding(FindingKind::FlagReuse) { Level::Note } else { Level::Warning }
    }

    pub(super) fn usual_level(self) -> Level {
        use FindingKind::{DiscardedRace, FlagReuse, TwinStore, Unwritten};
        match self {
            Self::Finding(DiscardedRace | FlagReuse | TwinStore | Unwritten) => self.mild_level(),
            _ => Level::Error,
        }
    }
}

impl From<Rule> for &'static str {
    fn from(rule: Rule) -> Self {
        rule.name()
    }
}

impl TryFrom<String> for Rule {
    type Error = UnknownName;

    fn try_from(name: String) -> Result<Self, UnknownName> {
        let known = Self::all().find(|rule| rule.name() == name);
        known.map_or_else(|| name.parse().map(Self::Finding), Ok)
    }
}

/// What was checked, and the line that stands for it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Subject {
    pub name: String,
    pub home: Cited,
}

impl Subject {
    /// Of this name, and at this line.
    pub fn new(name: &str, file: &str, line: u32) -> Self {
        Self { name: name.to_owned(), home: Cited::new(file, line, "what was checked") }
    }

    /// An error that names no line.
    pub fn error(&self, rule: Rule, message: &str) -> Alert {
        Alert {
            rule,
            level: Level::Error,
            waiver: None,
            message: message.to_owned(),
            subject: self.name.clone(),
            cited: Vec::new(),
            homes: vec![self.home.clone()],
        }
    }
}
