//! What the audit of a folder found, as text and JSON.

use std::fmt;
use std::path::Path;

use serde_json::{Map, Value, json};
use tileproof_report::{Report, Verdict, count, list, table};

use super::{Judged, Status};
use crate::campaign::Settings;
use crate::operator::AnyOperator;

/// The most cases of one status that the text lists.
const SHOWN: usize = 5;

/// The audit of every case of a folder. `{}` displays it as text.
#[derive(Clone, Debug)]
pub struct FolderReport {
    folder: String,
    operator: AnyOperator,
    max_elements: usize,
    /// In the manifest's order, which is by size.
    pub cases: Vec<Judged>,
    /// Each keeps the folder from passing.
    pub(super) warnings: Vec<String>,
    /// The first audit with each verdict, after the number of its case.
    audits: Vec<(usize, Report)>,
}

impl FolderReport {
    pub(super) fn new(folder: &Path, settings: &Settings) -> Self {
        Self {
            folder: folder.display().to_string(),
            operator: settings.operator,
            max_elements: settings.max_elements,
            cases: Vec::new(),
            warnings: Vec::new(),
            audits: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, case: Judged, audit: Option<Report>) {
        if let Some(audit) = audit.filter(|audit| self.first(audit.verdict).is_none()) {
            self.audits.push((self.cases.len(), audit));
        }
        self.cases.push(case);
    }

    pub(super) fn first(&self, verdict: Verdict) -> Option<(&Judged, &Report)> {
        let (case, audit) = self.audits.iter().find(|(_, audit)| audit.verdict == verdict)?;
        Some((&self.cases[*case], audit))
    }

    /// The cases with this status.
    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Judged> {
        self.cases.iter().filter(move |case| case.status == status)
    }

    /// It passes only if every case does, and the cases are fit for the demand.
    pub fn verdict(&self) -> Verdict {
        if self.first(Verdict::Fail).is_some() {
            Verdict::Fail
        } else if self.warnings.is_empty()
            && self.cases.iter().all(|case| case.status == Status::Pass)
        {
            Verdict::Pass
        } else {
            Verdict::Undecided
        }
    }

    fn assumptions(&self) -> Vec<String> {
        let of_audits = self.audits.first().map(|(_, audit)| audit.assumptions.clone());
        let mut assumptions = of_audits.unwrap_or_default();
        if self.max_elements < Settings::MAX_ELEMENTS {
            let limit = count(self.max_elements as u64);
            assumptions.push(format!("No case has a tensor of over {limit} elements."));
        }
        assumptions
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        let counts: Map<_, _> = (Status::ALL.iter())
            .map(|&status| (status.to_string(), self.with_status(status).count().into()))
            .collect();
        let describe = |Judged { name, description, status, grade, cause }: &Judged| {
            json!({
                "name": name,
                "description": description,
                "status": status.name(),
                "grade": grade.map(|grade| grade.name()),
                "cause": cause,
            })
        };
        let first_failure = (self.first(Verdict::Fail))
            .map(|(case, audit)| json!({ "name": case.name, "audit": audit.json() }));
        let json = json!({
            "schema": 1,
            "operator": self.operator.name(),
            "verdict": self.verdict().name(),
            "counts": counts,
            "cases": self.cases.iter().map(describe).collect::<Value>(),
            "first_failure": first_failure,
            "warnings": self.warnings,
            "assumptions": self.assumptions(),
        });
        format!("{json:#}")
    }
}

impl fmt::Display for FolderReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = self.verdict().name().to_uppercase();
        let cases = self.cases.len() as u64;
        let operator = self.operator.name();
        let dtype = self.operator.dtype();
        writeln!(f, "{verdict}: {operator}, {dtype}, {} cases in {}\n", count(cases), self.folder)?;
        let tallies = Status::ALL.iter().map(|&status| (status, self.with_status(status).count()));
        let tallies: Vec<_> = tallies.filter(|&(_, cases)| cases > 0).collect();
        table(f, tallies.iter().map(|&(status, n)| [status.to_string(), count(n as u64)]))?;
        list(f, "Warnings", &self.warnings)?;
        for &(status, all) in tallies.iter().filter(|(status, _)| *status != Status::Pass) {
            let line = |Judged { name, description, cause, .. }: &Judged| {
                let line = format!("{name} ({description}): {}", cause.as_deref().unwrap_or(""));
                line.replace(char::is_control, " ")
            };
            let mut lines: Vec<_> = self.with_status(status).take(SHOWN).map(line).collect();
            lines.extend((all > SHOWN).then(|| format!("{} more; --json lists all.", all - SHOWN)));
            list(f, &format!("Cases with the status `{status}`"), &lines)?;
        }
        match self.first(Verdict::Fail) {
            Some((case, audit)) => {
                write!(f, "\nThe smallest failure is case {}.\n\n{audit}", case.name.escape_debug())
            }
            None => list(f, "Assumptions", &self.assumptions()),
        }
    }
}
