//! Takes a program through one legal timing, and hands each data instruction to an interpreter.

use std::collections::VecDeque;

use super::ExecuteError;
use super::schedule::{Move, Schedule, Turns, Witness};
use crate::program::target::{PIPES, Pipe};
use crate::program::{Cursor, Flag, Instruction, Layout, Op, Position, Program, Role, Value};

/// Dispatch runs further ahead than this only when nothing else can move.
const LOOKAHEAD: usize = 4096;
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
    if let Some(refusal) = program.layout().refusals.first() {
        return Err(ExecuteError::Illegal(refusal.clone()));
    }
    if program.estimated_instructions() > MAX_RUN {
        return Err(too_long());
    }
    let mut runner = Runner::new(program, schedule, interpreter);
    runner.run_until_stuck()?;
    let has_met = runner.settle_witness()?;
    runner.run_until_stuck()?;
    match runner.cores.iter().position(|core| core.pending > 0 || core.cursor.peek().is_some()) {
        Some(core) => Err(ExecuteError::Deadlock { core: program.layout().core_name(core) }),
        None => Ok(has_met),
    }
}

fn too_long() -> ExecuteError {
    ExecuteError::Setup(format!("the launch has over {MAX_RUN} instructions, which is the limit"))
}

/// Whether a replay meets its witness, whatever the data instructions do.
pub(super) fn meets(program: &Program, witness: Witness) -> bool {
    struct Nothing;
    impl Interpreter for Nothing {
        type Scalar = ();
        const UNSET: () = ();
        fn perform(&mut self, _: Position, _: &Instruction, _: [(); 3]) {}
    }
    let mut nothing = Nothing;
    let mut runner = Runner::new(program, Schedule::Replay(witness), &mut nothing);
    runner.checks_operands = false;
    runner.run_until_stuck().is_ok() && runner.settle_witness() == Ok(true)
}

struct Dispatched<S> {
    index: u32,
    instruction: Instruction,
    registers: [S; 3],
}

struct Lane<S> {
    queue: VecDeque<Dispatched<S>>,
    /// Started and unfinished, oldest first.
    flight: VecDeque<Dispatched<S>>,
    is_serial: bool,
    capacity: usize,
}

impl<S> Lane<S> {
    fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.flight.is_empty()
    }
}

struct CoreState<'p, S> {
    cursor: Cursor<'p>,
    lanes: [Lane<S>; PIPES],
    /// Instructions in all lanes.
    pending: usize,
    registers: Vec<S>,
}

/// By position among the flag's setters and waiters.
struct Counts {
    sets: Vec<u64>,
    waits: Vec<u64>,
}

struct Runner<'p, 'i, I: Interpreter> {
    layout: &'p Layout,
    interpreter: &'i mut I,
    cores: Vec<CoreState<'p, I::Scalar>>,
    flags: Vec<Counts>,
    turns: Turns,
    /// Cores that may have a move.
    awake: Vec<usize>,
    /// These two stay in flight.
    held: Option<Witness>,
    checks_operands: bool,
}

impl<'p, 'i, I: Interpreter> Runner<'p, 'i, I> {
    fn new(program: &'p Program, schedule: Schedule, interpreter: &'i mut I) -> Self {
        let layout = program.layout();
        let held = if let Schedule::Replay(witness) = schedule { Some(witness) } else { None };
        let core = |core| {
            let kind = layout.kind(core);
            let lane = |n: usize| Lane {
                queue: VecDeque::new(),
                flight: VecDeque::new(),
                is_serial: kind.is_serial(Pipe::ALL[n]),
                capacity: if held.is_some() { usize::MAX } else { kind.queue(Pipe::ALL[n]) },
            };
            let lanes = std::array::from_fn(lane);
            CoreState { cursor: program.cursor(core), lanes, pending: 0, registers: Vec::new() }
        };
        let flags = layout.flags.iter().map(|flag| Counts {
            sets: vec![0; flag.setters.len()],
            waits: vec![0; flag.waiters.len()],
        });
        Self {
            layout,
            interpreter,
            cores: (0..layout.cores.len()).map(core).collect(),
            flags: flags.collect(),
            turns: Turns::new(schedule, layout.target.spec()),
            awake: Vec::new(),
            held,
            checks_operands: true,
        }
    }

    fn run_until_stuck(&mut self) -> Result<(), ExecuteError> {
        self.awake = (0..self.cores.len()).collect();
        while !self.awake.is_empty() {
            let core = self.awake[self.turns.choose(self.awake.len())];
            for _ in 0..self.turns.begin() {
                if !self.step(core)? {
                    self.awake.retain(|&other| other != core);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Lets go of the held instructions. If both are in flight, finishes them in order.
    fn settle_witness(&mut self) -> Result<bool, ExecuteError> {
        let Some(Witness(pair)) = self.held.take() else { return Ok(false) };
        if pair[0] == pair[1] || pair.iter().any(|&at| self.find_in_flight(at).is_none()) {
            return Ok(false);
        }
        for at in pair {
            if let Some((pipe, slot)) = self.find_in_flight(at) {
                self.finish(at.core, pipe, slot)?;
            }
        }
        Ok(true)
    }

    fn find_in_flight(&self, at: Position) -> Option<(Pipe, usize)> {
        Pipe::ALL.iter().zip(&self.cores.get(at.core)?.lanes).find_map(|(&pipe, lane)| {
            Some((pipe, lane.flight.iter().position(|flying| flying.index == at.index)?))
        })
    }

    fn step(&mut self, core: usize) -> Result<bool, ExecuteError> {
        for rank in 0..self.turns.moves.len() {
            let has_moved = match self.turns.moves[rank] {
                Move::Finish(pipe) => self.finish_any(core, pipe)?,
                Move::Start(pipe) => self.start(core, pipe)?,
                Move::Dispatch => self.cores[core].pending < LOOKAHEAD && self.dispatch(core),
            };
            if has_moved {
                return Ok(true);
            }
        }
        Ok(self.dispatch(core))
    }

    fn dispatch(&mut self, core: usize) -> bool {
        let CoreState { cursor, lanes, pending, registers } = &mut self.cores[core];
        let Some(instruction) = cursor.peek().filter(|_| lanes[Pipe::Scalar as usize].is_idle())
        else {
            return false;
        };
        // The scalar pipe takes what has no pipe of its own here, and finds it illegal.
        let exists = self.layout.kind(core).pipe(instruction.pipe).is_some();
        let lane = &mut lanes[if exists { instruction.pipe } else { Pipe::Scalar } as usize];
        if lane.queue.len() >= lane.capacity {
            return false;
        }
        let read = |value: &Value| match value {
            Value::Register(register) => *registers.get(register.number()).unwrap_or(&I::UNSET),
            _ => I::UNSET,
        };
        let registers = match &instruction.op {
            Op::Compute { arguments, .. } => arguments.each_ref().map(read),
            _ => [I::UNSET; 3],
        };
        let (index, instruction) = (cursor.index(), instruction.clone());
        lane.queue.push_back(Dispatched { index, instruction, registers });
        *pending += 1;
        cursor.advance();
        true
    }

    fn start(&mut self, core: usize, pipe: Pipe) -> Result<bool, ExecuteError> {
        let lanes = &self.cores[core].lanes;
        let lane = &lanes[pipe as usize];
        let Some(next) = lane.queue.front().filter(|_| !lane.is_serial || lane.flight.is_empty())
        else {
            return Ok(false);
        };
        let (is_ready, is_instant) = match next.instruction.op {
            Op::Drain => (lane.flight.is_empty(), true),
            Op::Join(pipes) => (pipes.iter().all(|other| lanes[other as usize].is_idle()), true),
            Op::Wait(flag) => (self.take_token(core, flag)?, true),
            Op::Illegal(_) | Op::Unmodelled(_) | Op::Halt(_) => (self.checks_operands, false),
            _ => (true, false),
        };
        if is_ready {
            let CoreState { lanes, pending, .. } = &mut self.cores[core];
            let lane = &mut lanes[pipe as usize];
            lane.flight.extend(lane.queue.pop_front().filter(|_| !is_instant));
            *pending -= usize::from(is_instant);
        }
        Ok(is_ready)
    }

    fn take_token(&mut self, core: usize, flag: Flag) -> Result<bool, ExecuteError> {
        let spec = self.layout.flags.get(flag.index());
        let Some(waiter) = spec.and_then(|spec| spec.waiters.binary_search(&core).ok()) else {
            return self.stranger(core);
        };
        let Counts { sets, waits } = &mut self.flags[flag.index()];
        let is_set = sets.iter().all(|&sets| sets > waits[waiter]);
        waits[waiter] += u64::from(is_set);
        Ok(is_set)
    }

    fn stranger<T>(&self, core: usize) -> Result<T, ExecuteError> {
        let core = self.layout.core_name(core);
        Err(ExecuteError::Illegal(format!("{core} uses a flag that it is no party to")))
    }

    fn finish_any(&mut self, core: usize, pipe: Pipe) -> Result<bool, ExecuteError> {
        let flight = &self.cores[core].lanes[pipe as usize].flight;
        if flight.is_empty() {
            return Ok(false);
        }
        let can_finish = |&slot: &usize| {
            let Dispatched { index, instruction, .. } = &flight[slot];
            let at = Position { core, index: *index };
            (slot == 0 || !matches!(instruction.op, Op::Set(_)))
                && !self.held.is_some_and(|Witness(pair)| pair.contains(&at))
        };
        let first = self.turns.choose(flight.len());
        match (first..flight.len()).chain(0..first).find(can_finish) {
            Some(slot) => self.finish(core, pipe, slot).map(|()| true),
            None => Ok(false),
        }
    }

    fn finish(&mut self, core: usize, pipe: Pipe, slot: usize) -> Result<(), ExecuteError> {
        let state = &mut self.cores[core];
        let Some(Dispatched { index, instruction, registers }) =
            &state.lanes[pipe as usize].flight.remove(slot)
        else {
            return Ok(());
        };
        state.pending -= 1;
        if u64::from(*index) >= MAX_RUN {
            return Err(too_long());
        }
        if let Op::Set(flag) = instruction.op {
            return self.give_token(core, flag);
        }
        if !self.checks_operands {
            return Ok(());
        }
        if let Some(cause) = obstacle(self.layout, core, instruction) {
            let (site, core) = (instruction.origin.site, self.layout.core_name(core));
            let op = instruction.op.name();
            return Err(ExecuteError::Illegal(format!(
                "{site}: {core} cannot run its {op}: {cause}"
            )));
        }
        let at = Position { core, index: *index };
        let result = self.interpreter.perform(at, instruction, *registers);
        if let Op::Compute { to: Value::Register(register), .. } = instruction.op {
            let len = state.registers.len().max(register.number() + 1);
            state.registers.resize(len, I::UNSET);
            state.registers[register.number()] = result;
        }
        Ok(())
    }

    fn give_token(&mut self, core: usize, flag: Flag) -> Result<(), ExecuteError> {
        let spec = self.layout.flags.get(flag.index());
        let Some((spec, Ok(setter))) = spec.map(|spec| (spec, spec.setters.binary_search(&core)))
        else {
            return self.stranger(core);
        };
        let sets = &mut self.flags[flag.index()].sets;
        sets[setter] += 1;
        if sets.iter().all(|&other| other >= sets[setter]) {
            self.awake.retain(|core| spec.waiters.binary_search(core).is_err());
            self.awake.extend(&spec.waiters);
        }
        Ok(())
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
