//! One call of a builtin, and how its arguments are read.

use tileproof_device::program::target::Memory;
use tileproof_device::program::{
    ElementType, Halt, Operand, Operation, Overlap, Routine, Scalar, View, ViewAxis,
};
use tileproof_device::session::Stop;

use crate::launch::OnCore;
use crate::notice::unmodelled;
use crate::wire::Argument;

pub const U32: ElementType = ElementType::Int { width: 32, is_unsigned: true };

pub type Done = Result<(), Stop>;

pub struct Builtin<'b, 'a, 's> {
    pub on: &'b mut OnCore<'a, 's>,
    pub name: &'static str,
    pub arguments: &'b [Argument],
}

/// The unsigned integer that is as wide as a type.
pub fn unsigned(ty: ElementType) -> ElementType {
    ElementType::Int { width: ty.width(), is_unsigned: true }
}

pub fn constant(ty: ElementType, value: f64) -> Operand {
    Operand::Scalar(Scalar::known(ty.nearest(value)))
}

impl Builtin<'_, '_, '_> {
    /// These arguments are not those of an overload that is known.
    pub fn unknown_form(&self) -> Halt {
        unmodelled(format!("This form of `{}`", self.name))
    }

    pub fn expect(&self, counts: &[usize]) -> Result<(), Halt> {
        if counts.contains(&self.arguments.len()) { Ok(()) } else { Err(self.unknown_form()) }
    }

    pub fn is_pointer(&self, position: usize) -> bool {
        matches!(self.arguments.get(position), Some(Argument::Pointer(..)))
    }

    pub fn pointer(&self, position: usize) -> Result<u64, Halt> {
        self.arguments
            .get(position)
            .and_then(|argument| argument.address())
            .ok_or_else(|| self.unknown_form())
    }

    /// The type that an argument points to.
    pub fn pointee(&self, position: usize) -> Result<ElementType, Halt> {
        match self.arguments.get(position) {
            Some(Argument::Pointer(_, Some(ty))) => Ok(*ty),
            _ => Err(self.unknown_form()),
        }
    }

    /// A count, a size or a stride. The vendor's parameters have 32 bits, so one that has wrapped is negative.
    pub fn int(&self, position: usize) -> Result<i64, Halt> {
        match self.arguments.get(position) {
            Some(&Argument::Int(value, _)) => Ok((value as i32).into()),
            Some(&Argument::Float(value, _)) => Ok((value as i32).into()),
            _ => Err(self.unknown_form()),
        }
    }

    /// Those from a position on.
    pub fn ints<const N: usize>(&self, first: usize) -> Result<[i64; N], Halt> {
        let mut values = [0; N];
        for (value, position) in values.iter_mut().zip(first..) {
            *value = self.int(position)?;
        }
        Ok(values)
    }

    /// A number, converted as C++ does.
    pub fn scalar(&self, position: usize, ty: ElementType) -> Result<Scalar, Halt> {
        Ok(Scalar::known(match self.arguments.get(position) {
            Some(&Argument::Int(value, _)) if ty.format().is_none() => ty.wrapped(value),
            Some(&Argument::Int(value, _)) => ty.nearest(value as f64),
            Some(&Argument::Float(value, _)) => ty.nearest(value),
            _ => return Err(self.unknown_form()),
        }))
    }

    /// Elements that must be in one of these memories. A local variable is taken anywhere.
    pub fn view_in(
        &mut self,
        memories: &[Memory],
        position: usize,
        ty: ElementType,
        axes: &[ViewAxis],
    ) -> Result<View, Halt> {
        let view = self.on.view(self.pointer(position)?, ty, axes)?;
        let buffer = &view.buffer;
        if !memories.contains(&buffer.memory) && buffer.index.is_some() {
            let (name, found) = (&buffer.name, buffer.memory);
            return Err(Halt::Illegal(format!(
                "argument {} of `{}` must be in {}, but `{name}` is in {found}",
                position + 1,
                self.name,
                memories[0]
            )));
        }
        Ok(view)
    }

    pub fn strided(
        &mut self,
        position: usize,
        ty: ElementType,
        axes: &[ViewAxis],
    ) -> Result<View, Halt> {
        self.view_in(&[Memory::Nram], position, ty, axes)
    }

    /// Contiguous elements of NRAM.
    pub fn vector(&mut self, position: usize, ty: ElementType, len: i64) -> Result<View, Halt> {
        self.strided(position, ty, &[(len, 1)])
    }

    /// A scalar, or a vector of `period` elements that is repeated to make `len`.
    pub fn operand(
        &mut self,
        position: usize,
        ty: ElementType,
        len: i64,
        period: i64,
    ) -> Result<Operand, Halt> {
        if !self.is_pointer(position) {
            return Ok(Operand::Scalar(self.scalar(position, ty)?));
        } else if period == len || period <= 0 {
            return Ok(Operand::View(self.vector(position, ty, period)?));
        } else if len % period != 0 {
            return Err(Halt::Illegal(format!(
                "`{}` has {len} elements, which is no multiple of its {period} that repeat",
                self.name
            )));
        }
        Ok(Operand::View(self.strided(position, ty, &[(len / period, 0), (period, 1)])?))
    }

    pub fn routine(&self, overlap: Overlap, operations: Vec<Operation>) -> Routine {
        Routine { overlap, ..Routine::new(self.name, operations) }
    }

    /// Dispatches operations to the compute stream, as one instruction.
    pub fn compute(&mut self, overlap: Overlap, operations: Vec<Operation>) -> Done {
        Ok(self.on.compute(self.routine(overlap, operations))?)
    }
}
