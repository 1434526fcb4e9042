//! Cuts lines into segments and takes each through the tiers until one decides all of it.
//!
//! A SIMD tier makes two passes. It totals the segments before those it is asked for and scans the
//! totals, then scans each wanted segment from its carry. The serial tiers behind them keep their
//! place in a line. So no hard element starts its prefix over. The cut depends on the shape alone, so even the estimates are the
//! same at any thread count.

use std::ops::Range;

use rayon::prelude::*;
use tileproof_tensor::{Format, Real};

use super::partial::{self, Number, Partial};
use super::tile::{LANES, Tile};
use super::{Run, Terms, mpfr, near_zero};
use crate::Options;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::POWERS;

/// The error grows along a segment, so this bounds how often the `f64` tier is in doubt.
const MAX_SEGMENT_LEN: usize = 128;
/// Short lines go through both passes in batches of this many elements, which stay in cache.
const BATCH_ELEMENTS: usize = 1 << 16;
/// Less than this is not worth another thread.
const TASK_ELEMENTS: usize = 1 << 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Segment {
    pub line: usize,
    pub index: usize,
}

/// How each line is cut. No segment is empty.
#[derive(Clone, Copy)]
pub struct Cut {
    line_len: usize,
    pub segment_len: usize,
    segments: usize,
}

impl Cut {
    fn new(line_len: usize) -> Self {
        let segment_len = line_len.div_ceil(line_len.div_ceil(MAX_SEGMENT_LEN));
        Self { line_len, segment_len, segments: line_len.div_ceil(segment_len) }
    }

    #[inline(always)]
    pub fn steps(self, segment: Segment) -> Range<usize> {
        let start = segment.index * self.segment_len;
        start..self.line_len.min(start + self.segment_len)
    }
}

/// Passes every result of a non-empty tensor to `emit`, once.
pub fn evaluate<T: Real>(
    terms: &Terms<T>,
    options: &Options,
    needs_double: bool,
    emit: &(dyn Fn(&Run) + Sync),
) {
    let cut = Cut::new(terms.lines.len);
    let batch_lines = BATCH_ELEMENTS.div_ceil(cut.line_len).next_multiple_of(LANES);
    (0..terms.lines.count.div_ceil(batch_lines)).into_par_iter().for_each(|batch| {
        let lines = batch * batch_lines..terms.lines.count.min((batch + 1) * batch_lines);
        let batch = Batch { terms, cut, lines, options, emit };
        let mut wanted = batch.segments_before(|_| cut.segments);
        if options.mpfr_only {
            return batch.settle(wanted, None);
        }
        if !needs_double && T::FORMAT != Format::F64 {
            wanted = batch.attempt(&wanted, &batch.carries::<f64>(&wanted));
        }
        if !wanted.is_empty() {
            let carries = batch.carries::<Double>(&wanted);
            batch.settle(batch.attempt(&wanted, &carries), Some(&carries));
        }
    });
}

struct Batch<'a, T> {
    terms: &'a Terms<'a, T>,
    cut: Cut,
    lines: Range<usize>,
    options: &'a Options,
    emit: &'a (dyn Fn(&Run) + Sync),
}

impl<T: Real> Batch<'_, T> {
    /// The segments of each line before its `end`, with neighbouring lines side by side.
    fn segments_before(&self, end: impl Fn(usize) -> usize) -> Vec<Segment> {
        let longest = self.lines.clone().map(&end).max().unwrap_or(0);
        let mut segments = Vec::with_capacity(longest * self.lines.len());
        for index in 0..longest {
            let lines = self.lines.clone().filter(|&line| index < end(line));
            segments.extend(lines.map(|line| Segment { line, index }));
        }
        segments
    }

    fn tiles_per_task(&self) -> usize {
        TASK_ELEMENTS.div_ceil(LANES * self.cut.segment_len)
    }

    /// Scans up to [`LANES`] segments from their carries, and tells which are free of doubt.
    fn scan<N: Number>(
        &self,
        tile: &mut Tile,
        segments: &[Segment],
        carries: &[Partial<N>],
    ) -> [bool; LANES] {
        let (powers, per_line) = (&*POWERS, self.cut.segments - 1);
        let carry = |segment: Segment| match segment.index {
            0 => Partial::empty(),
            index => carries[(segment.line - self.lines.start) * per_line + index - 1],
        };
        self.options.simd.run(
            #[inline(always)]
            || {
                tile.load(self.terms, segments, carry);
                tile.scan::<T, N>(powers)
            },
        )
    }

    /// Emits the segments that this tier decides, and returns the others.
    fn attempt<N: Number>(&self, wanted: &[Segment], carries: &[Partial<N>]) -> Vec<Segment> {
        let attempt_tile = |tile: &mut Tile, segments: &[Segment]| {
            let certain = self.scan(tile, segments, carries);
            let (mut undecided, mut finished) = (Vec::new(), 0);
            for (lane, &segment) in segments.iter().enumerate() {
                if certain[lane] {
                    (self.emit)(&tile.run(lane, segment));
                    finished += self.cut.steps(segment).len();
                } else {
                    undecided.push(segment);
                }
            }
            self.options.report(finished);
            undecided
        };
        let tiles = wanted.par_chunks(LANES).with_min_len(self.tiles_per_task());
        tiles.map_init(|| Tile::new(self.cut), attempt_tile).flatten_iter().collect()
    }

    /// For each line, the partial result at the end of each segment but the last, as far as
    /// `wanted` needs it.
    fn carries<N: Number>(&self, wanted: &[Segment]) -> Vec<Partial<N>> {
        let per_line = self.cut.segments - 1;
        if per_line == 0 {
            return Vec::new();
        }
        let (powers, simd, first_line) = (&*POWERS, self.options.simd, self.lines.start);
        let mut last_wanted = vec![0; self.lines.len()];
        for segment in wanted {
            let last = &mut last_wanted[segment.line - first_line];
            *last = segment.index.max(*last);
        }
        let earlier = self.segments_before(|line| last_wanted[line - first_line]);
        let total_tile = |tile: &mut Tile, segments: &[Segment]| {
            simd.run(
                #[inline(always)]
                || {
                    tile.load(self.terms, segments, |_| Partial::<N>::empty());
                    tile.totals::<N>(powers)
                },
            )
        };
        let tiles = earlier.par_chunks(LANES).with_min_len(self.tiles_per_task());
        let totals: Vec<_> = tiles.map_init(|| Tile::new(self.cut), total_tile).collect();

        let mut carries = vec![Partial::empty(); self.lines.len() * per_line];
        for (segment, &total) in earlier.iter().zip(totals.as_flattened()) {
            carries[(segment.line - first_line) * per_line + segment.index] = total;
        }
        simd.run(
            #[inline(always)]
            || {
                for (line, &count) in carries.chunks_mut(per_line).zip(&last_wanted) {
                    partial::scan(&mut line[..count], powers);
                }
            },
        );
        carries
    }

    /// Emits `wanted`, with the serial tiers deciding what double-double leaves in doubt. Without
    /// carries, MPFR decides everything.
    fn settle(&self, mut wanted: Vec<Segment>, carries: Option<&[Partial<Double>]>) {
        wanted.sort_unstable();
        // A task takes whole lines, and enough short ones to fill its tiles.
        let lines_per_task = if self.cut.segments < LANES { LANES } else { 1 };
        let tasks = wanted.par_chunk_by(|a, b| a.line / lines_per_task == b.line / lines_per_task);
        tasks.for_each_init(
            || Tile::new(self.cut),
            |tile, segments| self.settle_lines(tile, segments, carries),
        );
    }

    fn settle_lines(
        &self,
        tile: &mut Tile,
        segments: &[Segment],
        carries: Option<&[Partial<Double>]>,
    ) {
        let open = |line: usize| {
            let term_at = move |step| self.terms.at(line, step);
            (line, near_zero::Line::new(T::FORMAT, term_at), mpfr::Line::new(T::FORMAT, term_at))
        };
        let (mut line, mut near_zero, mut mpfr) = open(segments[0].line);
        for segments in segments.chunks(LANES) {
            if let Some(carries) = carries {
                self.scan(tile, segments, carries);
            }
            for (lane, &segment) in segments.iter().enumerate() {
                if segment.line != line {
                    (line, near_zero, mpfr) = open(segment.line);
                }
                tile.mend(lane, segment, carries.is_none(), |step, estimate| {
                    let is_near_zero = carries.is_some() && estimate.abs() < near_zero::REACH;
                    is_near_zero
                        .then(|| near_zero.value(step))
                        .flatten()
                        .unwrap_or_else(|| mpfr.value(step))
                });
                (self.emit)(&tile.run(lane, segment));
                self.options.report(self.cut.steps(segment).len());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tileproof_tensor::{Lines, Scan};

    use super::*;

    /// How many segments of one row the `f64` tier, and then the double-double tier, pass on.
    fn passed_on<T: Real>(row: impl Iterator<Item = f64>) -> [usize; 2] {
        let values: Vec<T> = row.map(T::nearest).collect();
        let lines = Lines::new(&[values.len()], Scan::default()).unwrap();
        let (terms, cut) = (Terms { values: &values, lines }, Cut::new(lines.len));
        let options = Options::default();
        let batch = Batch { terms: &terms, cut, lines: 0..1, options: &options, emit: &|_| () };
        let all = batch.segments_before(|_| cut.segments);
        let first = batch.attempt(&all, &batch.carries::<f64>(&all));
        [first.len(), batch.attempt(&first, &batch.carries::<Double>(&first)).len()]
    }

    fn noise() -> impl Iterator<Item = f64> + Clone {
        (0..20_000).map(|i| 3.0 * f64::from(i).powi(2).sin())
    }

    #[test]
    fn common_f32_rows_stay_in_the_first_tier() {
        assert_eq!(passed_on::<f32>(noise()), [0, 0]);
        assert_eq!(passed_on::<f32>(noise().map(|x| x * 1e30)), [0, 0]);
        assert_eq!(passed_on::<f32>((-5000..5000).map(|i| f64::from(i) * 700.0)), [0, 0]);
        assert_eq!(passed_on::<f32>([-0.0, -100.0, -700.0, -1e9].into_iter()), [0, 0]);
    }

    #[test]
    fn a_log_softmax_row_needs_the_second_tier_only_at_its_end() {
        let total = noise().map(f64::exp).sum::<f64>().ln();
        assert_eq!(passed_on::<f32>(noise().map(|x| x - total)), [1, 0]);
    }

    #[test]
    fn common_f64_rows_never_reach_mpfr() {
        assert_eq!(passed_on::<f64>(noise())[1], 0);
        assert_eq!(passed_on::<f64>([0.0, -1e9, f64::MIN, -210.0].into_iter())[1], 0);
    }
}
