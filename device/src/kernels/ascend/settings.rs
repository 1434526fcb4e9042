//! The choices that shape a launch of the grouped matmul.

use tileproof_tensor::named_choices;

use super::Device;
use crate::program::target::Target;
use crate::program::target::ascend::API_RESERVE;

/// Cube cores to vector cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ratio {
    /// One vector core takes all of each tile.
    OneToOne,
    /// Two take its strips of rows in turn.
    #[default]
    OneToTwo,
}

named_choices!(Ratio, "ratio", { OneToOne => "1:1", OneToTwo => "1:2" });

impl Ratio {
    pub(super) fn vectors(self) -> usize {
        if self == Self::OneToOne { 1 } else { 2 }
    }
}

/// The settings of a launch. Start from the default, which is the case study's last stage on every
/// core, and assign to the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Settings {
    /// The part.
    pub device: Device,
    /// How many cube cores are launched. By default all.
    pub cores: Option<usize>,
    /// How many vector cores each has.
    pub ratio: Ratio,
    /// Tiles that a cube core may have in the workspace at once, from 1 to 15.
    pub slots: usize,
    /// Buffers in each queue of a vector core: 1 or 2.
    pub vector_buffers: usize,
    /// Rows of a tile: a multiple of 16.
    pub tile_m: usize,
    /// Columns of a tile: a multiple of 32.
    pub tile_n: usize,
    /// The depth of one product: a multiple of 32.
    pub tile_k: usize,
    /// Products whose operands go to L1 together.
    pub k_steps: usize,
    /// Rows that a vector core takes at a time: a multiple of 8.
    pub vector_rows: usize,
    /// Hold all k of a tile's rows of `x` in L1, for as long as a core's tiles have those rows.
    pub keep_x: bool,
    /// Weights that only one tile reads bypass the L2 cache.
    pub l2_hint: bool,
    /// Leave free the 8 KiB of UB that some of the vendor's APIs hold back.
    pub reserve_ub: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: Device::default(),
            cores: None,
            ratio: Ratio::default(),
            slots: 4,
            vector_buffers: 2,
            tile_m: 128,
            tile_n: 256,
            tile_k: 128,
            k_steps: 4,
            vector_rows: 24,
            keep_x: false,
            l2_hint: true,
            reserve_ub: false,
        }
    }
}

impl Settings {
    /// The command-line flags that choose these settings.
    #[doc(hidden)]
    pub fn flags(&self) -> Vec<String> {
        let mut flags = vec!["--device".to_owned(), self.device.to_string()];
        flags.extend(self.cores.iter().flat_map(|cores| ["--cores".to_owned(), cores.to_string()]));
        flags.extend(["--ratio".to_owned(), self.ratio.to_string()]);
        for (flag, value, _, _) in self.sizes() {
            flags.extend([flag.to_owned(), value.to_string()]);
        }
        flags.extend(self.keep_x.then(|| "--keep-x".to_owned()));
        flags.extend((!self.l2_hint).then(|| "--no-l2-hint".to_owned()));
        flags.extend(self.reserve_ub.then(|| "--reserve-ub".to_owned()));
        flags
    }

    /// Each size with its flag, its unit and its limit.
    fn sizes(&self) -> [(&'static str, usize, usize, usize); 7] {
        [
            ("--slots", self.slots, 1, 15),
            ("--vector-buffers", self.vector_buffers, 1, 2),
            ("--tile-m", self.tile_m, 16, 4080),
            ("--tile-n", self.tile_n, 32, 4064),
            ("--tile-k", self.tile_k, 32, 4064),
            ("--k-steps", self.k_steps, 1, 2048),
            ("--vector-rows", self.vector_rows, 8, 4080),
        ]
    }

    pub(super) fn target(&self) -> Target {
        self.device.target_without(if self.reserve_ub { API_RESERVE } else { 0 })
    }

    /// The number of cube cores, if every setting is in range.
    pub(super) fn check(&self, target: &Target) -> Result<usize, String> {
        for (flag, value, unit, most) in self.sizes() {
            if !(unit..=most).contains(&value) || !value.is_multiple_of(unit) {
                let multiple =
                    if unit > 1 { format!("a multiple of {unit} ") } else { String::new() };
                let reason = if flag == "--slots" && value > most {
                    "; a cross-core flag counts no further"
                } else {
                    ""
                };
                return Err(format!(
                    "{flag} must be {multiple}from {unit} to {most}, not {value}{reason}"
                ));
            }
        }
        match self.cores.unwrap_or(target.clusters()) {
            cores if (1..=target.clusters()).contains(&cores) => Ok(cores),
            cores => Err(format!(
                "{} has 1 to {} cube cores, not {cores}",
                target.name(),
                target.clusters()
            )),
        }
    }
}
