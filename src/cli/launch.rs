//! `tileproof run`, `check` and `tune`.

use std::path::Path;

use tileproof::file::Destination;
use tileproof::kernel::{CheckOptions, Program, trace};
use tileproof::mlu::{Logcumsumexp, RunOptions, Settings};
use tileproof::{DType, Operand, Scan, Verdict};
use tileproof_tensor::file::write_atomically;

use super::launch_args::{Check, MluArgs, Run, ShapeArgs, Tune};
use super::operands::{Files, is_untyped, or_dtype};
use super::progress::Progress;
use super::{Error, Outcome};

pub fn run(Run::Logcumsumexp { operands, mlu, run: args }: &Run) -> Result<Outcome, Error> {
    let destination = Destination::parse(&args.out)?;
    let (mut files, progress) = (Files::default(), Progress::reading());
    let source = files.add(Operand::Input, &operands.input)?;
    let outputs = [("--trace", &args.trace), ("--html", &args.html)];
    let outputs = outputs.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?)));
    files.protect_outputs(
        &[("--out", destination.path())].into_iter().chain(outputs).collect::<Vec<_>>(),
    )?;
    let input = or_dtype(source.clone(), DType::F32).read()?;
    let launch = Logcumsumexp::new(input.shape(), input.dtype(), operands.scan(), &mlu.settings());
    let launch = launch.map_err(|error| files.blame(error))?;

    let mut options = RunOptions::default();
    (options.seed, options.check) = (args.seed, strictness(args.strict));
    options.primitives.exp_ulp = args.exp_ulp.unwrap_or(options.primitives.exp_ulp);
    options.primitives.log_ulp = args.log_ulp.unwrap_or(options.primitives.log_ulp);
    options.primitives.perturbation = args.perturb;
    progress.say("running");
    let mut report = launch.run(&input, &options).map_err(|error| files.blame(error))?;
    if is_untyped(&source) {
        report
            .audit
            .warnings
            .push(format!("{source} was read as f32. Add :f16 to its name for f16."));
    }
    destination.write(&report.output)?;
    write_trace(launch.program(), args.trace.as_deref())?;
    if let Some(path) = &args.html {
        let page = report.audit.to_html(&files.provenance()?);
        write_atomically(path, |file| file.write_all(page.as_bytes()))?;
    }
    Ok(Outcome { text: report.to_string(), json: report.to_json(), verdict: report.verdict() })
}

pub fn check(Check::Logcumsumexp { shape, mlu, strict, trace }: &Check) -> Result<Outcome, Error> {
    let (launch, progress) = (shape.launch(mlu)?, Progress::reading());
    progress.say("checking");
    write_trace(launch.program(), trace.as_deref())?;
    let report = launch.check(&strictness(*strict));
    Ok(Outcome { text: report.to_string(), json: report.to_json(), verdict: report.verdict() })
}

pub fn tune(Tune::Logcumsumexp { shape, mlu }: &Tune) -> Result<Outcome, Error> {
    let (launch, progress) = (shape.launch(mlu)?, Progress::reading());
    progress.say("tuning");
    let tuning = launch.tune()?;
    Ok(Outcome { text: tuning.to_string(), json: tuning.to_json(), verdict: Verdict::Pass })
}

fn strictness(strict: bool) -> CheckOptions {
    let mut options = CheckOptions::default();
    options.strict = strict;
    options
}

fn write_trace(program: &Program, path: Option<&Path>) -> Result<(), Error> {
    let Some(path) = path else { return Ok(()) };
    let trace = trace(program).map_err(|error| format!("--trace {}: {error}", path.display()))?;
    Ok(write_atomically(path, |file| file.write_all(trace.as_bytes()))?)
}

impl ShapeArgs {
    fn launch(&self, mlu: &MluArgs) -> Result<Logcumsumexp, Error> {
        let scan = Scan::along(self.dim).reverse(self.reverse).exclusive(self.exclusive);
        Logcumsumexp::new(&self.shape.0, self.dtype, scan, &mlu.settings())
            .map_err(|error| error.cause().into())
    }
}

impl MluArgs {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.device, settings.clusters) = (self.device, self.clusters);
        (settings.variant, settings.scan, settings.tiling) = (self.variant, self.scan, self.tiling);
        (settings.tile, settings.run, settings.team) = (self.tile, self.run, self.team);
        settings
    }
}
