//! What a front end takes for granted, where a launch or a vendor is silent.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::target::Pipe;

/// One such thing. They sort in the order in which a report lists them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// An argument of unknown size has the bytes that are used.
    Size {
        /// Its position in the layout.
        buffer: usize,
        /// Its name.
        name: Arc<str>,
        /// How many.
        bytes: usize,
    },
    /// The argument of this name has no data, and starts as zeros.
    Zeroed(Arc<str>),
    /// So many blocks lie along the first axis of the grid.
    LineOfBlocks(usize),
    /// The grid has only so many places, and there are more blocks.
    SmallGrid(usize),
    /// Values were compared on only some of the blocks.
    Sampled {
        /// How many.
        some: usize,
        /// Of how many.
        all: usize,
    },
    /// The launch has one block.
    OneBlock,
    /// No two arguments overlap, but for those that are said to.
    SeparateArguments,
    /// A routine does what this sentence says.
    Contract(&'static str),
    /// The library's routines with these names do what their manual says, in one instruction.
    Library(BTreeSet<&'static str>),
    /// Ascend C's compiler orders some work of one pipe before later work of another.
    AutoSync {
        /// The earlier pipe, and the later.
        pipes: [Pipe; 2],
        /// Where one such pair is.
        lines: [String; 2],
    },
    /// Each core orders its own accesses, and its buffers fit.
    BetweenCores,
    /// The compiled values were held against the source's, by a test.
    ComparedWithSource,
    /// They could not be, and that is allowed.
    NotCompared,
    /// On the data that was given, the source writes no number to hold them against.
    NoNumberToCompare,
}

impl Assumption {
    /// Whether it stands for another as well, as it does for an equal one. It grows if it must.
    pub fn absorbs(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Size { buffer, bytes, .. }, Self::Size { buffer: same, bytes: more, .. })
                if buffer == same =>
            {
                *bytes = *more.max(bytes);
                true
            }
            (Self::Library(names), Self::Library(more)) => {
                names.extend(more);
                true
            }
            (Self::AutoSync { pipes, .. }, Self::AutoSync { pipes: same, .. }) => pipes == same,
            (Self::LineOfBlocks(_), Self::LineOfBlocks(_))
            | (Self::SmallGrid(_), Self::SmallGrid(_))
            | (Self::Sampled { .. }, Self::Sampled { .. }) => true,
            (own, other) => own == other,
        }
    }

    /// Adds those of another launch of the same kernel to a sorted list.
    pub fn merge(known: &mut Vec<Self>, others: impl IntoIterator<Item = Self>) {
        for other in others {
            if !known.iter_mut().any(|known| known.absorbs(&other)) {
                known.push(other);
            }
        }
        known.sort();
    }
}
