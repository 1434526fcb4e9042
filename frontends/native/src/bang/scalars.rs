//! The plain loads and stores of scalar code, and its conversions.

use tileproof_device::machine::{Elements, Machine, MachineOptions};
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    Element, ElementType, Halt, Operand, Operation, Routine, Scalar, View,
};
use tileproof_device::session::Stop;

use super::streams::own_bytes;
use super::table::{Meaning, TABLE};
use super::{adrift, reaches};
use crate::launch::OnCore;
use crate::wire::Argument;

/// Stands for these bytes, repeated from an address on. Two stores with one constant agree wherever they overlap.
pub(super) fn constant_of(address: u64, bytes: &[u8]) -> u64 {
    let period = if bytes.iter().all(|&byte| byte == bytes[0]) { 1 } else { bytes.len() };
    OnCore::hash((address % period as u64, bytes.get(..period)))
}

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
        return on.read(Pipe::Scalar, "load", &view, constant).map(drop);
    }
    on.read(Pipe::Vector, "load", &view, None)?;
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
    } else if on.memory_of(address) == Some(Memory::Sram) && !on.shared.has_clusters() {
        // Shipped kernels clear SRAM whatever their task type. It is the load that would be the finding.
        return Ok(());
    }
    let mut to = bytes_at(on, address, bytes.len())?;
    let from = if let len @ (1 | 2 | 4 | 8) = bytes.len() {
        let mut word = [0; 8];
        word[..len].copy_from_slice(bytes);
        to = View {
            ty: ElementType::Int { width: 8 * len as u32, is_unsigned: true },
            ..to.with_axes([])
        };
        Operand::Scalar(Scalar::known(u64::from_le_bytes(word)))
    } else {
        Operand::View(on.holding(
            ElementType::BYTE,
            bytes.len(),
            &Elements::known(ElementType::BYTE, bytes.to_vec()),
        )?)
    };
    let memory = to.buffer.memory;
    let constant = constant_of(address, bytes);
    let routine = Routine {
        constant: Some(constant),
        ..Routine::new("store", vec![Operation::copy(to, from)])
    };
    if memory == Memory::Nram {
        return on.compute(routine);
    }
    on.state.streams.stored.insert((address, bytes.len()), constant);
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
