//! Scans that are hard to round: cancellation, near-ties, extremes and masks.

use arbitrary::{Arbitrary, Result, Unstructured};
use fastrand::Rng;
use tileproof::{Scan, Tensor};
use tileproof_tensor::{Format, Lines};

use super::rounded_tensor;

const MAX_ELEMENTS: usize = 700;

/// A valid input of logcumsumexp.
#[derive(Clone, Debug)]
pub struct ScanCase {
    pub(super) input: Tensor,
    pub(super) scan: Scan,
    pub(super) format: Format,
    pub(super) lines: Lines,
    /// Drives whatever else a property chooses.
    pub(super) seed: u64,
}

impl<'a> Arbitrary<'a> for ScanCase {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let format = *source.choose(&[Format::F32, Format::F16, Format::BF16, Format::F64])?;
        let rank = *source.choose(&[1, 1, 2, 2, 2, 3, 4, 0])?;
        let dim = source.int_in_range(0..=rank.max(1) - 1)?;
        let mut shape = vec![1; rank];
        for axis in (0..rank).map(|offset| (dim + offset) % rank) {
            let room = MAX_ELEMENTS / shape.iter().product::<usize>().max(1);
            let longest = *source.choose(&[3, 20, 20, 140, MAX_ELEMENTS])?;
            let shortest = usize::from(!source.ratio(1, 40)?);
            shape[axis] = source.int_in_range(shortest..=longest.min(room))?;
        }
        let from_end = if source.arbitrary()? { rank.max(1) as isize } else { 0 };
        let scan = Scan::along(dim as isize - from_end)
            .reverse(source.arbitrary()?)
            .exclusive(source.arbitrary()?);
        let lines = Lines::new(&shape, scan).map_err(|_| arbitrary::Error::IncorrectFormat)?;

        let seed = source.arbitrary()?;
        let mut random = Rng::with_seed(seed);
        let mut values = vec![0.0; lines.count * lines.len];
        for line in 0..lines.count {
            for (step, x) in hostile_line(&mut random, format, lines.len).into_iter().enumerate() {
                values[lines.position(line, step)] = x;
            }
        }
        // The fuzzer also gets to set values directly.
        for _ in 0..source.int_in_range(0..=3)?.min(values.len()) {
            let position = source.choose_index(values.len())?;
            values[position] = if source.arbitrary()? {
                source.arbitrary::<f32>()?.into()
            } else {
                source.arbitrary()?
            };
        }
        Ok(Self {
            input: rounded_tensor(format, &shape, values.into_iter()),
            scan,
            format,
            lines,
            seed,
        })
    }
}

fn pick(random: &mut Rng, choices: &[f64]) -> f64 {
    choices[random.usize(..choices.len())]
}

pub(super) fn hostile_line(random: &mut Rng, format: Format, len: usize) -> Vec<f64> {
    let spread = pick(random, &[0.0, 1e-30, 1e-6, 1.0, 1.0, 8.0, 40.0, 700.0, 1e6, 1e30]);
    let mut line: Vec<f64> = (0..len).map(|_| spread * (2.0 * random.f64() - 1.0)).collect();
    match random.u8(..8) {
        0 | 1 => to_log_softmax(&mut line),
        2 => {
            let slope = pick(random, &[1e-7, 0.01, 0.7, 50.0, 650.0, -0.3]);
            let ramp = |step: usize| slope * (step as f64 - len as f64 / 2.0);
            line.iter_mut().enumerate().for_each(|(step, x)| *x += ramp(step));
        }
        3 => {
            // A maximum at or near zero, and the rest around where exp underflows.
            let depth = pick(random, &[17.0, 92.0, 103.0, 600.0, 709.0, 745.0, 800.0]);
            line.iter_mut().for_each(|x| *x = 8.0 * (random.f64() - 0.5) - depth);
            line[random.usize(..len.min(3))] = pick(random, &[0.0, -0.0, -1e-40, 5e-324, -1e-310]);
        }
        4 => aim_at(&mut line, format, 0.0),
        5 => {
            let near =
                format.round(pick(random, &[1e-3, 0.3, 1.0, -2.0, 17.0]) * (1.0 + random.f64()));
            aim_at(&mut line, format, near + format.ulp(near) / 2.0);
        }
        6 => {
            let offset = pick(random, &[1e3, -1e3, format.max_finite(), -format.max_finite()]);
            line.iter_mut().for_each(|x| *x += offset);
        }
        _ => {}
    }
    let masked = pick(random, &[0.0, 0.0, 0.0, 0.1, 0.9]);
    let mask = pick(random, &[f64::NEG_INFINITY, -format.max_finite(), -1e4]);
    line.iter_mut().filter(|_| random.f64() < masked).for_each(|x| *x = mask);
    if random.u8(..12) == 0 {
        line[random.usize(..len)] = pick(random, &[f64::INFINITY, f64::NAN, -f64::NAN, -0.0]);
    }
    line
}

fn to_log_softmax(line: &mut [f64]) {
    line.iter().copied().reduce(f64::max).into_iter().for_each(|max| {
        let others = line.iter().filter(|&&x| x < max).map(|x| libm::exp(x - max)).sum::<f64>();
        let ties = line.iter().filter(|&&x| x == max).count() as f64 - 1.0;
        let total = libm::log1p(others + ties);
        line.iter_mut().for_each(|x| *x = (*x - max) - total);
    });
}

/// Makes the results close in on `target`: each late term takes almost all that is left.
fn aim_at(line: &mut [f64], format: Format, target: f64) {
    let mut left = 1.0_f64;
    let bulk = line.len().saturating_sub(6).max(1);
    for (step, x) in line.iter_mut().enumerate() {
        let share = if step < bulk { 0.7 / bulk as f64 } else { left.max(1e-17) };
        let ideal = target + libm::log(share);
        *x = format.round(ideal - format.ulp(ideal) / 2.0);
        left -= libm::exp(*x - target);
    }
}
