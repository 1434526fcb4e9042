//! The usual mistakes in naming a file that is not a tensor.

use std::path::Path;
use std::{fs, io};

use super::Error;

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "no such file; check the path".to_owned(),
        io::ErrorKind::IsADirectory => "this is a folder; name a file in it".to_owned(),
        _ => format!("cannot read it: {error}"),
    };
    format!("{}: {cause}", path.display()).into()
}

/// Refuses a Triton kernel's source where MLIR is wanted.
pub fn refuse_python(path: &Path) -> Result<(), String> {
    if path.extension().is_none_or(|extension| extension != "py") {
        return Ok(());
    }
    Err(format!(
        "{}: this is Python, not MLIR; lower the kernel with scripts/hivm/lower_triton.py from \
         tileproof's sources, and give its .ttadapter.mlir to --compile",
        path.display()
    ))
}

/// Refuses an `--output` before the work is done, and not after it.
pub fn check_output(output: &Path, input: &Path) -> Result<(), String> {
    let resolved = |path| fs::canonicalize(path).ok();
    let cause = if output.is_dir() {
        "it is a folder; name a file"
    } else if output == "-" {
        "the report goes to standard output; name a file"
    } else if output.parent().is_some_and(|folder| folder != "" && !folder.is_dir()) {
        "its folder does not exist; create it first"
    } else if output.is_file() && resolved(output) == resolved(input) {
        "the input is read from it; choose another file"
    } else {
        return Ok(());
    };
    Err(format!("--output {}: {cause}", output.display()))
}
