//! Small random choices, from a fuzzer's bytes.

/// Spends a byte on each choice, so that a small change of input is often a small change of
/// program. When the bytes run out it goes on pseudo-randomly, seeded by all of them.
pub(super) struct Dice<'a> {
    bytes: std::slice::Iter<'a, u8>,
    rest: fastrand::Rng,
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mix = |seed: u64, &byte: &u8| fastrand::Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        Self { bytes: bytes.iter(), rest: fastrand::Rng::with_seed(bytes.iter().fold(0, mix)) }
    }

    /// A number in `0..limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        match self.bytes.next() {
            Some(&byte) => usize::from(byte) % limit,
            None => self.rest.usize(..limit),
        }
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn pick_from<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<_> = choices.into_iter().collect();
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len())))
    }
}
