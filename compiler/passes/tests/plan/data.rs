//! Real dumps, and the vendor's test inputs from `TILEPROOF_DATA`, beside what `bishengir-opt` in
//! `TILEPROOF_BISHENGIR` makes of them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tileproof_hivm::eval::{Launch, Number, Outcome};
use tileproof_hivm::ir::Module;
use tileproof_hivm::{Form, parse};

use crate::support::{Planned, WORKSPACE, WORKSPACE_REUSE, addresses, comparison, plan};

/// Writes past the harness's capture if the variable is not set.
fn folder(variable: &str, test: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    if folder.is_none() {
        let banner = format!("\n!!!!!!!! SKIPPED: {test}: {variable} is not set !!!!!!!!\n");
        std::io::stderr().write_all(banner.as_bytes()).unwrap();
    }
    folder
}

fn dumps() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/hivm/dumps")
}

/// The stem and text of each file whose name ends so.
fn files(folder: &Path, ending: &str) -> BTreeMap<String, String> {
    let paths = folder.read_dir().unwrap().map(|e| e.unwrap().path());
    let file = |path: PathBuf| {
        let stem = path.file_name()?.to_str()?.strip_suffix(ending)?.to_owned();
        Some((stem, std::fs::read_to_string(path).unwrap()))
    };
    paths.filter_map(file).collect()
}

/// What the vendor prints, if it reports no error.
fn vendor(tools: &Path, text: &str, pass: Option<String>) -> Option<Module> {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, text).unwrap();
    let mut command = Command::new(tools.join("bishengir-opt"));
    let output =
        command.arg("--mlir-disable-threading").args(pass).arg(input.path()).output().unwrap();
    (output.status.success() && output.stderr.is_empty()).then(|| parse(output.stdout).unwrap())
}

fn structure(module: &Module) -> Vec<&str> {
    let names = module.top().walk().map(|op| op.name());
    names.filter(|&name| name.starts_with("hivm.") || name == "func.func").collect()
}

/// For each function and memory, where its last buffer would end if it had no gaps.
fn peaks(module: &Module) -> BTreeMap<(&str, Option<&str>), u64> {
    let mut peaks = BTreeMap::new();
    for function in module.functions() {
        for op in function.walk() {
            let Some(address) = addresses(op).into_iter().max() else { continue };
            let shaped = op.result().unwrap().ty().shaped().unwrap();
            let bits =
                shaped.element_count().unwrap() as u64 * u64::from(shaped.element.width().unwrap());
            let key = (function.string("sym_name").unwrap(), shaped.address_space());
            let peak = peaks.entry(key).or_default();
            *peak = (address + bits.div_ceil(8)).max(*peak);
        }
    }
    peaks
}

/// How a plan falls short of the vendor's, which must be able to read it.
fn shortfall(tools: &Path, text: &str, options: &str, ours: &Planned) -> Option<&'static str> {
    let printed = ours.after.print(Form::Custom);
    assert!(vendor(tools, &printed, None).is_some(), "the vendor refuses:\n{printed}");
    let Some(theirs) = vendor(tools, text, Some(format!("-hivm-plan-memory={options}"))) else {
        return Some("the vendor has no plan");
    };
    let allowed = peaks(&theirs);
    if structure(&theirs) != structure(&ours.after) {
        return Some("other ops");
    }
    peaks(&ours.after).iter().any(|(key, peak)| *peak > allowed[key]).then_some("a higher peak")
}

fn vendor_cases(pass: &str) -> Option<BTreeMap<String, String>> {
    let root = folder("TILEPROOF_DATA", &format!("the vendor's inputs for {pass}"))?;
    Some(files(&root.join("data/hivm/lit").join(pass), ".mlir"))
}

fn stages() -> BTreeMap<String, String> {
    files(&dumps().join("stages"), ".before-local-plan.mlir")
}

fn shortfalls(
    test: &str,
    files: &BTreeMap<String, String>,
    options: &str,
) -> Option<(usize, Vec<String>)> {
    let tools = folder("TILEPROOF_BISHENGIR", test)?;
    let found = files.iter().filter_map(|(name, text)| {
        Some(format!("{name}: {}", shortfall(&tools, text, options, &plan(text, options))?))
    });
    Some((files.len(), found.collect()))
}

#[test]
fn the_vendor_s_local_cases_match() {
    let Some(cases) = vendor_cases("plan-memory") else { return };
    let Some((count, found)) = shortfalls("local cases", &cases, "") else {
        return;
    };
    let expected = [
        // The vendor leaves out the gaps of a strided buffer, so its two buffers overlap.
        "015: a higher peak",
        "017: a higher peak",
        // They read a buffer that nothing writes.
        "042: the vendor has no plan",
        "043: the vendor has no plan",
        // The vendor has `vsel` write over its mask, which it overtakes.
        "074: a higher peak",
    ];
    assert_eq!((count, found), (76, expected.map(String::from).to_vec()));
}

#[test]
fn the_vendor_s_workspace_cases_match() {
    let Some(cases) = vendor_cases("plan-work-space-memory") else { return };
    for options in [WORKSPACE, WORKSPACE_REUSE] {
        let found = shortfalls("workspace cases", &cases, options);
        let Some(found) = found else { return };
        // It reads a buffer that nothing writes.
        assert_eq!(found, (2, vec!["002: the vendor has no plan".to_owned()]));
    }
}

#[test]
fn no_stage_needs_more_than_the_vendor_gives_it() {
    let Some(found) = shortfalls("stages' peaks", &stages(), "") else {
        return;
    };
    assert_eq!(found, (16, Vec::new()));
}

/// The first launch that is listed for a kernel's default build.
fn launch(kernel: &str) -> Launch {
    let tables = ["corpus/launch.tsv", "miscompiles/expected.tsv"];
    let tables = tables.map(|name| std::fs::read_to_string(dumps().join(name)).unwrap());
    let mut rows = tables.iter().flat_map(|table| table.lines());
    let row = rows.find(|row| row.starts_with(&format!("{kernel}.default.mlir\t"))).unwrap();
    let columns: Vec<_> = row.split('\t').collect();
    let scalars = columns[3].split(' ').filter_map(|scalar| scalar.split_once('='));
    let scalars =
        scalars.map(|(name, value)| (name.to_owned(), Number::Int(value.parse().unwrap())));
    Launch { blocks: columns[2].parse().ok(), scalars: scalars.collect(), ..Launch::default() }
}

#[test]
fn every_stage_keeps_its_meaning() {
    let stages = stages();
    assert_eq!(stages.len(), 16);
    for (name, text) in stages {
        let planned = plan(&text, "");
        let (outcome, compared) = comparison(&planned.before, &planned.after, &launch(&name));
        assert_eq!((outcome, planned.count("memref.alloc")), (Outcome::Agree, 0), "{name}");
        assert!(compared > 0, "{name}");
    }
}
