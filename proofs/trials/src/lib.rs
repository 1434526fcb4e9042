//! Trials of the error bounds against the device model and the references.
//!
//! The theorems are about a model of each kernel. These trials run the kernels themselves, so they
//! show a hypothesis that the device model does not meet, or a step that a theorem leaves out.

pub mod search;
pub mod sweep;

use std::process::ExitCode;

use tileproof_bounds::{Arithmetic, EpilogueBound};
use tileproof_device::machine::{ExecuteOptions, Perturbation, Primitives, Schedule, execute};
use tileproof_device::program::Program;
use tileproof_tensor::{Activation, Format, Tensor};

/// A trial could not be set up.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The largest error of exp, log and division, in ULP. A trial should fail if they are worse than
/// assumed.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// What the kernels have.
    pub actual: f64,
    /// What the bounds are told.
    pub assumed: f64,
}

impl Default for Accuracy {
    fn default() -> Self {
        let ulp = Primitives::default().exp_ulp;
        Self { actual: ulp, assumed: ulp }
    }
}

/// The activations that the Ascend kernel has.
const ON_ASCEND: [Activation; 5] = [
    Activation::None,
    Activation::Relu,
    Activation::Silu,
    Activation::FastGelu,
    Activation::GeluTanh,
];

/// The output of a program whose exp, log and division are within `ulp`.
fn run(
    program: &Program,
    input: &Tensor,
    (perturbation, ulp): (Perturbation, f64),
    schedule: Schedule,
) -> Result<Tensor, Error> {
    let mut options = ExecuteOptions::default();
    let mut primitives = Primitives::default();
    primitives.perturbation = perturbation;
    [primitives.exp_ulp, primitives.log_ulp, primitives.div_ulp] = [ulp; 3];
    options.primitives = primitives;
    options.schedule = schedule;
    Ok(execute(program, &[input], &options)?.outputs.swap_remove(0))
}

fn ascend_bound(activation: Activation, has_token: bool, ulp: f64) -> Result<EpilogueBound, Error> {
    let arithmetic = Arithmetic::new(Format::F32, ulp, ulp)?;
    Ok(EpilogueBound::on_ascend(arithmetic, ulp, activation, has_token)?)
}

/// 0 if every bound held, 1 if one did not, and 2 if the trial could not run.
pub fn exit_code(all_hold: Result<bool, Error>) -> ExitCode {
    let status = all_hold.inspect_err(|error| eprintln!("error: {error}"));
    ExitCode::from(status.map_or(2, |all_hold| u8::from(!all_hold)))
}
