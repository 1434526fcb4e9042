//! Runs a user's C++ source, host code included, against the device model.
//!
//! The files are compiled for this machine against headers of our own (`include/`), and linked with a small runtime
//! (`runtime/`). That program runs in a child process, with each core of a launch as a fibre. It owns no device
//! memory: it reports each builtin, load and store over a socket, and this crate turns those into the instructions
//! of a `Session`. Only `bang/` knows what a vendor's names mean.

mod bang;
mod build;
mod error;
mod heap;
mod host;
mod image;
mod launch;
mod notice;
mod process;
mod queues;
pub mod rewrite;
mod wire;

pub use self::bang::{Chip, TaskType, builtin_names};
pub use self::build::{BuildOptions, Built, Purpose, build};
pub use self::error::SourceError;
pub use self::host::{Buffer, Host, Returned, Shape};
pub use self::image::{Number, Value};
pub use self::launch::{Doubts, Recording, Suspicion};
pub use self::notice::{Event, Notice, Spoilt};
pub use self::process::Output;
