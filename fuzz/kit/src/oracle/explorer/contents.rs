//! What each byte of each buffer holds, without its value.

use std::collections::{BTreeMap, BTreeSet};

use tileproof_device::program::{Function, Layout, Op, Region, Role, Sizes, Value};

use super::Hazard;
use super::steps::Code;
use crate::oracle::bytes::offsets;

/// A result is as bad as the worst of its operands, but for a product of integers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[repr(u8)]
enum Cell {
    /// Data that may be zero whatever the inputs are.
    Constant,
    Data,
    /// Poison, unless a constant that multiplied it was zero.
    Multiplied,
    Poison,
    Unwritten,
}

impl Cell {
    fn worst(cells: &[Self]) -> Self {
        cells.iter().copied().max().unwrap_or(Self::Constant)
    }

    fn product(factors: &[Self]) -> Self {
        let may_be_zero =
            factors.iter().any(|factor| matches!(factor, Self::Constant | Self::Multiplied));
        match Self::worst(factors) {
            Self::Data if may_be_zero => Self::Constant,
            Self::Poison if may_be_zero => Self::Multiplied,
            worst => worst,
        }
    }
}

/// The host counts as writing the buffers that it supplies, and as reading the results.
#[derive(Clone, PartialEq, Hash, Debug)]
pub(super) struct Contents {
    /// By buffer, then offset.
    cells: Vec<Vec<Cell>>,
    /// Each buffer and offset that was written, and then overwritten through another buffer.
    lost: BTreeSet<(usize, usize)>,
    /// Each register that was written, by its core and its number.
    registers: BTreeMap<(usize, usize), Cell>,
    /// For each instruction, its arguments that are not in memory.
    scalars: Vec<Vec<Cell>>,
    has_read_lost: bool,
}

impl Contents {
    pub fn new(code: &Code) -> Self {
        let first = |role: Role| if role.is_supplied() { Cell::Data } else { Cell::Unwritten };
        Self {
            cells: code.layout.buffers.iter().map(|b| vec![first(b.role); b.bytes]).collect(),
            lost: BTreeSet::new(),
            registers: BTreeMap::new(),
            scalars: vec![Vec::new(); code.entries.len()],
            has_read_lost: false,
        }
    }

    pub fn read_registers(&mut self, code: &Code, id: usize) {
        let entry = &code.entries[id];
        let Op::Compute { function, arguments, .. } = &entry.op else { return };
        let scalar = |argument: &Value| match argument {
            Value::Register(register) => {
                Some(*self.registers.get(&(entry.core, register.number())).unwrap_or(&Cell::Poison))
            }
            Value::Constant(_) => Some(Cell::Constant),
            _ => None,
        };
        self.scalars[id] = arguments[..function.arity()].iter().filter_map(scalar).collect();
    }

    pub fn apply(&mut self, code: &Code, id: usize) {
        let layout = &code.layout;
        let entry = &code.entries[id];
        let (function, sources) = match &entry.op {
            Op::Copy { to, from, atomic: None } => {
                let bytes = self.read(from);
                return self.write(layout, to, |byte| bytes[byte]);
            }
            Op::Matmul { to, a, b, addend: None, sizes } => {
                return self.multiply(layout, to, [a, b], *sizes);
            }
            Op::Copy { to, from, atomic: Some(function) } => (*function, vec![to, from]),
            Op::Compute { function, .. } | Op::Reduce { function, .. } => {
                (*function, entry.op.sources().collect())
            }
            _ => return,
        };
        // Each result depends on one of as many equal pieces of each operand.
        let mut operands =
            vec![self.scalars[id].clone(); entry.op.destination().map_or(1, Region::len)];
        for source in sources {
            let elements: Vec<_> =
                self.read(source).chunks(source.dtype().size()).map(Cell::worst).collect();
            let pieces = elements.chunks(elements.len() / operands.len());
            operands.iter_mut().zip(pieces).for_each(|(known, piece)| known.extend(piece));
        }
        let result = |dtype: tileproof_tensor::DType, operands: &[Cell]| match function {
            Function::Mul if dtype.format().is_none() => Cell::product(operands),
            _ => Cell::worst(operands),
        };
        if let Some(to) = entry.op.destination() {
            self.write(layout, to, |byte| result(to.dtype(), &operands[byte / to.dtype().size()]));
        } else if let Op::Compute { to: Value::Register(register), .. } = entry.op {
            self.registers
                .insert((entry.core, register.number()), result(register.dtype(), &operands[0]));
        }
    }

    /// Each sum depends on one row of each factor, all of whose columns must count.
    fn multiply(
        &mut self,
        layout: &Layout,
        to: &Region,
        factors: [&Region; 2],
        Sizes { k, n, .. }: Sizes,
    ) {
        let [a, b] = factors.map(|factor| {
            self.read(factor).chunks(k * factor.dtype().size()).map(Cell::worst).collect::<Vec<_>>()
        });
        self.write(layout, to, |byte| {
            let sum = byte / to.dtype().size();
            a[sum / n].max(b[sum % n])
        });
    }

    fn read(&mut self, region: &Region) -> Vec<Cell> {
        let buffer = region.buffer();
        let offsets = offsets(region);
        self.has_read_lost |= offsets.iter().any(|&offset| self.lost.contains(&(buffer, offset)));
        offsets.into_iter().map(|offset| self.cells[buffer][offset].min(Cell::Poison)).collect()
    }

    fn write(&mut self, layout: &Layout, region: &Region, cell: impl Fn(usize) -> Cell) {
        let own = region.buffer();
        let through = &layout.buffers[own];
        for (byte, offset) in offsets(region).into_iter().enumerate() {
            self.cells[own][offset] = cell(byte);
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
            Hazard::MultipliedPoison => some_result_holds(Cell::Multiplied),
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
