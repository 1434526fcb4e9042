//! The settings of the scan that a search varies.

use super::{Accumulation, Logcumsumexp, Settings, Tiling};
use crate::launch::Search;
use crate::{InputError, Tuning};

const TILES: [usize; 12] =
    [256, 512, 1024, 2048, 4096, 6144, 8192, 12_288, 16_384, 24_576, 28_672, 32_768];
const RUNS: [usize; 9] = [2, 3, 4, 6, 8, 16, 32, 64, 256];
const TEAMS: [usize; 6] = [1, 2, 4, 8, 16, 32];

impl Logcumsumexp {
    /// Searches the tiling, the scan, the tile, the run, the team and how many of the clusters to
    /// use, for the least modelled time. The device and the variant stay.
    ///
    /// # Errors
    /// If no launch is both timed and checked safe.
    pub fn tune(&self) -> Result<Tuning<Settings>, InputError> {
        let clusters = self.settings.clusters.unwrap_or(self.program().target().clusters());
        let mut balanced = self.settings;
        balanced.tiling = Some(Tiling::Balanced);
        balanced.tile = None;
        Search::run(self, |search| {
            search.try_all([balanced], u64::MAX);
            // Each tiling is improved apart, since either may be ahead before its settings suit it.
            for &tiling in Tiling::ALL {
                let own = |settings: &Settings| settings.tiling() == tiling;
                search.vary_among(own, &TILES, |settings, tile| settings.tile = Some(tile));
                search.vary_among(own, &RUNS, |settings, run| settings.run = Some(run));
                search.vary_among(own, &TEAMS, |settings, team| settings.team = Some(team));
                search.vary_among(own, Accumulation::ALL, |settings, scan| settings.scan = scan);
                search.vary_among(own, &[1, 2, 4], |settings, fewer| {
                    settings.clusters = Some(clusters.min(fewer))
                });
            }
        })
    }
}
