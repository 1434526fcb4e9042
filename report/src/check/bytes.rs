//! The bytes that a picture of a fault marks.

use std::collections::BTreeMap;
use std::ops::Range;

use tileproof_check::{Fault, Objection};
use tileproof_device::machine::Poisoned;
use tileproof_device::program::{Buffer, Flaw, FlawKind, Instruction, Layout, Position};
use tileproof_tensor::Shape;

/// Of its buffer: all of a misaligned operand, or the part of another that lies past the end.
fn flawed(flaw: &Flaw) -> Option<Range<usize>> {
    let [start, end] =
        [flaw.reach.start, flaw.reach.end].map(|byte| byte.clamp(0, 1 << 56) as usize);
    match flaw.kind {
        FlawKind::Empty => None,
        FlawKind::Misaligned(_) | FlawKind::Unaligned(_) => Some(start..end),
        FlawKind::ReadOutside | FlawKind::WriteOutside => Some(start.max(flaw.size?)..end),
    }
}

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
    match fault {
        Fault::DiscardedRead(_, flaw) | Fault::Instruction(_, Objection::Flaw(flaw)) => {
            Some(within(flaw.buffer?, flawed(flaw)?)).filter(|(_, at)| !at.is_empty())
        }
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
        &Fault::Overflow { buffer: index } => {
            let buffer = &layout.buffers[index];
            Some((index, layout.target.capacity(buffer.memory).max(buffer.address)..buffer.end()))
        }
        // The part of a named operand that leaves its buffer, or all of the only one that is named.
        Fault::Instruction(at, objection) => {
            let buffers = objection.buffers();
            let named = instructions.get(at)?.op.accesses().filter_map(|(region, _)| {
                let Buffer { bytes, .. } = layout.buffers.get(region.buffer())?;
                let is_named = !region.is_malformed() && buffers.contains(&region.buffer());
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
