//! What each byte of each buffer holds, without its value.

use std::collections::BTreeSet;

use tileproof_device::program::{Layout, Op, Region, Role, Value};

use super::Hazard;
use super::steps::Code;
use crate::oracle::bytes::offsets;

#[derive(Clone, Copy, PartialEq, Hash, Debug)]
#[repr(u8)]
enum Cell {
    Unwritten,
    Data,
    Poison,
}

/// The host counts as writing the buffers that it supplies, and as reading the results.
#[derive(Clone, PartialEq, Hash, Debug)]
pub(super) struct Contents {
    /// By buffer, then offset.
    cells: Vec<Vec<Cell>>,
    /// Each buffer and offset that was written, and then overwritten through another buffer.
    lost: BTreeSet<(usize, usize)>,
    /// Each register that holds data, as a core and a number.
    sound_registers: BTreeSet<(usize, usize)>,
    /// For each instruction, whether it took poison from a register.
    took_poison: Vec<bool>,
    has_read_lost: bool,
}

impl Contents {
    pub fn new(code: &Code) -> Self {
        let first = |role: Role| if role.is_supplied() { Cell::Data } else { Cell::Unwritten };
        Self {
            cells: code.layout.buffers.iter().map(|b| vec![first(b.role); b.bytes]).collect(),
            lost: BTreeSet::new(),
            sound_registers: BTreeSet::new(),
            took_poison: vec![false; code.entries.len()],
            has_read_lost: false,
        }
    }

    pub fn read_registers(&mut self, code: &Code, id: usize) {
        let entry = &code.entries[id];
        if let Op::Compute { arguments, .. } = &entry.op {
            self.took_poison[id] = arguments.iter().any(|argument| match argument {
                Value::Register(r) => !self.sound_registers.contains(&(entry.core, r.number())),
                _ => false,
            });
        }
    }

    pub fn apply(&mut self, code: &Code, id: usize) {
        let (layout, entry) = (&code.layout, &code.entries[id]);
        let results = entry.op.destination().map_or(1, Region::len);
        let mut poisoned = vec![self.took_poison[id]; results];
        // Each result depends on one of `results` equal pieces of each operand.
        let mut combine = |operand: &Region| {
            let bytes = self.read(operand);
            for (result, piece) in poisoned.iter_mut().zip(bytes.chunks(bytes.len() / results)) {
                *result |= piece.contains(&true);
            }
        };
        match &entry.op {
            Op::Copy { to, from, atomic: None } => {
                let bytes = self.read(from);
                return self.write(layout, to, |byte| bytes[byte]);
            }
            Op::Copy { to, from, .. } => [to, from].into_iter().for_each(combine),
            op => op.sources().for_each(&mut combine),
        }
        if let Some(to) = entry.op.destination() {
            self.write(layout, to, |byte| poisoned[byte / to.dtype().size()]);
        } else if let Op::Compute { to: Value::Register(register), .. } = entry.op {
            match poisoned[0] {
                true => self.sound_registers.remove(&(entry.core, register.number())),
                false => self.sound_registers.insert((entry.core, register.number())),
            };
        }
    }

    /// Whether each byte is poison.
    fn read(&mut self, region: &Region) -> Vec<bool> {
        let (buffer, offsets) = (region.buffer(), offsets(region));
        self.has_read_lost |= offsets.iter().any(|&offset| self.lost.contains(&(buffer, offset)));
        offsets.into_iter().map(|offset| self.cells[buffer][offset] != Cell::Data).collect()
    }

    fn write(&mut self, layout: &Layout, region: &Region, is_poison: impl Fn(usize) -> bool) {
        let (own, through) = (region.buffer(), &layout.buffers[region.buffer()]);
        for (byte, offset) in offsets(region).into_iter().enumerate() {
            self.cells[own][offset] = if is_poison(byte) { Cell::Poison } else { Cell::Data };
            self.lost.remove(&(own, offset));
            let address = through.address + offset;
            for (index, other) in layout.buffers.iter().enumerate() {
                if index != own
                    && (other.memory, other.owner) == (through.memory, through.owner)
                    && (other.address..other.end()).contains(&address)
                    && self.cells[index][address - other.address] != Cell::Unwritten
                {
                    self.lost.insert((index, address - other.address));
                }
            }
        }
    }

    /// Whether a launch that ends like this has the hazard.
    pub fn shows(&self, layout: &Layout, hazard: Hazard) -> bool {
        let is_result = |buffer: usize| layout.buffers[buffer].role.is_result();
        let some_result_holds =
            |cell| (0..self.cells.len()).any(|b| is_result(b) && self.cells[b].contains(&cell));
        match hazard {
            Hazard::Unwritten => some_result_holds(Cell::Unwritten),
            Hazard::Uninitialised => some_result_holds(Cell::Poison),
            Hazard::Overlap => {
                self.has_read_lost
                    || self
                        .lost
                        .iter()
                        .any(|&(b, _)| is_result(b) || layout.buffers[b].role.is_supplied())
            }
            _ => false,
        }
    }
}
