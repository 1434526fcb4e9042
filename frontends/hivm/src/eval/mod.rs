//! Evaluates one launch of a module, at any stage from Triton's output to the final one.
//!
//! Each core runs its function in program order, and waits only for the flags of other cores. That is
//! one legal timing, so it gives the values of every timing if the launch has no race.
//!
//! Any value may be unknown, because an argument was not supplied, or poison, because nothing wrote
//! it. Evaluation stops only where a branch or an address needs such a value.
//!
//! - [`lower`] records what each core dispatches as a [`Program`], for the checker.
//! - [`run`] computes the buffers' contents.
//! - [`compare`] runs two modules on the same seeded data.

mod assumptions;
mod causes;
mod compare;
mod core;
mod doubts;
mod formula;
mod kernel;
mod launch;
mod memory;
mod number;
mod ops;
mod outputs;
mod parameters;
mod record;
mod seeded;
mod view;
mod world;

use tileproof_device::machine::Poisoned;
use tileproof_device::program::{FlawKind, Layout, Program, RacingReads};
use tileproof_tensor::Tensor;

pub use self::assumptions::Assumptions;
use self::causes::Cause;
pub use self::compare::{
    Comparison, Difference, Outcome, Question, Side, compare, compare_with_source,
};
pub use self::kernel::{Kernel, MAX_BLOCKS};
pub use self::launch::{Bound, Launch, Number};
use self::memory::Unsupplied;
use self::number::State;
pub use self::parameters::{Parameter, ParameterKind};
pub use self::record::{MAX_INSTRUCTIONS, Note};
pub use self::world::{Effort, MAX_ELEMENTS, MAX_STEPS};
use self::world::{Mode, World};

/// A launch as the checker takes it. A core that could not be followed ends in a halt.
#[derive(Debug)]
pub struct Lowered {
    /// Its first buffers are the module's arguments.
    pub program: Program,
    /// What it rests on.
    pub assumptions: Assumptions,
    /// What would help a reader of a deadlock.
    pub notes: Vec<Note>,
    /// What keeps it from being called safe, though it was followed to its end.
    pub obstacles: Vec<String>,
    /// For each block.
    pub efforts: Vec<Effort>,
}

/// Follows the scalar code of a launch. Contents are computed only if that code needs them.
pub fn lower(launch: &Bound) -> Lowered {
    let record = |unsupplied| {
        let mut world = World::new(launch, Mode { unsupplied, records: true, ..Mode::default() });
        world.run();
        world
    };
    let mut world = record(None);
    if world.needs_contents {
        world = record(Some(launch.unsupplied.clone()));
    }
    world.into_lowered()
}

/// The buffers that undefined contents reach, or `None` if the launch cannot be followed.
pub fn trace_poison(launch: &Bound) -> Option<Vec<Poisoned>> {
    let world = World::computed(launch, launch.unsupplied.clone());
    world.stop.is_none().then(|| world.poisoned())
}

/// Whether nothing that is read outside a buffer reaches a buffer of the caller's, a branch or an address.
pub fn discards_stray_reads(launch: &Bound) -> bool {
    discards(launch, Mode { focus: Some(Cause::StrayRead), ..Mode::default() })
}

/// The same for these reads of the program that [`lower`] gave, which has this layout.
pub fn discards_racing_reads(launch: &Bound, reads: &RacingReads, layout: &Layout) -> bool {
    // It is recorded again, so that each instruction has the position that it had there.
    let racing = Some((reads, layout));
    discards(
        launch,
        Mode { focus: Some(Cause::RacingRead), records: true, racing, unsupplied: None },
    )
}

fn discards<'m>(launch: &'m Bound<'m>, mode: Mode<'m>) -> bool {
    let mut world =
        World::new(launch, Mode { unsupplied: Some(launch.unsupplied.clone()), ..mode });
    world.run();
    world.stop.is_none() && !launch.kernel.returns_values()
}

/// Why a launch did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Whole sentences.
    pub cause: String,
    /// The module is wrong for this launch. Otherwise something is missing, or not modelled.
    pub is_fault: bool,
}

/// What a launch left in the buffers that were asked for.
#[derive(Clone, Debug)]
pub struct Run {
    /// Flat, and in the order asked. The error is why there are none.
    pub buffers: Result<Vec<Tensor>, Failure>,
    /// The first flaw of each kind, as a sentence.
    pub flaws: Vec<(FlawKind, String)>,
    /// The undefined contents that reach the caller's buffers, each with its buffer's name.
    pub spoiled: Vec<(String, Poisoned)>,
    /// What the values rest on.
    pub assumptions: Assumptions,
}

/// Computes a launch. A buffer with no data starts as zeros, if the launch writes to it.
pub fn run(launch: &Bound, wanted: &[usize]) -> Run {
    let world = World::computed(launch, Unsupplied::Zeros);
    let open = |cause| Failure { cause, is_fault: false };
    if let Some(name) = world.inputs_without_data().first() {
        let cause = format!("The launch reads {name}, which has no data; add --data {name}=FILE.");
        let assumptions = Assumptions::default();
        return Run {
            buffers: Err(open(cause)),
            flaws: Vec::new(),
            spoiled: Vec::new(),
            assumptions,
        };
    }
    let buffer = |&position: &usize| {
        let (elem, lanes) = world.contents(position).map_err(open)?;
        if let Some(lane) = lanes.iter().find(|lane| lane.mark.state == State::Unknown) {
            let name = &launch.kernel.parameters[position].name;
            return Err(open(world.causes.need(name, lane.mark)));
        }
        Ok(elem.tensor(lanes.iter().map(|lane| lane.bits)))
    };
    let named = |found: Poisoned| (world.buffer_name(found.buffer).to_owned(), found);
    Run {
        buffers: world.stop.clone().map_or_else(|| wanted.iter().map(buffer).collect(), Err),
        flaws: world.flaws.clone().into_iter().collect(),
        spoiled: world.poisoned().into_iter().map(named).collect(),
        assumptions: world.assumptions(wanted),
    }
}
