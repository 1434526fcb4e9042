//! One pipe of one core, in time.

use std::collections::VecDeque;

use super::cost::{Job, Span};
use crate::program::target::{CoreKind, Pipe};

/// The depth of a queue that the target does not limit. It bounds the model's memory.
pub const ASSUMED_QUEUE: usize = 4096;

/// A pipe works on one instruction at a time; only latencies overlap. Times are in cycles, and may
/// lie ahead of the schedule's.
pub(super) struct PipeState {
    /// Dispatched jobs whose start is not known yet, each with the time of its dispatch.
    pub backlog: VecDeque<(Job, f64)>,
    /// A copy whose end depends on the other users of device memory, with its start.
    pub transfer: Option<(Job, f64)>,
    /// When it can start the next job, once `transfer` is `None`.
    pub free: f64,
    /// When all that it has started will have finished, likewise.
    pub finished: f64,
    /// The cycles that it has worked.
    pub busy: f64,
    pub is_serial: bool,
    /// The known starts of jobs that may still be in the queue, in order.
    starts: VecDeque<f64>,
    depth: usize,
    /// What recent vector instructions wrote, and when each result is ready, in order.
    results: VecDeque<(Span, f64)>,
}

impl PipeState {
    pub fn new(kind: &CoreKind, pipe: Pipe) -> Self {
        let depth = kind.queue(pipe);
        Self {
            backlog: VecDeque::new(),
            transfer: None,
            free: 0.0,
            finished: 0.0,
            busy: 0.0,
            is_serial: kind.is_serial(pipe),
            starts: VecDeque::new(),
            depth: if depth == usize::MAX { ASSUMED_QUEUE } else { depth },
            results: VecDeque::new(),
        }
    }

    /// Whether the finish of every dispatched job is known.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.backlog.is_empty() && self.transfer.is_none()
    }

    /// The first time from `clock` on at which the queue has room, if that is known yet.
    #[inline]
    pub fn room(&mut self, clock: f64) -> Option<f64> {
        while self.starts.front().is_some_and(|&start| start <= clock) {
            self.starts.pop_front();
        }
        if self.starts.len() + self.backlog.len() < self.depth {
            return Some(clock);
        }
        self.starts.pop_front()
    }

    /// Takes the next job off the queue.
    #[inline]
    pub fn leave_queue(&mut self, at: f64) {
        self.starts.push_back(at);
    }

    /// The first time from `ready` on at which no source awaits an earlier vector result.
    #[inline]
    pub fn operands_ready(&mut self, reads: &[Span], ready: f64) -> f64 {
        while self.results.front().is_some_and(|&(_, at)| at <= ready) {
            self.results.pop_front();
        }
        let is_read = |(written, _): &&(Span, f64)| reads.iter().any(|span| span.meets(written));
        self.results.iter().rev().find(is_read).map_or(ready, |&(_, at)| at)
    }

    #[inline]
    pub fn expect_result(&mut self, written: Span, at: f64) {
        self.results.push_back((written, at));
    }
}
