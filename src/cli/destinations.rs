//! The files that each command reads and writes, checked before it does any work.
//!
//! A flag that names a file needs one line in [`Paths::of`]. The command then hands the contents to
//! [`Outcome::write_text`](super::Outcome::write_text), and writes nothing itself.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tileproof_tensor::file::{FileId, Transaction, check_writable};

use super::Error;
use super::args::{Audit, AuditArgs, Command, MatmulArgs, Reference, ScanArgs};
use super::hivm_args::{LaunchArgs, ModuleArgs};
use super::launch::PROFILE_FILES;
use super::launch_args::{Check, CheckArgs, Run, RunArgs};
use super::registered::Registered;
use crate::file::{Destination, Source};

/// Refuses a destination that cannot be written, or that would replace an input or another
/// destination. The folders that the command is to make are made in `transaction`.
pub fn check(command: &Command, transaction: &mut Transaction) -> Result<(), Error> {
    let Paths { inputs, folders, outputs } = Paths::of(command);
    // These come first, since another destination may lie in one.
    for (flag, folder) in folders {
        transaction.ensure_folder(&folder).map_err(|error| {
            format!("{flag} {}: cannot make that folder: {error}; choose another", folder.display())
        })?;
    }
    let mut earlier: Vec<Claim> = Vec::new();
    for (flag, output) in outputs {
        let claim = Claim::new(flag, &output).map_err(|error| format!("{flag} {error}"))?;
        let refusal = |cause| format!("{flag} {}: {cause}; choose another file", claim.shown);
        if let Some((role, _)) = inputs.iter().find(|(_, file)| claim.is_on(file)) {
            return Err(refusal(format!("{role} is read from it")).into());
        }
        if let Some(lost) = earlier.iter().find(|other| claim.replaces(other)) {
            return Err(refusal(format!("{} is written to it", lost.flag)).into());
        }
        earlier.push(claim);
    }
    Ok(())
}

/// Each entry has the flag or the words by which a message names it.
#[derive(Default)]
struct Paths {
    inputs: Vec<(&'static str, FileId)>,
    folders: Vec<(&'static str, PathBuf)>,
    outputs: Vec<(&'static str, Output)>,
}

enum Output {
    Text(PathBuf),
    Tensor(OsString),
}

impl Paths {
    fn of(command: &Command) -> Self {
        let paths = Self::default();
        match command {
            Command::Reference(Reference::Logcumsumexp { operands, settings }) => {
                paths.scan(operands).writes_tensors("--out", [&settings.out])
            }
            Command::Reference(Reference::GroupedMatmul { operands, settings }) => {
                paths.matmul(operands).writes_tensors("--out", [&settings.out])
            }
            Command::Reference(Reference::Registered(command)) => {
                let paths = paths.operands(command).writes_tensors("--out", [&command.tail.out]);
                paths.writes_tensors("the second output", &command.more_outputs)
            }
            Command::Audit(Audit::Registered(command)) => {
                let paths = paths.operands(command).audit(&command.tail.settings);
                paths.reads_tensors("the second output", &command.more_outputs)
            }
            Command::Audit(Audit::Logcumsumexp { operands, settings, .. }) => {
                paths.scan(operands).audit(settings)
            }
            Command::Audit(Audit::GroupedMatmul { operands, settings, .. }) => {
                paths.matmul(operands).audit(settings)
            }
            Command::Run(Run::Logcumsumexp { operands, run, .. }) => paths.scan(operands).run(run),
            Command::Run(Run::GroupedMatmul { operands, run, profile, .. }) => {
                paths.matmul(operands).run(run).profile(profile.as_deref())
            }
            Command::Run(Run::Hivm(args)) => paths
                .writes_tensors("--save", args.save.iter().map(|(_, file)| file))
                .module(&args.module)
                .launch(&args.launch),
            Command::Check(Check::Logcumsumexp { check, .. }) => paths.check(check),
            Command::Check(Check::GroupedMatmul { check, profile, .. }) => {
                paths.check(check).profile(profile.as_deref())
            }
            Command::Check(Check::Hivm(args)) => paths
                .module(&args.module)
                .launch(&args.launch)
                .writes("--trace", &args.trace)
                .writes("--sarif", &args.sarif),
            Command::Check(Check::Source(args)) => {
                let paths =
                    args.files.iter().fold(paths, |paths, file| paths.reads("source", file));
                // Only the compiler knows which headers are included, so none may be replaced.
                let headers = args.html.iter().chain(&args.sarif).filter(|path| is_header(path));
                let paths = headers.fold(paths, |paths, header| paths.reads("a header", header));
                paths.writes("--html", &args.html).writes("--sarif", &args.sarif)
            }
            Command::Opt(args) => paths
                .reads("the input", &args.file)
                .launch(&args.launch)
                .writes("--output", args.output_file()),
            Command::Plan(args) => {
                paths.reads("the input", &args.input).writes("--output", &args.output)
            }
            // It takes only an empty folder, where nothing can be lost.
            Command::Cases(_) => paths,
            Command::Audit(Audit::Cases { .. })
            | Command::Completions { .. }
            | Command::Demo
            | Command::Doctor(_)
            | Command::Equiv(_)
            | Command::Tune(_) => paths,
        }
    }

    fn scan(self, args: &ScanArgs) -> Self {
        self.reads_tensors("--input", [&args.input])
    }

    fn matmul(self, args: &MatmulArgs) -> Self {
        self.reads_tensors("--x", [&args.x])
            .reads_tensors("--weight", [&args.weight])
            .reads_tensors("--group-list", [&args.group_list])
            .reads_tensors("--scale", [&args.scale])
            .reads_tensors("--pertoken-scale", &args.pertoken_scale)
            .reads_tensors("--bias", &args.bias)
    }

    fn operands<Tail>(self, command: &Registered<Tail>) -> Self {
        self.reads_tensors("an operand", command.operands.iter().map(|(_, file)| file))
    }

    fn audit(self, args: &AuditArgs) -> Self {
        self.reads_tensors("--actual", [&args.actual]).writes("--html", &args.html)
    }

    fn run(self, args: &RunArgs) -> Self {
        self.writes_tensors("--out", [&args.out])
            .writes("--trace", &args.trace)
            .writes("--html", &args.html)
    }

    fn check(self, args: &CheckArgs) -> Self {
        self.writes("--trace", &args.trace)
            .writes("--html", &args.html)
            .writes("--sarif", &args.sarif)
    }

    fn module(self, args: &ModuleArgs) -> Self {
        self.reads("an input", &args.file).writes("--dump", &args.dump).writes("--html", &args.html)
    }

    fn launch(self, args: &LaunchArgs) -> Self {
        self.reads_tensors("an input", args.contents().map(|(_, file)| file))
    }

    fn profile(mut self, folder: Option<&Path>) -> Self {
        let Some(folder) = folder else { return self };
        self.folders.push(("--profile", folder.to_owned()));
        self.writes("--profile", PROFILE_FILES.map(|name| folder.join(name)))
    }

    /// `-` stands for whatever file the shell has put on standard input.
    fn reads(mut self, role: &'static str, path: &Path) -> Self {
        let path = if path == "-" { Path::new("/dev/stdin") } else { path };
        // An input that is missing is reported as such when it is read.
        let file = FileId::of(path).filter(|_| path.exists());
        self.inputs.extend(file.map(|file| (role, file)));
        self
    }

    fn reads_tensors(
        self,
        role: &'static str,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Self {
        let sources = arguments.into_iter().filter_map(|argument| Source::parse(argument).ok());
        sources.fold(self, |paths, source| paths.reads(role, source.path()))
    }

    fn writes(mut self, flag: &'static str, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let outputs = paths.into_iter().map(|path| Output::Text(path.as_ref().to_owned()));
        self.outputs.extend(outputs.map(|output| (flag, output)));
        self
    }

    fn writes_tensors(
        mut self,
        flag: &'static str,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Self {
        let outputs = arguments.into_iter().map(|typed| Output::Tensor(typed.as_ref().to_owned()));
        self.outputs.extend(outputs.map(|output| (flag, output)));
        self
    }
}

/// Whether the file that it names, through any link, has the ending of one that C++ includes.
fn is_header(path: &Path) -> bool {
    const ENDINGS: [&str; 13] =
        ["h", "hh", "hpp", "hxx", "mluh", "inc", "inl", "tpp", "c", "cc", "cpp", "mlu", "asc"];
    let Ok(file) = path.canonicalize() else { return false };
    file.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known))
}

/// A destination that can be written.
struct Claim {
    flag: &'static str,
    shown: String,
    /// `None` for a device or a pipe, where a second write loses nothing.
    file: Option<FileId>,
    tensor: Option<Destination>,
}

impl Claim {
    fn new(flag: &'static str, output: &Output) -> Result<Self, Error> {
        match output {
            Output::Text(path) if path == "-" => {
                Err("-: the report goes to standard output; name a file".into())
            }
            Output::Text(path) => {
                check_writable(path)?;
                let shown = path.display().to_string();
                Ok(Self { flag, shown, file: FileId::of(path), tensor: None })
            }
            Output::Tensor(argument) => {
                let tensor = Destination::parse(argument)?;
                let file = FileId::of(tensor.path());
                Ok(Self { flag, shown: tensor.to_string(), file, tensor: Some(tensor) })
            }
        }
    }

    fn is_on(&self, file: &FileId) -> bool {
        self.file.as_ref() == Some(file)
    }

    fn replaces(&self, earlier: &Self) -> bool {
        let tensors = self.tensor.as_ref().zip(earlier.tensor.as_ref());
        let shares_archive = tensors.is_some_and(|(own, other)| own.keeps(other));
        earlier.file.as_ref().is_some_and(|file| self.is_on(file)) && !shares_archive
    }
}
