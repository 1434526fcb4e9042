//! The ops whose buffers need an address.

use tileproof_hivm::ir::{Editor, Op, OpId, Value, ValueId};

use super::Options;
use super::memory::{self, Memory};
use crate::refusal::{Outcome, refuse};

pub const MAX_SLOTS: i64 = 64;

/// Buffers that are packed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pool {
    pub memory: Memory,
    /// An argument that serves as a workspace besides the kernel's own.
    base: Option<ValueId>,
}

/// An op that makes a new buffer, an *instance*, each time that it runs.
#[derive(Clone, Debug)]
pub struct Site {
    pub op: OpId,
    pub pool: Pool,
    pub bytes: u64,
    /// How many addresses it takes in turn, one on each trip.
    pub slots: usize,
}

pub fn is_site(op: Op, options: &Options) -> bool {
    match op.name() {
        "memref.alloc" | "memref.alloca" => !options.plans_workspace,
        "memref_ext.alloc_workspace" => options.plans_workspace && op.operand("offset").is_none(),
        _ => false,
    }
}

/// The sites of a function, in the order of the text.
pub fn sites(ir: &Editor, function: Op, is_called: bool, options: &Options) -> Outcome<Vec<Site>> {
    let site = |(op, result): (Op, Value)| {
        let pool = if options.plans_workspace {
            workspace_pool(op, function, is_called)?
        } else if let Some(memory) = Memory::of(result) {
            Pool { memory, base: None }
        } else {
            return refuse(op, format!("gives `{result}` no local address space, such as `ub`"));
        };
        let Some(bytes) = memory::bytes(ir, op).filter(|_| op.operand("symbolOperands").is_none())
        else {
            let needs = "constant sizes and strides, or a `buffer_size_in_byte` mark";
            return refuse(op, format!("gives its buffer no size to plan by: it needs {needs}"));
        };
        let slots = memory::marks(ir, result, "hivm.multi_buffer").max().unwrap_or(1);
        if !(1..=MAX_SLOTS).contains(&slots) {
            return refuse(op, format!("is marked for {slots} buffers, not 1 to {MAX_SLOTS}"));
        }
        Ok(Site { op: op.id(), pool, bytes, slots: slots as usize })
    };
    let ops = function.walk().filter(|&op| is_site(op, options));
    ops.filter_map(|op| Some((op, op.result()?))).map(site).collect()
}

fn workspace_pool(op: Op, function: Op, is_called: bool) -> Outcome<Pool> {
    let own = Pool { memory: Memory::WORKSPACE, base: None };
    if function.flag("hivm.part_of_mix") {
        let remedy = "plan the workspace before the kernel is split";
        return refuse(op, format!("has no offset, and the other half must agree on it: {remedy}"));
    }
    let Some(base) = op.operand("workspaceArg") else { return Ok(own) };
    let mut arguments = function.body("body").into_iter().flat_map(|body| body.arguments());
    let Some(position) = arguments.position(|argument| argument == base) else {
        return refuse(
            op,
            format!("takes from `{base}`, which is not an argument of the function"),
        );
    };
    let role = function.argument_attr(position, "hacc.arg_type").and_then(|role| role.as_case());
    // A caller may pass one buffer twice.
    let is_own = is_called || role == Some("workspace");
    Ok(if is_own { own } else { Pool { base: Some(base.id()), ..own } })
}

/// The innermost `scf` loop around an op, and the op in that loop's own block that is or holds it.
pub fn loop_around(op: Op<'_>) -> Option<(Op<'_>, Op<'_>)> {
    let ancestry = std::iter::successors(Some(op), |op| op.parent());
    let mut pairs = ancestry.filter_map(|inner| Some((inner.parent()?, inner)));
    pairs.find(|(outer, _)| matches!(outer.name(), "scf.for" | "scf.while"))
}
