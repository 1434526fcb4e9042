//! Which elements broke the demand, at one bit each.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

/// A set of row-major positions that many threads may add to.
pub struct Violations(Vec<AtomicU64>);

impl Violations {
    pub fn new(elements: usize) -> Self {
        Self((0..elements.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn insert(&self, position: usize) {
        self.0[position / 64].fetch_or(1 << (position % 64), Relaxed);
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0[position / 64].load(Relaxed) >> (position % 64) & 1 == 1
    }

    /// The positions, in rising order.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(positions_in)
    }

    pub fn all(&self, test: impl Fn(usize) -> bool + Sync) -> bool {
        self.0.par_iter().enumerate().all(|word| positions_in(word).all(&test))
    }
}

fn positions_in((index, word): (usize, &AtomicU64)) -> impl Iterator<Item = usize> {
    let bits = word.load(Relaxed);
    let span = bits.trailing_zeros() as usize..64 - bits.leading_zeros() as usize;
    span.filter(move |bit| bits >> bit & 1 == 1).map(move |bit| index * 64 + bit)
}
