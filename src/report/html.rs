//! The self-contained page to attach to a sign-off. It has no scripts and loads nothing.

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

use super::text::count;
use super::{JudgedElement, Report, charts};

/// Where an audit's inputs came from, so that a reader of its page can repeat it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Provenance {
    command: String,
    inputs: Vec<[String; 3]>,
}

impl Provenance {
    /// Starts from the command that repeats the audit.
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), inputs: Vec::new() }
    }

    /// Adds an input: its role, its name, and its SHA-256 in hexadecimal.
    #[must_use]
    pub fn input(mut self, role: &str, name: &str, sha256: &str) -> Self {
        self.inputs.push([role, name, sha256].map(str::to_owned));
        self
    }
}

impl Report {
    /// One HTML page with no outside resources. Its size does not grow with the output's.
    pub fn to_html(&self, provenance: &Provenance) -> String {
        let worst: Vec<_> = self.worst_elements.iter().map(|e| e.cells(self.format())).collect();
        let bar = |bucket: &super::Bucket| {
            [bucket.label(), count(bucket.count), format!("{:.1}", 100.0 * bucket.bar(self.judged))]
        };
        let page = context! {
            verdict => self.verdict.name(),
            subject => self.subject(),
            summary => self.summary(),
            facts => Serde(self.facts()),
            warnings => Serde(&self.warnings),
            diagnosis => Serde(self.explanations()),
            assumptions => Serde(&self.assumptions),
            profiles => Serde(charts::profiles(self)),
            map => Serde(charts::heat_map(self)),
            histogram => Serde(self.histogram.iter().map(bar).collect::<Vec<_>>()),
            headings => Serde(JudgedElement::HEADINGS),
            worst => Serde(worst),
            other_checks => Serde(self.other_checks()),
            provenance => Serde(provenance),
            version => env!("CARGO_PKG_VERSION"),
        };
        // The name's extension turns on escaping for every value.
        Environment::new()
            .render_named_str("audit.html", include_str!("audit.html"), page)
            .unwrap_or_else(|error| unreachable!("the template is fixed: {error:#}"))
    }
}
