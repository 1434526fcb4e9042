//! Calls of a device's library: the instructions that front ends dispatch.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{ElementType, Function, Op, Operand, Operation, Region, Scalar, View};

/// One path through a routine, as a front end describes it.
///
/// It reads all of its operands, then writes its padding, and then the results of its operations in order.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    /// A word for it.
    pub name: &'static str,
    /// What it computes.
    pub operations: Vec<Operation>,
    /// A temporary buffer. It may be used at any moment, and holds nothing of meaning afterwards.
    pub scratch: Option<View>,
    /// What it writes beside its results.
    pub padding: Vec<Padding>,
    /// It combines its results with what is there.
    pub atomic: Option<Atomic>,
    /// It goes through its operands in order, so it may overwrite one that starts where its result does.
    pub is_streaming: bool,
    /// Where else a result may lie over a source.
    pub overlap: Overlap,
    /// All that it writes, or reads if it writes nothing, are bytes that this number stands for. Two routines with one
    /// number agree on every byte that both touch, so they need no order.
    pub constant: Option<u64>,
    /// The scalar unit does the work, one element at a time. That affects only modelled time.
    pub is_scalar_loop: bool,
    /// It rounds its reads up past their buffers, within their memory. That does no harm until a value is used.
    pub may_overrun: bool,
    /// Each of its operations reads what those before it have written.
    pub is_stepwise: bool,
    /// Ascend C's compiler follows its operands, and orders it with some other such routines of its core.
    pub is_auto_synced: bool,
    /// It marks when bytes are read whose values a later routine takes, so where they go cannot be seen from it.
    pub reads_ahead: bool,
    /// It goes wrong on these operands. In a [`Call`] this is the worst flaw, views that leave their buffers included.
    pub flaw: Option<Flaw>,
}

impl Routine {
    /// One that only computes.
    pub fn new(name: &'static str, operations: Vec<Operation>) -> Self {
        Self { name, operations, ..Self::default() }
    }

    /// The reads of all of its operations.
    pub fn reads(&self) -> impl Iterator<Item = &Operand> + Clone {
        self.operations.iter().flat_map(|operation| &operation.reads)
    }

    /// Those of them that are views.
    pub fn read_views(&self) -> impl Iterator<Item = &View> + Clone {
        self.reads().filter_map(Operand::as_view)
    }

    /// The writes of all of its operations.
    pub fn results(&self) -> impl Iterator<Item = &View> + Clone {
        self.operations.iter().flat_map(|operation| &operation.writes)
    }

    /// The scalars that it depends on.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> {
        let asked = self.padding.iter().filter_map(|padding| match padding.filler {
            Filler::Asked(scalar) => Some(scalar),
            Filler::Zero | Filler::Garbage => None,
        });
        self.reads().filter_map(Operand::as_scalar).chain(asked)
    }
}

/// Where a routine's result may lie over one of its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Overlap {
    /// Only as far as it is streaming.
    #[default]
    InPlace,
    /// Wherever it neither starts nor ends after that source, and so never overtakes the reads.
    Trailing,
    /// Anywhere, since it writes only when it has read all.
    Any,
}

/// Elements that a routine writes beside its results.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Padding {
    pub view: View,
    pub filler: Filler,
}

/// What padding holds.
#[derive(Clone, Copy, Debug)]
pub enum Filler {
    /// A value that the kernel asked for, so it counts as a result.
    Asked(Scalar),
    /// Zeros. Anything else that was there is lost.
    Zero,
    /// Nothing of meaning.
    Garbage,
}

/// How a store combines its values with those that are there. Equal ones need no order between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    /// `None` for one that a compiler will build from a lock.
    pub function: Option<Function>,
    /// That of the elements.
    pub ty: ElementType,
}

/// Those of one call.
pub type Regions = SmallVec<[Region; 2]>;

/// A routine as an instruction. All but the routine follows from it.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// What it does. In a recorded program this is the first of its form, which serves for all but values.
    pub routine: Arc<Routine>,
    /// The bytes that it reads, as far as they lie inside buffers of the layout. None is empty.
    pub reads: Regions,
    /// The same for what it writes.
    pub writes: Regions,
    /// The same for padding that the kernel did not ask for, which counts as holding nothing.
    pub padding: Regions,
    /// No result overtakes the reads of a source that starts where it does, if it is no longer.
    pub works_in_place: bool,
    /// Each element of such a result starts where the element that it comes from does, so it may be wider.
    pub is_one_to_one: bool,
    /// Equal for two calls only if they compute alike from equal bytes and equal scalar loads. If its routine has a
    /// constant, it is that.
    pub identity: u64,
    /// Its scalar operands depend on no more than this many of its core's first scalar loads.
    pub loads: u32,
}

impl Call {
    /// That of its own routine, which a recorded program has not kept.
    pub fn constant(&self) -> Option<u64> {
        self.routine.constant.and(Some(self.identity))
    }
}

/// An operand that a routine should not have been given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flaw {
    /// What is wrong with it.
    pub kind: FlawKind,
    /// Its buffer's position in the layout, if it is there.
    pub buffer: Option<usize>,
    /// That buffer's name.
    pub name: Arc<str>,
    /// Its size, if that is known.
    pub size: Option<usize>,
    /// The bytes from the operand's lowest to its highest, counted from the start of the buffer.
    pub reach: Range<i128>,
}

impl Flaw {
    /// That of a view which is not empty.
    pub fn of(view: &View, kind: FlawKind) -> Self {
        let bits = view.reach();
        Self {
            kind,
            buffer: view.buffer.index.map(|index| index as usize),
            name: view.buffer.name.clone(),
            size: view.buffer.bytes,
            reach: bits.start.div_euclid(8)..(bits.end + 7).div_euclid(8),
        }
    }
}

/// In order of severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FlawKind {
    /// It has no elements, or a negative number of them.
    Empty,
    /// It is read outside its buffer.
    ReadOutside,
    /// It does not start a block of 32 bytes. The words say what the routine then does, such as `traps`.
    Misaligned(&'static str),
    /// It does not start at a multiple of so many bytes, which its instruction needs.
    Unaligned(i64),
    /// It is written outside its buffer.
    WriteOutside,
}

impl Op {
    /// Every region that it touches, a call's included, each with whether it is written.
    pub fn accesses(&self) -> impl Iterator<Item = (&Region, bool)> {
        let [reads, writes, padding] = match self {
            Self::Call(call) => [&call.reads[..], &call.writes, &call.padding],
            _ => [&[][..]; 3],
        };
        let reads = self.sources().chain(reads).map(|region| (region, false));
        let writes = self.destination().into_iter().chain(writes).chain(padding);
        reads.chain(writes.map(|region| (region, true)))
    }
}
