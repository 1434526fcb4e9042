//! `tileproof doctor`. A front end is ready only if a small kernel has just gone through it.

mod compilers;
mod triton;

use std::fmt::Write;
use std::path::Path;

use clap::{Args, ValueEnum};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{Error, Outcome, samples};
use crate::{AuditOptions, Scan, Tensor, Verdict, audit_logcumsumexp};

pub const HELP: &str = "Examples:\n  tileproof doctor\n  tileproof doctor bang-c triton\n\n\
    Exit status: 0 each is ready, 1 one is not, 2 bad usage.";

#[derive(Args)]
pub struct DoctorArgs {
    /// The front ends to try [default: all]
    #[arg(value_name = "FRONT_END")]
    front_ends: Vec<FrontEnd>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FrontEnd {
    Audits,
    BangC,
    AscendC,
    Hivm,
    Triton,
}

enum Health {
    /// With what it was tried.
    Ready(String),
    /// `mend` is a shell command, where one is known.
    Broken { cause: String, mend: Option<String> },
}

impl Health {
    fn mended_by(mend: impl Into<String>, cause: impl ToString) -> Self {
        Self::Broken { cause: cause.to_string(), mend: Some(mend.into()) }
    }

    fn with_no_mend(cause: impl ToString) -> Self {
        Self::Broken { cause: cause.to_string(), mend: None }
    }
}

impl FrontEnd {
    fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    fn examine(self) -> Result<Health, Error> {
        match self {
            Self::Audits => audits(),
            Self::BangC => compilers::source(&samples::BANG_C),
            Self::AscendC => compilers::source(&samples::ASCEND_C),
            Self::Hivm => compilers::hivm(),
            Self::Triton => triton::examine(),
        }
    }
}

pub fn run(args: &DoctorArgs) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    progress.say("trying a small kernel in each front end");
    let is_wanted = |end: &&FrontEnd| args.front_ends.is_empty() || args.front_ends.contains(end);
    let wanted = FrontEnd::value_variants().par_iter().filter(is_wanted);
    let found = wanted.map(|end| Ok((end.name(), end.examine()?)));
    let found: Vec<_> = found.collect::<Result<_, Error>>()?;
    let is_ready = found.iter().all(|(_, health)| matches!(health, Health::Ready(_)));
    let entries: Vec<_> = found.iter().map(|(name, health)| entry(name, health)).collect();
    let version = env!("CARGO_PKG_VERSION");
    let json = json!({ "schema": 1, "version": version, "ready": is_ready, "front_ends": entries });
    let verdict = if is_ready { Verdict::Pass } else { Verdict::Fail };
    Ok(Outcome::new(verdict, table(&found)?, format!("{json:#}")))
}

fn entry(name: &str, health: &Health) -> Value {
    match health {
        Health::Ready(how) => json!({ "name": name, "ready": true, "detail": how, "mend": null }),
        Health::Broken { cause, mend } => {
            json!({ "name": name, "ready": false, "detail": cause, "mend": mend })
        }
    }
}

fn table(found: &[(String, Health)]) -> Result<String, Error> {
    let margin = format!("\n{:21}", "");
    let mut text = String::new();
    for (name, health) in found {
        let (state, detail) = match health {
            Health::Ready(how) => ("ready", how.clone()),
            Health::Broken { cause, mend: None } => ("NOT READY", cause.clone()),
            Health::Broken { cause, mend: Some(mend) } => {
                ("NOT READY", format!("{cause}\nrun: {mend}"))
            }
        };
        writeln!(text, "{name:10}{state:11}{}", detail.trim_end().replace('\n', &margin))?;
    }
    Ok(text)
}

fn audits() -> Result<Health, Error> {
    let input = Tensor::from(vec![0.0_f32, 0.0]);
    let output = Tensor::from(vec![0.0, std::f32::consts::LN_2]);
    let report = audit_logcumsumexp(&input, &output, Scan::default(), &AuditOptions::default())?;
    Ok(match report.verdict {
        Verdict::Pass => Health::Ready("they need no other program".to_owned()),
        _ => Health::with_no_mend(format!("a right output did not pass:\n{report}")),
    })
}

/// As one word of a shell command.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
}
