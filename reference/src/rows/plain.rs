//! The `f64` tier, for narrower types. It leaves NaN where it cannot decide.
//!
//! Relative errors, in u: 8 in each term, whose argument is exact, and 40 more in the sum. No term
//! passes through more than 32 additions in its block. The rest covers the blocks, and raising the
//! faintest terms.

use tileproof_tensor::Real;

use super::Reduction;
use crate::arithmetic::double::Double;
use crate::arithmetic::exp::{DECAY_ERROR, decay, decay_each};
use crate::arithmetic::log::{LOG_ERROR, ln};
use crate::arithmetic::{STREAMS, U, each};

const LANES: usize = 32;
/// The terms that one lane adds up, before its sum joins a double-double.
pub const LANE_TERMS: usize = 32;
const BLOCK: usize = LANE_TERMS * LANES;
const SUM_ERROR: f64 = DECAY_ERROR + 40.0 * U;
/// Of a term over the sum, with room for the roundings of the test.
const QUOTIENT_ERROR: f64 = SUM_ERROR + DECAY_ERROR + 8.0 * U;
/// A term this far below the largest is raised to that. Its probability is zero in every narrow type.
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
    // Integers in the order of the floats, whose extremes vectorise. A NaN is at one end.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let lowest = ordered(f32::NEG_INFINITY.to_bits() as i32);
    let [mut least, mut most] = [lowest; 2];
    for x in x {
        let key = ordered((x.widen() as f32).to_bits() as i32);
        least = least.min(key);
        most = most.max(key);
    }
    if least < lowest { f64::NAN } else { f32::from_bits(ordered(most) as u32).into() }
}

#[inline(always)]
fn shift_for(max: f64) -> f64 {
    if max.abs() <= UNSHIFTED { 0.0 } else { max }
}

#[inline(always)]
fn distance(x: f64, max: f64) -> Double {
    let shift = shift_for(max);
    let farthest = shift - max + FAINT;
    let distance = shift - x;
    if distance < farthest { distance } else { farthest }.into()
}

/// `exp(x)`, shifted as suits a line with this maximum.
#[inline(always)]
pub fn term(x: f64, max: f64) -> f64 {
    decay(distance(x, max))
}

/// Two numbers around the logsumexp; or around what a softmax multiplies by; or a log-softmax subtracts.
#[inline(always)]
pub fn ends(reduction: Reduction, max: f64, total: f64) -> [f64; 2] {
    match reduction {
        Reduction::LogSumExp => {
            let [log] = ln([total]);
            let y = shift_for(max) + log;
            let error = SUM_ERROR + (LOG_ERROR + U) * log.abs() + 4.0 * U * (y.abs() + 1.0);
            [y - error, y + error]
        }
        Reduction::Softmax => [(1.0 - QUOTIENT_ERROR) / total, (1.0 + QUOTIENT_ERROR) / total],
        Reduction::LogSoftmax => {
            let [log] = ln([total / term(max, max)]);
            let error = QUOTIENT_ERROR + (LOG_ERROR + 4.0 * U) * log.abs();
            [log - error, log + error]
        }
    }
}

/// The result if both ends round alike, and otherwise NaN.
#[inline(always)]
pub fn settle<T: Real>([lower, upper]: [f64; 2]) -> T {
    // Every narrow type fits in f32, which has twice the lanes.
    let lower = T::FORMAT.round(lower) as f32;
    let upper = T::FORMAT.round(upper) as f32;
    T::from_rounded(if lower.to_bits() == upper.to_bits() { lower } else { f32::NAN }.into())
}

#[inline(always)]
pub fn probability<T: Real>(term: f64, [least, most]: [f64; 2]) -> T {
    settle([term * least, term * most])
}

#[inline(always)]
pub fn log_probability<T: Real>(x: T, max: f64, [least, most]: [f64; 2]) -> T {
    let below = x.widen() - max;
    settle([below.mul_add(1.0 + 4.0 * U, -most), below.mul_add(1.0 - 4.0 * U, -least)])
}

/// The sum of a line's terms for an assumed maximum, and its real maximum.
#[inline(always)]
fn total<T: Real>(x: &[T], assumed: f64, terms: &mut [f64]) -> (f64, f64) {
    let keeps_terms = terms.len() == x.len();
    let mut total = Double::default();
    let mut max = f64::NEG_INFINITY;
    for (block, x) in x.chunks(BLOCK).enumerate() {
        let terms = &mut terms[if keeps_terms { block * BLOCK } else { 0 }..][..x.len()];
        total = total + sum_terms(x, assumed, terms).into();
        let of_block = maximum(x);
        max = if of_block > max || of_block.is_nan() { of_block } else { max };
    }
    (total.high, max)
}

/// The line's maximum, and whether every result was decided.
#[inline(always)]
pub fn attempt<T: Real>(
    reduction: Reduction,
    x: &[T],
    terms: &mut Vec<f64>,
    rounded: &mut [T],
) -> (f64, bool) {
    // Only a softmax reads its terms again.
    terms.resize(if reduction == Reduction::Softmax { x.len() } else { x.len().min(BLOCK) }, 0.0);
    // Most lines need no shift, and the exps then hide the wait for memory.
    let mut assumed = -UNSHIFTED;
    let (total, max) = loop {
        let (total, max) = total(x, assumed, terms);
        if !max.is_finite() {
            return (max, false);
        }
        if shift_for(max) == shift_for(assumed) {
            break (total, max);
        }
        assumed = max;
    };
    let ends = ends(reduction, max, total);
    let mut doubts = 0_u32;
    let mut store = |slot: &mut T, result: T| {
        doubts |= u32::from(result.is_nan());
        *slot = result;
    };
    match reduction {
        Reduction::LogSumExp => store(&mut rounded[0], settle(ends)),
        Reduction::Softmax => {
            for (slot, &term) in rounded.iter_mut().zip(terms.iter()) {
                store(slot, probability(term, ends));
            }
        }
        Reduction::LogSoftmax => {
            for (slot, &x) in rounded.iter_mut().zip(x) {
                store(slot, log_probability(x, max, ends));
            }
        }
    }
    (max, doubts == 0)
}

/// Writes the terms of one block, and returns their sum.
#[inline(always)]
fn sum_terms<T: Real>(x: &[T], max: f64, terms: &mut [f64]) -> f64 {
    let (x_groups, x_rest) = x.as_chunks::<{ STREAMS * LANES }>();
    let (groups, rest) = terms.as_chunks_mut::<{ STREAMS * LANES }>();
    let mut lanes = [0.0; LANES];
    for (x, terms) in x_groups.iter().zip(groups) {
        for lane in 0..LANES {
            let four: [f64; STREAMS] =
                decay_each(each!(STREAMS, i => distance(x[i * LANES + lane].widen(), max)));
            [terms[lane], terms[LANES + lane], terms[2 * LANES + lane], terms[3 * LANES + lane]] =
                four;
            lanes[lane] += (four[0] + four[1]) + (four[2] + four[3]);
        }
    }
    for (slot, x) in rest.iter_mut().zip(x_rest) {
        *slot = term(x.widen(), max);
    }
    if x.len() <= LANES {
        return rest.iter().sum();
    }
    for row in rest.chunks(LANES) {
        lanes.iter_mut().zip(row).for_each(|(lane, term)| *lane += term);
    }
    let mut eight = [0.0; 8];
    for row in lanes.as_chunks::<8>().0 {
        eight.iter_mut().zip(row).for_each(|(sum, lane)| *sum += lane);
    }
    eight.iter().sum()
}
