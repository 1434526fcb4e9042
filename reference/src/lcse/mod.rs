//! `logcumsumexp`: the logarithm of each prefix sum of `exp(x)`.
//!
//! Ordinary data needs only the `plain` tier.
//! The general tiers behind it hold a prefix as `max + ln(1 + rest)`, where `rest` sums `exp(x - max)` over all
//! elements but one maximum. Nothing can overflow, and a result close to its maximum keeps its
//! relative accuracy. NaN absorbs everything after it, +inf everything but NaN, and -inf adds
//! nothing. A result of exactly zero is +0.

mod mpfr;
mod near_zero;
pub(crate) mod number;
pub(crate) mod partial;
pub(crate) mod plain;
mod tiers;
mod tile;

use rayon::prelude::*;
use tileproof_tensor::{Format, InputError, Lines, Real, Scan, Tensor, interrupt, with_real};

use self::plain::Leftover;
pub use crate::lines::check;
use crate::output::{Output, filled};
use crate::{Options, Value};

/// Lines go through the tiers in groups of about this many elements, which stay in cache.
const GROUP_ELEMENTS: [usize; 2] = [1 << 12, 1 << 16];
/// Up to this many elements take less time than waking other threads would save: with the first tier,
/// and without.
const BRIEF_ELEMENTS: [usize; 2] = [1 << 14, 1 << 12];
/// With fewer groups, threads also share each long line.
const ENOUGH_GROUPS: usize = 16;

/// Results at some consecutive coordinates of some consecutive lines, row by row. All slices have the
/// same length, and none is empty.
pub struct Run<'a> {
    /// The first result's line, as [`Lines`] counts them.
    pub line: usize,
    /// Its index along the scanned dimension.
    pub coordinate: usize,
    /// A row holds one coordinate of lines that lie side by side, and not a piece of one line.
    pub is_across: bool,
    /// The results in a row. Unless the run is across, several rows are whole lines.
    pub row_len: usize,
    /// The fields of each [`Value`].
    pub rounded: &'a [f64],
    #[allow(missing_docs)]
    pub high: &'a [f64],
    #[allow(missing_docs)]
    pub low: &'a [f64],
}

impl Run<'_> {
    /// No run has more results.
    pub const MAX_LEN: usize = plain::PATCH_ELEMENTS;

    /// The line and coordinate of result `i`.
    #[inline]
    pub fn place(&self, i: usize) -> [usize; 2] {
        let (row, at) =
            if i < self.row_len { (0, i) } else { (i / self.row_len, i % self.row_len) };
        let [down, along] = if self.is_across { [at, row] } else { [row, at] };
        [self.line + down, self.coordinate + along]
    }

    /// Result `i` of the run.
    #[inline(always)]
    pub fn value(&self, i: usize) -> Value {
        Value { rounded: self.rounded[i], high: self.high[i], low: self.low[i] }
    }
}

/// Sees every result exactly once, from any thread and in any order.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    /// With k terms, an estimate is within `2^-38 · (|y| + ln k + 1)` of the exact y. Set this
    /// to get 2^-80 in place of 2^-38; `f64` data always gets it.
    pub needs_double: bool,
    /// Receives the runs.
    pub observe: &'a (dyn Fn(&Run) + Sync),
}

/// The correctly rounded scan of a floating-point tensor, in the same type.
pub fn logcumsumexp(
    input: &Tensor,
    scan: Scan,
    options: &Options,
    observer: Option<Observer>,
) -> Result<Tensor, InputError> {
    let (lines, format) = check(input, scan)?;
    with_real!(format, T => {
        let terms = Terms::<T> { values: input.values().unwrap_or_default(), lines };
        filled::<T>(input.shape(), |cells| Job { terms, cells, options, observer }.run())
    })
}

/// Whether [`logcumsumexp`], with default options and no observer, stays on the calling thread.
pub fn is_brief(input: &Tensor) -> bool {
    input.len() <= BRIEF_ELEMENTS[usize::from(input.dtype().size() == size_of::<f64>())]
}

/// One scan of a tensor that is not empty.
struct Job<'a, T: Output> {
    terms: Terms<'a, T>,
    cells: &'a [T::Cell],
    options: &'a Options,
    observer: Option<Observer<'a>>,
}

impl<T: Output> Job<'_, T> {
    /// The work is shared out by the shape alone, so even the estimates are the same at any thread count.
    fn run(&self) {
        let Lines { count, len, stride, .. } = self.terms.lines;
        let needs_double = self.observer.is_some_and(|observer| observer.needs_double);
        let has_first_tier = !(self.options.mpfr_only || needs_double || T::FORMAT == Format::F64);
        let [least, most] = GROUP_ELEMENTS;
        let is_brief =
            !self.options.mpfr_only && count * len <= BRIEF_ELEMENTS[usize::from(!has_first_tier)];
        let elements =
            if is_brief { most } else { (count * len / ENOUGH_GROUPS).clamp(least, most) };
        let unit = if stride <= plain::MAX_WIDTH { stride } else { plain::MAX_WIDTH };
        let group_lines = elements.div_ceil(len).next_multiple_of(unit);
        let groups = count.div_ceil(group_lines);
        let scan = |group: usize| {
            interrupt::poll();
            let lines = group * group_lines..count.min((group + 1) * group_lines);
            let whole = |line| Leftover { line, steps: 0..len, needs_double: true };
            let leftovers = match has_first_tier {
                true => plain::scan(self, lines.clone(), groups < ENOUGH_GROUPS && !is_brief),
                false => lines.clone().map(whole).collect(),
            };
            tiers::evaluate(self, lines, &leftovers, is_brief);
        };
        if groups == 1 { scan(0) } else { (0..groups).into_par_iter().for_each(scan) }
    }
}

/// What each step adds to its line. An exclusive scan is an inclusive one delayed by a -inf.
struct Terms<'a, T> {
    values: &'a [T],
    lines: Lines,
}

impl<T: Real> Terms<'_, T> {
    fn at(&self, line: usize, step: usize) -> f64 {
        match self.lines.terms(step).checked_sub(1) {
            Some(source) => self.values[self.lines.position(line, source)].widen(),
            None => f64::NEG_INFINITY,
        }
    }

    /// Fills `slots` with the terms at one step of lines that lie side by side, from `first_line` on.
    #[inline(always)]
    fn copy_across(&self, first_line: usize, step: usize, slots: &mut [f64]) {
        let Some(source) = self.lines.terms(step).checked_sub(1) else {
            return slots.fill(f64::NEG_INFINITY);
        };
        let values = &self.values[self.lines.position(first_line, source)..];
        slots.iter_mut().zip(values).for_each(|(slot, x)| *slot = x.widen());
    }

    /// Fills `slots` with the terms from `first_step` on. They must all lie within the line.
    #[inline(always)]
    fn copy<'s>(&self, line: usize, first_step: usize, slots: impl Iterator<Item = &'s mut f64>) {
        let mut slots = slots;
        let source = self.lines.terms(first_step).checked_sub(1).unwrap_or_else(|| {
            slots.by_ref().take(1).for_each(|slot| *slot = f64::NEG_INFINITY);
            0
        });
        let (mut position, advance) = (self.lines.position(line, source), self.lines.advance());
        if advance == 1 {
            let values = self.values.get(position..).unwrap_or_default();
            return slots.zip(values).for_each(|(slot, x)| *slot = x.widen());
        }
        for slot in slots {
            *slot = self.values[position].widen();
            position = position.wrapping_add_signed(advance);
        }
    }
}
