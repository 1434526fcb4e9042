//! Gives each buffer an offset in one memory, so that no two share a byte while both are live.
//!
//! Quick heuristics come first, then a complete search. "Infeasible" is said only after a proof,
//! and a spent budget is "undecided". Neither the verdict nor the height depends on the order of
//! the buffers or on the direction of time. The README describes the method.
//!
//! ```
//! use tileproof_pack::{Budget, Buffer, Packing, conflict, minimise, pack};
//!
//! let buffers = [Buffer::new(0..3, 4, 1), Buffer::new(3..9, 6, 1), Buffer::new(0..9, 4, 1)];
//! let budget = Budget::nodes(10_000);
//! assert_eq!(minimise(&buffers, budget).height, 10);
//! assert_eq!(pack(&buffers, 9, budget), Packing::Infeasible);
//! assert_eq!(conflict(&buffers, 9, budget), [1, 2]);
//! ```

mod budget;
mod buffer;
mod conflict;
mod heuristics;
mod item;
mod merge;
mod minimise;
mod pack;
mod part;
mod peak;
mod piece;
mod portfolio;
mod rules;
mod search;
#[cfg(feature = "testing")]
pub mod testing;

pub use budget::Budget;
pub use buffer::Buffer;
pub use conflict::conflict;
pub use minimise::{Minimum, minimise};
pub use pack::{Packing, pack};
pub use peak::lower_bound;
