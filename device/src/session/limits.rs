//! How much work one launch may take.

use super::Session;
use crate::machine::MAX_ADDRESS;
use crate::program::{Lifetime, Limit, View};

/// An amount of work, with the most that there may be.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Budget {
    pub spent: u64,
    pub most: u64,
}

impl Budget {
    fn of(most: u64) -> Self {
        Self { spent: 0, most }
    }

    /// Adds to what is spent.
    #[inline]
    pub fn spend(&mut self, amount: u64) {
        self.spent = self.spent.saturating_add(amount);
    }

    #[inline]
    fn check(self, limit: fn(u64) -> Limit) -> Result<(), Limit> {
        if self.spent > self.most { Err(limit(self.most)) } else { Ok(()) }
    }
}

/// The limits on one launch. Past one it is undecided.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The ops that its front end evaluates. The front end counts them.
    pub ops: Budget,
    /// The instructions that are recorded, and the buffers.
    pub instructions: Budget,
    /// The elements that are read, written and multiplied, if contents are computed.
    pub elements: Budget,
    /// The bytes of the host's that hold contents and their marks.
    pub bytes: u64,
    /// The elements of one operand whose contents are computed.
    pub operand: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self::divided_by(1)
    }
}

impl Limits {
    /// A part of the usual ones, for a fuzzer.
    pub fn divided_by(divisor: u64) -> Self {
        Self {
            ops: Budget::of(30_000_000 / divisor),
            instructions: Budget::of(4_000_000 / divisor),
            elements: Budget::of((1 << 31) / divisor),
            bytes: (1 << 31) / divisor,
            operand: (1 << 24) / divisor,
        }
    }
}

impl Session {
    /// The error is a limit that the launch has passed.
    #[inline]
    pub fn check_limits(&self) -> Result<(), Limit> {
        let Limits { ops, instructions, elements, bytes, .. } = self.limits;
        ops.check(Limit::Ops)?;
        instructions.check(Limit::Instructions)?;
        elements.check(Limit::Elements)?;
        Budget { spent: self.machine.memories.held() as u64, most: bytes }.check(Limit::Bytes)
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
