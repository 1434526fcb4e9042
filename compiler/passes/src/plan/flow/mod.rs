//! A function as a graph of straight stretches on one line of time, with the buffers that its
//! values may stand for.
//!
//! Each op has two moments. It reads at the first an operand that it may overwrite, and makes every
//! other access at the second. Time runs forward along every edge but those that close a loop.

mod control;
mod origins;
mod uses;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use tileproof_hivm::ir::{Editor, Op, OpId, Value, ValueId};

use super::Options;
use super::meter::Meter;
use super::site::Site;
use crate::refusal::Outcome;

pub type Time = usize;

/// The moments of one op.
pub const MOMENTS: Time = 2;

/// The start of the outermost loop around its site that an instance has gone round, or [`FRESH`].
/// At any one time, two instances of a site that differ in age are different buffers.
pub type Age = Time;

pub const FRESH: Age = Age::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub site: usize,
    pub age: Age,
}

/// A value that is not a view of one other: a site's result, or one that an edge sets. At any one
/// time it stands for one buffer, and so do all its views.
pub struct Root {
    pub value: ValueId,
    pub stretch: usize,
    /// The start of its stretch, unless it is a site's result.
    pub born: Time,
    pub origins: BTreeSet<Origin>,
    /// The roots that edges set it from, each with the stretch that the edge leaves.
    pub sources: Vec<(usize, usize)>,
    /// It may be a buffer that is not being planned.
    pub is_foreign: bool,
    /// The offset in its type may not count from the start of the buffer.
    is_shifted: bool,
    /// An op may get from it at bytes outside its type.
    pub reaches_out: bool,
    /// An op may keep its address.
    pub is_kept: bool,
}

/// A value, as a view of a root.
#[derive(Clone, Copy)]
pub struct View {
    pub root: usize,
    is_shifted: bool,
}

#[derive(Default)]
pub struct Stretch {
    pub times: Range<Time>,
    pub incoming: Vec<usize>,
    /// The first stretch of the innermost loop that holds it, other than a loop that it starts.
    pub outer: Option<usize>,
    /// For the first stretch of a loop, the end of the last.
    pub loop_end: Option<Time>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// The op that passes control, and whose operands are moved.
    pub op: OpId,
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub struct Move {
    /// Its position among the operands of the edge's op, where it is one.
    pub operand: usize,
    /// `None` if it is not being planned.
    pub source: Option<View>,
    pub target: usize,
}

pub struct Access {
    pub root: usize,
    pub stretch: usize,
    pub time: Time,
    pub is_write: bool,
}

/// A read that its op may overwrite.
pub struct Overwrite {
    pub access: usize,
    pub destination: usize,
}

/// A loop whose scopes a later pass runs for different trips.
pub struct Pipeline {
    pub times: Range<Time>,
    pub scopes: Vec<Range<Time>>,
}

#[derive(Default)]
pub struct Flow {
    pub roots: Vec<Root>,
    pub stretches: Vec<Stretch>,
    pub edges: Vec<Edge>,
    pub accesses: Vec<Access>,
    pub overwrites: Vec<Overwrite>,
    /// For each site, its result, unless it is never reached.
    pub site_roots: Vec<Option<usize>>,
    views: HashMap<ValueId, View>,
    pub pipelines: Vec<Pipeline>,
    /// After every op.
    pub end: Time,
}

struct Builder<'a> {
    ir: &'a Editor,
    flow: Flow,
    /// The stretch that is being added to.
    current: usize,
    sites: HashMap<OpId, usize>,
    /// The scopes so far of the innermost `scf.for`.
    staged: Vec<Range<Time>>,
    options: &'a Options,
}

impl Flow {
    pub fn of(
        ir: &Editor,
        function: Op,
        sites: &[Site],
        options: &Options,
        meter: &Meter,
    ) -> Outcome<Self> {
        let mut builder = Builder {
            ir,
            flow: Self { site_roots: vec![None; sites.len()], ..Self::default() },
            current: 0,
            sites: sites.iter().enumerate().map(|(index, site)| (site.op, index)).collect(),
            staged: Vec::new(),
            options,
        };
        builder.function(function)?;
        let mut flow = builder.flow;
        flow.nest_loops();
        flow.spread_origins(meter)?;
        flow.settle_overwrites();
        Ok(flow)
    }

    pub fn start(&self, stretch: usize) -> Time {
        self.stretches[stretch].times.start
    }

    pub fn closes_loop(&self, edge: &Edge) -> bool {
        self.start(edge.to) <= self.start(edge.from)
    }

    pub fn edges_into(&self, stretch: usize) -> impl Iterator<Item = &Edge> {
        self.stretches[stretch].incoming.iter().map(|&edge| &self.edges[edge])
    }

    /// The first stretch of each loop around a stretch, from the inside out.
    pub fn loops_around(&self, stretch: usize) -> impl Iterator<Item = usize> {
        let chain = std::iter::successors(Some(stretch), |&inner| self.stretches[inner].outer);
        chain.filter(|&first| self.stretches[first].loop_end.is_some())
    }

    /// Whether a value may stand for a buffer that is being planned.
    pub fn is_planned(&self, value: Value) -> bool {
        self.views.get(&value.id()).is_some_and(|view| !self.roots[view.root].origins.is_empty())
    }

    /// When a site makes its buffer.
    pub fn made(&self, site: usize) -> Time {
        self.site_roots[site].map_or(0, |root| self.roots[root].born)
    }

    /// Loops that cross, as those of `cf` may, are taken as nested.
    fn nest_loops(&mut self) {
        for edge in 0..self.edges.len() {
            let Edge { from, to, .. } = self.edges[edge];
            if self.closes_loop(&self.edges[edge]) {
                let end = Some(self.stretches[from].times.end);
                self.stretches[to].loop_end = self.stretches[to].loop_end.max(end);
            }
        }
        let mut order: Vec<_> = (0..self.stretches.len()).collect();
        order.sort_by_key(|&stretch| self.start(stretch));
        let mut open: Vec<(usize, Time)> = Vec::new();
        for index in order {
            let stretch = &mut self.stretches[index];
            while open.last().is_some_and(|&(_, end)| end <= stretch.times.start) {
                open.pop();
            }
            stretch.outer = open.last().map(|&(first, _)| first);
            open.extend(stretch.loop_end.map(|end| (index, end)));
        }
    }
}
