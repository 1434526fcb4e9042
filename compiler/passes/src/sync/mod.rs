//! `hivm-inject-block-sync`: orders the accesses to GM of a mixed kernel's three cores, so that its halves
//! can run together. Order within a core is left to the back end.

mod accesses;
mod schedule;

use std::collections::{BTreeSet, HashSet};

use tileproof_hivm::ir::{Attribute, Editor, NewOp, Op, OpId, Place, Type, Value};

use self::accesses::{Accesses, Bytes, Pipe};
use self::schedule::{Handshake, Schedule};
use crate::analysis::roles::{argument_of_type, hivm};
use crate::analysis::sides::Core;
use crate::analysis::sub_blocks::is_divergent;
use crate::builder::{core_type, integer};
use crate::refusal::{Outcome, refuse, refuse_jumps, refuse_unknown};

/// The most distinct accesses in a kernel. The analysis takes time quadratic in them.
pub const MAX_ACCESSES: usize = 2048;

fn is_sync(op: Op) -> bool {
    matches!(hivm(op), "sync_block_set" | "sync_block_wait")
}

pub fn has_syncs(function: Op) -> bool {
    function.walk().any(is_sync)
}

/// What the cores of a kernel contend for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contention {
    Nothing,
    Arguments,
    Workspace,
}

pub fn contention(ir: &Editor, function: Op) -> Outcome<Contention> {
    let all = accesses_of(ir, function)?.all;
    let pairs = all.iter().enumerate().flat_map(|(at, a)| all[..at].iter().map(move |b| (a, b)));
    let kinds = pairs.filter(|(a, b)| a.conflicts_with(b)).map(|(a, _)| {
        if matches!(a.bytes, Bytes::Workspace(_)) {
            Contention::Workspace
        } else {
            Contention::Arguments
        }
    });
    Ok(kinds.max().unwrap_or(Contention::Nothing))
}

fn accesses_of(ir: &Editor, function: Op) -> Outcome<Accesses> {
    refuse_jumps(function)?;
    refuse_unknown(function)?;
    let accesses = Accesses::of(ir, function);
    if accesses.all.len() > MAX_ACCESSES {
        return refuse(
            function,
            format!("has over {MAX_ACCESSES} distinct accesses to GM, which is the limit"),
        );
    }
    Ok(accesses)
}

pub fn run(ir: &mut Editor, function: OpId) -> Outcome {
    if let Some(own) = ir.op(function).walk().find(|&op| is_sync(op)) {
        return refuse(
            own,
            "is already there, and more flags could deadlock with it; remove it, or leave this pass out",
        );
    }
    let (accesses, Some(body)) = (accesses_of(ir, ir.op(function))?, ir.op(function).body("body"))
    else {
        return Ok(());
    };
    let before = Schedule::of(&accesses, body).before;
    let body = body.id();
    let mut locks = 0;
    for op in ir.op(function).walk() {
        if before.contains_key(&op.id()) && (locks > 0 || is_divergent(op)) {
            return refuse(
                op,
                "needs a flag between cores, at a place that the two vector cores may not reach together: under a lock, or under control that depends on the sub-block",
            );
        }
        locks +=
            i32::from(hivm(op) == "sync_block_lock") - i32::from(hivm(op) == "sync_block_unlock");
    }
    // One flag for each kind of handshake, of which there are at most ten. The first ids that are free.
    let taken: HashSet<_> = ir
        .op(function)
        .walk()
        .filter(|&op| hivm(op) == "sync_block")
        .filter_map(|op| op.int("flag_id"))
        .collect();
    let kinds: BTreeSet<_> = before.values().flatten().copied().collect();
    let flags: Vec<_> =
        kinds.iter().copied().zip((0..16).filter(|id| !taken.contains(id))).collect();
    if flags.len() < kinds.len() {
        return refuse(ir.op(function), "needs more than the 16 flags between cores");
    }
    let mut sets = Vec::new();
    for (&op, handshakes) in &before {
        for &(handshake, id) in
            handshakes.iter().filter_map(|wanted| flags.iter().find(|(kind, _)| kind == wanted))
        {
            let [set, wait] = ops(handshake, id);
            sets.push((ir.insert(Place::Before(op), set), handshake));
            ir.insert(Place::Before(op), wait);
        }
    }
    sets.into_iter().for_each(|(set, handshake)| hoist(ir, &accesses, set, handshake));
    let address = argument_of_type(ir.op(function), "ffts_base_address")
        .filter(|value| *value.ty() == Type::I64)
        .map(Value::id);
    if address.is_some() && !ir.op(function).walk().any(|op| hivm(op) == "set_ffts_base_addr") {
        ir.insert(
            Place::Start(body),
            NewOp::new("hivm.hir.set_ffts_base_addr").with("ffts_base_addr", address),
        );
    }
    Ok(())
}

fn ops(Handshake { from, pipe, to }: Handshake, id: i64) -> [NewOp; 2] {
    let of = |name, core| {
        NewOp::new(name)
            .attr("tcore_type", core_type(core))
            .attr("tpipe", Attribute::case("hivm.pipe", pipe.case()))
            .attr("pipe", Attribute::case("hivm.pipe", Pipe::Scalar.case()))
            .attr("static_flag_id", integer(id, Type::I64))
    };
    let set = of("hivm.hir.sync_block_set", from);
    let wait = of("hivm.hir.sync_block_wait", to);
    let meeting = Attribute::case("hivm.sync_block_instr_mode", "INTER_SUBBLOCK_SYNCHRONIZATION");
    [if from == to { set.attr("tsync_instr_mode", meeting) } else { set }, wait]
}

/// Moves a set up to the last op that it speaks for, so that the other core can go on sooner.
fn hoist(ir: &mut Editor, accesses: &Accesses, set: OpId, Handshake { from, pipe, to }: Handshake) {
    let Some(block) = ir.op(set).block().filter(|_| (from, to) != (Core::Vector, Core::Vector))
    else {
        return;
    };
    let is_spoken_for = |&position: &usize| {
        let access = &accesses.all[position];
        access.core == from && [pipe, Pipe::Scalar].contains(&access.pipe)
    };
    let last = block.ops().rev().skip_while(|op| op.id() != set).skip(1).find(|&op| {
        accesses.within(op.id()).iter().any(is_spoken_for)
            || op.walk().any(|op| hivm(op).starts_with("sync_block"))
    });
    let place = last.map_or(Place::Start(block.id()), |op| Place::After(op.id()));
    ir.move_op(set, place);
}
