//! BANG C: what its builtins mean, and the rules of the MLU that its source is held to.
//!
//! `docs/bang-c.md` gives the source of each meaning and each rule.

mod assembly;
mod atomics;
mod builtin;
mod chip;
mod copies;
mod elementwise;
mod gathers;
mod layouts;
mod products;
mod reductions;
mod scalars;
mod selection;
mod streams;
mod table;

use tileproof_device::program::target::Memory;
use tileproof_device::program::{Core, Halt, Obstacle};
use tileproof_device::session::Stop;

use self::builtin::Builtin;
pub use self::chip::Chip;
pub(crate) use self::chip::{Tasks, words_of};
pub(crate) use self::scalars::{convert_scalar, load, store};
pub(crate) use self::streams::Streams;
use self::table::{Meaning, TABLE};
use crate::launch::{Answer, CoreState, OnCore};
use crate::notice::unmodelled;
use crate::wire::Argument;

/// The builtins that the model gives a meaning, in order. The headers compute a few more themselves.
pub fn builtin_names() -> Vec<&'static str> {
    let mut names: Vec<_> =
        TABLE.keys().map(String::as_str).filter(|name| name.starts_with("__")).collect();
    names.sort_unstable();
    names
}

/// The text of `<tileproof/bang_builtins.h>`. `bang.h` declares the builtins that return a value.
pub(crate) fn declarations() -> String {
    let void = builtin_names()
        .into_iter()
        .filter(|name| !matches!(TABLE[*name], Meaning::Valued(_) | Meaning::Query(_)));
    void.map(|name| format!("TILEPROOF_FUNCTION(void, {name})\n")).collect()
}

/// The type that a function of the vendor's with this name returns, after its header, if the name is one of theirs.
pub(crate) fn result_of(name: &str) -> Option<(&'static str, &'static str)> {
    let starts = |prefix| {
        name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase))
    };
    match name {
        _ if starts("cnrt") => Some(("cnrt.h", "cnrtRet_t")),
        _ if starts("cnnl") => Some(("cnnl.h", "cnnlStatus_t")),
        _ if starts("cn") => Some(("cn_api.h", "CNresult")),
        _ => name.starts_with("__").then_some(("cnrt.h", "::tileproof::Anything")),
    }
}

/// The memory core runs the kernel too, and has neither NRAM nor WRAM. What it would do there is dropped.
pub(crate) fn reaches(core: Core, memory: Option<Memory>) -> bool {
    core.task().is_some() || !matches!(memory, Some(Memory::Nram | Memory::Wram))
}

/// A memory core that has gone on with a value from memory that it lacks shows no fault.
pub(crate) fn doubted(state: &CoreState, halt: Halt) -> Halt {
    if halt.is_fault() && state.streams.is_adrift { adrift().into() } else { halt }
}

fn adrift() -> Obstacle {
    let what = "What the memory core does with a value from NRAM, which it lacks,";
    Obstacle::Unmodelled(what.to_owned())
}

pub(crate) fn perform(on: &mut OnCore, name: &str, arguments: &[Argument]) -> Result<Answer, Stop> {
    if let Some(text) = name.strip_prefix("asm ") {
        return assembly::perform(Builtin { on, name: "asm", arguments }, text);
    }
    let Some((name, meaning)) = TABLE.get_key_value(name) else {
        return Ok(Answer::Value(
            convert_scalar(name, arguments).ok_or_else(|| unmodelled(format!("`{name}`")))?,
        ));
    };
    let is_memory_core = on.core.task().is_none();
    let mut builtin = Builtin { on, name, arguments };
    match meaning {
        Meaning::Query(memory) => {
            return Ok(Answer::Value(
                (builtin.on.memory_of(builtin.pointer(0)?) == Some(*memory)).into(),
            ));
        }
        Meaning::AnyCore(perform) => perform(&mut builtin)?,
        Meaning::Valued(_) if is_memory_core => builtin.on.state.streams.is_adrift = true,
        _ if is_memory_core => {}
        Meaning::Valued(perform) => return perform(&mut builtin),
        Meaning::Compute(perform) => perform(&mut builtin)?,
        Meaning::Map(recipe, form) => elementwise::map(&mut builtin, recipe, *form)?,
        Meaning::Convert(formula) => elementwise::convert(&mut builtin, *formula)?,
        Meaning::Atomic(function, returns) => atomics::combine(&mut builtin, *function, *returns)?,
    }
    Ok(Answer::Value(0))
}
