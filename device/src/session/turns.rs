//! Starts the jobs of a launch, and lets the runner ask the front end for each core's next instructions.
//!
//! Under a seed, a core's scalar code runs ahead of its pipes as on the device, and jobs start in any order.
//! Otherwise it waits for them unless nothing else can move, and a job starts only when all others wait. So values
//! then follow program order even where the syncs within a core are still to be inserted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;

use super::cores::Stage;
use super::{FrontEnd, Session, Stopped};
use crate::machine::runner::{Next, Runner, Source};
use crate::machine::{ExecuteError, Schedule};
use crate::program::{Halt, Instruction, Layout, Obstacle, Op, Owner, Position};

/// More cores than any device runs at once.
const MAX_RESIDENT: usize = 256;

/// A front end and its session, as the runner sees them.
struct Live<'a, F> {
    session: &'a mut Session,
    front_end: &'a mut F,
    /// Scalar code goes on while its core's pipes are at work.
    runs_ahead: bool,
}

impl<F: FrontEnd> Source for Live<'_, F> {
    type Scalar = ();
    const UNSET: () = ();

    fn layout(&self) -> &Layout {
        &self.session.layout
    }

    #[inline]
    fn peek(&mut self, core: usize, is_idle: bool) -> Next {
        let state = &self.session.cores[core];
        if let Some((_, entry)) = state.waiting.front() {
            return Next::Instruction(entry.pipe);
        } else if state.stage != Stage::Running
            || !(is_idle || self.runs_ahead)
            || self.session.is_over()
        {
            return Next::Nothing;
        }
        self.front_end.resume(self.session.layout.cores[core], self.session);
        self.session.cores[core]
            .waiting
            .front()
            .map_or(Next::Later, |(_, entry)| Next::Instruction(entry.pipe))
    }

    #[inline]
    fn take(&mut self, core: usize) -> Option<(u32, Instruction)> {
        let (index, entry) = self.session.cores[core].waiting.pop_front()?;
        Some((index, entry.instruction()))
    }

    fn perform(
        &mut self,
        at: Position,
        instruction: &Instruction,
        _: [(); 3],
    ) -> Result<(), ExecuteError> {
        if let Op::Call(call) = &instruction.op {
            self.session.machine.perform(at, instruction.origin.site, &call.routine);
        }
        Ok(())
    }
}

/// The jobs that have not started, by their places in the order that was asked for.
struct Queue {
    jobs: Vec<Range<usize>>,
    left: BTreeSet<usize>,
    /// The same places at random, if there is a seed. Some may have started since.
    shuffled: Vec<usize>,
}

impl Queue {
    fn first(&mut self) -> Option<Range<usize>> {
        Some(self.jobs[self.left.pop_first()?].clone())
    }

    fn any(&mut self) -> Option<Range<usize>> {
        let place =
            std::iter::from_fn(|| self.shuffled.pop()).find(|place| self.left.remove(place))?;
        Some(self.jobs[place].clone())
    }
}

impl Session {
    /// Runs the launch to its end, or as far as it goes.
    pub fn run(&mut self, front_end: &mut impl FrontEnd) {
        let mut jobs = self.layout.jobs();
        if let Some(part) = &self.options.part {
            let places: BTreeMap<_, _> = part.clusters.iter().zip(0..).collect();
            jobs.sort_by_cached_key(|job| places[&self.layout.cores[job.start].cluster()]);
        }
        if self.has_contents {
            self.execute(front_end, jobs.clone());
        }
        // The checker says who waits for whom, so it needs the rest of the instructions even after a hang.
        for job in jobs {
            if self.is_over() || self.check_limits().is_err() && self.stopped.is_some() {
                break;
            }
            for core in job {
                while self.cores[core].stage != Stage::Ended {
                    front_end.resume(self.layout.cores[core], self);
                }
            }
            self.renew_limits();
        }
        self.note_escape();
    }

    /// Whether there is nothing more to learn from the launch.
    fn is_over(&self) -> bool {
        let follows_focus = self.machine.causes.has_focus();
        self.machine.has_escaped()
            || self.stopped.is_some() && (!self.options.records || follows_focus)
    }

    fn note_escape(&mut self) {
        if self.machine.has_escaped() {
            self.stopped.get_or_insert(Stopped { site: None, halt: Obstacle::Escaped.into() });
        } else if let Err(limit) = self.check_limits() {
            self.stopped.get_or_insert(Stopped { site: None, halt: limit.into() });
        }
    }

    fn execute(&mut self, front_end: &mut impl FrontEnd, jobs: Vec<Range<usize>>) {
        let schedule = self.options.schedule;
        let may_run_ahead = !self.options.is_interpreted;
        let runs_ahead = may_run_ahead && schedule != Schedule::InOrder;
        let at_once = if schedule == Schedule::InOrder { 0 } else { self.layout.jobs_at_once() };
        let mut queue =
            Queue { left: (0..jobs.len()).collect(), shuffled: (0..jobs.len()).collect(), jobs };
        Rng::with_seed(schedule.seed()).shuffle(&mut queue.shuffled);
        let mut runner = Runner::new(Live { session: self, front_end, runs_ahead }, schedule);
        let mut resident = Vec::<Range<usize>>::new();
        let outcome = loop {
            let session = &mut *runner.source.session;
            if session.is_over() || session.check_limits().is_err() && session.stopped.is_some() {
                break Ok(());
            }
            // The first that is left may be the one that the others wait for.
            let free = if resident.is_empty() { at_once } else { 0 };
            let mut started: Vec<_> = std::iter::from_fn(|| queue.any()).take(free).collect();
            if started.is_empty() && resident.iter().map(Range::len).sum::<usize>() < MAX_RESIDENT {
                started.extend(queue.first());
            }
            if started.is_empty() && resident.is_empty() {
                break Ok(());
            }
            started
                .iter()
                .flat_map(Range::clone)
                .for_each(|core| session.cores[core].stage = Stage::Running);
            let is_last_resort = started.is_empty();
            runner.source.runs_ahead = runs_ahead || is_last_resort && may_run_ahead;
            resident.extend(started);
            match runner.run_until_stuck(resident.iter().flat_map(Range::clone)) {
                Ok(false) if is_last_resort => {
                    let stuck = resident
                        .iter()
                        .flat_map(Range::clone)
                        .find_map(|core| runner.first_queued(core));
                    break Err(Stopped { site: stuck.map(|origin| origin.site), halt: Halt::Hang });
                }
                Ok(_) => resident.retain(|job| !retire(&mut runner, job)),
                Err(error) => {
                    break Err(Stopped { site: None, halt: Halt::Illegal(error.to_string()) });
                }
            }
        };
        self.machine.settle_all();
        if let Err(stopped) = outcome {
            self.stopped.get_or_insert(stopped);
        }
        self.note_escape();
        self.has_contents = self.stopped.is_none();
        self.cores.iter_mut().for_each(|core| core.waiting.clear());
    }
}

/// If a job has finished, frees its memories and returns true.
fn retire<F: FrontEnd>(runner: &mut Runner<Live<F>>, job: &Range<usize>) -> bool {
    let has_finished = |core: usize| {
        let state = &runner.source.session.cores[core];
        state.stage == Stage::Ended && state.waiting.is_empty() && runner.is_idle(core)
    };
    if !job.clone().all(has_finished) {
        return false;
    }
    for core in job.clone() {
        runner.release(core);
        let session = &mut *runner.source.session;
        session.cores[core].unordered = Default::default();
        session.machine.memories.release(Owner::Core(core));
        session.machine.memories.release(Owner::Cluster(session.layout.cores[core].cluster()));
    }
    runner.source.session.renew_limits();
    true
}
