//! How to mend a race within one core, in the words of the kernel's own language.

use std::collections::BTreeMap;

use tileproof_check::{Fault, Race};
use tileproof_device::program::target::{Family, Pipe};
use tileproof_device::program::{Instruction, Layout, Position};

/// A note for one of the races among `faults`, if the kernel is source and one step suggests itself.
pub fn for_race(
    layout: &Layout,
    instructions: &BTreeMap<Position, Instruction>,
    faults: &[Fault],
    race: &Race,
) -> Option<String> {
    if !layout.is_from_source || race.earlier.core != race.later.core {
        return None;
    }
    let earlier = instructions.get(&race.earlier)?;
    let later = instructions.get(&race.later)?;
    if let Some(set) = unanswered_set(layout, faults, race.later.core, later.pipe) {
        let site = layout.spell(instructions.get(&set)?.origin.site);
        return Some(format!(
            "a set at {site} has no wait; mend that first, since this race may follow from it"
        ));
    }
    // Waiting for the nearer instruction mostly orders this one too.
    if has_nearer_race(faults, race) {
        return None;
    }
    let calls = ordering_calls(layout, race.later.core, [earlier.pipe, later.pipe])?;
    Some(format!("to order them, put {calls} before {}", layout.spell(later.origin.site)))
}

/// A set that this pipe of this core could wait for, and does not.
fn unanswered_set(layout: &Layout, faults: &[Fault], core: usize, pipe: Pipe) -> Option<Position> {
    faults.iter().find_map(|fault| {
        let Fault::FlagLeak { flag, last_set, waiter, .. } = *fault else { return None };
        let [_, waiting_pipes] = &layout.flags[flag.index()].pipes;
        (waiter == core && waiting_pipes.contains(&pipe)).then_some(last_set)
    })
}

fn has_nearer_race(faults: &[Fault], race: &Race) -> bool {
    faults.iter().any(|fault| {
        let Fault::Race(other) = fault else { return false };
        let is_on_this_core = other.earlier.core == race.earlier.core;
        other.later == race.later && is_on_this_core && other.earlier.index > race.earlier.index
    })
}

/// What makes the second pipe wait for the first.
fn ordering_calls(layout: &Layout, core: usize, [from, to]: [Pipe; 2]) -> Option<String> {
    match layout.target.spec().family {
        Family::Mlu => Some(format!("`{}()`", bang_sync(from)?)),
        Family::Ascend if from == to => {
            Some(format!("`PipeBarrier<PIPE_{}>()`", ascend_name(from)?))
        }
        Family::Ascend if layout.kind(core).events.contains(&[from, to]) => {
            let event = format!("HardEvent::{}_{}", ascend_name(from)?, ascend_name(to)?);
            Some(format!("a `SetFlag` and a `WaitFlag` of `{event}`"))
        }
        Family::Ascend => None,
    }
}

fn bang_sync(pipe: Pipe) -> Option<&'static str> {
    match pipe {
        Pipe::Vector => Some("__sync_compute"),
        Pipe::Io => Some("__sync_io"),
        Pipe::Move => Some("__sync_move"),
        _ => None,
    }
}

fn ascend_name(pipe: Pipe) -> Option<&'static str> {
    match pipe {
        Pipe::Scalar => Some("S"),
        Pipe::Vector => Some("V"),
        Pipe::Cube => Some("M"),
        Pipe::Mte1 => Some("MTE1"),
        Pipe::Mte2 => Some("MTE2"),
        Pipe::Mte3 => Some("MTE3"),
        Pipe::Fixpipe => Some("FIX"),
        _ => None,
    }
}
