//! The timing model and its traces.

mod advice;
mod ascend_costs;
mod ascend_launches;
mod case_study;
mod costs;
mod errors;
mod ordering;
mod paper;
mod profiles;
mod support;
mod table2;
mod traces;
