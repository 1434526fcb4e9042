//! HIVM as a front end: evaluates the scalar code of one launch, at any stage from Triton's output to the final one.
//!
//! Each op on buffers becomes a routine for the [session](tileproof_device::session), which records it and computes
//! its values. Before memory is planned, tensors live in buffers with no address, and each op takes effect at once.
//!
//! Any value may be unknown, because an argument was not supplied, or poison, because nothing wrote
//! it. Evaluation stops only where a branch or an address needs such a value.
//!
//! - [`lower`] gives the [`Program`], to be checked and timed.
//! - [`run`] computes the buffers' contents.
//! - [`compare`] runs two modules on the same seeded data.

mod compare;
mod core;
mod device;
mod evaluation;
mod host;
mod kernel;
mod launch;
mod ops;
mod parameters;
mod run;
mod seeded;
mod source_lines;
mod spelling;

use tileproof_device::machine::{Poisoned, Racing};
use tileproof_device::program::{Assumption, Cause, Limit, Obstacle, Program};
use tileproof_device::session::{Effort, Usage};

pub use self::compare::{
    Comparison, Data, Difference, Failure, Gap, Outcome, Question, Side, compare,
    compare_with_source,
};
use self::evaluation::{Evaluation, Mode};
pub use self::host::Host;
pub use self::kernel::{Kernel, MAX_BLOCKS};
pub use self::launch::{Bound, Launch, Number, Progress};
pub use self::parameters::{Parameter, ParameterKind};
pub use self::run::{Run, run, run_apart};
pub use self::seeded::Spread;
pub use self::source_lines::SourceLines;

const PRODUCTS: &str = "mmadL1 and unit flags are modelled from the vendor's library. A cube core's wait \
    needs a set from each of its vector cores.";

/// A launch as the checker takes it.
#[derive(Debug)]
pub struct Lowered {
    /// Its first buffers are the module's arguments. A core that could not be followed ends in a halt.
    pub program: Program,
    /// For each block.
    pub efforts: Vec<Effort>,
    /// For each argument that is a buffer.
    pub usage: Vec<Usage>,
    /// It stopped at the limit on instructions.
    pub is_too_long: bool,
}

/// Follows the scalar code of a launch. Contents are computed only if that code needs them.
pub fn lower(launch: &Bound) -> Lowered {
    let record = |unsupplied| {
        let mut mode = Mode { unsupplied, ..Mode::default() };
        mode.session.records = true;
        Evaluation::of(launch, mode)
    };
    let mut evaluation = record(None);
    if evaluation.shared.needs_contents {
        evaluation = record(Some(launch.unsupplied.clone()));
    }
    let mut assumptions = evaluation.assumptions(&[]);
    assumptions.extend(launch.kernel.has_products.then_some(Assumption::Contract(PRODUCTS)));
    let mut session = evaluation.session;
    session.layout.assumptions = assumptions;
    session
        .layout
        .obstacles
        .extend(launch.shortfall().map(|part| (None, Obstacle::PartOfLaunch(part))));
    Lowered {
        efforts: session.efforts(),
        usage: session.usage_of_arguments().to_vec(),
        is_too_long: matches!(session.check_limits(), Err(Limit::Instructions(_))),
        program: session.finish(),
    }
}

/// The buffers that undefined contents reach, or `None` if the launch cannot be followed.
pub fn trace_poison(launch: &Bound) -> Option<Vec<Poisoned>> {
    let mut session = Evaluation::of(launch, Mode::computing(launch.unsupplied.clone())).session;
    session.stopped().is_none().then(|| session.poisoned())
}

/// Whether nothing that is read outside a buffer reaches a buffer of the caller's, a branch or an address.
pub fn discards_reads_outside(launch: &Bound) -> bool {
    discards(launch, Cause::ReadOutside, Racing::default())
}

/// The same for these reads of the program that [`lower`] gave.
pub fn discards_racing_reads(launch: &Bound, racing: Racing) -> bool {
    discards(launch, Cause::RacingRead, racing)
}

fn discards(launch: &Bound, cause: Cause, racing: Racing) -> bool {
    let mut mode = Mode::computing(launch.unsupplied.clone());
    // What is interpreted has positions only if it is recorded.
    mode.session.records = cause == Cause::RacingRead && !launch.kernel.is_planned();
    mode.session.machine.focus = Some(cause);
    mode.session.machine.racing = racing;
    Evaluation::of(launch, mode).session.stopped().is_none() && !launch.kernel.returns_values()
}
