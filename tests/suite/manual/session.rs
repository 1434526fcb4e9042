//! Runs the commands of one page, in one scratch folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use super::pages::ROOT;
use super::{inputs, tools};
use crate::cli::Folder;

pub struct Session {
    pub folder: Folder,
    /// How much was not run, by reason.
    pub skipped: BTreeMap<String, usize>,
    /// What each command printed.
    outputs: Vec<String>,
    /// Why a command of the last block printed nothing.
    silent: Option<&'static str>,
}

/// One command line.
struct Line {
    /// Those that it sets for itself.
    variables: Vec<(String, String)>,
    /// Without a redirection. `cargo run --` is spelled `tileproof`.
    words: Vec<String>,
    status: i32,
}

impl Line {
    fn parse(text: &str) -> Result<Self, String> {
        let mut words = shlex::split(text).ok_or("its quotes are not closed")?;
        if words.iter().any(|word| ["|", "&&", "||", ";", "<"].contains(&word.as_str())) {
            return Err("write one command on each line".into());
        }
        words.truncate(words.iter().position(|word| word == ">").unwrap_or(words.len()));
        let variable = |word: &String| {
            let (name, value) = word.split_once('=')?;
            let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
            is_name.then(|| (name.to_owned(), value.to_owned()))
        };
        let variables: Vec<_> = words.iter().map_while(variable).collect();
        words.drain(..variables.len());
        for spelling in [&["cargo", "run", "--"][..], &["cargo", "run", "--release", "--"]] {
            if words.get(..spelling.len()).is_some_and(|start| start == spelling) {
                words.splice(..spelling.len(), ["tileproof".to_owned()]);
            }
        }
        let stated = text.split_once("# exits with ").and_then(|(_, rest)| rest.get(..1));
        let status = stated.unwrap_or("0").parse().map_err(|_| "its status is no digit")?;
        Ok(Self { variables, words, status })
    }

    fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

/// Stops at the first line that `take` complains of.
fn each_line(block: &str, mut take: impl FnMut(&Line) -> Result<(), String>) -> Result<(), String> {
    block.replace("\\\n", "").lines().try_for_each(|text| {
        Line::parse(text).and_then(|line| take(&line)).map_err(|cause| format!("`{text}`: {cause}"))
    })
}

impl Session {
    pub fn new() -> Self {
        Self { folder: Folder::new(), skipped: BTreeMap::new(), outputs: Vec::new(), silent: None }
    }

    pub fn skip(&mut self, reason: &str) {
        *self.skipped.entry(reason.to_owned()).or_default() += 1;
    }

    /// Runs what can be run of a block, and checks the names in the rest.
    pub fn run(&mut self, block: &str) -> Result<(), String> {
        self.silent = None;
        each_line(block, |line| {
            let class = self.check_names(line)?;
            let reason = match line.words()[..] {
                // A file of the checkout is found by its name alone.
                [] | ["cd", _] => None,
                ["tileproof", ref arguments @ ..] => self.tileproof(line, arguments)?,
                ["cargo", "run", "--example", name, ref rest @ ..] if is_ours(name) => {
                    self.example(line, name, rest.strip_prefix(&["--"]).unwrap_or(rest))?
                }
                _ => Some(class),
            };
            reason.inspect(|reason| self.skip(reason));
            self.silent = self.silent.or(reason);
            Ok(())
        })
    }

    /// Checks the names in a block that is run elsewhere.
    pub fn name_only(&mut self, block: &str, reason: &str) -> Result<(), String> {
        self.skip(reason);
        each_line(block, |line| self.check_names(line).map(drop))
    }

    /// Checks the names in a span of code, if it is a command. It may lack arguments.
    pub fn mention(&self, span: &str) -> Result<(), String> {
        let is_command = Line::parse(span).is_ok_and(|line| match line.words()[..] {
            [program, second, ..] => second != "=" && tools::is_known(program),
            _ => false,
        });
        if is_command { each_line(span, |line| self.check_names(line).map(drop)) } else { Ok(()) }
    }

    /// Finds quoted lines in the output of one earlier command.
    pub fn expect(&mut self, quoted: &str) -> Result<(), String> {
        if self.outputs.iter().any(|output| is_quoted_from(output, quoted)) {
            return Ok(());
        }
        match self.silent {
            Some(reason @ (NO_COMPILER | NO_CLANG | NO_EXAMPLE)) => {
                self.skip(reason);
                Ok(())
            }
            _ => Err(format!(
                "no command printed this:\n{quoted}\nThe last printed:\n{}",
                self.outputs.last().map_or("", String::as_str)
            )),
        }
    }

    /// Returns the reason for not running a command of its class.
    fn check_names(&self, line: &Line) -> Result<&'static str, String> {
        line.variables.iter().try_for_each(|(name, _)| tools::check_variable(name))?;
        match line.words()[..] {
            [] => Ok(""),
            ["tileproof", ref arguments @ ..] => {
                // It stops at the first flag or value that it does not know.
                let own = arguments.split(|word| *word == "--").next().unwrap_or_default();
                let run = self.folder.run(&format!("{} --help", inputs::join(own)));
                if run.status == 0 { Ok("") } else { Err(run.stderr) }
            }
            [program, ref arguments @ ..] => tools::check(program, arguments),
        }
    }

    fn tileproof(&mut self, line: &Line, words: &[&str]) -> Result<Option<&'static str>, String> {
        if words.starts_with(&["check", "source"]) && !crate::source::has_clang() {
            return Ok(Some(NO_CLANG));
        }
        if words.contains(&"--compile") && std::env::var_os("TILEPROOF_BISHENGIR").is_none() {
            return Ok(Some(NO_COMPILER));
        }
        inputs::supply(&self.folder, words)?;
        self.start(line, Path::new(env!("CARGO_BIN_EXE_tileproof")), words).map(|()| None)
    }

    fn example(
        &mut self,
        line: &Line,
        name: &str,
        arguments: &[&str],
    ) -> Result<Option<&'static str>, String> {
        let built =
            Path::new(env!("CARGO_BIN_EXE_tileproof")).with_file_name("examples").join(name);
        if !built.exists() {
            return Ok(Some(NO_EXAMPLE));
        }
        self.start(line, &built, arguments).map(|()| None)
    }

    fn start(&mut self, line: &Line, program: &Path, arguments: &[&str]) -> Result<(), String> {
        let mut command = Command::new(program);
        command.args(arguments).envs(line.variables.clone()).current_dir(&self.folder.0);
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.code() != Some(line.status) {
            return Err(format!(
                "it should exit with {}: {}\n{printed}",
                line.status, output.status
            ));
        }
        self.outputs.push(printed);
        Ok(())
    }
}

const NO_CLANG: &str = "there is no clang";
const NO_COMPILER: &str = "TILEPROOF_BISHENGIR is not set";
const NO_EXAMPLE: &str = "the example is not built; a plain `cargo test` builds it";

fn is_ours(example: &str) -> bool {
    ROOT.join(format!("examples/{example}.rs")).exists()
}

/// Whether the pieces between lines of `...` stand in `output` as whole lines, in order.
fn is_quoted_from(output: &str, quoted: &str) -> bool {
    let (output, quoted): (Vec<_>, Vec<_>) = (output.lines().collect(), quoted.lines().collect());
    let mut pieces = quoted.split(|line| line.trim() == "...").filter(|piece| !piece.is_empty());
    let rest = pieces.try_fold(&output[..], |rest, piece| {
        let at = rest.windows(piece.len()).position(|lines| lines == piece)?;
        Some(&rest[at + piece.len()..])
    });
    rest.is_some()
}
