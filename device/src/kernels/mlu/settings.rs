//! The choices that shape a launch of logcumsumexp.

use tileproof_tensor::named_choices;

use super::Device;

/// The arithmetic of the scan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// Each partial sum is shifted by its own maximum and held in f32. Right on the whole range.
    #[default]
    Stable,
    /// As published: exp, sum and log with no shift, and sums in the input's type.
    Paper,
}

named_choices!(Variant, "variant", { Stable => "stable", Paper => "paper" });

/// How a stack of rows is turned into its running totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Accumulation {
    /// Each row is added to the next: n − 1 dependent steps.
    #[default]
    Direct,
    /// An up-sweep, a down-sweep that swaps rows, and a shift: nearly 2n adds, most independent.
    Blelloch,
    /// The same adds with no swaps and no shift. The paper does not try it.
    BrentKung,
}

named_choices!(Accumulation, "scan", { Direct => "direct", Blelloch => "blelloch", BrentKung => "brent-kung" });

/// How the work is cut up and dealt to the cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tiling {
    /// Batches, columns and the scanned axis are all split, to keep every core busy.
    Balanced,
    /// The four strategies of the paper. Forward, inclusive scans of the paper's variant only.
    Paper,
}

named_choices!(Tiling, "tiling", { Balanced => "balanced", Paper => "paper" });

/// The settings of a launch. Start from the default and assign to the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Settings {
    /// The card.
    pub device: Device,
    /// How many clusters the launch may use. By default all.
    pub clusters: Option<usize>,
    /// The arithmetic.
    pub variant: Variant,
    /// How rows are accumulated.
    pub scan: Accumulation,
    /// By default `Balanced` for the stable variant, and `Paper` for the paper's.
    pub tiling: Option<Tiling>,
    /// The most elements that a core takes at a time. By default as many as fit.
    pub tile: Option<usize>,
    /// Balanced tiling: how many rows are accumulated before their totals are scanned in turn.
    pub run: Option<usize>,
    /// Balanced tiling: how many cores share each line. By default it follows from the shape.
    pub team: Option<usize>,
}

impl Settings {
    /// The tiling in force.
    #[doc(hidden)]
    pub fn tiling(&self) -> Tiling {
        self.tiling.unwrap_or(match self.variant {
            Variant::Stable => Tiling::Balanced,
            Variant::Paper => Tiling::Paper,
        })
    }

    /// The command-line flags that choose these settings.
    #[doc(hidden)]
    pub fn flags(&self) -> Vec<String> {
        let flags = [
            ("--device", Some(self.device.to_string())),
            ("--clusters", self.clusters.map(|clusters| clusters.to_string())),
            ("--variant", Some(self.variant.to_string())),
            ("--scan", Some(self.scan.to_string())),
            ("--tiling", Some(self.tiling().to_string())),
            ("--tile", self.tile.map(|tile| tile.to_string())),
            ("--run", self.run.map(|run| run.to_string())),
            ("--team", self.team.map(|team| team.to_string())),
        ];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }
}
