//! The bytes that an instruction touches, listed one by one.

use std::collections::BTreeMap;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{Atomic, Function, Layout, Op, Owner, Region, Value};
use tileproof_tensor::DType;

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

/// Bytes of the physical memories, as a bit for each. A word is known by its first address.
#[derive(Default)]
pub(super) struct Bytes(BTreeMap<(usize, Memory, Owner), u64>);

impl Bytes {
    pub fn of<'r>(layout: &Layout, regions: impl IntoIterator<Item = &'r Region>) -> Self {
        let mut words = BTreeMap::new();
        for region in regions {
            let buffer = &layout.buffers[region.buffer()];
            let addresses: Vec<_> =
                offsets(region).into_iter().map(|offset| buffer.address + offset).collect();
            for near in addresses.chunk_by(|a, b| a / 64 == b / 64) {
                let word =
                    words.entry((near[0] / 64 * 64, buffer.memory, buffer.owner)).or_default();
                near.iter().for_each(|address| *word |= 1 << (address % 64));
            }
        }
        Self(words)
    }

    pub fn count(&self) -> usize {
        self.0.values().map(|word| word.count_ones() as usize).sum()
    }

    pub fn meet(&self, other: &Self) -> bool {
        self.0.iter().any(|(place, word)| other.0.get(place).is_some_and(|other| word & other != 0))
    }
}

/// What one instruction reads and writes.
pub(super) struct Accesses {
    reads: Bytes,
    writes: Bytes,
    /// How those writes commute, if they do.
    commuting: Option<Commuting>,
    /// More writes, which never do.
    padding: Bytes,
}

/// Two writes that are equal as this type do not race with each other.
#[derive(PartialEq)]
enum Commuting {
    Atomic(Atomic),
    Fill { bits: u64, dtype: DType },
}

impl Accesses {
    pub fn of(layout: &Layout, op: &Op) -> Self {
        let commuting = match *op {
            Op::Call(ref call) => {
                return Self {
                    reads: Bytes::of(layout, &call.reads),
                    writes: Bytes::of(layout, &call.writes),
                    commuting: call.routine.atomic.map(Commuting::Atomic),
                    padding: Bytes::of(layout, &call.padding),
                };
            }
            Op::Copy { to, atomic: function @ Some(_), .. } => {
                Some(Commuting::Atomic(Atomic { function, ty: to.dtype().into() }))
            }
            Op::Compute {
                function: Function::Convert,
                to: Value::Region(to),
                arguments: [Value::Constant(value), ..],
            } => Some(Commuting::Fill { bits: rounded(value, to.dtype()), dtype: to.dtype() }),
            _ => None,
        };
        Self {
            reads: Bytes::of(layout, op.sources()),
            writes: Bytes::of(layout, op.destination()),
            commuting,
            padding: Bytes::default(),
        }
    }

    /// Whether the two race if they are ever in flight together.
    pub fn clash(&self, other: &Self) -> bool {
        self.disturbs(other) || other.disturbs(self)
    }

    fn disturbs(&self, other: &Self) -> bool {
        self.writes.meet(&other.reads)
            || self.writes.meet(&other.writes) && !self.commutes_on_a_byte(other)
            || [&other.reads, &other.writes, &other.padding]
                .iter()
                .any(|bytes| self.padding.meet(bytes))
    }

    /// Whether both write some byte, and leave the same bits there in either order.
    pub fn commutes_on_a_byte(&self, other: &Self) -> bool {
        self.commuting.is_some()
            && self.commuting == other.commuting
            && self.writes.meet(&other.writes)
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
