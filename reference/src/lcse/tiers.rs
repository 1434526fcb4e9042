//! Cuts lines into segments, and takes each through the general tiers until one decides all of it.
//!
//! A SIMD tier makes two passes. It totals the segments before those it is asked for and scans the
//! totals, then scans each wanted segment from its carry. The serial tiers behind them keep their
//! place in a line. So no hard element starts its prefix over.

use std::ops::Range;

use rayon::prelude::*;
use tileproof_tensor::{Format, interrupt};

use super::number::{Number, Short};
use super::partial::{self, Partial};
use super::tile::{LANES, Tile, abreast};
use super::{Job, Leftover, mpfr, near_zero};
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::POWERS;
use crate::output::Output;

/// The error grows along a segment, so this bounds how often the `f64` tier is in doubt.
pub const MAX_SEGMENT_LEN: usize = 128;
/// Less than this is not worth another thread.
const TASK_ELEMENTS: usize = 1 << 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Segment {
    pub line: usize,
    pub index: usize,
    /// The first of its steps that is wanted, and the one after the last, from its own start.
    wanted: [u8; 2],
}

impl Segment {
    #[inline(always)]
    pub fn rows(self) -> Range<usize> {
        self.wanted[0].into()..self.wanted[1].into()
    }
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

/// Emits the leftovers of a group of lines. With `is_serial`, it keeps to the calling thread.
pub fn evaluate<T: Output>(
    job: &Job<T>,
    lines: Range<usize>,
    leftovers: &[Leftover],
    is_serial: bool,
) {
    let batch = Batch { job, cut: Cut::new(job.terms.lines.len), lines, is_serial };
    let [plain, mut wanted] = [false, true].map(|needs_double| {
        batch.segments_of(leftovers.iter().filter(|left| left.needs_double == needs_double))
    });
    if job.options.mpfr_only {
        return batch.settle(wanted, None);
    }
    if !plain.is_empty() {
        wanted.extend(batch.attempt(&plain, &batch.carries::<f64>(&plain)));
    }
    // Its estimates are not as close as an observer of `f64` data is promised.
    if T::FORMAT == Format::F64 && job.observer.is_none() {
        wanted = batch.attempt(&wanted, &batch.carries::<Short>(&wanted));
    }
    if !wanted.is_empty() {
        let carries = batch.carries::<Double>(&wanted);
        batch.settle(batch.attempt(&wanted, &carries), Some(&carries));
    }
}

struct Batch<'a, T: Output> {
    job: &'a Job<'a, T>,
    cut: Cut,
    lines: Range<usize>,
    is_serial: bool,
}

impl<T: Output> Batch<'_, T> {
    /// In an order that has neighbouring lines side by side, where they are so in the tensor.
    fn segments_of<'l>(&self, leftovers: impl Iterator<Item = &'l Leftover>) -> Vec<Segment> {
        let (len, mut segments) = (self.cut.segment_len, Vec::new());
        for Leftover { line, steps, .. } in leftovers.filter(|left| !left.steps.is_empty()) {
            segments.extend((steps.start / len..steps.end.div_ceil(len)).map(|index| {
                let wanted = [steps.start, steps.end]
                    .map(|step| step.saturating_sub(index * len).min(len) as u8);
                Segment { line: *line, index, wanted }
            }));
        }
        if self.job.terms.lines.stride > 1 {
            segments.sort_by_key(|segment| segment.index);
        }
        segments
    }

    /// Does `work` on each group of up to [`LANES`] segments.
    fn for_tiles<R: Send>(
        &self,
        segments: &[Segment],
        work: impl Fn(&mut Tile, &[Segment]) -> R + Sync + Send,
    ) -> Vec<R> {
        let tiles_per_task = TASK_ELEMENTS.div_ceil(LANES * self.cut.segment_len);
        if self.is_serial || segments.len() < 2 * tiles_per_task * LANES {
            let mut tile = Tile::new(self.cut);
            return segments.chunks(LANES).map(|segments| work(&mut tile, segments)).collect();
        }
        let tiles = segments.par_chunks(LANES).with_min_len(tiles_per_task);
        tiles.map_init(|| Tile::new(self.cut), work).collect()
    }

    /// Stores and shows the results of some segments, the first of which is in this lane.
    fn emit(&self, tile: &Tile, first_lane: usize, segments: &[Segment]) {
        let lines = &self.job.terms.lines;
        for (lanes, first) in abreast(segments, lines) {
            let lanes = first_lane + lanes.start..first_lane + lanes.end;
            tile.store::<T>(lanes, first, lines, self.job.cells);
        }
        if let Some(observer) = self.job.observer {
            for (lane, &segment) in (first_lane..).zip(segments) {
                tile.show(lane, segment, lines, observer.observe);
            }
        }
        self.job.options.report(segments.iter().map(|segment| segment.rows().len()).sum());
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
        self.job.options.simd.run(
            #[inline(always)]
            || {
                tile.load(&self.job.terms, segments, carry);
                tile.scan::<T, N>(segments, powers)
            },
        )
    }

    /// Emits the segments that this tier decides, and returns the others.
    fn attempt<N: Number>(&self, wanted: &[Segment], carries: &[Partial<N>]) -> Vec<Segment> {
        let attempt_tile = |tile: &mut Tile, segments: &[Segment]| {
            let certain = self.scan(tile, segments, carries);
            let mut undecided = Vec::new();
            let mut first_lane = 0;
            for alike in certain[..segments.len()].chunk_by(bool::eq) {
                let run = &segments[first_lane..][..alike.len()];
                if alike[0] {
                    self.emit(tile, first_lane, run);
                } else {
                    undecided.extend(run);
                }
                first_lane += run.len();
            }
            undecided
        };
        self.for_tiles(wanted, attempt_tile).concat()
    }

    /// For each line, the partial result at the end of each segment but the last, as far as
    /// `wanted` needs it.
    fn carries<N: Number>(&self, wanted: &[Segment]) -> Vec<Partial<N>> {
        let per_line = self.cut.segments - 1;
        if per_line == 0 {
            return Vec::new();
        }
        let (powers, simd, first_line) = (&*POWERS, self.job.options.simd, self.lines.start);
        let mut last_wanted = vec![0; self.lines.len()];
        for segment in wanted {
            let last = &mut last_wanted[segment.line - first_line];
            *last = segment.index.max(*last);
        }
        let before = |(line, last)| Leftover {
            line,
            steps: 0..last * self.cut.segment_len,
            needs_double: false,
        };
        let earlier: Vec<_> =
            self.lines.clone().zip(last_wanted.iter().copied()).map(before).collect();
        let earlier = self.segments_of(earlier.iter());
        let total_tile = |tile: &mut Tile, segments: &[Segment]| {
            interrupt::poll();
            simd.run(
                #[inline(always)]
                || {
                    tile.load(&self.job.terms, segments, |_| Partial::<N>::empty());
                    tile.totals::<N>(powers)
                },
            )
        };
        let totals = self.for_tiles(&earlier, total_tile);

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
        if wanted.is_empty() {
            return;
        } else if self.is_serial {
            return self.settle_lines(&mut Tile::new(self.cut), &wanted, carries);
        }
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
            let term_at = move |step| self.job.terms.at(line, step);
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
                self.emit(tile, lane, &[segment]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tileproof_tensor::{Lines, Scan};

    use super::super::{Terms, plain};
    use super::*;
    use crate::Options;
    use crate::output::filled;

    /// How many segments of one row are passed on by the first tier, by the general one in `f64`
    /// when it gets them all, and then by double-double.
    fn passed_on<T: Output>(row: impl Iterator<Item = f64>) -> [usize; 3] {
        passed_on_with::<T, f64>(row)
    }

    /// The same, with `N` as the second tier.
    fn passed_on_with<T: Output, N: Number>(row: impl Iterator<Item = f64>) -> [usize; 3] {
        let values: Vec<T> = row.map(T::nearest).collect();
        let lines = Lines::new(&[values.len()], Scan::default()).unwrap();
        let (terms, options, mut counts) =
            (Terms { values: &values, lines }, Options::default(), [0; 3]);
        let count = |cells: &[T::Cell]| {
            let job = Job { terms, cells, options: &options, observer: None };
            let batch = Batch { job: &job, cut: Cut::new(lines.len), lines: 0..1, is_serial: true };
            let all = batch.segments_of(
                [Leftover { line: 0, steps: 0..lines.len, needs_double: false }].iter(),
            );
            let first = batch.segments_of(plain::scan(&job, 0..1, true).iter());
            let second = batch.attempt(&all, &batch.carries::<N>(&all));
            let third = batch.attempt(&second, &batch.carries::<Double>(&second));
            counts = [first.len(), second.len(), third.len()];
        };
        filled::<T>(&[lines.len], count).unwrap();
        counts
    }

    fn noise() -> impl Iterator<Item = f64> + Clone {
        (0..20_000).map(|i| 3.0 * f64::from(i).powi(2).sin())
    }

    #[test]
    fn common_f32_rows_stay_in_the_first_tier() {
        assert_eq!(passed_on::<f32>(noise()), [0, 0, 0]);
        let masked = |(i, x)| [f64::NEG_INFINITY, x, -1e9][i % 3];
        assert_eq!(passed_on::<f32>(noise().skip(1).enumerate().map(masked)), [0, 0, 0]);
    }

    #[test]
    fn wide_f32_rows_need_no_double_double() {
        assert_eq!(passed_on::<f32>(noise().map(|x| x * 1e30))[1], 0);
        assert_eq!(passed_on::<f32>((-5000..5000).map(|i| f64::from(i) * 700.0))[1], 0);
        assert_eq!(passed_on::<f32>([-0.0, -100.0, -700.0, -1e9].into_iter())[1], 0);
    }

    #[test]
    fn a_log_softmax_row_needs_double_double_only_at_its_end() {
        let total = noise().map(f64::exp).sum::<f64>().ln();
        assert_eq!(passed_on::<f32>(noise().map(|x| x - total)), [1, 1, 0]);
    }

    #[test]
    fn ordinary_f64_rows_stay_in_the_short_tier_and_cancellation_leaves_it() {
        assert_eq!(passed_on_with::<f64, Short>(noise())[1], 0);
        let total = noise().map(f64::exp).sum::<f64>().ln();
        assert_eq!(passed_on_with::<f64, Short>(noise().map(|x| x - total))[1], 1);
    }

    #[test]
    fn common_f64_rows_never_reach_mpfr() {
        assert_eq!(passed_on::<f64>(noise())[2], 0);
        assert_eq!(passed_on::<f64>([0.0, -1e9, f64::MIN, -210.0].into_iter())[2], 0);
    }
}
