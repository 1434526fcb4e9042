//! Faults as the analyses find them, before they are put into words.

use std::collections::HashSet;
use std::ops::Range;

use tileproof_device::machine::{PoisonKind, Poisoned};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, Layout, Origin, Position, Site};

use super::FindingKind;

/// The most findings of one kind that are kept.
const PER_KIND: usize = 8;

#[derive(Clone, Debug)]
pub enum Fault {
    /// Wrong with the launch as a whole.
    Launch {
        kind: FindingKind,
        cause: String,
        /// The buffer that it is about, if any.
        buffer: Option<usize>,
    },
    /// Wrong with one instruction taken alone.
    Instruction {
        kind: FindingKind,
        at: Position,
        cause: String,
    },
    /// A call reads outside a buffer.
    StrayRead {
        at: Position,
        cause: String,
        is_discarded: bool,
    },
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
pub struct Blocked {
    pub at: Position,
    pub cause: Blocker,
    /// For a wait: a set that no wait has used, and that may have been meant for it.
    pub unused: Option<(Flag, Position)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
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
            Self::Unwritten { .. } => layout.has_calls,
            _ => self.kind() == FindingKind::FlagReuse,
        }
    }

    pub fn kind(&self) -> FindingKind {
        match *self {
            Self::Launch { kind, .. }
            | Self::Instruction { kind, .. }
            | Self::FlagDepth { kind, .. } => kind,
            Self::StrayRead { is_discarded: false, .. } => FindingKind::Bounds,
            Self::StrayRead { is_discarded: true, .. } => FindingKind::DiscardedRead,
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
            PoisonKind::Stray => Self::Bounds,
            PoisonKind::Overwritten => Self::Overlap,
            PoisonKind::Unstated | PoisonKind::Uninitialised => Self::Uninitialised,
        }
    }
}

impl Race {
    pub fn has_read(&self) -> bool {
        self.writes.contains(&false)
    }
}

/// All that keeps a program from being safe.
#[derive(Default)]
pub struct Faults {
    found: Vec<Fault>,
    places: HashSet<(FindingKind, Site, &'static str, usize)>,
    obstacles: Vec<String>,
    has_skipped_work: bool,
}

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        if !self.is_full(fault.kind()) {
            self.found.push(fault);
        }
    }

    /// Adds a fault, unless one of its kind and `variety` came from this place on any core or trip.
    pub fn add_once(
        &mut self,
        kind: FindingKind,
        origin: &Origin,
        variety: usize,
        fault: impl FnOnce() -> Fault,
    ) {
        if !self.is_full(kind) && self.places.insert((kind, origin.site, origin.step, variety)) {
            self.found.push(fault());
        }
    }

    /// Stray reads are counted apart. They may yet be excused, so they must not crowd out a write.
    pub fn is_full(&self, kind: FindingKind) -> bool {
        let counted_as = |fault: &Fault| match fault {
            Fault::StrayRead { .. } => FindingKind::DiscardedRead,
            _ => fault.kind(),
        };
        self.found.iter().filter(|fault| counted_as(fault) == kind).count() >= PER_KIND
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fault> {
        self.found.iter()
    }

    pub fn excuse_stray_reads(&mut self) {
        for fault in &mut self.found {
            if let Fault::StrayRead { is_discarded, .. } = fault {
                *is_discarded = true;
            }
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Fault) -> bool) {
        self.found.retain(keep);
    }

    pub fn obstacle(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if self.obstacles.len() < PER_KIND && !self.obstacles.contains(&sentence) {
            self.obstacles.push(sentence);
        }
    }

    /// Records that a faulty instruction was left out. What it would have written is then unknown.
    pub fn skip_work(&mut self) {
        self.has_skipped_work = true;
    }

    pub fn has_skipped_work(&self) -> bool {
        self.has_skipped_work
    }

    pub fn into_parts(self) -> (Vec<Fault>, Vec<String>) {
        (self.found, self.obstacles)
    }
}
