//! Carries out the instructions of a program from the builder, as the machine's operations.

use std::collections::HashSet;
use std::sync::Arc;

use tileproof_tensor::{Tensor, interrupt};

use super::causes::UNSET_REGISTER;
use super::elements::Elements;
use super::memories::{Poisoned, Request};
use super::operations::Results;
use super::{Initial, Interpreter, Machine, MachineOptions, Output};
use crate::program::target::Memory;
use crate::program::{
    Allocation, Atomic, Buffer, Cause, Element, ElementType, Formula, Function, Instruction,
    Layout, Lifetime, Mark, Missing, Op, Operand, Operation, OperationKind, Owner, Position,
    Region, Rows, Start, Value, View,
};

/// The most bytes and marks that are taken one by one when there is no data.
const MAX_WORK: usize = 1 << 34;
/// What registers and constants are held in.
const REGISTER: ElementType = ElementType::Float(tileproof_tensor::Format::F64);

/// A machine that has the buffers of a layout.
pub(super) struct Loaded<'p> {
    layout: &'p Layout,
    machine: Machine,
    /// For each buffer.
    allocations: Vec<Arc<Allocation>>,
    has_data: bool,
}

impl<'p> Loaded<'p> {
    /// With no inputs, the buffers that the host supplies hold unknown values.
    pub fn new(layout: &'p Layout, inputs: Option<&[&Tensor]>, options: MachineOptions) -> Self {
        let has_data = inputs.is_some();
        let mut machine = Machine::new(&MachineOptions { has_data, ..options });
        let mut inputs = inputs.unwrap_or_default().iter();
        // To follow poison, each buffer keeps its own. What one overwrites of another's is the checker's to find.
        let shared = if has_data { shared_memories(layout) } else { HashSet::new() };
        let mut allocations = Vec::new();
        for (index, buffer) in layout.buffers.iter().enumerate() {
            let name = buffer.name.clone();
            let unwritten = match buffer.role.is_supplied() {
                true if has_data => Mark::KNOWN,
                true => machine.causes.mark(Cause::Missing(Missing::Data)),
                false => machine.causes.mark(Cause::Unwritten(name.clone())),
            };
            let request = Request {
                index: Some(index as u32),
                name,
                memory: buffer.memory,
                address: buffer.address,
                bytes: Some(buffer.bytes),
                lifetime: if buffer.role.is_result() { Lifetime::Result } else { Lifetime::Launch },
                unwritten,
            };
            let input = buffer.role.is_supplied().then(|| inputs.next()).flatten();
            let allocation = if shared.contains(&(buffer.memory, buffer.owner)) {
                let placed = machine.memories.place(request, buffer.owner, None);
                if let Some(input) = input {
                    let fill =
                        |bytes: &mut [u8]| bytes.copy_from_slice(&input.as_bytes()[..bytes.len()]);
                    machine.memories.with_bytes(&placed, fill);
                }
                placed
            } else {
                let data = input.map(|&input| Initial::Data(Arc::new(input.clone())));
                machine.memories.allocate(request, data.unwrap_or(Initial::Garbage))
            };
            allocations.push(allocation);
        }
        Self { layout, machine, allocations, has_data }
    }

    /// The bytes of the host's that it takes.
    pub fn held(&self) -> usize {
        self.machine.memories.held()
    }

    /// Whether it has given up following poison.
    pub fn is_spent(&self) -> bool {
        !self.has_data && self.machine.work > MAX_WORK
    }

    fn view(&self, region: &Region) -> View {
        let axes = region.axes();
        View {
            buffer: self.allocations[region.buffer()].clone(),
            ty: region.dtype().into(),
            base: region.offset() as i64,
            offset: 0,
            axes: axes.iter().map(|axis| (axis.extent as i64, axis.stride as i64)).collect(),
        }
    }

    fn read(&mut self, at: Position, region: &Region) -> Elements {
        self.machine.read(at, &Operand::View(self.view(region)), false)
    }

    fn convert(&mut self, element: Element, from: ElementType, to: ElementType) -> Element {
        let arguments = [element, Element::ZERO, Element::ZERO];
        self.machine.arithmetic.apply(Formula::new(Function::Convert, from, to), arguments)
    }

    /// Returns the value of a register that it writes.
    fn compute(
        &mut self,
        at: Position,
        function: Function,
        to: &Value,
        arguments: &[Value],
        registers: [Element; 3],
    ) -> Element {
        let (dtype, len) = match to {
            Value::Region(region) => (region.dtype(), region.len()),
            Value::Register(register) => (register.dtype(), 1),
            Value::Constant(_) => return Self::UNSET,
        };
        let ty = ElementType::from(dtype);
        let operand = |(argument, register): (&Value, Element)| match argument {
            Value::Region(region) => self.read(at, region),
            Value::Register(_) => self.convert(register, REGISTER, ty).into(),
            Value::Constant(value) => {
                self.convert(Element::known(value.to_bits()), REGISTER, ty).into()
            }
        };
        let operands: smallvec::SmallVec<[Elements; 3]> =
            arguments.iter().zip(registers).map(operand).collect();
        let from = arguments[0].region().map_or(ty, |region| region.dtype().into());
        let results = self.machine.arithmetic.map(Formula::new(function, from, ty), &operands, len);
        match to.region() {
            Some(region) => self.machine.write(&self.view(region), results, None),
            None => return self.convert(results.get(0), ty, REGISTER),
        }
        Self::UNSET
    }

    fn operate<'r>(
        &mut self,
        at: Position,
        kind: OperationKind,
        reads: impl IntoIterator<Item = &'r Region>,
        to: &Region,
    ) {
        let reads = reads.into_iter().map(|region| Operand::View(self.view(region)));
        let operation = Operation::new(kind, reads, self.view(to));
        let reads: Results =
            operation.reads.iter().map(|read| self.machine.read(at, read, false)).collect();
        let results = self.machine.compute("", &operation, reads);
        results
            .into_iter()
            .for_each(|result| self.machine.write(&operation.writes[0], result, None));
    }

    fn results(&self) -> impl Iterator<Item = (&'p Buffer, Arc<Allocation>)> + use<'p> {
        let all = self.layout.buffers.iter().zip(self.allocations.clone());
        all.filter(|(buffer, _)| buffer.role.is_result())
    }

    /// What poison has been written to the outputs.
    pub fn poisoned(&mut self) -> Vec<Poisoned> {
        let results = self.results();
        let Machine { memories, causes, .. } = &mut self.machine;
        results
            .flat_map(|(buffer, own)| memories.poisoned(&own, buffer.dtype.into(), causes))
            .collect()
    }

    /// How many elements of the outputs are poisoned, or were never written.
    pub fn undefined_elements(&mut self) -> usize {
        const CHUNK: usize = 1 << 16;
        let mut count = 0;
        for (buffer, own) in self.results() {
            let len = buffer.bytes / buffer.dtype.size();
            for start in (0..len).step_by(CHUNK) {
                let mut view =
                    View::dense(own.clone(), buffer.dtype.into(), &[CHUNK.min(len - start) as i64]);
                view.offset = start as i64;
                let elements = self.machine.memories.read(&view, Mark::KNOWN);
                if elements.worst_of_all() != Mark::KNOWN {
                    count +=
                        elements.iter(view.len()).filter(|element| !element.is_known()).count();
                }
            }
        }
        count
    }

    /// `None` if the host has no room for them.
    pub fn outputs(&mut self) -> Option<Vec<Tensor>> {
        let results = self.results();
        let output = |(buffer, own): (&Buffer, Arc<Allocation>)| {
            let mut output = Output::new(buffer.dtype.into(), buffer.bytes)?;
            self.machine
                .memories
                .with_bytes(&own, |bytes| output.bytes()[..bytes.len()].copy_from_slice(bytes));
            // Only an empty shape whose other extents overflow is refused.
            Some(
                output
                    .into_tensor()
                    .reshape(&buffer.shape)
                    .unwrap_or_else(|_| Vec::<f32>::new().into()),
            )
        };
        results.map(output).collect()
    }
}

impl Interpreter for Loaded<'_> {
    type Scalar = Element;
    const UNSET: Element = Element { bits: f64::NAN.to_bits(), mark: UNSET_REGISTER };

    fn perform(
        &mut self,
        at: Position,
        instruction: &Instruction,
        registers: [Element; 3],
    ) -> Element {
        interrupt::poll();
        match &instruction.op {
            _ if self.is_spent() => {}
            Op::Compute { function, to, arguments } => {
                return self.compute(at, *function, to, &arguments[..function.arity()], registers);
            }
            Op::Copy { to, from, atomic } => {
                let elements = self.read(at, from);
                let atomic = atomic
                    .map(|function| Atomic { function: Some(function), ty: to.dtype().into() });
                self.machine.write(&self.view(to), elements, atomic);
            }
            Op::Reduce { function, to, from } => {
                let formula = Formula::on(*function, to.dtype().into());
                let kind = OperationKind::Reduce {
                    formula,
                    run: from.len() / to.len(),
                    prefers_last: false,
                };
                self.operate(at, kind, [from], to);
            }
            Op::Matmul { to, a, b, addend, sizes } => {
                let kind = OperationKind::Mmad {
                    factors: Rows { columns: sizes.k, pitch: a.len() / sizes.m },
                    sums: Rows { columns: sizes.n, pitch: sizes.n },
                    start: if addend.is_some() { Start::Sums } else { Start::Zero },
                };
                self.operate(at, kind, [a, b].into_iter().chain(addend), to);
            }
            _ => {}
        }
        Self::UNSET
    }
}

/// The memories in which some buffers share addresses.
fn shared_memories(layout: &Layout) -> HashSet<(Memory, Owner)> {
    let filled = layout.buffers.iter().filter(|buffer| buffer.bytes > 0);
    let mut spans: Vec<_> = filled.map(|b| ((b.memory, b.owner), b.address, b.end())).collect();
    spans.sort_unstable();
    let meeting = spans.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[1].1 < pair[0].2);
    meeting.map(|pair| pair[0].0).collect()
}
