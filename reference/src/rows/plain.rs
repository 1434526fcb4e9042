//! The `f64` tier, for narrower types. It decides a whole line, or none of it.
//!
//! Relative errors, in u: 8 in each term, whose argument is exact, and 40 more in the sum, of which
//! 32 come from a lane, 5 from joining the lanes, and 3 from the blocks and from raising the
//! faintest terms.

use tileproof_tensor::Real;

use super::Reduction;
use crate::arithmetic::U;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{DECAY_ERROR, decay};
use crate::arithmetic::log::{LOG_ERROR, ln};

const LANES: usize = 32;
const BLOCK: usize = 32 * LANES;
const SUM_ERROR: f64 = DECAY_ERROR + 40.0 * U;
/// Of a term over the sum, with room for the roundings of the test.
const QUOTIENT_ERROR: f64 = SUM_ERROR + DECAY_ERROR + 8.0 * U;
/// A term this far below the largest is raised to that. Its probability is zero in every narrow
/// type.
const FAINT: f64 = 200.0;
/// Up to this maximum no shift is needed. Past it, the distances up to [`FAINT`] are exact.
const UNSHIFTED: f64 = 400.0;

/// The largest input: NaN if one is, and -inf if there is none.
#[inline(always)]
pub fn maximum<T: Real>(x: &[T]) -> f64 {
    if size_of::<T>() == size_of::<f64>() {
        let has_nan = x.iter().fold(false, |any, x| any | x.is_nan());
        return if has_nan {
            f64::NAN
        } else {
            x.iter().fold(f64::NEG_INFINITY, |max, x| max.max(x.widen()))
        };
    }
    // Integers in the order of the floats, with every NaN at the top. Their maximum vectorises.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let key = |x: f32| if x.is_nan() { i32::MAX } else { ordered(x.to_bits() as i32) };
    let max = x.iter().fold(key(f32::NEG_INFINITY), |max, x| max.max(key(x.widen() as f32)));
    f32::from_bits(ordered(max) as u32).into()
}

/// Whether every result was decided. `max` is finite.
#[inline(always)]
pub fn attempt<T: Real>(
    reduction: Reduction,
    x: &[T],
    max: f64,
    terms: &mut Vec<f64>,
    rounded: &mut [T],
) -> bool {
    let shift = if max.abs() <= UNSHIFTED { 0.0 } else { max };
    // Only a softmax reads its terms again.
    let keeps_terms = reduction == Reduction::Softmax;
    terms.resize(if keeps_terms { x.len() } else { x.len().min(BLOCK) }, 0.0);
    let mut total = Double::default();
    for (block, x) in x.chunks(BLOCK).enumerate() {
        let terms = &mut terms[if keeps_terms { block * BLOCK } else { 0 }..][..x.len()];
        exponentials(x, shift, shift - max + FAINT, terms);
        total = total + sum(terms).into();
    }
    let total = total.high;
    let mut is_certain = true;
    let mut settle = |slot: &mut T, lower: f64, upper: f64| {
        let lower = T::FORMAT.round(lower);
        is_certain &= lower.to_bits() == T::FORMAT.round(upper).to_bits();
        *slot = T::from_rounded(lower);
    };
    match reduction {
        Reduction::LogSumExp => {
            let [log] = ln([total]);
            let y = shift + log;
            let error = SUM_ERROR + (LOG_ERROR + U) * log.abs() + 4.0 * U * (y.abs() + 1.0);
            settle(&mut rounded[0], y - error, y + error);
        }
        Reduction::Softmax => {
            let least = (1.0 - QUOTIENT_ERROR) / total;
            let most = (1.0 + QUOTIENT_ERROR) / total;
            for (slot, &term) in rounded.iter_mut().zip(terms.iter()) {
                settle(slot, term * least, term * most);
            }
        }
        Reduction::LogSoftmax => {
            let [log] = ln([total / decay((shift - max).into())]);
            let error = QUOTIENT_ERROR + (LOG_ERROR + 4.0 * U) * log.abs();
            for (slot, x) in rounded.iter_mut().zip(x) {
                let below = x.widen() - max;
                let lower = below.mul_add(1.0 + 4.0 * U, -(log + error));
                settle(slot, lower, below.mul_add(1.0 - 4.0 * U, -(log - error)));
            }
        }
    }
    is_certain
}

#[inline(always)]
fn exponentials<T: Real>(x: &[T], shift: f64, farthest: f64, terms: &mut [f64]) {
    for (term, x) in terms.iter_mut().zip(x) {
        let distance = shift - x.widen();
        *term = decay(if distance < farthest { distance } else { farthest }.into());
    }
}

#[inline(always)]
fn sum(terms: &[f64]) -> f64 {
    let (rows, rest) = terms.as_chunks::<LANES>();
    if rows.is_empty() {
        return rest.iter().sum();
    }
    let mut lanes = [0.0; LANES];
    lanes[..rest.len()].copy_from_slice(rest);
    for row in rows {
        for lane in 0..LANES {
            lanes[lane] += row[lane];
        }
    }
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] += lanes[lane + width];
        }
    }
    lanes[0]
}
