//! Finding the least capacity.

use crate::budget::{Meter, one_descent};
use crate::pack::search_parts;
use crate::part::{Part, gather};
use crate::peak::Peak;
use crate::rules::Rules;
use crate::{Budget, Buffer};

/// A round stops bisecting after this many searches without an answer.
const MAX_UNDECIDED_PER_ROUND: u32 = 4;

/// The lowest plan found. It is optimal if `height == lower_bound`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Minimum {
    /// One offset for each buffer in order.
    pub offsets: Vec<u64>,
    /// The end of the highest buffer.
    pub height: u64,
    /// No plan is lower than this.
    pub lower_bound: u64,
}

/// Finds the lowest plan that the budget allows.
///
/// The plan is valid whatever the budget, with one exception: if none is found that ends within
/// `u64`, then the height is `u64::MAX` and so are the offsets that are missing.
pub fn minimise(buffers: &[Buffer], budget: Budget) -> Minimum {
    let mut meter = Meter::start(budget);
    let largest = buffers.iter().map(|buffer| buffer.size).max().unwrap_or(0);
    let mut lower_bound = Peak::of(buffers).height.max(largest.into());
    let mut parts = Part::all(buffers);
    parts.iter_mut().for_each(|part| part.guess(saturate(lower_bound)));
    // One past `u64::MAX` stands for no plan.
    let height_of = |parts: &[Part]| {
        let heights = parts.iter().map(|part| part.height().map_or(1 << 64, u128::from));
        heights.fold(largest.into(), u128::max)
    };
    let mut height = height_of(&parts);

    // Each round tries the lower bound, which is most often the answer, and then bisects. A search
    // that runs out moves the next target up, and never the bound.
    let mut allowance = 8 * one_descent(buffers.len());
    let mut seed = 0;
    while lower_bound < height && !meter.is_empty() {
        let mut lowest_untried = lower_bound;
        let mut target = lower_bound;
        let mut undecided = 0;
        while lowest_untried < height && undecided < MAX_UNDECIDED_PER_ROUND && !meter.is_empty() {
            let nodes = allowance.saturating_mul(if target == lower_bound { 4 } else { 1 });
            let fits = meter.within(nodes, |meter| {
                search_parts(&mut parts, buffers.len(), saturate(target), Rules::ALL, seed, meter)
            });
            match fits {
                Some(true) => {}
                Some(false) => (lower_bound, lowest_untried) = (target + 1, target + 1),
                None => (lowest_untried, undecided) = (target + 1, undecided + 1),
            }
            height = height_of(&parts);
            target = lowest_untried.midpoint(height - 1);
            seed += 1;
        }
        allowance = allowance.saturating_mul(2);
    }
    let offsets = gather(&parts, buffers.len());
    Minimum { offsets, height: saturate(height), lower_bound: saturate(lower_bound) }
}

fn saturate(value: u128) -> u64 {
    value.try_into().unwrap_or(u64::MAX)
}
