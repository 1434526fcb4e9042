//! Splits `PATH[:NAME][:DTYPE[:SHAPE]]`, where both the path and the name may contain colons.
//!
//! The path ends at a known extension. Where that leaves a choice, what is on the disk decides.

use std::ffi::OsStr;
use std::path::{Path, PathBuf, is_separator};

use super::error::{Cause, quote};
use crate::DType;

/// What a file's extension says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extension {
    Npy,
    Npz,
    Safetensors,
    /// With the delimiter to write. A reader finds the delimiter in the text.
    Text(char),
    Raw,
    Pickle,
    Unknown,
}

impl Extension {
    fn of(path: &[u8]) -> Self {
        let Some(dot) = path.iter().rposition(|&byte| byte == b'.') else { return Self::Unknown };
        match path[dot + 1..].to_ascii_lowercase().as_slice() {
            b"npy" => Self::Npy,
            b"npz" => Self::Npz,
            b"safetensors" => Self::Safetensors,
            b"csv" => Self::Text(','),
            b"tsv" => Self::Text('\t'),
            b"txt" => Self::Text(' '),
            b"bin" | b"raw" | b"dat" => Self::Raw,
            b"pt" | b"pth" | b"pkl" | b"pickle" => Self::Pickle,
            _ => Self::Unknown,
        }
    }

    pub(super) fn is_archive(self) -> bool {
        matches!(self, Self::Npz | Self::Safetensors)
    }
}

/// Whether the disk may be consulted to find where the path ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Disk {
    Consult,
    Ignore,
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    pub path: PathBuf,
    pub extension: Extension,
    /// The suffix without its type and shape.
    pub name: Option<String>,
    pub dtype: Option<DType>,
    pub shape: Option<Vec<usize>>,
    pub literal: Literal,
}

/// The other reading of a suffix: all of it is a name, as for a tensor called `half`.
#[derive(Clone, Debug)]
pub(super) struct Literal {
    pub name: Option<String>,
    /// The type and the shape can then only come from the caller.
    pub dtype: Option<DType>,
    pub shape: Option<Vec<usize>>,
}

impl Argument {
    pub(super) fn parse(typed: &OsStr, disk: Disk) -> Result<Self, Cause> {
        let bytes = typed.as_encoded_bytes();
        let (path, rest) = bytes.split_at(path_length(bytes, disk));
        if path.is_empty() {
            return Err(Cause::NoPath);
        }
        let suffix = match rest.get(1..).map(str::from_utf8) {
            None => None,
            Some(Ok("") | Err(_)) => return Err(Cause::UnreadableSuffix),
            Some(Ok(suffix)) => Some(suffix.to_owned()),
        };
        let (name, dtype, shape) = split_type_and_shape(rest);
        Ok(Self {
            path: to_path(path),
            extension: Extension::of(path),
            name: name.get(1..).map(|name| String::from_utf8_lossy(name).into_owned()),
            dtype,
            shape,
            literal: Literal { name: suffix, dtype: None, shape: None },
        })
    }

    /// For formats that hold one tensor, where a name is most likely a misspelt type or shape.
    pub(super) fn refuse_name(&self) -> Result<(), Cause> {
        match (&self.name, &self.literal.name) {
            (Some(_), Some(suffix)) => Err(Cause::StraySuffix(quote(suffix))),
            _ => Ok(()),
        }
    }
}

fn path_length(bytes: &[u8], disk: Disk) -> usize {
    let on_disk = |end: usize| match disk {
        Disk::Consult => to_path(&bytes[..end]).metadata().ok(),
        Disk::Ignore => None,
    };
    let is_file = |&end: &usize| on_disk(end).is_some_and(|found| !found.is_dir());
    let is_in_a_folder_name = |end: usize| {
        let separator = bytes[end..].iter().position(|&byte| is_separator(byte.into()));
        separator.and_then(|offset| on_disk(end + offset)).is_some_and(|found| found.is_dir())
    };
    let suffix_suits_extension = |&end: &usize| {
        Extension::of(&bytes[..end]).is_archive()
            || split_type_and_shape(&bytes[end..]).0.is_empty()
    };

    let (known, unknown): (Vec<usize>, Vec<usize>) = (0..=bytes.len())
        .filter(|&end| bytes.get(end).is_none_or(|&byte| byte == b':'))
        .filter(|&end| !is_in_a_folder_name(end))
        .partition(|&end| Extension::of(&bytes[..end]) != Extension::Unknown);
    let known = || known.iter().copied();
    known()
        .find(is_file)
        .or_else(|| known().find(suffix_suits_extension))
        .or_else(|| unknown.iter().copied().rfind(is_file))
        .or_else(|| known().next())
        .unwrap_or_else(|| split_type_and_shape(bytes).0.len())
}

/// Takes `:DTYPE` or `:DTYPE:SHAPE` off the end.
fn split_type_and_shape(bytes: &[u8]) -> (&[u8], Option<DType>, Option<Vec<usize>>) {
    fn last_field<T>(bytes: &[u8], parse: fn(&str) -> Option<T>) -> Option<(&[u8], T)> {
        let colon = bytes.iter().rposition(|&byte| byte == b':')?;
        Some((&bytes[..colon], parse(str::from_utf8(&bytes[colon + 1..]).ok()?)?))
    }
    let (before_shape, shape) = last_field(bytes, parse_shape).unzip();
    match last_field(before_shape.unwrap_or(bytes), |name| name.parse().ok()) {
        Some((rest, dtype)) => (rest, Some(dtype), shape),
        None => (bytes, None, None),
    }
}

fn parse_shape(text: &str) -> Option<Vec<usize>> {
    text.split(['x', 'X', '×', ',']).map(|extent| extent.parse().ok()).collect()
}

#[cfg(unix)]
fn to_path(bytes: &[u8]) -> PathBuf {
    Path::new(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)).to_owned()
}

#[cfg(not(unix))]
fn to_path(bytes: &[u8]) -> PathBuf {
    Path::new(&*String::from_utf8_lossy(bytes)).to_owned()
}
