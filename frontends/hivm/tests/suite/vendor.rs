//! Comparisons with `bishengir-opt`, in the folder that `TILEPROOF_BISHENGIR` names.

use std::path::Path;
use std::process::Command;

use tileproof_hivm::Form;

use crate::support::{FIXTURES, dumps, folder, modules_in, parsed, vendor_inputs};

const SEPARATOR: &str = "// -----\n";

/// What the vendor prints for each of `modules`. It must accept them all.
fn vendor_prints(tools: &Path, modules: &[String], form: Form) -> Vec<String> {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, modules.join(&format!("\n{SEPARATOR}"))).unwrap();
    let output = Command::new(tools.join("bishengir-opt"))
        .args(["--split-input-file", "--allow-unregistered-dialect", "--mlir-disable-threading"])
        .args((form == Form::Generic).then_some("--mlir-print-op-generic"))
        .arg(input.path())
        .output()
        .unwrap_or_else(|error| panic!("bishengir-opt in {}: {error}", tools.display()));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let printed: Vec<_> = text.split(SEPARATOR).map(str::to_owned).collect();
    assert_eq!(printed.len(), modules.len());
    printed
}

/// The vendor gives both of our forms the meaning of the original, and we read its generic form
/// as we read the original.
fn agrees(tools: &Path, names: &[String], originals: &[String]) {
    let modules: Vec<_> = names.iter().zip(originals).map(|(n, text)| parsed(n, text)).collect();
    let expected = vendor_prints(tools, originals, Form::Generic);
    for form in [Form::Custom, Form::Generic] {
        let ours: Vec<_> = modules.iter().map(|module| module.print(form)).collect();
        let found = vendor_prints(tools, &ours, Form::Generic);
        for ((name, found), expected) in names.iter().zip(found).zip(&expected) {
            let differing = found.lines().zip(expected.lines()).find(|(a, b)| a != b);
            assert!(found == *expected, "{name} in {form:?} form: {differing:#?}");
        }
    }
    for ((name, module), generic) in names.iter().zip(&modules).zip(&expected) {
        assert_eq!(module.difference(&parsed(name, generic)), None, "{name}");
    }
}

#[test]
fn the_vendor_agrees_on_the_fixtures() {
    let Some(tools) = folder("TILEPROOF_BISHENGIR", "the vendor on the fixtures") else { return };
    let (names, texts): (Vec<_>, Vec<_>) =
        FIXTURES.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).unzip();
    agrees(&tools, &names, &texts);
    // Its custom form drops some things, so it is judged as a text of its own.
    agrees(&tools, &names, &vendor_prints(&tools, &texts, Form::Custom));
}

#[test]
fn the_vendor_agrees_on_real_files() {
    let Some(tools) = folder("TILEPROOF_BISHENGIR", "the vendor on real files") else { return };
    let mut files = modules_in(&dumps());
    if let Some(root) = vendor_inputs("the vendor on its own test inputs") {
        files.extend(modules_in(&root));
    }
    let (names, texts): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    agrees(&tools, &names, &texts);
}
