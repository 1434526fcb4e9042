//! Vector clocks over the pipes of all cores.

use std::rc::Rc;

use tileproof_device::target::{PIPES, Pipe};

/// An entry for each pipe of each core, at `core * PIPES + pipe`.
pub type Entries = Rc<[u32]>;

/// What has certainly *finished* at some point of one core. An entry n covers every instruction of
/// that pipe whose index is below n, and never decreases.
///
/// That an instruction has *started* is no entry: it shows only in that a pipe's later work inherits
/// the pipe's clock.
#[derive(Clone)]
pub struct Clock {
    /// The core's own pipes.
    pub own: [u32; PIPES],
    /// The other cores. It changes only at a wait, so most joins compare one pointer.
    others: Entries,
    /// The last table that was joined into `others`.
    absorbed: Entries,
}

impl Clock {
    pub fn zero(cores: usize) -> Self {
        let others: Entries = vec![0; cores * PIPES].into();
        Self { own: [0; PIPES], absorbed: others.clone(), others }
    }

    /// The entry for a pipe of `core`, in a clock of `owner`.
    #[inline]
    pub fn frontier(&self, owner: usize, core: usize, pipe: Pipe) -> u32 {
        if core == owner {
            self.own[pipe as usize]
        } else {
            self.others[core * PIPES + pipe as usize]
        }
    }

    /// Learns all that another clock of the same core knows.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        raise(&mut self.own, &other.own);
        self.join_others(&other.others);
    }

    /// Adds all that this clock of `owner` knows to a table.
    pub fn export(&self, owner: usize, table: &mut [u32]) {
        raise(table, &self.others);
        raise(&mut table[owner * PIPES..], &self.own);
    }

    /// Learns all that a table knows.
    pub fn import(&mut self, owner: usize, table: &Entries) {
        raise(&mut self.own, &table[owner * PIPES..]);
        self.join_others(table);
    }

    #[inline]
    fn join_others(&mut self, table: &Entries) {
        if Rc::ptr_eq(&self.others, table) || Rc::ptr_eq(&self.absorbed, table) {
            return;
        }
        if covers(table, &self.others) {
            self.others = table.clone();
        } else if !covers(&self.others, table) {
            self.others = self.others.iter().zip(table.iter()).map(|(&a, &b)| a.max(b)).collect();
        }
        self.absorbed = table.clone();
    }
}

#[inline]
fn raise(entries: &mut [u32], floor: &[u32]) {
    entries.iter_mut().zip(floor).for_each(|(entry, &floor)| *entry = floor.max(*entry));
}

fn covers(larger: &[u32], smaller: &[u32]) -> bool {
    larger.iter().zip(smaller).fold(true, |covers, (a, b)| covers & (a >= b))
}
