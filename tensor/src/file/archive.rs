//! Chooses a tensor in a file that holds several. A choice is never made for the user.

use std::collections::HashSet;

use super::argument::{Argument, Literal};
use super::error::{Cause, quote};

/// The name of a tensor that was written without one. It is the name that `np.savez` would give.
pub(super) const DEFAULT_NAME: &str = "arr_0";

const MAX_NAMES_LISTED: usize = 20;

/// The argument, with its name settled to one of `names`.
pub(super) fn choose(names: &[String], argument: &Argument) -> Result<Argument, Cause> {
    let mut chosen = argument.clone();
    if argument.literal.name.as_ref().is_some_and(|whole_suffix| names.contains(whole_suffix)) {
        let Literal { name, dtype, shape } = argument.literal.clone();
        return Ok(Argument { name, dtype, shape, ..chosen });
    }
    match (&argument.name, names) {
        (_, []) => return Err(Cause::NoTensors),
        (None, [only]) => chosen.name = Some(only.clone()),
        (None, _) => return Err(Cause::NameNeeded(list(names))),
        (Some(name), _) if names.contains(name) => {}
        (Some(name), _) => return Err(Cause::NoSuchName { name: quote(name), names: list(names) }),
    }
    Ok(chosen)
}

/// Refuses a name that stands for two entries, since readers differ in which they take.
pub(super) fn check_distinct<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<(), Cause> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)) {
        Some(repeated) => Err(Cause::RepeatedName(quote(repeated))),
        None => Ok(()),
    }
}

/// Refuses a write with no name unless it only replaces an earlier write with no name.
pub(super) fn check_overwrite(names: &[String], argument: &Argument) -> Result<(), Cause> {
    if argument.name.is_none() && names.iter().any(|name| name != DEFAULT_NAME) {
        return Err(Cause::WouldLose(list(names)));
    }
    Ok(())
}

fn list(names: &[String]) -> String {
    let mut sorted: Vec<&String> = names.iter().collect();
    sorted.sort_unstable();
    let listed: Vec<_> = sorted.iter().take(MAX_NAMES_LISTED).map(|name| quote(name)).collect();
    match names.len() - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
