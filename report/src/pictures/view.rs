//! What the second reading of a schedule keeps for one picture. None of it grows with the launch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, Layout, Op, Origin};
use tileproof_device::timing::Held;

use super::plan::Plan;
use super::scale::Scale;
use super::shares::Shares;

/// The most instructions that a picture draws one by one.
pub const MOST_BARS: u64 = 600;

/// Some cores, for some windows of time.
pub struct View {
    pub cores: BTreeSet<usize>,
    pub time: Scale,
    /// How many instructions it covers.
    pub instructions: u64,
    /// All of them, or none if they are too many.
    pub bars: Vec<Bar>,
    pub shares: BTreeMap<(usize, Pipe), Shares>,
    pub plans: Vec<Plan>,
}

pub struct Bar {
    pub core: usize,
    pub pipe: Pipe,
    pub index: u32,
    pub op: &'static str,
    pub origin: Origin,
    pub x: Range<f64>,
    pub is_work: bool,
    /// It is a wait that never passes.
    pub is_stuck: bool,
    /// Its end lies in a window.
    pub ends_in_view: bool,
    pub signal: Option<Signal>,
}

/// A core's n-th set of a flag pairs with each waiter's n-th wait.
#[derive(Clone, Copy)]
pub struct Signal {
    pub flag: Flag,
    pub is_set: bool,
    pub number: u64,
}

/// Numbers the sets and waits of the watched cores.
#[derive(Default)]
pub struct Signals(HashMap<(usize, Flag, bool), u64>);

impl Signals {
    #[inline]
    pub fn next(&mut self, held: &Held) -> Option<Signal> {
        let (flag, is_set) = match held.instruction.filter(|_| !held.is_work)?.1.op {
            Op::Set(flag) => (flag, true),
            Op::Wait(flag) => (flag, false),
            _ => return None,
        };
        let number = self.0.entry((held.core, flag, is_set)).or_default();
        *number += 1;
        Some(Signal { flag, is_set, number: *number })
    }
}

impl View {
    pub fn new(cores: BTreeSet<usize>, time: Scale, plans: Vec<Plan>) -> Self {
        Self { cores, time, instructions: 0, bars: Vec::new(), shares: BTreeMap::new(), plans }
    }

    pub fn is_crowded(&self) -> bool {
        self.instructions > MOST_BARS
    }

    #[inline]
    pub fn record(&mut self, layout: &Layout, held: &Held, signal: Option<Signal>) {
        let Held { core, pipe, start, end, is_work, instruction } = *held;
        let Some((index, instruction)) = instruction else { return };
        let Some(x) = self.time.place(&(start..end)).filter(|_| self.cores.contains(&core)) else {
            return;
        };
        if is_work {
            self.shares.entry((core, pipe)).or_default().add(&x);
            self.plans.iter_mut().for_each(|plan| plan.record(layout, &instruction.op, &x));
        }
        self.instructions += 1;
        if self.is_crowded() {
            return self.bars.clear();
        }
        let op = instruction.op.name();
        let origin = instruction.origin;
        let is_stuck = end.is_infinite();
        let holds = |window: &Range<f64>| window.start < end && end <= window.end;
        let ends_in_view = self.time.pieces.iter().any(|piece| holds(&piece.values));
        self.bars.push(Bar {
            core,
            pipe,
            index,
            op,
            origin,
            x,
            is_work,
            is_stuck,
            ends_in_view,
            signal,
        });
    }
}
