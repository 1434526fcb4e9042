//! Looks ahead in a core's program for the set that a stuck wait lacks.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, Instruction, Op, Position, Program};

/// The sets that a wait lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Awaited {
    /// Their flag.
    pub flag: Flag,
    /// Which set of each setter, counted from 1.
    pub number: u64,
    /// The cores whose set never comes.
    pub setters: Vec<usize>,
}

/// A core lacks the set that is awaited.
#[derive(Clone, Copy, Debug)]
pub struct Absence {
    /// How many it has.
    pub sets: u64,
    /// The pipe of the last.
    pub pipe: Option<Pipe>,
    /// All of its instructions were read.
    pub is_certain: bool,
}

impl Awaited {
    /// The set of `core`, if it is among that core's instructions up to number `reach`.
    pub fn find(
        &self,
        program: &Program,
        core: usize,
        reach: u64,
    ) -> Result<(Position, Instruction), Absence> {
        let mut cursor = program.cursor(core);
        let mut absence = Absence { sets: 0, pipe: None, is_certain: false };
        while let Some(instruction) = cursor.peek() {
            match instruction.op {
                _ if u64::from(cursor.index()) > reach => return Err(absence),
                Op::Halt(_) | Op::Unmodelled(_) => return Err(absence),
                Op::Set(flag)
                    if flag == self.flag && program.layout().is_legal_sync(core, instruction) =>
                {
                    absence.sets += 1;
                    absence.pipe = Some(instruction.pipe);
                    if absence.sets == self.number {
                        let at = Position { core, index: cursor.index() };
                        return Ok((at, instruction.clone()));
                    }
                }
                _ => {}
            }
            cursor.advance();
        }
        Err(Absence { is_certain: true, ..absence })
    }
}
