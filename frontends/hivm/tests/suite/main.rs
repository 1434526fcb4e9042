//! Tests of the crate through its public interface.

mod access;
mod data;
mod limits;
mod refusals;
mod round_trip;
mod sources;
mod support;
mod unknown;
mod vendor;
