//! Atomic stores, and the bits of the control register that make every store of a core one.

use super::{Flow, Step};
use crate::eval::formula::Formula;
use crate::eval::number::Elem;
use crate::ir::{Attribute, FloatType};

/// Bits 6 to 8 of the control register give the type, and 0 turns atomics off.
const TYPE_BITS: i64 = 6;
/// Bits 9 and 10 give the kind.
const KIND_BITS: i64 = 9;
const TYPES: [Elem; 6] = [
    Elem::Float(FloatType::F32),
    Elem::Float(FloatType::F16),
    Elem::Int { width: 16, is_unsigned: false },
    Elem::Int { width: 32, is_unsigned: false },
    Elem::BYTE,
    Elem::Float(FloatType::BF16),
];
const KINDS: [Combine; 3] = [Combine::Add, Combine::Max, Combine::Min];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Add,
    Max,
    Min,
    /// One that Triton asks for, and the compiler builds from a lock.
    Locked,
}

/// How a store combines its values with those that are there.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub combine: Combine,
    pub elem: Elem,
}

impl Atomic {
    /// Equal for two that need no order between them.
    pub fn code(self) -> u32 {
        let of_type =
            self.elem.format().map_or(self.elem.width() << 4, |format| 1 + format.dtype() as u32);
        of_type << 2 | self.combine as u32
    }

    pub fn accumulates(self) -> bool {
        self.combine == Combine::Add
    }

    pub fn formula(self) -> Formula {
        match self.combine {
            Combine::Add => Formula::Add,
            Combine::Max => Formula::MAX,
            Combine::Min => Formula::MIN,
            Combine::Locked => Formula::Copy,
        }
    }
}

/// Those bits of a core's control register that concern atomics.
#[derive(Clone, Copy, Default)]
pub struct Control(u16);

impl Control {
    fn field(self, first: i64, bits: u32) -> usize {
        usize::from(self.0 >> first) % (1 << bits)
    }

    fn set_field(&mut self, first: i64, bits: u32, value: usize) {
        let mask = ((1 << bits) - 1) << first;
        self.0 = self.0 & !mask | (value as u16) << first;
    }

    pub fn turn_off(&mut self) {
        self.set_field(TYPE_BITS, 3, 0);
    }
}

impl Step<'_, '_> {
    fn combine(&self, kind: Option<&str>) -> Flow<Option<Combine>> {
        match kind {
            None | Some("none") => Ok(None),
            Some("add") => Ok(Some(Combine::Add)),
            Some("max") => Ok(Some(Combine::Max)),
            Some("min") => Ok(Some(Combine::Min)),
            Some(other) => Err(self.unsupported(&format!("with the atomic `{other}`"))),
        }
    }

    /// It holds for the core's later stores to GM. The compiler spells it as `set_ctrl` in the end.
    pub(super) fn set_atomic(&mut self) -> Flow {
        let Some(combine) = self.combine(self.op.case("kind"))? else {
            self.core.sync.control.turn_off();
            return Ok(());
        };
        let Some(Attribute::Type(ty)) = self.op.attr("type") else { return Err(self.mismatch()) };
        let ty = self.fitting(TYPES.iter().position(|&known| Some(known) == Elem::of(ty)))?;
        self.core.sync.control.set_field(TYPE_BITS, 3, 1 + ty);
        self.core.sync.control.set_field(KIND_BITS, 2, combine as usize);
        Ok(())
    }

    pub(super) fn set_ctrl(&mut self) -> Flow {
        match self.op.int("idx") {
            Some(bit @ TYPE_BITS..=10) => {
                self.core.sync.control.set_field(bit, 1, self.op.flag("enable").into());
                Ok(())
            }
            _ => Err(self.unsupported("of a bit that does not concern atomics")),
        }
    }

    /// How this op stores elements of this type to GM: as it says itself, or else as the register does.
    pub(super) fn atomic(&mut self, elem: Elem) -> Flow<Option<Atomic>> {
        if let Some(combine) = self.combine(self.op.case("atomic_kind"))? {
            // The library sets the register for this store, and clears it afterwards.
            self.core.sync.control.turn_off();
            return Ok(Some(Atomic { combine, elem }));
        }
        let control = self.core.sync.control;
        let Some(ty) = control.field(TYPE_BITS, 3).checked_sub(1) else { return Ok(None) };
        match KINDS.get(control.field(KIND_BITS, 2)) {
            Some(&combine) if TYPES.get(ty) == Some(&elem) => Ok(Some(Atomic { combine, elem })),
            _ => {
                Err(self
                    .unsupported("while the control register asks for an atomic of another type"))
            }
        }
    }
}

/// Whether the device has atomics of this type.
pub fn is_in_hardware(elem: Elem) -> bool {
    TYPES.contains(&elem)
}
