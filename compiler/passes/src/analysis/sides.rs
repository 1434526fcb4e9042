//! The kind of core that runs each op.

use std::collections::{BTreeSet, HashMap};

use tileproof_hivm::ir::{Block, Editor, Op, OpId, Region, Value};

use super::flow::{Merge, is_view};
use super::homes::{Home, Homes, stated_by_load};
use super::roles::{callee, hivm, in_place_store, is_destination, is_product, is_store, is_tensor};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Core {
    Cube,
    Vector,
}

impl Core {
    pub const BOTH: [Self; 2] = [Self::Cube, Self::Vector];

    pub fn other(self) -> Self {
        if self == Self::Cube { Self::Vector } else { Self::Cube }
    }

    /// As `hivm.tcore_type` spells it.
    pub fn case(self) -> &'static str {
        if self == Self::Cube { "CUBE" } else { "VECTOR" }
    }

    /// As `hivm.func_core_type` spells it.
    pub fn function_case(self) -> &'static str {
        if self == Self::Cube { "AIC" } else { "AIV" }
    }

    pub fn of_home(home: Home) -> Option<Self> {
        match home {
            Home::Gm => None,
            Home::Ub => Some(Self::Vector),
            Home::L1 | Home::L0C => Some(Self::Cube),
        }
    }

    fn named(case: Option<&str>) -> Option<Self> {
        Self::BOTH
            .into_iter()
            .find(|core| case == Some(core.case()) || case == Some(core.function_case()))
    }
}

/// An op that belongs to neither kind runs on whichever needs it, as scalar code and views do.
pub struct Sides {
    pub homes: Homes,
    cores: HashMap<OpId, Core>,
}

impl Sides {
    pub fn of(ir: &Editor, function: Op) -> Self {
        let mut sides = Self { homes: Homes::of(ir, function), cores: HashMap::new() };
        for op in function.walk() {
            let holder = op.parent().filter(|parent| parent.name().starts_with("linalg."));
            let core = holder.and_then(|holder| sides.get(holder)).or_else(|| sides.decide(op));
            sides.cores.extend(core.map(|core| (op.id(), core)));
        }
        for block in function.walk().flat_map(Op::regions).flat_map(Region::blocks) {
            sides.join_atomic_modes(block);
        }
        sides
    }

    pub fn get(&self, op: Op) -> Option<Core> {
        self.cores.get(&op.id()).copied()
    }

    fn decide(&self, op: Op) -> Option<Core> {
        let by_home = |value: Option<Value>| Core::of_home(self.homes.get(value?)?);
        let written = || {
            op.operands()
                .enumerate()
                .find(|&(at, _)| is_destination(op, at))
                .map(|(_, value)| value)
        };
        let or_vector = |core: Option<Core>| core.or(Some(Core::Vector));
        match (hivm(op), op.name()) {
            _ if is_product(op) => Some(Core::Cube),
            _ if is_view(op) || op.unknown().is_some() => None,
            ("fixpipe" | "nd2nz" | "nz2nd" | "matmul", _) => Some(Core::Cube),
            ("load", _) => or_vector(
                stated_by_load(op).and_then(Core::of_home).or(by_home(op.result().or(written()))),
            ),
            ("store", _) => or_vector(by_home(op.operand("src"))),
            ("copy" | "vbrc", _) | (_, "memref.copy") if op.result().is_none() => {
                or_vector(by_home(written()).or(by_home(op.operands().next())))
            }
            ("pointer_cast", _) => by_home(op.result()),
            ("sync_block_set" | "sync_block_wait", _) => Core::named(op.case("tcore_type")),
            ("debug", _) => {
                or_vector(Core::named(op.case("tcoretype")).or(by_home(op.operand("arg"))))
            }
            ("set_flag" | "wait_flag" | "pipe_barrier", _) => by_pipes(op),
            ("mix_matmul" | "mix_group_matmul", _) => None,
            (name, _) if name.starts_with('v') || name.starts_with("atomic") => Some(Core::Vector),
            (_, "func.call") => Core::named(callee(op)?.case("hivm.func_core_type")),
            (_, "tensor.empty" | "arith.constant") => None,
            (_, "tensor.insert_slice") => {
                or_vector(in_place_store(op).and_then(|store| self.get(store)))
            }
            _ if op.result().is_some_and(|result| Merge::of(result).is_some()) => None,
            _ => (written().is_some()
                || op.results().any(is_tensor)
                || op.operand("lock_var").is_some())
            .then_some(Core::Vector),
        }
    }

    /// An atomic mode that covers the stores of one kind of core goes with them. Any other holds for both.
    fn join_atomic_modes(&mut self, block: Block) {
        let mut modes = Vec::new();
        let mut cores = BTreeSet::new();
        for op in block.ops() {
            if hivm(op) != "set_atomic" {
                let stores = op.walk().take_while(|_| !modes.is_empty()).filter(|&op| is_store(op));
                cores.extend(stores.filter_map(|store| self.get(store)));
                continue;
            }
            modes.push(op.id());
            if op.case("kind") == Some("none") {
                let modes = std::mem::take(&mut modes);
                let cores = std::mem::take(&mut cores);
                if let (Some(&core), 1) = (cores.first(), cores.len()) {
                    self.cores.extend(modes.into_iter().map(|mode| (mode, core)));
                }
            }
        }
    }
}

fn by_pipes(op: Op) -> Option<Core> {
    ["pipe", "set_pipe", "wait_pipe"].into_iter().find_map(|name| match op.case(name)? {
        "PIPE_V" => Some(Core::Vector),
        "PIPE_M" | "PIPE_MTE1" | "PIPE_FIX" => Some(Core::Cube),
        _ => None,
    })
}
