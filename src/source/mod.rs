//! Checks BANG C and Ascend C as they are written, host code included. It needs clang 19 or later.
//!
//! [`check`] builds a whole program, runs it, and checks every launch. A [`Library`] has its functions called one at
//! a time, which suits `cargo test`:
//!
//! ```no_run
//! use tileproof::kernel::Safety;
//! use tileproof::source::{Argument, BuildOptions, Library, SourceOptions};
//!
//! let mut library = Library::build(&["examples/bang/logcumsumexp.mlu"], &BuildOptions::default())?;
//! let x = [0.0_f32; 4];
//! let mut y = [0.0_f32; 4];
//! let arguments = [Argument::input(&x), Argument::output(&mut y), 1.into(), 4.into(), 1.into()];
//! let called = library.call("logcumsumexp", arguments, &SourceOptions::default())?;
//! assert_eq!(called.report.check.verdict, Safety::Safe, "{}", called.report);
//! assert_eq!(y[1], 2.0_f32.ln());
//! # Ok::<(), tileproof::source::SourceError>(())
//! ```
//!
//! The source runs in a child process, with the caller's rights.

mod argument;
mod concerns;
mod judge;
mod library;
mod notices;
mod races;
mod report;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use tileproof_native::{AutoSync, BuildOptions, Device, Number, Output, SourceError, TaskType};
use tileproof_native::{Built, Host, Purpose};

pub use self::argument::Argument;
use self::judge::Judge;
pub use self::library::{Called, Library};
pub use self::report::SourceReport;
use crate::kernel::{CheckOptions, Primitives};

/// The settings of a run of source. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceOptions {
    /// The settings of each launch's check.
    pub check: CheckOptions,
    /// How the builtins for exp, log and division err.
    pub primitives: Primitives,
    /// Where what the source prints goes. A library keeps that of its first call.
    pub output: Output,
    /// For a launch of Ascend C with no host code: what `TILING_KEY_IS` compares with.
    pub tiling_key: u64,
}

/// Builds a program that has its own `main`, runs it with these arguments, and checks every launch.
///
/// # Errors
/// If there is no compiler, or the files do not compile or link. What goes wrong as they run is in the report.
pub fn check(
    files: &[impl AsRef<Path>],
    build: &BuildOptions,
    arguments: &[OsString],
    options: &SourceOptions,
) -> Result<SourceReport, SourceError> {
    let files = Files::build(files, build, Purpose::Program)?;
    let mut judge = Judge::new(&files, &options.check);
    let status = Host::run_program(
        files.built.clone(),
        arguments,
        options.output,
        options.primitives,
        &mut |event| judge.take(event),
    )?;
    Ok(judge.of_program(status))
}

/// Some files, once they are built.
struct Files {
    built: Arc<Built>,
    /// The first that has kernels. A report is headed by it.
    name: String,
    /// The one that their names are relative to.
    folder: PathBuf,
}

impl Files {
    fn build(
        files: &[impl AsRef<Path>],
        options: &BuildOptions,
        purpose: Purpose,
    ) -> Result<Self, SourceError> {
        let files: Vec<_> = files.iter().map(|file| file.as_ref().to_owned()).collect();
        let built = Arc::new(tileproof_native::build(&files, options, purpose)?);
        let main = &built.first;
        let name = main.strip_prefix(".").unwrap_or(main).display().to_string();
        Ok(Self { built, name, folder: std::env::current_dir().unwrap_or_default() })
    }
}
