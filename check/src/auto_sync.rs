//! The pairs of accesses that Ascend C's compiler orders by default.
//!
//! Such a pair is excused, and no clock learns of it: where the compiler puts its syncs is not known, so they must
//! order nothing else.

use std::ops::ControlFlow;

use tileproof_device::program::target::Pipe::{self, Mte2, Mte3, Scalar, Vector};
use tileproof_device::program::{Assumption, Instruction, Op, Position, Program};

use super::accesses::Start;
use super::footprint::Footprint;
use super::history::{Entry, History, Query};

/// One excused pair for each two pipes, both in the order of dispatch.
#[derive(Default)]
pub struct AutoSync(Vec<([Pipe; 2], [Position; 2])>);

/// Whether the compiler sees what an instruction touches.
#[inline]
pub fn follows(instruction: &Instruction) -> bool {
    matches!(&instruction.op, Op::Call(call) if call.routine.is_auto_synced)
}

/// Whether it orders an instruction with those of a pipe that it follows.
#[inline]
pub fn orders(pipe: Pipe, instruction: &Instruction) -> bool {
    let is_linked = matches!(
        [pipe, instruction.pipe],
        [Vector, Vector] | [Scalar, Vector | Mte2 | Mte3] | [Vector | Mte2 | Mte3, Scalar]
    );
    is_linked && follows(instruction)
}

impl AutoSync {
    /// Looks for such a pair among the accesses of `pipe` that are not below `frontier`, unless it has one.
    pub fn note(
        &mut self,
        start: &Start,
        pipe: Pipe,
        history: &mut History,
        footprint: &Footprint,
        frontier: u32,
    ) {
        let pipes = [pipe, start.instruction.pipe];
        if self.0.iter().any(|(known, _)| *known == pipes) {
            return;
        }
        let visit = |entry: &Entry, _| {
            let earlier = Position { index: entry.index, ..start.at };
            self.0.extend((earlier < start.at).then_some((pipes, [earlier, start.at])));
            ControlFlow::Break(())
        };
        let _ = history.search(&mut Query { footprint, frontier, constant: None, visit });
    }

    pub fn assumptions(&self, program: &Program) -> Vec<Assumption> {
        let of_pair = |&(pipes, pair): &([Pipe; 2], [Position; 2])| {
            let instructions = program.fetch(pair);
            let lines = pair.map(|at| program.layout().spell(instructions[&at].origin.site));
            Assumption::AutoSync { pipes, lines }
        };
        self.0.iter().map(of_pair).collect()
    }
}
