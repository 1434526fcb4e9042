//! Launches each kernel of a fixture, which says what must come of it.

use std::collections::BTreeSet;

use tileproof::Provenance;
use tileproof::kernel::{Finding, Place, Safety};
use tileproof::source::{Argument, BuildOptions, Library, SourceOptions, SourceReport, TaskType};

use super::{has_clang, path};

fn kinds(findings: &[Finding]) -> String {
    let names: BTreeSet<_> = findings.iter().map(|finding| finding.kind.name()).collect();
    Vec::from_iter(names).join(" ")
}

/// As the fixture spells it, less the words of an obstacle.
fn outcome(report: &SourceReport) -> String {
    match report.check.verdict {
        Safety::Safe if report.check.warnings.is_empty() => "safe".to_owned(),
        Safety::Safe => format!("warning {}", kinds(&report.check.warnings)),
        Safety::Faulty => kinds(&report.check.findings),
        _ => "undecided".to_owned(),
    }
}

#[test]
fn each_bang_kernel_gets_its_verdict_at_its_lines() {
    assert_verdicts("tests/fixtures/bang/kernels.mlu");
}

#[test]
fn each_ascend_kernel_gets_its_verdict_at_its_lines() {
    assert_verdicts("tests/fixtures/ascend/kernels.cpp");
}

fn assert_verdicts(fixture: &str) {
    if !has_clang() {
        return;
    }
    let file = path(fixture);
    let text = std::fs::read_to_string(&file).unwrap();
    let lines: Vec<_> = text.lines().collect();
    let mut library = Library::build(&[&file], &BuildOptions::default()).unwrap();
    let starts: Vec<_> = (0..lines.len()).filter(|&at| lines[at].starts_with("KERNEL(")).collect();
    assert!(starts.len() > 40);
    let mut wrong = Vec::new();
    for (&start, &end) in starts.iter().zip(starts[1..].iter().chain([&lines.len()])) {
        let name = lines[start].split(['(', ')']).nth(1).unwrap();
        let (launch, expected) = lines[start - 1][3..].split_once(": ").unwrap();
        let (tasks, task_type) = launch.split_once(' ').unwrap();
        let (expected, words) = expected
            .strip_prefix("undecided ")
            .map_or((expected, ""), |words| ("undecided", words));
        let mut y = [0.0_f32; 256];
        let arguments = [Argument::input(&[1.0_f32; 256]), Argument::output(&mut y)];
        let grid = [tasks.parse().unwrap(), 1, 1];
        let report = library
            .launch(
                name,
                grid,
                (task_type != "any").then(|| task_type.parse::<TaskType>().unwrap()),
                arguments,
                &SourceOptions::default(),
            )
            .unwrap()
            .report;
        let places = report
            .check
            .findings
            .iter()
            .chain(&report.check.warnings)
            .flat_map(|finding| &finding.places);
        let named: Vec<_> =
            places.flat_map(Place::chain).map(|place| place.line as usize - 1).collect();
        let is_placed =
            (start..end).filter(|&at| lines[at].ends_with("// here")).all(|at| named.contains(&at));
        if outcome(&report) != expected
            || !is_placed
            || !report.check.obstacles.concat().contains(words)
        {
            wrong.push(format!("{name} should be {expected} {words}\n{report}"));
        }
        let page = report.to_html(&Provenance::default());
        assert!(page.contains(&report.check.verdict.name().to_uppercase()), "{name}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
