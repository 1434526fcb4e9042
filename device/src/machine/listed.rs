//! Runs a finished program, and hands each data instruction to an interpreter.

use super::runner::{Next, Runner, Source};
use super::{ExecuteError, Schedule, Witness};
use crate::program::target::Pipe;
use crate::program::{Cursor, Instruction, Layout, Op, Position, Program, Role, Value};

/// The most instructions that are run, or checked.
pub const MAX_RUN: u64 = 1_000_000_000;
/// The most elements that one instruction may read through a repeating view.
const MAX_REPEATED: usize = 1 << 26;

/// One reading of a program's data instructions.
pub trait Interpreter {
    /// What a register holds.
    type Scalar: Copy;
    /// What it holds before it is written.
    const UNSET: Self::Scalar;

    /// Carries out a data instruction whose operands match, are not empty and lie
    /// in their buffers. `registers[n]` is argument n, if that is a register. The result is used only
    /// if the destination is one.
    fn perform(
        &mut self,
        at: Position,
        instruction: &Instruction,
        registers: [Self::Scalar; 3],
    ) -> Self::Scalar;
}

/// Runs a program to its end. Returns whether a replay met its witness.
pub fn run<I: Interpreter>(
    program: &Program,
    schedule: Schedule,
    interpreter: &mut I,
) -> Result<bool, ExecuteError> {
    let layout = program.layout();
    if let Some(refusal) = layout.refusals.first() {
        return Err(ExecuteError::Illegal(refusal.to_string()));
    }
    if program.estimated_instructions() > MAX_RUN {
        return Err(too_long());
    }
    let cores = 0..layout.cores.len();
    let mut runner = Runner::new(Listed::new(program, Some(interpreter)), schedule);
    runner.run_until_stuck(cores.clone())?;
    let has_met = runner.settle_witness()?;
    runner.run_until_stuck(cores.clone())?;
    let is_stuck =
        |&core: &usize| !runner.is_idle(core) || runner.source.cursors[core].peek().is_some();
    match cores.into_iter().find(is_stuck) {
        Some(core) => Err(ExecuteError::Deadlock { core: layout.core_name(core) }),
        None => Ok(has_met),
    }
}

/// Whether some timing has both instructions of `witness` in flight at once. It needs no data.
pub fn reaches(program: &Program, witness: &Witness) -> bool {
    struct Nothing;
    impl Interpreter for Nothing {
        type Scalar = ();
        const UNSET: () = ();
        fn perform(&mut self, _: Position, _: &Instruction, _: [(); 3]) {}
    }
    let mut runner = Runner::new(Listed::<Nothing>::new(program, None), Schedule::Replay(*witness));
    runner.run_until_stuck(0..program.layout().cores.len()).is_ok()
        && runner.settle_witness() == Ok(true)
}

fn too_long() -> ExecuteError {
    ExecuteError::Setup(format!("the launch has over {MAX_RUN} instructions, which is the limit"))
}

struct Listed<'p, 'i, I> {
    layout: &'p Layout,
    cursors: Vec<Cursor<'p>>,
    /// With none, only the order of the instructions matters.
    interpreter: Option<&'i mut I>,
}

impl<'p, 'i, I> Listed<'p, 'i, I> {
    fn new(program: &'p Program, interpreter: Option<&'i mut I>) -> Self {
        let layout = program.layout();
        let cursors = (0..layout.cores.len()).map(|core| program.cursor(core)).collect();
        Self { layout, cursors, interpreter }
    }
}

impl<I: Interpreter> Source for Listed<'_, '_, I> {
    type Scalar = I::Scalar;
    const UNSET: I::Scalar = I::UNSET;

    fn layout(&self) -> &Layout {
        self.layout
    }

    #[inline]
    fn peek(&mut self, core: usize, _: bool) -> Next {
        self.cursors[core].peek().map_or(Next::Nothing, |next| Next::Instruction(next.pipe))
    }

    #[inline]
    fn take(&mut self, core: usize) -> Option<(u32, Instruction)> {
        let cursor = &mut self.cursors[core];
        let next = (cursor.index(), cursor.peek()?.clone());
        cursor.advance();
        Some(next)
    }

    fn starts_illegal_steps(&self) -> bool {
        self.interpreter.is_some()
    }

    #[inline]
    fn perform(
        &mut self,
        at: Position,
        instruction: &Instruction,
        registers: [I::Scalar; 3],
    ) -> Result<I::Scalar, ExecuteError> {
        let Some(interpreter) = &mut self.interpreter else { return Ok(I::UNSET) };
        if u64::from(at.index) >= MAX_RUN {
            return Err(too_long());
        }
        let Some(cause) = obstacle(self.layout, at.core, instruction) else {
            return Ok(interpreter.perform(at, instruction, registers));
        };
        let site = instruction.origin.site;
        let core = self.layout.core_name(at.core);
        let op = instruction.op.name();
        Err(ExecuteError::Illegal(format!("{site}: {core} cannot run its {op}: {cause}")))
    }
}

/// Why an instruction that is not a sync cannot be handed to an interpreter.
fn obstacle(layout: &Layout, core: usize, instruction: &Instruction) -> Option<&'static str> {
    let op = &instruction.op;
    if let Op::Illegal(cause) | Op::Unmodelled(cause) = op {
        return Some(cause);
    }
    if let Op::Halt(_) = op {
        return Some("what follows is not known");
    }
    if layout.kind(core).pipe(instruction.pipe).is_none() {
        return Some("this core has no such pipe");
    }
    if let Some(cause) = op.mismatch() {
        return Some(cause);
    }
    let writes_register = matches!(op, Op::Compute { to: Value::Register(_), .. });
    if writes_register && instruction.pipe != Pipe::Scalar {
        return Some("only the scalar pipe writes registers");
    }
    for region in op.regions() {
        let Some(buffer) = layout.buffers.get(region.buffer()) else {
            return Some("its region belongs to another program");
        };
        if region.is_empty() {
            return Some("it has no elements");
        } else if region.end() > buffer.bytes {
            return Some("its region leaves its buffer");
        } else if region.len() > buffer.bytes.max(MAX_REPEATED) {
            return Some("its region repeats too many elements");
        }
    }
    let is_read_only =
        op.destination().is_some_and(|to| layout.buffers[to.buffer()].role == Role::Input);
    is_read_only.then_some("it writes to an input")
}
