//! Every reason for refusing a file. A message is one line, whatever the file or its name holds.

use std::collections::TryReserveError;
use std::ffi::OsStr;
use std::io;

use super::MAX_RANK;
use super::text::{Place, TextFault};
use crate::{DType, Shape, TensorError};

/// Why a tensor file could not be read or written: the file, the cause and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{}", one_line(&format!("{file}: {cause}")))]
pub struct FileError {
    file: String,
    cause: Box<Cause>,
}

impl FileError {
    pub(super) fn new(file: impl AsRef<OsStr>, cause: Cause) -> Self {
        let file = file.as_ref();
        let file = if file.is_empty() { "\"\"".into() } else { file.display().to_string() };
        Self { file, cause: Box::new(cause) }
    }
}

/// Strings that came from a file have been through [`quote`] or [`cut`].
#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("no file is named; give a path such as x.npy")]
    NoPath,
    #[error("the text after the colon is empty or not UTF-8; give a name or a type there")]
    UnreadableSuffix,
    #[error(
        "{0} is not DTYPE or DTYPE:SHAPE, and only .npz and .safetensors files hold named tensors; \
         the types are f16, bf16, f32, f64, i8, i32 and i64, and a shape looks like 128x64"
    )]
    StraySuffix(String),

    #[error("no such file; check the path")]
    Missing,
    #[error("this is a folder; name a file in it")]
    Folder,
    #[error("this is a device or a socket; name a file")]
    Device,
    #[error("the file is empty; check that the program that wrote it finished")]
    Empty,
    #[error("this is a Git LFS pointer, not the data; fetch it with `git lfs pull`")]
    LfsPointer,
    #[error("this is {what}; {remedy}")]
    Foreign { what: &'static str, remedy: &'static str },
    #[error(
        "the contents are not .npy, .npz or .safetensors; if this is a raw dump, add its type and \
         shape, as in :f32:128x64"
    )]
    Unrecognised,
    #[error("this looks like text; rename it to .txt or .csv, or for a raw dump add :DTYPE:SHAPE")]
    MisnamedText,
    #[error(
        "this holds pickled Python objects, and loading those can run code; if you trust the \
         file, convert it in Python: {0}"
    )]
    Pickle(String),
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("there is not enough memory for this tensor; use a smaller one")]
    OutOfMemory,

    #[error("the file is truncated; copy or save it again")]
    Truncated,
    #[error(
        "the file is truncated: its header promises {promised} bytes of data and {present} \
         follow; copy or save it again"
    )]
    MissingBytes { promised: u64, present: u64 },
    #[error("{0} bytes follow the end of the data; save one array to a new file")]
    TrailingBytes(u64),
    #[error("the {part} is damaged ({detail}); copy or save the file again")]
    Damaged { part: &'static str, detail: String },
    #[error("the header claims {claimed} bytes, over the limit of {limit}; save the file again")]
    LongHeader { claimed: u64, limit: u64 },
    #[error("the shape has more than {MAX_RANK} dimensions; reshape the tensor")]
    Rank,
    #[error("the shape {0} is too large for any memory; check it, or save the file again")]
    HugeShape(String),
    #[error(
        "its elements are {0}, which is not supported; save them as f16, bf16, f32, f64, i8, i32 \
         or i64"
    )]
    ElementType(String),
    #[error("it holds the uint64 value {0}, which i64 cannot hold; save it in another type")]
    HugeUnsigned(u64),
    #[error("it holds {held}, and {inexact}; {remedy}")]
    Inexact { held: &'static str, inexact: TensorError, remedy: &'static str },
    #[error("the tensor has shape {}, not {}; name that shape or none", Shape(found), Shape(named))]
    OtherShape { found: Vec<usize>, named: Vec<usize> },

    #[error("the archive holds no tensors; save one to it")]
    NoTensors,
    #[error("two entries have the same name, {0}; save the file again with one of them renamed")]
    RepeatedName(String),
    #[error("it holds several tensors; add :NAME to choose one of {0}")]
    NameNeeded(String),
    #[error("it holds no tensor named {name}; choose one of {names}")]
    NoSuchName { name: String, names: String },

    #[error("a raw dump does not record its type; add the type and shape, as in :f32:128x64")]
    RawNeedsType,
    #[error(
        "it has {present} bytes, but {dtype} of shape {} needs {needed}; check the type and shape",
        Shape(shape)
    )]
    RawSize { present: u64, needed: u64, dtype: DType, shape: Vec<usize> },
    #[error(
        "it has {present} bytes, which is not a multiple of the {} bytes of one {dtype}; check \
         the type",
        dtype.size()
    )]
    RawRemainder { present: u64, dtype: DType },

    #[error("{0}: {1}")]
    TextAt(Place, TextFault),
    #[error("{0}")]
    Text(TextFault),

    #[error("unknown extension; use .npy, .npz, .safetensors, .csv, .txt or .bin")]
    UnknownExtension,
    #[error("the folder {0} does not exist; create it first")]
    MissingFolder(String),
    #[error("the file is read-only; make it writable or choose another name")]
    ReadOnly,
    #[error("the tensor is {found}, not {named}; name that type or none")]
    OtherType { found: DType, named: DType },
    #[error("the name {0} cannot be used in this format; choose another")]
    UnusableName(String),
    #[error("it already holds {0}; add :NAME to say which tensor to add or replace")]
    WouldLose(String),
    #[error("remove it or choose another name, since what it holds now could not be kept: {0}")]
    CannotKeep(Box<Cause>),
    #[error("cannot write it: {0}")]
    Write(io::Error),
}

impl From<io::Error> for Cause {
    /// For errors met while reading.
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            io::ErrorKind::OutOfMemory => Self::OutOfMemory,
            _ => Self::Read(error),
        }
    }
}

impl From<TryReserveError> for Cause {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// Text from a file, cut short, escaped and in quotes.
pub fn quote(text: &str) -> String {
    format!("{:?}", cut(text, 80))
}

/// The first `limit` characters of `text`, with a mark if there were more.
pub(super) fn cut(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Escapes whatever could break the line or drive a terminal.
fn one_line(message: &str) -> String {
    let mut line = String::with_capacity(message.len());
    for character in message.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
