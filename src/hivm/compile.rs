//! Runs the vendor's compiler on Triton's output, and takes the module from its log.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tileproof_tensor::file::ScratchFolder;

use tileproof_tensor::interrupt;

use super::{Module, log};
use crate::InputError;
use crate::refusal::refuse;

const PROGRAM: &str = "bishengir-compile";
const VARIABLE: &str = "TILEPROOF_BISHENGIR";
/// What the compiler calls its input.
pub(super) const INPUT_FILE: &str = "kernel.mlir";
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// What Triton's driver passes. Each is left out if the user gives an option of its name. Without a version
/// of `hivmc`, the compiler prints `fixpipe` in an older form that drops its unit flag's condition.
const DEFAULTS: [&str; 7] = [
    "--target=Ascend910B1",
    "--enable-auto-multi-buffer=true",
    "--enable-auto-bind-sub-block=true",
    "--hivmc-version=0.2.0",
    "--enable-hfusion-compile=true",
    "--enable-hivm-compile=true",
    "--enable-triton-kernel-compile=true",
];
/// The next pass turns HIVM ops into calls of the library.
const DUMP: [&str; 3] = [
    "--mlir-disable-threading",
    "--mlir-print-ir-module-scope",
    "--mlir-print-ir-before=convert-hivm-to-std",
];
/// With these, each op of a dump ends with where it came from.
const LOCATIONS: [&str; 2] = ["--mlir-print-debuginfo", "--mlir-print-local-scope"];

/// The vendor's compiler, from the PyPI package `ascendnpu-ir`. Start from the default and assign to
/// the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compiler {
    /// The folder that holds `bishengir-compile`. By default the one that `TILEPROOF_BISHENGIR` names,
    /// or else one on `PATH`, or else that of the package that Python finds.
    pub folder: Option<PathBuf>,
    /// More options for it, besides those that Triton passes, such as `--enable-auto-multi-buffer=false`.
    pub options: Vec<String>,
    /// The interpreter that runs the command. Its package comes before `PATH`, as it does from Python.
    #[doc(hidden)]
    pub python: Option<PathBuf>,
}

/// How a module came to be.
#[derive(Debug)]
pub(super) struct Compilation {
    pub compiler: Compiler,
    /// The name and the text of its input.
    pub name: String,
    pub text: String,
    /// The compiler's input, or why that could not be read.
    pub input: Result<Module, String>,
    /// If the kernel does not fit: by how much, as a clause.
    pub overflow: Option<String>,
    /// Its blocks loop over the grid.
    pub is_blockified: bool,
}

/// Where the compiler was looked for in vain.
pub(crate) enum Missing {
    In(PathBuf),
    Everywhere,
}

impl Missing {
    pub fn cause(&self) -> String {
        match self {
            Self::In(folder) => format!("{} has no {PROGRAM}", folder.display()),
            Self::Everywhere => format!("{PROGRAM} was not found"),
        }
    }

    fn with_advice(&self) -> String {
        let advice = match self {
            Self::In(_) => "correct",
            Self::Everywhere => "run `pip install ascendnpu-ir==1.2.0`, or name its folder in",
        };
        format!("{}; {advice} {VARIABLE}", self.cause())
    }
}

/// A process that is stopped when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Compiler {
    /// Compiles the text of a `.ttadapter.mlir` file to the final stage. A check of the result also holds
    /// its values against that text. A kernel that does not fit its memories is a finding of that check.
    ///
    /// # Errors
    /// If the compiler is missing, or stops early for another reason, or takes over five minutes.
    pub fn compile(&self, name: &str, text: impl AsRef<[u8]>) -> Result<Module, InputError> {
        self.module_of(name, text.as_ref(), &self.log_of(name, text.as_ref())?)
    }

    /// The first half of [`compile`](Self::compile), whose result can be kept.
    #[doc(hidden)]
    pub fn log_of(&self, name: &str, text: &[u8]) -> Result<String, InputError> {
        let source = tileproof_hivm::Source::decode(text)
            .map_err(|error| refuse(format!("{name}:{error}")))?;
        self.log(source.text()).map_err(|cause| refuse(format!("{name}: {cause}")))
    }

    /// The second half, which runs nothing.
    #[doc(hidden)]
    pub fn module_of(&self, name: &str, text: &[u8], log: &str) -> Result<Module, InputError> {
        let input = Module::parse(name, text);
        let is_blockified = is_on(&self.options, "enable-auto-blockify-loop");
        let (module, overflow) = match (log::dumps(log).pop(), overflow(log), &input) {
            (Some(dump), ..) => {
                (Module::parse(&format!("{name} (compiled)"), &log[dump.range])?, None)
            }
            (None, overflow @ Some(_), Ok(input)) => (input.clone(), overflow),
            (None, ..) => {
                let cause = complaints(log);
                return Err(refuse(format!(
                    "{name}: {PROGRAM} stopped before its final stage:{cause}"
                )));
            }
        };
        let input = input.map_err(|error| error.to_string());
        let compilation = Compilation {
            compiler: self.clone(),
            name: name.to_owned(),
            text: String::from_utf8_lossy(text).into_owned(),
            input,
            overflow,
            is_blockified,
        };
        Ok(Module { compilation: Some(Arc::new(compilation)), ..module })
    }

    /// The same compiler, but its dumps say where each op came from.
    pub(super) fn with_locations(&self) -> Self {
        let mut compiler = self.clone();
        compiler.options.retain(|own| LOCATIONS.iter().all(|it| name_of(it) != name_of(own)));
        compiler.options.extend(LOCATIONS.map(str::to_owned));
        compiler
    }

    /// Its exit status says nothing: without the rest of the vendor's tools, the last step always fails.
    fn log(&self, source: &str) -> Result<String, String> {
        let failed = |error: std::io::Error| format!("cannot run {PROGRAM}: {error}");
        let folder = ScratchFolder::new().map_err(failed)?;
        let program = self.program(folder.path()).map_err(|missing| missing.with_advice())?;
        let log_path = folder.path().join("log");
        fs::write(folder.path().join(INPUT_FILE), source).map_err(failed)?;
        let log = File::create(&log_path).map_err(failed)?;
        let defaults = DEFAULTS
            .iter()
            .filter(|default| self.options.iter().all(|own| name_of(own) != name_of(default)));
        let mut command = Command::new(program);
        command.args([INPUT_FILE, "-o", "kernel"]).args(defaults).args(DUMP).args(&self.options);
        command
            .current_dir(folder.path())
            // Its own temporary files then go with ours, even if it is interrupted.
            .env("TMPDIR", folder.path())
            .stdin(Stdio::null())
            .stdout(log.try_clone().map_err(failed)?)
            .stderr(log);
        let mut running = Running(command.spawn().map_err(failed)?);
        let start = Instant::now();
        while running.0.try_wait().map_err(failed)?.is_none() {
            interrupt::poll();
            if start.elapsed() > TIME_LIMIT {
                return Err(format!(
                    "{PROGRAM} took over {} s, and was stopped",
                    TIME_LIMIT.as_secs()
                ));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(String::from_utf8_lossy(&fs::read(log_path).map_err(failed)?).into_owned())
    }

    pub(crate) fn program(&self, empty_folder: &Path) -> Result<PathBuf, Missing> {
        let within = |folder: PathBuf| {
            std::path::absolute(folder.join(PROGRAM)).ok().filter(|path| path.is_file())
        };
        if let Some(folder) = self
            .folder
            .clone()
            .or(std::env::var_os(VARIABLE).filter(|v| !v.is_empty()).map(Into::into))
        {
            return within(folder.clone()).ok_or(Missing::In(folder));
        }
        let of_package = |python: &Path| {
            let script = "import importlib.util as u; print(u.find_spec('ascendnpuir').submodule_search_locations[0])";
            let output = Command::new(python)
                .args(["-c", script])
                .current_dir(empty_folder)
                .output()
                .ok()?;
            within(Path::new(String::from_utf8(output.stdout).ok()?.lines().next()?).join("bin"))
        };
        let on_path = || std::env::split_paths(&std::env::var_os("PATH")?).find_map(within);
        let of_any_python =
            || ["python3", "python"].map(Path::new).into_iter().find_map(of_package);
        let own = self.python.as_deref().and_then(of_package);
        own.or_else(on_path).or_else(of_any_python).ok_or(Missing::Everywhere)
    }
}

/// Whether this option is among them and is not turned off. The last one counts.
fn is_on(options: &[String], name: &str) -> bool {
    let last = options.iter().rfind(|option| name_of(option) == name);
    last.is_some_and(|option| {
        option
            .split_once('=')
            .is_none_or(|(_, value)| matches!(value, "true" | "True" | "TRUE" | "1"))
    })
}

fn name_of(option: &str) -> &str {
    option.split('=').next().unwrap_or_default().trim_start_matches('-')
}

/// The compiler's last word on a memory that is too small, as a clause. It tries other settings first.
fn overflow(log: &str) -> Option<String> {
    log.lines().rev().find_map(|line| {
        let (before, sizes) = line.split_once(" overflow, requires ")?;
        let (needed, rest) = sizes.split_once(" bits while ")?;
        let needed = needed.parse::<u64>().ok()?.div_ceil(8);
        let usable = rest.split_once(" bits")?.0.parse::<u64>().ok()? / 8;
        let memory = match before.rsplit(' ').next()? {
            "ub" => "UB",
            "cbuf" => "L1",
            "cc" => "L0C",
            other => other,
        };
        let short = needed.saturating_sub(usable);
        Some(format!(
            "{memory} is {short} bytes short: the compiler needs {needed}, and {usable} are usable"
        ))
    })
}

fn complaints(log: &str) -> String {
    // It always misses `hivmc`, which is not why it stopped.
    let is_cause =
        |line: &&str| line.to_ascii_lowercase().contains("error") && !line.contains("hivmc");
    let errors = log.lines().filter(is_cause);
    let lines: Vec<_> =
        if errors.clone().next().is_some() { errors.collect() } else { log.lines().collect() };
    let shown = |line: &&str| {
        format!("\n  {}", line.chars().take(300).filter(|c| !c.is_control()).collect::<String>())
    };
    if lines.is_empty() {
        " it printed nothing".to_owned()
    } else {
        lines.iter().take(4).map(shown).collect()
    }
}
