//! The property that the fuzzer and the tests check: planning keeps a module's meaning.

mod control;
mod writer;

use tileproof_hivm::eval::{Kernel, Launch, Outcome, Question, compare};
use tileproof_hivm::ir::{Editor, Module};
use tileproof_hivm::{Form, parse};

pub use self::writer::random_module;
use super::{Options, Plan, plan_memory};
use crate::refusal::Refusal;

/// Plans the workspace and then the local memory of [`random_module`], with options that `bytes`
/// also choose. Returns the plans, and how many elements of the output were compared.
///
/// # Errors
/// If the planner refuses the module, as it may.
///
/// # Panics
/// If the planned module is not valid, or computes anything else.
pub fn planning_keeps_meaning(bytes: &[u8]) -> Result<(Vec<Plan>, usize), Refusal> {
    let text = random_module(bytes);
    let before = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let choice = bytes.last().copied().unwrap_or(0);
    let mut ir = Editor::new(before.clone());
    let mut plans = Vec::new();
    for plans_workspace in [true, false] {
        let reuses_workspace = choice % 4 != 0;
        let restricts_in_place = choice % 7 == 1;
        let options = Options { plans_workspace, reuses_workspace, restricts_in_place };
        plans.extend(plan_memory(&mut ir, &options)?);
    }
    let planned = ir.print(Form::Custom);
    let after = parse(&planned).unwrap_or_else(|error| panic!("{error}\n{text}\n{planned}"));
    assert!(!planned.contains("memref.alloc("), "a buffer has no address\n{text}\n{planned}");
    Ok((
        plans,
        compared(&before, &after).unwrap_or_else(|cause| panic!("{cause}\n{text}\n{planned}")),
    ))
}

fn compared(before: &Module, after: &Module) -> Result<usize, String> {
    let before = Kernel::find(before, None)?;
    let after = Kernel::find(after, None)?;
    let launch = Launch::default();
    let comparison =
        compare(&launch.bind(&before)?, &launch.bind(&after)?, Question::Refinement, 0)?;
    match comparison.outcome {
        Outcome::Agree | Outcome::AgreeWhereDefined(_) => Ok(comparison.compared),
        other => Err(format!("{other:?}")),
    }
}
