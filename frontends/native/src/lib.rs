//! Runs a user's C++ source, host code included, against the device model.
//!
//! The files are compiled for this machine against headers of our own (`include/`), and linked with a small runtime
//! (`runtime/`). That program runs in a child process, with each core of a launch as a fibre. It owns no device
//! memory: it reports each builtin, load and store over a socket, and this crate turns those into the instructions
//! of a `Session`. Only `bang/` and `ascend/` know what a vendor's names mean.

mod ascend;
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
mod vendor;
mod wire;

pub use self::bang::builtin_names;
pub use self::build::{AutoSync, BuildOptions, Built, Purpose, build, clang_version};
pub use self::error::SourceError;
pub use self::host::{Buffer, Host, Returned};
pub use self::image::{Number, Value};
pub use self::launch::{Doubts, Recording, Suspicion};
pub use self::notice::{Concern, Event, Notice, Spoilt};
pub use self::process::Output;
pub use self::vendor::{Chip, Device, Shape, TaskType};
