//! The syncs that a core dispatches: events, barriers and the flags between cores.

use std::collections::BTreeMap;

use super::cores::{Dispatch, Step};
use crate::program::target::Pipe;
use crate::program::{Barrier, CrossCoreMode, Flag, Halt, Obstacle, PipeSet, Purpose, Side};

/// How a core has used the cross-core ids.
#[derive(Default)]
pub(super) struct CrossCoreUse {
    /// For each id: a meeting that the core has joined, and how many times more than it has waited.
    meetings: BTreeMap<i64, (CrossCoreMode, u64)>,
    /// For each id, the mode in which the core has waited.
    waited: BTreeMap<i64, CrossCoreMode>,
}

impl Dispatch<'_> {
    /// Sets a flag once all earlier work of `pipe` has finished.
    pub fn set(&mut self, pipe: Pipe, flag: Flag) {
        self.emit(pipe, Step::Set(flag));
    }

    /// Holds later work of `pipe` until the flag has been set, and uses up that set.
    pub fn wait(&mut self, pipe: Pipe, flag: Flag) {
        self.emit(pipe, Step::Wait(flag));
    }

    /// Later work of `pipe` starts after its earlier work has finished.
    pub fn pipe_barrier(&mut self, pipe: Pipe) {
        self.emit(pipe, Step::Drain);
    }

    /// Holds dispatch until all earlier work of these pipes has finished.
    pub fn sync(&mut self, pipes: &[Pipe]) {
        self.emit(Pipe::Scalar, Step::Join(PipeSet::of(pipes)));
    }

    /// An MLU's barrier. A core that is no party to it passes straight through.
    pub fn barrier(&mut self, barrier: Barrier) {
        let own = self.session.layout.barriers(self.core);
        let Some(&(_, flag)) = own.iter().find(|(kind, _)| *kind == barrier) else { return };
        self.sync(Pipe::ALL);
        if let Some(flag) = flag {
            self.set(Pipe::Scalar, flag);
            self.wait(Pipe::Scalar, flag);
        }
    }

    /// Sets Ascend's event `id`, from the first pipe to the second.
    pub fn set_event(&mut self, pipes: [Pipe; 2], id: i64) -> Result<(), Halt> {
        self.event(Side::Set, pipes, id)
    }

    /// Waits for it.
    pub fn wait_event(&mut self, pipes: [Pipe; 2], id: i64) -> Result<(), Halt> {
        self.event(Side::Wait, pipes, id)
    }

    fn event(&mut self, side: Side, pipes: [Pipe; 2], id: i64) -> Result<(), Halt> {
        self.session.layout.check_event(self.core, pipes, id)?;
        if !self.session.options.is_interpreted {
            self.local(side, pipes, Purpose::Event(id));
        }
        Ok(())
    }

    pub(super) fn local(&mut self, side: Side, pipes @ [from, to]: [Pipe; 2], purpose: Purpose) {
        let flag = self.session.layout.local_flag(self.core.index(), pipes, purpose);
        match side {
            Side::Set => self.set(from, flag),
            Side::Wait => self.wait(to, flag),
        }
    }

    /// A routine's own order: later work of the second pipe follows earlier work of the first. No event of the
    /// kernel's can disturb it.
    pub fn order(&mut self, pipes: [Pipe; 2]) {
        self.begin_order(pipes);
        self.end_order(pipes);
    }

    /// The half of that which says what is earlier.
    pub fn begin_order(&mut self, pipes: [Pipe; 2]) {
        self.local(Side::Set, pipes, Purpose::Order);
    }

    /// The half which says what is later.
    pub fn end_order(&mut self, pipes: [Pipe; 2]) {
        self.local(Side::Wait, pipes, Purpose::Order);
    }

    /// Sets Ascend's cross-core flag `id`.
    pub fn set_cross_core(&mut self, pipe: Pipe, mode: CrossCoreMode, id: i64) -> Result<(), Halt> {
        self.session.layout.check_cross_core(self.core, mode, id)?;
        let flag = self.session.layout.cross_core_flag(self.core, mode, id, Side::Set);
        self.set(pipe, flag);
        if mode != CrossCoreMode::CubeAndVectors {
            let (joined, open) = self.state().cross_core.meetings.entry(id).or_insert((mode, 0));
            *joined = mode;
            *open += 1;
        }
        Ok(())
    }

    /// Waits for it. With no mode, that is for the meeting that this core last joined under the id, and
    /// otherwise for the other kind of core.
    pub fn wait_cross_core(
        &mut self,
        pipe: Pipe,
        mode: Option<CrossCoreMode>,
        id: i64,
    ) -> Result<(), Halt> {
        let CrossCoreUse { meetings, waited } = &mut self.state().cross_core;
        let meeting = meetings.get_mut(&id).filter(|(_, open)| *open > 0);
        let joined = meeting.as_ref().map(|(joined, _)| *joined);
        let mode = mode.or(joined).unwrap_or(CrossCoreMode::CubeAndVectors);
        meeting.into_iter().for_each(|(_, open)| *open -= 1);
        if waited.insert(id, mode).is_some_and(|earlier| earlier != mode) {
            return Err(Obstacle::Unmodelled(
                "A wait on an id that is used in two modes".to_owned(),
            )
            .into());
        }
        self.session.layout.check_cross_core(self.core, mode, id)?;
        let flag = self.session.layout.cross_core_flag(self.core, mode, id, Side::Wait);
        self.wait(pipe, flag);
        Ok(())
    }
}
