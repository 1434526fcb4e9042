//! A buffer's contents, on their way to the caller.

use tileproof_tensor::{DType, Tensor, bf16, f16, zeroed};
use zerocopy::IntoBytes;

use super::Elements;
use crate::program::ElementType;

/// The bytes of a buffer, held as the elements of the tensor that they will be.
pub struct Output {
    ty: ElementType,
    /// How many elements it has.
    len: usize,
    values: Values,
}

enum Values {
    F16(Vec<f16>),
    BF16(Vec<bf16>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    I8(Vec<i8>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    /// Of a type that no tensor has.
    Raw(Vec<u8>),
}

impl Output {
    /// Zeros. `None` if the host has no room.
    pub(super) fn new(ty: ElementType, bytes: usize) -> Option<Self> {
        let len = bytes * 8 / ty.width() as usize;
        let values = match ty.dtype() {
            dtype if ElementType::from(dtype) != ty => Values::Raw(zeroed(bytes)?),
            DType::F16 => Values::F16(zeroed(len)?),
            DType::BF16 => Values::BF16(zeroed(len)?),
            DType::F32 => Values::F32(zeroed(len)?),
            DType::F64 => Values::F64(zeroed(len)?),
            DType::I8 => Values::I8(zeroed(len)?),
            DType::I32 => Values::I32(zeroed(len)?),
            _ => Values::I64(zeroed(len)?),
        };
        Some(Self { ty, len, values })
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        match &mut self.values {
            Values::F16(values) => values.as_mut_bytes(),
            Values::BF16(values) => values.as_mut_bytes(),
            Values::F32(values) => values.as_mut_bytes(),
            Values::F64(values) => values.as_mut_bytes(),
            Values::I8(values) => values.as_mut_bytes(),
            Values::I32(values) => values.as_mut_bytes(),
            Values::I64(values) => values.as_mut_bytes(),
            Values::Raw(bytes) => bytes,
        }
    }

    /// Flat, in the narrowest type that holds every element.
    pub fn into_tensor(self) -> Tensor {
        match self.values {
            Values::F16(values) => values.into(),
            Values::BF16(values) => values.into(),
            Values::F32(values) => values.into(),
            Values::F64(values) => values.into(),
            Values::I8(values) => values.into(),
            Values::I32(values) => values.into(),
            Values::I64(values) => values.into(),
            Values::Raw(bytes) if self.ty.width() == 1 => {
                self.ty.tensor((0..self.len).map(|bit| u64::from(bytes[bit / 8] >> (bit % 8) & 1)))
            }
            Values::Raw(bytes) => {
                let elements = Elements::known(self.ty, bytes);
                self.ty.tensor(elements.iter(self.len).map(|element| element.bits))
            }
        }
    }
}
