//! Chooses the addresses that a memory plan shows, and the room that each range gets.

use std::collections::BTreeSet;
use std::ops::Range;

use super::scale::Scale;

/// With more ranges between the edges of buffers, the scale is linear.
const MOST_RANGES: usize = 36;
const LINEAR_HEIGHT: f64 = 320.0;
/// A range has room for one line of text, and all share a little more.
const LEAST_HEIGHT: f64 = 14.0;
const SHARED_HEIGHT: f64 = 50.0;
/// The mark of addresses that no buffer has.
const GAP: f64 = 6.0;
/// A finding's plan goes this many edges beyond its bytes, each way.
const EDGES_AROUND: usize = 4;

/// A scale over the places of some buffers, each as its start and end, or over those near `focus`.
pub fn scale(places: &BTreeSet<[usize; 2]>, focus: Option<&Range<usize>>) -> Option<Scale> {
    let mut places = places.clone();
    places.extend(focus.map(|focus| [focus.start, focus.end]));
    let edges: Vec<_> =
        places.iter().flatten().copied().collect::<BTreeSet<_>>().into_iter().collect();
    let edges = match focus {
        None => &edges[..],
        Some(focus) => {
            let [first, last] =
                [focus.start, focus.end].map(|at| edges.partition_point(|&e| e < at));
            &edges[first.saturating_sub(EDGES_AROUND)..edges.len().min(last + EDGES_AROUND + 1)]
        }
    };
    let mut starts = places.iter().peekable();
    let mut reach = 0;
    let is_covered = |pair: &&[usize]| {
        while let Some([_, end]) = starts.next_if(|[start, _]| *start <= pair[0]) {
            reach = reach.max(*end);
        }
        reach >= pair[1]
    };
    let covered = edges.windows(2).filter(is_covered).map(|pair| pair[0] as f64..pair[1] as f64);
    let ranges: Vec<_> = covered.filter(|range| !range.is_empty()).collect();
    let all = ranges.first()?.start..ranges.last()?.end;
    let gaps = ranges.windows(2).filter(|pair| pair[0].end < pair[1].start).count();
    let height = LEAST_HEIGHT * ranges.len() as f64 + GAP * gaps as f64 + SHARED_HEIGHT;
    Some(match ranges.len() {
        ..=MOST_RANGES => Scale::broken(&ranges, height, LEAST_HEIGHT, GAP),
        _ => Scale::linear(all, LINEAR_HEIGHT),
    })
}

/// The addresses to name, each with its place: edges where there is room, or even steps.
pub fn ticks(scale: &Scale) -> Vec<(usize, f64)> {
    let (Some(first), Some(last)) = (scale.pieces.first(), scale.pieces.last()) else {
        return Vec::new();
    };
    let mut ticks: Vec<_> =
        scale.pieces.iter().map(|p| (p.values.start as usize, p.place.start)).collect();
    if scale.pieces.len() == 1 && scale.length() == LINEAR_HEIGHT {
        let start = first.values.start as usize;
        let end = first.values.end as usize;
        let step = ((end - start) / 8).next_power_of_two();
        let inner =
            (start / step + 1..end.div_ceil(step)).map(|n| (n * step, first.at((n * step) as f64)));
        ticks.extend(
            inner.filter(|(_, y)| (LEAST_HEIGHT..LINEAR_HEIGHT - LEAST_HEIGHT).contains(y)),
        );
    }
    ticks.push((last.values.end as usize, last.place.end));
    ticks
}
