//! Evaluates one launch of a module, at any stage from tensors to the final one.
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
mod compare;
mod core;
mod formula;
mod kernel;
mod launch;
mod memory;
mod number;
mod ops;
mod record;
mod view;
mod world;

use tileproof_device::machine::Poisoned;
use tileproof_device::program::Program;
use tileproof_tensor::Tensor;

pub use self::assumptions::Assumptions;
pub use self::compare::{Comparison, Difference, Outcome, compare};
pub use self::kernel::{Kernel, MAX_BLOCKS, Parameter, ParameterKind};
pub use self::launch::{Bound, Launch, Number};
use self::memory::Unsupplied;
use self::number::State;
pub use self::record::{MAX_INSTRUCTIONS, Note};
use self::world::World;
pub use self::world::{MAX_ELEMENTS, MAX_STEPS};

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
}

/// Follows the scalar code of a launch. Contents are computed only if that code needs them.
pub fn lower(launch: &Bound) -> Lowered {
    let mut world = World::new(launch, None, true);
    world.run();
    if world.needs_contents {
        world = World::new(launch, Some(launch.unsupplied), true);
        world.run();
    }
    world.into_lowered()
}

/// The buffers that uninitialised contents reach, or `None` if the launch cannot be followed.
pub fn trace_poison(launch: &Bound) -> Option<Vec<Poisoned>> {
    let mut world = World::new(launch, Some(launch.unsupplied), false);
    world.run();
    world.failure().is_none().then(|| world.poisoned())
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
    /// Flat, and in the order asked.
    pub buffers: Vec<Tensor>,
    /// A sentence for each buffer that was certainly written from uninitialised memory.
    pub spoiled: Vec<String>,
    /// What the values rest on.
    pub assumptions: Assumptions,
}

/// Computes a launch. A buffer with no data starts as zeros, if the launch writes to it.
pub fn run(launch: &Bound, wanted: &[usize]) -> Result<Run, Failure> {
    let mut world = World::new(launch, Some(Unsupplied::Zeros), false);
    world.run();
    let open = |cause| Failure { cause, is_fault: false };
    if let Some(name) = world.inputs_without_data().first() {
        let cause = format!("The launch reads {name}, which has no data; add --data {name}=FILE.");
        return Err(open(cause));
    }
    world.failure().map_or(Ok(()), Err)?;
    let mut buffers = Vec::new();
    for &position in wanted {
        let (elem, lanes) = world.contents(position, 0).map_err(open)?;
        if let Some(lane) = lanes.iter().find(|lane| lane.mark.state == State::Unknown) {
            let name = &launch.kernel.parameters[position].name;
            return Err(open(world.sources.need(name, lane.mark)));
        }
        buffers.push(elem.tensor(lanes.iter().map(|lane| lane.bits)));
    }
    let describe = |found: Poisoned| {
        let (Poisoned { source, written, first, .. }, name) =
            (&found, world.buffer_name(found.buffer));
        format!(
            "Uninitialised contents of {source} reach {written} elements of {name}, from {first}."
        )
    };
    let spoiled = world.poisoned().into_iter().map(describe).collect();
    Ok(Run { buffers, spoiled, assumptions: world.assumptions(wanted) })
}
