//! Scans [`LANES`] segments side by side, one in each SIMD lane.

use std::ops::Range;

use tileproof_tensor::{Lines, Real};

use super::number::Number;
use super::partial::{Partial, is_ignored};
use super::tiers::{Cut, MAX_SEGMENT_LEN, Segment};
use super::{Run, Terms};
use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::each;
use crate::arithmetic::exp::Powers;
use crate::output::Output;

/// The compiler does not vectorise a shorter loop over lanes.
const STREAM_LEN: usize = 16;
/// Double-double arithmetic has too many live values for more.
const STREAMS: usize = 2;
pub const LANES: usize = STREAMS * STREAM_LEN;

type Row = [f64; LANES];

/// A [`Partial`] for each lane, field by field.
#[derive(Clone, Copy, Default)]
struct Partials {
    max: Row,
    high: Row,
    low: Row,
    error: Row,
}

impl Partials {
    #[inline(always)]
    fn get<N: Number>(&self, lane: usize) -> Partial<N> {
        let rest = N::from_parts(Double { high: self.high[lane], low: self.low[lane] });
        Partial { max: self.max[lane], rest, error: self.error[lane] }
    }

    #[inline(always)]
    fn set<N: Number>(&mut self, lane: usize, partial: Partial<N>) {
        let rest = partial.rest.parts();
        (self.max[lane], self.error[lane]) = (partial.max, partial.error);
        (self.high[lane], self.low[lane]) = (rest.high, rest.low);
    }

    #[inline(always)]
    fn streams<N: Number>(&self, lane: usize) -> [Partial<N>; STREAMS] {
        each!(STREAMS, i => self.get(i * STREAM_LEN + lane))
    }

    #[inline(always)]
    fn push<N: Number>(&mut self, terms: &Row, powers: &Powers) {
        for lane in 0..STREAM_LEN {
            let terms = each!(STREAMS, i => Partial::of(terms[i * STREAM_LEN + lane]));
            let merged = Partial::merge(self.streams::<N>(lane), terms, powers);
            each!(STREAMS, i => self.set(i * STREAM_LEN + lane, merged[i]));
        }
    }
}

/// Working memory for one group of segments. A row holds one step of each.
pub struct Tile {
    cut: Cut,
    partials: Partials,
    /// The terms, padded with -inf, until a scan replaces them with the rounded results. One that
    /// is in doubt is NaN, while its estimate is not.
    values: Vec<Row>,
    high: Vec<Row>,
    low: Vec<Row>,
}

impl Tile {
    pub fn new(cut: Cut) -> Self {
        let rows = vec![[0.0; LANES]; cut.segment_len];
        Self {
            cut,
            partials: Partials::default(),
            values: rows.clone(),
            high: rows.clone(),
            low: rows,
        }
    }

    /// Takes up to [`LANES`] segments, each with the partial result that comes before it.
    #[inline(always)]
    pub fn load<T: Real, N: Number>(
        &mut self,
        terms: &Terms<T>,
        segments: &[Segment],
        carry: impl Fn(Segment) -> Partial<N>,
    ) {
        for lane in 0..LANES {
            self.partials.set(lane, segments.get(lane).map_or(Partial::empty(), |&own| carry(own)));
        }
        let is_full = segments.len() == LANES
            && segments.iter().all(|&segment| self.cut.steps(segment).len() == self.values.len());
        if !is_full {
            self.values.fill([f64::NEG_INFINITY; LANES]);
        }
        for (lanes, first) in abreast(segments, &terms.lines) {
            let steps = self.cut.steps(first);
            let rows = &mut self.values[..steps.len()];
            if lanes.len() == 1 {
                terms.copy(
                    first.line,
                    steps.start,
                    rows.iter_mut().map(|row| &mut row[lanes.start]),
                );
                continue;
            }
            for (step, row) in steps.zip(rows) {
                terms.copy_across(first.line, step, &mut row[lanes.clone()]);
            }
        }
    }

    /// The partial result at the end of each lane.
    #[inline(always)]
    pub fn totals<N: Number>(&self, powers: &Powers) -> [Partial<N>; LANES] {
        let mut tops = [f64::NEG_INFINITY; LANES];
        for row in &self.values {
            for lane in 0..LANES {
                tops[lane] = if row[lane] > tops[lane] { row[lane] } else { tops[lane] };
            }
        }
        let (mut partials, mut has_skipped) = (self.partials, false);
        for row in &self.values {
            if (0..LANES).fold(true, |all, lane| all & is_ignored(row[lane], tops[lane])) {
                has_skipped = true;
            } else {
                partials.push::<N>(row, powers);
            }
        }
        if has_skipped {
            // Merging the total of all those rows would give the same bits.
            partials.push::<N>(&[f64::NEG_INFINITY; LANES], powers);
        }
        std::array::from_fn(|lane| partials.get(lane))
    }

    /// Computes the wanted results, and tells for each lane whether all of its roundings are certain.
    #[inline(always)]
    pub fn scan<T: Real, N: Number>(
        &mut self,
        segments: &[Segment],
        powers: &Powers,
    ) -> [bool; LANES] {
        let first_wanted = segments.iter().map(|segment| segment.rows().start).min().unwrap_or(0);
        let (mut partials, mut doubts) = (self.partials, [0_u64; LANES]);
        for values in &self.values[..first_wanted] {
            partials.push::<N>(values, powers);
        }
        let rows = self.values.iter_mut().zip(&mut self.high).zip(&mut self.low);
        for ((values, high), low) in rows.skip(first_wanted) {
            partials.push::<N>(values, powers);
            finish::<T, N>(&partials, powers, values, high, low, &mut doubts);
        }
        doubts.map(|count| count == 0)
    }

    /// Replaces the wanted results of a lane that are in doubt, or all of them, by `exact(step, estimate)`.
    pub fn mend(
        &mut self,
        lane: usize,
        segment: Segment,
        all: bool,
        mut exact: impl FnMut(usize, f64) -> Value,
    ) {
        for i in segment.rows() {
            let (rounded, high) = (&mut self.values[i][lane], &mut self.high[i][lane]);
            if all || (rounded.is_nan() && !high.is_nan()) {
                let value = exact(self.cut.steps(segment).start + i, *high);
                (*rounded, *high, self.low[i][lane]) = (value.rounded, value.high, value.low);
            }
        }
    }

    /// Writes the wanted results of some lanes that are [`abreast`], after [`scan`](Self::scan).
    pub fn store<T: Output>(
        &self,
        lanes: Range<usize>,
        first: Segment,
        lines: &Lines,
        cells: &[T::Cell],
    ) {
        let first_step = self.cut.steps(first).start + first.rows().start;
        let (mut position, advance) = (lines.position(first.line, first_step), lines.advance());
        let rows = &self.values[first.rows()];
        if advance == 1 {
            let targets = rows.iter().zip(&cells[position..]);
            return targets.for_each(|(row, cell)| T::from_rounded(row[lanes.start]).store(cell));
        }
        for row in rows {
            let targets = row[lanes.clone()].iter().zip(&cells[position..]);
            targets.for_each(|(&value, cell)| T::from_rounded(value).store(cell));
            position = position.wrapping_add_signed(advance);
        }
    }

    /// Passes those of one lane to an observer.
    pub fn show(
        &self,
        lane: usize,
        segment: Segment,
        lines: &Lines,
        observe: &(dyn Fn(&Run) + Sync),
    ) {
        let (rows, start) = (segment.rows(), self.cut.steps(segment).start);
        let mut columns = [[0.0; MAX_SEGMENT_LEN]; 3];
        for (column, field) in columns.iter_mut().zip([&self.values, &self.high, &self.low]) {
            column.iter_mut().zip(&field[rows.clone()]).for_each(|(value, row)| *value = row[lane]);
            if lines.reverse {
                column[..rows.len()].reverse();
            }
        }
        let [rounded, high, low] = columns.each_ref().map(|column| &column[..rows.len()]);
        let coordinate =
            lines.coordinate(start + if lines.reverse { rows.end - 1 } else { rows.start });
        let (line, row_len) = (segment.line, rows.len());
        observe(&Run { line, coordinate, is_across: false, row_len, rounded, high, low });
    }
}

/// Cuts the lanes into runs whose segments lie side by side in the tensor, each with its first segment. To go down
/// such lines one at a time would miss the cache at every step.
#[inline(always)]
pub fn abreast(
    segments: &[Segment],
    lines: &Lines,
) -> impl Iterator<Item = (Range<usize>, Segment)> {
    let are_abreast = |a: &Segment, b: &Segment| {
        (a.line + 1, a.index, a.rows()) == (b.line, b.index, b.rows())
            && lines.stride > 1
            && !b.line.is_multiple_of(lines.stride)
    };
    segments.chunk_by(are_abreast).scan(0, |lane, run| {
        *lane += run.len();
        Some((*lane - run.len()..*lane, run[0]))
    })
}

/// A function of its own, so that the compiler knows that the rows do not overlap.
#[inline(always)]
fn finish<T: Real, N: Number>(
    partials: &Partials,
    powers: &Powers,
    rounded: &mut Row,
    high: &mut Row,
    low: &mut Row,
    doubts: &mut [u64; LANES],
) {
    for lane in 0..STREAM_LEN {
        let partials = partials.streams::<N>(lane);
        let logs = N::ln_1p::<STREAMS>(each!(STREAMS, i => partials[i].rest), powers);
        each!(STREAMS, i => {
            let ((value, is_certain), lane) = (partials[i].finish(logs[i], T::FORMAT), i * STREAM_LEN + lane);
            rounded[lane] = if is_certain { value.rounded } else { f64::NAN };
            (high[lane], low[lane]) = (value.high, value.low);
            doubts[lane] |= u64::from(!is_certain);
        });
    }
}
