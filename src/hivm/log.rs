//! Finds the modules in a compiler's log.

use std::collections::BTreeSet;
use std::ops::Range;

use tileproof_hivm::eval::Kernel;
use tileproof_hivm::{Error, ir};

const HEADING: &str = "// -----// IR Dump";
/// The pass that the final stage is dumped before. It runs once in a compilation.
const FINAL_PASS: &str = "convert-hivm-to-std";

/// One module of a log.
pub struct Dump<'l> {
    heading: &'l str,
    /// Its text.
    pub range: Range<usize>,
}

/// A dump that was cut short runs to the next heading, so that it fails to parse.
pub fn dumps(log: &str) -> Vec<Dump<'_>> {
    let starts: Vec<_> = log.match_indices(HEADING).map(|(at, _)| at).collect();
    let ends = starts.iter().skip(1).copied().chain([log.len()]);
    let dump = |(&at, end): (&usize, usize)| {
        let (heading, text) = log[at..end].split_once('\n').unwrap_or((&log[at..end], ""));
        let closing = text.find("\n}").map(|at| at + 1);
        let length = closing.and_then(|closing| Some(closing + text[closing..].find('\n')? + 1));
        let start = end - text.len();
        Dump { heading, range: start..start + length.unwrap_or(text.len()) }
    };
    starts.iter().zip(ends).map(dump).collect()
}

/// Why a log does not give one module for each of its kernels.
pub enum Refusal {
    Unreadable(Error),
    /// Two dumps of this kernel are not stages of one compilation.
    Repeated(String),
}

/// The last dump of each kernel, from the last of all backwards. Their lines are the log's.
pub fn last_of_each_kernel(log: &str) -> Result<Vec<ir::Module>, Refusal> {
    let dumps = dumps(log);
    let mut kept: Vec<(&Dump, ir::Module)> = Vec::new();
    for dump in dumps.iter().rev() {
        let text = &log[dump.range.clone()];
        let is_last_stage = dumps.last().is_some_and(|last| last.heading == dump.heading);
        let module = match tileproof_hivm::parse(text) {
            Ok(module) => module,
            // An early stage may well have what the parser does not know.
            Err(_) if !is_last_stage => continue,
            Err(error) => {
                return Err(Refusal::Unreadable(parse_in_place(log, dump).err().unwrap_or(error)));
            }
        };
        let mut is_new = kept.is_empty();
        for name in Kernel::entries(&module) {
            let Some((later, other)) =
                kept.iter().find(|(_, other)| Kernel::entries(other).contains(&name))
            else {
                is_new = true;
                continue;
            };
            let is_recompiled =
                dump.heading.contains(FINAL_PASS) && log[later.range.clone()] != *text;
            if later.heading == dump.heading
                && (is_recompiled || !functions(&module).is_subset(&functions(other)))
            {
                return Err(Refusal::Repeated(name));
            }
        }
        if is_new {
            kept.push((dump, parse_in_place(log, dump).map_err(Refusal::Unreadable)?));
        }
    }
    Ok(kept.into_iter().map(|(_, module)| module).collect())
}

fn parse_in_place(log: &str, dump: &Dump) -> Result<ir::Module, Error> {
    let above = "\n".repeat(log[..dump.range.start].lines().count());
    tileproof_hivm::parse(above + &log[dump.range.clone()])
}

fn functions(module: &ir::Module) -> BTreeSet<&str> {
    module.functions().filter_map(|function| function.string("sym_name")).collect()
}
