//! Commands that cannot run within a test, by class. What each one names must exist.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::links::{exists, is_path};
use super::pages::{FILES, ROOT};

/// The path and text of each source file but the manual's own tests.
pub static SOURCES: LazyLock<Vec<(&str, String)>> = LazyLock::new(|| {
    let is_source = |name: &&String| !name.ends_with(".md") && !name.contains("suite/manual/");
    let read = |name: &'static String| Some((&name[..], fs::read_to_string(ROOT.join(name)).ok()?));
    FILES.iter().filter(is_source).filter_map(read).collect()
});

static PACKAGES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let metadata = cargo(&["metadata", "--no-deps", "--offline", "--format-version", "1"]);
    metadata.parse::<Value>().unwrap()["packages"].as_array().unwrap().clone()
});

fn cargo(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(*ROOT).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn demand(holds: bool, what: &str, name: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("there is no {what} {name}")) }
}

/// Whether a source file whose path starts with `place` has this text.
fn is_written(place: &str, text: &str) -> bool {
    SOURCES.iter().any(|(path, source)| path.starts_with(place) && source.contains(text))
}

pub fn check_variable(name: &str) -> Result<(), String> {
    let is_a_tools = ["PROPTEST_", "RAYON_", "CARGO_", "RUST"].iter().any(|p| name.starts_with(p));
    demand(is_a_tools || is_written("", &format!("\"{name}\"")), "variable", name)
}

/// A program in a virtual environment is known by its last part.
fn short(program: &str) -> &str {
    program.rsplit_once("/bin/").map_or(program, |(_, name)| name)
}

pub fn is_known(program: &str) -> bool {
    ["tileproof", "cargo", "python", "pytest", "pip", "apt-get"].contains(&short(program))
        || is_path(program)
}

/// Returns why the command is not run.
pub fn check(program: &str, arguments: &[&str]) -> Result<&'static str, String> {
    let flags = || {
        arguments.iter().filter(|word| word.starts_with("--") && !["--", "--help"].contains(word))
    };
    let has_flags = |script: &str| {
        flags().try_for_each(|flag| demand(is_written(script, name_of(flag)), "flag", flag))
    };
    for word in [program].iter().chain(arguments).filter(|word| is_path(word)) {
        demand(exists(word), "file", word)?;
    }
    match (short(program), arguments) {
        ("cargo", ["fuzz", rest @ ..]) => check_fuzz(rest).map(|()| "fuzzing (names checked)"),
        ("cargo", [job, rest @ ..]) => check_cargo(job, rest).map(|()| "a build (names checked)"),
        ("python", ["-m", "venv", _]) | ("apt-get", ["install", ..]) => Ok("an install"),
        ("pip", ["wheel", ..]) => Ok("a build"),
        ("python", ["-m", "tileproof"]) => Ok("a command that pytest runs"),
        ("pip", ["install", rest @ ..]) => {
            let mut pins = rest.iter().filter(|word| word.contains("=="));
            pins.try_for_each(|pin| demand(is_written("scripts/", pin), "script that uses", pin))?;
            Ok("an install")
        }
        ("python", ["-m", "tileproof.triton", command, ..]) => {
            let is_command =
                is_written("python/tileproof/triton/__main__.py", &format!("def {command}("));
            demand(is_command, "command", command).map(|()| "a command that pytest runs")
        }
        ("cd", [folder]) if is_path(folder) => Ok("a change of folder"),
        ("pytest", _) => Ok("a script (names checked)"),
        ("python", &[script, ..]) | (script, _) if is_path(script) => {
            has_flags(script).map(|()| "a script (names checked)")
        }
        _ => Err("it is of no known class; give it one in tests/suite/manual/tools.rs".into()),
    }
}

fn name_of(flag: &str) -> &str {
    flag.split('=').next().unwrap()
}

fn check_fuzz(arguments: &[&str]) -> Result<(), String> {
    match arguments {
        ["run", "-s", "none", target] => {
            demand(exists(&format!("fuzz/fuzz_targets/{target}.rs")), "fuzz target", target)
        }
        [] | ["run" | "list" | "build"] => Ok(()),
        _ => Err("stable Rust needs `cargo fuzz run -s none TARGET`".into()),
    }
}

fn check_cargo(job: &str, arguments: &[&str]) -> Result<(), String> {
    let mut halves = arguments.splitn(2, |&word| word == "--");
    let (own, passed_on) = (halves.next().unwrap(), halves.next().unwrap_or_default());
    let help = cargo(&[if job == "clippy" { "check" } else { job }, "--help"]);
    // A minimal toolchain has no rustfmt to ask.
    if help.is_empty() {
        return demand(job == "fmt", "cargo command", job);
    }
    let known: Vec<_> = help.split(|c: char| c != '-' && !c.is_alphanumeric()).collect();
    let value = |flag| own.iter().position(|word| *word == flag).and_then(|at| own.get(at + 1));
    let is_chosen = |package: &&Value| value("-p").is_none_or(|name| package["name"] == *name);
    let packages: Vec<_> = PACKAGES.iter().filter(is_chosen).collect();
    demand(!packages.is_empty(), "package", value("-p").unwrap_or(&""))?;

    // The folders of the sources that take the arguments after `--`.
    let mut places = Vec::new();
    for (before, &word) in [""].iter().chain(own).zip(own) {
        if let "--example" | "--bin" | "--bench" | "--test" = *before {
            let mut targets = packages.iter().flat_map(|p| p["targets"].as_array().unwrap());
            let target = targets.find(|t| t["name"] == word && t["kind"][0] == before[2..]);
            let main = target.ok_or(format!("there is no {before} {word}"))?["src_path"].as_str();
            let folder = Path::new(main.unwrap()).parent().unwrap().strip_prefix(*ROOT).unwrap();
            places.push(folder.to_str().unwrap());
        } else if word.starts_with('-') {
            demand(known.contains(&name_of(word)), "flag", word)?;
        } else if job == "test" && *before != "-p" {
            let name = word.split("::").next().unwrap();
            let is_test =
                ["mod", "fn"].iter().any(|kind| is_written("", &format!("{kind} {name}")));
            demand(is_test, "test", word)?;
        }
    }
    let mut flags = passed_on.iter().filter(|word| job == "run" && word.starts_with("--"));
    flags.try_for_each(|flag| {
        demand(places.iter().any(|place| is_written(place, name_of(flag))), "flag", flag)
    })
}
