//! What one core dispatches.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::sync::Arc;

use super::flags::CrossCoreUse;
use super::interpreted::Unordered;
use super::tape::Tape;
use super::unit_flags::Handshake;
use super::{Effort, Session, Stopped};
use crate::program::target::Pipe;
use crate::program::{
    Call, Core, Flag, Halt, Instruction, Obstacle, Op, Origin, PipeSet, Position,
};

/// A new form takes about as much room as this many instructions.
const FORM_COST: u64 = 10;

/// An [`Op`] that a front end can dispatch. An `Op` itself is too large to keep millions of.
#[derive(Clone)]
pub(super) enum Step {
    Set(Flag),
    Wait(Flag),
    Drain,
    Join(PipeSet),
    Call(Arc<Call>),
    Halt(Arc<Halt>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub pipe: Pipe,
    pub step: Step,
    pub origin: Origin,
}

impl Entry {
    pub fn instruction(self) -> Instruction {
        let op = match self.step {
            Step::Set(flag) => Op::Set(flag),
            Step::Wait(flag) => Op::Wait(flag),
            Step::Drain => Op::Drain,
            Step::Join(pipes) => Op::Join(pipes),
            Step::Call(call) => Op::Call(call),
            Step::Halt(halt) => Op::Halt(halt),
        };
        Instruction { pipe: self.pipe, op, origin: self.origin }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    NotStarted,
    Running,
    /// Its scalar code has. Its pipes may still be at work.
    Ended,
}

#[derive(Default)]
pub(super) struct CoreState {
    pub stage: Stage,
    /// How many instructions it has dispatched.
    pub count: u32,
    pub tape: Tape,
    /// Those that the timing has not yet taken, each with its index.
    pub waiting: VecDeque<(u32, Entry)>,
    /// How many scalar loads it has made.
    pub loads: u32,
    pub cross_core: CrossCoreUse,
    pub handshakes: Vec<Handshake>,
    pub unordered: Unordered,
    pub effort: Effort,
}

/// One core of a session, at one line of its kernel.
pub struct Dispatch<'s> {
    pub(super) session: &'s mut Session,
    pub(super) core: Core,
    pub(super) origin: Origin,
}

impl Dispatch<'_> {
    pub(super) fn state(&mut self) -> &mut CoreState {
        &mut self.session.cores[self.core.index()]
    }

    /// Gives an instruction its position, and keeps it if the launch is recorded.
    pub(super) fn record(&mut self, pipe: Pipe, step: &Step) -> Position {
        if self.session.options.records {
            let entry = Entry { pipe, step: step.clone(), origin: self.origin };
            let Session { cores, forms, layout, limits, .. } = &mut *self.session;
            let known = forms.len();
            cores[self.core.index()].tape.push(forms, &entry);
            limits.instructions.spend(if forms.len() > known { FORM_COST } else { 1 });
            if let Step::Call(call) = step {
                for region in call.reads.iter().chain(&call.writes).chain(&call.padding) {
                    layout.buffers[region.buffer()].uses.iter_mut().for_each(|uses| *uses += 1);
                }
            }
        }
        self.state().count += 1;
        Position { core: self.core.index(), index: self.state().count - 1 }
    }

    /// The same, and it takes effect when the timing says.
    pub(super) fn emit(&mut self, pipe: Pipe, step: Step) {
        let index = self.record(pipe, &step).index;
        if self.session.has_contents {
            let entry = Entry { pipe, step, origin: self.origin };
            self.state().waiting.push_back((index, entry));
        }
    }

    /// The core's scalar code has reached its end.
    pub fn end(mut self) {
        self.close_unit_flags();
        self.state().stage = Stage::Ended;
    }

    /// The core goes on, but the launch cannot be called safe. Only the first of each kind is kept.
    pub fn note_obstacle(&mut self, obstacle: Obstacle) {
        let known = &mut self.session.layout.obstacles;
        if known.iter().all(|(_, other)| discriminant(other) != discriminant(&obstacle)) {
            known.push((Some(self.origin.site), obstacle));
        }
    }

    /// Nothing is known of what the core would do from here on.
    pub fn halt(mut self, halt: Halt) {
        self.record(Pipe::Scalar, &Step::Halt(Arc::new(halt.clone())));
        self.state().stage = Stage::Ended;
        self.session.stopped.get_or_insert(Stopped { site: Some(self.origin.site), halt });
    }
}
