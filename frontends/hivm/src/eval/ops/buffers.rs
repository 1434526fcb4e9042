//! Ops that make buffers and tensors.

use std::rc::Rc;

use tileproof_device::program::Owner;
use tileproof_device::program::target::{Memory, Pipe};

use super::vector::side_by_side;
use super::{Flow, Step, Stop, Val, Work};
use crate::eval::causes::Cause;
use crate::eval::memory::{Buffer, Initial, Store};
use crate::eval::parameters::ParameterKind;
use crate::eval::view::{UNSIZED, View, row_major};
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

    /// A view of the type of `value`, from the start of `buffer`.
    pub(super) fn typed_view(&self, buffer: Rc<Buffer>, value: Value, sizes: &[i64]) -> Flow<View> {
        let mut view =
            View { buffer, elem: self.elem(value)?, base: 0, offset: 0, axes: row_major(sizes) };
        let Some(shaped) = value.ty().shaped().filter(|shaped| shaped.layout.is_some()) else {
            return Ok(view);
        };
        let layout =
            shaped.strided().ok_or_else(|| self.unsupported(&format!("on {}", value.ty())))?;
        view.offset = layout.offset.unwrap_or(0);
        view.axes
            .iter_mut()
            .zip(layout.strides)
            .for_each(|((_, own), given)| *own = given.unwrap_or(*own));
        Ok(view)
    }

    pub(super) fn view_of_argument(&self, buffer: Rc<Buffer>, value: Value) -> Flow<View> {
        let shape = value.ty().shaped().map_or(&[][..], |shaped| &shaped.shape);
        let bits = shape
            .iter()
            .flatten()
            .fold(self.elem(value)?.width().into(), |n: i64, &size| n.saturating_mul(size));
        let is_settled = shape.iter().filter(|size| size.is_none()).count() == 1 && bits > 0;
        let left = buffer
            .bytes
            .filter(|_| is_settled)
            .map(|bytes| (bytes as i128 * 8 / i128::from(bits)) as i64);
        let sizes: Vec<_> = shape.iter().map(|size| size.or(left).unwrap_or(UNSIZED)).collect();
        self.typed_view(buffer, value, &sizes)
    }

    /// A view of a new, uninitialised buffer. `place` may move the buffer to a memory that it shares.
    fn new_buffer(
        &mut self,
        value: Value,
        sizes: &[i64],
        place: impl FnOnce(&mut Buffer),
    ) -> Flow<View> {
        let name = value.to_string();
        let mark = if self.world.has_contents() {
            self.world.causes.mark(Cause::Unwritten(format!("`{name}`")))
        } else {
            Default::default()
        };
        let memory = memory_of(value).unwrap_or(Memory::Ub);
        let draft = Rc::new(self.world.buffer(&name, memory, None, Initial::Marked(mark)));
        let mut view = self.typed_view(draft, value, sizes)?;
        self.check_sizes([&view].into_iter())?;
        let bits = if view.len() == 0 { 0 } else { view.reach().end.clamp(0, 1 << 59) as usize };
        if let Some(buffer) = Rc::get_mut(&mut view.buffer) {
            buffer.bytes = Some(bits.div_ceil(8).next_multiple_of(BLOCK));
            buffer.is_tensor = matches!(value.ty(), Type::Tensor(_));
            place(buffer);
        }
        Ok(view)
    }

    /// A buffer with no address, which only a run can have.
    pub(super) fn allocate(&mut self, value: Value, sizes: &[i64]) -> Flow<View> {
        if self.world.records_cores() {
            return Err(self.unsupported("before its memory is planned"));
        }
        self.new_buffer(value, sizes, |_| {})
    }

    pub(super) fn allocate_result(&mut self) -> Flow<View> {
        let sizes = self.result_sizes()?;
        self.allocate(self.result()?, &sizes)
    }

    /// In a finished module, a buffer with no address may land on any other. It is set apart here, so
    /// that faults are still found, but the launch is not safe.
    pub(super) fn alloc(&mut self) -> Flow {
        let (result, sizes, block) = (self.result()?, self.result_sizes()?, self.core.block);
        let Some(recorder) = self.world.recorder.as_ref().filter(|_| self.world.records_cores())
        else {
            let view = self.allocate(result, &sizes)?;
            return self.give([Val::View(view)]);
        };
        let address = recorder.unplaced.get(&block).copied().unwrap_or(0);
        let view = self.new_buffer(result, &sizes, |buffer| buffer.address = address)?;
        let (line, end) =
            (self.core.line(), address + view.buffer.bytes.unwrap_or(0).next_multiple_of(512));
        let cause =
            format!("The compiler gave `{result}` no address, so what it overlaps is not known.");
        if let Some(recorder) = &mut self.world.recorder {
            if end > recorder.layout().target.capacity(view.buffer.memory) {
                return Err(Stop::Open(cause));
            }
            recorder.unplaced.insert(block, end);
            recorder.declare(&view.buffer, Owner::Cluster(block), Some(line));
            recorder.obstacles = vec![format!("line {line}: {cause}")];
        }
        self.give([Val::View(view)])
    }

    /// One of several operands, taken in turn on each trip.
    fn rotating(&mut self, group: &str) -> Flow<i64> {
        let mut addresses = self.op.group(group);
        let turn = self.core.trip() % addresses.len().max(1);
        self.needed(addresses.nth(turn), "The buffer's address")
    }

    /// Each execution starts a new buffer, whatever its address.
    pub(super) fn pointer_cast(&mut self) -> Flow {
        let (result, address, sizes) =
            (self.result()?, self.rotating("addrs")?, self.result_sizes()?);
        let Some(memory) = memory_of(result).filter(|&memory| memory != Memory::Gm) else {
            return Err(self.unsupported("outside local memory"));
        };
        let is_own = (memory == Memory::Ub) == self.core.sub_block.is_some();
        let Ok(address) = usize::try_from(address) else {
            return Err(Stop::Fault(format!("it places `{result}` at {memory} byte {address}")));
        };
        let held = &self.world.held;
        let store = self.core.stores.entry(memory).or_insert_with(|| Store::new(held)).clone();
        let is_unused =
            |last: &&Rc<Buffer>| last.read_up_to.get().max(last.written_up_to.get()) == 0;
        let is_slot = |_: &&Rc<Buffer>| self.world.launch.kernel.slots.contains(&self.op.id());
        let twin =
            self.core.casts.get(&(memory, address)).filter(is_unused).filter(is_slot).cloned();
        let view = self.new_buffer(result, &sizes, |buffer| {
            let twin = twin.filter(|twin| twin.bytes == buffer.bytes);
            buffer.family = twin.map_or(buffer.family, |twin| twin.family);
            (buffer.store, buffer.address) = (store, address);
        })?;
        self.core.casts.insert((memory, address), view.buffer.clone());
        let is_recorded = self.world.records_cores();
        if let Some(recorder) = self.world.recorder.as_mut().filter(|_| is_recorded) {
            // A memory that the core lacks is its neighbour's, which the checker knows it cannot reach.
            let neighbour =
                self.core.sub_block.map_or(self.core.index + 1, |n| self.core.index - 1 - n);
            let owner = Owner::Core(if is_own { self.core.index } else { neighbour });
            recorder.declare(&view.buffer, owner, Some(self.core.line()));
        }
        self.give([Val::View(view)])
    }

    /// With an offset, it lies in the block's part of the workspace.
    pub(super) fn alloc_workspace(&mut self) -> Flow {
        let kernel = self.world.launch.kernel;
        if self.op.operand("offset").is_none() && kernel.vectors > 1 {
            return Err(self.unsupported("with no offset, in a kernel that is split,"));
        } else if self.op.operand("offset").is_none() {
            return self.alloc();
        }
        let (offset, sizes) = (self.rotating("offset")?, self.result_sizes()?);
        let size = kernel.workspace_stride.ok_or_else(|| self.unsupported("of unknown size"))?;
        let buffer = self.view(self.op.operand("workspaceArg"))?.buffer;
        let base = (size as i64).saturating_mul(self.core.block as i64).saturating_add(offset);
        let view = View { base, ..self.typed_view(buffer, self.result()?, &sizes)? };
        self.give([Val::View(view)])
    }

    /// Where an op writes all of a destination operand: there, or for a tensor in a new one.
    pub(super) fn destination(&mut self, value: Option<Value>) -> Flow<View> {
        match (self.view(value)?, value) {
            (old, Some(value)) if old.buffer.is_tensor => self.allocate(value, &old.sizes()),
            (view, _) => Ok(view),
        }
    }

    /// The same for an op that keeps some of what is there.
    pub(super) fn updated(&mut self, value: Option<Value>) -> Flow<View> {
        let is_own = self.core.is_repeating()
            && self.world.launch.kernel.accumulators.contains(&self.op.id());
        match (self.view(value)?, value) {
            (old, Some(value)) if old.buffer.is_tensor && !is_own => self.copy_of(old, value),
            (view, _) => Ok(view),
        }
    }

    /// A new buffer or tensor like `value`, with the contents of a view.
    pub(super) fn copy_of(&mut self, old: View, value: Value) -> Flow<View> {
        let new = self.allocate(value, &old.sizes())?;
        self.transfer(Pipe::Vector, vec![(Val::View(old), new.clone())]).map(|()| new)
    }

    /// The workspace is shared with other cores, so a tensor made of it stays a view of it.
    fn is_workspace(&self, view: &View) -> bool {
        let mut arguments = self.world.launch.kernel.parameters.iter().zip(&self.world.arguments);
        arguments.any(|(parameter, buffer)| {
            parameter.kind == ParameterKind::Workspace
                && buffer.as_ref().is_some_and(|b| b.id == view.buffer.id)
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
        self.give([Val::View(whole)])
    }

    pub(super) fn tensor(&mut self, name: &str) -> Flow {
        let (op, first) = (self.op, self.op.operands().next());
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
                let (tensor, elements) = (
                    self.allocate_result()?,
                    self.all(op.group("input").chain(op.group("elements")))?,
                );
                self.carry_out(
                    Work::new(Pipe::Scalar, elements, vec![tensor.clone()]),
                    |lanes, _| vec![lanes.concat()],
                )?;
                tensor
            }
            "insert_slice" | "materialize_in_destination" => {
                let (source, whole) = (self.view(first)?, self.updated(op.operand("dest"))?);
                let part =
                    if name == "insert_slice" { self.slice(whole.clone())? } else { whole.clone() };
                // A slice of the workspace that was stored in place is already there.
                let place = |view: &View| {
                    let moving: Vec<_> =
                        view.axes.iter().filter(|axis| axis.0 != 1).copied().collect();
                    (view.buffer.id, view.base, view.offset, moving)
                };
                if place(&source) != place(&part) {
                    self.transfer(Pipe::Vector, vec![(Val::View(source), part)])?;
                }
                whole
            }
            _ => return Err(self.unsupported("")),
        };
        self.give([Val::View(view)])
    }
}
