//! What a matmul's audit and its diagnosis both read from the reference.

use tileproof_bounds::Scaled;
use tileproof_reference::gmm::Run;

/// The factors of z for result `i` of a run.
#[inline]
pub fn factors(run: &Run, i: usize) -> Scaled {
    Scaled { sum: run.sums[i], scale: run.scales[i].into(), token_scale: run.token_scale.into() }
}
