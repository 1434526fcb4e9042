//! `check hivm --compile`, which needs the vendor's compiler.

use crate::cli::Folder;
use crate::support::announce_skip;

#[test]
fn compile_takes_a_triton_kernel_to_a_verdict() {
    if std::env::var_os("TILEPROOF_BISHENGIR").is_none() {
        return announce_skip("check hivm --compile: TILEPROOF_BISHENGIR is not set");
    }
    let (folder, kernels) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/hivm/kernels"));
    let command =
        |kernel: &str, rest: &str| format!("check hivm '{kernels}/{kernel}.ttadapter.mlir' {rest}");
    let compiled = "--compile --compile-option --enable-auto-multi-buffer=true --dump final.mlir";
    folder.json(&command("rms_norm", &format!("{compiled} --blocks 2 --arg arg6=0..3")), 0);
    folder.json("check hivm final.mlir --arg arg6=2", 0);
    assert_eq!(
        folder.json(&command("scaled_gram", "--compile"), 1)["findings"][0]["kind"],
        "twin-store"
    );
    assert!(folder.run(&command("rms_norm", "")).stdout.contains("--compile"));
    folder.write("junk.mlir", "junk");
    let refused = folder.run("check hivm junk.mlir --compile");
    assert!(
        refused.status == 2 && refused.stderr.contains("stopped before its final stage"),
        "{}",
        refused.stderr
    );
}

#[test]
fn each_listed_miscompile_is_found_from_its_reproducer() {
    if std::env::var_os("TILEPROOF_BISHENGIR").is_none() {
        return announce_skip("the listed miscompiles: TILEPROOF_BISHENGIR is not set");
    }
    let (folder, root) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/hivm/miscompiles"));
    for row in include_str!("../fixtures/hivm/miscompiles/expected.tsv").lines().skip(1) {
        let [name, options, arguments, kind] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let flags = |flag: &str, words: &str| -> String {
            words
                .split(' ')
                .filter(|&word| word != "-")
                .map(|word| format!(" {flag}={word}"))
                .collect()
        };
        let (options, launch) = (flags("--compile-option", options), flags("--arg", arguments));
        let check = format!(
            "check hivm '{root}/{name}.ttadapter.mlir' --compile --dump final.mlir{options}{launch}"
        );
        let report = folder.json(&check, (kind != "equiv").into());
        if kind == "equiv" {
            folder.json(&format!("equiv '{root}/{name}.before-cv.mlir' final.mlir{launch}"), 1);
        } else {
            assert!(
                report["findings"].as_array().unwrap().iter().any(|found| found["kind"] == kind),
                "{report}"
            );
        }
    }
}
