//! A search for the inputs on which a kernel comes nearest to its bound.
//!
//! A population of hostile inputs climbs by mutation. What it finds is a lower limit on the true
//! worst case: it shows how tight a bound is, and proves nothing about the inputs that it missed.

mod epilogues;
mod gradients;
mod products;
mod requantise;
mod rows;
mod scans;
mod simulated;
mod sloppy;

use fastrand::Rng;

use crate::{Accuracy, Error};

const POPULATION: usize = 64;

/// One input to a kernel.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Any numbers. Each subject makes a valid input of them.
    pub values: Vec<f64>,
    /// Seeds the choices of a simulated kernel: its formula, and which way each function errs.
    pub choices: u64,
}

/// How a kernel fared on one case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    /// The largest error, as a share of its bound.
    any: f64,
    /// The same over the clear results: those where nothing underflows, and where a final rounding
    /// that the bound leaves out is under a tenth of it.
    clear: Option<f64>,
}

impl Score {
    fn new(error: f64, bound: f64, is_clear: bool) -> Self {
        let share = if error == 0.0 { 0.0 } else { error / bound };
        let share = if share.is_nan() { f64::INFINITY } else { share };
        Self { any: share, clear: is_clear.then_some(share) }
    }

    fn join(self, other: Self) -> Self {
        let clear = if other.clear > self.clear { other.clear } else { self.clear };
        Self { any: self.any.max(other.any), clear }
    }
}

/// A kernel and its bound.
pub trait Subject {
    /// A row's heading.
    fn name(&self) -> String;
    /// How many values a case has.
    fn width(&self) -> usize;
    /// One score for each of the population's cases.
    fn scores(&self, cases: &[Case], seed: u64) -> Result<Vec<Score>, Error>;
}

/// Every bound, each with a kernel that it covers.
pub fn subjects(accuracy: Accuracy) -> Result<Vec<Box<dyn Subject>>, Error> {
    let mut subjects = scans::subjects(accuracy)?;
    subjects.extend(epilogues::subjects(accuracy)?);
    subjects.extend(simulated::subjects(accuracy, 0)?);
    Ok(subjects)
}

/// The simulated kernels of the rows, the gradient and the other matmuls, made unsound: every
/// rounding loses five more bits. In f32, a search should exceed each bound.
pub fn coarse_subjects() -> Result<Vec<Box<dyn Subject>>, Error> {
    simulated::subjects(Accuracy::default(), 5)
}

/// What a search found.
#[derive(Clone, Debug)]
pub struct Found {
    /// The largest error, as a share of its bound. Above 1, the bound is wrong.
    pub worst: f64,
    /// The case that had it.
    pub witness: Case,
    /// The largest share among clear results, if there were any.
    pub nearest_clear: Option<f64>,
}

/// Mutates each case `rounds` times, or fewer if cases are long. Half of the population climbs on any
/// result, and half on clear ones.
pub fn search(subject: &dyn Subject, rounds: u64, seed: u64) -> Result<Found, Error> {
    let mut random = Rng::with_seed(seed);
    let width = subject.width();
    let mut kept: Vec<_> = (0..POPULATION).map(|_| (hostile(width, &mut random), -1.0)).collect();
    let mut best = Score::default();
    let mut witness = Case::default();
    for _ in 0..rounds.div_ceil(width.div_ceil(64) as u64) {
        let cases: Vec<_> = kept.iter().map(|(case, _)| mutated(case, &mut random)).collect();
        let scores = subject.scores(&cases, random.u64(..))?;
        for (number, (case, score)) in cases.into_iter().zip(scores).enumerate() {
            if score.any > best.any {
                witness = case.clone();
            }
            best = best.join(score);
            let fitness = if number % 2 == 0 { score.any } else { score.clear.unwrap_or(0.0) };
            if fitness >= kept[number].1 {
                kept[number] = (case, fitness);
            }
        }
        // A case gives way to a fitter one with the same aim.
        let loser = random.usize(..POPULATION);
        let rival = (loser + 2 * random.usize(..POPULATION / 2)) % POPULATION;
        if kept[rival].1 > kept[loser].1 {
            kept[loser] = kept[rival].clone();
        }
    }
    Ok(Found { worst: best.any, witness, nearest_clear: best.clear })
}

/// Sizes at which a term stalls a sum, an exp leaves its range, or a number underflows.
fn hostile_value(random: &mut Rng) -> f64 {
    let size = match random.u8(..8) {
        0 => 0.0,
        1 => {
            f64::from(random.choice([8, 11, 14, 24, 126, 149]).unwrap_or(0))
                * std::f64::consts::LN_2
        }
        2 => libm::exp2(280.0 * random.f64() - 150.0),
        3 => libm::exp2(-28.0 * random.f64()),
        4 => libm::exp2(f64::from(random.i8(-4..24))),
        5 => 100.0 * random.f64(),
        _ => 4.0 * random.f64(),
    };
    if random.bool() { size } else { -size }
}

/// A level line, a ramp, a peak before a level line, or noise.
fn hostile(width: usize, random: &mut Rng) -> Case {
    let shape = random.u8(..4);
    let first = hostile_value(random);
    let other = hostile_value(random);
    let value = |i: usize| match shape {
        0 => first,
        1 => first + other * i as f64 / width as f64,
        2 if i == 0 => first,
        2 => first - other.abs(),
        _ => hostile_value(random),
    };
    Case { values: (0..width).map(value).collect(), choices: random.u64(..) }
}

fn mutated(case: &Case, random: &mut Rng) -> Case {
    let (mut case, width) = (case.clone(), case.values.len());
    let start = random.usize(..width);
    let span =
        [start..start + 1, start..width, 0..width][random.usize(..5).saturating_sub(2)].clone();
    let nudge = (2.0 * random.f64() - 1.0) * libm::exp2(-22.0 * random.f64());
    let fresh = hostile_value(random);
    let values = case.values[span].iter_mut();
    match random.u8(..8) {
        0 => return hostile(width, random),
        1 => case.choices = random.u64(..),
        2 => values.for_each(|value| *value = fresh),
        3 => values.for_each(|value| *value += fresh),
        4 => values.for_each(|value| *value += nudge),
        _ => values.for_each(|value| *value *= 1.0 + nudge),
    }
    case
}
