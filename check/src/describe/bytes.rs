//! The bytes that a picture of a fault marks.

use std::collections::BTreeMap;
use std::ops::Range;

use tileproof_device::machine::Poisoned;
use tileproof_device::program::{Buffer, Instruction, Layout, Op, Position};
use tileproof_tensor::Shape;

use crate::fault::Fault;

/// The buffer and the addresses that a fault is about, if it is about any.
pub fn disputed(
    layout: &Layout,
    instructions: &BTreeMap<Position, Instruction>,
    fault: &Fault,
) -> Option<(usize, Range<usize>)> {
    let within = |buffer: usize, offsets: Range<usize>| {
        let address = layout.buffers[buffer].address;
        (buffer, address.saturating_add(offsets.start)..address.saturating_add(offsets.end))
    };
    if let Fault::StrayRead { at, cause, .. } | Fault::Instruction { at, cause, .. } = fault
        && let Op::Call(call) = &instructions.get(at)?.op
        && let Some(flaw) = call.flaw.as_ref().filter(|flaw| flaw.cause == *cause)
    {
        return Some(within(flaw.buffer, flaw.bytes.clone())).filter(|(_, at)| !at.is_empty());
    }
    match fault {
        Fault::Race(race)
        | Fault::DiscardedRace(race)
        | Fault::TwinStore(race)
        | Fault::TwinAdd(race) => Some((race.buffer, race.bytes.clone())),
        Fault::Overlap { buffer, bytes, .. } => Some((*buffer, bytes.clone())),
        Fault::Unwritten { buffer, first, .. } => {
            (!first.is_empty()).then(|| within(*buffer, first.clone()))
        }
        &Fault::Poisoned(Poisoned { buffer, first, .. }) => {
            let Buffer { bytes, shape, .. } = &layout.buffers[buffer];
            let size = bytes.checked_div(Shape(shape).elements()?).filter(|&size| size > 0)?;
            Some(within(buffer, first * size..(first + 1) * size))
        }
        &Fault::Launch { buffer: Some(index), .. } => {
            let buffer = &layout.buffers[index];
            Some((index, layout.target.capacity(buffer.memory).max(buffer.address)..buffer.end()))
        }
        // The part of a named operand that leaves its buffer, or all of the only one that is named.
        Fault::Instruction { at, cause, .. } => {
            let named = instructions.get(at)?.op.accesses().filter_map(|(region, _)| {
                let Buffer { name, bytes, .. } = layout.buffers.get(region.buffer())?;
                let is_named = !region.is_malformed() && cause.contains(&format!("`{name}`"));
                is_named.then_some((region, *bytes))
            });
            let named: Vec<_> = named.collect();
            let (region, start) = match named.iter().find(|(region, bytes)| region.end() > *bytes) {
                Some(&(region, bytes)) => (region, region.offset().max(bytes)),
                None if named.len() == 1 => (named[0].0, named[0].0.offset()),
                None => return None,
            };
            Some(within(region.buffer(), start..region.end())).filter(|(_, at)| !at.is_empty())
        }
        _ => None,
    }
}
