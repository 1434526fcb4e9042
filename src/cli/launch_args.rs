//! The grammar of the commands that take a launch on a modelled device.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::args::{MatmulArgs, ScanArgs, help_footer};
use super::ascend_args::{AscendArgs, ProblemArgs};
use super::hivm_args::{self, CheckHivmArgs, RunHivmArgs};
use super::mlu_args::{MluArgs, ShapeArgs};
use super::source::{self, SourceArgs};
use crate::kernel::Perturbation;

pub const CHECK_HELP: &str = "Examples:\n  tileproof check lcse --shape 2x135x45x256 --dim 2 --html page.html\n  \
    tileproof check gmm --k 1024 --n 8192 --groups 128,0,77 --act fast-gelu\n  \
    tileproof check hivm kernel.mlir --blocks 2 --arg arg5=0..4\n  \
    tileproof check source kernel.mlu main.cpp\n\n\
    Exit status: 0 safe, 1 faulty, 2 bad usage or an impossible launch, 3 undecided.";
pub const TUNE_HELP: &str = "Examples:\n  tileproof tune lcse --shape 648x50 --variant paper\n  \
    tileproof tune gmm --k 1024 --n 8192 --groups 128x8 --act fast-gelu --cores 8\n\n\
    The device, --variant and --cores stay as given, and --clusters is an upper limit. The other \
    settings are where the search begins.";
pub const RUN_HELP: &str = help_footer!(
    "tileproof run lcse --input x.npy --dim 0 --out y.npy --html page.html\n  \
     tileproof run gmm --x x.npy --weight w.npy --group-list g.npy --scale s.npy \\\n    \
     --act fast-gelu --out y.npy"
);

#[derive(Subcommand)]
pub enum Run {
    /// ln(cumsum(exp(x))) on an MLU, in f32 or f16
    #[command(visible_alias = "lcse", after_help = RUN_HELP)]
    Logcumsumexp {
        #[command(flatten)]
        operands: ScanArgs,
        #[command(flatten)]
        mlu: MluArgs,
        #[command(flatten)]
        run: RunArgs,
        /// The largest error of the device's log2 [default: 2]
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Run")]
        log_ulp: Option<f64>,
    },
    /// act((x·w + bias) · scale · pertoken_scale) on an Ascend; it needs an --act other than gelu
    #[command(visible_alias = "gmm", after_help = RUN_HELP)]
    GroupedMatmul {
        #[command(flatten)]
        operands: Box<MatmulArgs>,
        #[command(flatten)]
        ascend: AscendArgs,
        #[command(flatten)]
        run: RunArgs,
        /// The largest error of the device's division [default: 2]
        #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Run")]
        div_ulp: Option<f64>,
        /// Also write the modelled pipe ratios there, as msprof's two CSV files
        #[arg(long, value_name = "DIR", help_heading = "Run")]
        profile: Option<PathBuf>,
    },
    /// A module of the Ascend compiler, at any stage from tensors to the final one
    #[command(after_help = hivm_args::RUN_HELP)]
    Hivm(RunHivmArgs),
}

#[derive(Subcommand)]
pub enum Check {
    /// ln(cumsum(exp(x))) on an MLU
    #[command(visible_alias = "lcse", after_help = CHECK_HELP)]
    Logcumsumexp {
        #[command(flatten)]
        shape: ShapeArgs,
        #[command(flatten)]
        mlu: MluArgs,
        #[command(flatten)]
        check: CheckArgs,
    },
    /// act((x·w + bias) · scale · pertoken_scale) on an Ascend
    #[command(visible_alias = "gmm", after_help = CHECK_HELP)]
    GroupedMatmul {
        #[command(flatten)]
        problem: ProblemArgs,
        #[command(flatten)]
        ascend: AscendArgs,
        #[command(flatten)]
        check: CheckArgs,
        /// Also write the modelled pipe ratios there, as msprof's two CSV files
        #[arg(long, value_name = "DIR", help_heading = "Check")]
        profile: Option<PathBuf>,
    },
    /// A final-stage dump of the Ascend compiler, or with --compile a Triton kernel
    #[command(after_help = hivm_args::CHECK_HELP)]
    Hivm(Box<CheckHivmArgs>),
    /// A BANG C or Ascend C program as it is written: build it, run it, and check every launch
    #[command(after_help = source::HELP)]
    Source(SourceArgs),
}

#[derive(Args)]
#[command(next_help_heading = "Check")]
pub struct CheckArgs {
    /// Count warnings as faults
    #[arg(long)]
    pub strict: bool,
    /// Also write the modelled timeline, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Also write one self-contained page: the findings, the pipe timeline and the memory plan
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write the findings as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Tune {
    /// ln(cumsum(exp(x))) on an MLU
    #[command(visible_alias = "lcse", after_help = TUNE_HELP)]
    Logcumsumexp {
        #[command(flatten)]
        shape: ShapeArgs,
        #[command(flatten)]
        mlu: MluArgs,
    },
    /// act((x·w + bias) · scale · pertoken_scale) on an Ascend
    #[command(visible_alias = "gmm", after_help = TUNE_HELP)]
    GroupedMatmul {
        #[command(flatten)]
        problem: ProblemArgs,
        #[command(flatten)]
        ascend: AscendArgs,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunArgs {
    /// Where to write the kernel's output; its extension chooses the format
    #[arg(long, value_name = "T")]
    pub out: OsString,
    /// Chooses the timing that is executed
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,
    /// The largest error of the device's exp, in ULP of f32 [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub exp_ulp: Option<f64>,
    /// Make exp, log and division use their whole error: none, up, down or random
    #[arg(long, value_name = "WAY", default_value_t)]
    pub perturb: Perturbation,
    /// Count the check's warnings as faults
    #[arg(long)]
    pub strict: bool,
    /// Also write the modelled timeline, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Also write one self-contained page: the check, its pictures and the audit
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}
