//! Ops that make buffers and tensors.

use std::sync::Arc;

use tileproof_device::machine::Elements;
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Allocation, Obstacle, Operand, Scalar, View, ViewAxes, row_major};

use super::vector::side_by_side;
use super::work::UNSIZED;
use super::{Flow, Step, illegal};
use crate::eval::parameters::ParameterKind;
use crate::ir::{Type, Value};

/// The planner gives out local memory in blocks of this many bytes.
const BLOCK: usize = 32;

fn memory_of(value: Value) -> Option<Memory> {
    Some(match value.ty().shaped()?.address_space()? {
        "gm" => Memory::Gm,
        "ub" => Memory::Ub,
        "cbuf" => Memory::L1,
        "ca" => Memory::L0A,
        "cb" => Memory::L0B,
        "cc" => Memory::L0C,
        _ => return None,
    })
}

impl<'m> Step<'_, 'm> {
    /// The sizes of the result, of which the dynamic ones are operands.
    pub(super) fn result_sizes(&mut self) -> Flow<Vec<i64>> {
        let operands = self.op.group("dynamicSizes").chain(self.op.group("dynamicSize"));
        let mut dynamic = self.integers(operands, "The buffer's size")?.into_iter();
        let shape = self.result()?.ty().shaped().map(|shaped| &shaped.shape);
        let sizes = shape
            .and_then(|shape| shape.iter().map(|size| size.or_else(|| dynamic.next())).collect());
        sizes.ok_or_else(|| self.mismatch())
    }

    /// The offset and the axes that the type of `value` gives to these sizes.
    fn typed_axes(&self, value: Value, sizes: &[i64]) -> Flow<(i64, ViewAxes)> {
        let mut axes = row_major(sizes);
        let Some(shaped) = value.ty().shaped().filter(|shaped| shaped.layout.is_some()) else {
            return Ok((0, axes));
        };
        let layout =
            shaped.strided().ok_or_else(|| self.unsupported(&format!("on {}", value.ty())))?;
        axes.iter_mut()
            .zip(layout.strides)
            .for_each(|((_, own), given)| *own = given.unwrap_or(*own));
        Ok((layout.offset.unwrap_or(0), axes))
    }

    /// A view of the type of `value`, from the start of `buffer`.
    pub(super) fn typed_view(
        &self,
        buffer: Arc<Allocation>,
        value: Value,
        sizes: &[i64],
    ) -> Flow<View> {
        let (offset, axes) = self.typed_axes(value, sizes)?;
        Ok(View { buffer, ty: self.element_type(value)?, base: 0, offset, axes })
    }

    pub(super) fn view_of_argument(&self, buffer: Arc<Allocation>, value: Value) -> Flow<View> {
        let shape = value.ty().shaped().map_or(&[][..], |shaped| &shaped.shape);
        let bits = shape
            .iter()
            .flatten()
            .fold(self.element_type(value)?.width().into(), |n: i64, &size| n.saturating_mul(size));
        let is_settled = shape.iter().filter(|size| size.is_none()).count() == 1 && bits > 0;
        let left = buffer
            .bytes
            .filter(|_| is_settled)
            .map(|bytes| (bytes as i128 * 8 / i128::from(bits)) as i64);
        let sizes: Vec<_> = shape.iter().map(|size| size.or(left).unwrap_or(UNSIZED)).collect();
        self.typed_view(buffer, value, &sizes)
    }

    /// A view of a new, uninitialised buffer, which `make` gives from its name and its bytes.
    fn new_buffer(
        &mut self,
        value: Value,
        sizes: &[i64],
        make: impl FnOnce(&mut Self, Arc<str>, usize) -> Flow<Arc<Allocation>>,
    ) -> Flow<View> {
        let (offset, axes) = self.typed_axes(value, sizes)?;
        let spans = axes.iter().map(|&(size, stride)| (i128::from(size) - 1) * i128::from(stride));
        let end = spans.fold(i128::from(offset) + 1, |end, span| end.saturating_add(span.max(0)));
        let bits =
            end.saturating_mul(self.element_type(value)?.width().into()).clamp(0, 1 << 59) as usize;
        let is_empty = sizes.iter().any(|&size| size <= 0);
        let bytes = if is_empty { 0 } else { bits.div_ceil(8).next_multiple_of(BLOCK) };
        let name = self.shared.launch.kernel.names[value.id().index()]
            .get_or_init(|| value.to_string().into());
        let buffer = make(self, name.clone(), bytes)?;
        let view = self.typed_view(buffer, value, sizes)?;
        self.check_sizes([&view].into_iter()).map(|()| view)
    }

    /// A buffer with no address, which only a run can have.
    pub(super) fn allocate(&mut self, value: Value, sizes: &[i64]) -> Flow<View> {
        if self.session.records_cores() {
            return Err(self.unsupported("before its memory is planned"));
        }
        let memory = memory_of(value).unwrap_or(Memory::Ub);
        self.new_buffer(value, sizes, |step, name, bytes| {
            Ok(step.session.tensor(name, memory, bytes))
        })
    }

    pub(super) fn allocate_result(&mut self) -> Flow<View> {
        let sizes = self.result_sizes()?;
        self.allocate(self.result()?, &sizes)
    }

    /// In a finished module, a buffer with no address may land on any other. It is set apart here, so
    /// that faults are still found, but the launch is not safe.
    pub(super) fn alloc(&mut self) -> Flow {
        let result = self.result()?;
        let sizes = self.result_sizes()?;
        let memory = memory_of(result).unwrap_or(Memory::Ub);
        if !self.shared.follows_library {
            let view = self.allocate(result, &sizes)?;
            return self.give([Operand::View(view)]);
        }
        let view = self.new_buffer(result, &sizes, |step, name, bytes| {
            let top = step.shared.unplaced.entry(step.core.block()).or_default();
            let address = *top;
            *top += bytes.next_multiple_of(512);
            if *top > step.session.layout.target.capacity(memory) {
                return match step.session.records() {
                    true => Err(Obstacle::Unplaced(name).into()),
                    false => Ok(step.session.tensor(name, memory, bytes)),
                };
            }
            let origin = step.origin();
            let mut dispatch = step.session.at(step.core.id, origin);
            dispatch.note_obstacle(Obstacle::Unplaced(name.clone()));
            Ok(dispatch.place_apart(name, memory, address..address + bytes, step.core.trips()))
        })?;
        self.give([Operand::View(view)])
    }

    /// One of several operands, taken in turn on each trip.
    fn rotating(&mut self, group: &str) -> Flow<i64> {
        let mut addresses = self.op.group(group);
        let turn = self.core.trip() % addresses.len().max(1);
        self.needed(addresses.nth(turn), "The buffer's address")
    }

    /// Each execution starts a new buffer, whatever its address.
    pub(super) fn pointer_cast(&mut self) -> Flow {
        let result = self.result()?;
        let address = self.rotating("addrs")?;
        let sizes = self.result_sizes()?;
        let Some(memory) = memory_of(result).filter(|&memory| memory != Memory::Gm) else {
            return self.pointer_into_gm(address, &sizes);
        };
        let Ok(address) = usize::try_from(address) else {
            return Err(illegal(format!("it places `{result}` at {memory} byte {address}")));
        };
        let is_slot = self.shared.launch.kernel.slots.contains(&self.op.id());
        let view = self.new_buffer(result, &sizes, |step, name, bytes| {
            // A preloading kernel casts each slot of a multi-buffer twice before it uses either, and reads
            // through one what it wrote through the other.
            let last = step.core.casts.get(&(memory, address)).filter(|_| is_slot);
            let twin = last
                .filter(|last| last.bytes == Some(bytes) && step.session.usage(last).reach() == 0);
            let origin = step.origin();
            let mut dispatch = step.session.at(step.core.id, origin);
            Ok(dispatch.place(
                name,
                memory,
                address..address + bytes,
                step.core.trips(),
                twin.map(|twin| &**twin),
            ))
        })?;
        self.core.casts.insert((memory, address), view.buffer.clone());
        self.give([Operand::View(view)])
    }

    /// A pointer that was made of an integer.
    fn pointer_into_gm(&mut self, address: i64, sizes: &[i64]) -> Flow {
        let found = self.shared.launch.buffer_at(address as u64);
        let known = found.and_then(|(at, base)| Some((self.shared.arguments[at].clone()?, base)));
        let (buffer, base) =
            known.ok_or_else(|| self.unsupported("outside local memory and every known buffer"))?;
        let view = View { base: base as i64, ..self.typed_view(buffer, self.result()?, sizes)? };
        self.give([Operand::View(view)])
    }

    /// An integer that is made of a pointer. A view's offset is no part of it.
    pub(super) fn address_in_gm(&mut self) -> Flow {
        let view = self.view(self.op.operand("source"))?;
        let is_viewed = |buffer: &Option<Arc<Allocation>>| {
            buffer.as_ref().is_some_and(|buffer| Arc::ptr_eq(buffer, &view.buffer))
        };
        let mut arguments = self.shared.arguments.iter().zip(&self.shared.launch.given);
        let start =
            arguments.find_map(|(buffer, given)| given.address.filter(|_| is_viewed(buffer)));
        let start = start.ok_or_else(|| self.unsupported("on a buffer with no given address"))?;
        self.give([Operand::Scalar(Scalar::known(start.wrapping_add_signed(view.base)))])
    }

    /// With an offset, it lies in the block's part of the workspace.
    pub(super) fn alloc_workspace(&mut self) -> Flow {
        let kernel = self.shared.launch.kernel;
        if self.op.operand("offset").is_none() && kernel.vectors > 1 {
            return Err(self.unsupported("with no offset, in a kernel that is split,"));
        } else if self.op.operand("offset").is_none() {
            return self.alloc();
        }
        let offset = self.rotating("offset")?;
        let sizes = self.result_sizes()?;
        let size = kernel.workspace_stride.ok_or_else(|| self.unsupported("of unknown size"))?;
        let buffer = self.view(self.op.operand("workspaceArg"))?.buffer;
        let base = (size as i64).saturating_mul(self.core.block() as i64).saturating_add(offset);
        let view = View { base, ..self.typed_view(buffer, self.result()?, &sizes)? };
        self.give([Operand::View(view)])
    }

    /// Where an op writes all of a destination operand: there, or for a tensor in a new one.
    pub(super) fn destination(&mut self, value: Option<Value>) -> Flow<View> {
        match (self.view(value)?, value) {
            (old, Some(value)) if self.is_tensor(&old, value) => self.allocate(value, &old.sizes()),
            (view, _) => Ok(view),
        }
    }

    /// The same for an op that keeps some of what is there.
    pub(super) fn updated(&mut self, value: Option<Value>) -> Flow<View> {
        let is_own = self.core.is_repeating()
            && self.shared.launch.kernel.accumulators.contains(&self.op.id());
        match (self.view(value)?, value) {
            (old, Some(value)) if self.is_tensor(&old, value) && !is_own => {
                self.copy_of(old, value)
            }
            (view, _) => Ok(view),
        }
    }

    /// A new buffer or tensor like `value`, with the contents of a view.
    pub(super) fn copy_of(&mut self, old: View, value: Value) -> Flow<View> {
        let new = self.allocate(value, &old.sizes())?;
        self.transfer(Pipe::Vector, vec![(Operand::View(old), new.clone())]).map(|()| new)
    }

    /// A tensor never changes. An op that has one as its destination writes to a new one.
    pub(super) fn is_tensor(&self, view: &View, value: Value) -> bool {
        matches!(value.ty(), Type::Tensor(_)) && !self.is_workspace(view)
    }

    /// The workspace is shared with other cores, so a tensor made of it stays a view of it.
    fn is_workspace(&self, view: &View) -> bool {
        let mut arguments = self.shared.launch.kernel.parameters.iter().zip(&self.shared.arguments);
        arguments.any(|(parameter, buffer)| {
            parameter.kind == ParameterKind::Workspace
                && buffer.as_ref().is_some_and(|b| Arc::ptr_eq(b, &view.buffer))
        })
    }

    pub(super) fn concat(&mut self) -> Flow {
        let parts =
            self.op.operands().map(|value| self.view(Some(value))).collect::<Flow<Vec<_>>>()?;
        let whole = self.allocate_result()?;
        let axis = self.op.int("dim").and_then(|axis| usize::try_from(axis).ok());
        let axis = self.fitting(
            axis.filter(|&axis| parts.iter().chain([&whole]).all(|view| axis < view.axes.len())),
        )?;
        self.transfer(Pipe::Vector, side_by_side(parts, &whole, axis))?;
        self.give([Operand::View(whole)])
    }

    pub(super) fn tensor(&mut self, name: &str) -> Flow {
        let op = self.op;
        let first = op.operands().next();
        let view = match name {
            "to_tensor" if self.is_workspace(&self.view(first)?) => self.view(first)?,
            "to_tensor" | "to_memref" | "clone" => {
                self.copy_of(self.view(first)?, self.result()?)?
            }
            "alloc_tensor" => match op.operand("copy") {
                None => self.allocate_result()?,
                copied => self.view(copied)?,
            },
            "splat" | "from_elements" => {
                let tensor = self.allocate_result()?;
                let scalars = self.all(op.group("input").chain(op.group("elements")))?;
                let ty = tensor.ty;
                let is_splat = scalars.len() == 1;
                self.fitting((is_splat || scalars.len() == tensor.len()).then_some(()))?;
                self.interpret(scalars, vec![tensor.clone()], None, |scalars, _| match is_splat {
                    true => scalars,
                    false => [Elements::collect(ty, scalars.iter().map(|one| one.get(0)))]
                        .into_iter()
                        .collect(),
                })?;
                tensor
            }
            "insert_slice" | "materialize_in_destination" => {
                let source = self.view(first)?;
                let whole = self.updated(op.operand("dest"))?;
                let part =
                    if name == "insert_slice" { self.slice(whole.clone())? } else { whole.clone() };
                // A slice of the workspace that was stored in place is already there.
                let place = |view: &View| {
                    let moving: Vec<_> =
                        view.axes.iter().filter(|axis| axis.0 != 1).copied().collect();
                    (Arc::as_ptr(&view.buffer), view.base, view.offset, moving)
                };
                if place(&source) != place(&part) {
                    self.transfer(Pipe::Vector, vec![(Operand::View(source), part)])?;
                }
                whole
            }
            _ => return Err(self.unsupported("")),
        };
        self.give([Operand::View(view)])
    }
}
