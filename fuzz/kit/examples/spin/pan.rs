//! Runs SPIN: it turns a model into a C program, `pan`, which searches the states.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use tempfile::TempDir;
use tileproof_device::program::Program;
use tileproof_kit::oracle::order::KINDS;
use tileproof_kit::oracle::promela::{Interleave, PRELUDE, proctype};

use crate::{Failure, Kind};

/// A search that needs more is given up.
pub const MEMORY_MIB: usize = 512;
/// A model has at most 255 process types.
pub const MOST_PROGRAMS: usize = 100;

/// A compiled model of some programs. Compiling costs more than most searches, so they share it.
pub struct Verifier {
    folder: TempDir,
}

/// Which C compiler builds it.
#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    /// For many short searches, where any other would take most of the time.
    Quick,
    /// For a search that is timed.
    Optimising,
}

/// A search that reached every state.
pub struct Search {
    pub faults: BTreeSet<Kind>,
    pub states: u64,
}

impl Verifier {
    pub fn new(programs: &[(&Program, Interleave)], compiler: Compiler) -> Result<Self, Failure> {
        let (mut model, mut choices) = (PRELUDE.to_owned(), String::new());
        for (n, &(program, interleave)) in programs.iter().enumerate() {
            let name = format!("program_{n}");
            model += &proctype(&name, program, interleave).ok_or("a program cannot be exported")?;
            choices += &format!("  :: chosen == {n} -> run {name}()\n");
        }
        let folder = tempfile::tempdir()?;
        model += "byte chosen;\ninit {\n  c_code { now.chosen = atoi(getenv(\"PROGRAM\")); };\n";
        fs::write(folder.path().join("model.pml"), format!("{model}  if\n{choices}  fi\n}}\n"))?;
        output(Command::new("spin").args(["-a", "model.pml"]), folder.path())?;
        let limit = format!("-DMEMLIM={MEMORY_MIB}");
        let flags = ["-w", "-O2", "-DSAFETY", "-DNOREDUCE", "-DVECTORSZ=4096", &limit];
        let compiler = if compiler == Compiler::Quick { "tcc" } else { "cc" };
        output(Command::new(compiler).args(flags).args(["-o", "pan", "pan.c"]), folder.path())?;
        Ok(Self { folder })
    }

    /// Searches the program at this position. `None` if it has too many states.
    pub fn search(&self, n: usize) -> Result<Option<Search>, Failure> {
        let mut pan = Command::new(self.folder.path().join("pan"));
        // Go on after a fault, list no unreached code, and start with a small table, which grows.
        pan.args(["-c0", "-n", "-w16"]).env("PROGRAM", n.to_string());
        read(&output(&mut pan, self.folder.path())?)
    }
}

fn read(said: &str) -> Result<Option<Search>, Failure> {
    if said.contains("-DMEMLIM bound") {
        return Ok(None);
    }
    let unreadable = || format!("SPIN's search is incomplete, or not understood:\n{said}");
    let mut faults = BTreeSet::new();
    for line in said.lines().filter(|line| line.starts_with("pan:")) {
        let is_named =
            |kind: &Kind| line.contains(&format!("!({})", kind.name().replace('-', "_")));
        match KINDS.into_iter().find(is_named) {
            Some(kind) => drop(faults.insert(kind)),
            None if ["elapsed time", "rate", "resizing"].iter().any(|s| line.contains(s)) => {}
            None => return Err(unreadable().into()),
        }
    }
    let stored = said.lines().find_map(|line| line.split_once(" states, stored"));
    let states = stored.and_then(|(count, _)| count.trim().parse::<f64>().ok());
    let is_cut = said.contains("too small") || said.contains("not completed");
    match states {
        Some(states) if !is_cut && said.contains("errors: 0\n") == faults.is_empty() => {
            Ok(Some(Search { faults, states: states as u64 }))
        }
        _ => Err(unreadable().into()),
    }
}

fn output(command: &mut Command, folder: &Path) -> Result<String, Failure> {
    let name = command.get_program().display().to_string();
    let done = command.current_dir(folder).output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("`{name}` is missing: apt-get install spin gcc tcc"),
        _ => format!("`{name}` did not run: {error}"),
    })?;
    let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    if done.status.success() { Ok(said) } else { Err(format!("`{name}` failed:\n{said}").into()) }
}
