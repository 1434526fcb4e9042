//! The `tileproof` command, for the package's console script.

use std::ffi::OsString;
use std::panic;
use std::path::PathBuf;

use pyo3::prelude::*;
use tileproof::cli::{self, Invocation};

/// As for a Rust executable. Python would exit with 1, which means a finding.
const PANICKED: u8 = 101;

/// Returns the exit status.
#[pyfunction]
pub fn run_command(py: Python, arguments: Vec<OsString>, python: Option<PathBuf>) -> u8 {
    let run = || cli::main(Invocation { arguments, python });
    py.detach(|| panic::catch_unwind(run).unwrap_or(PANICKED))
}
