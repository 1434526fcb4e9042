//! `tileproof run`, `check` and `tune`.

use std::fs;
use std::path::{Path, PathBuf};

use tileproof::ascend::{self, Problem};
use tileproof::file::Destination;
use tileproof::kernel::{CheckOptions, Program, trace};
use tileproof::mlu::Logcumsumexp;
use tileproof::{DType, LaunchReport, Operand, Provenance, RunOptions, RunReport, Tuning, Verdict};
use tileproof_tensor::file::write_atomically;

use super::args::{MatmulArgs, ScanArgs};
use super::ascend_args::AscendArgs;
use super::launch_args::{Check, CheckArgs, Run, RunArgs, Tune};
use super::mlu_args::MluArgs;
use super::operands::{Files, MatmulTensors, is_untyped, or_dtype};
use super::progress::Progress;
use super::{Error, Outcome, hivm};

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
    let mut job = Job::new(args)?;
    let Ran { report, page } = run(&mut job)?;
    job.destination.write(&report.output)?;
    if let Some((path, page)) = args.html.as_ref().zip(page) {
        write_text(path, &page)?;
    }
    Ok(Outcome::new(report.verdict(), report.to_string(), report.to_json()))
}

struct Ran {
    report: RunReport,
    /// If `--html` asks for it.
    page: Option<String>,
}

struct Job<'a> {
    args: &'a RunArgs,
    options: RunOptions,
    destination: Destination,
    files: Files,
    progress: Progress,
}

impl<'a> Job<'a> {
    fn new(args: &'a RunArgs) -> Result<Self, Error> {
        let mut options = RunOptions::default();
        (options.seed, options.check) = (args.seed, strictness(args.strict));
        options.primitives.exp_ulp = args.exp_ulp.unwrap_or(options.primitives.exp_ulp);
        options.primitives.perturbation = args.perturb;
        let destination = Destination::parse(&args.out)?;
        Ok(Self {
            args,
            options,
            destination,
            files: Files::default(),
            progress: Progress::reading(),
        })
    }

    fn scan(&mut self, operands: &ScanArgs, mlu: &MluArgs) -> Result<Ran, Error> {
        let source = self.files.add(Operand::Input, &operands.input)?;
        let input = or_dtype(source.clone(), DType::F32).read()?;
        let launch =
            Logcumsumexp::new(input.shape(), input.dtype(), operands.scan(), &mlu.settings());
        let launch = launch.map_err(|error| self.files.blame(error))?;
        self.begin(None)?;
        let mut report =
            launch.run(&input, &self.options).map_err(|error| self.files.blame(error))?;
        if is_untyped(&source) {
            report
                .audit
                .warnings
                .push(format!("{source} was read as f32. Add :f16 to its name for f16."));
        }
        write_timing(launch.program(), self.args.trace.as_deref(), None)?;
        let page = self.provenance()?.map(|origin| launch.run_to_html(&report, &origin));
        Ok(Ran { report, page })
    }

    fn matmul(
        &mut self,
        args: &MatmulArgs,
        ascend: &AscendArgs,
        profile: Option<&Path>,
    ) -> Result<Ran, Error> {
        let tensors = MatmulTensors::read(args, &mut self.files)?;
        let operands = tensors.matmul(args);
        let problem = Problem::of(&operands).map_err(|error| self.files.blame(error))?;
        let launch = ascend::GroupedMatmul::new(&problem, &ascend.settings())?;
        self.begin(profile)?;
        let report =
            launch.run(&operands, &self.options).map_err(|error| self.files.blame(error))?;
        write_timing(launch.program(), self.args.trace.as_deref(), profile)?;
        let page = self.provenance()?.map(|origin| launch.run_to_html(&report, &origin));
        Ok(Ran { report, page })
    }

    /// `None` unless a page is asked for, since it reads each file again.
    fn provenance(&self) -> Result<Option<Provenance>, Error> {
        self.args.html.as_ref().map(|_| self.files.provenance()).transpose()
    }

    /// Once the inputs are known: makes sure that nothing will be lost.
    fn begin(&self, profile: Option<&Path>) -> Result<(), Error> {
        let RunArgs { trace, html, .. } = self.args;
        let mut outputs = vec![("--out", self.destination.path().to_owned())];
        outputs.extend(html.clone().map(|path| ("--html", path)));
        outputs.extend(timing_files(trace.as_deref(), profile));
        self.progress.say("running");
        self.files.protect_outputs(&outputs)
    }
}

pub fn check(operator: &Check) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    progress.say("checking");
    match operator {
        Check::Logcumsumexp { shape, mlu, check } => {
            let launch = shape.launch(mlu)?;
            checked(launch.program(), check, None, |options| launch.check(options))
        }
        Check::Hivm(args) => hivm::check(args),
        Check::GroupedMatmul { problem, ascend, check, profile } => {
            let launch = problem.launch(ascend)?;
            checked(launch.program(), check, profile.as_deref(), |options| launch.check(options))
        }
    }
}

fn checked(
    program: &Program,
    args: &CheckArgs,
    profile: Option<&Path>,
    check: impl Fn(&CheckOptions) -> LaunchReport,
) -> Result<Outcome, Error> {
    let (files, mut outputs) = (Files::default(), timing_files(args.trace.as_deref(), profile));
    outputs.extend(args.html.clone().map(|path| ("--html", path)));
    files.protect_outputs(&outputs)?;
    write_timing(program, args.trace.as_deref(), profile)?;
    let report = check(&strictness(args.strict));
    if let Some(path) = &args.html {
        write_text(path, &report.to_html(program, &files.provenance()?))?;
    }
    Ok(Outcome::new(report.verdict(), report.to_string(), report.to_json()))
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

const PROFILE_FILES: [&str; 2] = ["ArithmeticUtilization.csv", "PipeUtilization.csv"];

/// The files that [`write_timing`] writes, each after its flag.
fn timing_files(trace: Option<&Path>, profile: Option<&Path>) -> Vec<(&'static str, PathBuf)> {
    let tables = profile
        .into_iter()
        .flat_map(|folder| PROFILE_FILES.map(|name| ("--profile", folder.join(name))));
    trace.map(|path| ("--trace", path.to_owned())).into_iter().chain(tables).collect()
}

fn write_timing(
    program: &Program,
    timeline: Option<&Path>,
    profile: Option<&Path>,
) -> Result<(), Error> {
    if let Some(folder) = profile {
        let failed =
            |error: &dyn std::fmt::Display| format!("--profile {}: {error}", folder.display());
        let tables = ascend::profile(program).map_err(|error| failed(&error))?;
        fs::create_dir_all(folder).map_err(|error| {
            failed(&format!("cannot make that folder: {error}; choose another"))
        })?;
        for (name, table) in
            PROFILE_FILES.iter().zip([tables.arithmetic_utilization, tables.pipe_utilization])
        {
            write_text(&folder.join(name), &table)?;
        }
    }
    let Some(path) = timeline else { return Ok(()) };
    write_text(
        path,
        &trace(program).map_err(|error| format!("--trace {}: {error}", path.display()))?,
    )
}

pub fn write_text(path: &Path, text: &str) -> Result<(), Error> {
    Ok(write_atomically(path, |file| file.write_all(text.as_bytes()))?)
}
