//! A check's report as alerts. There is an error among them exactly if the verdict is not safe.

use std::panic::Location;
use std::path::Path;

use tileproof_check::Safety;

use super::{CheckReport, Finding, SweepReport};
use crate::sarif::{self, Alert, Cited, Level, Rule, Subject};

impl Finding {
    fn alert(&self, subject: &Subject) -> Alert {
        let cite = |place| {
            let labels = self.scene.labels.iter().filter(|(labelled, _)| labelled == place);
            let mut labels: Vec<_> = labels.map(|(_, label)| label.as_str()).collect();
            labels.dedup();
            Cited::chain(place, &labels.join(", and "))
        };
        let cited = self.places.iter().flat_map(cite).collect();
        Alert { cited, ..subject.error(Rule::Finding(self.kind), &self.message) }
    }
}

impl CheckReport {
    /// The findings as SARIF 2.1.0, with paths from the root of the repository that has the current
    /// folder. What names no line is shown at this call.
    #[track_caller]
    pub fn to_sarif(&self) -> String {
        let call = Location::caller();
        let subject = Subject::new("kernel", call.file(), call.line());
        sarif::log(&self.alerts(&subject), Path::new("."))
    }

    #[doc(hidden)]
    pub fn alerts(&self, subject: &Subject) -> Vec<Alert> {
        let mut alerts = self.listed_alerts(subject);
        if self.verdict != Safety::Safe && alerts.iter().all(|alert| alert.level != Level::Error) {
            alerts.push(subject.error(Rule::Failed, &format!("The verdict is {}.", self.verdict)));
        }
        alerts
    }

    fn listed_alerts(&self, subject: &Subject) -> Vec<Alert> {
        let errors = self.findings.iter().map(|finding| finding.alert(subject));
        let warnings = self.warnings.iter().map(|warning| {
            let alert = warning.alert(subject);
            let is_allowed = self.allowed.contains(&warning.kind);
            let waiver = is_allowed.then(|| format!("`{}` is allowed", warning.kind));
            Alert { level: alert.rule.mild_level(), waiver, ..alert }
        });
        let obstacles = self.obstacles.iter().enumerate().map(|(position, obstacle)| {
            let place = self.obstacle_places.get(position).and_then(Option::as_ref);
            let cited = place.map(|place| Cited::chain(place, "not decided")).unwrap_or_default();
            Alert { cited, ..subject.error(Rule::Undecided, obstacle) }
        });
        errors.chain(warnings).chain(obstacles).collect()
    }
}

impl SweepReport {
    /// The kernel, at this line of the file that heads the report.
    #[doc(hidden)]
    pub fn subject_at(&self, line: u32) -> Subject {
        Subject::new(&self.kernel, &self.file, line)
    }

    #[doc(hidden)]
    pub fn alerts(&self, subject: &Subject) -> Vec<Alert> {
        let Some(status) = self.failure() else { return self.check.alerts(subject) };
        let message = format!("The program failed: its exit status is {status}.");
        let mut alerts = self.check.listed_alerts(subject);
        alerts.push(subject.error(Rule::Failed, &message));
        alerts
    }
}
