//! The command line. Results go to standard output; progress and errors go to standard error.

mod args;
mod ascend_args;
mod audit;
mod cases;
mod completions;
mod demo;
mod hivm;
mod hivm_args;
mod launch;
mod launch_args;
mod mlu_args;
mod operands;
mod opt;
mod paths;
mod plan;
mod printed;
mod progress;
mod reference;
mod usage;

use std::io::{self, Write};
use std::process::ExitCode;

use tileproof::Verdict;

use self::args::{Cli, Command};

/// Bad usage or input. The message names the file and the cause.
type Error = Box<dyn std::error::Error + Send + Sync>;

const BAD_INPUT: u8 = 2;

/// What a command that ran to its end has to say.
struct Outcome {
    text: String,
    json: String,
    status: u8,
}

impl Outcome {
    fn new(verdict: Verdict, text: String, json: String) -> Self {
        let status = match verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            _ => 3,
        };
        Self { text, json, status }
    }
}

pub fn main() -> ExitCode {
    let cli = usage::parse(std::env::args_os());
    let status = run(&cli).and_then(|outcome| {
        let printed = if cli.json { outcome.json + "\n" } else { outcome.text };
        let mut stdout = io::stdout().lock();
        match stdout.write_all(printed.as_bytes()).and_then(|()| stdout.flush()) {
            // A reader that stops early, such as `head`, does not change the verdict.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write to standard output: {error}").into())
            }
            _ => Ok(outcome.status),
        }
    });
    ExitCode::from(status.unwrap_or_else(|error| {
        say("error", &error);
        BAD_INPUT
    }))
}

fn run(cli: &Cli) -> Result<Outcome, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0).into()).build();
    let pool = pool.map_err(|error| format!("cannot start threads: {error}; lower --threads"))?;
    pool.install(|| match &cli.command {
        Command::Demo => demo::run(),
        Command::Reference(operator) => reference::run(operator),
        Command::Audit(operator) => audit::run(operator),
        Command::Cases(operator) => cases::write(operator),
        Command::Run(operator) => launch::run(operator),
        Command::Check(operator) => launch::check(operator),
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
