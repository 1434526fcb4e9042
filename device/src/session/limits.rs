//! How much work one launch may take.

use tileproof_tensor::interrupt;

use super::Session;
use crate::machine::MAX_ADDRESS;
use crate::program::{Lifetime, Limit, View};

/// An amount of work, with the most that there may be.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Budget {
    pub spent: u64,
    pub most: u64,
    /// What was spent before it was last renewed.
    forgiven: u64,
}

impl Budget {
    fn of(most: u64) -> Self {
        Self { spent: 0, most, forgiven: 0 }
    }

    /// Adds to what is spent.
    #[inline]
    pub fn spend(&mut self, amount: u64) {
        self.spent = self.spent.saturating_add(amount);
    }

    #[inline]
    fn check(self, limit: fn(u64) -> Limit) -> Result<(), Limit> {
        if self.spent - self.forgiven > self.most { Err(limit(self.most)) } else { Ok(()) }
    }
}

/// The limits on one launch. Past one it is undecided.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The ops that its front end evaluates. The front end counts them.
    pub ops: Budget,
    /// The elements that are read, written and multiplied, if contents are computed.
    pub elements: Budget,
    /// Those two start afresh whenever a job ends.
    pub are_renewed: bool,
    /// The instructions that are recorded, and the buffers.
    pub instructions: Budget,
    /// The bytes of the host's that hold contents and their marks.
    pub bytes: u64,
    /// The elements of one operand whose contents are computed.
    pub operand: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            ops: Budget::of(50_000_000),
            elements: Budget::of(1 << 35),
            are_renewed: true,
            instructions: Budget::of(10_000_000),
            bytes: 1 << 33,
            operand: 1 << 26,
        }
    }
}

impl Limits {
    /// For a fuzzer.
    pub fn small() -> Self {
        Self {
            ops: Budget::of(30_000),
            elements: Budget::of(1 << 21),
            are_renewed: true,
            instructions: Budget::of(20_000),
            bytes: 1 << 21,
            operand: 1 << 14,
        }
    }
}

impl Session {
    /// The error is a limit that the launch has passed.
    #[inline]
    pub fn check_limits(&self) -> Result<(), Limit> {
        interrupt::poll();
        let Limits { ops, instructions, elements, bytes, .. } = self.limits;
        ops.check(Limit::Ops)?;
        instructions.check(Limit::Instructions)?;
        elements.check(Limit::Elements)?;
        Budget { spent: self.machine.memories.held() as u64, ..Budget::of(bytes) }
            .check(Limit::Bytes)
    }

    pub(super) fn renew_limits(&mut self) {
        if self.limits.are_renewed && self.check_limits().is_ok() {
            let Limits { ops, elements, .. } = &mut self.limits;
            [ops, elements].into_iter().for_each(|budget| budget.forgiven = budget.spent);
        }
    }

    /// Counts the elements of an operand whose contents are about to be computed.
    pub(super) fn spend(&mut self, view: &View) -> Result<(), Limit> {
        let size = view.buffer.bytes.map_or(i128::MAX, |bytes| bytes as i128);
        let end = (view.reach().end / 8).min(size) + view.buffer.address as i128;
        let is_far = !view.is_empty() && end > MAX_ADDRESS as i128;
        if view.len() as u64 > self.limits.operand || is_far {
            return Err(Limit::Operand(self.limits.operand));
        }
        if view.buffer.lifetime != Lifetime::Latch {
            self.limits.elements.spend(view.len() as u64);
        }
        Ok(())
    }
}
