//! What the launches of our own kernels share, on any device.

mod search;

use tileproof_bounds::Arithmetic;
use tileproof_check::CheckOptions;
use tileproof_device::machine::{ExecuteOptions, Primitives, Schedule, execute};
use tileproof_device::program::{Owner, Program, Role};
use tileproof_device::timing::time;
use tileproof_report::check;
use tileproof_tensor::Format;

pub(crate) use self::search::{Search, Tunable};
pub use self::search::{Tuned, Tuning};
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
        let mut options = AuditOptions::default();
        options.exp_ulp = self.primitives.exp_ulp;
        options.log_ulp = self.primitives.log_ulp;
        options.reference = self.reference.clone();
        options
    }

    /// The one output of a program.
    pub(crate) fn execute(
        &self,
        program: &Program,
        inputs: &[&Tensor],
    ) -> Result<Tensor, InputError> {
        let mut options = ExecuteOptions::default();
        options.schedule = Schedule::Seed(self.seed);
        options.primitives = self.primitives;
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
    let mut report = report_program(launch.subject(), launch.program(), options);
    report.flags = launch.flags();
    report.strategy = launch.strategy().to_owned();
    report
}

/// The same for any program, which has no settings and no strategy.
pub(crate) fn report_program(
    subject: String,
    program: &Program,
    options: &CheckOptions,
) -> LaunchReport {
    let (check, timing) = rayon::join(|| check(program, options), || time(program).ok());
    let mut report = LaunchReport::new(subject, program.target().clone(), check, timing);
    report.workspace_bytes = workspace_bytes(program);
    report
}

/// [Checks](crate::kernel::check) a program, and returns the report as one HTML page that is headed
/// by `name`.
///
/// The page has the verdict, the pipe timeline and the memory plan, with each finding drawn on them.
/// It has no scripts and loads nothing. Any program gets one, and its size does not grow with the
/// program's.
///
/// ```
/// use tileproof::DType;
/// use tileproof::kernel::{Builder, CheckOptions, Launch, Memory, check_to_html};
/// use tileproof::mlu::Device;
///
/// let mut builder = Builder::new(&Device::Mlu370X4.target(), Launch::block(1))?;
/// let x = builder.input("x", DType::F32, &[256]);
/// let core = builder.cores()[0];
/// let tile = builder.alloc(core, Memory::Nram, "tile", DType::F32, &[256]);
/// builder.stream(core).copy_async(tile, x);
/// builder.stream(core).fill(tile, 0.0);
///
/// let page = check_to_html("my kernel", &builder.build(), &CheckOptions::default());
/// assert!(page.contains("FAULTY") && page.contains("missing order"));
/// # Ok::<(), tileproof::kernel::LaunchError>(())
/// ```
#[must_use]
pub fn check_to_html(name: &str, program: &Program, options: &CheckOptions) -> String {
    let subject = format!("{name}, on {}", program.target().name());
    report_program(subject, program, options).part(program).alone(None)
}
