//! Tries clang on BANG C and Ascend C, and the vendor's compiler on HIVM.

use std::env;
use std::path::Path;

use tileproof_native::clang_version;

use super::{Health, quoted};
use crate::Verdict;
use crate::cli::samples::{self, Sample};
use crate::cli::{Error, Invocation};
use crate::hivm::{Compiler, Launch};
use crate::kernel::CheckOptions;
use crate::source::{self, BuildOptions, Output, SourceError, SourceOptions};

/// A compiler's log has its cause near the top.
const SHOWN_LINES: usize = 4;

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

pub fn source(sample: &Sample) -> Result<Health, Error> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Ok(Health::with_no_mend("source is run only on Linux for x86-64"));
    }
    // Its path is new, so no earlier build can stand in for this one.
    let file = sample.unpack()?;
    let mut build = BuildOptions::default();
    build.define.push(samples::BANG_C_SYNC.to_owned());
    let options = SourceOptions { output: Output::Stderr, ..SourceOptions::default() };
    Ok(match source::check(&[&file.path], &build, &[], &options) {
        Ok(report) if report.verdict() == Verdict::Pass => Health::Ready(clang_version()?),
        Ok(report) => Health::with_no_mend(format!("a safe kernel did not pass:\n{report}")),
        Err(SourceError::NoCompiler(cause)) => {
            let is_named = is_set("TILEPROOF_CLANG");
            let mend = if is_named { "unset TILEPROOF_CLANG" } else { "apt-get install clang-19" };
            Health::mended_by(mend, format!("it needs clang 19 or later, and {cause}"))
        }
        // That package brings what clang borrows: the C++ library, its headers and the linker.
        Err(SourceError::Refused { what, log, .. }) => {
            let log: Vec<_> = log.lines().take(SHOWN_LINES).collect();
            Health::mended_by("apt-get install g++", format!("{what}:\n{}", log.join("\n")))
        }
        // The sample is sound, so what remains is the folder where builds are kept and run.
        Err(error) => Health::mended_by("export TILEPROOF_CACHE=\"$(mktemp -d)\"", error),
    })
}

pub fn hivm() -> Result<Health, Error> {
    let python = Invocation::current().python.as_deref();
    let compiler = Compiler { python: python.map(Into::into), ..Compiler::default() };
    let mend = |flags: &str| match is_set("TILEPROOF_BISHENGIR") {
        true => "unset TILEPROOF_BISHENGIR".to_owned(),
        false => {
            let python = quoted(python.unwrap_or(Path::new("python3")));
            format!("{python} -m pip install {flags}ascendnpu-ir==1.2.0")
        }
    };
    let file = samples::HIVM.unpack()?;
    let program = match compiler.program(file.folder.path()) {
        Ok(program) => program,
        Err(missing) => {
            let cause = format!("{}; only --compile needs it", missing.cause());
            return Ok(Health::mended_by(mend(""), cause));
        }
    };
    let report = compiler
        .compile(samples::HIVM.name, samples::HIVM.text)
        .and_then(|module| module.check(&Launch::default().blocks(1), &CheckOptions::default()));
    let trouble = match report {
        Ok(report) if report.verdict() == Verdict::Pass => {
            return Ok(Health::Ready(program.display().to_string()));
        }
        Ok(report) => report.to_string(),
        Err(error) => error.to_string(),
    };
    let cause = format!("{} fails on a safe kernel:\n{trouble}", program.display());
    Ok(Health::mended_by(mend("--force-reinstall "), cause))
}
