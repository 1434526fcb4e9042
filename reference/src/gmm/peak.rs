//! The processor's limit for the int8 kernel.

use std::hint::black_box;
use std::time::Instant;

use pulp::bytemuck::cast_slice;

use super::kernel::{Dot, Job, Kernel};
use crate::Simd;

/// Enough independent chains to hide the latency, and few enough to stay in registers.
const CHAINS: usize = 6;
const STEPS: usize = 20_000;
const TRIALS: usize = 50;

/// Int8 multiply-adds a second on one thread, from the kernel's instructions on registers alone.
/// It is the best of many short trials, so that being descheduled does not count.
pub fn peak_int8_rate(simd: Simd) -> f64 {
    Kernel::new(simd).run(Peak)
}

struct Peak;

impl Job for Peak {
    type Output = f64;

    fn run<const WIDTH: usize, const DEPTH: usize, D: Dot<WIDTH, DEPTH>>(self, dot: D) -> f64 {
        let trial = |_| {
            let start = Instant::now();
            black_box(dot.run(
                #[inline(always)]
                || spin(dot),
            ));
            (STEPS * CHAINS * WIDTH * DEPTH) as f64 / start.elapsed().as_secs_f64()
        };
        (0..TRIALS).map(trial).fold(0.0, f64::max)
    }
}

#[inline(always)]
fn spin<const WIDTH: usize, const DEPTH: usize>(
    dot: impl Dot<WIDTH, DEPTH>,
) -> [[i32; WIDTH]; CHAINS] {
    let (mut chains, x) = black_box(([[1; WIDTH]; CHAINS], 1));
    for _ in 0..STEPS {
        for sums in &mut chains {
            // Each chain is its own weights, so that no product can be moved out of the loop.
            let mut weights = [0; WIDTH];
            weights.copy_from_slice(cast_slice(sums));
            *sums = dot.dot(*sums, weights, x);
        }
    }
    chains
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No core has four 512-bit VNNI units at 8 GHz. A loop that was optimised away would beat that.
    #[test]
    fn the_peak_is_one_that_a_processor_could_have() {
        for simd in Simd::available() {
            let rate = peak_int8_rate(simd);
            assert!(rate > 0.0 && rate < 4.0 * 64.0 * 8e9, "{simd}: {rate:e}");
        }
    }
}
