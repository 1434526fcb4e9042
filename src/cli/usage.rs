//! Parses the command line, and answers a wrong one with an example of a right one.

use std::error::Error as _;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::num::{ParseFloatError, ParseIntError};

use clap::error::ErrorKind;
use clap::{Command, CommandFactory, Parser};

use super::BAD_INPUT;
use super::args::Cli;
use super::opt::respell;

/// Exits on a mistake, and after `--help` or `--version`.
pub fn parse(words: impl Iterator<Item = OsString>) -> Cli {
    let words = respell(words);
    Cli::try_parse_from(&words).unwrap_or_else(|error| {
        use ErrorKind::{InvalidSubcommand, MissingRequiredArgument, UnknownArgument};
        let is_misshapen =
            matches!(error.kind(), InvalidSubcommand | MissingRequiredArgument | UnknownArgument);
        let number = number_wanted(&error);
        if !is_misshapen && number.is_none() {
            error.exit();
        }
        let _ = error.print();
        if let Some(number) = number {
            let _ = writeln!(io::stderr(), "\nGive {number}.");
        }
        let examples = examples(&Cli::command(), &words[1..]);
        let _ = writeln!(io::stderr(), "\nFor example:\n  {}", examples.join("\n  "));
        std::process::exit(BAD_INPUT.into())
    })
}

/// The standard library says only that a digit is invalid.
fn number_wanted(error: &clap::Error) -> Option<&'static str> {
    match error.source()? {
        cause if cause.is::<ParseIntError>() => {
            Some("whole numbers in plain digits, in the form that --help shows")
        }
        cause if cause.is::<ParseFloatError>() => Some("a number such as 2 or 0.5"),
        _ => None,
    }
}

/// The commands that `words` name, from the top down.
fn named<'a>(top: &'a Command, words: &[impl AsRef<OsStr>]) -> Vec<&'a Command> {
    words.iter().fold(vec![top], |mut path, word| {
        path.extend(path[path.len() - 1].find_subcommand(word.as_ref()));
        path
    })
}

/// The examples in the help of the command that `words` name, but for those of its siblings.
fn examples(top: &Command, words: &[impl AsRef<OsStr>]) -> Vec<String> {
    let path = named(top, words);
    let is_own = |example: &String| {
        let theirs = named(top, &example.split(' ').collect::<Vec<_>>());
        theirs.len() >= path.len() && path.iter().zip(theirs).all(|(a, b)| std::ptr::eq(*a, b))
    };
    command_lines(path[path.len() - 1]).into_iter().filter(is_own).collect()
}

/// Every command line in a command's help, with its continuations joined.
fn command_lines(command: &Command) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let joined = help.replace("\\\n", "");
    let lines = joined.lines().filter(|line| line.starts_with("  tileproof "));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Visits a command and all below it, each with the words that name it.
    fn walk(command: &Command, words: &[&str], visit: &mut impl FnMut(&Command, &[&str])) {
        visit(command, words);
        for below in command.get_subcommands() {
            walk(below, &[words, &[below.get_name()]].concat(), visit);
        }
    }

    #[test]
    fn the_grammar_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn every_help_shows_an_example_of_its_own_command() {
        let top = Cli::command();
        walk(&top, &[], &mut |command, words| {
            assert!(!examples(&top, words).is_empty(), "{words:?} has no example");
            let help = command.clone().render_long_help().to_string();
            assert!(help.contains("Example"), "{help}");
        });
    }

    #[test]
    fn every_example_parses() {
        walk(&Cli::command(), &[], &mut |command, _| {
            for line in command_lines(command) {
                let words = shlex::split(&line).unwrap().into_iter().take_while(|word| word != ">");
                let parsed = Cli::try_parse_from(respell(words.map(OsString::from)));
                assert_eq!(parsed.err().map(|error| error.to_string()), None, "{line}");
            }
        });
    }

    #[test]
    fn every_visible_argument_is_described() {
        walk(&Cli::command(), &[], &mut |command, words| {
            for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
                assert!(arg.get_help().is_some(), "{words:?}: {arg}");
            }
        });
    }
}
