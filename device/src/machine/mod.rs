//! The one engine under every front end: it moves real bytes through memories, rounds at every operation, and
//! follows what is unknown or undefined.
//!
//! An instruction takes effect at the moment it finishes, and a [`Schedule`] chooses those moments
//! among all that the program allows. The bits are the same on every host.

mod arithmetic;
mod causes;
mod elements;
mod instructions;
mod listed;
mod memories;
mod operations;
mod output;
mod routines;
pub(crate) mod runner;
mod schedule;
mod store;
mod sums;

use tileproof_tensor::{Shape, Tensor};

pub use self::arithmetic::{Arithmetic, Doubts, Perturbation, Primitives, fold_in_pairs};
pub use self::causes::{Causes, DOUBT, OVERFLOW};
pub use self::elements::Elements;
use self::instructions::Loaded;
pub use self::listed::{Interpreter, MAX_RUN, reaches, run};
pub use self::memories::{MAX_ADDRESS, Memories, Poisoned, Request};
pub use self::operations::Results;
pub use self::output::Output;
pub use self::routines::{Machine, MachineOptions, Racing, RacingReads};
pub use self::schedule::{Schedule, Witness};
pub use self::store::{Generator, Initial};
use crate::program::{Layout, Program, Role};

/// The most bytes of device memory that are executed.
const MAX_BYTES: usize = 2 << 30;

/// The settings of an execution. Start from the default and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExecuteOptions {
    /// Which of the program's timings to follow.
    pub schedule: Schedule,
    /// How exp, log and division err.
    pub primitives: Primitives,
}

/// What a launch left in device memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Execution {
    /// The outputs, in the order they were declared.
    pub outputs: Vec<Tensor>,
    /// How many of their elements were never written, or depend on memory that was not.
    pub poisoned: usize,
    /// Under [`Schedule::Replay`]: both instructions of the witness were in flight at once.
    #[doc(hidden)]
    pub met_witness: bool,
}

/// Why a program did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExecuteError {
    /// The inputs or settings do not suit the program, or it is too large.
    #[error("{0}")]
    Setup(String),
    /// The launch, or one instruction, cannot be carried out.
    #[error("{0}")]
    Illegal(String),
    /// No core can go on.
    #[error("deadlock: {core} cannot finish; check the program to see who waits for whom")]
    #[non_exhaustive]
    Deadlock {
        /// The name of one core that is stuck.
        core: String,
    },
}

/// Runs a program on its inputs, given in the order they were declared.
///
/// # Errors
/// If the inputs do not match, the program hangs, an instruction leaves its buffer, the buffers
/// take more than 2 GiB, or there are over 10⁹ instructions.
pub fn execute(
    program: &Program,
    inputs: &[&Tensor],
    options: &ExecuteOptions,
) -> Result<Execution, ExecuteError> {
    let layout = program.layout();
    check_size(layout, true)?;
    check_inputs(layout, inputs)?;
    options.primitives.check().map_err(ExecuteError::Setup)?;
    let seed = options.schedule.seed();
    let machine = MachineOptions { primitives: options.primitives, seed, ..Default::default() };
    let mut loaded = Loaded::new(layout, Some(inputs), machine);
    let met_witness = run(program, options.schedule, &mut loaded)?;
    let poisoned = loaded.undefined_elements();
    // Marks can take several times the room of their bytes, but not so much.
    let outputs = loaded.outputs().filter(|_| loaded.held() <= 64 * MAX_BYTES);
    let outputs = outputs
        .ok_or_else(|| ExecuteError::Setup("the host has no room for the buffers".to_owned()))?;
    Ok(Execution { outputs, poisoned, met_witness })
}

/// Follows poison to the outputs through one timing, with no data. `None` if the program cannot be run to its
/// end, or is too large.
pub fn trace_poison(program: &Program) -> Option<Vec<Poisoned>> {
    check_size(program.layout(), false).ok()?;
    let mut loaded = Loaded::new(program.layout(), None, MachineOptions::default());
    run(program, Schedule::InOrder, &mut loaded).ok()?;
    (!loaded.is_spent() && loaded.held() <= 64 * MAX_BYTES).then(|| loaded.poisoned())
}

/// Whether the host can hold the program's memories, or with no data, its writable buffers.
pub fn check_size(layout: &Layout, has_data: bool) -> Result<(), ExecuteError> {
    if layout.is_recorded {
        return Err(ExecuteError::Setup("only its front end can run this program".to_owned()));
    }
    if let Some(shortfall) = layout.shortfall() {
        return Err(ExecuteError::Illegal(shortfall.to_string()));
    }
    let peaks = layout.peak_bytes().into_iter().map(|(_, bytes)| bytes);
    let highest = peaks.max().filter(|_| has_data).unwrap_or(0);
    let held = layout.buffers.iter().filter(|buffer| has_data || buffer.role != Role::Input);
    let all = held.map(|buffer| buffer.bytes).fold(0, usize::saturating_add);
    match highest.max(all) {
        ..=MAX_BYTES => Ok(()),
        bytes => Err(ExecuteError::Setup(format!(
            "the buffers take {bytes} bytes, and at most {MAX_BYTES} are executed; a larger launch \
             can only be checked"
        ))),
    }
}

fn check_inputs(layout: &Layout, inputs: &[&Tensor]) -> Result<(), ExecuteError> {
    let supplied = || layout.buffers.iter().filter(|buffer| buffer.role.is_supplied());
    if supplied().count() != inputs.len() {
        let wanted = supplied().count();
        let given = inputs.len();
        return Err(ExecuteError::Setup(format!("the program has {wanted} inputs, not {given}")));
    }
    let mut pairs = supplied().zip(inputs);
    match pairs
        .find(|(buffer, input)| (buffer.dtype, &*buffer.shape) != (input.dtype(), input.shape()))
    {
        None => Ok(()),
        Some((buffer, input)) => Err(ExecuteError::Setup(format!(
            "input `{}` must be {} {}, not {} {}",
            buffer.name,
            buffer.dtype,
            Shape(&buffer.shape),
            input.dtype(),
            Shape(input.shape())
        ))),
    }
}
