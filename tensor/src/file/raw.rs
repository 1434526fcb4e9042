//! Raw dumps: little-endian elements in row-major order, and nothing else.

use std::io::Read;

use super::argument::{Argument, Extension};
use super::error::Cause;
use super::payload::{Payload, Stored};
use crate::Tensor;

pub(super) fn is_named_by(argument: &Argument) -> bool {
    match argument.extension {
        Extension::Raw => true,
        Extension::Unknown => argument.dtype.is_some() && argument.shape.is_some(),
        _ => false,
    }
}

/// The size of a dump of the named type and shape, if both are named.
pub(super) fn size_named_by(argument: &Argument) -> Option<u64> {
    Payload::plain(Stored::Native(argument.dtype?), argument.shape.clone()?).bytes().ok()
}

pub(super) fn read(file: &mut dyn Read, length: u64, argument: &Argument) -> Result<Tensor, Cause> {
    let dtype = argument.dtype.ok_or(Cause::RawNeedsType)?;
    let size = dtype.size() as u64;
    let shape = match &argument.shape {
        Some(shape) => shape.clone(),
        None if length.is_multiple_of(size) => {
            vec![usize::try_from(length / size).map_err(|_| Cause::OutOfMemory)?]
        }
        None => return Err(Cause::RawRemainder { present: length, dtype }),
    };
    let payload = Payload::plain(Stored::Native(dtype), shape);
    let needed = payload.bytes()?;
    if needed != length {
        return Err(Cause::RawSize { present: length, needed, dtype, shape: payload.shape });
    }
    payload.read(file, argument)
}
