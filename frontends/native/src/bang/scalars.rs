//! The plain loads and stores of scalar code, and its conversions.

use tileproof_device::machine::{Machine, MachineOptions};
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Element, ElementType, Halt, Routine, View};
use tileproof_device::session::Stop;

use super::streams::own_bytes;
use super::table::{Meaning, TABLE};
use super::{adrift, reaches};
use crate::launch::{OnCore, constant_of};
use crate::wire::Argument;

fn bytes_at(on: &mut OnCore, address: u64, len: usize) -> Result<View, Halt> {
    let view = on.view(address, ElementType::BYTE, &[(len as i64, 1)])?;
    if view.buffer.memory == Memory::Wram {
        return Err(Halt::Illegal(format!(
            "scalar code cannot reach `{}`, which is in WRAM",
            view.buffer.name
        )));
    }
    Ok(view)
}

pub fn load(on: &mut OnCore, address: u64, len: usize) -> Result<(), Stop> {
    if !reaches(on.core, on.memory_of(address)) {
        on.state.streams.is_adrift = true;
        return Ok(());
    }
    let view = bytes_at(on, address, len)?;
    on.state.has_last_loaded_own = view.buffer.memory == Memory::Nram;
    if view.buffer.memory != Memory::Nram {
        // It gets what it has just stored, whether or not another core stores the same meanwhile.
        let constant = on.state.streams.stored.get(&(address, len)).copied();
        return on
            .read_as(Pipe::Scalar, Routine { constant, ..Routine::new("load", Vec::new()) }, &view)
            .map(drop);
    }
    on.read(Pipe::Vector, "load", &view)?;
    let streams = &mut on.state.streams;
    streams.note_computed(&view, false);
    on.shared.doubts.uses_tickets |=
        own_bytes(&view).is_some_and(|bytes| streams.tickets.overlaps(&bytes));
    Ok(())
}

pub fn store(on: &mut OnCore, address: u64, bytes: &[u8]) -> Result<(), Halt> {
    if !reaches(on.core, on.memory_of(address)) {
        return Ok(());
    } else if on.state.streams.is_adrift {
        on.at().note_obstacle(adrift());
        return Ok(());
    } else if on.memory_of(address) == Some(Memory::Sram) && !on.shared.tasks.has_clusters() {
        // Shipped kernels clear SRAM whatever their task type. It is the load that would be the finding.
        return Ok(());
    }
    let to = bytes_at(on, address, bytes.len())?;
    let memory = to.buffer.memory;
    let routine = on.storing(to, address, bytes)?;
    if memory == Memory::Nram {
        return on.compute(routine);
    }
    on.state.streams.stored.insert((address, bytes.len()), constant_of(address, bytes));
    on.dispatch(Pipe::Scalar, routine)
}

/// One such as `__float2half_rn`, which means what its vector form does.
pub fn convert_scalar(name: &str, arguments: &[Argument]) -> Option<u64> {
    let Meaning::Convert(formula) = TABLE.get(&format!("__bang_{}", name.strip_prefix("__")?))?
    else {
        return None;
    };
    let bits = match *arguments {
        [Argument::Float(value, _)] => formula.from.nearest(value),
        [Argument::Int(value, _)] if formula.from.format().is_none() => formula.from.wrapped(value),
        _ => return None,
    };
    let operands = [Element::known(bits), Element::ZERO, Element::ZERO];
    Some(Machine::new(&MachineOptions::default()).arithmetic.apply(*formula, operands).bits)
}
