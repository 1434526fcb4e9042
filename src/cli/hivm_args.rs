//! The grammar of the commands that take HIVM modules.

use std::path::PathBuf;

use clap::Args;

use crate::kernel::FindingKind;

pub const CHECK_HELP: &str = "Examples:\n  \
    tileproof check hivm dump.mlir --blocks 2 --arg arg5=0..4 --bytes arg3=16384 --html page.html\n  \
    tileproof check hivm kernel.ttadapter.mlir --compile --grid 2,3 --arg arg5=0,1,2,64\n\n\
    Exit status: 0 safe, 1 faulty, 2 bad usage or input, 3 undecided.";
pub const RUN_HELP: &str = "Example:\n  \
    tileproof run hivm dump.mlir --blocks 2 --arg arg5=4 --data arg3=x.npy --save arg4=y.npy\n\n\
    Exit status: 0 pass, 1 a fault in the run or in its check, 2 bad usage or input, 3 undecided.";
pub const EQUIV_HELP: &str = "Example:\n  \
    tileproof equiv before.mlir after.mlir --blocks 2 --arg arg5=0..4\n\n\
    Exit status: 0 they agree, 1 they differ, 2 bad usage or input, 3 undecided.";

/// An argument's name, and what it is given.
pub type Assignment = (String, String);

fn assignment(text: &str) -> Result<Assignment, &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE, such as arg5=4")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

#[derive(Args)]
#[command(next_help_heading = "Launch")]
pub struct LaunchArgs {
    /// How many blocks run [default: as the grid says, or 1 if the kernel never reads its place]
    #[arg(long, value_name = "N")]
    pub blocks: Option<usize>,
    /// A Triton kernel's grid, such as 2,3 [default: all blocks along its first axis]
    #[arg(long, value_name = "X,Y,Z", value_delimiter = ',')]
    pub grid: Vec<usize>,
    /// A scalar: arg5=4, or a sweep such as arg5=0,1,64 or arg5=0..5 (inclusive)
    #[arg(long, value_name = "NAME=VALUES", value_parser = assignment)]
    pub arg: Vec<Assignment>,
    /// The size of a buffer, so that its bounds are checked
    #[arg(long, value_name = "NAME=N", value_parser = assignment)]
    pub bytes: Vec<Assignment>,
    /// The contents of a buffer: a tensor file, or numbers such as 3,-1,15
    #[arg(long, value_name = "NAME=T", value_parser = assignment)]
    pub data: Vec<Assignment>,
    /// Two arguments that are one buffer, as in a launch in place: arg4=arg3
    #[arg(long, value_name = "NAME=NAME", value_parser = assignment)]
    pub alias: Vec<Assignment>,
    /// Which kernel, if the module or the log has several
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The contents of a buffer, as the bytes of a tensor file of any type
    #[arg(long, value_name = "NAME=T", value_parser = assignment, hide_short_help = true)]
    pub raw: Vec<Assignment>,
    /// How many bytes into its buffer an argument points
    #[arg(long, value_name = "NAME=N", value_parser = assignment, hide_short_help = true)]
    pub offset: Vec<Assignment>,
    /// The address of a buffer, for a kernel that makes pointers of integers
    #[arg(long, value_name = "NAME=N", value_parser = assignment, hide_short_help = true)]
    pub address: Vec<Assignment>,
    /// A tensor that such a kernel reaches at this address, though it is no argument
    #[arg(long, value_name = "N=T", value_parser = assignment, hide_short_help = true)]
    pub held: Vec<Assignment>,
}

#[derive(Args)]
pub struct ModuleArgs {
    /// MLIR text, or - for standard input
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// Count warnings as faults
    #[arg(long)]
    pub strict: bool,
    /// Show findings of this kind as warnings, such as discarded-read
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub allow: Vec<FindingKind>,
    /// Also write one self-contained page: the findings, the pipe timeline and the memory plan
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// FILE is Triton's .ttadapter.mlir: run the installed vendor compiler on it first, with Triton's options, and
    /// hold the result's values against FILE's. Arguments are named as in the
    /// compiled kernel, where the kernel's own start at arg3
    #[arg(long, help_heading = "Compile")]
    pub compile: bool,
    /// An option for the compiler, such as --enable-auto-multi-buffer=false
    #[arg(long, value_name = "OPTION", requires = "compile", allow_hyphen_values = true)]
    #[arg(help_heading = "Compile")]
    pub compile_option: Vec<String>,
    /// Save the compiled module, whose lines the findings name
    #[arg(long, value_name = "FILE", requires = "compile", help_heading = "Compile")]
    pub dump: Option<PathBuf>,
}

#[derive(Args)]
pub struct CheckHivmArgs {
    /// For a split kernel whose memory is not yet planned: judge only the order between its cores
    #[arg(long)]
    pub cross_core: bool,
    /// Also write the modelled schedule as Chrome trace JSON, which ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Also write the findings as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    #[command(flatten)]
    pub module: ModuleArgs,
    #[command(flatten)]
    pub launch: LaunchArgs,
}

#[derive(Args)]
pub struct RunHivmArgs {
    #[command(flatten)]
    pub module: ModuleArgs,
    #[command(flatten)]
    pub launch: LaunchArgs,
    /// Where to write a buffer after the launch, flat unless a shape is named
    #[arg(long, value_name = "NAME=T", value_parser = assignment)]
    pub save: Vec<Assignment>,
    /// Lets cores and pipes race ahead and fall behind at random, so that a missing sync can show [default: program order]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct EquivArgs {
    /// A module at any stage, or Triton's .ttadapter.mlir
    #[arg(value_name = "BEFORE")]
    pub before: PathBuf,
    /// The other one
    #[arg(value_name = "AFTER")]
    pub after: PathBuf,
    /// Chooses the data of the buffers that have no --data
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,
    #[command(flatten)]
    pub launch: LaunchArgs,
}
