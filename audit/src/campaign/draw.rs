//! Random choices that the plans make.

use fastrand::Rng;

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// From 1 to `most`: often within one of a multiple of a `unit`, and otherwise of any magnitude.
pub fn extent_near(random: &mut Rng, units: &[usize], most: usize) -> usize {
    let edge = pick(random, units) * pick(random, &[1, 1, 1, 2, 3, 4, 5, 8, 16, 32]);
    let extent = if edge <= most && random.u8(..4) > 0 {
        edge + random.usize(..3) - 1
    } else {
        libm::pow(most as f64 + 1.0, random.f64()) as usize
    };
    extent.clamp(1, most.max(1))
}
