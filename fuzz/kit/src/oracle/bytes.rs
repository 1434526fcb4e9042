//! The bytes that an instruction touches, listed one by one.

use std::collections::BTreeSet;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{Function, Layout, Op, Owner, Region, Value};
use tileproof_tensor::DType;

/// One byte of one physical memory.
pub(super) type Byte = (usize, Memory, Owner);

/// Where each byte of a region lies in its buffer, element by element in row-major order.
pub(super) fn offsets(region: &Region) -> Vec<usize> {
    let size = region.dtype().size();
    let mut elements = vec![region.offset()];
    for axis in region.axes().iter() {
        let steps = |start| (0..axis.extent).map(move |step| start + step * axis.stride * size);
        elements = elements.into_iter().flat_map(steps).collect();
    }
    elements.into_iter().flat_map(|start| start..start + size).collect()
}

/// The physical bytes of a region.
pub(super) fn bytes(layout: &Layout, region: &Region) -> BTreeSet<Byte> {
    let buffer = &layout.buffers[region.buffer()];
    let byte = |offset| (buffer.address + offset, buffer.memory, buffer.owner);
    offsets(region).into_iter().map(byte).collect()
}

/// What one instruction reads and writes.
pub(super) struct Accesses {
    reads: BTreeSet<Byte>,
    writes: BTreeSet<Byte>,
    commuting: Option<Commuting>,
}

/// Two writes that are equal as this type do not race with each other.
#[derive(PartialEq)]
enum Commuting {
    Atomic(Function, DType),
    Fill { bits: u64, dtype: DType },
}

impl Accesses {
    pub fn of(layout: &Layout, op: &Op) -> Self {
        let commuting = match *op {
            Op::Copy { to, atomic: Some(function), .. } => {
                Some(Commuting::Atomic(function, to.dtype()))
            }
            Op::Compute {
                function: Function::Convert,
                to: Value::Region(to),
                arguments: [Value::Constant(value), ..],
            } => Some(Commuting::Fill { bits: rounded(value, to.dtype()), dtype: to.dtype() }),
            _ => None,
        };
        Self {
            reads: op.sources().flat_map(|region| bytes(layout, region)).collect(),
            writes: op.destination().map(|region| bytes(layout, region)).unwrap_or_default(),
            commuting,
        }
    }

    /// Whether the two race if they are ever in flight together.
    pub fn clash(&self, other: &Self) -> bool {
        !self.writes.is_disjoint(&other.reads)
            || !self.reads.is_disjoint(&other.writes)
            || (!self.writes.is_disjoint(&other.writes) && !self.commutes_on_a_byte(other))
    }

    /// Whether both write some byte, and leave the same bits there in either order.
    pub fn commutes_on_a_byte(&self, other: &Self) -> bool {
        self.commuting.is_some()
            && self.commuting == other.commuting
            && !self.writes.is_disjoint(&other.writes)
    }
}

/// Equal for two constants exactly when a fill stores the same bits for both.
fn rounded(value: f64, dtype: DType) -> u64 {
    match (dtype.format(), dtype) {
        (Some(format), _) => format.round(value).to_bits(),
        (None, DType::I8) => value.round_ties_even() as i8 as u64,
        (None, _) => value.round_ties_even() as i32 as u64,
    }
}
