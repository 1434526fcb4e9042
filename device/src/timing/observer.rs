//! What a schedule tells while it is played.

use super::cost::Job;
use crate::program::target::Pipe;
use crate::program::{Instruction, Position};

pub(super) trait Observer {
    /// Is told of each instruction just before its dispatch. A refusal stops that core for good.
    #[inline]
    fn admits(&mut self, _at: Position, _instruction: &Instruction, _time: f64) -> bool {
        true
    }

    /// Is told when each job holds its pipe, in order of dispatch for each pipe of each core.
    fn held(&mut self, core: usize, pipe: Pipe, job: &Job, start: f64, end: f64);
}

impl Observer for () {
    fn held(&mut self, _: usize, _: Pipe, _: &Job, _: f64, _: f64) {}
}
