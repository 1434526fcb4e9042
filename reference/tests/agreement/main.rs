//! The fast paths against MPFR, on hostile tensors that are large enough to be cut up in every way.
//!
//! `AGREEMENT_ELEMENTS` sets how many elements of each operator are compared, and `AGREEMENT_SEED` which.

mod matmuls;
mod scans;

use fastrand::Rng;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// Runs cases, which return their size, until there have been enough elements.
fn campaign(default: u64, case: impl Fn(&mut Rng) -> usize) {
    let (wanted, seed) = (setting("AGREEMENT_ELEMENTS", default), setting("AGREEMENT_SEED", 0));
    let (mut random, mut elements, mut cases) = (Rng::with_seed(seed), 0, 0);
    while elements < wanted {
        (elements, cases) = (elements + case(&mut random.fork()) as u64, cases + 1);
    }
    let paths: Vec<_> =
        tileproof_reference::Simd::available().map(|simd| simd.to_string()).collect();
    println!("{elements} elements in {cases} cases agree with MPFR on {}", paths.join(", "));
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}
