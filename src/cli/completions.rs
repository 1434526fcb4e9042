//! `tileproof completions`.

use std::any::TypeId;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use super::args::{Cli, DEMANDS};
use super::{Error, Outcome};
use crate::kernel::Perturbation;
use crate::{Activation, DType, Grade, GroupListType, Verdict, WeightFormat, ascend, mlu};

pub const HELP: &str = "Examples:\n  \
    tileproof completions bash > ~/.local/share/bash-completion/completions/tileproof\n  \
    tileproof completions zsh > ~/.zfunc/_tileproof\n  \
    tileproof completions fish > ~/.config/fish/completions/tileproof.fish\n\n\
    Make the folder first, and start a new shell afterwards. For zsh it must be in fpath.";

pub fn run(shell: Shell) -> Result<Outcome, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_choices(Cli::command()), "tileproof", &mut script);
    let script = String::from_utf8(script)?;
    let json = json!({ "schema": 1, "shell": shell.to_string(), "script": script });
    Ok(Outcome::new(Verdict::Pass, script, format!("{json:#}")))
}

/// Tells clap the choices of each flag. The real parsers take more spellings, so it cannot know them.
fn with_choices(command: Command) -> Command {
    let listed = |arg: Arg| match choices(&arg) {
        Some(names) => arg.value_parser(PossibleValuesParser::new(names)),
        None => arg,
    };
    command.mut_args(listed).mut_subcommands(with_choices)
}

fn choices(arg: &Arg) -> Option<Vec<&'static str>> {
    fn of<T: Copy + 'static>(
        arg: &Arg,
        all: &[T],
        name: fn(T) -> &'static str,
    ) -> Option<Vec<&'static str>> {
        let is_of_type = arg.get_value_parser().type_id() == TypeId::of::<T>();
        is_of_type.then(|| all.iter().copied().map(name).collect())
    }
    let floats = [DType::F16, DType::BF16, DType::F32, DType::F64];
    let dtypes = if arg.get_id() == "out_dtype" { &floats[..2] } else { &floats };
    of(arg, dtypes, DType::name)
        .or_else(|| of(arg, &DEMANDS, Grade::name))
        .or_else(|| of(arg, Activation::ALL, Activation::name))
        .or_else(|| of(arg, GroupListType::ALL, GroupListType::name))
        .or_else(|| of(arg, WeightFormat::ALL, WeightFormat::name))
        .or_else(|| of(arg, Perturbation::ALL, Perturbation::name))
        .or_else(|| of(arg, mlu::Device::ALL, mlu::Device::name))
        .or_else(|| of(arg, mlu::Variant::ALL, mlu::Variant::name))
        .or_else(|| of(arg, mlu::Accumulation::ALL, mlu::Accumulation::name))
        .or_else(|| of(arg, mlu::Tiling::ALL, mlu::Tiling::name))
        .or_else(|| of(arg, ascend::Device::ALL, ascend::Device::name))
        .or_else(|| of(arg, ascend::Ratio::ALL, ascend::Ratio::name))
}
