//! The timing model and its traces.

mod costs;
mod errors;
mod ordering;
mod paper;
mod support;
mod table2;
mod traces;
