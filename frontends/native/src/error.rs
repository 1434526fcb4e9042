//! Why source could not be built or called. What goes wrong in the source itself, as it runs, is no error.

use std::io;
use std::path::{Path, PathBuf};

/// Source could not be built, or was called wrongly. The message has the cause, and the fix if there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The compiler is missing or too old.
    #[error(
        "{0}. Source needs clang 19 or later: install it, as with `apt install clang-19`, or set TILEPROOF_CLANG \
         to its `clang++`"
    )]
    NoCompiler(String),
    /// The compiler or the linker refused it.
    #[error("{what}:\n{log}")]
    #[non_exhaustive]
    Refused {
        /// A clause that names the file.
        what: String,
        /// What the tool printed, and a hint if there is one.
        log: String,
    },
    /// A file, a setting or an argument is not one that can be used.
    #[error("{0}")]
    Usage(String),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// Which.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
}

impl SourceError {
    pub(crate) fn of_file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::File { path, cause }
    }
}
