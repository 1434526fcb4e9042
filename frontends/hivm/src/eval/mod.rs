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
mod evaluation;
mod kernel;
mod launch;
mod ops;
mod parameters;
mod seeded;
mod spelling;

use tileproof_device::machine::{Poisoned, Racing, Schedule};
use tileproof_device::program::{
    Assumption, Cause, Flaw, Halt, Limit, Mark, Obstacle, Program, Site, State, View,
};
use tileproof_device::session::{Effort, Stopped};
use tileproof_tensor::Tensor;

pub use self::compare::{
    Comparison, Data, Difference, Failure, Gap, Outcome, Question, Side, compare,
    compare_with_source,
};
use self::evaluation::{Evaluation, Mode};
pub use self::kernel::{Kernel, MAX_BLOCKS};
pub use self::launch::{Bound, Launch, Number};
pub use self::parameters::{Parameter, ParameterKind};
pub use self::seeded::Spread;
use self::seeded::Unsupplied;

/// The most bytes of one buffer that a run returns.
const MAX_SAVED: usize = 1 << 28;

const PRODUCTS: &str = "mmadL1 and unit flags are modelled from the vendor's library. A cube core's wait \
    needs a set from each of its vector cores.";

/// A launch as the checker takes it.
#[derive(Debug)]
pub struct Lowered {
    /// Its first buffers are the module's arguments. A core that could not be followed ends in a halt.
    pub program: Program,
    /// For each block.
    pub efforts: Vec<Effort>,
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
    assumptions
        .extend(launch.kernel.has_op("hivm.hir.mmadL1").then_some(Assumption::Contract(PRODUCTS)));
    let mut session = evaluation.session;
    session.layout.assumptions = assumptions;
    session
        .layout
        .obstacles
        .extend(launch.shortfall().map(|part| (None, Obstacle::PartOfLaunch(part))));
    Lowered { efforts: session.efforts().to_vec(), program: session.finish() }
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

/// What a launch left in the buffers that were asked for.
#[derive(Clone, Debug)]
pub struct Run {
    /// Flat, and in the order asked. The error is why there are none.
    pub buffers: Result<Vec<Tensor>, Stopped>,
    /// The first flaw of each kind.
    pub flaws: Vec<(Site, Flaw)>,
    /// The undefined contents that reach the caller's buffers.
    pub spoiled: Vec<Poisoned>,
    /// What the values rest on.
    pub assumptions: Vec<Assumption>,
}

/// Computes a launch under a timing. A buffer with no data is seeded if the launch says so, and otherwise starts as
/// zeros, if the launch writes to it.
pub fn run(launch: &Bound, wanted: &[usize], schedule: Schedule) -> Run {
    let is_seeded = matches!(launch.unsupplied, Unsupplied::Seeded(_));
    let mut mode =
        Mode::computing(if is_seeded { launch.unsupplied.clone() } else { Unsupplied::Zeros });
    mode.session.schedule = schedule;
    let mut evaluation = Evaluation::of(launch, mode);
    let open = |halt| Stopped { site: None, halt };
    let lacking = evaluation.user_buffers().find(|&(at, _, usage)| {
        launch.given[at].data.is_none() && usage.read_up_to > 0 && usage.written_up_to == 0
    });
    if let Some((_, input, _)) = lacking.filter(|_| !is_seeded) {
        let buffers = Err(open(Obstacle::NoData(input.name.clone()).into()));
        return Run { buffers, flaws: Vec::new(), spoiled: Vec::new(), assumptions: Vec::new() };
    }
    let buffers = match evaluation.session.stopped().cloned() {
        Some(stopped) => Err(stopped),
        None => wanted.iter().map(|&at| contents(&mut evaluation, at).map_err(open)).collect(),
    };
    Run {
        buffers,
        flaws: evaluation.session.flaws().cloned().collect(),
        spoiled: evaluation.session.poisoned(),
        assumptions: evaluation.assumptions(wanted),
    }
}

/// The elements of an argument: all of them if its size is known, and otherwise as far as it was written.
fn contents(
    Evaluation { shared, session }: &mut Evaluation,
    position: usize,
) -> Result<Tensor, Halt> {
    let parameter = &shared.launch.kernel.parameters[position];
    let (Some(buffer), Some(ty)) = (&shared.arguments[position], parameter.element_type()) else {
        return Err(Obstacle::Unmodelled(format!("The type of {}", parameter.name)).into());
    };
    let bytes = buffer.bytes.unwrap_or(session.usage(buffer).written_up_to);
    if bytes > MAX_SAVED {
        return Err(Limit::Saved(MAX_SAVED as u64).into());
    }
    let len = bytes * 8 / ty.width() as usize;
    let elements =
        session.machine.memories.read(&View::dense(buffer.clone(), ty, &[len as i64]), Mark::KNOWN);
    let mut marks = elements.iter(len).map(|element| element.mark);
    if let Some(mark) = marks.find(|mark| mark.state() == State::Unknown) {
        let cause = session.machine.causes.of(mark).clone();
        return Err(Obstacle::Needs { what: parameter.name.clone(), cause }.into());
    }
    Ok(ty.tensor(elements.iter(len).map(|element| element.bits)))
}
