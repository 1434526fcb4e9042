//! Makes a command's flags from an operator's signature.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand, value_parser};
use serde_json::{Map, Value};
use tileproof_audit::operator::{AnyOperator, Attribute, Input, Kind, Scope, Signature};

use super::super::args::{GradedArgs, ReferenceArgs, help_footer};
use super::super::cases::{self, CasesArgs};
use crate::Operand;

/// An operator as it was typed. `Tail` has the flags that all operators share in this command.
pub struct Registered<Tail> {
    pub name: &'static str,
    pub signature: &'static Signature,
    pub operands: Vec<(&'static Input, OsString)>,
    /// The file of each output after the first.
    pub more_outputs: Vec<OsString>,
    pub(super) dim: isize,
    pub(super) settings: Map<String, Value>,
    pub tail: Tail,
}

/// A command that takes an operator.
pub trait Verb: Args {
    const NAME: &str;
    /// The flag of the first output. A command with none takes no tensors.
    const OUTPUT: Option<&str>;
}

impl Verb for ReferenceArgs {
    const NAME: &str = "reference";
    const OUTPUT: Option<&str> = Some("out");
}

impl Verb for GradedArgs {
    const NAME: &str = "audit";
    const OUTPUT: Option<&str> = Some("actual");
}

impl Verb for CasesArgs {
    const NAME: &str = "cases";
    const OUTPUT: Option<&str> = None;
}

impl<Tail> Registered<Tail> {
    pub(super) fn without_tail(&self) -> Registered<()> {
        let Self { name, signature, dim, .. } = *self;
        let operands = self.operands.clone();
        Registered {
            name,
            signature,
            operands,
            more_outputs: Vec::new(),
            dim,
            settings: self.settings.clone(),
            tail: (),
        }
    }
}

impl<Tail: Verb> Registered<Tail> {
    fn attributes(signature: &Signature) -> impl Iterator<Item = &'static Attribute> {
        signature
            .attributes
            .iter()
            .filter(|attribute| Tail::OUTPUT.is_none() || attribute.scope == Scope::Formula)
    }

    fn inputs(signature: &Signature) -> &'static [Input] {
        if Tail::OUTPUT.is_some() { signature.inputs } else { &[] }
    }

    fn has_dim(signature: &Signature) -> bool {
        signature.has_dim && Tail::OUTPUT.is_some()
    }

    /// Such as `out-scales`.
    fn more_outputs(signature: &Signature) -> impl Iterator<Item = String> {
        let flag =
            |role: &Operand| Some(role.name().replace(Operand::Actual.name(), Tail::OUTPUT?));
        signature.outputs[1..].iter().filter_map(flag)
    }

    fn command(name: &'static str, signature: &'static Signature) -> Command {
        let tensor = |flag: String| {
            Arg::new(flag.clone()).long(flag).value_name("T").value_parser(value_parser!(OsString))
        };
        let operand = |input: &Input| {
            tensor(input.role.to_string()).required(input.is_required).help(input.help)
        };
        let dim = Arg::new("dim").long("dim").value_name("D").value_parser(value_parser!(isize));
        let dim = dim
            .default_value("-1")
            .allow_negative_numbers(true)
            .help("The dimension; a negative one counts from the last");
        let command = Command::new(name)
            .visible_aliases(signature.alias)
            .next_help_heading(Tail::OUTPUT.map(|_| "Operands"))
            .args(Self::inputs(signature).iter().map(operand))
            .args(Self::has_dim(signature).then_some(dim))
            .args(Self::attributes(signature).map(flag_of))
            .args(Self::more_outputs(signature).map(|flag| {
                tensor(flag).required(true).help("The output that holds the scale of each row")
            }));
        let grades: Vec<_> = signature.grades.iter().map(|grade| grade.name()).collect();
        let require = format!(
            "The grade that a pass needs: exact, {} [default: {}]",
            grades.join(", "),
            signature.usual_grade
        );
        Tail::augment_args(command)
            .mut_args(|arg| if arg.get_id() == "require" { arg.help(require.clone()) } else { arg })
            .about(signature.formula)
            .long_about(None)
            .after_help(Self::footer(signature.alias.unwrap_or(name), signature))
    }

    fn footer(name: &str, signature: &Signature) -> String {
        let Some(output) = Tail::OUTPUT else {
            return cases::HELP.replacen(
                "Examples:\n",
                &format!("Examples:\n  tileproof cases {name} --out cases\n"),
                1,
            );
        };
        let required = signature
            .inputs
            .iter()
            .filter(|input| input.is_required)
            .map(|input| input.role.to_string());
        let flags = required.chain([output.to_owned()]).chain(Self::more_outputs(signature));
        let flags: Vec<_> =
            flags.map(|flag| format!("--{flag} {}.npy", flag.replace('-', "_"))).collect();
        let lines: Vec<_> = flags.chunks(3).map(|flags| flags.join(" ")).collect();
        help_footer!("EXAMPLE").replace(
            "EXAMPLE",
            &format!("tileproof {} {name} {}", Tail::NAME, lines.join(" \\\n    ")),
        )
    }
}

fn flag_of(attribute: &Attribute) -> Arg {
    let flag = Arg::new(attribute.name).long(attribute.name.replace('_', "-")).help(attribute.help);
    match attribute.kind {
        Kind::Flag => flag.action(ArgAction::SetTrue),
        Kind::Choice => flag.value_name("BOOL").value_parser(value_parser!(bool)),
        Kind::Word => flag.value_name("NAME"),
        Kind::Type => flag.value_name("DTYPE"),
        Kind::Number => flag.value_name("N").value_parser(finite).allow_negative_numbers(true),
    }
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("give a number such as 7 or 0.5")
}

fn value_of(attribute: &Attribute, matches: &ArgMatches) -> Option<Value> {
    match attribute.kind {
        Kind::Flag | Kind::Choice => {
            matches.get_one::<bool>(attribute.name).map(|&value| value.into())
        }
        Kind::Word | Kind::Type => {
            matches.get_one::<String>(attribute.name).map(|value| value.as_str().into())
        }
        Kind::Number => matches.get_one::<f64>(attribute.name).map(|&value| value.into()),
    }
}

/// These two have commands of their own, which also guess types and shapes that files leave out.
fn offered() -> impl Iterator<Item = (&'static str, &'static Signature)> {
    let has_own = |name| matches!(name, "logcumsumexp" | "grouped-matmul");
    AnyOperator::registry().into_iter().filter(move |&(name, _)| !has_own(name))
}

fn find(name: &str) -> Option<(&'static str, &'static Signature)> {
    offered().find(|(known, _)| *known == name)
}

impl<Tail: Verb> Subcommand for Registered<Tail> {
    fn augment_subcommands(parent: Command) -> Command {
        parent.subcommands(offered().map(|(name, signature)| Self::command(name, signature)))
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        find(name).is_some()
    }
}

impl<Tail: Verb> FromArgMatches for Registered<Tail> {
    fn from_arg_matches(parent: &ArgMatches) -> Result<Self, clap::Error> {
        let found = parent.subcommand().and_then(|(name, matches)| Some((find(name)?, matches)));
        let ((name, signature), matches) =
            found.ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let file = |flag: &str| matches.get_one::<OsString>(flag).cloned();
        let setting = |attribute: &Attribute| {
            Some((attribute.name.to_owned(), value_of(attribute, matches)?))
        };
        Ok(Self {
            name,
            signature,
            operands: Self::inputs(signature)
                .iter()
                .filter_map(|input| Some((input, file(input.role.name())?)))
                .collect(),
            more_outputs: Self::more_outputs(signature).filter_map(|flag| file(&flag)).collect(),
            dim: Self::has_dim(signature)
                .then(|| matches.get_one("dim").copied())
                .flatten()
                .unwrap_or(0),
            settings: Self::attributes(signature).filter_map(setting).collect(),
            tail: Tail::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
