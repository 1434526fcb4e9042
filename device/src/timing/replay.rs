//! Plays one schedule of a program for whoever draws it.

use std::collections::VecDeque;

use super::cost::Job;
use super::observer::Observer;
use super::steps::Steps;
use super::{Rates, TimingError, schedule};
use crate::program::target::{PIPES, Pipe};
use crate::program::{Instruction, MAX_INSTRUCTIONS, Op, Position, Program};

/// What decides how long an instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The timing model. Times are in microseconds.
    Modelled,
    /// A fixed count of steps. Any program can be played so, as far as it goes.
    Steps {
        /// Each core stops after this many instructions.
        most: u32,
    },
}

/// The time for which one instruction holds its pipe.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Held<'a> {
    pub core: usize,
    pub pipe: Pipe,
    pub start: f64,
    /// Infinite for a wait that never passes.
    pub end: f64,
    /// It does more than synchronise.
    pub is_work: bool,
    /// With its index, if its core is watched.
    pub instruction: Option<(u32, &'a Instruction)>,
}

/// What kept a replay from the end of the launch, if anything did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ending {
    /// A limit on instructions.
    pub is_cut: bool,
    /// Some wait does not pass, with queues of at most [`ASSUMED_QUEUE`](super::ASSUMED_QUEUE).
    pub is_stuck: bool,
    /// Nothing is known of some core after one of its instructions.
    pub has_halted: bool,
}

/// Shows `visit` each instruction that starts, in order of time for each pipe of each core.
///
/// # Errors
/// At the modelled pace, as for [`time`](super::time). Never in steps.
pub fn replay(
    program: &Program,
    pace: Pace,
    watched: impl IntoIterator<Item = usize>,
    visit: impl FnMut(Held),
) -> Result<Ending, TimingError> {
    let layout = program.layout();
    let rates = &Rates::of(program.target());
    let unit = if pace == Pace::Modelled { rates.cycles_per_us } else { 1.0 };
    let mut cores = vec![Followed::default(); layout.cores.len()];
    watched.into_iter().for_each(|core| cores[core].lanes = Some(Box::default()));
    let mut follower = Follower { cores, pace, unit, admitted: 0, is_cut: false, visit };
    if pace == Pace::Modelled {
        return schedule::play(program, rates, &mut follower).map(|_| Ending::default());
    }
    let outcome = schedule::play_on(program, &Steps::rates(), Steps(layout), (), &mut follower);
    let is_cut = follower.is_cut;
    let is_stuck = outcome.is_err() && !follower.is_cut;
    if is_stuck {
        follower.show_stuck();
    }
    Ok(Ending { is_cut, is_stuck, has_halted: follower.cores.iter().any(|core| core.has_halted) })
}

struct Follower<V> {
    cores: Vec<Followed>,
    pace: Pace,
    /// The cycles in one unit of the times that are shown.
    unit: f64,
    admitted: u64,
    is_cut: bool,
    visit: V,
}

#[derive(Clone, Default)]
struct Followed {
    /// Nothing is known of what follows its last instruction.
    has_halted: bool,
    /// `None` unless it is watched.
    lanes: Option<Box<[Pending; PIPES]>>,
}

#[derive(Clone, Default)]
struct Pending {
    /// What is dispatched and not yet shown, with its index and the time of its dispatch.
    queue: VecDeque<(u32, Instruction, f64)>,
    free: f64,
}

impl<V: FnMut(Held)> Follower<V> {
    /// Once nothing more can start, the head of each queue is stuck.
    fn show_stuck(&mut self) {
        for (core, followed) in self.cores.iter().enumerate() {
            for Pending { queue, free } in followed.lanes.iter().flat_map(|lanes| lanes.iter()) {
                let Some((index, stuck, dispatched)) = queue.front() else { continue };
                let pipe = stuck.pipe;
                let start = free.max(*dispatched);
                let end = f64::INFINITY;
                let instruction = Some((*index, stuck));
                (self.visit)(Held { core, pipe, start, end, is_work: false, instruction });
            }
        }
    }
}

impl<V: FnMut(Held)> Observer for Follower<V> {
    fn admits(&mut self, at: Position, instruction: &Instruction, time: f64) -> bool {
        let followed = &mut self.cores[at.core];
        if followed.has_halted {
            return false;
        }
        if let Pace::Steps { most } = self.pace
            && (at.index >= most || self.admitted == MAX_INSTRUCTIONS)
        {
            self.is_cut = true;
            return false;
        }
        self.admitted += 1;
        followed.has_halted = matches!(instruction.op, Op::Halt(_) | Op::Unmodelled(_));
        if let Some(lanes) = &mut followed.lanes {
            lanes[instruction.pipe as usize].queue.push_back((at.index, instruction.clone(), time));
        }
        true
    }

    fn held(&mut self, core: usize, pipe: Pipe, job: &Job, start: f64, end: f64) {
        let mut lane = self.cores[core].lanes.as_mut().map(|lanes| &mut lanes[pipe as usize]);
        let head = lane.as_ref().and_then(|lane| lane.queue.front());
        (self.visit)(Held {
            core,
            pipe,
            start: start / self.unit,
            end: end / self.unit,
            is_work: job.work.has_data(),
            instruction: head.map(|(index, instruction, _)| (*index, instruction)),
        });
        if let Some(lane) = &mut lane {
            lane.queue.pop_front();
            lane.free = end;
        }
    }
}
