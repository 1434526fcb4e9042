//! `tileproof run`, `check` and `tune`.

use std::path::{Path, PathBuf};

use tileproof_report::sarif::{self, Subject};

use super::args::{MatmulArgs, ScanArgs};
use super::ascend_args::AscendArgs;
use super::launch_args::{Check, CheckArgs, Run, RunArgs, Tune};
use super::mlu_args::MluArgs;
use super::operands::{Files, MatmulTensors, is_untyped, or_dtype};
use super::progress::Progress;
use super::{Error, Outcome, hivm, source};
use crate::ascend::{self, Problem};
use crate::file::{Destination, Source};
use crate::kernel::{CheckOptions, Program, trace};
use crate::mlu::Logcumsumexp;
use crate::{DType, LaunchReport, Operand, Provenance, RunOptions, RunReport, Tuning, Verdict};

pub fn run(operator: &Run) -> Result<Outcome, Error> {
    match operator {
        Run::Logcumsumexp { operands, mlu, run, log_ulp } => run_kernel(run, |job| {
            let primitives = &mut job.options.primitives;
            primitives.log_ulp = log_ulp.unwrap_or(primitives.log_ulp);
            job.scan(operands, mlu)
        }),
        Run::GroupedMatmul { operands, ascend, run, div_ulp, profile } => run_kernel(run, |job| {
            let primitives = &mut job.options.primitives;
            primitives.div_ulp = div_ulp.unwrap_or(primitives.div_ulp);
            job.matmul(operands, ascend, profile.as_deref())
        }),
        Run::Hivm(args) => hivm::run(args),
    }
}

fn run_kernel(
    args: &RunArgs,
    run: impl FnOnce(&mut Job) -> Result<Ran, Error>,
) -> Result<Outcome, Error> {
    let mut job = Job::new(args);
    let Ran { report, page, timing } = run(&mut job)?;
    let mut outcome = Outcome::new(report.verdict(), report.to_string(), report.to_json());
    outcome.write_tensor(Destination::parse(&args.out)?, report.output);
    for (path, text) in timing.into_iter().chain(args.html.clone().zip(page)) {
        outcome.write_text(&path, text);
    }
    Ok(outcome)
}

struct Ran {
    report: RunReport,
    /// If `--html` asks for it.
    page: Option<String>,
    timing: Vec<(PathBuf, String)>,
}

struct Job<'a> {
    args: &'a RunArgs,
    options: RunOptions,
    files: Files,
    progress: Progress,
}

impl<'a> Job<'a> {
    fn new(args: &'a RunArgs) -> Self {
        let check = strictness(args.strict);
        let mut options = RunOptions { seed: args.seed, check, ..RunOptions::default() };
        options.primitives.exp_ulp = args.exp_ulp.unwrap_or(options.primitives.exp_ulp);
        options.primitives.perturbation = args.perturb;
        Self { args, options, files: Files::default(), progress: Progress::reading() }
    }

    fn scan(&mut self, operands: &ScanArgs, mlu: &MluArgs) -> Result<Ran, Error> {
        let source = self.files.add(Operand::Input, &operands.input)?;
        let input = or_dtype(source.clone(), DType::F32).read()?;
        let launch =
            Logcumsumexp::new(input.shape(), input.dtype(), operands.scan(), &mlu.settings());
        let launch = launch.map_err(|error| self.files.blame(error))?;
        self.progress.say("running");
        let mut report =
            launch.run(&input, &self.options).map_err(|error| self.files.blame(error))?;
        if is_untyped(&source) {
            report
                .audit
                .warnings
                .push(format!("{source} was read as f32. Add :f16 to its name for f16."));
        }
        let timing = timing_files(launch.program(), self.args.trace.as_deref(), None)?;
        let page = self.provenance()?.map(|origin| launch.run_to_html(&report, &origin));
        Ok(Ran { report, page, timing })
    }

    fn matmul(
        &mut self,
        args: &MatmulArgs,
        ascend: &AscendArgs,
        profile: Option<&Path>,
    ) -> Result<Ran, Error> {
        let tensors = MatmulTensors::read(args, &mut self.files)?;
        let operands = tensors.matmul(args, Source::parse(&self.args.out)?.dtype());
        let problem = Problem::of(&operands).map_err(|error| self.files.blame(error))?;
        let launch = ascend::GroupedMatmul::new(&problem, &ascend.settings())?;
        self.progress.say("running");
        let report =
            launch.run(&operands, &self.options).map_err(|error| self.files.blame(error))?;
        let timing = timing_files(launch.program(), self.args.trace.as_deref(), profile)?;
        let page = self.provenance()?.map(|origin| launch.run_to_html(&report, &origin));
        Ok(Ran { report, page, timing })
    }

    /// `None` unless a page is asked for, since it reads each file again.
    fn provenance(&self) -> Result<Option<Provenance>, Error> {
        self.args.html.as_ref().map(|_| self.files.provenance()).transpose()
    }
}

pub fn check(operator: &Check, wants_json: bool) -> Result<Outcome, Error> {
    match operator {
        Check::Logcumsumexp { shape, mlu, check } => {
            let launch = shape.launch(mlu)?;
            let subject = Subject::new("logcumsumexp", "device/src/kernels/mlu/mod.rs", 1);
            checked(launch.program(), &subject, check, None, |options| launch.check(options))
        }
        Check::Hivm(args) => hivm::check(args),
        Check::Source(args) => source::check(args, wants_json),
        Check::GroupedMatmul { problem, ascend, check, profile } => {
            let launch = problem.launch(ascend)?;
            let subject = Subject::new("grouped_matmul", "device/src/kernels/ascend/mod.rs", 1);
            checked(launch.program(), &subject, check, profile.as_deref(), |options| {
                launch.check(options)
            })
        }
    }
}

fn checked(
    program: &Program,
    subject: &Subject,
    args: &CheckArgs,
    profile: Option<&Path>,
    check: impl Fn(&CheckOptions) -> LaunchReport,
) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    progress.say("checking");
    let timing = timing_files(program, args.trace.as_deref(), profile)?;
    let report = check(&strictness(args.strict));
    let mut outcome = Outcome::new(report.verdict(), report.to_string(), report.to_json());
    for (path, text) in timing {
        outcome.write_text(&path, text);
    }
    if let Some(path) = &args.sarif {
        outcome.write_text(path, sarif::log(&report.check.alerts(subject), Path::new(".")));
    }
    if let Some(path) = &args.html {
        outcome.write_text(path, report.to_html(program, &Files::default().provenance()?));
    }
    Ok(outcome)
}

pub fn tune(operator: &Tune) -> Result<Outcome, Error> {
    fn outcome<S>(tuning: Tuning<S>) -> Outcome {
        Outcome::new(Verdict::Pass, tuning.to_string(), tuning.to_json())
    }
    let progress = Progress::reading();
    progress.say("tuning");
    Ok(match operator {
        Tune::Logcumsumexp { shape, mlu } => outcome(shape.launch(mlu)?.tune()?),
        Tune::GroupedMatmul { problem, ascend } => outcome(problem.launch(ascend)?.tune()?),
    })
}

pub fn strictness(strict: bool) -> CheckOptions {
    let mut options = CheckOptions::default();
    options.strict = strict;
    options
}

pub const PROFILE_FILES: [&str; 2] = ["ArithmeticUtilization.csv", "PipeUtilization.csv"];

/// The files that `--trace` and `--profile` ask for, with their contents.
fn timing_files(
    program: &Program,
    timeline: Option<&Path>,
    profile: Option<&Path>,
) -> Result<Vec<(PathBuf, String)>, Error> {
    let mut files = Vec::new();
    if let Some(folder) = profile {
        let tables = ascend::profile(program)
            .map_err(|error| format!("--profile {}: {error}", folder.display()))?;
        let paths = PROFILE_FILES.map(|name| folder.join(name));
        files.extend(
            paths.into_iter().zip([tables.arithmetic_utilization, tables.pipe_utilization]),
        );
    }
    if let Some(path) = timeline {
        let text =
            trace(program).map_err(|error| format!("--trace {}: {error}", path.display()))?;
        files.push((path.to_owned(), text));
    }
    Ok(files)
}
