//! Reads and writes tensors as `.npy`, `.npz`, `.safetensors`, text and raw dumps.
//!
//! A read gives the values that were saved, or an error that names the cause. No file makes a
//! reader panic, and no buffer is sized by a header's word alone. `docs/files.md` and the README have the rules.
//!
//! ```
//! use tileproof_tensor::Tensor;
//! use tileproof_tensor::file::{Destination, Source};
//!
//! # let folder = tempfile::tempdir()?;
//! let argument = folder.path().join("run.npz:logits");
//! let tensor = Tensor::new(&[2, 2], vec![1.0_f32, 2.0, 3.0, 4.0])?;
//! Destination::parse(&argument)?.write(&tensor)?;
//! assert_eq!(Source::parse(&argument)?.read()?, tensor);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod argument;
mod atomic;
pub mod csv;
mod destination;
mod encoding;
mod error;
mod journal;
mod npy;
mod npy_header;
mod npz;
mod payload;
mod pickle;
mod raw;
mod recognise;
mod safetensors;
mod source;
mod target;
mod text;
mod transpose;

pub use atomic::{Transaction, check_writable, write_atomically};
pub use destination::{Destination, encode};
pub use encoding::{NOT_TEXT, decode_text};
pub use error::{FileError, quote};
pub use journal::{ScratchFolder, undo_unfinished_then};
pub use source::{Source, decode};
pub use target::FileId;

/// The most dimensions that a file or an argument may give a tensor. NumPy has the same limit.
const MAX_RANK: usize = 64;
