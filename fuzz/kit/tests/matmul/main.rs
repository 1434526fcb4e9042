//! Edits to the Ascend kernel that the checker must catch, and Ascend's own rules.

mod edits;
mod graph;
mod ring;
mod rules;

use tileproof::kernel::{CheckOptions, CheckReport, check};
use tileproof_device::program::Program;

fn strictly(program: &Program) -> CheckReport {
    let mut options = CheckOptions::default();
    options.strict = true;
    check(program, &options)
}
