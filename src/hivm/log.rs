//! Finds the modules in a compiler's log.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use tileproof_hivm::eval::Kernel;
use tileproof_hivm::{Error, ir};

const HEADING: &str = "// -----// IR Dump";
/// The pass that the final stage is dumped before. It runs once in a compilation.
const FINAL_PASS: &str = "convert-hivm-to-std";
/// What the compiler says when it gives up before that stage.
const FAILURES: [&str; 3] = ["Failed to run BiShengHIR pipeline", "LLVM ERROR:", "Stack dump:"];
/// How the text of a module can start.
const OPENINGS: [&str; 4] = ["module ", "func.func ", "\"builtin.module\"", "\"func.func\""];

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
    /// A module that is under no heading starts at this line.
    Headless(usize),
    /// This line says that some other compilation failed.
    Failed(usize),
}

/// Refuses a log that has the traces of a kernel outside its dumps.
fn check_between_dumps(log: &str, dumps: &[Dump]) -> Result<(), Refusal> {
    let Some(last) = dumps.last() else { return Ok(()) };
    let mut start = 0;
    for (line, number) in log.split_inclusive('\n').zip(1..) {
        let next = dumps.partition_point(|dump| dump.range.end <= start);
        let is_dumped = dumps.get(next).is_some_and(|dump| dump.range.contains(&start));
        // An early stage may be the last that was dumped of the compilation that failed.
        let is_of_another = start < last.range.start || last.heading.contains(FINAL_PASS);
        if !is_dumped && OPENINGS.iter().any(|opening| line.starts_with(opening)) {
            return Err(Refusal::Headless(number));
        } else if !is_dumped && is_of_another && FAILURES.iter().any(|sign| line.contains(sign)) {
            return Err(Refusal::Failed(number));
        }
        start += line.len();
    }
    Ok(())
}

/// Whether a text that cannot be parsed defines a function of this kernel.
fn mentions(text: &str, kernel: &str) -> bool {
    let spellings = ["@{}(", "@{}_mix_", "@{}_infer_", "\"{}\""];
    spellings.iter().any(|spelling| text.contains(&spelling.replace("{}", kernel)))
}

impl Refusal {
    /// As it follows a file's name and a colon.
    pub fn describe(&self) -> String {
        const ADVICE: &str = "give each compilation a log of its own";
        match self {
            Self::Unreadable(error) => error.to_string(),
            Self::Repeated(kernel) => format!(
                " it has several compilations or parts of {kernel:?}; {ADVICE}, and dump it with --mlir-print-ir-module-scope"
            ),
            Self::Headless(line) => {
                format!("{line}: this module is no dump of the log; give it a file of its own")
            }
            Self::Failed(line) => {
                format!("{line}: a compilation failed here, and left no dump to check; {ADVICE}")
            }
        }
    }
}

/// The last dump of each kernel, from the last of all backwards. Their lines are the log's.
pub fn last_of_each_kernel(log: &str) -> Result<Vec<ir::Module>, Refusal> {
    let dumps = dumps(log);
    check_between_dumps(log, &dumps)?;
    let mut kept: Vec<(&Dump, ir::Module)> = Vec::new();
    // For each kernel: its dump that follows the one at hand, and its last dump of the final stage.
    let mut following: HashMap<String, (&Dump, Option<&Dump>)> = HashMap::new();
    for dump in dumps.iter().rev() {
        let text = &log[dump.range.clone()];
        let is_last_stage = dumps.last().is_some_and(|last| last.heading == dump.heading);
        let module = match tileproof_hivm::parse(text) {
            Ok(module) => module,
            // An early stage may well have what the parser does not know.
            Err(_) if !is_last_stage && following.keys().any(|name| mentions(text, name)) => {
                continue;
            }
            Err(error) => {
                return Err(Refusal::Unreadable(parse_in_place(log, dump).err().unwrap_or(error)));
            }
        };
        let mut is_new = kept.is_empty();
        for name in Kernel::entries(&module) {
            let of_final = dump.heading.contains(FINAL_PASS).then_some(dump);
            let Some((next, later_final)) = following.get(&name).copied() else {
                following.insert(name, (dump, of_final));
                is_new = true;
                continue;
            };
            let redoes =
                |later: &Dump| later.heading == dump.heading && log[later.range.clone()] != *text;
            let is_planned =
                Kernel::find(&module, Some(&name)).is_ok_and(|kernel| kernel.is_planned());
            let is_other_part = |(later, other): &(&Dump, ir::Module)| {
                later.heading == dump.heading
                    && Kernel::entries(other).contains(&name)
                    && !functions(&module).is_subset(&functions(other))
            };
            if later_final.is_some_and(redoes)
                || is_planned && redoes(next)
                || kept.iter().any(is_other_part)
            {
                return Err(Refusal::Repeated(name));
            }
            following.insert(name, (dump, later_final.or(of_final)));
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
