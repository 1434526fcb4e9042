//! `tileproof check hivm`, `run hivm` and `equiv`.

use sha2::{Digest, Sha256};

use super::hivm_args::{CheckHivmArgs, EquivArgs, LaunchArgs, ModuleArgs, RunHivmArgs};
use super::launch::strictness;
use super::operands::{Files, sha256};
use super::paths::read_mlir;
use super::progress::Progress;
use super::{Error, Invocation, Outcome};
use crate::file::{Destination, Source};
use crate::hivm::{Compiler, Launch, Module};
use crate::kernel::{CheckOptions, Schedule};
use crate::{DType, Provenance, Tensor};

pub fn check(
    CheckHivmArgs { module: args, launch, cross_core, trace, sarif }: &CheckHivmArgs,
) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    let (module, provenance) = load(args, launch, &progress)?;
    progress.say("checking");
    let check = if *cross_core { Module::check_between_cores } else { Module::check };
    let launch = progress.following(launch.of(&module)?);
    let report = check(&module, &launch, &args.options())?;
    let mut outcome = Outcome::new(report.verdict(), report.to_string(), report.to_json());
    if let Some(path) = args.dump.as_ref().filter(|_| !module.has_overflowed()) {
        outcome.write_text(path, module.text());
    }
    if let Some(path) = sarif {
        outcome.write_text(path, module.check_to_sarif(&report)?);
    }
    if let Some(path) = trace {
        // The findings or the obstacles say why there is none, and matter more than the file.
        match module.trace(&launch, &report)? {
            Some(trace) => outcome.write_text(path, trace),
            None => super::say(
                "warning",
                &format!(
                    "--trace {}: the launch has no modelled time, so no trace is written",
                    path.display()
                ),
            ),
        }
    }
    if let Some(path) = &args.html {
        outcome.write_text(path, module.check_to_html(&launch, &report, &provenance)?);
    }
    Ok(outcome)
}

pub fn run(
    RunHivmArgs { module: args, launch, save, seed }: &RunHivmArgs,
) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    let (module, provenance) = load(args, launch, &progress)?;
    progress.say("running");
    let wanted: Vec<_> = save.iter().map(|(name, _)| name.as_str()).collect();
    let launch = progress.following(launch.of(&module)?);
    let mut ran = module.run_under(
        seed.map_or(Schedule::InOrder, Schedule::Seed),
        &launch,
        &wanted,
        &args.options(),
    )?;
    let mut outcome = Outcome::new(ran.verdict(), ran.to_string(), ran.to_json());
    for ((name, file), flat) in save.iter().zip(std::mem::take(&mut ran.buffers)) {
        let named = Source::parse(file)?;
        let len = [flat.len()];
        let typed =
            flat.reshape(named.shape().unwrap_or(&len)).and_then(|shaped| match named.dtype() {
                Some(dtype) if dtype != shaped.dtype() => shaped.to_dtype(dtype),
                _ => Ok(shaped),
            });
        let typed = typed.map_err(|error| {
            format!("--save {name}={file}: {error}; name a type and a shape that suit it, or none")
        })?;
        outcome.write_tensor(Destination::parse(file)?, typed);
        outcome.text += &format!("\nwrote {name} to {file}\n");
    }
    if let Some(path) = args.dump.as_ref().filter(|_| !module.has_overflowed()) {
        outcome.write_text(path, module.text());
    }
    if let Some(path) = &args.html {
        outcome.write_text(path, module.run_to_html(&launch, &ran, &provenance)?);
    }
    Ok(outcome)
}

pub fn equiv(args: &EquivArgs) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    let [before, after] = [&args.before, &args.after].map(|path| -> Result<_, Error> {
        Ok(Module::parse(&path.display().to_string(), read_mlir(path)?)?)
    });
    let before = before?;
    let after = after?;
    progress.say("running");
    let found = before.equiv(&after, &args.launch.of(&before)?, args.seed)?;
    Ok(Outcome::new(found.verdict(), found.to_string(), found.to_json()))
}

/// The provenance is empty unless a page is asked for.
fn load(
    args: &ModuleArgs,
    launch: &LaunchArgs,
    progress: &Progress,
) -> Result<(Module, Provenance), Error> {
    let name = args.file.display().to_string();
    let text = read_mlir(&args.file)?;
    let provenance = args.html.as_ref().map(|_| provenance(&name, &text, launch));
    let provenance = provenance.transpose()?.unwrap_or_default();
    if !args.compile {
        return Ok((Module::parse(&name, text)?, provenance));
    }
    progress.say("compiling");
    let mut compiler = Compiler::default();
    compiler.options.clone_from(&args.compile_option);
    compiler.python.clone_from(&Invocation::current().python);
    Ok((compiler.compile(&name, text)?, provenance))
}

/// The module is hashed as it was read, since standard input cannot be read twice.
fn provenance(name: &str, text: &[u8], launch: &LaunchArgs) -> Result<Provenance, Error> {
    let hash: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
    let start = Files::default().provenance()?.input("module", name, &hash);
    launch.contents().try_fold(start, |provenance, (role, file)| {
        let Some(source) = Source::parse(file).ok().filter(|source| source.path().is_file()) else {
            return Ok(provenance);
        };
        let hash = sha256(source.path()).map_err(|error| {
            format!("{source}: cannot hash it: {error}; make it readable, or drop --html")
        })?;
        Ok(provenance.input(role, file, &hash))
    })
}

impl ModuleArgs {
    fn options(&self) -> CheckOptions {
        let mut options = strictness(self.strict);
        options.allow.clone_from(&self.allow);
        options
    }
}

impl LaunchArgs {
    pub fn is_given(&self) -> bool {
        self.blocks.is_some()
            || !self.grid.is_empty()
            || self.kernel.is_some()
            || [&self.arg, &self.bytes, &self.alias, &self.offset, &self.address]
                .iter()
                .any(|list| !list.is_empty())
            || self.contents().next().is_some()
    }

    /// Each buffer that is given contents, with their file or their numbers.
    pub fn contents(&self) -> impl Iterator<Item = &(String, String)> {
        self.data.iter().chain(&self.raw).chain(&self.held)
    }

    pub fn of(&self, module: &Module) -> Result<Launch, Error> {
        let mut launch =
            self.kernel.iter().fold(Launch::default(), |launch, name| launch.kernel(name));
        launch = self.blocks.into_iter().fold(launch, Launch::blocks).grid(&self.grid);
        launch = self.arg.iter().fold(launch, |launch, (name, values)| launch.arg(name, values));
        launch = self.alias.iter().fold(launch, |launch, (name, other)| launch.alias(name, other));
        for (name, bytes) in &self.bytes {
            launch = launch.bytes(name, count_of("--bytes", name, bytes)?);
        }
        for (name, bytes) in &self.offset {
            launch = launch.offset(name, count_of("--offset", name, bytes)?);
        }
        for (name, address) in &self.address {
            launch = launch.address(name, address_of("--address", address)?);
        }
        for (name, contents) in &self.raw {
            launch = launch.raw(name, contents_of(contents, None)?);
        }
        for (address, contents) in &self.held {
            launch = launch.held(address_of("--held", address)?, contents_of(contents, None)?);
        }
        for (name, contents) in &self.data {
            let contents = contents_of(contents, module.dtype(&launch, name)?)?;
            launch = launch.data(name, contents);
        }
        Ok(launch)
    }
}

fn count_of(flag: &str, name: &str, bytes: &str) -> Result<usize, String> {
    bytes.trim().parse().map_err(|_| format!("{flag} {name}={bytes}: give a count of bytes"))
}

fn address_of(flag: &str, address: &str) -> Result<u64, String> {
    address
        .trim()
        .parse()
        .map_err(|_| format!("{flag}: {address} is no address; give it in decimal"))
}

/// A file that names no type is read in the argument's, which also lets 16-bit integers stand for bf16.
fn contents_of(argument: &str, dtype: Option<DType>) -> Result<Tensor, Error> {
    if let Ok(listed) =
        argument.split(',').map(|n| n.trim().parse()).collect::<Result<Vec<i64>, _>>()
    {
        return Ok(listed.into());
    } else if let Ok(listed) =
        argument.split(',').map(|n| n.trim().parse()).collect::<Result<Vec<f64>, _>>()
    {
        let format = dtype.and_then(DType::format);
        let nearest = |value| format.map_or(value, |format| format.round(value));
        return Ok(listed.into_iter().map(nearest).collect::<Vec<_>>().into());
    }
    let source = Source::parse(argument)?;
    let is_bare = source.is_text() || source.is_raw();
    let wanted =
        dtype.filter(|dtype| source.dtype().is_none() && (is_bare || dtype.format().is_some()));
    Ok(wanted.into_iter().fold(source, Source::with_dtype).read()?)
}
