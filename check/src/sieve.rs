//! Tells in one step that nobody has written a few bytes, which spares a search of every history.
//!
//! Scattered stores need this: each would otherwise descend a tree for every other core.

use std::collections::HashMap;
use std::ops::Range;

use super::footprint::Footprint;

const BLOCK: usize = 512;
const WORD: usize = u64::BITS as usize;

#[derive(Default)]
pub struct Sieve {
    /// For each block of addresses, a bit for each byte that a small write has touched.
    small: HashMap<usize, [u64; BLOCK / WORD]>,
    /// Holds every other write.
    large: Option<Range<usize>>,
}

/// The block, word and bits of a footprint that lies within one word.
fn place(print: &Footprint) -> Option<(usize, usize, u64)> {
    let first = print.start % WORD;
    let len = print.end - print.start;
    (first + len <= WORD).then(|| {
        (print.start / BLOCK, print.start % BLOCK / WORD, u64::MAX >> (WORD - len) << first)
    })
}

impl Sieve {
    pub fn write(&mut self, print: &Footprint) {
        if let Some((block, word, bits)) = place(print) {
            self.small.entry(block).or_default()[word] |= bits;
        } else {
            let known = self.large.take().unwrap_or(print.start..print.end);
            self.large = Some(known.start.min(print.start)..known.end.max(print.end));
        }
    }

    /// If false, no write so far shares a byte with `print`.
    pub fn may_be_written(&self, print: &Footprint) -> bool {
        let Some((block, word, bits)) = place(print) else { return true };
        self.large.as_ref().is_some_and(|large| large.start < print.end && print.start < large.end)
            || self.small.get(&block).is_some_and(|words| words[word] & bits != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_never_clears_a_written_byte_and_clears_most_others() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut cleared = 0;
        for _ in 0..2000 {
            let mut sieve = Sieve::default();
            let mut written = Vec::<Range<usize>>::new();
            for _ in 0..6 {
                let start = random.usize(..1100);
                let bytes = start..start + [1, 4, 4, 4, 8, 64, 100][random.usize(..7)];
                let print = Footprint::contiguous(bytes.clone());
                let is_written =
                    written.iter().any(|old| old.start < bytes.end && bytes.start < old.end);
                assert!(sieve.may_be_written(&print) || !is_written);
                cleared += usize::from(!sieve.may_be_written(&print));
                sieve.write(&print);
                written.push(bytes);
            }
        }
        assert!(cleared > 6000, "{cleared}");
    }
}
