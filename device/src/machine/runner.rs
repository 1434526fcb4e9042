//! Takes the instructions of a launch through one legal timing, by the rules that open [`crate::program`].

use std::collections::VecDeque;

use super::ExecuteError;
use super::schedule::{Move, Schedule, Turns, Witness};
use crate::program::target::{PIPES, Pipe};
use crate::program::{Flag, Instruction, Layout, Op, Origin, Position, Value};

/// Dispatch runs further ahead than this only when nothing else can move.
const LOOKAHEAD: usize = 4096;

/// What a core would dispatch next.
pub enum Next {
    /// An instruction for this pipe.
    Instruction(Pipe),
    /// None yet, but its scalar code has moved on.
    Later,
    /// None, at least until another core moves.
    Nothing,
}

/// Where instructions come from, and what carries them out: a finished program, or a front end as it runs.
pub trait Source {
    /// What a register holds.
    type Scalar: Copy;
    /// What it holds before it is written.
    const UNSET: Self::Scalar;

    /// It may gain buffers and flags.
    fn layout(&self) -> &Layout;

    /// The core's scalar pipe is idle. `is_idle` says that all of its pipes are.
    fn peek(&mut self, core: usize, is_idle: bool) -> Next;

    /// The instruction that was peeked at, with its index.
    fn take(&mut self, core: usize) -> Option<(u32, Instruction)>;

    /// Otherwise an illegal or unmodelled step holds its pipe for good.
    fn starts_illegal_steps(&self) -> bool {
        true
    }

    /// Gives effect to an instruction that is no sync, and returns the value of a register that it writes.
    fn perform(
        &mut self,
        at: Position,
        instruction: &Instruction,
        registers: [Self::Scalar; 3],
    ) -> Result<Self::Scalar, ExecuteError>;
}

struct Dispatched<S> {
    index: u32,
    instruction: Instruction,
    registers: [S; 3],
}

struct PipeState<S> {
    queue: VecDeque<Dispatched<S>>,
    /// Started and unfinished, oldest first.
    flight: VecDeque<Dispatched<S>>,
    is_serial: bool,
    capacity: usize,
}

impl<S> PipeState<S> {
    fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.flight.is_empty()
    }
}

struct CoreState<S> {
    pipes: [PipeState<S>; PIPES],
    /// Instructions in all pipes.
    pending: usize,
    registers: Vec<S>,
}

/// By position among the flag's setters and waiters.
struct Counts {
    sets: Vec<u64>,
    waits: Vec<u64>,
}

pub struct Runner<S: Source> {
    pub source: S,
    cores: Vec<CoreState<S::Scalar>>,
    /// For each flag that has been used, and those before it.
    flags: Vec<Counts>,
    turns: Turns,
    /// Cores that may have a move.
    awake: Vec<usize>,
    /// These two stay in flight.
    held: Option<Witness>,
}

impl<S: Source> Runner<S> {
    pub fn new(source: S, schedule: Schedule) -> Self {
        let layout = source.layout();
        let held = if let Schedule::Replay(witness) = schedule { Some(witness) } else { None };
        let core = |core| {
            let kind = layout.kind(core);
            let pipe = |n: usize| PipeState {
                queue: VecDeque::new(),
                flight: VecDeque::new(),
                is_serial: kind.is_serial(Pipe::ALL[n]),
                capacity: if held.is_some() { usize::MAX } else { kind.queue(Pipe::ALL[n]) },
            };
            CoreState { pipes: std::array::from_fn(pipe), pending: 0, registers: Vec::new() }
        };
        Self {
            cores: (0..layout.cores.len()).map(core).collect(),
            flags: Vec::new(),
            turns: Turns::new(schedule, layout.target.spec()),
            awake: Vec::new(),
            held,
            source,
        }
    }

    /// Whether all that a core has dispatched has finished.
    pub fn is_idle(&self, core: usize) -> bool {
        self.cores[core].pending == 0
    }

    /// Frees the queues of a core that has ended.
    pub fn release(&mut self, core: usize) {
        for pipe in &mut self.cores[core].pipes {
            pipe.queue = VecDeque::new();
            pipe.flight = VecDeque::new();
        }
    }

    /// That of the first instruction of a core that has not started.
    pub fn first_queued(&self, core: usize) -> Option<Origin> {
        let heads = self.cores[core].pipes.iter().filter_map(|pipe| pipe.queue.front());
        heads.min_by_key(|head| head.index).map(|head| head.instruction.origin)
    }

    /// Moves these cores, and any that they wake. Returns whether one could move.
    pub fn run_until_stuck(
        &mut self,
        cores: impl Iterator<Item = usize>,
    ) -> Result<bool, ExecuteError> {
        self.awake = cores.collect();
        let mut has_moved = false;
        while !self.awake.is_empty() {
            let core = self.awake[self.turns.choose(self.awake.len())];
            for _ in 0..self.turns.begin() {
                if !self.step(core)? {
                    self.awake.retain(|&other| other != core);
                    break;
                }
                has_moved = true;
            }
        }
        Ok(has_moved)
    }

    /// Lets go of the held instructions. If both are in flight, finishes them in order.
    pub fn settle_witness(&mut self) -> Result<bool, ExecuteError> {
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
        Pipe::ALL.iter().zip(&self.cores.get(at.core)?.pipes).find_map(|(&pipe, own)| {
            Some((pipe, own.flight.iter().position(|flying| flying.index == at.index)?))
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
        let CoreState { pipes, pending, registers } = &mut self.cores[core];
        if !pipes[Pipe::Scalar as usize].is_idle() {
            return false;
        }
        let pipe = match self.source.peek(core, *pending == 0) {
            Next::Instruction(pipe) => pipe,
            Next::Later => return true,
            Next::Nothing => return false,
        };
        // The scalar pipe takes what has no pipe of its own here, and finds it illegal.
        let exists = self.source.layout().kind(core).pipe(pipe).is_some();
        let own = &mut pipes[if exists { pipe } else { Pipe::Scalar } as usize];
        if own.queue.len() >= own.capacity {
            return false;
        }
        let Some((index, instruction)) = self.source.take(core) else { return false };
        let read = |value: &Value| match value {
            Value::Register(register) => *registers.get(register.number()).unwrap_or(&S::UNSET),
            _ => S::UNSET,
        };
        let registers = match &instruction.op {
            Op::Compute { arguments, .. } => arguments.each_ref().map(read),
            _ => [S::UNSET; 3],
        };
        own.queue.push_back(Dispatched { index, instruction, registers });
        *pending += 1;
        true
    }

    fn start(&mut self, core: usize, pipe: Pipe) -> Result<bool, ExecuteError> {
        let pipes = &self.cores[core].pipes;
        let own = &pipes[pipe as usize];
        let Some(next) = own.queue.front().filter(|_| !own.is_serial || own.flight.is_empty())
        else {
            return Ok(false);
        };
        let (is_ready, is_instant) = match next.instruction.op {
            Op::Drain => (own.flight.is_empty(), true),
            Op::Join(joined) => (joined.iter().all(|other| pipes[other as usize].is_idle()), true),
            Op::Wait(flag) => (self.take_token(core, flag)?, true),
            Op::Illegal(_) | Op::Unmodelled(_) | Op::Halt(_) => {
                (self.source.starts_illegal_steps(), false)
            }
            _ => (true, false),
        };
        if is_ready {
            let CoreState { pipes, pending, .. } = &mut self.cores[core];
            let own = &mut pipes[pipe as usize];
            own.flight.extend(own.queue.pop_front().filter(|_| !is_instant));
            *pending -= usize::from(is_instant);
        }
        Ok(is_ready)
    }

    #[inline]
    fn count_new_flags(&mut self) {
        let new = self.source.layout().flags[self.flags.len()..].iter();
        self.flags.extend(new.map(|flag| Counts {
            sets: vec![0; flag.setters.len()],
            waits: vec![0; flag.waiters.len()],
        }));
    }

    fn take_token(&mut self, core: usize, flag: Flag) -> Result<bool, ExecuteError> {
        self.count_new_flags();
        let spec = self.source.layout().flags.get(flag.index());
        let Some(waiter) = spec.and_then(|spec| spec.waiters.binary_search(&core).ok()) else {
            return self.no_party(core);
        };
        let Counts { sets, waits } = &mut self.flags[flag.index()];
        let is_set = sets.iter().all(|&sets| sets > waits[waiter]);
        waits[waiter] += u64::from(is_set);
        Ok(is_set)
    }

    fn no_party<T>(&self, core: usize) -> Result<T, ExecuteError> {
        let core = self.source.layout().core_name(core);
        Err(ExecuteError::Illegal(format!("{core} uses a flag that it is no party to")))
    }

    fn finish_any(&mut self, core: usize, pipe: Pipe) -> Result<bool, ExecuteError> {
        let flight = &self.cores[core].pipes[pipe as usize].flight;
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
            &state.pipes[pipe as usize].flight.remove(slot)
        else {
            return Ok(());
        };
        state.pending -= 1;
        if let Op::Set(flag) = instruction.op {
            return self.give_token(core, flag);
        }
        let at = Position { core, index: *index };
        let result = self.source.perform(at, instruction, *registers)?;
        if let Op::Compute { to: Value::Register(register), .. } = instruction.op {
            let len = state.registers.len().max(register.number() + 1);
            state.registers.resize(len, S::UNSET);
            state.registers[register.number()] = result;
        }
        Ok(())
    }

    fn give_token(&mut self, core: usize, flag: Flag) -> Result<(), ExecuteError> {
        self.count_new_flags();
        let spec = self.source.layout().flags.get(flag.index());
        let Some((spec, Ok(setter))) = spec.map(|spec| (spec, spec.setters.binary_search(&core)))
        else {
            return self.no_party(core);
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
