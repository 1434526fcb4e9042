//! Finds the compiler, and runs it.

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

use tileproof_tensor::interrupt;

use crate::SourceError;

const OLDEST: u32 = 19;
/// Distributions add the version to the name. So many later ones are tried.
const LATER: u32 = 12;
/// The lines of a log that are shown.
const SHOWN_LINES: usize = 40;

pub struct Clang {
    program: OsString,
    /// What `--version` prints.
    pub version: String,
}

/// What the compiler said when it failed.
pub struct Log(pub String);

impl Log {
    pub fn into_error(self, what: String, hint: Option<&str>) -> SourceError {
        let lines: Vec<_> = self.0.lines().take(SHOWN_LINES).chain(hint).collect();
        SourceError::Refused { what, log: lines.join("\n") }
    }

    /// Each name that directly follows these words, up to a quote or the end of the line.
    pub fn names_after<'l>(&'l self, words: &'l str) -> impl Iterator<Item = &'l str> {
        self.0.lines().filter_map(move |line| line.split_once(words)?.1.split('\'').next())
    }
}

impl Clang {
    pub fn find() -> Result<Self, SourceError> {
        if let Some(program) = env::var_os("TILEPROOF_CLANG").filter(|name| !name.is_empty()) {
            let unusable = format!(
                "TILEPROOF_CLANG names {}, which is not such a compiler",
                program.display()
            );
            return Self::named(program).ok_or(SourceError::NoCompiler(unusable));
        }
        let numbered = (OLDEST..=OLDEST + LATER).map(|version| format!("clang++-{version}"));
        let mut names = numbered.chain(["clang++".to_owned()]);
        let found = names.find_map(|name| Self::named(name.into()));
        found.ok_or_else(|| {
            SourceError::NoCompiler("there is no such compiler on the PATH".to_owned())
        })
    }

    fn named(program: OsString) -> Option<Self> {
        let output = Command::new(&program).arg("--version").stdin(Stdio::null()).output().ok()?;
        let version = String::from_utf8_lossy(&output.stdout).into_owned();
        let major: u32 = version.split_once("clang version ")?.1.split('.').next()?.parse().ok()?;
        (major >= OLDEST).then_some(Self { program, version })
    }

    /// Returns what it prints on standard output.
    pub fn run(
        &self,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Vec<u8>, Log> {
        let mut command = Command::new(&self.program);
        // The linker's messages are read, so they must be in English.
        command.env("LC_ALL", "C").stdin(Stdio::null());
        let output = arguments(&mut command).output().map_err(|cause| Log(cause.to_string()))?;
        interrupt::poll();
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Log(String::from_utf8_lossy(&output.stderr).into_owned())),
        }
    }
}
