//! The `tileproof` command. The Python package runs the same code.

use std::process::ExitCode;

use tileproof::cli::{self, Invocation};

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).collect();
    cli::main(Invocation { arguments, python: None }).into()
}
