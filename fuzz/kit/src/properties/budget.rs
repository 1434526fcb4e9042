//! Keeps the launches that a generator draws short on average, and some of them long.
//!
//! A case costs in proportion to its instructions, and left alone a few long ones take nearly all of
//! a campaign's time. So each doubling of the budget is half as frequent.

use arbitrary::{Result, Unstructured};
use fastrand::Rng;

const TRIES: usize = 24;
/// More than any one case takes.
const BYTES_PER_TRY: usize = 256;

/// The instructions that a launch may have.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub usual: u64,
    pub most: u64,
}

impl Budget {
    /// The first case that is within this input's budget, or else the shortest. `instructions` is
    /// `None` for a request that is refused or has no work.
    ///
    /// The input's own bytes choose first. Random ones follow, seeded by all of them, so that a
    /// short input still gives a varied case and a long launch does not breed more.
    pub fn draw<Case>(
        self,
        source: &mut Unstructured,
        case: impl Fn(&mut Unstructured) -> Result<Case>,
        instructions: impl Fn(&Case) -> Option<u64>,
    ) -> Result<Case> {
        let given = source.bytes(source.len())?;
        let mix = |seed: u64, &byte: &u8| Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        let mut random = Rng::with_seed(given.iter().fold(0, mix));
        let budget = self.usual.saturating_mul(1 << random.u32(..).trailing_zeros()).min(self.most);
        let mut next = |given: &[u8]| {
            let mut bytes = [0; BYTES_PER_TRY];
            random.fill(&mut bytes);
            case(&mut Unstructured::new(&[given, &bytes].concat()))
        };
        let mut best = next(given)?;
        // Only the first try may be such a request, or they would crowd out the real launches.
        let mut shortest = instructions(&best).unwrap_or(0);
        for _ in 1..TRIES {
            if shortest <= budget {
                break;
            }
            let other = next(&[])?;
            if let Some(length) = instructions(&other).filter(|&length| length < shortest) {
                best = other;
                shortest = length;
            }
        }
        Ok(best)
    }
}
