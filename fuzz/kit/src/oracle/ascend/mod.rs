//! Small Ascend kernels, most of them right or nearly right. Each can be had from the builder, and as
//! HIVM, whose routines bring their own syncs.

mod built;
mod damage;
mod hivm;
mod ordering;
mod work;

use std::fmt;

use arbitrary::{Arbitrary, Unstructured};
use tileproof_device::program::CrossCoreMode;
use tileproof_device::program::target::Pipe;

use self::ordering::Ordering;
use self::work::{Side, Work};
use super::ProgramCase;
use super::dice::Dice;

/// The bytes of a slot of GM, and of a product's sums. A tile of UB or L1 has half as many.
const SLOT_BYTES: usize = 1024;
/// The slots of each block.
const SLOTS: usize = 3;

/// A kernel and its launch. Its `Debug` form is its HIVM.
#[derive(Clone)]
pub struct AscendCase {
    blocks: usize,
    /// For each block. Beside a cube core HIVM always has two.
    vector_cores: usize,
    /// What the cube core runs. If that is nothing, a block is one vector core.
    cube: Vec<Step>,
    vector: Vec<Step>,
    /// The address of each tile in UB. The last may lie on the first.
    tiles: [usize; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Work(Work),
    SetFlag(Event),
    WaitFlag(Event),
    PipeBarrier(Pipe),
    BarrierAll,
    CrossCoreSet(Pipe, CrossCoreFlag),
    CrossCoreWait(CrossCoreFlag),
}

#[derive(Clone, Copy, PartialEq)]
struct Event {
    from: Pipe,
    to: Pipe,
    id: u8,
}

#[derive(Clone, Copy, PartialEq)]
struct CrossCoreFlag {
    mode: CrossCoreMode,
    id: u8,
}

impl AscendCase {
    /// The case that these bytes choose. Any bytes will do.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let dice = &mut Dice::new(bytes);
        let is_mixed = dice.one_in(2);
        let blocks = if dice.one_in(if is_mixed { 8 } else { 3 }) { 2 } else { 1 };
        let mut case = Self {
            blocks,
            vector_cores: if is_mixed { dice.pick(&[1, 2]) } else { 1 },
            cube: Vec::new(),
            vector: Vec::new(),
            tiles: [0, 512, dice.pick(&[1024, 1024, 1024, 0])],
        };
        let mut ordering = Ordering::default();
        let stages = 1 + dice.below(if is_mixed && blocks > 1 { 2 } else { 3 });
        let cube_stage = is_mixed.then(|| dice.below(stages));
        for stage in 0..stages {
            let is_cube = cube_stage == Some(stage) || is_mixed && dice.one_in(4);
            let side = if is_cube { Side::Cube } else { Side::Vector };
            for work in work::stage(dice, side) {
                ordering.append(dice, &mut case, work);
            }
        }
        for _ in 0..dice.pick(&[0, 0, 0, 1, 1, 2]) {
            damage::edit(dice, &mut case);
        }
        case
    }

    /// How many blocks are launched.
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    /// The kernel as the builder makes it.
    pub fn built(&self) -> ProgramCase {
        built::program(self).into()
    }

    /// The kernel as the vendor's compiler would leave it.
    pub fn hivm(&self) -> String {
        hivm::module(self)
    }

    fn steps(&mut self, side: Side) -> &mut Vec<Step> {
        match side {
            Side::Cube => &mut self.cube,
            Side::Vector => &mut self.vector,
        }
    }
}

impl<'a> Arbitrary<'a> for AscendCase {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        input.bytes(input.len()).map(Self::from_bytes)
    }
}

impl fmt::Debug for AscendCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} blocks of\n{}", self.blocks, self.hivm())
    }
}
