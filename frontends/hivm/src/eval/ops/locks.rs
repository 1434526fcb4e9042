//! The locks between blocks, from which the compiler builds the atomics that the device lacks.
//!
//! A lock is a number in GM that starts at 0. A core spins until it equals the core's ticket, and
//! unlocks by draining its pipes and storing the next ticket. So the cores pass in the order of their
//! tickets, once each, and that is a chain of flags.

use std::collections::HashMap;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, FlagDepth, FlagSpec, Operand};

use super::{Flow, Step};
use crate::ir::OpId;

/// The ticket counts sub-blocks, and not blocks.
const BY_SUB_BLOCK: &str = "hivm.sync_block_lock_with_subblock";
/// The compiler gives each lock a line of the cache.
const LOCK_BYTES: i64 = 64;

/// A lock's buffer and first bit, and a ticket.
type TurnName = (Option<u32>, i128, usize);

/// One ticket of one lock.
#[derive(Default)]
struct Turn {
    is_taken: bool,
    is_given_up: bool,
    flag: Option<Flag>,
}

#[derive(Default)]
pub struct Locks {
    turns: HashMap<TurnName, Turn>,
    /// The ops that make a lock, in the order of their places in its buffer.
    created: Vec<OpId>,
}

impl Step<'_, '_> {
    pub(super) fn create_lock(&mut self) -> Flow {
        let buffer = self.view(self.op.operand("lockArg"))?.buffer;
        let created = &mut self.shared.locks.created;
        let place = created.iter().position(|&op| op == self.op.id()).unwrap_or_else(|| {
            created.push(self.op.id());
            created.len() - 1
        });
        let mut view = self.typed_view(buffer, self.result()?, &[1])?;
        view.base = place as i64 * LOCK_BYTES;
        self.give([Operand::View(view)])
    }

    fn tickets_per_block(&self) -> usize {
        if self.op.flag(BY_SUB_BLOCK) { self.shared.launch.kernel.vectors } else { 1 }
    }

    fn turn_name(&self) -> Flow<TurnName> {
        let lock = self.view(self.op.operand("lock_var"))?;
        let tickets = self.tickets_per_block();
        let is_unsplit = self.shared.launch.kernel.is_unsplit;
        match self.core.id.sub_block().or(is_unsplit.then_some(0)) {
            None => Err(self.unsupported("on a cube core")),
            Some(sub_block) if sub_block >= tickets => {
                Err(self.unsupported("with one ticket for both vector cores"))
            }
            Some(sub_block) => {
                Ok((lock.buffer.index, lock.reach().start, self.core.block() * tickets + sub_block))
            }
        }
    }

    fn turn(&mut self, name: TurnName) -> &mut Turn {
        self.shared.locks.turns.entry(name).or_default()
    }

    /// The flag that says that a ticket's turn has come. Its core need never take the lock.
    fn turn_flag(&mut self, name @ (.., ticket): TurnName) -> Flag {
        if let Some(flag) = self.turn(name).flag {
            return flag;
        }
        let tickets = self.tickets_per_block();
        let layout = &mut self.session.layout;
        let holder = |ticket: usize| {
            let first = layout.cores.partition_point(|core| core.cluster() < ticket / tickets);
            // Before the split, the cube core may run the whole function.
            let own = self.core.id;
            let rank = own.sub_block().map_or(0, |sub_block| {
                let before_own = own.index()
                    - layout.cores.partition_point(|core| core.cluster() < own.cluster());
                before_own - sub_block + ticket % tickets
            });
            vec![first + rank]
        };
        let label = format!("ticket {ticket} of a lock");
        let spec = FlagSpec::new(
            label,
            holder(ticket.saturating_sub(1)),
            holder(ticket),
            FlagDepth::Unlimited,
        );
        let flag = layout.add_flag(FlagSpec { may_stay_set: true, ..spec });
        self.turn(name).flag = Some(flag);
        flag
    }

    fn announce(&mut self, name: TurnName) {
        let flag = self.turn_flag(name);
        self.dispatch().set(Pipe::Scalar, flag);
    }

    pub(super) fn lock(&mut self) -> Flow {
        let name @ (.., ticket) = self.turn_name()?;
        let Turn { is_taken, is_given_up, .. } = *self.turn(name);
        if is_taken && !is_given_up {
            return Ok(());
        } else if ticket == 0 && !is_taken {
            self.announce(name);
        }
        // A second wait has no set: the number has gone past this ticket for good.
        let flag = self.turn_flag(name);
        self.dispatch().wait(Pipe::Scalar, flag);
        self.turn(name).is_taken = true;
        Ok(())
    }

    pub(super) fn unlock(&mut self) -> Flow {
        let name @ (buffer, bit, ticket) = self.turn_name()?;
        if !self.turn(name).is_taken {
            return Err(self.unsupported("by a core that does not hold the lock"));
        }
        self.dispatch().sync(Pipe::ALL);
        let is_first = !std::mem::replace(&mut self.turn(name).is_given_up, true);
        if is_first && ticket + 1 < self.shared.launch.blocks * self.tickets_per_block() {
            self.announce((buffer, bit, ticket + 1));
        }
        Ok(())
    }

    /// Passes the lock on, for a core whose path went round its unlock.
    pub(super) fn free_lock(&mut self) -> Flow {
        let name = self.turn_name()?;
        if !self.turn(name).is_given_up {
            self.lock()?;
        }
        self.unlock()
    }
}
