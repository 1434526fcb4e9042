//! What the schedule asks of a model of device memory.

use super::cost::Job;
use crate::program::target::Pipe;

/// Decides when the copies that share device memory end.
pub(super) trait Bandwidth {
    /// `job` is a copy, and `at` is no later than the [next end](Self::next_end).
    fn begin(&mut self, at: f64, cluster: usize, core: usize, pipe: Pipe, job: &Job);

    /// When and in which of its queues a copy next ends, unless another begins first.
    fn next_end(&self) -> Option<(f64, usize)>;

    /// Takes that copy off its queue. Returns its core and pipe, unless it goes on in another.
    fn end(&mut self, at: f64, queue: usize) -> Option<(usize, Pipe)>;
}
