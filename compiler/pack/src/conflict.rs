//! Explaining why buffers do not fit.

use std::cmp::Reverse;

use crate::budget::{Meter, one_descent};
use crate::pack::pack_metered;
use crate::peak::Peak;
use crate::rules::Rules;
use crate::{Budget, Buffer, Packing};

/// The indices, in order, of a few buffers that provably cannot fit `capacity` together.
///
/// Unless the budget runs out, leaving out any one of them lets the others fit. The list is empty
/// if the buffers fit, or if the budget ends before the proof that they do not.
pub fn conflict(buffers: &[Buffer], capacity: u64, budget: Budget) -> Vec<usize> {
    if let Some(index) = buffers.iter().position(|buffer| buffer.size > capacity) {
        return vec![index];
    }
    let mut trials = Trials { buffers, capacity, meter: Meter::start(budget) };
    let peak = Peak::of(buffers);
    let mut members: Vec<_> = (0..buffers.len()).collect();
    if peak.height > capacity.into() {
        members = peak.overflowing(buffers, capacity);
        // With one alignment the peak is exact, so nothing more can be dropped.
        let alignment = |index: usize| buffers[index].alignment.max(1);
        if members.iter().any(|&index| alignment(index) != alignment(members[0])) {
            members = trials.shrink(members);
        }
    } else if trials.pack(&members, u64::MAX) == Packing::Infeasible {
        let allowance = trials.meter.spent().saturating_mul(4).max(8 * one_descent(members.len()));
        members.sort_by_key(|&index| buffers[index].live.end);
        trials.trim(&mut members, allowance);
        members.sort_by_key(|&index| Reverse(buffers[index].live.start));
        trials.trim(&mut members, allowance);
        members = trials.shrink(members);
    } else {
        members.clear();
    }
    members.sort_unstable();
    members
}

struct Trials<'a> {
    buffers: &'a [Buffer],
    capacity: u64,
    meter: Meter,
}

impl Trials<'_> {
    fn pack(&mut self, members: &[usize], nodes: u64) -> Packing {
        let subset: Vec<_> = members.iter().map(|&index| self.buffers[index].clone()).collect();
        let packing = (self.meter)
            .within(nodes, |meter| pack_metered(&subset, self.capacity, Rules::ALL, 0, meter));
        self.meter.charge_setup(subset.len());
        packing
    }

    /// Drops as long a prefix as it can, by bisection. A conflict is usually short in time, and a
    /// few trials that cut away what comes before and after make all the later ones easy.
    fn trim(&mut self, members: &mut Vec<usize>, allowance: u64) {
        let mut droppable = 0;
        let mut too_many = members.len();
        while droppable + 1 < too_many && !self.meter.is_empty() {
            let middle = droppable.midpoint(too_many);
            match self.pack(&members[middle..], allowance) {
                Packing::Infeasible => droppable = middle,
                _ => too_many = middle,
            }
        }
        members.drain(..droppable);
    }

    /// Drops runs of ever fewer buffers that are close in time, each only after a proof that the
    /// rest still do not fit.
    fn shrink(&mut self, mut doubtful: Vec<usize>) -> Vec<usize> {
        doubtful.sort_by_key(|&index| {
            let Buffer { live, size, alignment } = &self.buffers[index];
            (live.start, live.end, *size, *alignment)
        });
        // The others fit without any one of these, and will however many more are dropped.
        let mut needed = Vec::new();
        let mut run = doubtful.len().div_ceil(2);
        let mut allowance = 8 * one_descent(doubtful.len());
        while !doubtful.is_empty() && !self.meter.is_empty() {
            let mut first = 0;
            while first < doubtful.len() && !self.meter.is_empty() {
                let end = doubtful.len().min(first + run);
                let rest = [&needed, &doubtful[..first], &doubtful[end..]].concat();
                match self.pack(&rest, allowance) {
                    Packing::Infeasible => drop(doubtful.drain(first..end)),
                    Packing::Fits(_) if run == 1 => needed.push(doubtful.remove(first)),
                    _ => first = end,
                }
            }
            if run == 1 {
                allowance = allowance.saturating_mul(2);
            }
            run = run.div_ceil(2);
        }
        [needed, doubtful].concat()
    }
}
