//! Writes addresses into the module.

use std::collections::{HashMap, HashSet};

use tileproof_hivm::ir::{
    Attribute, BlockId, Editor, NewOp, Op, OpId, Place, Type, Value, ValueId,
};

use super::Options;
use super::effect::{Effect, effect};
use super::flow::Flow;
use super::groups::Group;
use super::memory::dynamic_sizes;
use super::site::{Site, is_site, loop_around};

/// Erases each site that nothing uses, and the unused views that would keep it.
pub fn erase_unused(ir: &mut Editor, function: OpId, options: &Options) {
    let mut made = HashSet::new();
    let mut ops = Vec::new();
    for op in ir.op(function).walk() {
        let is_view = matches!(effect(op), Effect::View { .. })
            && op.operands().next().is_some_and(|source| made.contains(&source.id()));
        if is_view || is_site(op, options) {
            made.extend(op.result().map(Value::id));
            ops.push(op.id());
        }
    }
    for op in ops.into_iter().rev() {
        if ir.op(op).results().all(|result| ir.users(result.id()).len() == 0) {
            ir.erase(op);
        }
    }
}

/// A buffer that has an address was never allocated, and must not be freed.
pub fn erase_deallocations(ir: &mut Editor, function: OpId, flow: &Flow) {
    let frees = |op: &Op| {
        op.name() == "memref.dealloc" && op.operands().any(|freed| flow.is_planned(freed))
    };
    let ops: Vec<_> = ir.op(function).walk().filter(frees).map(Op::id).collect();
    ops.into_iter().for_each(|op| ir.erase(op));
}

/// The addresses of each site of a group. One that is not marked turns with those in its loop that
/// are, or else it would make every trip wait for the same slot.
pub fn share_out(
    ir: &Editor,
    sites: &[Site],
    group: &Group,
    all: &[u64],
) -> Vec<(usize, Vec<u64>)> {
    let innermost = |site: usize| loop_around(ir.op(sites[site].op)).map(|(outer, _)| outer.id());
    let mut most = HashMap::new();
    for &site in &group.sites {
        let slots = most.entry(innermost(site)).or_insert(1);
        *slots = sites[site].slots.max(*slots);
    }
    let own = |site: usize| match sites[site].slots {
        1 => most[&innermost(site)],
        marked => marked,
    };
    group.sites.iter().map(|&site| (site, all[..own(site)].to_vec())).collect()
}

pub struct Rewriter<'a> {
    ir: &'a mut Editor,
    entry: BlockId,
    constants: HashMap<u64, ValueId>,
}

impl<'a> Rewriter<'a> {
    /// `entry` is the function's first block.
    pub fn new(ir: &'a mut Editor, entry: BlockId) -> Self {
        Self { ir, entry, constants: HashMap::new() }
    }

    fn constants(&mut self, numbers: &[u64], ty: &Type) -> Vec<ValueId> {
        let constant = |&number: &u64| {
            *self.constants.entry(number).or_insert_with(|| {
                let value = Attribute::Integer { value: number as i64, ty: ty.clone() };
                let op = NewOp::new("arith.constant").attr("value", value).giving([ty.clone()]);
                self.ir.compute(Place::Start(self.entry), op)
            })
        };
        numbers.iter().map(constant).collect()
    }

    pub fn place(&mut self, site: OpId, addresses: &[u64]) {
        if self.ir.op(site).name() == "memref_ext.alloc_workspace" {
            let offsets = self.constants(addresses, &Type::Index);
            return self.ir.set_group(site, "offset", offsets);
        }
        let addresses = self.constants(addresses, &Type::I64);
        let op = self.ir.op(site);
        let Some(old) = op.result() else { return };
        let sizes: Vec<_> = dynamic_sizes(op).map(Value::id).collect();
        let is_mark = |user: &Op| {
            let is_plain = user.name() == "annotation.mark" && user.operands().len() == 1;
            is_plain && user.attr("hivm.multi_buffer").is_some()
        };
        let marks: Vec<_> = self.ir.users(old.id()).filter(is_mark).map(Op::id).collect();
        // As in the vendor's output, a marked buffer takes its turn at the start of each trip.
        let trip = loop_around(op).and_then(|(_, holder)| holder.block()).map(|block| block.id());
        let hoisted = trip.filter(|_| addresses.len() > 1 && !marks.is_empty() && sizes.is_empty());
        let cast = NewOp::new("hivm.hir.pointer_cast").giving([old.ty().clone()]);
        let old = old.id();
        let cast = cast.with("addrs", addresses).with("dynamicSizes", sizes);
        let cast = self.ir.insert(Place::Before(site), cast);
        if let Some(new) = self.ir.op(cast).result().map(Value::id) {
            self.ir.replace_uses(old, new);
        }
        self.ir.erase(site);
        if let Some(block) = hoisted {
            self.ir.move_op(cast, Place::Start(block));
            marks.into_iter().for_each(|mark| self.ir.move_op(mark, Place::After(cast)));
        }
    }
}
