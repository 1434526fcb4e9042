//! Faults as the analyses find them, before they are put into words.

use std::collections::HashSet;
use std::ops::Range;

use tileproof_device::machine::Poisoned;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Flag, Flaw, FlawKind, Layout, Origin, PoisonKind, Position, Refusal, Site,
};

use super::{FindingKind, Objection, Obstacle};

/// The most findings of one kind that are kept.
pub const PER_KIND: usize = 8;

/// One fault. Its numbers are positions in the program and its layout.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Fault {
    /// The device would refuse the launch.
    Refused(Refusal),
    /// This buffer ends past its memory, and is the highest of those that do.
    Overflow {
        buffer: usize,
    },
    /// Wrong with one instruction taken alone.
    Instruction(Position, Objection),
    /// A call reads outside a buffer, and the value reaches nothing.
    DiscardedRead(Position, Flaw),
    Race(Race),
    /// One of the two is a read whose value reaches nothing.
    DiscardedRace(Race),
    TwinStore(Race),
    /// Unlike a twin store, it changes the result.
    TwinAdd(Race),
    /// `read` goes through `buffer` to bytes that `overwrite` took from it.
    Overlap {
        read: Position,
        overwrite: Position,
        buffer: usize,
        bytes: Range<usize>,
    },
    /// The `number`-th set, counted from 1, may finish before the wait that makes room for it.
    FlagDepth {
        kind: FindingKind,
        flag: Flag,
        set: Position,
        number: u64,
        wait: Option<Position>,
        waiter: usize,
    },
    FlagLeak {
        flag: Flag,
        last_set: Position,
        sets: u64,
        waiter: usize,
        waits: u64,
    },
    Deadlock(Vec<Blocked>),
    /// `first` is the first unwritten range of `missing` bytes in all, from the buffer's start.
    Unwritten {
        buffer: usize,
        first: Range<usize>,
        missing: usize,
    },
    Poisoned(Poisoned),
}

/// Two unordered accesses. The walk met `earlier` first; on one core, it is dispatched first.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Race {
    pub earlier: Position,
    pub later: Position,
    /// Whether each of the two writes.
    pub writes: [bool; 2],
    /// A buffer through which one of them goes.
    pub buffer: usize,
    /// Addresses that both touch.
    pub bytes: Range<usize>,
}

/// An instruction that can never go on.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Blocked {
    pub at: Position,
    pub cause: Blocker,
    /// For a wait: a set that no wait has used, and that may have been meant for it.
    pub unused: Option<(Flag, Position)>,
}

/// Why it cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Blocker {
    /// Its `number`-th wait lacks the sets of these cores, each with whether it has ended.
    Flag {
        flag: Flag,
        number: u64,
        missing: Vec<(usize, bool)>,
    },
    /// It joins a pipe that is blocked.
    Pipe(Pipe),
    FullQueue(Pipe),
}

impl Fault {
    /// Whether it is only a warning by default.
    pub fn is_mild(&self, layout: &Layout) -> bool {
        match self {
            Self::TwinStore(_) | Self::DiscardedRace(_) => true,
            // A compiled kernel may mean to fill only a part of a buffer.
            Self::Unwritten { .. } => layout.is_recorded,
            _ => self.kind() == FindingKind::FlagReuse,
        }
    }

    fn read_outside(&self) -> Option<(Position, &Flaw)> {
        match self {
            Self::Instruction(at, Objection::Flaw(flaw)) if flaw.kind == FlawKind::ReadOutside => {
                Some((*at, flaw))
            }
            _ => None,
        }
    }

    /// Reads outside a buffer are counted apart. They may yet be excused, so they must not crowd out a write.
    pub(super) fn counted_as(&self) -> FindingKind {
        self.read_outside().map_or(self.kind(), |_| FindingKind::DiscardedRead)
    }

    /// What is wrong, in a word.
    pub fn kind(&self) -> FindingKind {
        match *self {
            Self::Refused(_) => FindingKind::InvalidLaunch,
            Self::Overflow { .. } => FindingKind::Bounds,
            Self::Instruction(_, ref objection) => objection.kind(),
            Self::DiscardedRead(..) => FindingKind::DiscardedRead,
            Self::FlagDepth { kind, .. } => kind,
            Self::Race(_) => FindingKind::Race,
            Self::DiscardedRace(_) => FindingKind::DiscardedRace,
            Self::TwinStore(_) | Self::TwinAdd(_) => FindingKind::TwinStore,
            Self::Overlap { .. } => FindingKind::Overlap,
            Self::FlagLeak { .. } => FindingKind::FlagLeak,
            Self::Deadlock(_) => FindingKind::Deadlock,
            Self::Unwritten { .. } => FindingKind::Unwritten,
            Self::Poisoned(Poisoned { kind, .. }) => kind.into(),
        }
    }
}

impl From<PoisonKind> for FindingKind {
    fn from(kind: PoisonKind) -> Self {
        match kind {
            PoisonKind::Outside => Self::Bounds,
            PoisonKind::Overwritten => Self::Overlap,
            PoisonKind::Unstated | PoisonKind::Uninitialised => Self::Uninitialised,
        }
    }
}

impl Race {
    pub(super) fn has_read(&self) -> bool {
        self.writes.contains(&false)
    }
}

/// What tells apart two faults of one kind at one place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variety {
    /// Of the instruction taken alone.
    Alone,
    /// It reads what was overwritten.
    Overwritten,
    /// It races with this pipe, of its own core or of another.
    Against {
        pipe: Pipe,
        is_own_core: bool,
    },
    /// Another core of its cluster stores to the same bytes.
    Twin {
        is_atomic: bool,
    },
    Flag(Flag),
}

/// All that keeps a program from being safe.
#[derive(Default)]
pub struct Faults {
    found: Vec<Fault>,
    places: HashSet<(FindingKind, Site, &'static str, Variety)>,
    obstacles: Vec<Obstacle>,
    has_skipped_work: bool,
}

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        if !self.is_full(fault.kind()) {
            self.found.push(fault);
        }
    }

    /// Adds a fault, unless one of its kind and `variety` came from this place on any core or trip.
    pub fn add_once(&mut self, origin: &Origin, variety: Variety, fault: Fault) {
        let kind = fault.counted_as();
        if !self.is_full(kind) && self.places.insert((kind, origin.site, origin.step, variety)) {
            self.found.push(fault);
        }
    }

    fn is_full(&self, kind: FindingKind) -> bool {
        self.found.iter().filter(|fault| fault.counted_as() == kind).count() >= PER_KIND
    }

    /// The kind and the line of each fault that has one.
    pub fn sites(&self) -> impl Iterator<Item = (FindingKind, Site)> {
        self.places.iter().map(|&(kind, site, ..)| (kind, site))
    }

    pub fn obstacles(&self) -> &[Obstacle] {
        &self.obstacles
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fault> {
        self.found.iter()
    }

    pub fn has_reads_outside(&self) -> bool {
        self.found.iter().any(|fault| fault.read_outside().is_some())
    }

    pub fn excuse_reads_outside(&mut self) {
        for fault in &mut self.found {
            if let Some((at, flaw)) = fault.read_outside() {
                *fault = Fault::DiscardedRead(at, flaw.clone());
            }
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Fault) -> bool) {
        self.found.retain(keep);
    }

    pub fn obstacle(&mut self, obstacle: Obstacle) {
        if self.obstacles.len() < PER_KIND && !self.obstacles.contains(&obstacle) {
            self.obstacles.push(obstacle);
        }
    }

    /// Records that a faulty instruction was left out. What it would have written is then unknown.
    pub fn skip_work(&mut self) {
        self.has_skipped_work = true;
    }

    pub fn has_skipped_work(&self) -> bool {
        self.has_skipped_work
    }

    pub fn into_parts(self) -> (Vec<Fault>, Vec<Obstacle>) {
        (self.found, self.obstacles)
    }
}
