//! The memory that each tensor or buffer lies in, and the memory that each op needs it in.
//!
//! Most ops fix the home of their result. A load goes to L1 if only the cube wants it, and otherwise to UB.
//! Where control flow joins several homes, one is chosen, and the others must be moved to it.

use std::collections::HashMap;

use tileproof_hivm::ir::{Editor, Op, Value, ValueId};

use super::carry::can_stay_in_gm;
use super::flow::{Merge, Use, is_loop, is_view, predecessors, successors, uses, values_in};
use super::roles::{
    hivm, in_place_store, is_entry, is_function_argument, is_global_product, is_product, is_store,
    is_tensor, made_by, reads,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Gm,
    Ub,
    L1,
    L0C,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HomeSet(u8);

impl HomeSet {
    fn of(homes: impl IntoIterator<Item = Home>) -> Self {
        Self(homes.into_iter().fold(0, |bits, home| bits | 1 << home as u8))
    }

    pub fn has(self, home: Home) -> bool {
        self.0 >> home as u8 & 1 == 1
    }

    pub fn only(self) -> Option<Home> {
        [Home::Gm, Home::Ub, Home::L1, Home::L0C].into_iter().find(|&home| self == Self::of([home]))
    }

    /// Returns whether it grew.
    fn absorb(&mut self, other: Self) -> bool {
        std::mem::replace(self, Self(self.0 | other.0)) != *self
    }
}

/// Where an op must find this operand, if it minds.
pub fn need(op: Op, position: usize) -> Option<Home> {
    let operand = op.operands().nth(position).filter(|value| value.ty().shaped().is_some())?;
    let group = op.group_at(position)?;
    match (hivm(op), group) {
        (_, "c" | "init") if is_product(op) => Some(Home::L0C),
        _ if is_product(op) => Some(Home::L1),
        _ if is_global_product(op) => Some(Home::Gm),
        ("fixpipe", "src") => Some(Home::L0C),
        ("load" | "nd2nz", "src") => Some(Home::Gm),
        ("nz2nd", "src") | ("nd2nz", "dst") => Some(Home::L1),
        ("load" | "store" | "fixpipe" | "nz2nd", "dst") | ("debug", _) => None,
        ("vbrc" | "copy", "dst")
            if !is_tensor(operand)
                && op
                    .operand("src")
                    .is_some_and(|src| hivm(op) == "copy" || src.ty().shaped().is_none()) =>
        {
            None
        }
        _ if !successors(op, position).is_empty() || in_place_store(op).is_some() => None,
        _ => match (op.name(), group) {
            ("tensor.extract", _) if made_by(operand, "hivm.hir.store").is_some() => None,
            ("func.call" | "func.return" | "annotation.mark" | "cf.br" | "cf.cond_br", _)
            | ("memref.copy", "target") => None,
            ("tensor.dim" | "tensor.rank" | "memref.dim" | "memref.rank" | "memref.dealloc", _) => {
                None
            }
            _ => Some(Home::Ub),
        },
    }
}

/// The front end marks what the cube's own loads cannot arrange.
pub fn needs_vector_layout(ir: &Editor, value: Value) -> bool {
    let marks = ["MayImplicitTransposeWithLastAxis", "maybeUnCollapsibleReshape"];
    let is_gathered = |op: Op| op.flag("gather_load") || op.flag("index_select_simd");
    value.defining_op().is_some_and(is_gathered)
        || ir.users(value.id()).any(|user| {
            user.name() == "annotation.mark" && marks.iter().any(|mark| user.flag(mark))
        })
}

/// The local memory that a load's own attributes ask for.
pub fn stated_by_load(load: Op) -> Option<Home> {
    match load.case("tcoretype").filter(|_| hivm(load) == "load") {
        Some("CUBE") => Some(Home::L1),
        Some("VECTOR") => Some(Home::Ub),
        _ => (hivm(load) == "load" && load.flag("may_implicit_transpose_with_last_axis"))
            .then_some(Home::Ub),
    }
}

#[derive(Default)]
pub struct Homes {
    homes: HashMap<ValueId, Home>,
    /// Where each value is wanted, by its users and by those of what it becomes.
    demands: HashMap<ValueId, HomeSet>,
}

impl Homes {
    pub fn of(ir: &Editor, function: Op) -> Self {
        let values: Vec<_> =
            values_in(function).filter(|value| value.ty().shaped().is_some()).collect();
        let mut homes = Self::default();
        for &value in &values {
            let wanted = uses(ir, value.id())
                .into_iter()
                .filter_map(|found| wish(ir.op(found.op), found.position));
            homes.demand(
                value,
                HomeSet::of(wanted.chain(needs_vector_layout(ir, value).then_some(Home::Ub))),
            );
        }
        // Nothing can be moved out of L1, so a load that would have to be goes to UB.
        loop {
            homes.settle(ir, function, &values);
            let merges = values
                .iter()
                .filter(|&&value| homes.get(value) != Some(Home::L1))
                .filter_map(|&value| Merge::of(value));
            let incoming = merges.flat_map(|merge| merge.incoming().collect::<Vec<_>>());
            let stuck: Vec<_> = incoming
                .filter(|&value| {
                    homes.get(value) == Some(Home::L1) && !homes.demands(value).has(Home::Ub)
                })
                .collect();
            if stuck.is_empty() {
                return homes;
            }
            stuck.into_iter().for_each(|value| homes.demand(value, HomeSet::of([Home::Ub])));
        }
    }

    /// `None` if it holds nothing yet, or is the caller's to place.
    pub fn get(&self, value: Value) -> Option<Home> {
        self.homes.get(&value.id()).copied()
    }

    pub fn demands(&self, value: Value) -> HomeSet {
        self.demands.get(&value.id()).copied().unwrap_or_default()
    }

    /// Where one use wants its value in the end.
    pub fn demands_of(&self, ir: &Editor, found: Use) -> HomeSet {
        let mut all = HomeSet::of(wish(ir.op(found.op), found.position));
        for later in successors(ir.op(found.op), found.position) {
            all.absorb(self.demands(later));
        }
        all
    }

    /// Where one use must find its value.
    pub fn required(&self, op: Op, position: usize) -> Option<Home> {
        if self.is_read_as_local_buffer(op) {
            return Some(Home::Ub);
        }
        Merge::fed_by(op, position)
            .map_or_else(|| need(op, position), |merge| self.get(merge.receivers[0]))
    }

    /// Only a tensor can be moved, so it must be in UB before it becomes a memref that is wanted there.
    fn is_read_as_local_buffer(&self, op: Op) -> bool {
        op.name() == "bufferization.to_memref"
            && op.results().any(|buffer| self.demands(buffer).has(Home::Ub))
    }

    fn demand(&mut self, value: Value, homes: HomeSet) {
        let mut open = vec![value];
        while let Some(value) = open.pop() {
            if self.demands.entry(value.id()).or_default().absorb(homes) {
                open.extend(predecessors(value));
            }
        }
    }

    /// The homes that have reached a merge are never forgotten, so this ends.
    fn settle(&mut self, ir: &Editor, function: Op, values: &[Value]) {
        self.homes.clear();
        let mut reached = HashMap::<ValueId, HomeSet>::new();
        let mut open: Vec<_> = values.iter().rev().copied().collect();
        while let Some(value) = open.pop() {
            let home = stated_by_type(value).or_else(|| match Merge::of(value) {
                Some(merge) => {
                    let reached = reached.entry(merge.receivers[0].id()).or_default();
                    reached
                        .absorb(HomeSet::of(merge.incoming().filter_map(|value| self.get(value))));
                    self.of_merge(ir, &merge, *reached)
                }
                None if is_function_argument(value) => is_entry(function).then_some(Home::Gm),
                None => self.of_result(value),
            });
            if home.is_some_and(|home| self.homes.insert(value.id(), home) != Some(home)) {
                let later = uses(ir, value.id())
                    .into_iter()
                    .flat_map(|found| successors(ir.op(found.op), found.position));
                open.extend(later);
            }
        }
    }

    fn of_merge(&self, ir: &Editor, merge: &Merge, reached: HomeSet) -> Option<Home> {
        let carried = merge.receivers[0];
        if !reached.has(Home::Gm) {
            return reached.only().or((reached != HomeSet::default()).then_some(Home::Ub));
        } else if !is_loop(merge.owner) || !is_tensor(carried) {
            return Some(Home::Gm);
        }
        let starts_there =
            merge.incoming().next().and_then(|start| self.get(start)) == Some(Home::Gm);
        let is_wanted =
            reached.only().is_some() || starts_there || self.demands(carried).has(Home::L1);
        Some(if is_wanted && can_stay_in_gm(ir, merge) { Home::Gm } else { Home::Ub })
    }

    fn of_result(&self, value: Value) -> Option<Home> {
        let op = value.defining_op().filter(|op| op.unknown().is_none())?;
        let by_demand =
            if self.demands(value).only() == Some(Home::L1) { Home::L1 } else { Home::Ub };
        Some(match op.name() {
            _ if self.is_read_as_local_buffer(op) => Home::Ub,
            _ if is_view(op) => return self.get(op.operands().next()?),
            _ if is_product(op) => Home::L0C,
            _ if is_store(op) || is_global_product(op) || in_place_store(op).is_some() => Home::Gm,
            "tensor.empty" => return None,
            "memref_ext.alloc_workspace" | "memref.get_global" | "func.call" => Home::Gm,
            "hivm.hir.nd2nz" => Home::L1,
            "hivm.hir.load" => stated_by_load(op).unwrap_or(by_demand),
            "memref.alloc" | "memref.alloca" => by_demand,
            _ => Home::Ub,
        })
    }
}

/// As [`need`], but also for the ops that take any memory except L1.
fn wish(op: Op, position: usize) -> Option<Home> {
    let operand = op.operands().nth(position)?;
    if hivm(op) == "load" && position == 1 && !is_tensor(operand) {
        return stated_by_load(op);
    }
    let looks_inside = op.unknown().is_some()
        || matches!(op.name(), "func.call" | "func.return" | "hivm.hir.debug");
    need(op, position)
        .filter(|_| reads(op, position) || !is_tensor(operand))
        .or(looks_inside.then_some(Home::Ub))
}

fn stated_by_type(value: Value) -> Option<Home> {
    match value.ty().shaped()?.address_space()? {
        "gm" => Some(Home::Gm),
        "ub" => Some(Home::Ub),
        "cc" => Some(Home::L0C),
        _ => Some(Home::L1),
    }
}
