//! Scans [`LANES`] segments side by side, one in each SIMD lane.

use tileproof_tensor::Real;

use super::partial::{Number, Partial};
use super::tiers::{Cut, Segment};
use super::{Run, Terms};
use crate::Value;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::Powers;

pub const LANES: usize = 16;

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
    fn push<N: Number>(&mut self, terms: &Row, powers: &Powers) {
        for (lane, &term) in terms.iter().enumerate() {
            self.set(lane, self.get::<N>(lane).merge(Partial::of(term), powers));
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
            let segment = segments.get(lane).copied();
            self.partials.set(lane, segment.map_or(Partial::empty(), &carry));
            let steps = segment.map_or(0..0, |segment| self.cut.steps(segment));
            let (used, padding) = self.values.split_at_mut(steps.len());
            if let Some(segment) = segment {
                terms.copy(segment.line, steps.start, used.iter_mut().map(|row| &mut row[lane]));
            }
            padding.iter_mut().for_each(|row| row[lane] = f64::NEG_INFINITY);
        }
    }

    /// The partial result at the end of each lane.
    #[inline(always)]
    pub fn totals<N: Number>(&self, powers: &Powers) -> [Partial<N>; LANES] {
        let mut partials = self.partials;
        for row in &self.values {
            partials.push::<N>(row, powers);
        }
        std::array::from_fn(|lane| partials.get(lane))
    }

    /// Computes every result, and tells for each lane whether all of its roundings are certain.
    #[inline(always)]
    pub fn scan<T: Real, N: Number>(&mut self, powers: &Powers) -> [bool; LANES] {
        let mut partials = self.partials;
        let mut doubts = [0_u64; LANES];
        for ((values, high), low) in self.values.iter_mut().zip(&mut self.high).zip(&mut self.low) {
            partials.push::<N>(values, powers);
            finish::<T, N>(&partials, powers, values, high, low, &mut doubts);
        }
        doubts.map(|count| count == 0)
    }

    /// Replaces the results of a lane that are in doubt, or all of them, by `exact(step, estimate)`.
    pub fn mend(
        &mut self,
        lane: usize,
        segment: Segment,
        all: bool,
        mut exact: impl FnMut(usize, f64) -> Value,
    ) {
        for (i, step) in self.cut.steps(segment).enumerate() {
            let (rounded, high) = (&mut self.values[i][lane], &mut self.high[i][lane]);
            if all || (rounded.is_nan() && !high.is_nan()) {
                let value = exact(step, *high);
                (*rounded, *high, self.low[i][lane]) = (value.rounded, value.high, value.low);
            }
        }
    }

    /// The results of a lane, after [`scan`](Self::scan).
    pub fn run(&self, lane: usize, segment: Segment) -> Run<'_> {
        let steps = self.cut.steps(segment);
        Run {
            line: segment.line,
            first_step: steps.start,
            len: steps.len(),
            rounded: &self.values.as_flattened()[lane..],
            high: &self.high.as_flattened()[lane..],
            low: &self.low.as_flattened()[lane..],
        }
    }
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
    for lane in 0..LANES {
        let (value, is_certain) = partials.get::<N>(lane).finish(T::FORMAT, powers);
        rounded[lane] = if is_certain { value.rounded } else { f64::NAN };
        (high[lane], low[lane]) = (value.high, value.low);
        doubts[lane] |= u64::from(!is_certain);
    }
}
