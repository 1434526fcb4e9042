//! Races that rest on a rule which no source states. Each is undecided, and names that rule.

use tileproof_check::{Analysis, Fault, Obstacle, Race};
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Instruction, Op, PipeSet, Program};
use tileproof_native::{Doubts, Recording};

const COPY_STREAM: &str = "only `__sync_compute` lies between them. A copy within NRAM is taken to be in the move \
    stream, but an older header of the vendor's has it in the compute stream. Use `__sync_move` or `__sync` too";
const MEMORY_CORE: &str = "the memory core is taken to have the `taskId` of its cluster's last core, which no source \
    states. Keep it from this work with `__is_mpu()`";
const TICKETS: &str =
    "the cores are not ordered by what their atomic operations return, which is not modelled";

fn races(analysis: &Analysis) -> impl Iterator<Item = &Race> {
    analysis
        .faults
        .iter()
        .filter_map(|fault| if let Fault::Race(race) = fault { Some(race) } else { None })
}

pub(super) fn without_doubtful(
    recording: &Recording,
    analyse: impl Fn(&Program) -> Analysis,
) -> Analysis {
    let Recording { program, doubts, .. } = recording;
    let mut analysis = analyse(program);
    let has_memory_core =
        |race: &Race| [race.earlier, race.later].iter().any(|at| is_memory_core(program, at.core));
    let trimmed = races(&analysis).any(has_memory_core).then(|| without_idle_loads(program));
    analysis = trimmed.as_ref().map_or(analysis, &analyse);
    let program = trimmed.as_ref().unwrap_or(program);
    let mut doubtful = Vec::new();
    if !doubts.compute_syncs.is_empty() && races(&analysis).next().is_some() {
        let lenient = analyse(&with_move_joined(program, doubts));
        let remains = |race: &&Race| {
            races(&lenient).any(|other| (other.earlier, other.later) == (race.earlier, race.later))
        };
        doubtful.extend(
            races(&analysis).filter(|race| !remains(race)).map(|race| (race.clone(), COPY_STREAM)),
        );
        analysis = lenient;
    }
    analysis.faults.retain(|fault| {
        let Fault::Race(race) = fault else { return true };
        let by_tickets = doubts.uses_tickets && race.earlier.core != race.later.core;
        let rule = repeats_last_core(program, race)
            .then_some(MEMORY_CORE)
            .or(by_tickets.then_some(TICKETS));
        doubtful.extend(rule.map(|rule| (race.clone(), rule)));
        rule.is_none()
    });
    for (race, rule) in doubtful {
        let instructions = program.fetch([race.earlier, race.later]);
        let [earlier, later] = [race.earlier, race.later]
            .map(|at| program.layout().spell(instructions[&at].origin.site));
        let buffer = &program.layout().buffers[race.buffer].name;
        analysis.obstacles.push(Obstacle::BesideLaunch(format!(
            "{earlier} and {later} race on `{buffer}` in the model, where {rule}."
        )));
    }
    analysis
}

fn is_memory_core(program: &Program, core: usize) -> bool {
    program.layout().cores[core].task().is_none()
}

/// A memory core that runs the compute cores' code loads values for work that it drops. Once it has made its last
/// store and passed its last barrier, they can reach nothing. Each such load becomes a wait for nothing.
fn without_idle_loads(program: &Program) -> Program {
    let mut last_deeds = vec![None; program.layout().cores.len()];
    for (at, Instruction { op, .. }) in program.instructions() {
        if matches!(op, Op::Set(_)) || op.accesses().any(|(_, writes)| writes) {
            last_deeds[at.core] = Some(at.index);
        }
    }
    program.edited(|at, instruction| {
        let is_idle = is_memory_core(program, at.core) && Some(at.index) > last_deeds[at.core];
        let is_load = matches!(&instruction.op, Op::Call(call) if call.routine.flaw.is_none())
            && instruction.pipe == Pipe::Scalar;
        let op =
            if is_idle && is_load { Op::Join(PipeSet::of(&[])) } else { instruction.op.clone() };
        vec![Instruction { op, ..*instruction }]
    })
}

/// Each doubtful `__sync_compute` waits for the move stream too.
fn with_move_joined(program: &Program, doubts: &Doubts) -> Program {
    program.edited(|_, instruction| {
        let is_doubtful = matches!(instruction.op, Op::Join(_))
            && doubts.compute_syncs.contains(&instruction.origin.site);
        let op = if is_doubtful {
            Op::Join(PipeSet::of(&[Pipe::Vector, Pipe::Move]))
        } else {
            instruction.op.clone()
        };
        vec![Instruction { op, ..*instruction }]
    })
}

/// Whether it is between a cluster's last core and its memory core, in work that is not the memory core's own.
fn repeats_last_core(program: &Program, race: &Race) -> bool {
    let mut pair = [race.earlier, race.later];
    pair.sort();
    let [last, memory_core] = pair;
    let uses_sram = |instruction: &Instruction| {
        instruction.op.accesses().any(|(region, _)| region.memory() == Memory::Sram)
    };
    is_memory_core(program, memory_core.core)
        && last.core + 1 == memory_core.core
        && !program.fetch([memory_core]).values().any(uses_sram)
}
