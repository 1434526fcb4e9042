//! What a run of source has shown.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ops::Deref;
use std::path::Path;
use std::{fmt, fs};

use tileproof_check::CheckOptions;
use tileproof_device::program::{Place, Program};
use tileproof_report::sarif;
use tileproof_report::{Data, Launched, Sources, SweepReport};

use super::Files;
use crate::Provenance;

/// The checks of all the launches of one program or one call, and of its host code. `{}` displays it as text.
#[derive(Debug)]
#[must_use]
pub struct SourceReport {
    sweep: SweepReport,
    /// Those that a page may draw, by the position of their launches.
    programs: BTreeMap<usize, Program>,
    /// The name and the text of each file that a finding names.
    texts: Vec<(String, String)>,
}

fn sources(texts: &[(String, String)]) -> Sources<'_> {
    Sources {
        files: texts.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect(),
        omitted: &[],
    }
}

impl SourceReport {
    pub(super) fn new(
        files: &Files,
        function: &str,
        launches: Vec<Launched>,
        programs: BTreeMap<usize, Program>,
        options: &CheckOptions,
    ) -> Self {
        let findings = launches.iter().flat_map(|launched| {
            launched.checked.findings.iter().chain(&launched.checked.warnings)
        });
        let named = findings
            .flat_map(|finding| &finding.places)
            .flat_map(Place::chain)
            .map(|place| &place.file);
        // Excerpts show files in this order, so a finding's own line comes before its callers.
        let mut seen = BTreeSet::new();
        let named = named.filter(|file| seen.insert(*file));
        let read = |name: &String| {
            Some((
                name.clone(),
                String::from_utf8_lossy(&fs::read(files.folder.join(name)).ok()?).into_owned(),
            ))
        };
        let texts: Vec<_> = named.filter_map(read).collect();
        let sweep = SweepReport::merge(
            [function, &files.name],
            launches,
            &sources(&texts),
            Data::OfRun,
            options,
        );
        Self { sweep, programs, texts }
    }

    pub(super) fn of_program(self, status: Option<i32>) -> Self {
        Self { sweep: self.sweep.of_program(status), ..self }
    }

    /// The findings as SARIF 2.1.0, with paths from the root of the repository that has the current folder.
    pub fn to_sarif(&self) -> String {
        sarif::log(&self.alerts(&self.subject_at(1)), Path::new("."))
    }

    /// One self-contained page, with each finding drawn on the streams and the memories of its launch.
    pub fn to_html(&self, provenance: &Provenance) -> String {
        let Ok(page) = self.sweep.page(&sources(&self.texts), |position, _| {
            Ok::<_, Infallible>(self.programs.get(&position).cloned())
        });
        page.into_part().alone(Some(provenance))
    }
}

impl Deref for SourceReport {
    type Target = SweepReport;

    fn deref(&self) -> &SweepReport {
        &self.sweep
    }
}

impl fmt::Display for SourceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sweep.fmt(f)
    }
}
