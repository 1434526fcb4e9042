//! Vector clocks over the pipes of all cores.

use std::rc::Rc;

use tileproof_device::program::target::PIPES;

/// The entry for scalar stores that a set or a sync has made visible to other pipes. Those of the
/// pipes come before it.
pub const SCALAR_STORES: usize = PIPES;
/// Entries for each core.
pub const WIDTH: usize = PIPES + 1;

/// The entries of all cores, at `core * WIDTH + entry`.
pub type Entries = Rc<[u32]>;

/// What has certainly *finished* at some point of one core. An entry n covers every instruction of
/// that pipe whose index is below n, and never decreases.
///
/// That an instruction has *started* is no entry: it shows only in that a pipe's later work inherits
/// the pipe's clock.
#[derive(Clone)]
pub struct Clock {
    /// The core's own pipes.
    pub own: [u32; WIDTH],
    /// The other cores. It changes only at a wait, so most joins compare one pointer.
    others: Entries,
    /// The last table that was joined into `others`.
    absorbed: Entries,
}

impl Clock {
    pub fn zero(cores: usize) -> Self {
        let others: Entries = vec![0; cores * WIDTH].into();
        Self { own: [0; WIDTH], absorbed: others.clone(), others }
    }

    /// An entry of `core`, in a clock of `owner`.
    #[inline]
    pub fn frontier(&self, owner: usize, core: usize, entry: usize) -> u32 {
        if core == owner { self.own[entry] } else { self.others[core * WIDTH + entry] }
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
        raise(&mut table[owner * WIDTH..], &self.own);
    }

    /// Learns all that a table knows.
    pub fn import(&mut self, owner: usize, table: &Entries) {
        raise(&mut self.own, &table[owner * WIDTH..]);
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
