//! The grammar of the commands that take a launch on a modelled device.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use tileproof::DType;
use tileproof::kernel::Perturbation;
use tileproof::mlu::{Accumulation, Device, Tiling, Variant};

use super::args::{ScanArgs, help_footer};

pub const CHECK_HELP: &str = "Example:\n  tileproof check lcse --shape 2x135x45x256 --dim 2\n\n\
    Exit status: 0 safe, 1 faulty, 2 bad usage or an impossible launch, 3 undecided.";
pub const TUNE_HELP: &str = "Example:\n  tileproof tune lcse --shape 648x50 --variant paper\n\n\
    The device and the variant stay as given, and --clusters is an upper limit. The other settings \
    are where the search begins.";
pub const RUN_HELP: &str =
    help_footer!("tileproof run lcse --input x.npy --dim 0 --out y.npy --trace trace.json");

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
    },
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
        /// Count warnings as faults
        #[arg(long, help_heading = "Check")]
        strict: bool,
        /// Also write the modelled timeline, for Perfetto
        #[arg(long, value_name = "FILE", help_heading = "Check")]
        trace: Option<PathBuf>,
    },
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
}

#[derive(Args)]
#[command(next_help_heading = "Operands")]
pub struct ShapeArgs {
    /// The tensor's extents, such as 2x135x45x256
    #[arg(long, value_parser = extents)]
    pub shape: Extents,
    /// The dimension to scan; a negative one counts from the last
    #[arg(long, value_name = "D", default_value_t = -1, allow_negative_numbers = true)]
    pub dim: isize,
    /// f32 or f16
    #[arg(long, default_value_t = DType::F32)]
    pub dtype: DType,
    /// Scan from the last element to the first
    #[arg(long)]
    pub reverse: bool,
    /// Leave each element out of its own result
    #[arg(long)]
    pub exclusive: bool,
}

#[derive(Clone)]
pub struct Extents(pub Vec<usize>);

/// Also takes a shape as Python prints it.
fn extents(text: &str) -> Result<Extents, &'static str> {
    let text = text.trim();
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    let listed = [('[', ']'), ('(', ')')].into_iter().find_map(inside);
    let fields = listed
        .map_or(text, |inside| inside.trim().trim_end_matches(','))
        .split(['x', 'X', '×', ',']);
    let extents: Result<_, _> = fields.map(|extent| extent.trim().parse()).collect();
    extents.map(Extents).map_err(|_| "give whole numbers joined by x, such as 2x135x45x256")
}

#[derive(Args)]
#[command(next_help_heading = "MLU")]
pub struct MluArgs {
    /// mlu370-x4 or mlu590
    #[arg(long, default_value_t)]
    pub device: Device,
    /// How many clusters the launch may use [default: all 8]
    #[arg(long, value_name = "N")]
    pub clusters: Option<usize>,
    /// stable, which is right on the whole range, or paper, the method as published
    #[arg(long, default_value_t)]
    pub variant: Variant,
    /// How rows are accumulated: direct, blelloch, or brent-kung (Blelloch's adds without its swaps)
    #[arg(long, default_value_t)]
    pub scan: Accumulation,
    /// balanced or paper [default: paper for that variant, else balanced]
    #[arg(long)]
    pub tiling: Option<Tiling>,
    /// The most elements that a core takes at a time [default: as many as fit]
    #[arg(long, value_name = "N")]
    pub tile: Option<usize>,
    /// Balanced tiling: rows that are accumulated in a row [default: 8, or 16 for paper]
    #[arg(long, value_name = "N")]
    pub run: Option<usize>,
    /// Balanced tiling: cores that share each line [default: by the shape]
    #[arg(long, value_name = "N")]
    pub team: Option<usize>,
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
    /// The largest error of the device's exp2, in ULP of f32 [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub exp_ulp: Option<f64>,
    /// The largest error of its log2 [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub log_ulp: Option<f64>,
    /// Make both err by that much: none, up, down or random
    #[arg(long, value_name = "WAY", default_value_t)]
    pub perturb: Perturbation,
    /// Count the check's warnings as faults
    #[arg(long)]
    pub strict: bool,
    /// Also write the modelled timeline, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Also write the audit as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}
