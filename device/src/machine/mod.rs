//! The executor: moves real bytes through memories of the real size, and rounds at every operation.
//!
//! An instruction takes effect at the moment it finishes, and a [`Schedule`] chooses those moments
//! among all that the program allows. The bits are the same on every host.

mod arithmetic;
pub mod cells;
mod poison;
mod product;
mod runner;
mod schedule;
mod values;

use tileproof_tensor::{Shape, Tensor};

pub use self::arithmetic::{Perturbation, Primitives};
pub use self::poison::{PoisonKind, Poisoned, trace_poison};
pub use self::runner::{Interpreter, MAX_RUN, run};
pub use self::schedule::{Schedule, Witness};
use self::{poison::Poison, values::Values};
use crate::program::{Instruction, Layout, Position, Program, Role};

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
    let values = Values::new(layout, inputs, options.primitives, options.schedule.seed());
    let mut machine = Machine { values, poison: Poison::new(layout) };
    let met_witness = run(program, options.schedule, &mut machine)?;
    let poisoned = machine.poison.results().iter().map(|found| found.elements).sum();
    Ok(Execution { outputs: machine.values.outputs(), poisoned, met_witness })
}

/// Whether some timing has both instructions of `witness` in flight at once. It needs no data.
pub fn reaches(program: &Program, witness: &Witness) -> bool {
    runner::meets(program, *witness)
}

/// Whether the host can hold the program's memories, or with no data, its writable buffers.
pub fn check_size(layout: &Layout, has_data: bool) -> Result<(), ExecuteError> {
    if layout.has_calls {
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
        let (wanted, given) = (supplied().count(), inputs.len());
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

struct Machine<'p> {
    values: Values<'p>,
    poison: Poison<'p>,
}

impl Interpreter for Machine<'_> {
    type Scalar = (f64, u8);
    const UNSET: Self::Scalar = (f64::NAN, Poison::UNSET);

    fn perform(
        &mut self,
        _: Position,
        instruction: &Instruction,
        registers: [Self::Scalar; 3],
    ) -> Self::Scalar {
        let value = self.values.perform(&instruction.op, registers.map(|(value, _)| value));
        let (marks, chooser) = (registers.map(|(_, mark)| mark), self.values.chooser());
        (value, self.poison.spread(&instruction.op, marks, Some(chooser)))
    }
}
