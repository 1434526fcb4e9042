//! Plays a program, starting every instruction as early as it can.
//!
//! Cores meet only at flags and in device memory, so only those go through the queue of events, in
//! order of time. Between them a core runs ahead, and its times follow from its own earlier ones.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tileproof_tensor::interrupt;

use super::ascend::{Cache, Fabric};
use super::bandwidth::Bandwidth;
use super::cost::{Costs, Job, Pricing, Work};
use super::dram::Dram;
use super::flags::Counter;
use super::observer::Observer;
use super::pipe_state::{ASSUMED_QUEUE, PipeState};
use super::turns::Turns;
use super::{Rates, TimingError};
use crate::program::target::{PIPES, Pipe};
use crate::program::{Cursor, Layout, MAX_INSTRUCTIONS, Position, Program};

/// After this many sets a core lets the others catch up, so that few sets are ever on their way.
const SETS_AHEAD: u32 = 64;
const SCALAR: usize = Pipe::Scalar as usize;

pub(super) struct Outcome {
    pub cycles: f64,
    pub cores: Vec<CoreWork>,
}

pub(super) struct CoreWork {
    pub has_data: bool,
    /// When its last instruction finished.
    pub end: f64,
    /// How long each pipe worked.
    pub cycles: [f64; PIPES],
}

pub(super) fn play(
    program: &Program,
    rates: &Rates,
    observer: &mut impl Observer,
) -> Result<Outcome, TimingError> {
    let layout = program.layout();
    if let Some(refusal) = layout.refusals.first() {
        return Err(TimingError::launch(refusal));
    }
    if program.estimated_instructions() > MAX_INSTRUCTIONS {
        return Err(TimingError::too_long());
    }
    match &rates.ascend {
        None => {
            let dram = Dram::new(rates, layout.target.clusters());
            let costs = Costs { layout, rates, cache: Cache::default() };
            play_on(program, rates, costs, dram, observer)
        }
        Some(own) => {
            let costs = Costs { layout, rates, cache: Cache::survey(program, own.l2_bytes)? };
            play_on(program, rates, costs, Fabric::new(rates, own), observer)
        }
    }
}

pub(super) fn play_on<'p, P: Pricing>(
    program: &'p Program,
    rates: &'p Rates,
    pricing: P,
    bandwidth: impl Bandwidth,
    observer: &'p mut impl Observer,
) -> Result<Outcome, TimingError> {
    let layout = program.layout();
    let turns = Turns::new(layout, P::HAS_TURNS);
    let core = |index| CoreState {
        cursor: program.cursor(index),
        lanes: std::array::from_fn(|pipe| PipeState::new(layout.kind(index), Pipe::ALL[pipe])),
        clock: rates.launch,
        is_paused: true,
        sets: 0,
        has_data: false,
    };
    let mut schedule = Schedule {
        layout,
        rates,
        pricing,
        cores: (0..layout.cores.len()).map(core).collect(),
        flags: layout.flags.iter().map(|spec| Counter::new(layout, spec)).collect(),
        bandwidth,
        events: (0..turns.started()).map(|core| Reverse((0, core, Event::Resume))).collect(),
        now: 0.0,
        dispatched: 0,
        turns,
        observer,
    };
    schedule.run()?;
    schedule.outcome()
}

struct CoreState<'p> {
    cursor: Cursor<'p>,
    lanes: [PipeState; PIPES],
    /// When it can dispatch next, if its scalar pipe is settled.
    clock: f64,
    is_paused: bool,
    sets: u32,
    has_data: bool,
}

impl CoreState<'_> {
    fn has_ended(&self) -> bool {
        !self.is_paused
            && self.cursor.peek().is_none()
            && self.lanes.iter().all(PipeState::is_settled)
    }

    /// When the last instruction that has started finishes.
    fn end(&self) -> f64 {
        self.lanes.iter().map(|lane| lane.finished).fold(0.0, f64::max)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Resume,
    TransferBegins(Pipe),
    SetArrives(usize),
}

struct Schedule<'p, P, B, O> {
    layout: &'p Layout,
    rates: &'p Rates,
    pricing: P,
    cores: Vec<CoreState<'p>>,
    flags: Vec<Counter<'p>>,
    bandwidth: B,
    /// The bits of a time, which order as it does, then a core. None is before `now`.
    events: BinaryHeap<Reverse<(u64, usize, Event)>>,
    now: f64,
    dispatched: u64,
    turns: Turns,
    observer: &'p mut O,
}

impl<P: Pricing, B: Bandwidth, O: Observer> Schedule<'_, P, B, O> {
    fn run(&mut self) -> Result<(), TimingError> {
        loop {
            interrupt::poll();
            let next = self.events.peek().map(|Reverse((at, ..))| f64::from_bits(*at));
            if let Some((at, queue)) = self.bandwidth.next_end()
                && next.is_none_or(|next| at <= next)
            {
                self.now = at;
                let Some((core, pipe)) = self.bandwidth.end(at, queue) else { continue };
                if let Some((job, start)) = self.cores[core].lanes[pipe as usize].transfer.take() {
                    self.hold(core, pipe, &job, start, at.max(start + job.cycles));
                }
                self.advance(core)?;
            } else if let Some(Reverse((at, core, event))) = self.events.pop() {
                self.now = f64::from_bits(at);
                self.handle(core, event)?;
            } else {
                return Ok(());
            }
        }
    }

    fn handle(&mut self, core: usize, event: Event) -> Result<(), TimingError> {
        match event {
            Event::Resume => {
                self.cores[core].is_paused = false;
                self.advance(core)?;
            }
            Event::TransferBegins(pipe) => {
                if let Some((job, _)) = &self.cores[core].lanes[pipe as usize].transfer {
                    let cluster = self.layout.cores[core].cluster() % self.layout.target.clusters();
                    self.bandwidth.begin(self.now, cluster, core, pipe, job);
                }
            }
            Event::SetArrives(flag) => {
                if self.flags[flag].arrive(core) {
                    let spec = self.flags[flag].spec;
                    spec.waiters.iter().try_for_each(|&waiter| self.advance(waiter))?;
                }
            }
        }
        Ok(())
    }

    /// Takes a core as far as it can go without another event.
    fn advance(&mut self, core: usize) -> Result<(), TimingError> {
        // The scalar pipe comes last, since a sync waits for the others.
        for &pipe in Pipe::ALL.iter().filter(|&&pipe| pipe != Pipe::Scalar).chain(&[Pipe::Scalar]) {
            while let Some(&(job, at)) = self.cores[core].lanes[pipe as usize].backlog.front()
                && self.try_start(core, pipe, &job, at)
            {
                self.cores[core].lanes[pipe as usize].backlog.pop_front();
            }
        }
        while self.dispatch(core)? {}
        if let Some((job, cores)) = self.turns.awaited(core)
            && self.cores[cores.clone()].iter().all(CoreState::has_ended)
        {
            let end = self.cores[cores].iter().map(CoreState::end).fold(self.now, f64::max);
            for next in self.turns.hand_over(job) {
                self.cores[next].clock = end;
                self.post(end, next, Event::Resume);
            }
        }
        Ok(())
    }

    /// Dispatches the core's next instruction, if it can.
    #[inline]
    fn dispatch(&mut self, core: usize) -> Result<bool, TimingError> {
        let state = &mut self.cores[core];
        let Some(instruction) = state.cursor.peek() else { return Ok(false) };
        if state.is_paused || !state.lanes[SCALAR].is_settled() {
            return Ok(false);
        }
        let pipe = instruction.pipe;
        let clock = state.clock.max(state.lanes[SCALAR].finished);
        let Some(clock) = state.lanes[pipe as usize].room(clock) else { return Ok(false) };
        let position = Position { core, index: state.cursor.index() };
        if !self.observer.admits(position, instruction, clock) {
            return Ok(false);
        }
        let job = self
            .pricing
            .price(core, instruction)
            .map_err(|refusal| TimingError::step(self.layout, core, instruction.origin, refusal))?;
        self.dispatched += 1;
        if self.dispatched > MAX_INSTRUCTIONS {
            return Err(TimingError::too_long());
        }
        state.cursor.advance();
        let handing_over = if pipe == Pipe::Scalar { 0.0 } else { self.rates.dispatch };
        let at = clock + handing_over;
        state.clock = at;
        state.lanes[SCALAR].busy += handing_over;
        state.has_data |= job.work.has_data();
        if matches!(job.work, Work::Set(_)) {
            state.sets = (state.sets + 1) % SETS_AHEAD;
            if state.sets == 0 {
                state.is_paused = true;
                self.post(at, core, Event::Resume);
            }
        }
        let is_first = self.cores[core].lanes[pipe as usize].backlog.is_empty();
        if !(is_first && self.try_start(core, pipe, &job, at)) {
            self.cores[core].lanes[pipe as usize].backlog.push_back((job, at));
        }
        Ok(true)
    }

    /// Starts the job at the head of a queue, unless its start awaits an event.
    #[inline]
    fn try_start(&mut self, core: usize, pipe: Pipe, job: &Job, dispatched: f64) -> bool {
        let lanes = &mut self.cores[core].lanes;
        let lane = &mut lanes[pipe as usize];
        if lane.transfer.is_some() {
            return false;
        }
        let ready = dispatched.max(lane.free);
        let start = match &job.work {
            Work::Vector { reads, writes } => {
                let start = lane.operands_ready(reads, ready);
                lane.expect_result(*writes, start + job.cycles + job.latency);
                start
            }
            // If it had to wait, the set that it waited for has just arrived.
            Work::Wait(flag) if self.flags[*flag].try_pass(core) => ready.max(self.now),
            Work::Wait(_) => return false,
            Work::Drain => ready.max(lane.finished),
            Work::Join(pipes) => {
                let joined = || pipes.iter().map(|pipe| &lanes[pipe as usize]);
                if !joined().all(PipeState::is_settled) {
                    return false;
                }
                joined().map(|lane| lane.finished).fold(ready, f64::max)
            }
            Work::Scalar | Work::Copy { .. } | Work::Set(_) => ready,
        };
        let lane = &mut lanes[pipe as usize];
        lane.leave_queue(start);
        match job.work {
            Work::Copy { traffic, .. } if traffic > 0.0 => {
                lane.transfer = Some((*job, start));
                self.post(start, core, Event::TransferBegins(pipe));
            }
            Work::Wait(_) | Work::Drain | Work::Join(_) => {
                self.hold(core, pipe, job, ready, start + job.cycles);
            }
            _ => self.hold(core, pipe, job, start, start + job.cycles),
        }
        true
    }

    /// Books the time for which a job holds its pipe.
    #[inline]
    fn hold(&mut self, core: usize, pipe: Pipe, job: &Job, start: f64, end: f64) {
        let lane = &mut self.cores[core].lanes[pipe as usize];
        lane.finished = lane.finished.max(end + job.latency);
        // Even a serial pipe overlaps vector instructions that cannot tell.
        let overlaps = !lane.is_serial || !matches!(job.work, Work::Copy { .. } | Work::Set(_));
        lane.free = if overlaps { end } else { lane.finished };
        if job.work.has_data() {
            lane.busy += lane.free - start;
        }
        let free = lane.free;
        let finished = lane.finished;
        self.observer.held(core, pipe, job, start, free);
        if let Work::Set(flag) = job.work {
            let latency = self.rates.flag_latency(self.flags[flag].scope);
            self.post(finished + latency, core, Event::SetArrives(flag));
        }
    }

    fn post(&mut self, at: f64, core: usize, event: Event) {
        self.events.push(Reverse((at.max(self.now).to_bits(), core, event)));
    }

    /// With no events left, whatever has not started is behind a wait that will never pass.
    fn outcome(&self) -> Result<Outcome, TimingError> {
        let lanes = || {
            let cores = self.cores.iter().enumerate();
            cores.flat_map(|(core, state)| state.lanes.iter().map(move |lane| (core, lane)))
        };
        for (core, lane) in lanes() {
            if let Some(&(Job { work: Work::Wait(flag), origin, .. }, _)) = lane.backlog.front() {
                let is_assumed = lanes().any(|(_, lane)| lane.backlog.len() == ASSUMED_QUEUE);
                return Err(TimingError::deadlock(self.layout, core, origin, flag, is_assumed));
            }
        }
        let launch = self.rates.launch;
        let work = |state: &CoreState| CoreWork {
            has_data: state.has_data,
            end: state.end().max(launch),
            cycles: state.lanes.each_ref().map(|lane| lane.busy),
        };
        let mut cores: Vec<_> = self.cores.iter().map(work).collect();
        // Work is counted for the device's cores, whichever task did it.
        for (later, first) in self.turns.successors() {
            cores[first].has_data |= std::mem::take(&mut cores[later].has_data);
            let cycles = std::mem::take(&mut cores[later].cycles);
            cores[first].cycles.iter_mut().zip(cycles).for_each(|(all, own)| *all += own);
        }
        Ok(Outcome { cycles: cores.iter().map(|core| core.end).fold(launch, f64::max), cores })
    }
}
