//! Where a front end meets the engine.
//!
//! A [`FrontEnd`] runs the scalar code of each core, and says through a [`Dispatch`] what that core dispatches.
//! It owns no arithmetic, memory, poison, scheduler or flag rule. The [`Session`] records the instructions as a
//! [`Program`](crate::program::Program), to be checked and timed. If contents are computed, it also takes them
//! through one legal timing as they come, so the front end can load a value and branch on it.

mod buffers;
mod calls;
mod cores;
mod flags;
mod interpreted;
mod limits;
mod part;
mod recording;
mod tape;
mod turns;
mod unit_flags;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::buffers::{Argument, ArgumentKind, Contents, Usage};
pub use self::calls::Effort;
use self::cores::CoreState;
pub use self::cores::Dispatch;
pub use self::limits::{Budget, Limits};
pub use self::part::Part;
use self::tape::Forms;
pub use self::unit_flags::UnitFlag;
use crate::machine::{Machine, MachineOptions, Poisoned, Schedule};
use crate::program::target::Target;
use crate::program::{Allocation, Core, Flaw, FlawKind, Halt, Launch, Layout, Origin, Site};

/// Runs the scalar code of a kernel.
pub trait FrontEnd {
    /// Takes a core on until it [ends](Dispatch::end), [halts](Dispatch::halt) or [must yield](Session::must_yield).
    /// It is called again when that core's scalar unit is free.
    fn resume(&mut self, core: Core, session: &mut Session);
}

/// Why a core does not get past a step.
#[derive(Debug)]
pub enum Stop {
    /// It must yield, and try the step again.
    Blocked,
    /// It cannot go on.
    Halt(Halt),
}

impl<T: Into<Halt>> From<T> for Stop {
    fn from(halt: T) -> Self {
        Self::Halt(halt.into())
    }
}

/// What a session does with a launch.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// Contents are computed. Otherwise every load is unknown.
    pub has_contents: bool,
    /// Instructions are kept, for [`Session::finish`].
    pub records: bool,
    /// The kernel has no addresses and no syncs within its cores yet. Each routine takes effect as it is called,
    /// and only what reaches the device's memory is recorded.
    pub is_interpreted: bool,
    /// The timing that contents follow.
    pub schedule: Schedule,
    /// How they are computed.
    pub machine: MachineOptions,
    /// How much work it may take.
    pub limits: Limits,
    /// If set, the launch has only these jobs.
    pub part: Option<Part>,
}

/// The first thing that kept a core from its end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Stopped {
    pub site: Option<Site>,
    pub halt: Halt,
}

/// One launch, or several that share the device's memory.
pub struct Session {
    /// Its cores, and the buffers and flags so far.
    pub layout: Layout,
    /// What its memories hold.
    pub machine: Machine,
    /// How much work it may take, and has taken.
    pub limits: Limits,
    options: SessionOptions,
    /// Contents are being computed, and are right. They are not, once the launch has hung.
    has_contents: bool,
    cores: Vec<CoreState>,
    forms: Forms,
    /// They are the layout's first buffers.
    arguments: Vec<(Argument, Arc<Allocation>)>,
    /// For each buffer of the layout.
    usage: Vec<Usage>,
    stopped: Option<Stopped>,
    flaws: BTreeMap<FlawKind, (Site, Flaw)>,
}

impl Session {
    /// Tasks that the device has no cores for take turns.
    pub fn new(target: &Target, launch: Launch, mut options: SessionOptions) -> Self {
        let mut layout = match &options.part {
            None => Layout::new(target, launch),
            Some(part) => {
                let clusters: BTreeSet<_> = part.clusters.iter().copied().collect();
                Layout::of_clusters(target, launch, clusters.into_iter())
            }
        };
        layout.is_recorded = true;
        Self {
            machine: Machine::new(&std::mem::take(&mut options.machine)),
            limits: options.limits,
            has_contents: options.has_contents,
            options,
            cores: layout.cores.iter().map(|_| CoreState::default()).collect(),
            forms: Forms::default(),
            arguments: Vec::new(),
            usage: Vec::new(),
            stopped: None,
            flaws: BTreeMap::new(),
            layout,
        }
    }

    /// For what a core does at one line.
    pub fn at(&mut self, core: Core, origin: Origin) -> Dispatch<'_> {
        Dispatch { session: self, core, origin }
    }

    /// Whether a core has dispatched something that the timing must take before its scalar code goes on.
    #[inline]
    pub fn must_yield(&self, core: Core) -> bool {
        !self.cores[core.index()].waiting.is_empty()
    }

    /// Whether values in memory are being computed, and are right.
    pub fn has_contents(&self) -> bool {
        self.has_contents
    }

    /// Whether instructions are kept.
    pub fn records(&self) -> bool {
        self.options.records
    }

    /// Whether what goes on inside each core is recorded, and not only its accesses to the device's memory.
    pub fn records_cores(&self) -> bool {
        self.options.records && !self.options.is_interpreted
    }

    /// `None` if every core has reached its end so far.
    pub fn stopped(&self) -> Option<&Stopped> {
        self.stopped.as_ref()
    }

    /// The first flaw of each kind. A launch goes on past them.
    pub fn flaws(&self) -> impl Iterator<Item = &(Site, Flaw)> {
        self.flaws.values()
    }

    /// For each cluster of the layout, which on Ascend is a block.
    pub fn efforts(&self) -> Vec<Effort> {
        let of_cluster = |cores: &[Core]| {
            cores
                .iter()
                .map(|core| self.cores[core.index()].effort)
                .fold(Effort::default(), Effort::with)
        };
        self.layout.cores.chunk_by(|a, b| a.cluster() == b.cluster()).map(of_cluster).collect()
    }

    /// How the launch has used each of its arguments.
    pub fn usage_of_arguments(&self) -> &[Usage] {
        &self.usage[..self.arguments.len()]
    }

    /// One entry for each kind of poison that has been written to each of the caller's buffers.
    pub fn poisoned(&mut self) -> Vec<Poisoned> {
        let Machine { memories, causes, .. } = &mut self.machine;
        let callers = self.arguments.iter().filter(|(argument, _)| argument.kind.is_callers());
        callers.flat_map(|(argument, own)| memories.poisoned(own, argument.ty, causes)).collect()
    }
}
