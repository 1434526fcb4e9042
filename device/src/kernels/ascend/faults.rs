//! The faults of the grouped matmul: in the host's plan, in a core's buffers, and as edits of the
//! finished program.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use tileproof_tensor::DType;

use super::queue::{Pool, Queue};
use super::tiles::Tiles;
use super::{Problem, Settings};
use crate::kernels::faults::{Fault, Switch};
use crate::program::target::{Memory, Pipe};
use crate::program::{Builder, Function, Instruction, Op, Position, Program, Region, Shortfall};

/// The settings as the host's check of their ranges sees them.
pub(super) fn as_checked(switch: Switch, settings: &Settings) -> Settings {
    let is_let_through = switch.has(Fault::SixteenSlots) && settings.slots == 16;
    Settings { slots: if is_let_through { 15 } else { settings.slots }, ..*settings }
}

pub(super) fn overlooks(switch: Switch, shortfall: &Shortfall) -> bool {
    switch.has(Fault::UbOverflow) && shortfall.memory == Memory::Ub
}

/// The problem as the kernel reads its group list.
pub(super) fn as_read(switch: Switch, problem: &Problem) -> Cow<'_, Problem> {
    if !switch.has(Fault::TotalsAsCounts) {
        return Cow::Borrowed(problem);
    }
    let mut totals = vec![0; problem.weight.groups];
    problem.groups.iter().for_each(|group| totals[group.index..].fill(group.rows.end));
    Cow::Owned(Problem::new(problem.weight.k, problem.weight.n, &totals, problem.activation))
}

/// The settings with the slots that the workspace has, and that the cube has credits for.
pub(super) fn as_launched(switch: Switch, settings: &Settings, tiles: &Tiles) -> Settings {
    let has_no_ring = switch.has(Fault::OneFlagForAll);
    Settings {
        slots: if has_no_ring { tiles.share(0).max(1) } else { settings.slots },
        ..*settings
    }
}

/// How many of its slots a block really takes in turn.
pub(super) fn slots_in_use(switch: Switch, settings: &Settings, tiles: &Tiles) -> usize {
    let inner_trips = if switch.has(Fault::SpareCredits) { tiles.across() } else { usize::MAX };
    settings.slots.min(inner_trips)
}

/// A workspace that saves the slots which no tile would reach, if groups had no ragged ends.
pub(super) fn short_workspace(
    switch: Switch,
    builder: &mut Builder,
    problem: &Problem,
    settings: &Settings,
    [slots, blocks, tile]: [usize; 3],
) -> Option<Region> {
    switch.has(Fault::ShortWorkspace).then(|| {
        let bands = problem.grouped_rows().div_ceil(settings.tile_m);
        let reserved = (slots * blocks).min(bands * problem.weight.n.div_ceil(settings.tile_n));
        let workspace = builder.workspace("workspace", DType::I32, &[reserved, tile]);
        workspace.strided(0, &[(slots, blocks * tile), (blocks, tile), (tile, 1)])
    })
}

/// Takes the credits from a queue between MTE1 and the cube.
pub(super) fn unprime(switch: Switch, factors: &mut Queue<[Region; 2]>, bias: Option<&mut Queue>) {
    match (switch.fault(), bias) {
        (Some(Fault::UnprimedEvents), _) => factors.credits = 0,
        (Some(Fault::WaitBeforeSet), Some(table)) => table.credits = 0,
        _ => {}
    }
}

pub(super) fn overprime(switch: Switch, sums: &mut Queue) {
    if switch.has(Fault::ExtraPriming) && sums.credits == 2 {
        sums.credits += 1;
    }
}

/// Lays the buffers of `outputs` over an f32 temporary, which has room for two of them.
pub(super) fn overlay(switch: Switch, pool: &mut Pool, outputs: &mut Queue, temporary: Region) {
    if !switch.has(Fault::OverlaidTemporary) {
        return;
    }
    let (halves, len) = (temporary.reinterpret(outputs.buffers(0).dtype()), temporary.len());
    let starts = Cell::new(0);
    *outputs = pool.queue([Pipe::Vector, Pipe::Mte3], outputs.credits, |_| {
        let start = starts.replace(starts.get() + len);
        halves.slice(start..start + len)
    });
}

/// Applies the faults that consist of leaving instructions out.
pub(super) fn edit(switch: Switch, problem: &Problem, program: Program) -> Program {
    match switch.fault() {
        Some(Fault::MissingBarrier) if problem.has_pertoken_scale => {
            without_barrier_after(&program, Function::Convert)
        }
        Some(Fault::BarrierInBranch) => without_barrier_after(&program, Function::Mul),
        Some(Fault::OneFlagForAll) => {
            without(&program, |_, found| matches!(found.origin.step, "free slot" | "final drain"))
        }
        Some(Fault::NoFixpipeWait) => without(&program, |_, found| {
            matches!(found.op, Op::Wait(flag) if found.origin.step == "mmad"
                && program.layout().flags[flag.index()].pipes[0] == [Pipe::Fixpipe])
        }),
        Some(Fault::UnguardedLoad) => without_later_load_waits(&program),
        Some(Fault::EmptyDepth) if problem.weight.k == 0 => {
            without(&program, |_, found| matches!(found.op, Op::Matmul { .. }))
        }
        _ => program,
    }
}

fn without(
    program: &Program,
    mut is_dropped: impl FnMut(Position, &Instruction) -> bool,
) -> Program {
    program.edited(|at, found| if is_dropped(at, found) { Vec::new() } else { vec![found.clone()] })
}

/// Drops the barrier that follows one of the two instructions of the dequantisation.
fn without_barrier_after(program: &Program, dropped: Function) -> Program {
    let mut follows = false;
    without(program, |_, found| {
        let leads = matches!(found.op, Op::Compute { function, .. } if function == dropped);
        std::mem::replace(&mut follows, leads && found.origin.step == "dequantise")
    })
}

/// In each tile, keeps only the wait of the first load of sums. The sets that the others would have
/// used up go too, so every event still balances.
fn without_later_load_waits(program: &Program) -> Program {
    let (mut sets, mut waits) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, usize>::new());
    let (mut loaded, mut dropped) = (HashSet::new(), HashSet::new());
    for (at, Instruction { pipe, op, origin }) in program.instructions() {
        let is_load = origin.step == "load sums" && pipe == Pipe::Mte2;
        match op {
            Op::Set(flag) => sets.entry(flag).or_default().push(at),
            Op::Copy { .. } if is_load => _ = loaded.insert((at.core, origin.tile)),
            Op::Wait(flag) if is_load => {
                let earlier = waits.entry(flag).or_default();
                if loaded.contains(&(at.core, origin.tile)) {
                    dropped.extend([at, sets[&flag][*earlier]]);
                }
                *earlier += 1;
            }
            _ => {}
        }
    }
    without(program, |at, _| dropped.contains(&at))
}
