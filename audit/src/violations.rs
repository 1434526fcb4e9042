//! Which elements broke the demand, at one bit each.

use std::ops::Range;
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

    /// Inserts each position from `first` on whose value passes a test. Returns how many do.
    #[inline(always)]
    pub fn insert_where<T: Copy>(
        &self,
        first: usize,
        values: &[T],
        test: impl Fn(T) -> bool,
    ) -> u64 {
        let mut count = 0;
        for (start, values) in (first..).step_by(64).zip(values.chunks(64)) {
            let word = |values: &[T]| {
                values
                    .iter()
                    .enumerate()
                    .fold(0_u64, |word, (bit, &value)| word | u64::from(test(value)) << bit)
            };
            let bits = values.first_chunk::<64>().map_or_else(|| word(values), |whole| word(whole));
            count += u64::from(bits.count_ones());
            let shifted = u128::from(bits) << (start % 64);
            for (index, part) in
                [(start / 64, shifted as u64), (start / 64 + 1, (shifted >> 64) as u64)]
            {
                if part != 0 {
                    self.0[index].fetch_or(part, Relaxed);
                }
            }
        }
        count
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0[position / 64].load(Relaxed) >> (position % 64) & 1 == 1
    }

    /// The positions, in rising order.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(positions_in)
    }

    pub fn count_in(&self, span: Range<usize>) -> usize {
        self.words_in(span).map(|(_, bits)| bits.count_ones() as usize).sum()
    }

    /// The positions that have these ranks, which must rise, among those in `span`.
    pub fn select(&self, span: Range<usize>, ranks: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut ranks = ranks.peekable();
        let mut selected = Vec::new();
        let mut before = 0;
        for (index, bits) in self.words_in(span) {
            let through = before + bits.count_ones() as usize;
            while let Some(rank) = ranks.next_if(|&rank| rank < through) {
                let bit = (0..64).filter(|bit| bits >> bit & 1 == 1).nth(rank - before);
                selected.extend(bit.map(|bit| index * 64 + bit));
            }
            before = through;
        }
        selected
    }

    /// Each word that meets `span`, after its index, with the bits outside `span` cleared.
    fn words_in(&self, span: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        (span.start / 64..span.end.div_ceil(64)).map(move |index| {
            let below = |end: usize| match end.saturating_sub(index * 64) {
                64.. => u64::MAX,
                bits => (1 << bits) - 1,
            };
            (index, self.0[index].load(Relaxed) & below(span.end) & !below(span.start))
        })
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
