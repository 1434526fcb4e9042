//! Puts in the copies that keep a loop's arguments in their homes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tileproof_hivm::ir::{Editor, NewOp, OpId, Place, Shaped, Strided, Type, Value, ValueId};

use crate::plan::memory::reach;

#[derive(Clone, Copy)]
pub struct Operand {
    pub op: OpId,
    pub position: usize,
}

#[derive(Clone, Copy)]
pub enum Home {
    Argument(ValueId),
    /// The loop's operand, once the copies into the loop are made.
    Initial(Operand),
}

/// A terminator's operand is copied to a home, which then takes its place.
pub struct CopyBack {
    pub source: Operand,
    pub argument: usize,
    pub home: Home,
    /// The arguments whose homes the source may lie in.
    pub reads: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Copies {
    /// First values that are copied to new buffers.
    pub entering: Vec<Operand>,
    /// Those in each list must act as if they were made at once.
    pub leaving: Vec<Vec<CopyBack>>,
}

/// A type with no `?` that a value may have been cast from. The device needs rows to start on block
/// boundaries, so a new buffer takes a layout that the code is known to cope with.
pub fn static_type(value: Value<'_>) -> Option<&Type> {
    let mut earlier = std::iter::successors(Some(value), |&value| {
        let op = value.defining_op().or_else(|| value.block()?.region()?.op())?;
        let position = || op.results().position(|result| result == value);
        match op.name() {
            "memref.cast" | "arith.select" => op.operands().last(),
            "scf.if" => op.body("then")?.terminator()?.operands().nth(position()?),
            "scf.for" => {
                let mut arguments = op.body("body")?.arguments().skip(1);
                op.group("initArgs").nth(position().or_else(|| arguments.position(|a| a == value))?)
            }
            _ => None,
        }
    });
    let found = earlier.find(|value| value.ty().shaped().and_then(reach).is_some())?.ty();
    // A cast may only forget numbers.
    let from = found.shaped()?;
    let to = value.ty().shaped()?;
    let numbers = |layout: Strided| layout.strides.into_iter().chain([layout.offset]);
    let mut pairs = numbers(from.strided()?).zip(numbers(to.strided()?));
    let agree = pairs.all(|(known, wanted)| wanted.is_none() || known == wanted);
    let has_no_repeats = !from.strided()?.strides.contains(&Some(0));
    (from.shape == to.shape && agree && has_no_repeats).then_some(found)
}

impl Operand {
    fn get(self, ir: &Editor) -> Option<ValueId> {
        Some(ir.op(self.op).operands().nth(self.position)?.id())
    }

    /// Copies it, just before its op, to a buffer that takes its place.
    fn copy_to(self, ir: &mut Editor, buffer: ValueId) {
        if let Some(source) = self.get(ir).filter(|&source| source != buffer) {
            let copy = NewOp::new("hivm.hir.copy").with("src", [source]).with("dst", [buffer]);
            ir.insert(Place::Before(self.op), copy);
            ir.map_operands(self.op, |at, old| if at == self.position { buffer } else { old });
        }
    }

    /// With `keeps_type`, the new buffer is cast to the type of the operand.
    fn copy_to_new(self, ir: &mut Editor, keeps_type: bool) {
        let Some(source) = self.get(ir).map(|source| ir.value(source)) else { return };
        let Some(shaped) = source.ty().shaped() else { return };
        let dense = || Type::MemRef(Arc::new(Shaped { layout: None, ..shaped.clone() }));
        let own = source.ty().clone();
        let ty = static_type(source).cloned().unwrap_or_else(dense);
        let place = Place::Before(self.op);
        let needs_cast = keeps_type && ty != own;
        let mut buffer = ir.compute(place, NewOp::new("memref.alloc").giving([ty]));
        if needs_cast {
            buffer =
                ir.compute(place, NewOp::new("memref.cast").with("source", [buffer]).giving([own]));
        }
        self.copy_to(ir, buffer);
    }
}

impl Copies {
    pub fn insert(self, ir: &mut Editor) {
        self.entering.iter().for_each(|operand| operand.copy_to_new(ir, true));
        self.leaving.into_iter().for_each(|together| copy_at_once(ir, together));
    }
}

/// A home is written after its last read. In a cycle, one source is first set aside.
fn copy_at_once(ir: &mut Editor, mut pending: Vec<CopyBack>) {
    let mut readers: BTreeMap<usize, usize> = BTreeMap::new();
    for &read in pending.iter().flat_map(|copy| &copy.reads) {
        *readers.entry(read).or_default() += 1;
    }
    while !pending.is_empty() {
        let is_free = |copy: &CopyBack| readers.get(&copy.argument).is_none_or(|&count| count == 0);
        let reads = if let Some(position) = pending.iter().position(is_free) {
            let CopyBack { source, home, reads, .. } = pending.remove(position);
            let home = match home {
                Home::Argument(argument) => Some(argument),
                Home::Initial(operand) => operand.get(ir),
            };
            home.into_iter().for_each(|home| source.copy_to(ir, home));
            reads
        } else {
            let homes: BTreeSet<_> = pending.iter().map(|copy| copy.argument).collect();
            let blocking = pending.iter_mut().find(|copy| !copy.reads.is_disjoint(&homes));
            let blocking = blocking.expect("a home that is not free has a reader");
            blocking.source.copy_to_new(ir, false);
            std::mem::take(&mut blocking.reads)
        };
        reads.iter().for_each(|&read| *readers.entry(read).or_insert(1) -= 1);
    }
}
