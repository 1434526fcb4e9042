//! Fixtures, outside data, and ways to build small modules.

use std::io::Write;
use std::path::{Path, PathBuf};

use tileproof_hivm::ir::{Module, Op};
use tileproof_hivm::{Error, parse};

/// Those that the vendor's tools accept.
pub const FIXTURES: [(&str, &str); 4] = [
    ("hivm_ops", include_str!("../fixtures/hivm_ops.mlir")),
    ("upstream_ops", include_str!("../fixtures/upstream_ops.mlir")),
    ("control", include_str!("../fixtures/control.mlir")),
    ("attributes", include_str!("../fixtures/attributes.mlir")),
];

pub const UNKNOWN: &str = include_str!("../fixtures/unknown.mlir");

/// The folder that an environment variable names. Writes past the harness's capture if it is unset.
pub fn folder(variable: &str, test: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    if folder.is_none() {
        let banner = format!("\n!!!!!!!! SKIPPED: {test}: {variable} is not set !!!!!!!!\n");
        std::io::stderr().write_all(banner.as_bytes()).unwrap();
    }
    folder
}

/// Our own kernels, as the vendor's compiler dumps them.
pub fn dumps() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/hivm/dumps")
}

/// The inputs of the vendor's pass tests, which are not ours to keep in the repository.
pub fn vendor_inputs(test: &str) -> Option<PathBuf> {
    Some(folder("TILEPROOF_DATA", test)?.join("data/hivm/lit"))
}

/// The name and text of each `.mlir` file under `root`.
pub fn modules_in(root: &Path) -> Vec<(String, String)> {
    fn visit(root: &Path, folder: &Path, files: &mut Vec<(String, String)>) {
        for entry in folder.read_dir().unwrap_or_else(|e| panic!("{}: {e}", folder.display())) {
            let path = entry.unwrap().path();
            if path.is_dir() {
                visit(root, &path, files);
            } else if path.extension().is_some_and(|extension| extension == "mlir") {
                let name = path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
                files.push((name, std::fs::read_to_string(&path).unwrap()));
            }
        }
    }
    let mut files = Vec::new();
    visit(root, root, &mut files);
    assert!(!files.is_empty());
    files.sort();
    files
}

pub fn parsed(name: &str, text: &str) -> Module {
    parse(text).unwrap_or_else(|error| panic!("{name}:{error}"))
}

/// A function whose `body` starts on line 2.
pub fn in_function(body: &str) -> String {
    let arguments = "%m: memref<4x8xf32>, %n: index, %k: i32, %l: i64, %c: i1, %x: f32";
    format!("func.func @f({arguments}) {{\n{body}\nreturn\n}}")
}

pub fn with_body(body: &str) -> Module {
    parsed("body", &in_function(body))
}

pub fn refusal(text: impl AsRef<[u8]>) -> Error {
    parse(text).expect_err("the text should be refused")
}

pub fn find<'m>(module: &'m Module, name: &str) -> Op<'m> {
    module.top().walk().find(|op| op.name() == name).unwrap_or_else(|| panic!("no {name}"))
}
