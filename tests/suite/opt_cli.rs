//! `tileproof opt`, as a script for `bishengir-opt` would call it.

use std::fs::File;
use std::process::Command;

use crate::cli::Folder;
use crate::passes::{PRODUCT, kernel, then_store};

fn with_kernel() -> Folder {
    let folder = Folder::new();
    folder.write(
        "input.mlir",
        kernel(&format!(
            "%p = {PRODUCT}\n{}",
            then_store("hivm.hir.vabs ins(%p : !t) outs(%e : !t) -> !t")
        ))
        .text(),
    );
    folder
}

#[test]
fn the_overviews_command_lines_work_in_turn() {
    let folder = with_kernel();
    for flags in [
        "-hivm-normalize-matmul",
        "-hivm-inline-fixpipe",
        "--hivm-tile-batchmm-into-loop",
        "-hivm-insert-load-store-for-mix-cv",
        "-insert-workspace-for-mix-cv",
        "--hivm-bind-workspace-arg",
        "-hivm-plan-memory -mem-plan-mode=global-work-space-plan",
        "-hivm-split-mix-kernel",
    ] {
        let run = folder.run(&format!("opt {flags} input.mlir -o output.mlir"));
        assert_eq!((run.status, run.stdout.as_str()), (0, ""), "{flags}: {}", run.stderr);
        folder.write("input.mlir", folder.read("output.mlir"));
    }
    assert_eq!(folder.json("check hivm output.mlir --cross-core", 0)["verdict"], "safe");
    assert_eq!(folder.json("check hivm output.mlir", 3)["verdict"], "undecided");
}

#[test]
fn every_spelling_of_a_pipeline_gives_the_same_module() {
    let folder = with_kernel();
    let first = "-hivm-inline-fixpipe -hivm-insert-load-store-for-mix-cv -insert-workspace-for-mix-cv -hivm-bind-workspace-arg";
    let texts = [
        "-hivm-plan-memory=mem-plan-mode=global-work-space-plan",
        "--mem-plan-mode=global-work-space-plan --hivm-plan-memory -verify-diagnostics -allow-unregistered-dialect",
        "'--hivm-plan-memory=mem-plan-mode=global-work-space-plan enable-global-workspace-reuse=false' -o -",
        "'--pass-pipeline=builtin.module(func.func(hivm-plan-memory{mem-plan-mode=global-work-space-plan}))' --threads 1",
    ]
    .map(|last| folder.run(&format!("opt {first} input.mlir {last}")).stdout);
    assert!(
        texts[0].contains("offset = [") && texts.iter().all(|text| *text == texts[0]),
        "{texts:?}"
    );
}

#[test]
fn sections_on_standard_input_are_rewritten_one_by_one() {
    let folder = with_kernel();
    let one = folder.read("input.mlir");
    folder.write("two.mlir", format!("{one}\n// -----\n{one}").replace('\n', "\r\n"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_tileproof"));
    command
        .args(["opt", "-hivm-inline-fixpipe", "-split-input-file"])
        .stdin(File::open(folder.0.path().join("two.mlir")).unwrap());
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_eq!(
        (text.matches("hivm.hir.fixpipe").count(), text.matches("// -----").count()),
        (2, 1)
    );
    assert_eq!(
        folder.json("opt -cv-pipeline -split-input-file two.mlir", 0)["sections"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    folder
        .assert_refused("opt -hivm-inline-fixpipe two.mlir", &["two.mlir:", "expected one module"]);
}

#[test]
fn verification_names_the_pass_that_leaves_a_race_and_writes_nothing() {
    let folder = with_kernel();
    let report = folder.json("opt -cv-pipeline --verify-each input.mlir", 0);
    assert!(report["passes"].as_array().unwrap().iter().all(|pass| pass["verdict"] == "pass"));
    // Only an entry is given flags unasked.
    folder.write("inner.mlir", folder.read("input.mlir").replace("hacc.entry", "inner"));
    folder.write("output.mlir", "kept");
    let flags = "-hivm-insert-load-store-for-mix-cv -hivm-bind-workspace-arg -hivm-plan-memory=mem-plan-mode=global-work-space-plan -hivm-split-mix-kernel";
    let report = folder.json(&format!("opt {flags} -verify-each inner.mlir -o output.mlir"), 1);
    assert_eq!(report["failed_pass"], "hivm-split-mix-kernel");
    assert!(
        report["message"].as_str().unwrap().contains("race") && report["module"].is_null(),
        "{report}"
    );
    assert_eq!(folder.read("output.mlir"), "kept");
}

#[test]
fn an_overflow_is_a_finding_that_names_its_buffers() {
    let folder = Folder::new();
    let body = "%first = memref.alloc() : !u\n%second = memref.alloc() : !u
        hivm.hir.load ins(%x : !g) outs(%first : !u)\nhivm.hir.load ins(%x : !g) outs(%second : !u)
        hivm.hir.store ins(%first : !u) outs(%x : !g)\nhivm.hir.store ins(%second : !u) outs(%x : !g)";
    let types = "!u = memref<30000xf32, #hivm.address_space<ub>>\n!g = memref<30000xf32, #hivm.address_space<gm>>";
    folder.write("big.mlir", format!("{types}\nfunc.func @k(%x: !g) {{\n{body}\nreturn\n}}"));
    let run = folder.run("opt -hivm-plan-memory big.mlir");
    assert_eq!((run.status, run.stdout.as_str()), (1, ""));
    assert!(
        ["big.mlir:", "%first", "%second"].iter().all(|text| run.stderr.contains(text)),
        "{}",
        run.stderr
    );
}

#[test]
fn bad_usage_is_refused_with_its_cause() {
    let folder = with_kernel();
    folder.assert_refused(
        "opt -hivm-inject-sync input.mlir",
        &["-hivm-inject-sync", "hivm-inline-fixpipe"],
    );
    folder.assert_refused("opt -hivm-inline-fixpipe=fast input.mlir", &["fast"]);
    folder
        .assert_refused("opt -mem-plan-mode=local-mem-plan input.mlir", &["no pass that is named"]);
    folder.assert_refused(
        "opt -hivm-insert-load-store-for-mix-cv=enable-legacy=true input.mlir",
        &["legacy"],
    );
    folder.assert_refused("opt -cv-pipeline --blocks 2 input.mlir", &["--verify-each"]);
    folder.assert_refused("opt -cv-pipeline missing.mlir", &["missing.mlir"]);
}
