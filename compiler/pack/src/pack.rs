//! Deciding one capacity.

use crate::budget::{Meter, one_descent};
use crate::part::{Part, gather};
use crate::peak::Peak;
use crate::rules::Rules;
use crate::{Budget, Buffer};

/// Whether some buffers fit a capacity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Packing {
    /// They fit at these offsets, one for each buffer in order.
    Fits(Vec<u64>),
    /// No plan exists.
    Infeasible,
    /// The budget ran out first.
    Undecided,
}

/// Finds a plan within `capacity`, or proves that there is none.
pub fn pack(buffers: &[Buffer], capacity: u64, budget: Budget) -> Packing {
    pack_metered(buffers, capacity, Rules::ALL, 0, &mut Meter::start(budget))
}

pub fn pack_metered(
    buffers: &[Buffer],
    capacity: u64,
    rules: Rules,
    seed: u64,
    meter: &mut Meter,
) -> Packing {
    if buffers.iter().any(|buffer| buffer.size > capacity)
        || rules.quick_answers && Peak::of(buffers).height > capacity.into()
    {
        return Packing::Infeasible;
    }
    let mut parts = Part::all(buffers);
    if rules.quick_answers {
        parts.iter_mut().for_each(|part| part.guess(capacity));
    }
    match search_parts(&mut parts, buffers.len(), capacity, rules, seed, meter) {
        Some(true) => Packing::Fits(gather(&parts, buffers.len())),
        Some(false) => Packing::Infeasible,
        None => Packing::Undecided,
    }
}

/// Whether every part fits, or `None` if the budget runs out. The parts take turns of growing
/// length, so that a hard one does not hide one that is plainly infeasible.
pub fn search_parts(
    parts: &mut [Part],
    buffers: usize,
    capacity: u64,
    rules: Rules,
    seed: u64,
    meter: &mut Meter,
) -> Option<bool> {
    let mut open: Vec<_> = parts.iter_mut().filter(|part| !part.fits(capacity)).collect();
    let mut turn = 16 * one_descent(buffers);
    let mut seed = seed;
    while !open.is_empty() {
        let nodes = if open.len() == 1 { u64::MAX } else { turn };
        for part in &mut open {
            if meter.is_empty() {
                return None;
            }
            if meter.within(nodes, |meter| part.search(capacity, rules, seed, meter)) == Some(false)
            {
                return Some(false);
            }
        }
        open.retain(|part| !part.fits(capacity));
        turn = turn.saturating_mul(2);
        seed = seed.wrapping_add(1);
    }
    Some(true)
}
