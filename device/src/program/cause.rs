//! What unknown and undefined values are blamed on.

use std::sync::Arc;

use super::Site;

/// Why a value is not known, or has no meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A sum or a product overflowed. A comparison lets that pass only if the other module's did too.
    Overflow,
    /// A sound compiler could well give another value, so a comparison holds no module to this one.
    Doubt,
    /// It was read from outside its buffer.
    ReadOutside,
    /// The columns of a product past its real n, as far as the end of their strip.
    ProductPadding,
    /// L1 after a fill of 8 or 32 bits that are not zero. Ascend's library passes the value on as 16 bits.
    L1Fill,
    /// It was read in a race.
    RacingRead,
    /// Such as an integer divided by zero.
    NoResult,
    /// A routine used the bytes as a temporary buffer.
    Temporary,
    /// Nothing wrote the register.
    Register,
    /// Nothing wrote the workspace.
    Workspace,
    /// Nothing wrote the buffer of this name.
    Unwritten(Arc<str>),
    /// It lies past the buffer of this name, in the same memory.
    Overrun(Arc<str>),
    /// The routine of this name, called here, wrote over it beside its results.
    Padding(&'static str, Site),
    /// It was loaded after the launch hung.
    Hang,
    /// There were too many causes to tell apart.
    Other,
    /// The caller did not give it.
    Missing(Missing),
    /// The routine of this name gave it, and is known only by its bytes.
    Opaque(&'static str),
}

/// A value that the caller could have given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Missing {
    /// The scalar argument of this name.
    Scalar(Arc<str>),
    /// The contents of the buffer of this name.
    Contents(Arc<str>),
    /// Those of some buffer.
    Data,
}

/// Why some contents have no meaning, in order of severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PoisonKind {
    /// No source says what the device leaves there.
    Unstated,
    /// They were read from outside a buffer.
    Outside,
    /// A library routine wrote padding over them.
    Overwritten,
    /// Nothing wrote them, or what did has no defined result.
    Uninitialised,
}

impl Cause {
    /// `None` if it gives a proper value that is merely unknown.
    pub fn poison(&self) -> Option<PoisonKind> {
        match self {
            Self::Overflow | Self::Doubt | Self::ProductPadding | Self::L1Fill => {
                Some(PoisonKind::Unstated)
            }
            Self::ReadOutside => Some(PoisonKind::Outside),
            Self::Padding(..) => Some(PoisonKind::Overwritten),
            Self::RacingRead
            | Self::NoResult
            | Self::Temporary
            | Self::Register
            | Self::Workspace
            | Self::Unwritten(_)
            | Self::Overrun(_)
            | Self::Hang
            | Self::Other => Some(PoisonKind::Uninitialised),
            Self::Missing(_) | Self::Opaque(_) => None,
        }
    }
}
