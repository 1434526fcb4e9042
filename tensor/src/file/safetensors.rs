//! The `.safetensors` format: a length, a JSON header, and the tensors back to back. Every offset
//! is checked against the file's length, and then only the chosen tensor is read.

use std::cmp::Reverse;
use std::fmt;
use std::io::{self, Read, Seek, SeekFrom, Write};

use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::archive::{DEFAULT_NAME, check_distinct};
use super::argument::Argument;
use super::error::{Cause, cut};
use super::payload::{self, Payload, Stored};
use crate::{DType, Tensor};

/// The header's key for free text, which no tensor can have as its name.
pub(super) const METADATA_KEY: &str = "__metadata__";

/// Room for about 100,000 tensors. Parsed JSON takes many times its size.
const MAX_HEADER_BYTES: u64 = 16 << 20;

const LENGTH_BYTES: u64 = 8;

/// The format has no magic number, but few other files open with a length and a JSON key.
pub(super) fn has_signature(head: &[u8], length: u64) -> bool {
    head.split_first_chunk().is_some_and(|(&size, json)| {
        let first_token = json.strip_prefix(b"{").and_then(|rest| rest.trim_ascii().first());
        (2..length).contains(&u64::from_le_bytes(size)) && matches!(first_token, Some(b'"' | b'}'))
    })
}

pub(super) struct Safetensors<R> {
    file: R,
    /// Its tensors tile the file from `data_start` to the end, each with the size of its shape.
    header: Metadata,
    data_start: u64,
}

impl<R: Read + Seek> Safetensors<R> {
    pub(super) fn open(mut file: R, length: u64) -> Result<Self, Cause> {
        let mut size = [0; LENGTH_BYTES as usize];
        file.read_exact(&mut size)?;
        let size = u64::from_le_bytes(size);
        if size > MAX_HEADER_BYTES {
            return Err(Cause::LongHeader { claimed: size, limit: MAX_HEADER_BYTES });
        }
        let data_start = LENGTH_BYTES + size;
        let following = length.checked_sub(data_start).ok_or(Cause::Truncated)?;
        let mut json = vec![0; size as usize];
        file.read_exact(&mut json)?;
        let damaged = |error: serde_json::Error| Cause::Damaged {
            part: "safetensors header",
            detail: cut(&error.to_string(), 160),
        };
        let keys = serde_json::Deserializer::from_slice(&json).deserialize_map(Keys);
        check_distinct(keys.map_err(damaged)?.iter().map(String::as_str))?;
        let header: Metadata = serde_json::from_slice(&json).map_err(damaged)?;
        payload::check_length(header.data_len() as u64, following)?;
        Ok(Self { file, header, data_start })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    /// `argument` must name one of [`Self::names`].
    pub(super) fn read(&mut self, argument: &Argument) -> Result<Tensor, Cause> {
        let info = argument.name.as_ref().and_then(|name| self.header.info(name));
        let info = info.ok_or(Cause::NoTensors)?.clone();
        let payload = Payload::plain(stored_type(info.dtype)?, info.shape);
        payload.read(&mut self.bytes_at(info.data_offsets)?, argument)
    }

    fn bytes_at(&mut self, (start, end): (usize, usize)) -> io::Result<io::Take<&mut R>> {
        self.file.seek(SeekFrom::Start(self.data_start + start as u64))?;
        Ok(self.file.by_ref().take((end - start) as u64))
    }
}

/// Lists every key of a JSON object. A map would keep only the last of two that are alike.
struct Keys;

impl<'de> Visitor<'de> for Keys {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Vec<String>, A::Error> {
        let mut keys = Vec::new();
        while let Some((key, IgnoredAny)) = entries.next_entry()? {
            keys.push(key);
        }
        Ok(keys)
    }
}

/// Writes `tensor` along with the metadata and every other tensor of `existing`.
pub(super) fn write<R: Read + Seek>(
    out: &mut dyn Write,
    name: Option<&str>,
    tensor: &Tensor,
    mut existing: Option<Safetensors<R>>,
) -> io::Result<()> {
    let name = name.unwrap_or(DEFAULT_NAME);
    let mut tensors = existing.as_ref().map(|old| old.header.tensors()).unwrap_or_default();
    let added = TensorInfo {
        dtype: file_type(tensor.dtype()),
        shape: tensor.shape().to_vec(),
        data_offsets: (0, tensor.as_bytes().len()),
    };
    tensors.insert(name.to_owned(), &added);
    let mut tensors: Vec<_> = tensors.into_iter().map(|(key, info)| (key, info.clone())).collect();
    // The widest elements go first, so that every tensor is aligned with no padding.
    tensors.sort_by_cached_key(|(key, info)| (Reverse(info.dtype.bitsize()), key.clone()));

    let free_text = existing.as_ref().and_then(|old| old.header.metadata().clone());
    let header = Metadata::new(free_text, laid_end_to_end(&tensors)).map_err(io::Error::other)?;
    let mut json = serde_json::to_vec(&header)?;
    json.resize(json.len().next_multiple_of(LENGTH_BYTES as usize), b' ');
    out.write_all(&(json.len() as u64).to_le_bytes())?;
    out.write_all(&json)?;

    for (key, info) in &tensors {
        match &mut existing {
            Some(old) if key != name => {
                let mut bytes = old.bytes_at(info.data_offsets)?;
                io::copy(&mut bytes, out)?;
                if bytes.limit() != 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
            _ => payload::write(out, tensor)?,
        }
    }
    Ok(())
}

fn laid_end_to_end(tensors: &[(String, TensorInfo)]) -> Vec<(String, TensorInfo)> {
    let mut placed = tensors.to_vec();
    let mut next = 0;
    for (_, TensorInfo { data_offsets: (start, end), .. }) in &mut placed {
        (*start, *end) = (next, next + (*end - *start));
        next = *end;
    }
    placed
}

fn stored_type(dtype: Dtype) -> Result<Stored, Cause> {
    Ok(match dtype {
        Dtype::F16 => Stored::Native(DType::F16),
        Dtype::BF16 => Stored::Native(DType::BF16),
        Dtype::F32 => Stored::Native(DType::F32),
        Dtype::F64 => Stored::Native(DType::F64),
        Dtype::I8 => Stored::Native(DType::I8),
        Dtype::I16 => Stored::I16,
        Dtype::I32 => Stored::Native(DType::I32),
        Dtype::I64 => Stored::Native(DType::I64),
        Dtype::U8 => Stored::U8,
        Dtype::U16 => Stored::U16,
        Dtype::U32 => Stored::U32,
        Dtype::U64 => Stored::U64,
        Dtype::BOOL => return Err(Cause::ElementType("bool".into())),
        Dtype::C64 => return Err(Cause::ElementType("complex".into())),
        _ if dtype.bitsize() == 8 => return Err(Cause::ElementType(format!("float8 ({dtype})"))),
        _ => return Err(Cause::ElementType(dtype.to_string())),
    })
}

fn file_type(dtype: DType) -> Dtype {
    match dtype {
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
        DType::I8 => Dtype::I8,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
    }
}
