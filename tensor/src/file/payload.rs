//! The block of elements in a binary file. It is read straight into the tensor's own buffer, and
//! a value is changed only by an error: every conversion is exact.

use std::io::{self, Read, Write};

use half::{bf16, f16};
use zerocopy::{FromBytes, IntoBytes};

use super::argument::Argument;
use super::error::{Cause, cut};
use super::{MAX_RANK, transpose};
use crate::{DType, Element, Shape, Tensor};

/// How many elements a buffer of [`Length::Claimed`] grows by between reads.
const GROWTH_STEP: usize = 1 << 16;

/// The element type in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stored {
    Native(DType),
    /// Two opaque bytes, which is how NumPy saves the bfloat16 of `ml_dtypes`.
    Void16,
    I16,
    U8,
    U16,
    U32,
    U64,
}

impl Stored {
    fn size(self) -> usize {
        match self {
            Self::Native(dtype) => dtype.size(),
            Self::U8 => 1,
            Self::Void16 | Self::I16 | Self::U16 => 2,
            Self::U32 => 4,
            Self::U64 => 8,
        }
    }
}

/// How far a stream's length can be believed.
#[derive(Clone, Copy)]
pub(super) enum Length {
    /// That many bytes are on the disk.
    Real,
    /// A header says that they will decompress, so memory is taken only as they arrive.
    Claimed,
}

pub(super) struct Payload {
    pub stored: Stored,
    pub shape: Vec<usize>,
    pub big_endian: bool,
    pub column_major: bool,
    pub length: Length,
}

impl Payload {
    /// Little-endian, row-major and uncompressed.
    pub(super) fn plain(stored: Stored, shape: Vec<usize>) -> Self {
        Self { stored, shape, big_endian: false, column_major: false, length: Length::Real }
    }

    pub(super) fn bytes(&self) -> Result<u64, Cause> {
        let elements = count_elements(&self.shape)? as u64;
        elements.checked_mul(self.stored.size() as u64).ok_or_else(|| huge(&self.shape))
    }

    /// Reads a tensor of the type and shape that `argument` names. The caller has checked
    /// [`Self::bytes`] against the stream's length.
    pub(super) fn read(&self, file: &mut dyn Read, argument: &Argument) -> Result<Tensor, Cause> {
        if let Some(named) = argument.shape.as_ref().filter(|&named| *named != self.shape) {
            return Err(Cause::OtherShape { found: self.shape.clone(), named: named.clone() });
        }
        let stored = match (self.stored, argument.dtype) {
            (
                Stored::Void16 | Stored::I16 | Stored::U16,
                Some(bits @ (DType::F16 | DType::BF16)),
            ) => Stored::Native(bits),
            (stored, _) => stored,
        };
        let flat = match stored {
            Stored::Native(DType::F16) => self.elements::<f16>(file)?.into(),
            Stored::Native(DType::BF16) | Stored::Void16 => self.elements::<bf16>(file)?.into(),
            Stored::Native(DType::F32) => self.elements::<f32>(file)?.into(),
            Stored::Native(DType::F64) => self.elements::<f64>(file)?.into(),
            Stored::Native(DType::I8) => self.elements::<i8>(file)?.into(),
            Stored::Native(DType::I32) => self.elements::<i32>(file)?.into(),
            Stored::Native(DType::I64) => self.elements::<i64>(file)?.into(),
            Stored::I16 => widen(self.elements::<i16>(file)?, i32::from)?,
            Stored::U8 => widen(self.elements::<u8>(file)?, i32::from)?,
            Stored::U16 => widen(self.elements::<u16>(file)?, i32::from)?,
            Stored::U32 => widen(self.elements::<u32>(file)?, i64::from)?,
            Stored::U64 => {
                let values = self.elements::<i64>(file)?;
                if let Some(wrapped) = values.iter().find(|value| value.is_negative()) {
                    return Err(Cause::HugeUnsigned(wrapped.cast_unsigned()));
                }
                values.into()
            }
        };
        let tensor = flat.reshape(&self.shape).map_err(|_| huge(&self.shape))?;
        match argument.dtype {
            Some(dtype) if dtype != tensor.dtype() => convert(&tensor, stored, dtype),
            _ => Ok(tensor),
        }
    }

    /// The elements in row-major order and the host's byte order.
    fn elements<T>(&self, file: &mut dyn Read) -> Result<Vec<T>, Cause>
    where
        T: Copy + FromBytes + IntoBytes,
    {
        let count = count_elements(&self.shape)?;
        let mut values = match self.length {
            Length::Real => {
                let mut values = T::new_vec_zeroed(count).map_err(|_| Cause::OutOfMemory)?;
                file.read_exact(values.as_mut_bytes())?;
                values
            }
            Length::Claimed => read_growing(file, count)?,
        };
        if self.big_endian != cfg!(target_endian = "big") {
            values.iter_mut().for_each(|value| value.as_mut_bytes().reverse());
        }
        if self.column_major { transpose::to_row_major(values, &self.shape) } else { Ok(values) }
    }
}

/// The number of elements, if the shape is within the limits.
pub(super) fn count_elements(shape: &[usize]) -> Result<usize, Cause> {
    if shape.len() > MAX_RANK {
        return Err(Cause::Rank);
    }
    Shape(shape).elements().ok_or_else(|| huge(shape))
}

/// Checks that exactly the bytes that a header promises follow it.
pub(super) fn check_length(promised: u64, present: u64) -> Result<(), Cause> {
    match present.checked_sub(promised) {
        Some(0) => Ok(()),
        Some(extra) => Err(Cause::TrailingBytes(extra)),
        None => Err(Cause::MissingBytes { promised, present }),
    }
}

/// Writes the elements little-endian, in row-major order.
pub(super) fn write(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    if cfg!(target_endian = "little") {
        return out.write_all(tensor.as_bytes());
    }
    let elements = tensor.as_bytes().chunks_exact(tensor.dtype().size());
    elements.flat_map(|element| element.iter().rev()).try_for_each(|&byte| out.write_all(&[byte]))
}

fn huge(shape: &[usize]) -> Cause {
    Cause::HugeShape(cut(&Shape(shape).to_string(), 80))
}

/// The capacity stays within twice what has arrived, plus one step, and never passes `count`.
fn read_growing<T>(file: &mut dyn Read, count: usize) -> Result<Vec<T>, Cause>
where
    T: Copy + FromBytes + IntoBytes,
{
    let mut values = Vec::new();
    while values.len() < count {
        let (arrived, awaited) = (values.len(), count - values.len());
        let step = awaited.min(GROWTH_STEP);
        if arrived + step > values.capacity() {
            values.try_reserve_exact(arrived.clamp(step, awaited))?;
        }
        values.resize(arrived + step, T::new_zeroed());
        file.read_exact(values[arrived..].as_mut_bytes())?;
    }
    Ok(values)
}

fn widen<N, W: Element>(narrow: Vec<N>, to_wide: impl Fn(N) -> W) -> Result<Tensor, Cause> {
    let mut wide = Vec::new();
    wide.try_reserve_exact(narrow.len())?;
    wide.extend(narrow.into_iter().map(to_wide));
    Ok(wide.into())
}

fn convert(tensor: &Tensor, stored: Stored, dtype: DType) -> Result<Tensor, Cause> {
    // `to_dtype` aborts if memory runs out, so ask for the same amount first.
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(tensor.len().saturating_mul(dtype.size()))?;
    drop(std::hint::black_box(trial));

    let remedy = match (stored, dtype) {
        (Stored::Native(DType::F16), DType::BF16) => {
            "if these are bf16 bits, save them viewed as uint16"
        }
        (Stored::U8, DType::I8) => "if these are i8 bits, save them viewed as int8",
        _ => "if that type is the right one, cast the tensor to it before you save it",
    };
    let held = if matches!(stored, Stored::Native(_) | Stored::Void16) {
        tensor.dtype().name()
    } else {
        "integers"
    };
    tensor.to_dtype(dtype).map_err(|inexact| Cause::Inexact { held, inexact, remedy })
}
