//! Vector clocks over the pipes of all cores.
//!
//! A clock has three parts: its own core, that core's cluster, and the whole launch. Most flags stay within a core
//! or a cluster, so their cost does not grow with the launch.

use std::ops::Range;
use std::rc::Rc;

use tileproof_device::program::target::PIPES;

/// The entry for scalar stores that a set or a sync has made visible to other pipes. Those of the
/// pipes come before it.
pub const SCALAR_STORES: usize = PIPES;
/// Entries for each core.
const WIDTH: usize = PIPES + 1;

/// What has certainly *finished* at some point of one core. An entry n covers every instruction of
/// that pipe whose index is below n, and never decreases.
///
/// That an instruction has *started* is no entry: it shows only in that a pipe's later work inherits
/// the pipe's clock.
#[derive(Clone)]
pub struct Clock {
    /// The core's own pipes.
    pub own: [u32; WIDTH],
    /// It changes only at a wait for another core, so most joins compare one pointer.
    others: Rc<Others>,
    /// The last that was joined into `others`.
    absorbed: Rc<Others>,
}

/// What the cores of one cluster can know of one another, and of the rest.
#[derive(Clone)]
pub struct Others {
    /// The index of the cluster's first core.
    first: usize,
    /// For each core of the cluster. It covers what `far` says of them.
    near: Vec<u32>,
    /// For each core of the launch. `None` is all zeros.
    far: Option<Rc<[u32]>>,
}

/// All that some sets of one flag knew.
pub enum Knowledge {
    /// The flag stays within one cluster.
    OfCluster(Rc<Others>),
    OfLaunch(Rc<[u32]>),
}

impl Clock {
    /// For a core among these, which are its cluster's.
    pub fn zero(cluster: Range<usize>) -> Self {
        let others = Rc::new(Others {
            first: cluster.start,
            near: vec![0; cluster.len() * WIDTH],
            far: None,
        });
        Self { own: [0; WIDTH], absorbed: others.clone(), others }
    }

    /// An entry of `core`, in a clock of `owner`.
    #[inline]
    pub fn frontier(&self, owner: usize, core: usize, entry: usize) -> u32 {
        if core == owner {
            return self.own[entry];
        }
        let Others { first, near, far } = &*self.others;
        let of_sibling =
            core.checked_sub(*first).and_then(|sibling| near.get(sibling * WIDTH + entry));
        of_sibling.or_else(|| far.as_ref()?.get(core * WIDTH + entry)).copied().unwrap_or(0)
    }

    /// Learns all that another clock of the same core knows.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        raise(&mut self.own, &other.own);
        self.join_others(&other.others);
    }

    /// It knows no more than this clock. `cores` is their number in the launch, if the flag leaves this clock's cluster.
    pub fn new_knowledge(&self, cores: Option<usize>) -> Knowledge {
        match cores {
            Some(cores) => Knowledge::OfLaunch(std::iter::repeat_n(0, cores * WIDTH).collect()),
            None => Knowledge::OfCluster(self.others.clone()),
        }
    }

    /// Adds all that this clock of `owner` knows.
    pub fn export(&self, owner: usize, knowledge: &mut Knowledge) {
        let Others { first, near, far } = &*self.others;
        match knowledge {
            Knowledge::OfCluster(known) => {
                let known = Rc::make_mut(known);
                known.join(&self.others);
                raise(&mut known.near[(owner - first) * WIDTH..], &self.own);
            }
            Knowledge::OfLaunch(table) => {
                let table = Rc::make_mut(table);
                far.iter().for_each(|far| raise(table, far));
                raise(&mut table[first * WIDTH..], near);
                raise(&mut table[owner * WIDTH..], &self.own);
            }
        }
    }

    /// Learns all of it.
    pub fn import(&mut self, owner: usize, knowledge: &Knowledge) {
        let first = self.others.first;
        let known = match knowledge {
            Knowledge::OfCluster(known) => known.clone(),
            Knowledge::OfLaunch(table) => {
                let near = table[first * WIDTH..][..self.others.near.len()].to_vec();
                Rc::new(Others { first, near, far: Some(table.clone()) })
            }
        };
        raise(&mut self.own, &known.near[(owner - first) * WIDTH..]);
        self.join_others(&known);
    }

    #[inline]
    fn join_others(&mut self, others: &Rc<Others>) {
        if Rc::ptr_eq(&self.others, others) || Rc::ptr_eq(&self.absorbed, others) {
            return;
        }
        if others.covers(&self.others) {
            self.others = others.clone();
        } else if !self.others.covers(others) {
            Rc::make_mut(&mut self.others).join(others);
        }
        self.absorbed = others.clone();
    }
}

impl Others {
    fn covers(&self, smaller: &Self) -> bool {
        covers(&self.near, &smaller.near) && self.covers_far(smaller)
    }

    fn covers_far(&self, smaller: &Self) -> bool {
        match (&self.far, &smaller.far) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(own), Some(other)) => Rc::ptr_eq(own, other) || covers(own, other),
        }
    }

    fn join(&mut self, other: &Self) {
        raise(&mut self.near, &other.near);
        if other.covers_far(self) {
            self.far.clone_from(&other.far);
        } else if !self.covers_far(other)
            && let (Some(own), Some(other)) = (&mut self.far, &other.far)
        {
            raise(Rc::make_mut(own), other);
        }
    }
}

#[inline]
fn raise(entries: &mut [u32], floor: &[u32]) {
    entries.iter_mut().zip(floor).for_each(|(entry, &floor)| *entry = floor.max(*entry));
}

fn covers(larger: &[u32], smaller: &[u32]) -> bool {
    larger.iter().zip(smaller).fold(true, |covers, (a, b)| covers & (a >= b))
}
