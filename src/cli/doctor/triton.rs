//! Tries a Triton launch in the interpreter that runs the command, or else in the one on `PATH`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use serde::Deserialize;

use super::{Health, quoted};
use crate::cli::{Error, Invocation, samples};

/// What `triton_trial.py` has found.
#[derive(Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
enum Answer {
    Ready { compilers: String },
    OldPython,
    NoPackage,
    OtherPackage { cause: String },
    BrokenTorch { cause: String },
    Incomplete { cause: String },
    WrongVariable { cause: String, variable: String },
}

const NEWER_PYTHON: &str = "apt-get install python3 python3-venv";

pub fn examine() -> Result<Health, Error> {
    let python = Invocation::current().python.as_deref().unwrap_or(Path::new("python3"));
    let name = quoted(python);
    let script = samples::TRITON.unpack()?;
    let answer_path = script.folder.path().join("answer.json");
    let mut command = Command::new(python);
    command.arg(&script.path).arg(env!("CARGO_PKG_VERSION")).arg(&answer_path);
    // A kernel from the cache would say nothing of the compilers.
    command.env("TRITON_CACHE_DIR", script.folder.path().join("cache"));
    let output = match command.stdin(Stdio::null()).output() {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Health::mended_by(NEWER_PYTHON, format!("there is no {name} on the PATH")));
        }
        Err(error) => return Ok(Health::with_no_mend(format!("cannot run {name}: {error}"))),
    };
    let complete = format!("{name} -m tileproof.triton install");
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        let last = log.trim_end().lines().last().map_or(output.status.to_string(), Into::into);
        return Ok(Health::with_no_mend(format!("a launch failed in {name}: {last}")));
    }
    let answer = fs::read(answer_path).ok().and_then(|text| serde_json::from_slice(&text).ok());
    // The package is not on PyPI, and only the user knows where their copy of it lies.
    let install = |flags: &str| {
        format!("{name} -m pip install {flags}. && {complete}  # in tileproof's checkout")
    };
    Ok(match answer {
        Some(Answer::Ready { compilers }) => Health::Ready(format!("{compilers}, in {name}")),
        Some(Answer::OldPython) => {
            Health::mended_by(NEWER_PYTHON, format!("{name} is older than Python 3.10"))
        }
        Some(Answer::NoPackage) => {
            Health::mended_by(install(""), format!("{name} lacks the package tileproof"))
        }
        Some(Answer::OtherPackage { cause }) => {
            Health::mended_by(install("--force-reinstall "), cause)
        }
        Some(Answer::BrokenTorch { cause }) => {
            Health::mended_by(format!("{name} -m pip install --force-reinstall torch"), cause)
        }
        Some(Answer::Incomplete { cause }) => Health::mended_by(complete, cause),
        Some(Answer::WrongVariable { cause, variable }) => {
            Health::mended_by(format!("unset {variable}"), cause)
        }
        None => Health::with_no_mend(format!("{name} did not run the trial as Python does")),
    })
}
