//! What holds for the page of any check.

use tileproof::kernel::{CheckOptions, CheckReport, FindingKind, Safety, check};
use tileproof_device::program::Program;
use tileproof_report::LaunchPage;

use super::module_is_judged_consistently;
use super::sarif::assert_logged;
use crate::oracle::{self, Agreement, AscendCase, ProgramCase, compiled, order};

/// The checker agrees with the exhaustive explorer, and its page shows what it found.
pub fn checker_agrees_with_explorer(case: &ProgramCase) -> Agreement {
    page_shows_the_check(case);
    oracle::checker_agrees_with_explorer(case)
}

/// The same for an Ascend kernel from the builder. As HIVM, the two agree on its order, and it is
/// [judged consistently](module_is_judged_consistently).
pub fn checker_agrees_on_ascend(case: &AscendCase) {
    checker_agrees_with_explorer(&case.built());
    let program = compiled::lowered(&case.hivm(), case.blocks(), Vec::new());
    order::agreed_faults(&program).unwrap_or_else(|complaint| panic!("{complaint}\n{case:?}"));
    assert!(module_is_judged_consistently(&case.into()).is_some());
}

/// The second half of the first alone, which is far quicker.
pub fn page_shows_the_check(case: &ProgramCase) {
    assert_drawn(case.program(), &check(case.program(), &CheckOptions::default()));
}

/// The page is small, has the check's verdict, and marks the instructions of each finding that it
/// draws. Its schedule hangs if the checker says that all do, and not if it says that none does.
/// Its SARIF says the same.
pub(super) fn assert_drawn(program: &Program, report: &CheckReport) {
    assert_logged(report);
    let mut page = LaunchPage::new(report, String::new(), "", Vec::new());
    page.draw(program, report.instructions, |_| true);
    let drawn = page.drawable();
    let page = page.into_part().alone(None);
    assert!(page.len() < 3_000_000, "{} bytes", page.len());
    assert!(page.contains(&format!("\"verdict\">{}<", report.verdict.name().to_uppercase())));
    let paths = page.split(" d=\"").skip(1).filter_map(|rest| rest.split('"').next());
    paths.for_each(|path| assert!(!path.contains("NaN") && !path.contains("inf"), "{path}"));

    let all: Vec<_> = report.findings.iter().chain(&report.warnings).collect();
    for mark in drawn.into_iter().flat_map(|entry| &all[entry].scene.marks) {
        let core = program.layout().core_name(mark.at.core);
        let title = format!(": {core}, {} pipe, {}</title>", mark.pipe, mark.at);
        assert!(page.contains(&title), "{title} is not marked for {report}");
    }
    let hangs = report.findings.iter().any(|finding| finding.kind == FindingKind::Deadlock);
    if report.verdict == Safety::Safe || hangs && report.obstacles.is_empty() {
        assert_eq!(page.contains("<path class=\"stuck\""), hangs, "{report}");
    }
}
