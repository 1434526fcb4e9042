//! The self-contained page to attach to a sign-off. It has no scripts and loads nothing.

use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use super::text::{count, shortened};
use super::{Grid, JudgedElement, Report, Verdict, charts};

/// The most characters of a sentence, which may hold a user's names.
const LONGEST_TEXT: usize = 1200;

/// The extension `.html` turns on escaping for every value.
const TEMPLATES: [(&str, &str); 6] = [
    ("page.html", include_str!("templates/page.html")),
    ("page.css", include_str!("templates/page.css")),
    ("parts.html", include_str!("templates/parts.html")),
    ("audit.html", include_str!("templates/audit.html")),
    ("launch.html", include_str!("templates/launch.html")),
    ("launch.css", include_str!("templates/launch.css")),
];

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

/// A verdict, and what it is of.
#[derive(Clone, Serialize)]
pub struct Head {
    /// Chooses the colour.
    #[serde(serialize_with = "super::json::name")]
    pub tone: Verdict,
    /// As the text report has it, such as `safe` for a tone of `pass`.
    pub verdict: &'static str,
    /// What was judged.
    pub subject: String,
    /// The verdict as a sentence.
    pub summary: String,
}

impl Head {
    /// A head that calls the verdict by its own name.
    pub fn new(verdict: Verdict, subject: String, summary: String) -> Self {
        Self { tone: verdict, verdict: verdict.name(), subject, summary }
    }
}

/// An audit or a check. Its head is shown only where a page has both.
#[derive(Serialize)]
pub struct Part {
    /// Its own verdict.
    pub head: Head,
    pub(super) is_launch: bool,
    /// HTML from [`render`].
    pub(super) body: String,
}

pub(super) fn render(template: &str, values: Value) -> String {
    let mut environment = Environment::new();
    environment.add_filter("clip", |text: &str| shortened(text, LONGEST_TEXT));
    environment.set_loader(|name| {
        Ok(TEMPLATES.iter().find(|(known, _)| *known == name).map(|(_, text)| text.to_string()))
    });
    let rendered = environment.get_template(template).and_then(|template| template.render(values));
    rendered.unwrap_or_else(|error| unreachable!("the templates are fixed: {error:#}"))
}

/// One page with all the parts under `head`.
pub fn page(head: &Head, parts: &[Part], provenance: Option<&Provenance>) -> String {
    let values = context! {
        head => Serde(head),
        parts => Serde(parts),
        provenance => Serde(provenance),
        version => env!("CARGO_PKG_VERSION"),
    };
    render("page.html", values)
}

impl Part {
    /// A page of its own, under its own verdict.
    pub fn alone(self, provenance: Option<&Provenance>) -> String {
        page(&self.head.clone(), &[self], provenance)
    }
}

impl Report {
    /// One HTML page with no outside resources. Its size does not grow with the output's.
    pub fn to_html(&self, provenance: &Provenance) -> String {
        let parts: Vec<_> =
            [self].into_iter().chain(&self.other_outputs).map(|report| report.part(None)).collect();
        page(&parts[0].head, &parts, Some(provenance))
    }

    /// `tiles` are those of the kernel, if they are known.
    pub(super) fn part(&self, tiles: Option<&Grid>) -> Part {
        let worst: Vec<_> = self.worst_elements.iter().map(|e| e.cells(self.format())).collect();
        let bar = |bucket: &super::Bucket| {
            [bucket.label(), count(bucket.count), format!("{:.1}", 100.0 * bucket.bar(self.judged))]
        };
        let values = context! {
            facts => Serde(self.facts()),
            warnings => Serde(&self.warnings),
            diagnosis => Serde(self.explanations()),
            assumptions => Serde(&self.assumptions),
            profiles => Serde(charts::profiles(self)),
            map => Serde(charts::heat_map(self, tiles)),
            histogram => Serde(self.histogram.iter().map(bar).collect::<Vec<_>>()),
            headings => Serde(JudgedElement::HEADINGS),
            worst => Serde(worst),
            other_checks => Serde(self.other_checks()),
        };
        let head = Head::new(self.verdict, self.subject(), self.summary());
        Part { head, is_launch: false, body: render("audit.html", values) }
    }
}
