//! What a run of a launch puts in the bytes that have no meaning.

use std::sync::Arc;

use tileproof_device::machine::{Elements, Initial};
use tileproof_device::program::{Cause, Element, ElementType};

use super::OnCore;

const WORD: ElementType = ElementType::Int { width: 64, is_unsigned: true };

#[derive(Clone, Copy)]
pub enum Pattern {
    Repeated(u8),
    Random,
}

/// Those after zeros. In every type the first three are a large number, a large negative one, and NaN or -1.
pub const PATTERNS: [Pattern; 4] =
    [Pattern::Repeated(0x7b), Pattern::Repeated(0xfb), Pattern::Repeated(0xff), Pattern::Random];

/// The first run has none: it has zeros, with marks that say where they come from.
#[derive(Clone)]
pub struct Filling {
    pub pattern: Pattern,
    /// If set, bytes with any other cause are zeros.
    pub only: Option<Cause>,
}

impl Filling {
    fn pattern_for(&self, cause: &Cause) -> Pattern {
        let is_varied = self.only.as_ref().is_none_or(|only| only == cause);
        if is_varied { self.pattern } else { Pattern::Repeated(0) }
    }

    /// For a whole variable. `seed` tells it from the others.
    pub fn initial(&self, cause: &Cause, seed: u64) -> Initial {
        let pattern = self.pattern_for(cause);
        let word = move |position| match pattern {
            Pattern::Repeated(byte) => u64::from_le_bytes([byte; 8]),
            Pattern::Random => OnCore::hash((seed, position)),
        };
        Initial::Generated(Arc::new(word), WORD)
    }

    /// For so many bytes at an address.
    pub fn bytes(&self, cause: &Cause, address: u64, len: usize) -> Elements {
        match self.pattern_for(cause) {
            Pattern::Repeated(byte) => Element::known(byte.into()).into(),
            Pattern::Random => {
                let bytes = (address..).take(len).map(|address| OnCore::hash(address) as u8);
                Elements::known(ElementType::BYTE, bytes.collect())
            }
        }
    }

    /// For every byte of a value that is not known.
    pub fn byte(&self, cause: &Cause) -> u8 {
        self.bytes(cause, 0, 1).get(0).bits as u8
    }
}
