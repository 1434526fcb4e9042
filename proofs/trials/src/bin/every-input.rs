//! Checks the device model's f32 exp, log and activations on all 2^32 inputs.
//!
//! Usage: `every-input [FUNCTION]...`, by default all. Exits with 1 if an error is above its limit.

use std::process::ExitCode;

use rayon::prelude::*;
use tileproof_device::machine::Perturbation;
use tileproof_trials::sweep::{BLOCK, Subject, Sweep, Worst};
use tileproof_trials::{Accuracy, Error};

fn check() -> Result<bool, Error> {
    let named = |name: String| {
        let known = Subject::all().find(|subject| subject.to_string() == name);
        let names: Vec<_> = Subject::all().map(|subject| subject.to_string()).collect();
        known.ok_or_else(|| format!("no function `{name}`; choose from {}", names.join(", ")))
    };
    let mut subjects = std::env::args().skip(1).map(named).collect::<Result<Vec<_>, _>>()?;
    if subjects.is_empty() {
        subjects.extend(Subject::all());
    }
    let mut all_hold = true;
    for subject in subjects {
        let sweep = Sweep::new(subject, Perturbation::None, Accuracy::default())?;
        let block = |first: u32| (first..=first + (BLOCK as u32 - 1)).map(f32::from_bits).collect();
        let Worst { error, input } = ((0..=u32::MAX / BLOCK as u32).into_par_iter())
            .map(|number| sweep.worst(block(number * BLOCK as u32)))
            .try_reduce(Worst::default, |a, b| Ok(a.or(b)))?;
        let unit = if matches!(subject, Subject::Primitive(_)) { "ULP" } else { "of its bound" };
        let limit = sweep.limit();
        let bits = input.to_bits();
        let verdict = if error <= limit { "within" } else { "ABOVE" };
        println!("{subject:<10} {error:.5} {unit}, {verdict} {limit}, at {input:e} ({bits:#010x})");
        all_hold &= error <= limit;
    }
    Ok(all_hold)
}

fn main() -> ExitCode {
    tileproof_trials::exit_code(check())
}
