//! Integer and float types, and floats with exact bits.

use tileproof_tensor::{Format, bf16, f16};

/// How an integer type reads its top bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// `i32`: each op decides.
    Signless,
    /// `si32`.
    Signed,
    /// `ui32`.
    Unsigned,
}

/// An integer type of 1 to 64 bits. Wider ones are opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntegerType {
    /// Its bits.
    pub width: u32,
    /// How it reads its top bit.
    pub signedness: Signedness,
}

impl IntegerType {
    /// The low bits of `value`, sign-extended. Unsigned types and `i1` are zero-extended.
    pub fn wrap(self, value: i64) -> i64 {
        let spare = 64 - self.width.clamp(1, 64);
        match (self.signedness, self.width) {
            (Signedness::Unsigned, _) | (Signedness::Signless, 1) => {
                ((value as u64) << spare >> spare) as i64
            }
            _ => value << spare >> spare,
        }
    }
}

/// A float type. Rarer ones, such as the 8-bit types, are opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatType {
    /// IEEE 754 binary16.
    F16,
    /// bfloat16.
    BF16,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
}

impl FloatType {
    /// Its number format.
    pub fn format(self) -> Format {
        match self {
            Self::F16 => Format::F16,
            Self::BF16 => Format::BF16,
            Self::F32 => Format::F32,
            Self::F64 => Format::F64,
        }
    }

    /// Its bits.
    pub fn width(self) -> u32 {
        self.format().dtype().size() as u32 * 8
    }
}

/// A float constant. Two are equal when their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float {
    /// Its type.
    pub ty: FloatType,
    /// Its bit pattern in that type, zero-extended.
    pub bits: u64,
}

impl Float {
    /// The float nearest to `value`. MLIR also reads every decimal through an `f64`.
    pub fn nearest(ty: FloatType, value: f64) -> Self {
        Self { ty, bits: ty.format().bits(ty.format().round(value)) }
    }

    /// Its exact value.
    pub fn value(self) -> f64 {
        match self.ty {
            FloatType::F16 => f16::from_bits(self.bits as u16).to_f64(),
            FloatType::BF16 => bf16::from_bits(self.bits as u16).to_f64(),
            FloatType::F32 => f32::from_bits(self.bits as u32).into(),
            FloatType::F64 => f64::from_bits(self.bits),
        }
    }
}
