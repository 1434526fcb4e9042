//! The page of a check: its findings with their pictures, and then the launch as a whole.

use std::collections::{BTreeSet, HashMap};

use minijinja::value::Serde;
use serde::Serialize;
use tileproof_device::program::Program;

use super::html::{self, Head, Part};
use super::pictures::{self, Illustration, Overview};
use super::text::brief;
use super::{CheckReport, Finding, Grid, LaunchReport, Provenance, RunReport, Verdict, launch};

/// The most findings that get a picture.
const MOST_DRAWN: usize = 8;

/// The page of a check, while it is being put together.
#[derive(Serialize)]
pub struct LaunchPage<'r> {
    #[serde(skip)]
    head: Head,
    facts: Vec<[String; 2]>,
    /// What went wrong in a run itself.
    pub faults: Vec<String>,
    /// The findings, and then the warnings. Methods name them by their positions here.
    entries: Vec<Entry<'r>>,
    /// What kept the check from covering every timing.
    pub obstacles: Vec<String>,
    overview: Option<Overview>,
    advice: Vec<String>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// The text of each cited line of a kernel, by its number.
    pub sources: HashMap<String, String>,
}

#[derive(Serialize)]
struct Entry<'r> {
    #[serde(skip)]
    finding: &'r Finding,
    kind: &'static str,
    is_warning: bool,
    headline: &'r str,
    /// The rest of its message, which stands in for a picture.
    details: &'r str,
    notes: Vec<(String, Option<u32>)>,
    has_marks: bool,
    picture: Option<Illustration>,
}

impl<'r> Entry<'r> {
    fn new(finding: &'r Finding, is_warning: bool) -> Self {
        let Finding { kind, message, scene, .. } = finding;
        let (headline, details) =
            message.split_at_checked(scene.headline.len()).unwrap_or((message, ""));
        Self {
            finding,
            kind: kind.name(),
            is_warning,
            headline,
            details,
            notes: scene.notes.clone(),
            has_marks: pictures::has_marks(scene),
            picture: None,
        }
    }
}

impl<'r> LaunchPage<'r> {
    /// A page with the findings of `check`, and no pictures yet.
    pub fn new(
        check: &'r CheckReport,
        subject: String,
        summary: &str,
        facts: Vec<[String; 2]>,
    ) -> Self {
        let head = Head::new(Verdict::of_safety(check.verdict), subject, summary.to_owned());
        let findings = check.findings.iter().map(|finding| Entry::new(finding, false));
        Self {
            facts,
            entries: findings
                .chain(check.warnings.iter().map(|found| Entry::new(found, true)))
                .collect(),
            obstacles: check.obstacles.clone(),
            assumptions: check.assumptions.clone(),
            ..Self::unchecked(Head { verdict: check.verdict.name(), ..head })
        }
    }

    /// A page with only a head.
    pub fn unchecked(head: Head) -> Self {
        let (facts, faults, entries, obstacles, overview, advice, assumptions, sources) =
            Default::default();
        Self { head, facts, faults, entries, obstacles, overview, advice, assumptions, sources }
    }

    /// The entries that get a picture: the first of each kind, and then further findings in order.
    pub fn drawable(&self) -> Vec<usize> {
        let entries = &self.entries;
        let is_repeat =
            |n: usize| entries[..n].iter().any(|e| e.has_marks && e.kind == entries[n].kind);
        let is_wanted =
            |&n: &usize| entries[n].has_marks && !(entries[n].is_warning && is_repeat(n));
        let mut chosen: Vec<_> = (0..entries.len()).filter(is_wanted).collect();
        chosen.sort_by_key(|&n| (entries[n].is_warning, is_repeat(n)));
        chosen.truncate(MOST_DRAWN);
        chosen
    }

    /// Draws the entries that came from this program. The first program also gives the overview.
    /// `checked` is how many of its instructions the checker read.
    pub fn draw(&mut self, program: &Program, checked: u64, is_own: impl Fn(usize) -> bool) {
        let chosen: Vec<_> = self.drawable().into_iter().filter(|&n| is_own(n)).collect();
        let scenes: Vec<_> = chosen.iter().map(|&n| &self.entries[n].finding.scene).collect();
        let (overview, illustrations) = pictures::draw(program, checked, &scenes);
        self.overview.get_or_insert(overview);
        for (n, illustration) in chosen.into_iter().zip(illustrations) {
            self.entries[n].picture = Some(illustration);
        }
    }

    /// Puts a sentence before those of the overview.
    pub fn preface(&mut self, sentence: String) {
        self.overview.get_or_insert_default().notes.insert(0, sentence);
    }

    /// The lines of the kernel that the entries name.
    pub fn cited_lines(&self) -> BTreeSet<u32> {
        let of_entry = |entry: &Entry| {
            let drawn = entry.picture.iter().flat_map(|picture| &picture.rows);
            drawn.filter_map(|row| row.line).chain(entry.finding.lines.clone()).collect::<Vec<_>>()
        };
        self.entries.iter().flat_map(of_entry).collect()
    }

    /// Renders it.
    pub fn into_part(self) -> Part {
        let body = html::render("launch.html", Serde(&self).into());
        Part { head: self.head, is_launch: true, body }
    }
}

impl LaunchReport {
    /// The page of this check of `program`.
    #[doc(hidden)]
    pub fn to_html(&self, program: &Program, provenance: &Provenance) -> String {
        self.part(program).alone(Some(provenance))
    }

    /// This check of `program`, as a part of a page.
    #[doc(hidden)]
    pub fn part(&self, program: &Program) -> Part {
        let summary = launch::summary(&self.check);
        let mut page = LaunchPage::new(&self.check, self.subject.clone(), summary, self.facts());
        page.advice = self.advice.clone();
        page.assumptions = self.assumptions();
        page.draw(program, self.check.instructions, |_| true);
        page.into_part()
    }
}

impl RunReport {
    /// The check and the audit under the run's verdict. An audit that is worse than the check comes first.
    #[doc(hidden)]
    pub fn to_html(&self, program: &Program, tiles: &Grid, provenance: &Provenance) -> String {
        let check = self.launch.check.verdict;
        let audit = self.audit.verdict;
        let summary = format!(
            "The check's verdict is {check}, and the audit's is {audit}. The largest bound is {}.",
            brief(self.max_bound)
        );
        let mut parts = [self.launch.part(program), self.audit.part(Some(tiles))];
        parts.sort_by_key(|part| part.head.tone != self.verdict());
        let head = Head::new(self.verdict(), self.launch.subject.clone(), summary);
        html::page(&head, &parts, Some(provenance))
    }
}
