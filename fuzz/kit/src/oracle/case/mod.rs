//! Small legal programs, most of them right or nearly right.
//!
//! Every instruction is in bounds, aligned, not empty and on a pipe that can run it. Its destination
//! visits no byte twice, and is identical to each source or disjoint from it. So all that can be
//! wrong with a case is a [`Hazard`](super::Hazard).

mod damage;
mod dataflow;
mod draft;
mod listing;
mod pipeline;
mod setting;
mod sync;
mod views;
mod work;

use std::fmt;

use arbitrary::{Arbitrary, Unstructured};
use tileproof_device::program::Program;

use self::dataflow::Discipline;
use super::dice::Dice;

/// A program small enough to explore. Its `Debug` form is a listing.
#[derive(Clone)]
pub struct ProgramCase {
    program: Program,
}

impl ProgramCase {
    /// The case that these bytes choose. Any bytes will do.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let dice = &mut Dice::new(bytes);
        let (mut draft, sprinkles) = match dice.below(18) {
            0..8 => (dataflow::draft(dice, Discipline::Synchronised), usize::from(dice.one_in(8))),
            8..11 => (dataflow::draft(dice, Discipline::Disjoint), 0),
            11..13 => (dataflow::draft(dice, Discipline::Careless), dice.below(6)),
            13..15 => (dataflow::crowded(dice), 0),
            _ => (pipeline::draft(dice), usize::from(dice.one_in(8))),
        };
        for _ in 0..sprinkles {
            damage::sprinkle(dice, &mut draft);
        }
        for _ in 0..dice.pick(&[0, 0, 1, 1, 1, 2]) {
            damage::edit(dice, &mut draft);
        }
        if dice.one_in(3) {
            damage::stall(dice, &mut draft);
        }
        draft.finish().into()
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }
}

/// For a case written by hand, which must be as legal as a generated one.
impl From<Program> for ProgramCase {
    fn from(program: Program) -> Self {
        Self { program }
    }
}

impl<'a> Arbitrary<'a> for ProgramCase {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        input.bytes(input.len()).map(Self::from_bytes)
    }
}

impl fmt::Debug for ProgramCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        listing::write(f, &self.program)
    }
}
