//! The bounds of the grouped matmul, on the value that enters the final cast: the Ascend kernel's
//! own activations, and simulated kernels for the `bounded` grade.

use tileproof_bounds::{Arithmetic, EpilogueBound, Scaled};
use tileproof_device::kernels::ascend::activation_probe;
use tileproof_device::machine::{Perturbation, Schedule};
use tileproof_device::program::Program;
use tileproof_reference::gmm::exact_value;
use tileproof_tensor::{Activation, Format, Tensor};

use super::sloppy::Sloppy;
use super::{Case, POPULATION, Score, Subject};
use crate::{Accuracy, Error, ON_ASCEND, ascend_bound, run};

pub fn subjects(accuracy: Accuracy) -> Result<Vec<Box<dyn Subject>>, Error> {
    let Accuracy { actual: ulp, assumed } = accuracy;
    let mut subjects: Vec<Box<dyn Subject>> = Vec::new();
    for activation in ON_ASCEND {
        let bound = ascend_bound(activation, true, assumed)?;
        let probe = activation_probe(activation, POPULATION)?;
        subjects.push(Box::new(Epilogue {
            activation,
            format: Format::F32,
            ulp,
            bound,
            probe: Some(probe),
        }));
    }
    for format in [Format::F32, Format::F16, Format::BF16] {
        for &activation in Activation::ALL {
            let bound = EpilogueBound::new(Arithmetic::new(format, assumed, assumed)?, activation);
            subjects.push(Box::new(Epilogue { activation, format, ulp, bound, probe: None }));
        }
    }
    Ok(subjects)
}

struct Epilogue {
    activation: Activation,
    format: Format,
    ulp: f64,
    bound: EpilogueBound,
    /// The Ascend kernel's activation, if that is the subject.
    probe: Option<Program>,
}

/// A case gives z, the sum and the token scale, since z is what must land in the right place.
fn factors(case: &Case) -> Scaled {
    let finite = |x: f64| if (x as f32).is_finite() { f64::from(x as f32) } else { 1.0 };
    let sum = f64::from((case.values[1] * 256.0) as i32);
    let token_scale = finite(case.values[2]);
    Scaled { sum, scale: finite(case.values[0] / (sum * token_scale)), token_scale }
}

impl Epilogue {
    /// For each case, the kernel's results. It has none if z overflows.
    fn results(&self, cases: &[Case], seed: u64) -> Result<Vec<Vec<f64>>, Error> {
        let Some(probe) = &self.probe else {
            let simulate = |case: &Case| {
                Sloppy::new(self.format, self.ulp, case.choices)
                    .epilogue(factors(case), self.activation)
            };
            return Ok(cases.iter().map(|case| simulate(case).into_iter().collect()).collect());
        };
        let scale =
            |Scaled { sum, scale, token_scale }| sum as f32 * scale as f32 * token_scale as f32;
        let z = Tensor::from(cases.iter().map(factors).map(scale).collect::<Vec<_>>());
        let mut results = vec![Vec::new(); cases.len()];
        for perturbation in [Perturbation::Up, Perturbation::Down, Perturbation::Random] {
            let outputs = run(probe, &z, (perturbation, self.ulp), Schedule::Seed(seed))?;
            for number in (0..cases.len()).filter(|&number| z.get(number).is_finite()) {
                results[number].push(outputs.get(number));
            }
        }
        Ok(results)
    }
}

impl Subject for Epilogue {
    fn name(&self) -> String {
        let kernel = if self.probe.is_some() { "Ascend" } else { "bounded" };
        format!("{kernel} {}, {}", self.activation, self.format)
    }

    fn width(&self) -> usize {
        3
    }

    fn scores(&self, cases: &[Case], seed: u64) -> Result<Vec<Score>, Error> {
        let score = |(case, results): (&Case, Vec<f64>)| {
            let scaled @ Scaled { sum, scale, token_scale } = factors(case);
            let y =
                exact_value(sum, scale as f32, token_scale as f32, self.activation, Format::F16)
                    .high;
            let gate = y / (sum * scale * token_scale);
            let is_clear = [y, gate, scale, token_scale, scale * token_scale]
                .iter()
                .all(|part| part.abs() > 256.0 * self.format.min_normal());
            let bound = self.bound.at(scaled);
            let scores =
                results.iter().map(|result| Score::new((result - y).abs(), bound, is_clear));
            scores.fold(Score::default(), Score::join)
        };
        Ok(cases.iter().zip(self.results(cases, seed)?).map(score).collect())
    }
}
