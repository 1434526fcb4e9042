//! The timing rules, one step of one instruction at a time.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Layout, Op, Program, Site};

use super::contents::Contents;
use crate::oracle::bytes::Accesses;

/// A program with its loops written out. An instruction's id is its place in `entries`.
pub(super) struct Code {
    pub layout: Layout,
    /// Core by core, in dispatch order.
    pub entries: Vec<Entry>,
    /// The pairs that must never be in flight together.
    pub clashes: Vec<(usize, usize)>,
}

pub(super) struct Entry {
    pub core: usize,
    pub pipe: Pipe,
    pub op: Op,
    pub site: Site,
    /// Another pipe of its core also sets this flag, or also waits for it.
    pub has_rival: bool,
    /// The id of its core's first instruction.
    first: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[repr(u8)]
pub(super) enum Phase {
    Undispatched,
    Queued,
    InFlight,
    Finished,
}

/// Each holds the id of the instruction that moves.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Step {
    Dispatch(usize),
    Start(usize),
    Finish(usize),
    /// Starts and finishes at once.
    Pass(usize),
}

#[derive(Clone, PartialEq, Hash, Debug)]
pub(super) struct State {
    pub phases: Vec<Phase>,
    /// Finished sets, by flag and then core.
    sets: Vec<u32>,
    /// Passed waits, likewise.
    waits: Vec<u32>,
    pub contents: Option<Contents>,
}

impl State {
    pub fn has_ended(&self) -> bool {
        self.phases.iter().all(|&phase| phase == Phase::Finished)
    }
}

fn entries(program: &Program) -> Vec<Entry> {
    let mut entries = Vec::new();
    for core in 0..program.layout().cores.len() {
        let first = entries.len();
        let mut cursor = program.cursor(core);
        while let Some(next) = cursor.peek() {
            let pipe = next.pipe;
            let op = next.op.clone();
            let site = next.origin.site;
            entries.push(Entry { core, pipe, op, site, has_rival: false, first });
            cursor.advance();
        }
    }
    let are_rivals = |a: &Entry, b: &Entry| match (&a.op, &b.op) {
        (Op::Set(x), Op::Set(y)) | (Op::Wait(x), Op::Wait(y)) => {
            x == y && a.core == b.core && a.pipe != b.pipe
        }
        _ => false,
    };
    for id in 0..entries.len() {
        entries[id].has_rival = entries.iter().any(|other| are_rivals(&entries[id], other));
    }
    entries
}

impl Code {
    pub fn new(program: &Program) -> Self {
        let layout = program.layout().clone();
        let entries = entries(program);
        let accesses: Vec<_> =
            entries.iter().map(|entry| Accesses::of(&layout, &entry.op)).collect();
        let pairs = (0..entries.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let clashes = pairs.filter(|&(a, b)| accesses[a].clash(&accesses[b])).collect();
        Self { layout, entries, clashes }
    }

    pub fn launch(&self, contents: Option<Contents>) -> State {
        let counters = vec![0; self.layout.flags.len() * self.layout.cores.len()];
        let phases = vec![Phase::Undispatched; self.entries.len()];
        State { phases, sets: counters.clone(), waits: counters, contents }
    }

    /// The sets of one setter that one waiter has yet to use up.
    pub fn tokens(&self, state: &State, flag: usize, setter: usize, waiter: usize) -> u32 {
        state.sets[self.counter(flag, setter)] - state.waits[self.counter(flag, waiter)]
    }

    fn counter(&self, flag: usize, core: usize) -> usize {
        flag * self.layout.cores.len() + core
    }

    /// The step that an instruction can take now, if any.
    pub fn step(&self, state: &State, id: usize, limits_queues: bool) -> Option<Step> {
        let Entry { core, pipe, ref op, first, .. } = self.entries[id];
        let earlier = |pipe: Pipe| {
            let on_pipe = (first..id).rev().filter(move |&other| self.entries[other].pipe == pipe);
            on_pipe.map(|other| state.phases[other])
        };
        let is_idle = |pipe| earlier(pipe).all(|phase| phase == Phase::Finished);
        match state.phases[id] {
            Phase::Undispatched => {
                let is_next = id == first || state.phases[id - 1] != Phase::Undispatched;
                let queued = || earlier(pipe).filter(|&phase| phase == Phase::Queued).count();
                let has_room = || !limits_queues || queued() < self.layout.kind(core).queue(pipe);
                (is_next && is_idle(Pipe::Scalar) && has_room()).then_some(Step::Dispatch(id))
            }
            Phase::Queued => {
                let is_head = earlier(pipe).all(|phase| phase >= Phase::InFlight);
                if !is_head || (self.layout.kind(core).is_serial(pipe) && !is_idle(pipe)) {
                    return None;
                }
                let may_pass = match op {
                    Op::Wait(flag) => (self.layout.flags[flag.index()].setters.iter())
                        .all(|&setter| self.tokens(state, flag.index(), setter, core) > 0),
                    Op::Drain => is_idle(pipe),
                    Op::Join(pipes) => pipes.iter().all(is_idle),
                    _ => return Some(Step::Start(id)),
                };
                may_pass.then_some(Step::Pass(id))
            }
            Phase::InFlight => {
                (!matches!(op, Op::Set(_)) || is_idle(pipe)).then_some(Step::Finish(id))
            }
            Phase::Finished => None,
        }
    }

    pub fn take(&self, state: &mut State, step: Step) {
        match step {
            Step::Dispatch(id) => {
                state.phases[id] = Phase::Queued;
                if let Some(contents) = &mut state.contents {
                    contents.read_registers(self, id);
                }
            }
            Step::Start(id) => state.phases[id] = Phase::InFlight,
            Step::Finish(id) | Step::Pass(id) => {
                state.phases[id] = Phase::Finished;
                let Entry { core, ref op, .. } = self.entries[id];
                match (op, &mut state.contents) {
                    (Op::Set(flag), _) => state.sets[self.counter(flag.index(), core)] += 1,
                    (Op::Wait(flag), _) => state.waits[self.counter(flag.index(), core)] += 1,
                    // Where contents matter nothing races, so any moment in flight will do.
                    (_, Some(contents)) => contents.apply(self, id),
                    (_, None) => {}
                }
            }
        }
    }
}
