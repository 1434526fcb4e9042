//! Prices in steps, for a program that has no modelled time. They give one legal order, and no time.

use super::bandwidth::Bandwidth;
use super::cost::{Job, Pricing, Work};
use super::error::Refusal;
use super::{Latencies, Rates};
use crate::program::target::Pipe;
use crate::program::{Instruction, Layout, Op};

/// The steps of a copy or a computation. Any other instruction takes one.
pub const WORK_STEPS: f64 = 3.0;

/// It refuses nothing. As in the checker, an illegal instruction orders nothing.
pub(super) struct Steps<'p>(pub &'p Layout);

impl Steps<'_> {
    /// Dispatch and flags take no steps of their own.
    pub fn rates() -> Rates {
        let latencies = Latencies { core: 0.0, cluster: 0.0, device: 0.0 };
        Rates { launch: 0.0, dispatch: 0.0, latencies, ..Rates::mlu() }
    }
}

impl Pricing for Steps<'_> {
    // A job that hangs must not hide those after it.
    const HAS_TURNS: bool = false;

    fn price(&self, core: usize, instruction: &Instruction) -> Result<Job, Refusal> {
        let Instruction { pipe, op, origin } = instruction;
        let (work, cycles) = match *op {
            _ if !self.0.is_legal_sync(core, instruction) => (Work::ON_CHIP, WORK_STEPS),
            Op::Set(flag) => (Work::Set(flag.index()), 1.0),
            Op::Wait(flag) => (Work::Wait(flag.index()), 1.0),
            Op::Join(pipes) if *pipe == Pipe::Scalar => (Work::Join(pipes), 1.0),
            _ => (Work::Drain, 1.0),
        };
        let name = op.name();
        let origin = *origin;
        Ok(Job { work, cycles, latency: 0.0, name, origin, bytes: 0, dtype: None })
    }
}

/// No step shares device memory with another.
impl Bandwidth for () {
    fn begin(&mut self, _: f64, _: usize, _: usize, _: Pipe, _: &Job) {}

    fn next_end(&self) -> Option<(f64, usize)> {
        None
    }

    fn end(&mut self, _: f64, _: usize) -> Option<(usize, Pipe)> {
        None
    }
}
