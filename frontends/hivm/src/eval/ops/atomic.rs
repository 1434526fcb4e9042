//! Atomic stores, and the bits of the control register that make every store of a core one.

use tileproof_device::program::{Atomic, ElementType, Function};
use tileproof_tensor::Format;

use super::{Flow, Step};
use crate::eval::spelling::element_type;
use crate::ir::Attribute;

/// Bits 6 to 8 of the control register give the type, and 0 turns atomics off.
const TYPE_BITS: i64 = 6;
/// Bits 9 and 10 give the kind.
const KIND_BITS: i64 = 9;
const TYPES: [ElementType; 6] = [
    ElementType::Float(Format::F32),
    ElementType::Float(Format::F16),
    ElementType::Int { width: 16, is_unsigned: false },
    ElementType::Int { width: 32, is_unsigned: false },
    ElementType::BYTE,
    ElementType::Float(Format::BF16),
];
const KINDS: [(&str, Function); 3] =
    [("add", Function::Add), ("max", Function::Max), ("min", Function::Min)];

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
    /// Its position in [`KINDS`].
    fn atomic_kind(&self, attribute: &str) -> Flow<Option<usize>> {
        let Some(name) = self.op.case(attribute).filter(|&name| name != "none") else {
            return Ok(None);
        };
        let kind = KINDS.iter().position(|&(known, _)| known == name);
        kind.map(Some).ok_or_else(|| self.unsupported(&format!("with the atomic `{name}`")))
    }

    /// It holds for the core's later stores to GM. The compiler spells it as `set_ctrl` in the end.
    pub(super) fn set_atomic(&mut self) -> Flow {
        let Some(kind) = self.atomic_kind("kind")? else {
            self.core.control.turn_off();
            return Ok(());
        };
        let Some(Attribute::Type(ty)) = self.op.attr("type") else { return Err(self.mismatch()) };
        let ty = self.fitting(TYPES.iter().position(|&known| Some(known) == element_type(ty)))?;
        self.core.control.set_field(TYPE_BITS, 3, 1 + ty);
        self.core.control.set_field(KIND_BITS, 2, kind);
        Ok(())
    }

    pub(super) fn set_ctrl(&mut self) -> Flow {
        match self.op.int("idx") {
            Some(bit @ TYPE_BITS..=10) => {
                self.core.control.set_field(bit, 1, self.op.flag("enable").into());
                Ok(())
            }
            _ => Err(self.unsupported("of a bit that does not concern atomics")),
        }
    }

    /// How this op stores elements of this type to GM: as it says itself, or else as the register does.
    pub(super) fn atomic(&mut self, ty: ElementType) -> Flow<Option<Atomic>> {
        if let Some(kind) = self.atomic_kind("atomic_kind")? {
            // The library sets the register for this store, and clears it afterwards.
            self.core.control.turn_off();
            return Ok(Some(Atomic { function: Some(KINDS[kind].1), ty }));
        }
        let control = self.core.control;
        let Some(code) = control.field(TYPE_BITS, 3).checked_sub(1) else { return Ok(None) };
        match KINDS.get(control.field(KIND_BITS, 2)) {
            Some(&(_, function)) if TYPES.get(code) == Some(&ty) => {
                Ok(Some(Atomic { function: Some(function), ty }))
            }
            _ => {
                Err(self
                    .unsupported("while the control register asks for an atomic of another type"))
            }
        }
    }
}

/// Whether the device has atomics of this type.
pub fn is_in_hardware(ty: ElementType) -> bool {
    TYPES.contains(&ty)
}
