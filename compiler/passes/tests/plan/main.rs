//! Tests of the plan-memory pass.

mod carried;
mod data;
mod in_place;
mod lifetimes;
mod random;
mod refusals;
mod support;
mod workspace;
