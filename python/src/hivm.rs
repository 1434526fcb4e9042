//! Checks an HIVM module.

use std::path::PathBuf;

use pyo3::prelude::*;
use tileproof::InputError;
use tileproof::hivm::{Compiler, Launch, Module};
use tileproof::kernel::CheckOptions;

use crate::tensors::{Packed, unpack};
use crate::{bad_value, pool, sarif};

/// The kernel's name, the blocks, the grid, and the arguments' values, sizes, contents and aliases.
type Given<'py> = (
    Option<String>,
    Option<usize>,
    Vec<usize>,
    Vec<(String, String)>,
    Vec<(String, usize)>,
    Vec<(String, Packed<'py>)>,
    Vec<(String, String)>,
);

/// The report as JSON, as text and as alerts. With a `compiler`'s folder and options, the text is compiled first.
#[pyfunction]
pub fn check_hivm(
    py: Python,
    text: &[u8],
    launch: Given,
    strict: bool,
    allow: Vec<String>,
    compiler: Option<(Option<PathBuf>, Vec<String>)>,
) -> PyResult<(String, String, String)> {
    let (kernel, blocks, grid, scalars, sizes, contents, aliases) = launch;
    let mut launch = kernel.iter().fold(Launch::default(), |launch, name| launch.kernel(name));
    launch = blocks.into_iter().fold(launch, Launch::blocks).grid(&grid);
    launch = scalars.iter().fold(launch, |launch, (name, values)| launch.arg(name, values));
    launch = sizes.iter().fold(launch, |launch, (name, bytes)| launch.bytes(name, *bytes));
    for (name, packed) in contents {
        launch = launch.data(&name, unpack(packed)?);
    }
    launch = aliases.iter().fold(launch, |launch, (name, other)| launch.alias(name, other));
    let options = options_of(strict, &allow)?;
    let report = pool::detached(py, || {
        let module = match compiler {
            None => Module::parse("text", text)?,
            Some(settings) => {
                let mut compiler = Compiler::default();
                (compiler.folder, compiler.options) = settings;
                compiler.compile("text", text)?
            }
        };
        let report = module.check(&launch, &options)?;
        Ok((report.to_json(), report.to_string(), sarif::to_json(&module.alerts(&report)?)))
    });
    report?.map_err(|error: InputError| bad_value(error))
}

/// Findings are worded for a caller in Python.
pub fn options_of(strict: bool, allow: &[String]) -> PyResult<CheckOptions> {
    let mut options = CheckOptions::default();
    options.wording = tileproof_check::Wording::Keywords;
    options.strict = strict;
    options.allow =
        allow.iter().map(|kind| kind.parse()).collect::<Result<_, _>>().map_err(bad_value)?;
    Ok(options)
}
