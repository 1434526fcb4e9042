//! The flags that describe a launch on an MLU.

use clap::Args;

use super::Error;
use crate::mlu::{Accumulation, Device, Logcumsumexp, Settings, Tiling, Variant};
use crate::{DType, Scan};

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

impl ShapeArgs {
    pub fn launch(&self, mlu: &MluArgs) -> Result<Logcumsumexp, Error> {
        let scan = Scan::along(self.dim).reverse(self.reverse).exclusive(self.exclusive);
        Logcumsumexp::new(&self.shape.0, self.dtype, scan, &mlu.settings())
            .map_err(|error| error.cause().into())
    }
}

impl MluArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.device = self.device;
        settings.clusters = self.clusters;
        settings.variant = self.variant;
        settings.scan = self.scan;
        settings.tiling = self.tiling;
        settings.tile = self.tile;
        settings.run = self.run;
        settings.team = self.team;
        settings
    }
}
