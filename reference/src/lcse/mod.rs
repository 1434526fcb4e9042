//! `logcumsumexp`: the logarithm of each prefix sum of `exp(x)`.
//!
//! The general tiers hold a prefix as `max + ln(1 + rest)`, where `rest` sums `exp(x - max)` over all
//! elements but one maximum. Nothing can overflow, and a result close to its maximum keeps its
//! relative accuracy. NaN absorbs everything after it, +inf everything but NaN, and -inf adds
//! nothing. A result of exactly zero is +0.

mod mpfr;
mod near_zero;
mod partial;
mod tiers;
mod tile;

use tileproof_tensor::{Format, InputError, Lines, Operand, Real, Scan, Tensor, with_real};

use self::tile::LANES;
use crate::output::{Output, filled};
use crate::{Options, Value};

/// Consecutive results of one line.
pub struct Run<'a> {
    /// The line, as [`Lines`] counts them.
    pub line: usize,
    /// The step of the first result.
    pub first_step: usize,
    len: usize,
    /// Result `i` is at `i * LANES` in each of the three.
    rounded: &'a [f64],
    high: &'a [f64],
    low: &'a [f64],
}

impl Run<'_> {
    /// The results, in scan order.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        let at = |i| Value { rounded: self.rounded[i], high: self.high[i], low: self.low[i] };
        (0..self.len).map(move |i| at(i * LANES))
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

/// The lines and format of a scan, if `input` allows it.
pub fn check(input: &Tensor, scan: Scan) -> Result<(Lines, Format), InputError> {
    let lines = Lines::new(input.shape(), scan).map_err(|e| InputError::new(Operand::Input, e))?;
    let Some(format) = input.dtype().format() else {
        let cause = "it holds integers, but logcumsumexp takes f16, bf16, f32 or f64; name the \
                     type that they stand for, as in x.npy:bf16";
        return Err(InputError::new(Operand::Input, cause));
    };
    Ok((lines, format))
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
        filled::<T>(input.shape(), |cells| {
            let emit = |run: &Run| {
                store::<T>(run, &lines, cells);
                if let Some(observer) = observer {
                    (observer.observe)(run);
                }
            };
            let needs_double = observer.is_some_and(|observer| observer.needs_double);
            tiers::evaluate(&terms, options, needs_double, &emit);
        })
    })
}

fn store<T: Output>(run: &Run, lines: &Lines, cells: &[T::Cell]) {
    let (mut position, advance) = (lines.position(run.line, run.first_step), lines.advance());
    for &rounded in run.rounded.iter().step_by(LANES).take(run.len) {
        T::from_rounded(rounded).store(&cells[position]);
        position = position.wrapping_add_signed(advance);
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

    /// Fills `slots` with the terms from `first_step` on. They must all lie within the line.
    #[inline(always)]
    fn copy<'s>(&self, line: usize, first_step: usize, slots: impl Iterator<Item = &'s mut f64>) {
        let mut slots = slots;
        let source = self.lines.terms(first_step).checked_sub(1).unwrap_or_else(|| {
            slots.by_ref().take(1).for_each(|slot| *slot = f64::NEG_INFINITY);
            0
        });
        let (mut position, advance) = (self.lines.position(line, source), self.lines.advance());
        for slot in slots {
            *slot = self.values[position].widen();
            position = position.wrapping_add_signed(advance);
        }
    }
}
