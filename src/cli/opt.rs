//! `tileproof opt`, whose flags are those of `bishengir-opt`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory};
use serde_json::{Value, json};

use super::args::Cli;
use super::hivm_args::LaunchArgs;
use super::paths::read_mlir;
use super::{Error, Outcome};
use crate::Verdict;
use crate::hivm::{Module, Pipeline, Rewritten};

pub const HELP: &str = "Passes, with one dash or two, in the order that a mixed kernel needs:\n  \
    -hivm-normalize-matmul\n  \
    -hivm-inline-fixpipe\n  \
    -hivm-tile-batchmm-into-loop\n  \
    -hivm-insert-load-store-for-mix-cv[=share-moves]\n  \
    -hivm-insert-load-store-for-scalar\n  \
    -insert-workspace-for-mix-cv\n  \
    -hivm-bind-workspace-arg\n  \
    -hivm-infer-func-core-type\n  \
    -hivm-plan-memory[=mem-plan-mode=global-work-space-plan[,enable-global-workspace-reuse]]\n  \
    -hivm-inject-block-sync\n  \
    -hivm-insert-infer-workspace-size-func\n  \
    -hivm-insert-infer-task-type-func\n  \
    -hivm-split-mix-kernel[=mix-entry]\n  \
    -canonicalize\n\
    -cv-pipeline runs them all. With no mode, -hivm-plan-memory plans UB, L1 and L0C.\n\n\
    Examples:\n  \
    tileproof opt -cv-pipeline --verify-each kernel.mlir -o split.mlir\n  \
    tileproof opt -hivm-plan-memory buffers.mlir\n\n\
    Exit status: 0 done, 1 the buffers do not fit or a pass changed the result, 2 bad usage or input, \
    3 undecided.";

/// The vendor's flags for what is always so here.
const NEEDLESS: [&str; 4] = [
    "allow-unregistered-dialect",
    "mlir-disable-threading",
    "verify-diagnostics",
    "mlir-print-local-scope",
];

const SWITCHES: [&str; 3] = ["split-input-file", "mlir-print-op-generic", "verify-each"];

#[derive(Args)]
#[command(override_usage = "tileproof opt [PASS]... [OPTIONS] [FILE]")]
pub struct OptArgs {
    /// MLIR text, or - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    pub file: PathBuf,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    pass: Vec<String>,
    /// Where to write the module, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// FILE has several modules, separated by `// -----` lines
    #[arg(long)]
    split_input_file: bool,
    /// Write MLIR's generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Run the module before and after each pass on seeded data, and name the pass that changes the result
    #[arg(long)]
    verify_each: bool,
    /// Chooses the data of the buffers that have no --data
    #[arg(long, value_name = "N", default_value_t, requires = "verify_each")]
    seed: u64,
    #[command(flatten)]
    pub launch: LaunchArgs,
}

impl OptArgs {
    /// `None` if the module goes to standard output.
    pub fn output_file(&self) -> Option<&Path> {
        Some(self.output.as_path()).filter(|&path| path != "-")
    }
}

/// Rewrites the words after `opt` for clap, which has no long flags with one dash and keeps no order among flags.
pub fn respell(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<_> = words.collect();
    let is_command =
        |word: &OsString| word.to_str().is_none_or(|word| word.starts_with(char::is_alphabetic));
    let Some(start) =
        (1..words.len()).find(|&at| is_command(&words[at])).filter(|&at| words[at] == "opt")
    else {
        return words;
    };
    let top = Cli::command();
    let options = top
        .find_subcommand("opt")
        .into_iter()
        .chain([&top])
        .flat_map(|command| command.get_arguments());
    let own: Vec<_> = options.filter_map(|option| option.get_long()).chain(["help"]).collect();
    let rest = words.split_off(start + 1);
    let mut is_over = false;
    let mut rest = rest.into_iter();
    while let Some(word) = rest.next() {
        is_over |= word == "--";
        let flag = word
            .to_str()
            .filter(|word| !is_over && word.starts_with('-'))
            .map(|word| word.trim_start_matches('-'));
        match flag.map(|flag| (flag, flag.split('=').next().unwrap_or_default())) {
            None | Some((_, "")) => words.push(word),
            Some((flag, "o" | "h")) => words.push(format!("-{flag}").into()),
            Some((_, name)) if NEEDLESS.contains(&name) => {}
            Some((flag, name)) if SWITCHES.contains(&name) && flag.ends_with("=false") => {}
            Some((flag @ ("pass-pipeline" | "mem-plan-mode"), _)) => {
                let value = rest.next().unwrap_or_default();
                words.push(format!("--pass=-{flag}={}", value.display()).into())
            }
            Some((flag, name)) if own.contains(&name) => {
                words.push(format!("--{}", flag.trim_end_matches("=true")).into())
            }
            Some((flag, _)) => words.push(format!("--pass=-{flag}").into()),
        }
    }
    words
}

pub fn run(args: &OptArgs, wants_json: bool) -> Result<Outcome, Error> {
    let pipeline = Pipeline::parse(&args.pass)?;
    if !args.verify_each && args.launch.is_given() {
        return Err(
            "a launch is used only by --verify-each; add that, or leave the launch out".into()
        );
    }
    let name = args.file.display().to_string();
    let text = read_mlir(&args.file)?;
    let modules = if args.split_input_file {
        Module::parse_split(&name, text)?
    } else {
        vec![Module::parse(&name, text)]
    };
    let rewrite = |module: Result<Module, _>| -> Result<Rewritten, Error> {
        let module = module?;
        let launch = args.verify_each.then(|| args.launch.of(&module)).transpose()?;
        Ok(launch
            .into_iter()
            .fold(pipeline.clone(), |all, launch| all.verify_each(launch, args.seed))
            .run(&module)?)
    };
    let (all, errors): (Vec<_>, Vec<_>) = modules.into_iter().map(rewrite).partition(Result::is_ok);
    let (all, errors): (Vec<_>, Vec<_>) =
        (all.into_iter().flatten().collect(), errors.into_iter().filter_map(Result::err).collect());
    if !errors.is_empty() {
        return Err(errors
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\nerror: ")
            .into());
    } else if !wants_json {
        let _ = all.iter().try_for_each(|done| write!(io::stderr(), "{done}"));
    }
    let spell = |module: &Module| {
        if args.mlir_print_op_generic { module.generic_text() } else { module.text().to_owned() }
    };
    let texts: Option<Vec<_>> = all.iter().map(|done| done.module.as_ref().map(spell)).collect();
    let text = texts.map(|texts| texts.join("\n// -----\n"));
    let verdict = [Verdict::Fail, Verdict::Undecided]
        .into_iter()
        .find(|&worst| all.iter().any(|done| done.verdict() == worst));
    let verdict = verdict.unwrap_or(Verdict::Pass);
    let json = match &all[..] {
        [only] if !args.split_input_file => only.to_json(),
        _ => {
            let sections = all
                .iter()
                .map(|done| serde_json::from_str(&done.to_json()))
                .collect::<Result<Vec<Value>, _>>()?;
            format!("{:#}", json!({ "schema": 1, "verdict": verdict.name(), "sections": sections }))
        }
    };
    let mut outcome = Outcome::new(verdict, String::new(), json);
    match (text, args.output_file()) {
        (Some(text), Some(path)) => outcome.write_text(path, text),
        (Some(text), None) => outcome.text = text,
        (None, _) => {}
    }
    Ok(outcome)
}
