//! The flags that describe a launch on an Ascend.

use clap::Args;

use super::Error;
use super::args::out_dtype;
use crate::ascend::{Device, GroupedMatmul, Problem, Ratio, Settings};
use crate::{Activation, DType};

/// More than the operator takes, and few enough to hold.
const MAX_LISTED: usize = 1 << 16;

#[derive(Args)]
#[command(next_help_heading = "Operands")]
pub struct ProblemArgs {
    /// Columns of x, and rows of each weight
    #[arg(long)]
    pub k: usize,
    /// Columns of each weight
    #[arg(long)]
    pub n: usize,
    /// The rows of each group, such as 128,0,77; 128x8 stands for eight groups of 128
    #[arg(long, value_name = "COUNTS", value_parser = counts, allow_hyphen_values = true)]
    pub groups: Counts,
    /// gelu-tanh, fast-gelu, silu, relu or none; the device has no erf GELU
    #[arg(long)]
    pub act: Activation,
    /// f16 or bf16
    #[arg(long, value_name = "DTYPE", default_value_t = DType::F16, value_parser = out_dtype)]
    pub out_dtype: DType,
    /// The launch has no bias
    #[arg(long)]
    pub no_bias: bool,
    /// The launch has no per-token scale
    #[arg(long)]
    pub no_pertoken_scale: bool,
}

#[derive(Clone)]
pub struct Counts(Vec<usize>);

/// Also takes a list as Python or NumPy prints it.
fn counts(text: &str) -> Result<Counts, &'static str> {
    const HINT: &str = "give the rows of each group as whole numbers, such as 128,0,77";
    let listed = text
        .trim()
        .trim_start_matches(['[', '('])
        .trim_end_matches([']', ')'])
        .trim()
        .trim_end_matches(',');
    let mut counts = Vec::new();
    for field in listed.split(',') {
        if field.trim().is_empty() {
            return Err(HINT);
        }
        for entry in field.split_whitespace() {
            let (rows, times) = entry.split_once(['x', '×']).unwrap_or((entry, "1"));
            let (rows, times) = rows.parse().ok().zip(times.parse().ok()).ok_or(HINT)?;
            if times > MAX_LISTED - counts.len() {
                return Err("that is too many groups; the operator takes at most 1024");
            }
            counts.extend(std::iter::repeat_n::<usize>(rows, times));
        }
    }
    Ok(Counts(counts))
}

#[derive(Args)]
#[command(next_help_heading = "Ascend")]
pub struct AscendArgs {
    /// ascend910b1, ascend910b2, ascend910b3, ascend910b4 or ascend-ub256
    #[arg(long, default_value_t)]
    pub device: Device,
    /// How many cube cores are launched [default: all]
    #[arg(long, value_name = "N")]
    pub cores: Option<usize>,
    /// Cube cores to vector cores: 1:1 or 1:2
    #[arg(long, default_value_t)]
    pub ratio: Ratio,
    /// Tiles that a cube core may have in the workspace at once: 1 to 15
    #[arg(long, value_name = "N", default_value_t = Settings::default().slots)]
    pub slots: usize,
    /// Buffers in each queue of a vector core: 1 or 2
    #[arg(long, value_name = "N", default_value_t = Settings::default().vector_buffers)]
    pub vector_buffers: usize,
    /// Rows of a tile: a multiple of 16
    #[arg(long, value_name = "N", default_value_t = Settings::default().tile_m)]
    pub tile_m: usize,
    /// Columns of a tile: a multiple of 32
    #[arg(long, value_name = "N", default_value_t = Settings::default().tile_n)]
    pub tile_n: usize,
    /// The depth of one product: a multiple of 32
    #[arg(long, value_name = "N", default_value_t = Settings::default().tile_k)]
    pub tile_k: usize,
    /// Products whose operands go to L1 together
    #[arg(long, value_name = "N", default_value_t = Settings::default().k_steps)]
    pub k_steps: usize,
    /// Rows that a vector core takes at a time: a multiple of 8
    #[arg(long, value_name = "N", default_value_t = Settings::default().vector_rows)]
    pub vector_rows: usize,
    /// Hold rows of x in L1 for as long as a core's tiles share them
    #[arg(long)]
    pub keep_x: bool,
    /// Cache even the weights that are read once
    #[arg(long)]
    pub no_l2_hint: bool,
    /// Leave free the 8 KiB of UB that some of the vendor's APIs hold back
    #[arg(long)]
    pub reserve_ub: bool,
}

impl ProblemArgs {
    pub fn launch(&self, ascend: &AscendArgs) -> Result<GroupedMatmul, Error> {
        let mut problem = Problem::new(self.k, self.n, &self.groups.0, self.act);
        problem.has_bias = !self.no_bias;
        problem.has_pertoken_scale = !self.no_pertoken_scale;
        problem.out_dtype = self.out_dtype;
        Ok(GroupedMatmul::new(&problem, &ascend.settings())?)
    }
}

impl AscendArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.device = self.device;
        settings.cores = self.cores;
        settings.ratio = self.ratio;
        settings.slots = self.slots;
        settings.vector_buffers = self.vector_buffers;
        settings.tile_m = self.tile_m;
        settings.tile_n = self.tile_n;
        settings.tile_k = self.tile_k;
        settings.k_steps = self.k_steps;
        settings.vector_rows = self.vector_rows;
        settings.keep_x = self.keep_x;
        settings.l2_hint = !self.no_l2_hint;
        settings.reserve_ub = self.reserve_ub;
        settings
    }
}
