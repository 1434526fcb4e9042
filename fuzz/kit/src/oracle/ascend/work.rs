//! The steps of an Ascend case that touch memory.

use tileproof_device::program::target::Pipe;

use super::SLOTS;
use crate::oracle::dice::Dice;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Cube,
    Vector,
}

/// Some bytes of the one tensor.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot {
    pub index: usize,
    /// Every block uses that of the first.
    pub is_common: bool,
    /// Both vector cores use its first half, and not one half each.
    pub is_twin: bool,
}

/// Each number is that of a tile in the memory that the work uses.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    Load {
        from: Slot,
        to: usize,
    },
    Store {
        from: usize,
        to: Slot,
        is_atomic: bool,
    },
    Add {
        left: usize,
        right: usize,
        to: usize,
    },
    /// Into the first element of another tile.
    Max {
        from: usize,
        to: usize,
    },
    /// Of the first element.
    ScalarCopy {
        from: usize,
        to: usize,
    },
    LoadL1 {
        from: Slot,
        to: usize,
    },
    /// A tile of L1 times itself.
    Product {
        from: usize,
        to: usize,
        has_unit_flag: bool,
    },
    Fixpipe {
        from: usize,
        to: Slot,
        has_unit_flag: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Gm(Slot),
    Ub(usize),
    L1(usize),
    L0C(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub side: Side,
    pub pipe: Pipe,
    pub place: Place,
    pub writes: bool,
}

impl Work {
    pub fn side(self) -> Side {
        match self {
            Self::LoadL1 { .. } | Self::Product { .. } | Self::Fixpipe { .. } => Side::Cube,
            _ => Side::Vector,
        }
    }

    pub fn accesses(self) -> Vec<Access> {
        use Place::{Gm, L0C, L1, Ub};
        let (read_pipe, reads, write_pipe, written) = match self {
            Self::Load { from, to } => (Pipe::Mte2, vec![Gm(from)], Pipe::Mte2, Ub(to)),
            Self::Store { from, to, .. } => (Pipe::Mte3, vec![Ub(from)], Pipe::Mte3, Gm(to)),
            Self::Add { left, right, to } => {
                (Pipe::Vector, vec![Ub(left), Ub(right)], Pipe::Vector, Ub(to))
            }
            Self::Max { from, to } => (Pipe::Vector, vec![Ub(from)], Pipe::Vector, Ub(to)),
            Self::ScalarCopy { from, to } => (Pipe::Scalar, vec![Ub(from)], Pipe::Scalar, Ub(to)),
            Self::LoadL1 { from, to } => (Pipe::Mte2, vec![Gm(from)], Pipe::Mte2, L1(to)),
            Self::Product { from, to, .. } => (Pipe::Mte1, vec![L1(from)], Pipe::Cube, L0C(to)),
            Self::Fixpipe { from, to, .. } => {
                (Pipe::Fixpipe, vec![L0C(from)], Pipe::Fixpipe, Gm(to))
            }
        };
        let side = self.side();
        let reads =
            reads.into_iter().map(|place| Access { side, pipe: read_pipe, place, writes: false });
        reads.chain([Access { side, pipe: write_pipe, place: written, writes: true }]).collect()
    }
}

fn slot(dice: &mut Dice) -> Slot {
    Slot { index: dice.below(SLOTS), is_common: dice.one_in(8), is_twin: dice.one_in(10) }
}

/// Work that takes one slot through a core's memories to another.
pub(super) fn stage(dice: &mut Dice, side: Side) -> Vec<Work> {
    if side == Side::Cube {
        let factor = dice.below(2);
        let sums = dice.below(2);
        let has_unit_flag = dice.one_in(3);
        return vec![
            Work::LoadL1 { from: slot(dice), to: factor },
            Work::Product { from: factor, to: sums, has_unit_flag },
            Work::Fixpipe {
                from: sums,
                to: slot(dice),
                has_unit_flag: has_unit_flag != dice.one_in(16),
            },
        ];
    }
    let mut tile = dice.below(3);
    let mut all = vec![Work::Load { from: slot(dice), to: tile }];
    for _ in 0..dice.below(3) {
        // The first and last tiles may share their bytes, so the middle one is always apart.
        let other = if tile == 1 { dice.pick(&[0, 2]) } else { 1 };
        match dice.below(6) {
            0 => all.push(Work::Max { from: tile, to: other }),
            1 => all.push(Work::ScalarCopy { from: tile, to: dice.pick(&[tile, other]) }),
            _ => {
                let right = dice.pick(&[tile, tile, tile, other]);
                let to = dice.below(3);
                all.push(Work::Add { left: tile, right, to });
                tile = to;
            }
        }
    }
    all.push(Work::Store { from: tile, to: slot(dice), is_atomic: dice.one_in(6) });
    all
}
