//! `tileproof check source`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use super::operands::{Files, sha256};
use super::{Error, Outcome};
use crate::kernel::{FindingKind, Perturbation};
use crate::source::{self, AutoSync, BuildOptions, Device, Output, SourceOptions};

pub const HELP: &str = "Examples:\n  tileproof check source examples/bang/logcumsumexp.mlu examples/bang/main.cpp\n  \
    tileproof check source examples/ascend/grouped_matmul.cpp examples/ascend/main.cpp\n  \
    tileproof check source add.mlu main.cpp -I include -DTILE=256 --device mlu590 -- 4096\n\n\
    It needs clang 19 or later. The program runs with your rights.\n\n\
    Exit status: 0 safe, 1 faulty or the program failed, 2 bad usage or a compile error, 3 undecided.";

#[derive(Args)]
pub struct SourceArgs {
    /// BANG C (.mlu), Ascend C (.asc, .cpp) and C++ files, one of which has `main`
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// A folder that #include searches
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// mlu370-x4, mlu590, or ascend910b1 to ascend910b4 [default: the first that suits the files]
    #[arg(long)]
    device: Option<Device>,
    /// Whether Ascend C's compiler adds syncs on a vector core: on or off
    #[arg(long, value_name = "on|off", default_value_t)]
    auto_sync: AutoSync,
    /// How many clusters, or AI cores, the program sees [default: all]
    #[arg(long, value_name = "N")]
    clusters: Option<usize>,
    /// Make exp, log and division use their whole error: none, up, down or random
    #[arg(long, value_name = "WAY", default_value_t)]
    perturb: Perturbation,
    /// Count warnings as faults
    #[arg(long)]
    strict: bool,
    /// Show findings of this kind as warnings, such as uninitialised
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<FindingKind>,
    /// Also write one self-contained page: the findings, the streams and the memories
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write the findings as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGUMENTS")]
    arguments: Vec<OsString>,
}

/// There is no progress bar, since the program has the terminal.
pub fn check(args: &SourceArgs, wants_json: bool) -> Result<Outcome, Error> {
    let mut build = BuildOptions::default();
    build.include.clone_from(&args.include);
    build.define.clone_from(&args.define);
    build.device = args.device;
    build.auto_sync = args.auto_sync;
    build.clusters = args.clusters;
    let mut options = SourceOptions::default();
    options.check.strict = args.strict;
    options.check.allow.clone_from(&args.allow);
    options.primitives.perturbation = args.perturb;
    options.output = if wants_json { Output::Stderr } else { Output::Stdout };
    let report = source::check(&args.files, &build, &args.arguments, &options)?;
    let mut outcome = Outcome::new(report.verdict(), report.to_string(), report.to_json());
    if let Some(path) = &args.sarif {
        outcome.write_text(path, report.to_sarif());
    }
    if let Some(path) = &args.html {
        let mut provenance = Files::default().provenance()?;
        for file in &args.files {
            let hash = sha256(file)
                .map_err(|error| format!("{}: cannot hash it: {error}", file.display()))?;
            provenance = provenance.input("source", &file.display().to_string(), &hash);
        }
        outcome.write_text(path, report.to_html(&provenance));
    }
    Ok(outcome)
}
