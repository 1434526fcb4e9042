//! The bounds of logcumsumexp: the MLU launches themselves, and simulated kernels for the grades.

use tileproof_bounds::{Arithmetic, Depth, LaunchBound, ScanBound, ScanOrder, measure_depths};
use tileproof_device::kernels::mlu::{self, Settings, Variant};
use tileproof_device::machine::{Perturbation, Schedule};
use tileproof_device::program::Program;
use tileproof_reference::lcse;
use tileproof_tensor::{Format, Scan, Tensor};

use super::sloppy::Sloppy;
use super::{Case, POPULATION, Score, Subject};
use crate::{Accuracy, Error, run};

pub fn subjects(accuracy: Accuracy) -> Result<Vec<Box<dyn Subject>>, Error> {
    let Accuracy { actual: ulp, assumed } = accuracy;
    let mut subjects: Vec<Box<dyn Subject>> = Vec::new();
    for (variant, format, lengths) in [
        (Variant::Stable, Format::F32, &[2, 16, 256, 4096][..]),
        (Variant::Paper, Format::F32, &[2, 16, 256, 4096]),
        (Variant::Stable, Format::F16, &[16]),
        (Variant::Paper, Format::F16, &[16]),
    ] {
        for &len in lengths {
            subjects.push(Box::new(Launch::new(variant, format, len, accuracy)?));
        }
    }
    for (order, format, len) in [
        (ScanOrder::Tree, Format::F32, 2),
        (ScanOrder::Tree, Format::F32, 256),
        (ScanOrder::Serial, Format::F32, 256),
        (ScanOrder::Tree, Format::F16, 16),
        (ScanOrder::Tree, Format::BF16, 16),
    ] {
        let bound = ScanBound::new(&Arithmetic::new(format, assumed, assumed)?, order, len);
        for is_rescaled in [false, true] {
            subjects.push(Box::new(Grade { order, format, len, ulp, is_rescaled, bound }));
        }
    }
    Ok(subjects)
}

/// The cases as the rows of an f64 tensor, and their exact scans.
fn lines(cases: &[Case], input: impl Fn(f64) -> f64) -> Result<[Tensor; 2], Error> {
    let values: Vec<_> = cases.iter().flat_map(|case| &case.values).map(|&x| input(x)).collect();
    let inputs = Tensor::new(&[cases.len(), values.len() / cases.len()], values)?;
    let exact = lcse::logcumsumexp(&inputs, Scan::along(1), &Default::default(), None)?;
    Ok([inputs, exact])
}

struct Launch {
    variant: Variant,
    format: Format,
    len: usize,
    ulp: f64,
    program: Program,
    depths: Vec<Depth>,
    bound: LaunchBound,
    /// The numbers of `format` for which the bound is claimed.
    range: [f64; 2],
}

impl Launch {
    fn new(
        variant: Variant,
        format: Format,
        len: usize,
        accuracy: Accuracy,
    ) -> Result<Self, Error> {
        let Accuracy { actual: ulp, assumed } = accuracy;
        let mut settings = Settings::default();
        settings.variant = variant;
        let shape = [POPULATION, len];
        let program = mlu::logcumsumexp(&shape, format.dtype(), Scan::along(1), &settings)?.program;
        let depths = measure_depths(&program)?;
        let bound =
            LaunchBound::new(variant, format, Arithmetic::new(Format::F32, assumed, assumed)?);
        let deepest = depths.iter().copied().fold(Depth::default(), Depth::join);
        let range = bound.input_range(deepest, len).ok_or("the launch has no range")?;
        let range = range.map(|end| {
            let end = end.clamp(-format.max_finite(), format.max_finite());
            (end / format.ulp(end)).trunc() * format.ulp(end)
        });
        Ok(Self { variant, format, len, ulp, program, depths, bound, range })
    }

    /// The error is the least that explains `output` before the final rounding.
    fn score(&self, position: usize, y: f64, output: f64) -> Score {
        if !y.is_finite() {
            return Score::new(if output == y { 0.0 } else { 1.0 }, 0.0, false);
        }
        let bound = self.bound.at(self.depths[position], position % self.len + 1, y);
        let is_inward = (y - output) * output < 0.0;
        let half_step =
            self.format.ulp(if is_inward { output.abs().next_down() } else { output }) / 2.0;
        let error = (output - y).abs() - half_step;
        Score::new(if error < 0.0 { 0.0 } else { error }, bound, half_step < bound / 10.0)
    }
}

impl Subject for Launch {
    fn name(&self) -> String {
        format!("MLU {}, {}, lines of {}", self.variant, self.format, self.len)
    }

    fn width(&self) -> usize {
        self.len
    }

    fn scores(&self, cases: &[Case], seed: u64) -> Result<Vec<Score>, Error> {
        let [low, high] = self.range;
        let input = |x: f64| match x {
            ..-1e38 => f64::NEG_INFINITY,
            _ => self.format.round(x.clamp(low, high)),
        };
        let [inputs, exact] = lines(cases, input)?;
        let inputs = inputs.to_dtype(self.format.dtype())?;
        let mut scores = vec![Score::default(); cases.len()];
        for perturbation in [Perturbation::Up, Perturbation::Down, Perturbation::Random] {
            let outputs =
                run(&self.program, &inputs, (perturbation, self.ulp), Schedule::Seed(seed))?;
            for position in 0..outputs.len() {
                let line = &mut scores[position / self.len];
                *line = line.join(self.score(position, exact.get(position), outputs.get(position)));
            }
        }
        Ok(scores)
    }
}

/// The last result of a line, by the deepest tree that the grade admits.
struct Grade {
    order: ScanOrder,
    format: Format,
    len: usize,
    ulp: f64,
    is_rescaled: bool,
    bound: ScanBound,
}

impl Subject for Grade {
    fn name(&self) -> String {
        let merge = if self.is_rescaled { "rescaled sums" } else { "log-add-exp" };
        let grade = format!("{:?}", self.order).to_lowercase();
        format!("{grade} by {merge}, {}, {} terms", self.format, self.len)
    }

    fn width(&self) -> usize {
        self.len
    }

    fn scores(&self, cases: &[Case], _: u64) -> Result<Vec<Score>, Error> {
        // No gap overflows, and rescaled sums in f16 are covered only while no exp underflows.
        let is_narrow = self.is_rescaled && self.format == Format::F16;
        let most = if is_narrow { 4.75 } else { self.format.max_finite() / 2.0 };
        let [inputs, exact] = lines(cases, |x| self.format.round(x.clamp(-most, most)))?;
        let rows = inputs.values::<f64>().ok_or("not f64")?.chunks(self.len);
        let score = |(row, (terms, case)): (usize, (&[f64], &Case))| {
            let y = exact.get((row + 1) * self.len - 1);
            let height = self.order.depth(self.len) - 1;
            let mut kernel = Sloppy::new(self.format, self.ulp, case.choices);
            let error = (kernel.log_sum_exp(terms, height, self.is_rescaled) - y).abs();
            Score::new(error, self.bound.at(y), true)
        };
        Ok(rows.zip(cases).enumerate().map(score).collect())
    }
}
