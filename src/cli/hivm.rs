//! `tileproof check hivm`, `run hivm` and `equiv`.

use std::fs;
use std::path::PathBuf;

use sha2::{Digest, Sha256};
use tileproof::file::{Destination, Source};
use tileproof::hivm::{Compiler, Launch, Module};
use tileproof::{DType, Provenance, Tensor};

use super::hivm_args::{CheckHivmArgs, EquivArgs, LaunchArgs, ModuleArgs, RunHivmArgs};
use super::launch::{strictness, write_text};
use super::operands::{Files, sha256};
use super::paths::read_mlir;
use super::progress::Progress;
use super::{Error, Outcome};

pub fn check(
    CheckHivmArgs { module: args, launch, cross_core }: &CheckHivmArgs,
) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    protect(args, launch, Vec::new())?;
    let (module, provenance) = load(args, launch, &progress)?;
    progress.say("checking");
    let check = if *cross_core { Module::check_between_cores } else { Module::check };
    let launch = launch.of(&module)?;
    let report = check(&module, &launch, &strictness(args.strict))?;
    if let Some(path) = &args.html {
        write_text(path, &module.check_to_html(&launch, &report, &provenance)?)?;
    }
    Ok(Outcome::new(report.verdict(), report.to_string(), report.to_json()))
}

pub fn run(RunHivmArgs { module: args, launch, save, .. }: &RunHivmArgs) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    let destinations =
        save.iter().map(|(_, file)| Destination::parse(file)).collect::<Result<Vec<_>, _>>()?;
    // An archive may take several buffers, each under its own name.
    let mut saved: Vec<_> =
        destinations.iter().map(|to| (to.path().to_owned(), to.to_string())).collect();
    saved.sort();
    saved.dedup_by(|a, b| {
        a.0 == b.0 && a.1 != b.1 && !a.0.extension().is_some_and(|e| e == "npy" || e == "bin")
    });
    protect(args, launch, saved.into_iter().map(|(path, _)| ("--save", path)).collect())?;
    let (module, provenance) = load(args, launch, &progress)?;
    progress.say("running");
    let wanted: Vec<_> = save.iter().map(|(name, _)| name.as_str()).collect();
    let launch = launch.of(&module)?;
    let ran = module.run(&launch, &wanted, &strictness(args.strict))?;
    let mut text = ran.to_string();
    for ((name, file), (to, flat)) in save.iter().zip(destinations.iter().zip(&ran.buffers)) {
        let named = Source::parse(file)?;
        let shaped = flat.clone().reshape(named.shape().unwrap_or(flat.shape()));
        let typed =
            shaped.and_then(|shaped| shaped.to_dtype(named.dtype().unwrap_or(flat.dtype())));
        to.write(&typed.map_err(|error| {
            format!("--save {name}={file}: {error}; name a type and a shape that suit it, or none")
        })?)?;
        text += &format!("\nwrote {name} to {to}\n");
    }
    if let Some(path) = &args.html {
        write_text(path, &module.run_to_html(&launch, &ran, &provenance)?)?;
    }
    Ok(Outcome::new(ran.verdict(), text, ran.to_json()))
}

pub fn equiv(args: &EquivArgs) -> Result<Outcome, Error> {
    let progress = Progress::reading();
    let [before, after] = [&args.before, &args.after].map(|path| -> Result<_, Error> {
        Ok(Module::parse(&path.display().to_string(), read_mlir(path)?)?)
    });
    let (before, after) = (before?, after?);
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
    let (name, text) = (args.file.display().to_string(), read_mlir(&args.file)?);
    let provenance = args.html.as_ref().map(|_| provenance(&name, &text, launch));
    let provenance = provenance.transpose()?.unwrap_or_default();
    if !args.compile {
        return Ok((Module::parse(&name, text)?, provenance));
    }
    progress.say("compiling");
    let mut compiler = Compiler::default();
    compiler.options.clone_from(&args.compile_option);
    let module = compiler.compile(&name, text)?;
    if let Some(path) = &args.dump {
        write_text(path, module.text())?;
    }
    Ok((module, provenance))
}

/// The module is hashed as it was read, since standard input cannot be read twice.
fn provenance(name: &str, text: &[u8], launch: &LaunchArgs) -> Result<Provenance, Error> {
    let hash: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
    let start = Files::default().provenance()?.input("module", name, &hash);
    launch.data.iter().try_fold(start, |provenance, (role, file)| {
        let Some(source) = Source::parse(file).ok().filter(|source| source.path().is_file()) else {
            return Ok(provenance);
        };
        let hash = sha256(source.path()).map_err(|error| {
            format!("{source}: cannot hash it: {error}; make it readable, or drop --html")
        })?;
        Ok(provenance.input(role, file, &hash))
    })
}

/// Refuses outputs that would replace an input or one another.
fn protect(
    args: &ModuleArgs,
    launch: &LaunchArgs,
    mut outputs: Vec<(&str, PathBuf)>,
) -> Result<(), Error> {
    outputs.extend(args.dump.clone().map(|path| ("--dump", path)));
    outputs.extend(args.html.clone().map(|path| ("--html", path)));
    let data = launch
        .data
        .iter()
        .filter_map(|(_, file)| Some(Source::parse(file).ok()?.path().to_owned()));
    let inputs: Vec<_> =
        data.chain([args.file.clone()]).filter_map(|path| fs::canonicalize(path).ok()).collect();
    match outputs
        .iter()
        .find(|(_, path)| fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path)))
    {
        Some((flag, path)) => {
            Err(format!("{flag} {}: an input is read from it; choose another file", path.display())
                .into())
        }
        None => Files::default().protect_outputs(&outputs),
    }
}

impl LaunchArgs {
    pub fn is_given(&self) -> bool {
        self.blocks.is_some()
            || !self.grid.is_empty()
            || self.kernel.is_some()
            || [&self.arg, &self.bytes, &self.data].iter().any(|list| !list.is_empty())
    }

    pub fn of(&self, module: &Module) -> Result<Launch, Error> {
        let mut launch =
            self.kernel.iter().fold(Launch::default(), |launch, name| launch.kernel(name));
        launch = self.blocks.into_iter().fold(launch, Launch::blocks).grid(&self.grid);
        launch = self.arg.iter().fold(launch, |launch, (name, values)| launch.arg(name, values));
        for (name, bytes) in &self.bytes {
            let count = bytes
                .trim()
                .parse()
                .map_err(|_| format!("--bytes {name}={bytes}: give a count of bytes"))?;
            launch = launch.bytes(name, count);
        }
        for (name, contents) in &self.data {
            let contents = contents_of(contents, module.dtype(&launch, name)?)?;
            launch = launch.data(name, contents);
        }
        Ok(launch)
    }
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
