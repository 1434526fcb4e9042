//! What the launches of our own kernels share, on any device.

mod search;

use tileproof_bounds::Arithmetic;
use tileproof_device::program::{Owner, Role};
use tileproof_tensor::Format;

pub(crate) use self::search::{Search, Tunable};
pub use self::search::{Tuned, Tuning};
use crate::kernel::{
    CheckOptions, ExecuteOptions, Primitives, Program, Schedule, check, execute, time,
};
use crate::refusal::refuse;
use crate::{AuditOptions, InputError, LaunchReport, ReferenceOptions, Tensor};

/// The settings of a run. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Chooses the timing that is executed. A safe launch gives the same bits under every seed.
    pub seed: u64,
    /// The accuracy of exp, log and division that the bound assumes, and how much of it the run uses.
    pub primitives: Primitives,
    /// The settings of the check.
    pub check: CheckOptions,
    /// How the reference is computed.
    pub reference: ReferenceOptions,
}

impl RunOptions {
    /// Both devices take exp and log in f32.
    pub(crate) fn arithmetic(&self) -> Result<Arithmetic, InputError> {
        Arithmetic::new(Format::F32, self.primitives.exp_ulp, self.primitives.log_ulp)
            .map_err(refuse)
    }

    pub(crate) fn auditing(&self) -> AuditOptions {
        let (Primitives { exp_ulp, log_ulp, .. }, reference) =
            (self.primitives, self.reference.clone());
        AuditOptions { exp_ulp, log_ulp, reference, ..AuditOptions::default() }
    }

    /// The one output of a program.
    pub(crate) fn execute(
        &self,
        program: &Program,
        inputs: &[&Tensor],
    ) -> Result<Tensor, InputError> {
        let mut options = ExecuteOptions::default();
        (options.schedule, options.primitives) = (Schedule::Seed(self.seed), self.primitives);
        Ok(execute(program, inputs, &options).map_err(refuse)?.outputs.swap_remove(0))
    }
}

pub(crate) fn workspace_bytes(program: &Program) -> usize {
    let buffers = program.layout().buffers.iter();
    let scratch =
        buffers.filter(|buffer| (buffer.owner, buffer.role) == (Owner::Device, Role::Scratch));
    scratch.map(|buffer| buffer.bytes).sum()
}

/// Checks and times a launch. The report has no advice yet.
pub(crate) fn report(launch: &impl Tunable, options: &CheckOptions) -> LaunchReport {
    let (flags, strategy) = (launch.flags(), launch.strategy().to_owned());
    LaunchReport { flags, strategy, ..report_program(launch.subject(), launch.program(), options) }
}

/// The same for any program, which has no settings and no strategy.
pub(crate) fn report_program(
    subject: String,
    program: &Program,
    options: &CheckOptions,
) -> LaunchReport {
    let (check, timing) = rayon::join(|| check(program, options), || time(program).ok());
    LaunchReport {
        subject,
        flags: Vec::new(),
        strategy: String::new(),
        workspace_bytes: workspace_bytes(program),
        check,
        timing,
        advice: Vec::new(),
        target: program.target().clone(),
    }
}
