//! Places buffers in one memory so that no two share a byte while both are live, or proves that
//! they cannot fit. Every plan is checked by a validator that shares no logic with the packer.
//!
//! ```
//! use tileproof::plan::{Fit, PlanOptions, Problem};
//!
//! let problem = Problem::from_csv("tiles.csv", "id,lower,upper,size\na,0,3,4\nb,3,9,6\nc,0,9,4")?;
//! let mut options = PlanOptions::default();
//! assert_eq!(problem.plan(&options).height, Some(10));
//!
//! options.capacity = Some(9);
//! let report = problem.plan(&options);
//! assert_eq!((report.verdict, report.conflict), (Fit::Infeasible, vec![1, 2]));
//! # Ok::<(), tileproof::InputError>(())
//! ```

mod columns;
mod read;
mod report;
mod row;
mod solve;
mod write;

use std::time::Duration;

pub use tileproof_pack::Buffer;

pub use self::report::{Fit, PlanReport};

/// Buffers to place, each with an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    buffers: Vec<Buffer>,
    /// As the file has them, which in a legacy encoding is not UTF-8.
    ids: Vec<Vec<u8>>,
    /// The offsets, if the file fixes them.
    fixed: Option<Vec<u64>>,
    ignored_columns: Vec<String>,
}

/// What to ask of the packer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The size of the memory in bytes. With none, the packer looks for the least.
    pub capacity: Option<u64>,
    /// How long it may search: a minute by default. The quick heuristics run even with no time.
    pub timeout: Duration,
}

impl Default for PlanOptions {
    fn default() -> Self {
        Self { capacity: None, timeout: Duration::from_secs(60) }
    }
}

impl Problem {
    /// The longest file that [`from_csv`](Self::from_csv) reads.
    #[doc(hidden)]
    pub const MAX_CSV_BYTES: usize = 64 << 20;

    /// A problem in which each buffer's id is its index.
    pub fn new(buffers: Vec<Buffer>) -> Self {
        let ids = (0..buffers.len()).map(|index| index.to_string().into_bytes()).collect();
        Self { buffers, ids, fixed: None, ignored_columns: Vec::new() }
    }

    /// The buffers, in the order of a report's offsets.
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// The names of the file's columns that mean nothing to the packer.
    #[doc(hidden)]
    pub fn ignored_columns(&self) -> &[String] {
        &self.ignored_columns
    }
}
