//! The machine, and how it carries out a routine.

use std::collections::HashMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::arithmetic::{Arithmetic, Doubts, Primitives};
use super::causes::Causes;
use super::elements::Elements;
use super::memories::Memories;
use super::operations::Results;
use super::store::Wanted;
use super::sums::Sums;
use crate::program::target::Memory;
use crate::program::{
    Atomic, Cause, Element, Filler, Formula, Lifetime, Mark, Operand, Operation, OperationKind,
    Padding, Position, Routine, Site, State, View,
};

/// For each instruction that reads in a race, by memory: the addresses, sorted and apart.
pub type RacingReads = HashMap<(Position, Memory), Vec<Range<usize>>>;

/// Reads that give [`Cause::RacingRead`].
#[derive(Clone, Debug, Default)]
pub struct Racing {
    /// Which.
    pub reads: RacingReads,
    /// The address that each buffer of the device's memory has in them, by its position in the layout.
    pub tensors: Vec<usize>,
}

/// How a machine computes.
#[derive(Clone, Debug, Default)]
pub struct MachineOptions {
    /// Some input has data. Otherwise only marks and constants matter.
    pub has_data: bool,
    /// How exp, log and division err.
    pub primitives: Primitives,
    /// Chooses the way that they do.
    pub seed: u64,
    /// If set, it seeds the moving of each rounded result by a step at random.
    pub noise: Option<u64>,
    /// The results that a comparison holds no module to.
    pub doubts: Doubts,
    /// The one cause of poison, if the question is whether that does any harm.
    pub focus: Option<Cause>,
    /// The reads that give [`Cause::RacingRead`].
    pub racing: Racing,
}

/// The state of a device but for its pipes and flags.
pub struct Machine {
    /// What every buffer holds.
    pub memories: Memories,
    /// What is to blame for each mark.
    pub causes: Causes,
    /// What functions give.
    pub arithmetic: Arithmetic,
    racing: Racing,
    pub(super) sums: Sums,
    /// Poison of the focus has reached an output or an address.
    has_escaped: bool,
    /// About how many bytes and marks have been taken one by one.
    pub(super) work: usize,
}

fn is_opaque(operation: &Operation) -> bool {
    matches!(operation.kind, OperationKind::Opaque(_))
}

impl Machine {
    /// It has no buffers.
    pub fn new(options: &MachineOptions) -> Self {
        let wanted = Wanted { poison: options.has_data };
        let mut causes = Causes::new(options.focus.clone());
        Self {
            memories: Memories::new(wanted),
            arithmetic: Arithmetic::new(options, wanted, causes.mark(Cause::NoResult)),
            causes,
            racing: options.racing.clone(),
            sums: Sums::default(),
            has_escaped: false,
            work: 0,
        }
    }

    /// Whether poison of the focus has reached an output or an address.
    pub fn has_escaped(&self) -> bool {
        self.has_escaped
    }

    /// Whether it follows a race in a core's own memory.
    pub fn follows_local_race(&self) -> bool {
        self.racing.reads.keys().any(|(_, memory)| !matches!(memory, Memory::Gm | Memory::Gdram))
    }

    /// These elements are about to decide an output or an address.
    pub(super) fn watch(&mut self, elements: &Elements) {
        self.has_escaped |= self.causes.has_focus() && elements.worst_of_all().may_be_poison();
    }

    /// These are about to be stored.
    pub(super) fn watch_store(&mut self, to: &View, elements: &Elements) {
        if to.buffer.lifetime == Lifetime::Result {
            self.watch(elements);
        }
    }

    /// Carries out a routine that `site` called, as the instruction at this position.
    pub fn perform(&mut self, at: Position, site: Site, routine: &Routine) {
        self.perform_with(at, site, routine, |machine, operation, reads| {
            machine.compute(routine.name, operation, reads)
        });
    }

    /// The same, but `compute` gives the results of each operation. An opaque one that is atomic gets what its
    /// writes hold after its reads, and combines the values itself.
    pub fn perform_with(
        &mut self,
        at: Position,
        site: Site,
        routine: &Routine,
        mut compute: impl FnMut(&mut Self, &Operation, Results) -> Results,
    ) {
        // It may use its temporary buffer before its first read, and after its last write.
        self.spoil(routine.scratch.as_ref());
        let step = if routine.is_stepwise { 1 } else { routine.operations.len().max(1) };
        let mut steps = routine.operations.chunks(step);
        let last = steps.next_back().unwrap_or_default();
        for operations in steps {
            let results = self.results_of(at, routine, operations, &mut compute);
            self.store_all(at, routine, operations, results);
        }
        let results = self.results_of(at, routine, last, &mut compute);
        for padding in &routine.padding {
            self.pad(padding, Cause::Padding(routine.name, site));
        }
        self.store_all(at, routine, last, results);
        self.spoil(routine.scratch.as_ref());
        let latches = routine.read_views().filter(|view| view.buffer.lifetime == Lifetime::Latch);
        latches.for_each(|view| self.memories.free(view.buffer.store));
    }

    #[inline]
    fn results_of(
        &mut self,
        at: Position,
        routine: &Routine,
        operations: &[Operation],
        compute: &mut impl FnMut(&mut Self, &Operation, Results) -> Results,
    ) -> SmallVec<[Results; 1]> {
        (operations.iter())
            .map(|operation| {
                let mut reads: Results = operation
                    .reads
                    .iter()
                    .map(|read| self.read(at, read, routine.may_overrun))
                    .collect();
                if routine.atomic.is_some() && is_opaque(operation) {
                    operation.writes.iter().for_each(|to| self.settle(&to.buffer));
                    reads.extend(
                        operation.writes.iter().map(|to| self.memories.read(to, Mark::KNOWN)),
                    );
                }
                compute(self, operation, reads)
            })
            .collect()
    }

    #[inline]
    fn store_all(
        &mut self,
        at: Position,
        routine: &Routine,
        operations: &[Operation],
        results: SmallVec<[Results; 1]>,
    ) {
        for (operation, results) in operations.iter().zip(results) {
            for (to, elements) in operation.writes.iter().zip(results) {
                self.store(at, to, elements, routine.atomic.filter(|_| !is_opaque(operation)));
            }
        }
    }

    /// The elements of an operand, as the instruction at this position reads them.
    #[inline]
    pub fn read(&mut self, at: Position, operand: &Operand, may_overrun: bool) -> Elements {
        let view = match operand {
            Operand::Scalar(scalar) => return scalar.element.into(),
            Operand::View(view) => view,
        };
        self.settle(&view.buffer);
        let outside =
            if may_overrun { Cause::Overrun(view.buffer.name.clone()) } else { Cause::ReadOutside };
        let elements = self.memories.read(view, self.causes.mark(outside));
        self.work += elements.bytes.len() + elements.marks.len();
        if self.racing.reads.is_empty() { elements } else { self.mark_racing(at, view, elements) }
    }

    fn mark_racing(&mut self, at: Position, view: &View, elements: Elements) -> Elements {
        let buffer = &view.buffer;
        let (Some(racing), Some(index)) =
            (self.racing.reads.get(&(at, buffer.memory)), buffer.index)
        else {
            return elements;
        };
        let address = self.racing.tensors.get(index as usize).copied().unwrap_or(buffer.address);
        let mark = self.causes.mark(Cause::RacingRead);
        let is_racing = |bit: usize| {
            let start = address.saturating_add(bit / 8);
            let next = racing.get(racing.partition_point(|bytes| bytes.end <= start));
            next.is_some_and(|bytes| bytes.start < start.saturating_add(view.ty.size()))
        };
        let marked = |(element, bit): (Element, Option<usize>)| {
            if bit.is_some_and(is_racing) { Element { mark, ..element } } else { element }
        };
        Elements::collect(view.ty, elements.iter(view.len()).zip(view.element_bits()).map(marked))
    }

    #[inline]
    pub(super) fn write(&mut self, to: &View, mut elements: Elements, atomic: Option<Atomic>) {
        if let Some(Atomic { function: Some(function), ty }) = atomic {
            let old = self.memories.read(to, Mark::KNOWN);
            elements = self.arithmetic.map(Formula::on(function, ty), &[old, elements], to.len());
        }
        self.watch_store(to, &elements);
        self.work += elements.bytes.len() + elements.marks.len();
        self.memories.write(to, &elements);
    }

    fn spoil(&mut self, scratch: Option<&View>) {
        if let Some(view) = scratch {
            let spoiled = self.spoiled();
            self.memories.write(view, &spoiled);
        }
    }

    /// An element that held something else is lost, unless the kernel asked for the padding.
    fn pad(&mut self, Padding { view, filler }: &Padding, cause: Cause) {
        self.settle(&view.buffer);
        let zero = match filler {
            Filler::Asked(scalar) => return self.memories.write(view, &scalar.element.into()),
            Filler::Zero => Some(Element::ZERO),
            Filler::Garbage => None,
        };
        let lost = Element {
            bits: zero.map_or(view.ty.ones(), |zero| zero.bits),
            mark: self.causes.mark(cause),
        };
        let padded = |old: Element| {
            let held_nothing = old.mark.state() == State::Poison
                && !matches!(self.causes.of(old.mark), Cause::Padding(..));
            if held_nothing || zero == Some(old) { zero.unwrap_or(old) } else { lost }
        };
        let old = self.memories.read(view, Mark::KNOWN);
        self.memories.write(view, &Elements::collect(view.ty, old.iter(view.len()).map(padded)));
    }
}
