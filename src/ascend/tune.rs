//! The settings of the grouped matmul that a search varies.

use super::{GroupedMatmul, Ratio, Settings};
use crate::launch::Search;
use crate::{InputError, Tuning};

/// Rows, columns and depth of a product. Each nearly fills one of the L0 memories, or suits groups of
/// few rows.
const TILES: [[usize; 3]; 12] = [
    [128, 256, 128],
    [256, 128, 128],
    [128, 128, 256],
    [128, 128, 128],
    [64, 512, 64],
    [64, 256, 128],
    [64, 128, 256],
    [64, 64, 512],
    [32, 512, 64],
    [32, 256, 128],
    [16, 1024, 32],
    [16, 256, 128],
];

impl GroupedMatmul {
    /// Searches the ratio, the slots, the vector buffers, the tile sizes and what is cached, for the least
    /// modelled time. The device, the cores and the reserve of UB stay. No setting changes the output.
    ///
    /// # Errors
    /// If no launch is both timed and checked safe.
    pub fn tune(&self) -> Result<Tuning<Settings>, InputError> {
        Search::run(self, |search| {
            search.vary(Ratio::ALL, |settings, ratio| settings.ratio = ratio);
            search.vary(&[1, 2, 3, 4, 8], |settings, slots| settings.slots = slots);
            search.vary(&[1, 2], |settings, buffers| settings.vector_buffers = buffers);
            search.vary(&[false, true], |settings, keeps| settings.keep_x = keeps);
            search.vary(&TILES, set_tile);
            search.vary(&[1, 2, 3, 4, 5, 8], |settings, steps| settings.k_steps = steps);
            search.vary(&[8, 16, 24, 32, 48, 64], |settings, rows| settings.vector_rows = rows);
            search.vary(&[true, false], |settings, hint| settings.l2_hint = hint);
        })
    }
}

/// Keeps about the same use of UB and of L1, so that a new tile is not refused for them.
fn set_tile(settings: &mut Settings, [m, n, k]: [usize; 3]) {
    let Settings { tile_m, tile_n, tile_k, k_steps, vector_rows, .. } = *settings;
    settings.vector_rows = (vector_rows * tile_n / n / 8 * 8).max(8);
    settings.k_steps = (k_steps * tile_k * (tile_m + tile_n) / (k * (m + n))).max(1);
    settings.tile_m = m;
    settings.tile_n = n;
    settings.tile_k = k;
}
