//! How the command was started. Under Python, the process's own arguments are the interpreter's.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

static CURRENT: OnceLock<Invocation> = OnceLock::new();

/// What the executable or the Python package hands to [`main`](super::main).
#[derive(Debug, Default)]
pub struct Invocation {
    /// The words after the command's name.
    pub arguments: Vec<OsString>,
    /// The interpreter, if the command is the Python package's.
    pub python: Option<PathBuf>,
}

impl Invocation {
    pub(super) fn begin(self) -> &'static Self {
        CURRENT.set(self).expect("a process runs one command");
        Self::current()
    }

    pub(super) fn current() -> &'static Self {
        CURRENT.get_or_init(Self::default)
    }
}
