//! The grammar of the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use clap_complete::Shell;

use super::cases::{self, Cases};
use super::completions;
use super::doctor::{self, DoctorArgs};
use super::hivm_args::{EQUIV_HELP, EquivArgs};
use super::launch_args::{CHECK_HELP, Check, RUN_HELP, Run, TUNE_HELP, Tune};
use super::opt::{self, OptArgs};
use super::plan::{self, PlanArgs};
use super::registered::Registered;
use crate::campaign::Demand;
use crate::{Activation, DType, Grade, GroupListType, WeightFormat};

macro_rules! help_footer {
    ($example:literal) => {
        concat!(
            "Example:\n  ",
            $example,
            "\n\nA tensor T is FILE.npy, FILE.npz:NAME, FILE.safetensors:NAME, FILE.csv, FILE.txt, \
             or a raw dump FILE.bin:DTYPE:SHAPE such as x.bin:i8:1024x1024. Add :DTYPE to name the \
             type of a file that cannot, as in y.npy:bf16.\n\n\
             Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 undecided."
        )
    };
}
pub(super) use help_footer;

/// Tells whether an accelerator kernel's output is right, and whether it can race, hang or overflow
/// its memories, with no accelerator.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = help_footer!(
    "tileproof demo\n  \
     tileproof audit lcse --input x.npy --actual y.npy\n  \
     tileproof check hivm kernel.ttadapter.mlir --compile --arg arg6=0..3"
))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object and nothing else
    #[arg(long, global = true, help_heading = "General")]
    pub json: bool,
    /// Threads to use; results do not depend on it [default: one for each processor]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Audit good and subtly wrong kernels, and find a race in source; needs no files
    #[command(after_help = "Example:\n  tileproof demo")]
    Demo,
    /// Say which front ends are ready, and how to mend the others
    #[command(after_help = doctor::HELP)]
    Doctor(DoctorArgs),
    /// Write the correctly rounded result of an operator
    #[command(subcommand)]
    #[command(after_help = help_footer!("tileproof reference lcse --input x.npy --out y.npy"))]
    Reference(Reference),
    /// Judge a kernel's output against the correctly rounded result
    #[command(subcommand)]
    #[command(after_help = help_footer!("tileproof audit lcse --input x.npy --actual y.npy"))]
    Audit(Audit),
    /// Write inputs that expose faults, to run on a real device
    #[command(subcommand, after_help = cases::HELP)]
    Cases(Cases),
    /// Execute one of our kernels on a modelled device, or an HIVM module, and check it
    #[command(subcommand, after_help = RUN_HELP)]
    Run(Run),
    /// Check that a launch fits its memories and cannot race or hang
    #[command(subcommand, after_help = CHECK_HELP)]
    Check(Check),
    /// Run two HIVM modules on the same seeded data, and compare their outputs
    #[command(after_help = EQUIV_HELP)]
    Equiv(EquivArgs),
    /// Run the Cube-Vector compiler passes on an HIVM module
    #[command(after_help = opt::HELP)]
    Opt(OptArgs),
    /// Search for the settings with the least modelled time
    #[command(subcommand, after_help = TUNE_HELP)]
    Tune(Tune),
    /// Give buffers offsets in one memory, or prove that they cannot fit
    #[command(after_help = plan::HELP)]
    Plan(PlanArgs),
    /// Print a script that completes these commands in a shell
    #[command(after_help = completions::HELP)]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
}

#[derive(Subcommand)]
pub enum Reference {
    /// ln(cumsum(exp(x)))
    #[command(visible_alias = "lcse")]
    #[command(after_help = help_footer!("tileproof reference lcse --input x.npy --dim 0 --out y.npy"))]
    Logcumsumexp {
        #[command(flatten)]
        operands: ScanArgs,
        #[command(flatten)]
        settings: ReferenceArgs,
    },
    /// act((x·w + bias) · scale · pertoken_scale), with a weight for each group of rows
    #[command(visible_alias = "gmm")]
    #[command(after_help = help_footer!(
        "tileproof reference gmm --x x.npy --weight w.npy --group-list g.npy --scale s.npy \\\n    \
         --act fast-gelu --out y.npy"
    ))]
    GroupedMatmul {
        #[command(flatten)]
        operands: MatmulArgs,
        #[command(flatten)]
        settings: ReferenceArgs,
    },
    #[command(flatten)]
    Registered(Registered<ReferenceArgs>),
}

#[derive(Subcommand)]
pub enum Audit {
    /// ln(cumsum(exp(x)))
    #[command(visible_alias = "lcse")]
    #[command(after_help = help_footer!(
        "tileproof audit lcse --input x.npy --actual y.npy --html report.html"
    ))]
    Logcumsumexp {
        #[command(flatten)]
        operands: ScanArgs,
        /// The grade that a pass needs: exact, tree or serial [default: tree]
        #[arg(long, value_name = "GRADE", value_parser = demand, help_heading = "Audit")]
        require: Option<Grade>,
        #[command(flatten)]
        settings: AuditArgs,
    },
    /// act((x·w + bias) · scale · pertoken_scale), with a weight for each group of rows
    #[command(visible_alias = "gmm")]
    #[command(after_help = help_footer!(
        "tileproof audit gmm --x x.npy --weight w.npy --group-list g.npy --scale s.npy \\\n    \
         --act fast-gelu --actual y.bin:f16:1024x8192"
    ))]
    GroupedMatmul {
        #[command(flatten)]
        operands: MatmulArgs,
        /// The grade that a pass needs: exact or bounded [default: bounded]
        #[arg(long, value_name = "GRADE", value_parser = demand, help_heading = "Audit")]
        require: Option<Grade>,
        #[command(flatten)]
        settings: AuditArgs,
    },
    #[command(flatten)]
    Registered(Registered<GradedArgs>),
    /// The outputs saved in a folder that `tileproof cases` wrote
    #[command(after_help = cases::HELP)]
    Cases {
        /// The folder. Each flag below replaces the setting that its manifest has
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The grade that a pass needs
        #[arg(long, value_name = "GRADE", value_parser = demand, help_heading = "Audit")]
        require: Option<Grade>,
        #[command(flatten)]
        demand: DemandArgs,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Operands")]
pub struct ScanArgs {
    /// The tensor to scan: f16, bf16, f32 or f64
    #[arg(long, value_name = "T")]
    pub input: OsString,
    /// The dimension to scan; a negative one counts from the last
    #[arg(long, value_name = "D", default_value_t = -1, allow_negative_numbers = true)]
    pub dim: isize,
    /// Scan from the last element to the first
    #[arg(long)]
    pub reverse: bool,
    /// Leave each element out of its own result, so that the first result is -inf
    #[arg(long)]
    pub exclusive: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Operands")]
pub struct MatmulArgs {
    /// i8, M×K
    #[arg(long, value_name = "T")]
    pub x: OsString,
    /// i8, G×K×N, or the NZ storage shape
    #[arg(long, value_name = "T")]
    pub weight: OsString,
    /// Integers that give each group its rows
    #[arg(long, value_name = "T")]
    pub group_list: OsString,
    /// f32, or its bits packed in int64; G×N
    #[arg(long, value_name = "T")]
    pub scale: OsString,
    /// f32, M
    #[arg(long, value_name = "T")]
    pub pertoken_scale: Option<OsString>,
    /// i32, G×N; added before scaling
    #[arg(long, value_name = "T")]
    pub bias: Option<OsString>,
    #[command(flatten)]
    pub form: FormArgs,
}

/// The formula of a matmul, and how its operands are stored.
#[derive(Args)]
pub struct FormArgs {
    /// gelu (erf), gelu-tanh, fast-gelu, silu, relu or none
    #[arg(long, default_value_t)]
    pub act: Activation,
    /// counts, cumulative, or sparse (pairs of group and count)
    #[arg(long, value_name = "TYPE", default_value_t)]
    pub group_list_type: GroupListType,
    /// nd or nz
    #[arg(long, value_name = "FORMAT", default_value_t)]
    pub weight_format: WeightFormat,
    /// f16 or bf16 [default: the type of the output's file, or else f16]
    #[arg(long, value_name = "DTYPE", value_parser = out_dtype)]
    pub out_dtype: Option<DType>,
}

impl FormArgs {
    /// The output's type, given the one that its file records or is named with.
    pub fn output_type(&self, of_file: Option<DType>) -> DType {
        let of_file = of_file.filter(|dtype| matches!(dtype, DType::F16 | DType::BF16));
        self.out_dtype.or(of_file).unwrap_or(DType::F16)
    }
}

/// The grades that can be required. The others are only ever found.
pub const DEMANDS: [Grade; 6] =
    [Grade::Exact, Grade::Tree, Grade::Running, Grade::Saved, Grade::Serial, Grade::Bounded];

pub fn demand(name: &str) -> Result<Grade, &'static str> {
    let grade = name.parse().ok().filter(|grade| DEMANDS.contains(grade));
    grade.ok_or("a scan takes exact, tree or serial, and a matmul exact or bounded; --help has those of each operator")
}

pub fn out_dtype(name: &str) -> Result<DType, &'static str> {
    let dtype = name.parse().ok().filter(|dtype| matches!(dtype, DType::F16 | DType::BF16));
    dtype.ok_or("choose f16 or bf16")
}

#[derive(Args)]
#[command(next_help_heading = "Reference")]
pub struct ReferenceArgs {
    /// Where to write the result; its extension chooses the format
    #[arg(long, value_name = "T")]
    pub out: OsString,
    /// Compute every element with MPFR: the same bits, far slower
    #[arg(long)]
    pub mpfr_only: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Audit")]
pub struct AuditArgs {
    /// The kernel's output
    #[arg(long, value_name = "T")]
    pub actual: OsString,
    #[command(flatten)]
    pub demand: DemandArgs,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Compute the reference with MPFR alone
    #[arg(long)]
    pub mpfr_only: bool,
}

#[derive(Args)]
pub struct GradedArgs {
    /// The grade that a pass needs
    #[arg(long, value_name = "GRADE", value_parser = demand, help_heading = "Audit")]
    pub require: Option<Grade>,
    #[command(flatten)]
    pub settings: AuditArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Audit")]
pub struct DemandArgs {
    /// Replace the required grade: allow at most N steps from the correctly rounded result
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_ulp: Option<f64>,
    /// Where the required bound is too wide, pass errors up to this share of a result's size
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The type that the kernel computes in [default: f32, or f64 for f64 data]
    #[arg(long, value_name = "DTYPE")]
    compute: Option<DType>,
    /// The largest error of the kernel's exp, in ULP of the compute type [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exp_ulp: Option<f64>,
    /// The largest error of the kernel's log [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    log_ulp: Option<f64>,
}

impl DemandArgs {
    pub fn requiring(&self, require: Option<Grade>) -> Demand {
        let Self { max_ulp, tolerance, compute, exp_ulp, log_ulp } = *self;
        Demand { require, max_ulp, tolerance, compute, exp_ulp, log_ulp }
    }
}
