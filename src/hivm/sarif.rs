//! A module's findings as SARIF, on the lines of the file that the user has.

use std::path::Path;

use tileproof_hivm::eval::SourceLines;
use tileproof_report::sarif::{self, Alert, Cited, Level, Rule, Subject};

use super::compile::{Compilation, INPUT_FILE};
use super::{Module, ModuleReport, ModuleRun};
use crate::InputError;

impl Module {
    /// A check of this module as SARIF 2.1.0, with paths from the root of the repository that has
    /// the current folder. The findings of a compiled module are put on the lines of the compiler's
    /// input.
    ///
    /// # Errors
    /// If the compiler, which is run again to learn those lines, now fails.
    pub fn check_to_sarif(&self, report: &ModuleReport) -> Result<String, InputError> {
        Ok(sarif::log(&self.alerts(report)?, Path::new(".")))
    }

    #[doc(hidden)]
    pub fn alerts(&self, report: &ModuleReport) -> Result<Vec<Alert>, InputError> {
        let mut alerts = report.alerts(&self.subject(report));
        if let Some(compilation) = self.compiled_from()
            && alerts.iter().any(|alert| !alert.cited.is_empty())
        {
            let origins = Origins::of(self, compilation)?;
            move_out_of_dump(&mut alerts, &origins);
        }
        Ok(alerts)
    }

    /// `None` unless its findings name the lines of a text that is in no file.
    fn compiled_from(&self) -> Option<&Compilation> {
        self.compilation.as_deref().filter(|_| self.written.is_none())
    }

    fn subject(&self, report: &ModuleReport) -> Subject {
        let name = report.subject_at(1).name;
        let compilation = self.compiled_from();
        let file = compilation.map_or(&self.name, |compilation| &compilation.name);
        let text = compilation.map_or(self.text(), |compilation| &compilation.text);
        let header = format!("@{name}(");
        let lines = (1..).zip(text.lines());
        // A log has the kernel once for each dump, and the last is the one that is checked.
        let found = lines.filter(|(_, line)| line.contains("func.func") && line.contains(&header));
        Subject::new(&name, file, found.last().map_or(1, |(number, _)| number))
    }
}

fn move_out_of_dump(alerts: &mut [Alert], origins: &Origins) {
    for alert in alerts.iter_mut().filter(|alert| !alert.cited.is_empty()) {
        alert.cited = alert.cited.iter().flat_map(|cited| origins.cite(cited)).collect();
        alert.message +=
            "\n  = the lines above are those of the compiled module, which --dump saves";
    }
}

/// Where the lines of a compiled module came from.
struct Origins<'c> {
    name: &'c str,
    /// Of a second dump, which has the same ops and says where each came from.
    lines: SourceLines,
    /// The first dump has so many more lines before its module, for the aliases that the second
    /// spells out.
    shift: Option<usize>,
}

impl<'c> Origins<'c> {
    fn of(module: &Module, compilation: &'c Compilation) -> Result<Self, InputError> {
        let Compilation { compiler, name, text, .. } = compilation;
        let second = compiler.with_locations().compile(name, text)?;
        let length = |module: &Module| module.text().trim_end().lines().count();
        let start = |module: &Module| module.text().lines().position(|it| it.starts_with("module"));
        let shift = start(module).zip(start(&second)).and_then(|(a, b)| a.checked_sub(b));
        // No line is better than a wrong one.
        let shift = shift.filter(|shift| length(module) == length(&second) + shift);
        Ok(Self { name, lines: SourceLines::of(second.text()), shift })
    }

    fn cite(&self, cited: &Cited) -> Vec<Cited> {
        let line = self.shift.and_then(|shift| cited.line.checked_sub(shift as u32));
        let place = line.and_then(|line| self.lines.place(line));
        let mut chain = place.map(|place| Cited::chain(&place, &cited.label)).unwrap_or_default();
        // The compiler was given a copy, in a temporary folder.
        for cited in chain.iter_mut().filter(|cited| Path::new(&cited.file).ends_with(INPUT_FILE)) {
            self.name.clone_into(&mut cited.file);
        }
        chain
    }
}

impl ModuleRun {
    /// Those of its check. What the run itself met is added only if the check has no error, since
    /// the two mostly say the same.
    #[doc(hidden)]
    pub fn alerts(&self, subject: &Subject) -> Vec<Alert> {
        let mut alerts: Vec<_> =
            self.check.iter().flat_map(|check| check.alerts(subject)).collect();
        let errors = || alerts.iter().filter(|alert| alert.level == Level::Error);
        let has_fault = errors().any(|alert| alert.rule != Rule::Undecided);
        let has_error = errors().next().is_some();
        if !has_fault {
            alerts.extend(self.faults.iter().map(|fault| subject.error(Rule::Failed, fault)));
        }
        if !has_error {
            alerts.extend(self.obstacles.iter().map(|why| subject.error(Rule::Undecided, why)));
        }
        alerts
    }
}
