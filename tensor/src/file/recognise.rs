//! Decides what a file holds from its argument and its bytes.
//!
//! A raw dump can begin with any bytes, so one whose named type and shape match its size is
//! taken at its word. Otherwise a signature outranks the extension.

use std::io::{Read, Seek, SeekFrom};

use super::argument::{Argument, Extension};
use super::error::Cause;
use super::{npy_header, npz, pickle, raw, safetensors};

const HEAD_BYTES: u64 = 512;

#[derive(Clone, Copy)]
pub(super) enum Contents {
    Npy,
    Npz,
    Safetensors,
    Text,
    Raw,
}

/// Leaves `file` at its start.
pub(super) fn recognise(
    file: &mut (impl Read + Seek),
    length: u64,
    argument: &Argument,
) -> Result<Contents, Cause> {
    let fits_named_shape = raw::size_named_by(argument) == Some(length);
    if fits_named_shape && raw::is_named_by(argument) {
        return Ok(Contents::Raw);
    }
    if length == 0 {
        let is_empty_table = fits_named_shape && matches!(argument.extension, Extension::Text(_));
        return if is_empty_table { Ok(Contents::Text) } else { Err(Cause::Empty) };
    }

    let (mut head, mut last) = (Vec::new(), [0]);
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    file.seek(SeekFrom::Start(length - 1))?;
    file.read_exact(&mut last)?;
    file.rewind()?;

    if head.starts_with(npy_header::MAGIC) {
        return Ok(Contents::Npy);
    }
    if npz::has_signature(&head) {
        return Ok(Contents::Npz);
    }
    if safetensors::has_signature(&head, length) {
        return Ok(Contents::Safetensors);
    }
    if head.starts_with(b"version https://git-lfs.github.com/spec/") {
        return Err(Cause::LfsPointer);
    }
    if pickle::is_certain(&head, last[0], length) {
        return Err(pickle::refusal(&argument.path, &head));
    }
    if let Some(foreign) = foreign_format(&head) {
        return Err(foreign);
    }
    by_extension(&head, length, argument)
}

/// For a file with no signature that is beyond doubt.
fn by_extension(head: &[u8], length: u64, argument: &Argument) -> Result<Contents, Cause> {
    let could_be_raw = match (argument.dtype, &argument.shape) {
        (Some(dtype), None) if argument.extension == Extension::Raw => {
            length.is_multiple_of(dtype.size() as u64) && !looks_like_numeric_text(head)
        }
        _ => raw::size_named_by(argument) == Some(length),
    };
    match argument.extension {
        Extension::Text(_) if !pickle::is_possible(head) => Ok(Contents::Text),
        Extension::Text(_) => Err(pickle::refusal(&argument.path, head)),
        _ if could_be_raw => Ok(Contents::Raw),
        Extension::Safetensors if head.get(8) == Some(&b'{') => Ok(Contents::Safetensors),
        _ if looks_like_numeric_text(head) => Err(Cause::MisnamedText),
        _ if raw::is_named_by(argument)
            && (argument.dtype.is_some() || argument.name.is_some()) =>
        {
            Ok(Contents::Raw)
        }
        Extension::Pickle => Err(pickle::refusal(&argument.path, head)),
        _ if pickle::is_possible(head) => Err(pickle::refusal(&argument.path, head)),
        Extension::Raw => Err(Cause::RawNeedsType),
        Extension::Npy if npy_header::MAGIC.starts_with(head) => Err(Cause::Truncated),
        _ => Err(Cause::Unrecognised),
    }
}

/// Only signatures too long for a raw dump to begin with by chance.
fn foreign_format(head: &[u8]) -> Option<Cause> {
    let (what, remedy) = match head {
        [0x89, b'H', b'D', b'F', b'\r', b'\n', ..] => ("an HDF5 file", "save the array as .npy"),
        [0x1f, 0x8b, 8, 0 | 8, ..] => ("a gzip file", "unpack it first"),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, ..] => ("an Office document", "save it as CSV"),
        _ => return None,
    };
    Some(Cause::Foreign { what, remedy })
}

/// A few bytes are easily printable by chance, so a short file must hold nothing but numbers.
fn looks_like_numeric_text(head: &[u8]) -> bool {
    let is_separator = |byte: &u8| b",; \t\r\n".contains(byte);
    let is_printable = |byte: &u8| byte.is_ascii_graphic() || is_separator(byte);
    let is_numeric = |byte: &u8| b"0123456789+-.eEinfa".contains(byte) || is_separator(byte);
    let is_long_and_printable = head.len() >= 32 && head.iter().all(is_printable);
    head.iter().any(u8::is_ascii_digit)
        && head.iter().any(is_separator)
        && (is_long_and_printable || (head.contains(&b'\n') && head.iter().all(is_numeric)))
}
