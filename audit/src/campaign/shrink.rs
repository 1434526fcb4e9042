//! Makes a failing case smaller and plainer, for as long as it fails in the same way.
//!
//! The budget counts calls and elements, not time, so the result repeats.

use std::ops::Range;

use super::{Finding, Inputs};

const MAX_CALLS: usize = 1500;
const MAX_WORK: usize = 100_000_000;
/// An axis, or the values, are cut into at most this many pieces.
const MAX_PIECES: usize = 32;

/// A case in a form that can be edited. Every edit gives a valid case.
pub trait Draft {
    fn inputs(&self) -> Inputs;

    /// About how many elements a kernel and an audit must touch.
    fn work(&self) -> usize;

    /// The extent of each axis that can be cut. The first are the output's.
    fn extents(&self) -> Vec<usize>;

    /// Keeps these ranges of an axis. They rise, and are not all empty.
    fn select(&self, axis: usize, kept: &[Range<usize>]) -> Box<dyn Draft>;

    /// The `n`-th way to make it plainer. The outer `None` ends the list, and the inner one means
    /// that the way changes nothing.
    fn plainer(&self, n: usize) -> Option<Option<Box<dyn Draft>>>;

    /// The same shape, with data in which one input decides the output at `index`.
    fn with_spike(&self, _index: &[usize]) -> Option<Box<dyn Draft>> {
        None
    }

    /// How many values [`blank`](Self::blank) can replace.
    fn values(&self) -> usize {
        0
    }

    /// Replaces some values by the plainest one, unless they all have it.
    fn blank(&self, _values: Range<usize>) -> Option<Box<dyn Draft>> {
        None
    }
}

/// Runs a draft, and gives its finding if it fails.
pub(super) type Attempt<'a, E> = dyn FnMut(&dyn Draft) -> Result<Option<Finding>, E> + 'a;

pub(super) fn shrink<E>(
    draft: Box<dyn Draft>,
    finding: Finding,
    attempt: &mut Attempt<E>,
) -> Result<Finding, E> {
    let mut shrinker = Shrinker { draft, finding, attempt, calls: 0, work: 0, gains: 0 };
    shrinker.flatten()?;
    // Each gain makes the draft smaller or plainer, and the budget ends the loop in any case.
    loop {
        let before = shrinker.gains;
        for axis in 0..shrinker.draft.extents().len() {
            shrinker.shorten(axis)?;
        }
        shrinker.flatten()?;
        for axis in 0..shrinker.draft.extents().len() {
            shrinker.thin(axis)?;
        }
        shrinker.blank()?;
        if shrinker.gains == before {
            return Ok(Finding { calls: shrinker.calls, ..shrinker.finding });
        }
    }
}

struct Shrinker<'a, 'b, E> {
    /// The best so far, and how it fails.
    draft: Box<dyn Draft>,
    finding: Finding,
    attempt: &'a mut Attempt<'b, E>,
    calls: usize,
    work: usize,
    gains: usize,
}

impl<E> Shrinker<'_, '_, E> {
    fn can_afford(&self, work: usize) -> bool {
        self.calls < MAX_CALLS && self.work + work <= MAX_WORK
    }

    /// Adopts the candidate if it fails alike.
    fn adopt(&mut self, candidate: Option<Box<dyn Draft>>) -> Result<bool, E> {
        let Some(candidate) = candidate.filter(|draft| self.can_afford(draft.work())) else {
            return Ok(false);
        };
        self.calls += 1;
        self.work += candidate.work();
        let finding = (self.attempt)(&*candidate)?;
        let Some(finding) = finding.filter(|new| new.fault.stands_for(&self.finding.fault)) else {
            return Ok(false);
        };
        self.draft = candidate;
        self.finding = finding;
        self.gains += 1;
        Ok(true)
    }

    fn keep(&mut self, axis: usize, kept: &[Range<usize>]) -> Result<bool, E> {
        let len: usize = kept.iter().map(Range::len).sum();
        let is_affordable = self.can_afford(self.draft.work() / self.draft.extents()[axis] * len);
        self.adopt(is_affordable.then(|| self.draft.select(axis, kept)))
    }

    fn keep_window(&mut self, axis: usize, start: usize, len: usize) -> Result<bool, E> {
        self.keep(axis, std::slice::from_ref(&(start..start + len)))
    }

    fn flatten(&mut self) -> Result<(), E> {
        let mut way = 0;
        while let Some(candidate) = self.draft.plainer(way) {
            self.adopt(candidate)?;
            way += 1;
        }
        self.adopt(self.finding.fault.place().and_then(|index| self.draft.with_spike(index)))
            .map(drop)
    }

    /// Climbs through lengths at and just past the powers of two, since a fault at a boundary need
    /// not show at every greater length. Then bisects the last rung.
    fn shorten(&mut self, axis: usize) -> Result<(), E> {
        let extent = self.draft.extents()[axis];
        let place = self.finding.fault.place().and_then(|index| index.get(axis).copied());
        let rungs = (0..usize::BITS - 1).flat_map(|power| [1 << power, (1 << power) + 1]).skip(2);
        let mut rungs: Vec<usize> = rungs.chain([1]).chain(place.map(|at| at + 1)).collect();
        rungs.retain(|&len| len < extent);
        rungs.sort_unstable();
        rungs.dedup();
        let mut passing = 0;
        for len in rungs {
            // Around the first wrong output, in case the fault lies in the data there.
            let around = place.map_or(extent, |at| at + len.div_ceil(2)).clamp(len, extent) - len;
            let is_local = around > 0 && (place.is_none() || len < 1 << 12);
            if self.keep_window(axis, 0, len)? || is_local && self.keep_window(axis, around, len)? {
                break;
            }
            passing = len;
        }
        let mut probe = self.draft.extents()[axis].saturating_sub(1);
        while probe > passing {
            if !self.keep_window(axis, 0, probe)? {
                passing = probe;
            }
            probe = passing.midpoint(self.draft.extents()[axis]);
        }
        Ok(())
    }

    /// Deletes ever smaller pieces from anywhere along an axis.
    fn thin(&mut self, axis: usize) -> Result<(), E> {
        let mut pieces = 2;
        while pieces <= MAX_PIECES && self.can_afford(4 * pieces * self.draft.work()) {
            let size = self.draft.extents()[axis].div_ceil(pieces);
            let mut start = 0;
            loop {
                let extent = self.draft.extents()[axis];
                if start >= extent || size >= extent {
                    break;
                }
                if !self.keep(axis, &[0..start, extent.min(start + size)..extent])? {
                    start += size;
                }
            }
            pieces = if size > 1 { 2 * pieces } else { usize::MAX };
        }
        Ok(())
    }

    /// Blanks each half of the values, then each half of the halves that matter, and so on.
    fn blank(&mut self) -> Result<(), E> {
        let mut needed = Vec::new();
        needed.push(0..self.draft.values());
        while (1..=MAX_PIECES).contains(&needed.len()) && self.can_afford(self.draft.work()) {
            for values in std::mem::take(&mut needed).into_iter().filter(|values| values.len() > 1)
            {
                let middle = values.start.midpoint(values.end);
                for half in [values.start..middle, middle..values.end] {
                    let candidate = self.draft.blank(half.clone());
                    if candidate.is_some() && !self.adopt(candidate)? {
                        needed.push(half);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Keeps ranges of one axis of row-major values, whose axis has this extent and whose later axes
/// hold `inner` elements.
pub(super) fn gather<T: Copy>(
    values: &[T],
    (extent, inner): (usize, usize),
    kept: &[Range<usize>],
) -> Vec<T> {
    let mut gathered = Vec::new();
    for block in values.chunks((extent * inner).max(1)) {
        for range in kept {
            gathered.extend_from_slice(&block[range.start * inner..range.end * inner]);
        }
    }
    gathered
}
