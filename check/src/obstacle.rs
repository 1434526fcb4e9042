//! What keeps a check from covering every timing.

use tileproof_device::machine::Poisoned;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{self, Place, Site};

/// One such thing. It can be put into words without its program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A front end met it, perhaps at a site.
    FrontEnd(Option<Site>, program::Obstacle),
    /// The same, at a place of a user's source.
    InSource(Place, program::Obstacle),
    /// A front end met it outside any launch, and these sentences tell of it.
    BesideLaunch(String),
    /// A step of a kernel from the builder, which this noun phrase names.
    Unmodelled(Site, &'static str),
    /// The launch has over this many instructions.
    TooLong(u64),
    /// One core has two sets of a flag, or two waits, in no fixed order.
    Unranked {
        /// The core's name.
        core: String,
        /// The flag's.
        flag: String,
        /// The two.
        pair: [Sync; 2],
    },
    /// A loop emits other instructions each time that it is read.
    UnsteadyLoop,
    /// This pipe uses bytes that the scalar pipe stored, and nothing published them.
    UnpublishedStore(Site, Pipe),
    /// The scalar pipe reaches the tensor of this name through a cache that is not coherent.
    ScalarCache(String),
    /// Whether a destination has some element twice is too costly to find.
    TangledDestination,
    /// The jobs touch too many separate pieces of the device's memory to hold them against one another.
    TooManyAccesses,
    /// Two cores store to the same bytes too often to compare their values.
    TooManyTwins,
    /// Two do, and the launch could not be followed so far.
    TwinsNotCompared,
    /// Buffers that share addresses are used in too many pieces.
    TooManySharedPieces,
    /// The output of this name is written in too many pieces to find a gap.
    TooManyWrittenPieces(String),
    /// Memory is read that was not written, and it could not be followed.
    PoisonNotTraced,
    /// It reaches an output only for some data, or only if the device leaves something that no source states.
    Poison(Poisoned),
    /// A fault that is allowed kept a part of the launch from being checked.
    AllowedFault,
}

impl Obstacle {
    /// The line of its program where it was met, if it has one.
    pub fn site(&self) -> Option<Site> {
        match self {
            Self::FrontEnd(site, _) => *site,
            Self::Unmodelled(site, _) | Self::UnpublishedStore(site, _) => Some(*site),
            Self::Unranked { pair: [first, _], .. } => Some(first.site),
            _ => None,
        }
    }
}

/// A set or a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Sync {
    pub op: &'static str,
    pub pipe: Pipe,
    pub site: Site,
}
