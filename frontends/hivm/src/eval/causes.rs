//! What unknown and undefined values are blamed on.

use tileproof_device::machine::PoisonKind;

use super::number::{Mark, State};

/// Why a value is not known, or has no meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A sum or a product overflowed. A comparison lets that pass only if the other module's did too.
    Overflow,
    /// A comparison does not hold a module to it: see [`Doubts`](super::doubts::Doubts).
    Doubt,
    StrayRead,
    /// The columns of a product past its real n, as far as the end of their strip.
    ProductPadding,
    /// L1 after a fill of 8 or 32 bits that are not zero. The library passes the value on as 16 bits.
    L1Fill,
    RacingRead,
    /// Such as an integer divided by zero.
    NoResult,
    Temporary,
    /// A library routine wrote over it, beside its results. A noun phrase names the op.
    Padding(String),
    /// Nothing wrote it. A noun phrase names the buffer.
    Unwritten(String),
    /// The flag that would supply it.
    Missing(String),
}

/// Of two causes, a value keeps the later. So one that is no fault never hides one that is.
const RANKED: [Cause; 8] = [
    Cause::Overflow,
    Cause::Doubt,
    Cause::StrayRead,
    Cause::ProductPadding,
    Cause::L1Fill,
    Cause::RacingRead,
    Cause::NoResult,
    Cause::Temporary,
];

/// The mark of [`Cause::Overflow`].
pub const OVERFLOW: Mark = Mark { state: State::Poison, source: 0 };
/// The mark of [`Cause::Doubt`].
pub const DOUBT: Mark = Mark { state: State::Poison, source: 1 };

impl Cause {
    /// A noun phrase.
    pub fn name(&self) -> &str {
        match self {
            Self::Overflow => "an overflow",
            Self::Doubt => "an operation that may be lowered in several ways",
            Self::StrayRead => "a read outside its buffer",
            Self::ProductPadding => "the padding of a product",
            Self::L1Fill => "a fill of L1 with 8 or 32 bits that are not zero",
            Self::RacingRead => "a read that is in a race",
            Self::NoResult => "an operation with no result, such as a division by zero",
            Self::Temporary => "a temporary buffer",
            Self::Padding(name) | Self::Unwritten(name) | Self::Missing(name) => name,
        }
    }

    pub fn kind(&self) -> PoisonKind {
        match self {
            Self::Overflow | Self::Doubt | Self::ProductPadding | Self::L1Fill => {
                PoisonKind::Unstated
            }
            Self::StrayRead => PoisonKind::Stray,
            Self::Padding(_) => PoisonKind::Overwritten,
            Self::RacingRead
            | Self::NoResult
            | Self::Temporary
            | Self::Unwritten(_)
            | Self::Missing(_) => PoisonKind::Uninitialised,
        }
    }
}

/// The causes of one evaluation. A mark has a position among them.
pub struct Causes {
    all: Vec<Cause>,
    /// If there is one, it alone makes poison. Every other cause gives a value that is merely unknown.
    pub focus: Option<Cause>,
}

impl Causes {
    pub fn new(focus: Option<Cause>) -> Self {
        Self { all: RANKED.to_vec(), focus }
    }

    pub fn mark(&mut self, cause: Cause) -> Mark {
        let is_poison = match &self.focus {
            Some(focus) => *focus == cause,
            None => !matches!(cause, Cause::Missing(_)),
        };
        let last = usize::from(u8::MAX);
        let position = self.all.iter().position(|known| *known == cause).unwrap_or(self.all.len());
        if position == self.all.len() && position <= last {
            let shared = || Cause::Unwritten("another buffer".to_owned());
            self.all.push(if position < last { cause } else { shared() });
        }
        let state = if is_poison { State::Poison } else { State::Unknown };
        Mark { state, source: position.min(last) as u8 }
    }

    pub fn of(&self, mark: Mark) -> &Cause {
        &self.all[usize::from(mark.source)]
    }

    /// Why `what` has no value, as a sentence.
    pub fn need(&self, what: &str, mark: Mark) -> String {
        match self.of(mark) {
            Cause::Missing(flag) => {
                format!("{what} depends on a value that was not given; add {flag}.")
            }
            // Packed bits share one cause with the rest of their byte.
            _ if mark.state == State::Unknown => {
                format!(
                    "{what} depends on a value that was not given; add --data for what the kernel reads."
                )
            }
            cause => format!("{what} depends on undefined contents of {}.", cause.name()),
        }
    }
}
