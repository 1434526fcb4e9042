//! The faults of the grouped matmul: in the host's plan, in a core's buffers, and as edits of the
//! finished program.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tileproof_tensor::{DType, InputError};

use super::cube::CubeCore;
use super::queue::Pool;
use super::tiles::Tiles;
use super::vector::VectorCore;
use super::{
    Kernel, LEAST_PER_TILE, Plan, Problem, Settings, Tensors, check_fit, check_length,
    grouped_matmul,
};
use crate::kernels::faults::{Fault, Switch};
use crate::program::target::{Memory, Pipe};
use crate::program::{Builder, Function, Instruction, Op, Position, Program, Region, Value};

/// [`grouped_matmul`], with a fault if the switch is on.
pub fn grouped_matmul_with(
    problem: &Problem,
    settings: &Settings,
    switch: Switch,
) -> Result<Kernel, InputError> {
    let Some(fault) = switch.fault() else { return grouped_matmul(problem, settings) };
    let plan = plan(fault, problem, settings)?;
    let program = program(fault, &plan)?;
    let overflows_ub = program.layout().shortfall().is_some_and(|short| short.memory == Memory::Ub);
    if !(fault == Fault::UbOverflow && overflows_ub) {
        check_fit(&program, settings)?;
    }
    check_length(program.estimated_instructions())?;
    Ok(Kernel { program: edit(fault, problem, program), strategy: plan.strategy() })
}

/// Like [`grouped_matmul`], but leaves it to the checker to find that a memory is too small.
pub fn grouped_matmul_of_any_size(
    problem: &Problem,
    settings: &Settings,
) -> Result<Kernel, InputError> {
    Plan::new(problem, settings)?.kernel()
}

fn plan<'p>(
    fault: Fault,
    problem: &'p Problem,
    settings: &Settings,
) -> Result<Plan<'p>, InputError> {
    let is_let_through = fault == Fault::SixteenSlots && settings.slots == 16;
    let checked_slots = if is_let_through { 15 } else { settings.slots };
    let mut plan = Plan::new(problem, &Settings { slots: checked_slots, ..*settings })?;
    match fault {
        Fault::SixteenSlots => plan.settings.slots = settings.slots,
        Fault::OneFlagForAll => plan.settings.slots = plan.tiles.share(0).max(1),
        Fault::TotalsAsCounts => {
            plan.tiles = Arc::new(Tiles::new(&totals_as_counts(problem), settings, plan.blocks));
            check_length((plan.tiles.count() as u64).saturating_mul(LEAST_PER_TILE))?;
        }
        _ => {}
    }
    Ok(plan)
}

fn totals_as_counts(problem: &Problem) -> Problem {
    let mut totals = vec![0; problem.weight.groups];
    problem.groups.iter().for_each(|group| totals[group.index..].fill(group.rows.end));
    Problem::new(problem.weight.k, problem.weight.n, &totals, problem.activation)
}

/// The steps of [`Plan::kernel`], with each part spoiled before it is used.
fn program(fault: Fault, plan: &Plan) -> Result<Program, InputError> {
    let mut builder = plan.builder()?;
    let tensors = Tensors::declare(&mut builder, plan.problem);
    let workspace = match fault {
        Fault::ShortWorkspace => short_workspace(&mut builder, plan),
        _ => builder.workspace("workspace", DType::I32, &plan.workspace_shape()),
    };
    for core in builder.cores() {
        let mut block = plan.block(&mut builder, core, tensors, workspace);
        if fault == Fault::SpareCredits {
            block.ring.truncate(plan.tiles.across());
        }
        let pool = &mut Pool::new(&mut builder, core);
        if let Some(sub_block) = core.sub_block() {
            let mut vector = VectorCore::new(pool, block, sub_block);
            spoil_vector_core(fault, pool, &mut vector);
            vector.emit(builder.stream(core));
        } else {
            let mut cube = CubeCore::new(pool, block);
            spoil_cube_core(fault, &mut cube);
            cube.emit(builder.stream(core));
        }
    }
    Ok(builder.build())
}

/// A workspace that saves the slots which no tile would reach, if groups had no ragged ends.
fn short_workspace(builder: &mut Builder, plan: &Plan) -> Region {
    let [slots, blocks, tile] = plan.workspace_shape();
    let bands = plan.problem.grouped_rows().div_ceil(plan.settings.tile_m);
    let reserved = (slots * blocks).min(bands * plan.tiles.across());
    let workspace = builder.workspace("workspace", DType::I32, &[reserved, tile]);
    workspace.strided(0, &[(slots, blocks * tile), (blocks, tile), (tile, 1)])
}

/// Takes the credits from a queue between MTE1 and the cube.
fn spoil_cube_core(fault: Fault, core: &mut CubeCore) {
    match (fault, &mut core.bias) {
        (Fault::UnprimedEvents, _) => core.factors.credits = 0,
        (Fault::WaitBeforeSet, Some([_, table])) => table.credits = 0,
        _ => {}
    }
}

fn spoil_vector_core(fault: Fault, pool: &mut Pool, core: &mut VectorCore) {
    match fault {
        Fault::ExtraPriming if core.sums.credits == 2 => core.sums.credits += 1,
        Fault::OverlaidTemporary => {
            // An f32 temporary has room for two buffers of outputs.
            let len = core.scratch.broadcast.len();
            let halves = core.scratch.broadcast.reinterpret(core.outputs.buffers(0).dtype());
            let starts = Cell::new(0);
            core.outputs = pool.queue([Pipe::Vector, Pipe::Mte3], core.outputs.credits, |_| {
                let start = starts.replace(starts.get() + len);
                halves.slice(start..start + len)
            });
        }
        _ => {}
    }
}

/// Applies the faults that consist of changing instructions, or of leaving some out.
fn edit(fault: Fault, problem: &Problem, program: Program) -> Program {
    match fault {
        Fault::MissingBarrier if problem.has_pertoken_scale => {
            without_barrier_after(&program, Function::Convert)
        }
        Fault::BarrierInBranch => without_barrier_after(&program, Function::Mul),
        Fault::OneFlagForAll => {
            without(&program, |_, found| matches!(found.origin.step, "free slot" | "final drain"))
        }
        Fault::NoFixpipeWait => without(&program, |_, found| {
            matches!(found.op, Op::Wait(flag) if found.origin.step == "mmad"
                && program.layout().flags[flag.index()].pipes[0] == [Pipe::Fixpipe])
        }),
        Fault::UnguardedLoad => without_later_load_waits(&program),
        Fault::EmptyDepth if problem.weight.k == 0 => {
            without(&program, |_, found| matches!(found.op, Op::Matmul { .. }))
        }
        Fault::EarlyRelease => dequantised_in_place(&program),
        _ => program,
    }
}

/// Keeps each strip's dequantised values in the buffer of its sums, which is freed before their
/// last use.
fn dequantised_in_place(program: &Program) -> Program {
    let mut moved = None;
    program.edited(|_, found| {
        let mut edited = found.clone();
        if let Op::Compute { function, to, arguments } = &mut edited.op {
            if *function == Function::Convert && found.origin.step == "dequantise" {
                moved = arguments[0].region().map(|sums| (*to, sums.reinterpret(DType::F32)));
            }
            if let Some((dequantised, sums)) = moved {
                let uses = arguments.iter_mut().chain([to]).filter(|value| **value == dequantised);
                uses.for_each(|value| *value = Value::Region(sums));
            }
        }
        vec![edited]
    })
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
    let mut sets = HashMap::<_, Vec<_>>::new();
    let mut waits = HashMap::<_, usize>::new();
    let mut loaded = HashSet::new();
    let mut dropped = HashSet::new();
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
