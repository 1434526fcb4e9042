//! A tensor argument to write to. A write is atomic, and keeps an archive's other tensors.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use super::argument::{Argument, Disk, Extension};
use super::atomic::Transaction;
use super::error::{Cause, FileError, quote};
use super::npz::{self, Npz};
use super::safetensors::{self, Safetensors};
use super::{archive, atomic, npy, payload, text};
use crate::Tensor;

/// Well within the 16-bit length of a zip member's name.
const MAX_NAME_BYTES: usize = 4096;

/// Where to write a tensor, in the format of its extension. It displays as it was typed.
#[derive(Clone, Debug)]
pub struct Destination {
    typed: OsString,
    argument: Argument,
}

impl Destination {
    /// Splits an argument, and checks all that can be checked before there is a tensor to write.
    pub fn parse(argument: impl AsRef<OsStr>) -> Result<Self, FileError> {
        let typed = argument.as_ref();
        let checked = Argument::parse(typed, Disk::Consult).and_then(|argument| {
            if argument.path.is_dir() {
                return Err(Cause::Folder);
            }
            Writer::open(&argument, Disk::Consult)?;
            atomic::probe(&argument.path)?;
            Ok(Self { typed: typed.to_owned(), argument })
        });
        checked.map_err(|cause| FileError::new(typed, cause))
    }

    /// The file, without the name, type or shape.
    pub fn path(&self) -> &Path {
        &self.argument.path
    }

    /// Writes the tensor, which must have the type and shape that the argument names, if any.
    pub fn write(&self, tensor: &Tensor) -> Result<(), FileError> {
        let mut transaction = Transaction::default();
        self.write_in(&mut transaction, tensor)?;
        transaction.commit();
        Ok(())
    }

    /// Writes the tensor as a part of `transaction`.
    #[doc(hidden)]
    pub fn write_in(
        &self,
        transaction: &mut Transaction,
        tensor: &Tensor,
    ) -> Result<(), FileError> {
        let writer = check_agreement(&self.argument, tensor)
            .and_then(|()| Writer::open(&self.argument, Disk::Consult))
            .map_err(|cause| FileError::new(&self.typed, cause))?;
        let name = self.argument.name.as_deref();
        transaction.write(self.path(), |out| writer.write(out, name, tensor))
    }

    /// Whether a write keeps what `earlier` wrote to the same file: it adds to an archive under
    /// another name.
    #[doc(hidden)]
    pub fn keeps(&self, earlier: &Self) -> bool {
        let taken = earlier.argument.name.as_deref().unwrap_or(archive::DEFAULT_NAME);
        self.argument.extension == earlier.argument.extension
            && self.argument.name.as_deref().is_some_and(|name| name != taken)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.typed.display().fmt(f)
    }
}

/// The contents that a new file named by `argument` would get, without touching the disk.
#[doc(hidden)]
pub fn encode(argument: &str, tensor: &Tensor) -> Result<Vec<u8>, FileError> {
    let encoded = Argument::parse(argument.as_ref(), Disk::Ignore).and_then(|parsed| {
        check_agreement(&parsed, tensor)?;
        let (writer, mut bytes) = (Writer::open(&parsed, Disk::Ignore)?, Vec::new());
        writer.write(&mut bytes, parsed.name.as_deref(), tensor).map_err(Cause::Write)?;
        Ok(bytes)
    });
    encoded.map_err(|cause| FileError::new(argument, cause))
}

/// A format. For an archive it comes with the present contents, if there are any to keep.
enum Writer {
    Npy,
    Npz(Option<Npz<BufReader<File>>>),
    Safetensors(Option<Safetensors<BufReader<File>>>),
    Text(char),
    Raw,
}

impl Writer {
    fn open(argument: &Argument, disk: Disk) -> Result<Self, Cause> {
        let writer = match argument.extension {
            Extension::Npy => Self::Npy,
            Extension::Npz => Self::Npz(open_existing(argument, disk, |file, length| {
                Npz::open(file, length, &argument.path)
            })?),
            Extension::Safetensors => {
                Self::Safetensors(open_existing(argument, disk, Safetensors::open)?)
            }
            Extension::Text(delimiter) => Self::Text(delimiter),
            Extension::Raw => Self::Raw,
            Extension::Pickle | Extension::Unknown => return Err(Cause::UnknownExtension),
        };
        match &writer {
            Self::Npz(Some(old)) => archive::check_overwrite(&old.names(), argument)?,
            Self::Safetensors(Some(old)) => archive::check_overwrite(&old.names(), argument)?,
            Self::Npz(None) | Self::Safetensors(None) => {}
            Self::Npy | Self::Text(_) | Self::Raw => argument.refuse_name()?,
        }
        match argument.name.as_deref() {
            Some(name @ ("" | safetensors::METADATA_KEY)) => Err(Cause::UnusableName(quote(name))),
            Some(name) if name.len() > MAX_NAME_BYTES => Err(Cause::UnusableName(quote(name))),
            _ => Ok(writer),
        }
    }

    fn write(self, out: &mut dyn Write, name: Option<&str>, tensor: &Tensor) -> io::Result<()> {
        match self {
            Self::Npy => npy::write(out, tensor),
            Self::Npz(existing) => npz::write(out, name, tensor, existing),
            Self::Safetensors(existing) => safetensors::write(out, name, tensor, existing),
            Self::Text(delimiter) => text::write(out, delimiter, tensor),
            Self::Raw => payload::write(out, tensor),
        }
    }
}

fn open_existing<A>(
    argument: &Argument,
    disk: Disk,
    open: impl FnOnce(BufReader<File>, u64) -> Result<A, Cause>,
) -> Result<Option<A>, Cause> {
    let found = (disk == Disk::Consult).then(|| argument.path.metadata().ok()).flatten();
    let Some(found) = found.filter(|found| found.is_file() && found.len() > 0) else {
        return Ok(None);
    };
    let file = File::open(&argument.path).map_err(Cause::from);
    let archive = file.and_then(|file| open(BufReader::new(file), found.len()));
    archive.map(Some).map_err(|cause| Cause::CannotKeep(Box::new(cause)))
}

fn check_agreement(argument: &Argument, tensor: &Tensor) -> Result<(), Cause> {
    payload::count_elements(tensor.shape())?;
    if let Some(named) = argument.dtype.filter(|&named| named != tensor.dtype()) {
        return Err(Cause::OtherType { found: tensor.dtype(), named });
    }
    match &argument.shape {
        Some(named) if named != tensor.shape() => {
            Err(Cause::OtherShape { found: tensor.shape().to_vec(), named: named.clone() })
        }
        _ => Ok(()),
    }
}
