//! NumPy's `.npy` format, as a file or as a member of an `.npz`. The data must fill the rest of
//! the stream exactly.

use std::io::{self, Read, Write};

use super::argument::Argument;
use super::error::{Cause, quote};
use super::npy_header::Header;
use super::payload::{self, Length, Payload, Stored};
use super::pickle;
use crate::{DType, Tensor};

pub(super) fn read(
    file: &mut dyn Read,
    bytes: u64,
    length: Length,
    argument: &Argument,
) -> Result<Tensor, Cause> {
    let (header, following) = Header::read(file, bytes)?;
    let code = header.descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(&header.descr);
    if code.starts_with('O') {
        return Err(pickle::object_array_refusal(&argument.path, argument.name.as_deref()));
    }
    let payload = Payload {
        stored: stored_type(code)?,
        shape: header.shape,
        big_endian: header.descr.starts_with('>'),
        column_major: header.fortran_order,
        length,
    };
    payload::check_length(payload.bytes()?, following)?;
    payload.read(file, argument)
}

pub(super) fn write(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    let descr = match tensor.dtype() {
        DType::F16 => "<f2",
        DType::BF16 => "<V2",
        DType::F32 => "<f4",
        DType::F64 => "<f8",
        DType::I8 => "|i1",
        DType::I32 => "<i4",
        DType::I64 => "<i8",
    };
    let header = Header { descr: descr.into(), fortran_order: false, shape: tensor.shape().into() };
    out.write_all(&header.to_bytes())?;
    payload::write(out, tensor)
}

/// `code` is NumPy's, without its byte order.
fn stored_type(code: &str) -> Result<Stored, Cause> {
    let unsupported = match code {
        "f2" => return Ok(Stored::Native(DType::F16)),
        "f4" => return Ok(Stored::Native(DType::F32)),
        "f8" => return Ok(Stored::Native(DType::F64)),
        "i1" => return Ok(Stored::Native(DType::I8)),
        "i2" => return Ok(Stored::I16),
        "i4" => return Ok(Stored::Native(DType::I32)),
        "i8" => return Ok(Stored::Native(DType::I64)),
        "u1" => return Ok(Stored::U8),
        "u2" => return Ok(Stored::U16),
        "u4" => return Ok(Stored::U32),
        "u8" => return Ok(Stored::U64),
        "V2" => return Ok(Stored::Void16),
        "b1" | "?" => "bool",
        "f1" | "V1" => "float8 or another type of one opaque byte",
        "f12" | "f16" => "long double (float128)",
        _ if code.starts_with('c') => "complex",
        _ if code.starts_with(['S', 'U']) => "strings",
        _ if code.starts_with(['M', 'm']) => "dates or times",
        _ => return Err(Cause::ElementType(format!("of NumPy type {}", quote(code)))),
    };
    Err(Cause::ElementType(unsupported.into()))
}
