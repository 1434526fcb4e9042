//! Takes in a whole run of elements at once, if their errors are finite. The tally ends up as if each had been
//! judged alone. It is quickest if all are inside the tightest bound, as they are in most audits.

use std::ops::Range;

use tileproof_reference::Value;
use tileproof_reference::lcse::Run;
use tileproof_report::{Bucket, Observation};
use tileproof_tensor::{Format, Lines, Real};

use super::interval::finite_excess;
use super::judge::share_of;
use super::tally::Tally;

/// Up to this limit, and this many steps, different counts of steps have different loads in `f32`.
const MOST_STEPS: f64 = 65536.0;
const MOST_WEIGHED: u32 = 1 << 22;

/// Whether the element with this load breaks the demand.
#[inline(always)]
pub fn violates(load: u32) -> bool {
    load > 1.0_f32.to_bits()
}

/// Working memory for one run. It is one allocation, since a loop that writes to several is not vectorised.
#[repr(C, align(64))]
pub struct Bulk {
    /// For each grade.
    pub bounds: [[f64; Run::MAX_LEN]; 2],
    /// What the demand limits: the excess, or the distance from the rounded result.
    errors: [f64; Run::MAX_LEN],
    /// The bits of each element's load as the map holds it, which have its order. 0 if it is exact.
    loads: [u32; Run::MAX_LEN],
    steps: [u32; Run::MAX_LEN],
    /// The greatest loads among some rows of the run.
    tops: [u32; Run::MAX_LEN],
    /// The pieces of those rows that may hold an element worth showing.
    notable: [[u16; 2]; Run::MAX_LEN],
    len: usize,
    max_steps: u32,
    max_abs_error: f64,
}

impl Default for Bulk {
    fn default() -> Self {
        let bounds = [0.0; Run::MAX_LEN];
        let zeros = [0; Run::MAX_LEN];
        Self {
            bounds: [bounds; 2],
            errors: bounds,
            loads: zeros,
            steps: zeros,
            tops: zeros,
            notable: [[0; 2]; Run::MAX_LEN],
            len: 0,
            max_steps: 0,
            max_abs_error: 0.0,
        }
    }
}

impl Bulk {
    /// Takes the loads against the tightest `bounds`. Returns true only if all errors are finite.
    #[inline(always)]
    pub fn measure<T: Real>(&mut self, run: &Run, actual: &[T]) -> bool {
        let len = actual.len();
        let rounded = &run.rounded[..len];
        let high = &run.high[..len];
        let low = &run.low[..len];
        let bounds = &self.bounds[0][..len];
        let loads = &mut self.loads[..len];
        let mut max_abs_error = 0_u64;
        for i in 0..len {
            let value = Value { rounded: rounded[i], high: high[i], low: low[i] };
            let actual = actual[i].widen();
            let is_exact = actual == value.rounded;
            // Zero keeps the division clear of subnormals, which are slow.
            let excess = if is_exact { 0.0 } else { finite_excess(value, actual, T::FORMAT) };
            let load = ((excess / bounds[i]) as f32).to_bits().max(f32::MIN_POSITIVE.to_bits());
            loads[i] = if is_exact { 0 } else { load };
            // By their bits, NaN and infinity are above every number.
            let error = (actual - value.rounded).abs().to_bits();
            max_abs_error = max_abs_error.max(if is_exact { 0 } else { error });
        }
        let mut max_steps = 0;
        for ((steps, actual), &rounded) in self.steps.iter_mut().zip(actual).zip(rounded) {
            *steps = steps_between(actual.widen(), rounded, T::FORMAT);
            max_steps = max_steps.max(*steps);
        }
        self.len = len;
        self.max_steps = max_steps;
        self.max_abs_error = f64::from_bits(max_abs_error);
        self.max_abs_error.is_finite() && max_steps < u32::MAX
    }

    /// After [`measure`](Self::measure): true only if all elements are inside the tightest bound.
    #[inline(always)]
    pub fn is_inside(&self) -> bool {
        greatest(&self.loads[..self.len]) < 1.0_f32.to_bits()
    }

    /// Whether a limit in steps can be weighed.
    #[inline(always)]
    pub fn can_weigh_steps(&self, limit: f64) -> bool {
        limit <= MOST_STEPS && self.max_steps <= MOST_WEIGHED
    }

    /// Counts the elements outside each grade's `bounds`. It must have been measured.
    #[inline(always)]
    pub fn grade<T: Real>(&mut self, run: &Run, actual: &[T], tally: &mut Tally) {
        let len = self.len;
        let [rounded, high, low] = [&run.rounded[..len], &run.high[..len], &run.low[..len]];
        let [tree, serial] = [&self.bounds[0][..len], &self.bounds[1][..len]];
        let errors = &mut self.errors[..len];
        let actual = &actual[..len];
        let mut outside_tree = 0_u64;
        let mut outside_both = 0_u64;
        for i in 0..len {
            let value = Value { rounded: rounded[i], high: high[i], low: low[i] };
            let actual = actual[i].widen();
            let excess =
                if actual == value.rounded { 0.0 } else { finite_excess(value, actual, T::FORMAT) };
            errors[i] = excess;
            outside_tree += u64::from(excess > tree[i]);
            outside_both += u64::from((excess > tree[i]) & (excess > serial[i]));
        }
        tally.grades[0].violations += outside_tree;
        tally.grades[1].violations += outside_both;
    }

    /// After [`grade`](Self::grade), takes the loads against the bounds of one. Those of violations are above 1.
    #[inline(always)]
    pub fn weigh_errors(&mut self, grade: usize) {
        let [least, one] = [f32::MIN_POSITIVE.to_bits(), 1.0_f32.to_bits()];
        let pairs = self.errors[..self.len].iter().zip(&self.bounds[grade]);
        for (load, (&error, &bound)) in self.loads.iter_mut().zip(pairs) {
            let bits =
                ((error / bound) as f32).to_bits().max(if error > bound { one + 1 } else { least });
            *load = if error == 0.0 { 0 } else { bits };
        }
    }

    /// Takes the distances from the rounded results as the errors, as a limit in steps does.
    #[inline(always)]
    pub fn take_distances<T: Real>(&mut self, run: &Run, actual: &[T]) {
        for (error, (actual, &rounded)) in
            self.errors.iter_mut().zip(actual.iter().zip(run.rounded))
        {
            *error = if actual.widen() == rounded { 0.0 } else { (actual.widen() - rounded).abs() };
        }
    }

    /// The largest error as a share of its result.
    #[inline(always)]
    pub fn max_share(&self, run: &Run) -> f64 {
        let pairs = self.errors[..self.len].iter().zip(run.rounded);
        f64::from_bits(pairs.fold(0, |most, (&error, &y)| most.max(share_of(error, y).to_bits())))
    }

    /// The loads, once they are weighed. See [`violates`].
    #[inline(always)]
    pub fn loads(&self) -> &[u32] {
        &self.loads[..self.len]
    }

    /// After [`measure`](Self::measure), takes the loads against a limit in steps. Returns true only if
    /// all elements keep it.
    #[inline(always)]
    pub fn weigh_steps(&mut self, limit: f64) -> bool {
        let one = 1.0_f32.to_bits();
        let unit = limit.max(0.5);
        for (load, &steps) in self.loads[..self.len].iter_mut().zip(&self.steps) {
            let bits = ((f64::from(steps) / unit) as f32).to_bits();
            *load = if f64::from(steps) > limit { bits.max(one + 1) } else { bits };
        }
        f64::from(self.max_steps) <= limit
    }

    /// Adds the run to the tally's counts and maxima.
    #[inline(always)]
    pub fn count(&self, tally: &mut Tally) {
        let steps = &self.steps[..self.len];
        let most = self.max_steps;
        let mut left = count_above(steps, 0);
        for (count, &top) in tally.histogram.iter_mut().zip(&Bucket::TOPS).skip(1) {
            let further = if (top as u32) < most { count_above(steps, top as u32) } else { 0 };
            *count += u64::from(left - further);
            left = further;
        }
        tally.max_ulp = tally.max_ulp.max(most.into());
        tally.max_abs_error = tally.max_abs_error.max(self.max_abs_error);
    }

    /// Adds the run to the map, and calls `show` once for each element that the list of the worst or a
    /// profile might keep. If the loads count steps, most are equal, and `ties` gives their order.
    #[inline(always)]
    pub fn survey(
        &mut self,
        run: &Run,
        ties: Option<&Lines>,
        tally: &mut Tally,
        show: &dyn Fn(&mut Tally, usize),
    ) {
        let sheet = tally.survey.sheet;
        let loads = &self.loads[..self.len];
        let origin = [run.line, run.coordinate];
        let inner = usize::from(!run.is_across);
        let outer = 1 - inner;
        let width = run.row_len;
        let height = loads.len() / run.row_len;
        let place = |row: usize, at: usize| {
            let [down, along] = if run.is_across { [at, row] } else { [row, at] };
            [run.line + down, run.coordinate + along]
        };

        for landmark in sheet.landmarks(origin, place(height - 1, width - 1)) {
            let i = (landmark[outer] - origin[outer]) * width + landmark[inner] - origin[inner];
            if loads[i] == 0 {
                show(tally, i);
            }
        }
        for rows in pieces(origin[outer], height, sheet.uniform_len(outer)) {
            let mut tops = &loads[rows.start * width..rows.end * width];
            if rows.len() > 1 {
                tops = greatest_by_column(tops, width, &mut self.tops);
            }
            let mildest = floor(tally.mildest_of_worst());
            let mut shared = floor(tally.survey.kept(outer, origin[outer] + rows.start));
            if shared < mildest {
                // These rows share a bin, which keeps only the worst of them.
                shared = shared.max(greatest(tops));
            }
            let shared = shared.min(mildest);
            // This loop has no call, so what it reads of the tally stays in registers.
            let mut map = std::mem::take(&mut tally.survey.map);
            let mut notable = 0;
            for piece in pieces(origin[inner], width, sheet.uniform_len(inner)) {
                let top = greatest(&tops[piece.clone()]);
                let cell = &mut map[sheet.cell(place(rows.start, piece.start))];
                *cell = f32::from_bits(top.max(cell.to_bits()));
                let own = floor(tally.survey.kept(inner, origin[inner] + piece.start));
                self.notable[notable] = [piece.start as u16, piece.end as u16];
                notable += usize::from(top >= shared.min(own));
            }
            tally.survey.map = map;
            for piece in &self.notable[..notable] {
                let [start, end] = piece.map(usize::from);
                let elements = rows.clone().flat_map(|row| row * width + start..row * width + end);
                let [first, last] = [place(rows.start, start), place(rows.end - 1, end - 1)];
                let earliest = ties.map(|lines| {
                    [lines.coordinate(first[1]).min(lines.coordinate(last[1])), first[0]]
                });
                let piece = Piece { place: first, top: greatest(&tops[start..end]), earliest };
                if piece.top >= piece.least_notable(tally) {
                    piece.show_notable(loads, elements, tally, show);
                }
            }
        }
    }
}

/// [`Format::steps_between`], saturated, and in narrow lanes where the format allows.
#[inline(always)]
fn steps_between(a: f64, b: f64, format: Format) -> u32 {
    if format == Format::F64 {
        return format.steps_between(a, b).min(u32::MAX.into()) as u32;
    }
    let sign = if format == Format::F32 { 1 << 31 } else { 1 << 15 };
    let from_zero = |bits: u32| {
        let magnitude = (bits & (sign - 1)) as i32;
        if bits & sign == 0 { magnitude } else { -magnitude }
    };
    from_zero(format.bits(a) as u32).abs_diff(from_zero(format.bits(b) as u32))
}

/// Rounding keeps order, so no inexact element that is worse than `kept` has a load below this.
#[inline(always)]
fn floor(kept: Option<&Observation>) -> u32 {
    kept.map_or(1, |kept| (kept.load as f32).to_bits().max(1))
}

/// Elements that share a bin of each profile.
struct Piece {
    place: [usize; 2],
    /// Their greatest load.
    top: u32,
    /// The least [`Observation::order`] among them, if equal bits mean equal loads.
    earliest: Option<[usize; 2]>,
}

impl Piece {
    #[inline(always)]
    fn least_notable(&self, tally: &Tally) -> u32 {
        let least = |kept: Option<&Observation>| {
            let wins_ties = kept.zip(self.earliest).is_some_and(|(kept, at)| kept.order <= at);
            floor(kept) + u32::from(wins_ties)
        };
        let [row, column] = self.place;
        let in_profiles = least(tally.survey.kept(0, row)).min(least(tally.survey.kept(1, column)));
        least(tally.mildest_of_worst()).min(in_profiles.max(self.top))
    }

    #[cold]
    fn show_notable(
        &self,
        loads: &[u32],
        elements: impl Iterator<Item = usize>,
        tally: &mut Tally,
        show: &dyn Fn(&mut Tally, usize),
    ) {
        let mut least = self.least_notable(tally);
        elements.for_each(|i| {
            if loads[i] >= least {
                show(tally, i);
                least = self.least_notable(tally);
            }
        });
    }
}

/// Cuts `0..len` wherever `origin` plus the index is a multiple of `size`, a power of two.
#[inline(always)]
fn pieces(origin: usize, len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let piece = start..len.min(((origin + start) | (size - 1)) + 1 - origin);
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

#[inline(always)]
fn greatest(values: &[u32]) -> u32 {
    let of = |values: &[u32]| values.iter().fold(0, |most, &value| value.max(most));
    // A loop of unknown length is vectorised only for long ones.
    match values.len() {
        1 => values[0],
        2 => of(&values[..2]),
        4 => of(&values[..4]),
        8 => of(&values[..8]),
        16 => of(&values[..16]),
        32 => of(&values[..32]),
        _ => of(values),
    }
}

#[inline(always)]
fn greatest_by_column<'a>(values: &[u32], width: usize, tops: &'a mut [u32]) -> &'a [u32] {
    tops[..values.len()].copy_from_slice(values);
    let mut rows = values.len() / width;
    while rows > 1 {
        let (kept, others) = tops[..rows * width].split_at_mut(rows.div_ceil(2) * width);
        kept.iter_mut().zip(others).for_each(|(top, other)| *top = (*top).max(*other));
        rows = rows.div_ceil(2);
    }
    &tops[..width]
}

#[inline(always)]
fn count_above(values: &[u32], limit: u32) -> u32 {
    values.iter().fold(0, |count, &value| count + u32::from(value > limit))
}
