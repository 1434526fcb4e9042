//! Real dumps of the vendor's compiler, and mutants of them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use tileproof::hivm::{Launch, Module};
use tileproof::kernel::{CheckOptions, CheckReport, FindingKind, Safety};
use tileproof::{Tensor, Verdict};
use tileproof_hivm::Form;

type Row = HashMap<String, String>;

pub fn dumps() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/hivm/dumps")
}

pub fn rows(path: &Path) -> Vec<Row> {
    let text = fs::read_to_string(path).unwrap();
    let mut lines =
        text.lines().map(|line| line.split('\t').map(str::to_owned).collect::<Vec<_>>());
    let names = lines.next().unwrap();
    lines.map(|cells| names.iter().cloned().zip(cells).collect()).collect()
}

pub fn launch(row: &Row) -> Launch {
    let pairs = |column: &str| row[column].split(' ').filter_map(|pair| pair.split_once('='));
    let mut launch = Launch::default().blocks(row["blocks"].parse().unwrap());
    launch = pairs("scalars").fold(launch, |launch, (name, value)| launch.arg(name, value));
    launch = pairs("buffer_bytes")
        .fold(launch, |launch, (name, n)| launch.bytes(name, n.parse().unwrap()));
    pairs("contents").fold(launch, |launch, (name, list)| {
        launch.data(
            name,
            Tensor::from(list.split(',').map(|n| n.parse().unwrap()).collect::<Vec<i64>>()),
        )
    })
}

pub fn module(path: &Path) -> Module {
    Module::parse(path.file_name().unwrap().to_str().unwrap(), fs::read(path).unwrap()).unwrap()
}

/// Its generic form must get the same kinds of finding.
fn check(path: &Path, row: &Row) -> CheckReport {
    let custom = module(path);
    let generic = Module::parse(
        "generic",
        tileproof_hivm::parse(custom.text()).unwrap().print(Form::Generic),
    );
    let [report, again] = [custom, generic.unwrap()]
        .map(|module| module.check(&launch(row), &CheckOptions::default()).unwrap().check);
    let kinds = |report: &CheckReport| {
        report.findings.iter().chain(&report.warnings).map(|f| f.kind).collect::<Vec<_>>()
    };
    assert_eq!((report.verdict, kinds(&report)), (again.verdict, kinds(&again)), "{path:?}");
    report
}

fn lines_of(report: &CheckReport, kinds: &str) -> Vec<u32> {
    let listed = report.findings.iter().filter(|finding| kinds.contains(finding.kind.name()));
    listed.flat_map(|finding| finding.lines.clone()).collect()
}

#[test]
fn the_corpus_is_safe() {
    let root = dumps();
    let all = rows(&root.join("corpus/launch.tsv"));
    assert_eq!(all.len(), 92);
    for row in all {
        let report = check(&root.join("corpus").join(&row["file"]), &row);
        let has_twins =
            report.warnings.iter().any(|warning| warning.kind == FindingKind::TwinStore);
        let expected = (Safety::Safe, row["expect"] == "twin-store");
        assert_eq!((report.verdict, has_twins), expected, "{}: {report}", row["file"]);
    }
}

/// The table's lines are the base's. These are the mutants' own, where the edit is an instruction or a
/// cast, or leaves two that it should have ordered.
const MUTANT_LINES: [(&str, &[u32]); 10] = [
    ("m04", &[114]),
    ("m08", &[98]),
    ("m09", &[87, 89]),
    ("m10", &[43, 48]),
    ("m12", &[51, 54]),
    ("m18", &[53, 60]),
    ("m19", &[78]),
    ("m21", &[52]),
    ("m22", &[45]),
    ("m23", &[85]),
];

#[test]
fn each_mutant_has_its_fault_at_its_line_and_the_controls_have_none() {
    let root = dumps();
    let (bases, all) =
        (rows(&root.join("corpus/launch.tsv")), rows(&root.join("mutants/expected.tsv")));
    assert_eq!(all.len(), 20);
    for row in all {
        let (file, base) = (&row["file"], bases.iter().find(|base| base["file"] == row["base"]));
        let report = check(&root.join("mutants").join(file), base.unwrap());
        let lines = lines_of(&report, &row["fault"]);
        let is_sound = row["fault"] == "none";
        assert_eq!(report.verdict == Safety::Safe, is_sound, "{file}: {report}");
        assert_eq!(lines.is_empty(), is_sound, "{file}: {report}");
        let mut wanted = MUTANT_LINES
            .iter()
            .filter(|(name, _)| file.starts_with(name))
            .flat_map(|(_, lines)| *lines);
        assert!(wanted.all(|line| lines.contains(line)), "{file}: {report}");
    }
}

#[test]
fn the_edits_of_the_harmless_mutants_are_races_beside_other_ops() {
    let root = dumps();
    let all = rows(&root.join("corpus/launch.tsv"));
    for (file, dropped, sync) in [
        ("softmax_rows.default.mlir", 74..=75, "<PIPE_V>, <PIPE_S>"),
        ("layer_norm.default.mlir", 80..=80, "pipe_barrier[<PIPE_V>]"),
    ] {
        let text = fs::read_to_string(root.join("corpus").join(file)).unwrap();
        let mut lines: Vec<_> = text.lines().collect();
        let mut syncs = lines.drain(dropped.start() - 1..*dropped.end());
        assert!(syncs.all(|line| line.contains(sync)), "{file}");
        drop(syncs);
        let launch = launch(all.iter().find(|row| row["file"] == file).unwrap());
        let mutant = Module::parse(file, lines.join("\n")).unwrap();
        let report = mutant.check(&launch, &CheckOptions::default()).unwrap().check;
        assert!(lines_of(&report, "race").contains(&(*dropped.start() as u32)), "{report}");
    }
}

#[test]
fn each_miscompile_has_its_faults_at_its_lines() {
    let root = dumps();
    let all = rows(&root.join("miscompiles/expected.tsv"));
    assert_eq!(all.len(), 9);
    for row in all {
        let report = check(&root.join("miscompiles").join(&row["file"]), &row);
        let lines = lines_of(&report, &row["fault"]);
        assert!(
            row["fault"].split(',').all(|kind| !lines_of(&report, kind).is_empty()),
            "{report}"
        );
        assert!(
            row["lines"].split(',').all(|line| lines.contains(&line.parse().unwrap())),
            "{report}"
        );
    }
}

#[test]
fn each_stage_computes_what_its_final_dump_does_but_for_select_init() {
    let root = dumps();
    let finals = ["corpus/launch.tsv", "miscompiles/expected.tsv"]
        .map(|table| (root.join(table), rows(&root.join(table))));
    let stages: Vec<_> =
        fs::read_dir(root.join("stages")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(stages.len(), 24);
    for stage in stages {
        let kernel = stage.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
        let file = format!("{kernel}.default.mlir");
        let found = finals
            .iter()
            .find_map(|(table, rows)| Some((table, rows.iter().find(|row| row["file"] == file)?)));
        let (table, row) = found.unwrap();
        let found =
            module(&stage).equiv(&module(&table.with_file_name(&file)), &launch(row), 0).unwrap();
        let expected = if kernel == "select_init" { Verdict::Fail } else { Verdict::Pass };
        assert_eq!(found.verdict(), expected, "{found}");
    }
}
