//! What a run of the user's code tells its caller, as it goes.

use std::ops::Range;
use std::sync::Arc;

use tileproof_device::machine::Racing;
use tileproof_device::program::{Cause, Halt, Obstacle, Place, Site};

use crate::image::Image;
use crate::launch::Recording;
use crate::wire::Trouble;

/// One thing that has happened.
pub enum Event<'a> {
    /// A launch is over. The function runs it again, and says whether what some reads get surely reaches nothing.
    Launch(Box<Recording>, &'a mut dyn FnMut(Racing) -> bool),
    /// The host's code has done this, perhaps at a line of the user's.
    Host(Option<Place>, Notice),
}

/// Something of the host's that is wrong, or may be.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Notice {
    /// It cannot go on.
    Halt(Halt),
    /// It reads bytes of the device's that nothing has written. There are `count`, from `first` on.
    Unwritten { buffer: Arc<str>, first: Range<usize>, count: usize },
    /// The same for bytes that a launch has written with no meaning.
    Spoilt { buffer: Arc<str>, first: Range<usize>, count: usize, why: Arc<Spoilt> },
    /// It uses bytes that earlier work of another queue does, and has not waited for that queue.
    Unqueued { buffer: Arc<str>, earlier: Option<Place> },
}

/// Something of an Ascend C launch that is wrong, or may be. The earlier line comes first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Concern {
    /// A line writes past the buffer that `InitBuffer` gave it, perhaps into another. A second line may read that one.
    Trespass { buffer: Arc<str>, victim: Option<Arc<str>>, write: Site, read: Option<Site> },
    /// Scalar code of two cores stores to one cache line of a tensor, and each writes all of it back.
    SharedLine { buffer: Arc<str>, stores: [Site; 2] },
    /// Two lines use one cache line of a tensor, only one of them through that core's cache.
    Incoherent { buffer: Arc<str>, lines: [Site; 2] },
    /// A `DataCopy` has a count that does not fill its last block.
    CutShort { copy: Site },
    /// An event is set twice with no wait between.
    SetTwice { sets: [Site; 2] },
}

/// Why some contents have no meaning, or are not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spoilt {
    /// Where they come from.
    pub cause: Cause,
    /// If they came through scalar code: lines that load such contents. At least one of them matters.
    pub loads: Vec<Place>,
    /// The line that stored them.
    pub store: Option<Place>,
}

impl Spoilt {
    /// Otherwise the contents are merely not known: no source says what an operation with no result gives.
    pub fn is_fault(&self) -> bool {
        self.cause.poison().is_some() && self.cause != Cause::NoResult
    }
}

pub fn unmodelled(what: impl Into<String>) -> Halt {
    Obstacle::Unmodelled(what.into()).into()
}

impl Trouble {
    /// The numbers of signals are Linux's.
    pub fn into_halt(self, image: &Image) -> Halt {
        let crash = |clause: &str| Halt::Crash(clause.to_owned());
        match self {
            Self::Signal(8, _) => crash("it divides an integer by zero, or the least one by -1"),
            Self::Signal(6, _) => crash("it aborts, or throws an exception that nothing catches"),
            Self::Signal(7 | 11, address) => match image.missing_at(address) {
                Some(name) => unmodelled(format!("`{name}`, which none of the files defines,")),
                None if address < 4096 => crash("it follows a null pointer"),
                None if crate::heap::ARENA.contains(&address) => {
                    crash("the host follows a pointer into the device's memory")
                }
                None => crash("it follows a bad pointer, or overflows its stack"),
            },
            Self::Signal(..) => crash("it reaches a trap"),
            Self::Assertion(condition) => Halt::Crash(format!("the assertion `{condition}` fails")),
            Self::Endless => Halt::Endless,
            Self::Silent => unmodelled("Code that computes for so long without using the device"),
            Self::Polling | Self::Retrying => {
                unmodelled("A loop that waits for another core's store")
            }
            Self::HostMemory(address) => stray(address),
            Self::SharedVariable => {
                unmodelled("A store to a global or static variable that names no memory")
            }
        }
    }
}

/// A core uses an address that is in none of the device's buffers.
pub fn stray(address: u64) -> Halt {
    let clause = match address {
        ..4096 => "it uses a null pointer",
        _ => "it uses an address that is in no buffer of the device's, such as one of the host's",
    };
    Halt::Stray(clause.to_owned())
}
