//! Searches for inputs that come near each error bound, with exp, log and division at their limits.
//!
//! Usage: `worst-cases [ROUNDS [SEED]]`, by default 400 and 0. Exits with 1 if a bound is exceeded.

use std::process::ExitCode;

use tileproof_trials::search::{Found, search, subjects};
use tileproof_trials::{Accuracy, Error};

fn check() -> Result<bool, Error> {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let (rounds, seed) = match numbers.as_deref() {
        Ok([]) => (400, 0),
        Ok(&[rounds @ 1..=u64::MAX]) => (rounds, 0),
        Ok(&[rounds @ 1..=u64::MAX, seed]) => (rounds, seed),
        _ => return Err("usage: worst-cases [ROUNDS [SEED]], with at least one round".into()),
    };
    println!("{:<44} {:>8} {:>8}", "Error over bound", "Any case", "Clear");
    let mut all_hold = true;
    for subject in subjects(Accuracy::default())? {
        let Found { worst, witness, nearest_clear } = search(subject.as_ref(), rounds, seed)?;
        let clear = nearest_clear.map_or("-".to_owned(), |share| format!("{share:.3}"));
        println!("{:<44} {worst:>8.3} {clear:>8}", subject.name());
        if worst > 1.0 {
            println!("  EXCEEDED by {witness:?}");
            all_hold = false;
        }
    }
    Ok(all_hold)
}

fn main() -> ExitCode {
    tileproof_trials::exit_code(check())
}
