//! The arithmetic of the first tier, and its error. Each step is one loop that vectorises.
//!
//! 1. A term is `exp(x)` within 8u. Below `-RANGE` it is taken as `exp(-RANGE)`, so all such terms
//!    together are off by under 2^-100 of a sum that is at least [`LEAST_SUM`].
//! 2. No term is negative, so a sum is off by u for each addition on its longest path. That is at
//!    most 260 within a patch. Between patches the sum is a double-double, which costs u to round
//!    and 2u to add.
//! 3. A relative error in the sum is an absolute error in its logarithm, and `ln` adds a relative 8u.

use tileproof_tensor::{Format, Real};

use crate::arithmetic::exp::{DECAY_ERROR, decay_each};
use crate::arithmetic::log::{LOG_ERROR, ln};
use crate::arithmetic::{STREAMS, U, each, two_to};

const STREAM_LEN: usize = 16;
/// The long loops go through whole blocks of this many elements.
pub const BLOCK: usize = STREAMS * STREAM_LEN;

pub const RANGE: f64 = 600.0;
pub const LEAST_SUM: f64 = two_to(-700);

/// The most steps in a patch of one line, which adds them in fours, and in a patch of several.
pub const MAX_STEPS: [usize; 2] = [1024, 256];
/// The relative error of a running sum. 2u of it cover the products of errors, and the clamped terms.
/// Theorem `running_error`.
pub const RUNNING_ERROR: f64 = DECAY_ERROR + 264.0 * U;
/// The same for a sum of [`totals`], whose paths have at most 10 additions, and which is rounded twice.
/// Theorem `refined_error`.
pub const TOTAL_ERROR: f64 = DECAY_ERROR + 16.0 * U;
/// The radius around a logarithm y is `RADIUS[0] + RADIUS[1]·|y|`. It allows for one rounding in each end,
/// and as much again for those in the radius. Theorem `ends_enclose`.
pub const RADIUS: [f64; 2] = [RUNNING_ERROR + U, LOG_ERROR + 2.0 * U];

/// NaN stands for a term that is too large, and spoils every later sum.
#[inline(always)]
pub fn terms<T: Real>(inputs: &[T; BLOCK], terms: &mut [f64; BLOCK]) {
    let is_ordinary = |x: &T| (x.widen() as f32).abs() <= RANGE as f32;
    if inputs.iter().fold(true, |all, x| all & is_ordinary(x)) {
        powers::<T, false>(inputs, terms);
    } else {
        powers::<T, true>(inputs, terms);
    }
}

#[inline(always)]
fn powers<T: Real, const GUARDED: bool>(inputs: &[T; BLOCK], terms: &mut [f64; BLOCK]) {
    for lane in 0..STREAM_LEN {
        let x: [f64; STREAMS] = each!(STREAMS, i => inputs[i * STREAM_LEN + lane].widen());
        let power = decay_each::<STREAMS>(
            each!(STREAMS, i => (-(if !GUARDED || x[i] > -RANGE { x[i] } else { -RANGE })).into()),
        );
        each!(STREAMS, i => {
            let power = if !GUARDED || x[i] <= RANGE { power[i] } else { f64::NAN };
            terms[i * STREAM_LEN + lane] = if GUARDED && x[i] == f64::NEG_INFINITY { 0.0 } else { power };
        });
    }
}

/// Adds up rows of `width` terms by halves, and leaves the totals in the first.
#[inline(always)]
pub fn totals(terms: &mut [f64], width: usize) {
    let mut rows = terms.len() / width;
    while rows > 1 {
        let (kept, added) = terms[..rows * width].split_at_mut(rows.div_ceil(2) * width);
        kept.iter_mut().zip(added).for_each(|(sum, term)| *sum += *term);
        rows = rows.div_ceil(2);
    }
}

/// Replaces each term of one line by the carry plus the terms so far. Returns their total.
#[inline(always)]
pub fn sums_along(terms: &mut [f64], carry: f64) -> f64 {
    let (fours, rest) = terms.as_chunks_mut::<4>();
    let mut total = 0.0;
    for four in fours {
        // Only one addition waits for the four before.
        let [a, b, c, d] = *four;
        let (before, pair) = (carry + total, a + b);
        total += pair + (c + d);
        *four = [before + a, before + pair, before + (pair + c), carry + total];
    }
    for term in rest {
        total += *term;
        *term = carry + total;
    }
    total
}

/// The same for one step of several lines.
#[inline(always)]
pub fn sums_across(terms: &mut [f64], carries: &[f64], totals: &mut [f64]) {
    for ((term, carry), total) in terms.iter_mut().zip(carries).zip(totals) {
        *total += *term;
        *term = carry + *total;
    }
}

/// The same for whole lines of `len` terms that follow one another. Four short ones go side by side.
#[inline(always)]
pub fn sums_of_lines(terms: &mut [f64], len: usize) {
    let in_fours = if len <= MAX_STEPS[1] { terms.len() / (4 * len) * (4 * len) } else { 0 };
    let (fours, rest) = terms.split_at_mut(in_fours);
    for four in fours.chunks_exact_mut(4 * len) {
        let (first, second) = four.split_at_mut(2 * len);
        let ((a, b), (c, d)) = (first.split_at_mut(len), second.split_at_mut(len));
        let mut totals = [0.0; 4];
        for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
            totals = [totals[0] + *a, totals[1] + *b, totals[2] + *c, totals[3] + *d];
            [*a, *b, *c, *d] = totals;
        }
    }
    for line in rest.chunks_exact_mut(len) {
        sums_along(line, 0.0);
    }
}

/// Each logarithm, and its rounding or NaN if that is in doubt. Returns whether any is.
#[inline(always)]
pub fn results<T: Real>(
    sums: &[f64; BLOCK],
    estimates: &mut [f64; BLOCK],
    rounded: &mut [T; BLOCK],
) -> bool {
    for lane in 0..STREAM_LEN {
        let y = ln::<STREAMS>(each!(STREAMS, i => sums[i * STREAM_LEN + lane]));
        each!(STREAMS, i => {
            estimates[i * STREAM_LEN + lane] = y[i];
        });
    }
    // Two loops, since masks of two widths are slow to join.
    let mut all_alike = true;
    for (&y, rounded) in estimates.iter().zip(&mut *rounded) {
        let is_alike;
        (*rounded, is_alike) = rounding(y);
        all_alike &= is_alike;
    }
    if all_alike & sums.iter().fold(true, |all, &sum| all & (sum >= LEAST_SUM)) {
        return false;
    }
    let mut doubts = 0_u64;
    for ((&sum, estimate), rounded) in sums.iter().zip(estimates).zip(rounded) {
        let (result, is_alike) = rounding(*estimate);
        let (is_certain, is_empty) = (is_alike & (sum >= LEAST_SUM), sum == 0.0);
        let fallback = if is_empty { T::neg_infinity() } else { T::nan() };
        *rounded = if is_certain { result } else { fallback };
        *estimate = if is_empty { f64::NEG_INFINITY } else { *estimate };
        doubts |= u64::from(!(is_certain | is_empty));
    }
    doubts != 0
}

/// The rounding of `y`, and whether it is that of the exact result, if the sum was at least [`LEAST_SUM`].
#[inline(always)]
fn rounding<T: Real>(y: f64) -> (T, bool) {
    let radius = y.abs().mul_add(RADIUS[1], RADIUS[0]);
    let (lower, upper) = (T::FORMAT.round(y - radius), T::FORMAT.round(y + radius));
    let is_alike = match T::FORMAT {
        // This saves widening them again.
        Format::F32 => (lower as f32).to_bits() == (upper as f32).to_bits(),
        _ => lower.to_bits() == upper.to_bits(),
    };
    (T::from_rounded(upper), is_alike)
}

#[cfg(test)]
mod tests {
    use rug::Float;

    use super::*;
    use crate::arithmetic::testing::relative_error;

    /// Each small term is just under half a step of the sum, and so is lost.
    #[test]
    fn sums_keep_their_bounds_when_every_addition_rounds_one_way() {
        let along = |sums: &mut [f64]| sums_along(sums, 0.0);
        let across = |sums: &mut [f64]| {
            let mut total = [0.0];
            sums.chunks_mut(1).for_each(|row| sums_across(row, &[0.0], &mut total));
            total[0]
        };
        let of_lines = |sums: &mut [f64]| {
            let mut four = sums.repeat(4);
            sums_of_lines(&mut four, sums.len());
            four[four.len() - 1]
        };
        let halved = |sums: &mut [f64]| {
            totals(sums, 1);
            sums[0]
        };
        type Sum<'a> = &'a dyn Fn(&mut [f64]) -> f64;
        let ways: [(Sum, _, _, _, _); 4] = [
            (&of_lines, MAX_STEPS[1], 1.0, RUNNING_ERROR, 0.9),
            (&along, MAX_STEPS[0], 4.0, RUNNING_ERROR, 0.9),
            (&across, MAX_STEPS[1], 1.0, RUNNING_ERROR, 0.9),
            (&halved, MAX_STEPS[0], 1.0, TOTAL_ERROR, 0.0),
        ];
        for (sum, len, at_once, bound, least_share) in ways {
            let mut inputs = vec![(0.999 * U / at_once).ln(); len];
            inputs[0] = 0.0;
            let truth =
                inputs.iter().fold(Float::new(200), |sum, &x| sum + Float::with_val(200, x).exp());
            let mut sums = vec![0.0; len];
            inputs
                .as_chunks()
                .0
                .iter()
                .zip(sums.as_chunks_mut().0)
                .for_each(|(x, sums)| terms(x, sums));
            let share = relative_error(sum(&mut sums).into(), &truth) / bound;
            assert!((least_share..=1.0).contains(&share), "{len} terms: {share}");
        }
    }

    #[test]
    fn what_leaves_the_range_is_in_doubt_unless_it_cannot_matter() {
        let scan = |inputs: [f32; 2]| {
            let (mut sums, mut rounded) = ([0.0; BLOCK], [0.0_f32; BLOCK]);
            terms(&std::array::from_fn(|i| inputs[i % 2]), &mut sums);
            sums_along(&mut sums, 0.0);
            results(&sums, &mut [0.0; BLOCK], &mut rounded);
            [0, 1].map(|i| Some(rounded[i]).filter(|y| !y.is_nan()))
        };
        let masked = f32::NEG_INFINITY;
        assert_eq!(scan([masked, 3.0]), [Some(masked), Some(3.0)]);
        assert_eq!(scan([-1e9, -400.0]), [None, Some(-400.0)]);
        assert_eq!(scan([-601.0, -590.0]), [None, None]);
        assert_eq!(scan([600.0, 601.0]), [Some(600.0), None]);
        assert_eq!(scan([f32::NAN, 1.0]), [None, None]);
        assert_eq!(scan([0.0, f32::INFINITY]), [None, None]);
    }
}
