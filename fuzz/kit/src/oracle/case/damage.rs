//! Small edits that keep a program legal, and often make it wrong.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Barrier, Core, FlagDepth, Function, Op, PipeSet, Value};

use super::draft::{Draft, Line, Statement};
use super::setting::PIPES;
use super::views::{is_legal, moved, regions_mut};
use super::work::{CONSTANTS, FOLDS};
use crate::oracle::dice::Dice;

const BARRIERS: [Barrier; 4] =
    [Barrier::Cluster, Barrier::All, Barrier::ComputeCores, Barrier::MemoryCores];

/// Drops, moves, repeats or alters one instruction, or drops one line or one flag wherever it is.
pub(super) fn edit(dice: &mut Dice, draft: &mut Draft) {
    let Some(at) = dice.pick_from(0..draft.lines.len()) else { return };
    let line = draft.lines[at].clone();
    match dice.below(12) {
        0 => drop(draft.lines.remove(at)),
        1 => draft.lines.retain(|other| other.number != line.number),
        2 => {
            let flag = dice.pick_from(draft.flags.iter().map(|&(flag, ..)| flag));
            draft.lines.retain(|other| match other.statement {
                Statement::One(_, Op::Set(used) | Op::Wait(used)) => Some(used) != flag,
                _ => flag.is_some() || other.number != line.number,
            });
        }
        3 => draft.lines.insert(at, line),
        4..7 => {
            draft.lines.remove(at);
            let own = |&other: &usize| draft.lines[other].core == line.core;
            let before = (0..at).rev().filter(own).take(3);
            let after = (at..draft.lines.len()).filter(own).take(3).map(|other| other + 1);
            let to = dice.pick_from(before.chain(after)).unwrap_or(at);
            draft.lines.insert(to, line);
        }
        _ => alter(dice, draft, at),
    }
}

fn alter(dice: &mut Dice, draft: &mut Draft, at: usize) {
    let Line { core, mut statement, .. } = draft.lines[at].clone();
    match &mut statement {
        Statement::Barrier(barrier) => *barrier = dice.pick(&BARRIERS),
        &mut Statement::BlockingCopy { to, from } => {
            let route = draft.layout.kind(core.index()).route(from.memory(), to.memory());
            let Some(pipe) = route else { return };
            statement = Statement::One(pipe, Op::Copy { to, from, atomic: None });
        }
        Statement::One(_, Op::Join(pipes)) => *pipes = PipeSet::of(&[dice.pick(&PIPES)]),
        Statement::One(pipe, Op::Drain) => *pipe = dice.pick(&PIPES[1..]),
        Statement::One(pipe, op @ (Op::Set(_) | Op::Wait(_))) => {
            let is_set = matches!(op, Op::Set(_));
            let old_pipe = *pipe;
            let usable = draft.flags.iter().filter(|(_, setters, waiters)| {
                if is_set { setters } else { waiters }.contains(&core)
            });
            match dice.pick_from(usable).filter(|_| dice.one_in(4)) {
                Some(&(flag, ..)) => *op = if is_set { Op::Set(flag) } else { Op::Wait(flag) },
                None => *pipe = dice.pick(&PIPES),
            }
            if old_pipe != *pipe && !dice.one_in(4) {
                return move_flag(draft, core, op, *pipe);
            }
        }
        Statement::One(pipe, op) => {
            let altered = alter_work(dice, draft, core, op.clone());
            let legal = altered.filter(|op| is_legal(&draft.layout, core, *pipe, op));
            let Some(legal) = legal else { return };
            *op = legal;
        }
    }
    draft.lines[at].statement = statement;
}

/// Puts all of a core's sets of one flag, or all of its waits, on another pipe.
fn move_flag(draft: &mut Draft, core: Core, like: &Op, to: Pipe) {
    for line in draft.lines.iter_mut().filter(|line| line.core == core) {
        match (&mut line.statement, like) {
            (Statement::One(pipe, Op::Set(a)), Op::Set(b))
            | (Statement::One(pipe, Op::Wait(a)), Op::Wait(b))
                if a == b =>
            {
                *pipe = to;
            }
            _ => {}
        }
    }
}

fn alter_work(dice: &mut Dice, draft: &Draft, core: Core, mut op: Op) -> Option<Op> {
    match &mut op {
        Op::Copy { atomic, .. } if dice.one_in(if atomic.is_some() { 2 } else { 6 }) => {
            *atomic = (!dice.one_in(3)).then(|| dice.pick(&FOLDS));
        }
        Op::Compute {
            function: Function::Convert,
            arguments: [Value::Constant(value), ..],
            ..
        } if dice.one_in(2) => {
            *value = dice.pick(&CONSTANTS);
        }
        op => {
            let region = dice.pick_from(regions_mut(op))?;
            let buffers = draft.buffers(core).map(|(_, whole)| whole);
            let (whole, shift) = if dice.one_in(4) {
                (dice.pick_from(buffers.filter(|whole| whole.memory() == region.memory()))?, 0)
            } else {
                (
                    draft.buffer(core, draft.name_of(core, region)?)?,
                    dice.pick(&[1, -1, 1, -1, 2, -3]),
                )
            };
            *region = moved(*region, whole, shift)?;
        }
    }
    Some(op)
}

/// Inserts a join, a drain, a barrier, or sets and their waits, with no regard to what is there.
pub(super) fn sprinkle(dice: &mut Dice, draft: &mut Draft) {
    let core = dice.pick(&draft.setting.workers);
    let pipe = dice.pick(&PIPES[1..]);
    let mut statements = Vec::new();
    match dice.below(6) {
        0 | 1 if draft.setting.is_mlu => {
            let barrier = Statement::Barrier(dice.pick(&BARRIERS));
            statements.extend(draft.layout.cores.iter().map(|&core| (core, barrier.clone())));
        }
        1 => statements.push((core, Statement::One(pipe, Op::Drain))),
        2.. if !draft.setting.is_mlu => {
            let waiter = dice.pick(&draft.setting.workers);
            let counter = FlagDepth::Counter(1 + dice.below(2) as u32);
            let depth = if waiter == core { FlagDepth::Bit } else { counter };
            let flag = draft.flag(&[core], &[waiter], depth);
            let held = dice.pick(&PIPES);
            for _ in 0..dice.pick(&[1, 1, 2, 3]) {
                statements.push((core, Statement::One(pipe, Op::Set(flag))));
                statements.push((waiter, Statement::One(held, Op::Wait(flag))));
            }
        }
        _ => statements.push((core, Statement::One(Pipe::Scalar, Op::Join(PipeSet::of(&[pipe]))))),
    }
    for (core, statement) in statements {
        let at = dice.below(draft.lines.len() + 1);
        let number = draft.new_number();
        draft.lines.insert(at, Line { core, number, trip: None, statement });
    }
}

/// Holds one pipe of the first core until the last core has begun. That orders no two accesses, but
/// whoever reads the cores in turn meets the held work only after what was dispatched behind it.
pub(super) fn stall(dice: &mut Dice, draft: &mut Draft) {
    let [first, .., last] = draft.layout.cores[..] else { return };
    let flag = draft.flag(&[last], &[first], FlagDepth::Counter(1));
    let wait = Statement::One(dice.pick(&PIPES[1..]), Op::Wait(flag));
    for (core, statement) in [(first, wait), (last, Statement::One(Pipe::Scalar, Op::Set(flag)))] {
        let number = draft.new_number();
        draft.lines.insert(0, Line { core, number, trip: None, statement });
    }
}
