//! A tensor argument to read from. The result has the type and shape that the argument names.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use super::argument::{Argument, Disk, Extension};
use super::error::{Cause, FileError};
use super::recognise::{Contents, recognise};
use super::{archive, npy, npz, payload, raw, safetensors, text};
use crate::{DType, Tensor};

/// Where to read a tensor: `x.npy`, `x.npz:NAME`, `x.csv:f16`, `x.bin:i8:1024x1024` and so on.
/// It displays as it was typed.
#[derive(Clone, Debug)]
pub struct Source {
    typed: OsString,
    argument: Argument,
}

impl Source {
    /// Splits an argument into its path, name, type and shape. The file need not exist yet.
    pub fn parse(argument: impl AsRef<OsStr>) -> Result<Self, FileError> {
        let typed = argument.as_ref();
        let argument =
            Argument::parse(typed, Disk::Consult).map_err(|cause| FileError::new(typed, cause))?;
        Ok(Self { typed: typed.to_owned(), argument })
    }

    /// The file, without the name, type or shape.
    pub fn path(&self) -> &Path {
        &self.argument.path
    }

    /// Whether the extension is that of text, which records no type.
    #[doc(hidden)]
    pub fn is_text(&self) -> bool {
        matches!(self.argument.extension, Extension::Text(_))
    }

    /// Whether the argument is that of a raw dump, which records neither type nor shape.
    #[doc(hidden)]
    pub fn is_raw(&self) -> bool {
        raw::is_named_by(&self.argument)
    }

    /// The type named in the argument. If an archive turns out to hold a tensor whose own name
    /// ends that way, such as `half`, that tensor is read unconverted.
    pub fn dtype(&self) -> Option<DType> {
        self.argument.dtype
    }

    /// The shape named in the argument.
    pub fn shape(&self) -> Option<&[usize]> {
        self.argument.shape.as_deref()
    }

    /// As if the argument had named this type.
    #[must_use]
    pub fn with_dtype(mut self, dtype: DType) -> Self {
        self.argument.dtype = Some(dtype);
        self.argument.literal.dtype = Some(dtype);
        self
    }

    /// As if the argument had named this shape. A file that records its shape must agree.
    #[must_use]
    pub fn with_shape(mut self, shape: &[usize]) -> Self {
        self.argument.shape = Some(shape.to_vec());
        self.argument.literal.shape = Some(shape.to_vec());
        self
    }

    /// Reads the tensor.
    pub fn read(&self) -> Result<Tensor, FileError> {
        read_path(&self.argument).map_err(|cause| FileError::new(&self.typed, cause))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.typed.display().fmt(f)
    }
}

/// Reads `bytes` as the contents of the file that `argument` names, without touching the disk.
#[doc(hidden)]
pub fn decode(argument: &str, bytes: &[u8]) -> Result<Tensor, FileError> {
    Argument::parse(argument.as_ref(), Disk::Ignore)
        .and_then(|parsed| read_contents(Cursor::new(bytes), bytes.len() as u64, &parsed))
        .map_err(|cause| FileError::new(argument, cause))
}

fn read_path(argument: &Argument) -> Result<Tensor, Cause> {
    let kind = argument.path.metadata()?.file_type();
    if kind.is_dir() {
        return Err(Cause::Folder);
    }
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&kind) {
        // A pipe has no length to check a header against until it has ended.
        let bytes = std::fs::read(&argument.path)?;
        return read_contents(Cursor::new(&bytes[..]), bytes.len() as u64, argument);
    }
    if !kind.is_file() {
        return Err(Cause::Device);
    }
    let file = File::open(&argument.path)?;
    let length = file.metadata()?.len();
    read_contents(BufReader::new(file), length, argument)
}

fn read_contents(
    mut file: impl Read + Seek,
    length: u64,
    argument: &Argument,
) -> Result<Tensor, Cause> {
    if let Some(shape) = &argument.shape {
        payload::count_elements(shape)?;
    }
    let contents = recognise(&mut file, length, argument)?;
    if !matches!(contents, Contents::Npz | Contents::Safetensors) {
        argument.refuse_name()?;
    }
    match contents {
        Contents::Npy => npy::read(&mut file, length, payload::Length::Real, argument),
        Contents::Npz => {
            let mut npz = npz::Npz::open(file, length, &argument.path)?;
            let chosen = archive::choose(&npz.names(), argument)?;
            npz.read(&chosen)
        }
        Contents::Safetensors => {
            let mut safetensors = safetensors::Safetensors::open(file, length)?;
            let chosen = archive::choose(&safetensors.names(), argument)?;
            safetensors.read(&chosen)
        }
        Contents::Text => text::read(&mut file, argument.dtype, argument.shape.as_deref()),
        Contents::Raw => raw::read(&mut file, length, argument),
    }
}
