//! `check hivm --compile`, which needs the vendor's compiler.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cli::Folder;
use crate::hivm_corpus::rows;
use crate::support::announce_skip;

fn fixtures(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/hivm").join(folder)
}

/// A folder with a copy of these fixtures.
fn holding(name: &str) -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(fixtures(name)).unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
    }
    folder
}

fn has_compiler(test: &str) -> bool {
    let is_set = std::env::var_os("TILEPROOF_BISHENGIR").is_some();
    if !is_set {
        announce_skip(&format!("{test}: TILEPROOF_BISHENGIR is not set"));
    }
    is_set
}

#[test]
fn compile_takes_a_triton_kernel_to_a_verdict() {
    if !has_compiler("check hivm --compile") {
        return;
    }
    let folder = holding("kernels");
    let (source, launch) = ("rms_norm.ttadapter.mlir", "--blocks 2 --arg arg6=0..3");
    folder.json(&format!("check hivm {source} --compile --dump final.mlir {launch}"), 0);
    folder.json(&format!("check hivm final.mlir {launch}"), 0);
    folder.json(&format!("equiv {source} final.mlir {launch}"), 0);
    folder.json(&format!("equiv final.mlir {source} {launch}"), 0);
    let doubled = folder.json("check hivm scaled_gram.ttadapter.mlir --compile", 1);
    assert_eq!(doubled["findings"][0]["kind"], "twin-store");
    assert!(folder.run(&format!("check hivm {source}")).stdout.contains("--compile"));
    folder.write("junk.mlir", "junk");
    folder.assert_refused("check hivm junk.mlir --compile", &["stopped before its final stage"]);
}

#[test]
fn a_blockified_kernel_does_its_whole_grid_in_fewer_blocks() {
    if !has_compiler("a blockified kernel") {
        return;
    }
    let (folder, source) = (holding("verdicts"), "one_tile_each.ttadapter.mlir");
    let compile = "--compile --compile-option=--enable-auto-blockify-loop --dump final.mlir";
    folder.json(&format!("run hivm {source} {compile} --grid 50 --save arg3=y.npy"), 0);
    assert_eq!(folder.load("y.npy"), vec![1.0_f32; 400].into());
    folder.json(&format!("equiv {source} final.mlir --grid 50"), 0);
    // That is the whole launch of the dump, but a part of the source's.
    folder.json("check hivm final.mlir --grid 50 --blocks 48", 0);
    folder.json(&format!("equiv {source} final.mlir --grid 50 --blocks 48"), 3);
}

#[test]
fn each_listed_miscompile_is_found_from_its_reproducer() {
    if !has_compiler("the listed miscompiles") {
        return;
    }
    let folder = holding("miscompiles");
    for row in rows(&fixtures("miscompiles/expected.tsv")) {
        let (kernel, flags) = (&row["kernel"], &row["flags"]);
        let report =
            folder.json(&format!("check hivm {kernel}.ttadapter.mlir --compile {flags}"), 1);
        let findings = report["findings"].as_array().unwrap();
        assert!(findings.iter().any(|found| found["kind"] == row["finding"]), "{report}");
    }
}

#[test]
fn each_case_gets_its_right_verdict() {
    let has_compiler = has_compiler("the cases that are compiled");
    let folder = holding("verdicts");
    for row in rows(&fixtures("verdicts/cases.tsv")) {
        let (command, phrase) = (&row["command"], &row["must_say"]);
        if has_compiler || !command.contains("--compile") {
            let run = folder.run(command);
            let said = run.stdout + &run.stderr;
            let is_right = run.status.to_string() == row["status"] && said.contains(phrase);
            assert!(is_right, "{}: {command} gave {}\n{said}", row["why"], run.status);
        }
    }
}
