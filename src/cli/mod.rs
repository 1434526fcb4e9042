//! The command line. Results go to standard output; progress and errors go to standard error.

mod args;
mod ascend_args;
mod audit;
mod cases;
mod completions;
mod demo;
mod destinations;
mod doctor;
mod hivm;
mod hivm_args;
mod invocation;
mod launch;
mod launch_args;
mod mlu_args;
mod operands;
mod opt;
mod outcome;
mod paths;
mod plan;
mod printed;
mod progress;
mod reference;
mod registered;
mod samples;
#[cfg(unix)]
mod signals;
mod source;
mod usage;

use std::io::{self, Write};
use std::iter;

use tileproof_tensor::file::Transaction;

use self::args::{Cli, Command};
pub use self::invocation::Invocation;
use self::outcome::Outcome;

/// Bad usage or input. The message names the file and the cause.
type Error = Box<dyn std::error::Error + Send + Sync>;

const BAD_INPUT: u8 = 2;

/// Runs the command, and returns its exit status. It takes over the process: it handles the
/// signals, and exits after `--help` or a mistake in the arguments. So call it once, and then exit.
pub fn main(invocation: Invocation) -> u8 {
    let arguments = invocation.begin().arguments.iter().cloned();
    let cli = usage::parse(iter::once("tileproof".into()).chain(arguments));
    execute(&cli).unwrap_or_else(|error| {
        say("error", &error);
        BAD_INPUT
    })
}

fn execute(cli: &Cli) -> Result<u8, Error> {
    #[cfg(unix)]
    signals::watch().map_err(|error| format!("cannot watch for Ctrl-C: {error}"))?;
    let mut transaction = Transaction::default();
    destinations::check(&cli.command, &mut transaction)?;
    run(cli)?.deliver(cli.json, transaction)
}

fn run(cli: &Cli) -> Result<Outcome, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0).into()).build();
    let pool = pool.map_err(|error| format!("cannot start threads: {error}; lower --threads"))?;
    pool.install(|| match &cli.command {
        Command::Demo => demo::run(),
        Command::Doctor(args) => doctor::run(args),
        Command::Reference(operator) => reference::run(operator),
        Command::Audit(operator) => audit::run(operator),
        Command::Cases(operator) => cases::write(operator),
        Command::Run(operator) => launch::run(operator),
        Command::Check(operator) => launch::check(operator, cli.json),
        Command::Equiv(args) => hivm::equiv(args),
        Command::Opt(args) => opt::run(args, cli.json),
        Command::Plan(args) => plan::run(args),
        Command::Tune(operator) => launch::tune(operator),
        Command::Completions { shell } => completions::run(*shell),
    })
}

/// Writes one line to standard error. If that fails, there is nowhere left to say so.
fn say(kind: &str, message: &dyn std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}
