//! What the model adds for Ascend: a cube, a copy engine for each route, and an L2 cache.

mod cache;
mod cost;
mod fabric;
mod rates;
mod tally;

pub(super) use self::cache::Cache;
pub(super) use self::fabric::Fabric;
pub use self::rates::AscendRates;
pub(crate) use self::tally::{CoreTally, tally};
