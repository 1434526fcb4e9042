//! The two orders in which a stack of rows becomes its running totals.

use super::Accumulation;
use crate::program::Stream;

/// Merges that are expanded at a time.
const BATCH: usize = 64;

/// Makes each of `rows` rows the total of itself and all before it. `merge(stream, into, from)` adds
/// row `from` to row `into`.
///
/// The sweeps are the inclusive form of Blelloch's scan, which needs no empty total and no swaps.
pub(super) fn accumulate(
    stream: &mut Stream,
    how: Accumulation,
    rows: usize,
    merge: impl Fn(&mut Stream, usize, usize) + Copy + Send + Sync + 'static,
) {
    // Adds to rows `first`, `first + gap`, ... the row that is `reach` before each.
    let mut sweep = |first: usize, gap: usize, reach: usize| {
        let merges = rows.saturating_sub(first).div_ceil(gap);
        let emit = move |stream: &mut Stream, batch: std::ops::Range<usize>| {
            batch.map(|n| first + n * gap).for_each(|row| merge(stream, row, row - reach));
        };
        if merges <= BATCH { emit(stream, 0..merges) } else { stream.tiles(0..merges, BATCH, emit) }
    };
    match how {
        Accumulation::Direct => sweep(1, 1, 1),
        Accumulation::Blelloch => {
            let reaches = (0..rows.max(1).ilog2()).map(|level| 1 << level);
            reaches.clone().for_each(|reach| sweep(2 * reach - 1, 2 * reach, reach));
            reaches.rev().for_each(|reach| sweep(3 * reach - 1, 2 * reach, reach));
        }
    }
}
