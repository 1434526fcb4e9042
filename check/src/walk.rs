//! Takes every instruction as early as it can go, and gives each the clock that holds at its start.

use std::collections::VecDeque;

use tileproof_device::machine::MAX_RUN;
use tileproof_device::program::target::{PIPES, Pipe};
use tileproof_device::program::{
    Cursor, Flag, Halt, Instruction, Layout, Op, Origin, Position, Program,
};
use tileproof_tensor::interrupt;

use super::accesses::{Accesses, Start};
use super::clock::{Clock, SCALAR_STORES};
use super::fault::{Blocked, Blocker, Fault, Faults, Variety};
use super::flags::FlagState;
use super::{Objection, Obstacle, Sync, legality};

const SCALAR: usize = Pipe::Scalar as usize;
/// A core that has queued this many more instructions lets the others catch up.
const LOOKAHEAD: usize = 4096;
/// The host may interrupt a walk after every so many instructions.
const POLLED: u64 = 1 << 10;
/// Only for so many cores of a deadlock is an unused set sought, among all flags.
const EXPLAINED: usize = 256;

pub struct Walked {
    pub instructions: u64,
    /// Every instruction was walked.
    pub has_ended: bool,
    /// All timings pair sets with waits as this walk did.
    pub is_determinate: bool,
}

pub fn walk(program: &Program, accesses: &mut Accesses, faults: &mut Faults) -> Walked {
    let layout = program.layout();
    let cores = layout.cores.len();
    let mut shared = Shared {
        layout,
        flags: layout.flags.iter().map(|spec| FlagState::new(layout, spec)).collect(),
        ready: (0..cores).collect(),
        is_ready: vec![true; cores],
        parked: VecDeque::new(),
        budget: if program.estimated_instructions() > MAX_RUN { 0 } else { MAX_RUN },
        has_halted: false,
        accesses,
        faults,
    };
    let mut walkers: Vec<_> = (0..cores).map(|core| Walker::new(program, core)).collect();
    shared.run(&mut walkers);
    if !shared.has_halted && !walkers.iter().all(Walker::has_ended) {
        let blocked = walkers.iter().flat_map(|walker| walker.blocked(&shared, &walkers)).collect();
        shared.faults.add(Fault::Deadlock(blocked));
        // A full queue never counts as order, so look for races beyond it.
        walkers.iter_mut().for_each(|walker| walker.pipes.capacities = [usize::MAX; PIPES]);
        (0..cores).for_each(|core| shared.wake(core));
        shared.run(&mut walkers);
    }
    let has_ended = walkers.iter().all(Walker::has_ended);
    Walked {
        instructions: walkers.iter().map(|walker| u64::from(walker.cursor.index())).sum(),
        has_ended,
        is_determinate: shared.close_flags(program, has_ended),
    }
}

/// What the walkers of all cores share.
struct Shared<'p, 'a, 'c> {
    layout: &'p Layout,
    flags: Vec<FlagState<'p>>,
    /// Cores that may be able to go on.
    ready: VecDeque<usize>,
    /// For each core, whether it is among them.
    is_ready: Vec<bool>,
    /// Cores that could dispatch further ahead, which they do only when none is ready.
    parked: VecDeque<usize>,
    /// How many more instructions may be dispatched.
    budget: u64,
    /// Some core stopped at an obstacle, so being stuck shows nothing.
    has_halted: bool,
    accesses: &'a mut Accesses<'c>,
    faults: &'a mut Faults,
}

impl Shared<'_, '_, '_> {
    fn run(&mut self, walkers: &mut [Walker]) {
        loop {
            if let Some(core) = self.ready.pop_front() {
                self.is_ready[core] = false;
                walkers[core].run(self, LOOKAHEAD);
            } else if let Some(core) = self.parked.pop_front() {
                let most_queued = walkers[core].pipes.queued + LOOKAHEAD;
                walkers[core].run(self, most_queued);
            } else {
                return;
            }
        }
    }

    fn wake(&mut self, core: usize) {
        if !std::mem::replace(&mut self.is_ready[core], true) {
            self.ready.push_back(core);
        }
    }

    fn halt(&mut self, obstacle: Obstacle) {
        self.has_halted = true;
        self.faults.obstacle(obstacle);
    }

    /// A front end could not follow a core past this instruction.
    fn stop(&mut self, at: Position, origin: &Origin, halt: &Halt) {
        if let Halt::Obstacle(obstacle) = halt {
            return self.halt(Obstacle::FrontEnd(Some(origin.site), obstacle.clone()));
        }
        self.has_halted = true;
        self.faults.add_once(
            origin,
            Variety::Alone,
            Fault::Instruction(at, Objection::Halt(halt.clone())),
        );
    }

    /// Of this flag, or else of another between the same two pipes: one that was never waited for.
    fn unused_set(&self, flag: Flag) -> Option<(Flag, Position)> {
        let wanted = &self.layout.flags[flag.index()];
        let is_alike = |other: &Flag| {
            let spec = &self.layout.flags[other.index()];
            wanted.pipes[0].len() == 1
                && (&spec.pipes, &spec.waiters) == (&wanted.pipes, &wanted.waiters)
        };
        let mut flags = [flag].into_iter().chain(self.layout.flag_ids().filter(is_alike));
        flags.find_map(|other| match self.flags[other.index()].leak(other)? {
            Fault::FlagLeak { last_set, waits, .. } if other == flag || waits == 0 => {
                Some((other, last_set))
            }
            _ => None,
        })
    }

    /// Reports leaks, and returns whether every flag pairs alike under all timings.
    fn close_flags(&mut self, program: &Program, has_ended: bool) -> bool {
        for (flag, state) in self.layout.flag_ids().zip(&self.flags) {
            if let Some(leak) = state.leak(flag).filter(|_| has_ended) {
                self.faults.add(leak);
            }
            if let Some(pair) = state.unranked {
                self.faults.obstacle(unranked(program, flag, pair));
                // Its depth was judged by numbering the sets and waits, which is now in doubt.
                self.faults.retain(
                    |fault| !matches!(fault, Fault::FlagDepth { flag: of, .. } if *of == flag),
                );
            }
        }
        self.flags.iter().all(|state| state.unranked.is_none())
    }
}

fn unranked(program: &Program, flag: Flag, pair: [Position; 2]) -> Obstacle {
    let instructions = program.fetch(pair);
    let sync = |at| {
        let Instruction { pipe, op, origin } = instructions.get(&at)?;
        Some(Sync { op: op.name(), pipe: *pipe, site: origin.site })
    };
    let [Some(first), Some(second)] = pair.map(sync) else { return Obstacle::UnsteadyLoop };
    let core = program.layout().core_name(pair[0].core);
    Obstacle::Unranked {
        core,
        flag: program.layout().flags[flag.index()].name.clone(),
        pair: [first, second],
    }
}

struct Walker<'p> {
    cursor: Cursor<'p>,
    pipes: Pipes,
}

struct Queued {
    index: u32,
    instruction: Instruction,
    /// The scalar pipe's clock when it was dispatched.
    dispatched: Clock,
}

struct Pipes {
    core: usize,
    /// What is known when each pipe's next instruction starts. The scalar pipe's is that of dispatch.
    clocks: [Clock; PIPES],
    /// Each is empty, or has a wait at its head that cannot yet pass.
    queues: [VecDeque<Queued>; PIPES],
    capacities: [usize; PIPES],
    is_serial: [bool; PIPES],
    /// Instructions in all queues, and the one being taken from them.
    queued: usize,
}

impl<'p> Walker<'p> {
    fn new(program: &'p Program, core: usize) -> Self {
        let layout = program.layout();
        let kind = layout.kind(core);
        let zero = Clock::zero(layout.cluster(layout.cores[core].cluster()));
        let pipes = Pipes {
            core,
            clocks: std::array::from_fn(|_| zero.clone()),
            queues: Default::default(),
            capacities: std::array::from_fn(|pipe| kind.queue(Pipe::ALL[pipe])),
            is_serial: std::array::from_fn(|pipe| kind.is_serial(Pipe::ALL[pipe])),
            queued: 0,
        };
        Self { cursor: program.cursor(core), pipes }
    }

    fn has_ended(&self) -> bool {
        self.cursor.peek().is_none() && self.pipes.queued == 0
    }

    fn run(&mut self, shared: &mut Shared, most_queued: usize) {
        self.pipes.drain_queues(shared);
        while let Some(instruction) = self.cursor.peek() {
            if self.pipes.queued >= most_queued {
                shared.parked.retain(|&core| core != self.pipes.core);
                return shared.parked.push_back(self.pipes.core);
            }
            if shared.budget == 0 {
                return shared.halt(Obstacle::TooLong(MAX_RUN));
            }
            if !self.pipes.dispatch(self.cursor.index(), instruction, shared) {
                return;
            }
            // A set may free a wait that was dispatched before it.
            if self.pipes.queued > 0 && matches!(instruction.op, Op::Set(_)) {
                self.pipes.drain_queues(shared);
            }
            shared.budget -= 1;
            if shared.budget.is_multiple_of(POLLED) {
                interrupt::poll();
            }
            self.cursor.advance();
        }
        if self.pipes.queued == 0 {
            // What it knew may be as large as the launch.
            self.pipes.clocks.fill(Clock::zero(0..0));
        }
    }

    /// Why each of its pipes is stuck.
    fn blocked(&self, shared: &Shared, all: &[Self]) -> Vec<Blocked> {
        let Pipes { core, queues, .. } = &self.pipes;
        let on_flag = |flag: Flag| {
            let (number, cores) = shared.flags[flag.index()].lacking(*core);
            let missing = cores.into_iter().map(|core| (core, all[core].has_ended())).collect();
            Blocker::Flag { flag, number, missing }
        };
        let heads = queues.iter().filter_map(|queue| match queue.front()? {
            Queued { index, instruction: Instruction { op: Op::Wait(flag), .. }, .. } => {
                Some((*index, on_flag(*flag)))
            }
            _ => None,
        });
        let dispatch = self.cursor.peek().and_then(|next| match (next.pipe, &next.op) {
            (Pipe::Scalar, Op::Wait(flag)) => Some(on_flag(*flag)),
            (Pipe::Scalar, Op::Join(pipes)) => {
                pipes.iter().find(|&pipe| !queues[pipe as usize].is_empty()).map(Blocker::Pipe)
            }
            (pipe, _) => Some(Blocker::FullQueue(pipe)),
        });
        let stuck = heads.chain(dispatch.map(|cause| (self.cursor.index(), cause)));
        let blocked = |(index, cause)| {
            let unused = match cause {
                Blocker::Flag { flag, .. } if *core < EXPLAINED => shared.unused_set(flag),
                _ => None,
            };
            Blocked { at: Position { core: *core, index }, cause, unused }
        };
        stuck.map(blocked).collect()
    }
}

impl Pipes {
    /// Returns whether dispatch gets past the instruction.
    #[inline]
    fn dispatch(&mut self, index: u32, instruction: &Instruction, shared: &mut Shared) -> bool {
        let pipe = instruction.pipe as usize;
        if let Op::Unmodelled(what) = instruction.op {
            shared.halt(Obstacle::Unmodelled(instruction.origin.site, what));
            return false;
        }
        if let Op::Halt(halt) = &instruction.op {
            shared.stop(Position { core: self.core, index }, &instruction.origin, halt);
            return false;
        }
        if self.queues[pipe].len() >= self.capacities[pipe] {
            return false;
        }
        // Dispatch has waited for all earlier work of the scalar pipe.
        self.clocks[SCALAR].own[SCALAR] = index;
        shared.accesses.coverage.dispatch(self.core, &instruction.op);
        if pipe == SCALAR {
            return self.start(index, instruction, shared);
        }
        if self.queues[pipe].is_empty() {
            let (scalar, others) = self.clocks.split_at_mut(1);
            others[pipe - 1].join(&scalar[SCALAR]);
            if self.start(index, instruction, shared) {
                return true;
            }
        }
        // It keeps what dispatch knows now. What dispatch learns later need not come before it.
        let dispatched = self.clocks[SCALAR].clone();
        self.queues[pipe].push_back(Queued { index, instruction: instruction.clone(), dispatched });
        self.queued += 1;
        true
    }

    /// Starts all that can start. One pipe's set may free another's wait, so it goes round until none moves.
    fn drain_queues(&mut self, shared: &mut Shared) {
        let mut before = usize::MAX;
        while self.queued != before && self.queued > 0 {
            before = self.queued;
            for pipe in 0..PIPES {
                while let Some(head) = self.queues[pipe].pop_front() {
                    self.clocks[pipe].join(&head.dispatched);
                    if !self.start(head.index, &head.instruction, shared) {
                        self.queues[pipe].push_front(head);
                        break;
                    }
                    self.queued -= 1;
                }
            }
        }
    }

    /// Starts the next instruction of its pipe, unless it must wait.
    #[inline]
    fn start(&mut self, index: u32, instruction: &Instruction, shared: &mut Shared) -> bool {
        let at = Position { core: self.core, index };
        let pipe = instruction.pipe as usize;
        if self.is_serial[pipe] {
            self.clocks[pipe].own[pipe] = index;
        }
        if !legality::check_instruction(shared.layout, at, instruction, shared.faults) {
            // It orders nothing and touches nothing, so that one mistake gives one finding.
            shared.faults.skip_work();
            return true;
        }
        match instruction.op {
            Op::Wait(flag) => {
                return shared.flags[flag.index()].wait(
                    at,
                    instruction.pipe,
                    &mut self.clocks[pipe],
                );
            }
            Op::Set(flag) => {
                // The set knows that its pipe's earlier work is done. The pipe's later work does not.
                let mut known = self.clocks[pipe].clone();
                known.own[pipe] = index + 1;
                if pipe == SCALAR {
                    known.own[SCALAR_STORES] = index;
                }
                if shared.flags[flag.index()].set((flag, at, instruction), &known, shared.faults) {
                    let waiters = &shared.layout.flags[flag.index()].waiters;
                    waiters.iter().for_each(|&waiter| shared.wake(waiter));
                }
            }
            Op::Drain => self.clocks[pipe].own[pipe] = index,
            Op::Join(pipes) => {
                // Work that is queued lies behind a wait, so it has not finished.
                if pipes.iter().any(|joined| !self.queues[joined as usize].is_empty()) {
                    return false;
                }
                let (scalar, others) = self.clocks.split_at_mut(1);
                scalar[SCALAR].own[SCALAR_STORES] = index;
                for joined in pipes.iter().map(|joined| joined as usize) {
                    scalar[SCALAR].join(&others[joined - 1]);
                    scalar[SCALAR].own[joined] = index;
                }
            }
            _ => {
                // With nothing queued, all later work of this core will know what dispatch knows.
                let entry = if pipe == SCALAR { SCALAR_STORES } else { pipe };
                let settled = if self.queued == 0 { self.clocks[SCALAR].own[entry] } else { 0 };
                let start = Start { at, instruction, clock: &self.clocks[pipe], settled };
                shared.accesses.visit(&start, shared.faults);
            }
        }
        true
    }
}
