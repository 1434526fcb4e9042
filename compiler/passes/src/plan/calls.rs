//! The order in which functions are planned, and the bytes that each must leave alone.
//!
//! A function's buffers lie above those of the functions that it calls, and above any that already
//! have an address.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tileproof_hivm::ir::{Editor, Op, OpId};

use super::Options;
use super::memory::{self, Memory, integer};
use super::site::is_site;
use crate::refusal::{Outcome, refuse};

/// For each memory, the end of the bytes that are taken, or an op that takes bytes that are not
/// known.
#[derive(Clone, Default)]
pub struct Taken(BTreeMap<Memory, Result<u64, OpId>>);

impl Taken {
    fn of(ir: &Editor, function: Op) -> Self {
        let mut taken = Self::default();
        for op in function.walk() {
            let (memory, group) = match op.name() {
                "hivm.hir.pointer_cast" => (op.result().and_then(Memory::of), "addrs"),
                "memref_ext.alloc_workspace" => (Some(Memory::WORKSPACE), "offset"),
                _ => continue,
            };
            for (memory, address) in op.group(group).filter_map(|address| Some((memory?, address)))
            {
                let start = integer(address).and_then(|start| u32::try_from(start).ok());
                let end = start.zip(memory::bytes(ir, op)).map(|(at, bytes)| u64::from(at) + bytes);
                taken.raise(memory, end.ok_or(op.id()));
            }
        }
        taken
    }

    pub fn raise(&mut self, memory: Memory, end: Result<u64, OpId>) {
        let known = self.0.entry(memory).or_insert(Ok(0));
        *known = end.max(*known);
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(&memory, &end)| self.raise(memory, end));
    }

    pub fn floor(&self, ir: &Editor, memory: Memory) -> Outcome<u64> {
        self.0.get(&memory).copied().unwrap_or(Ok(0)).or_else(|op| {
            let clause = "takes bytes that are not known, so other buffers cannot be kept off them";
            refuse(ir.op(op), clause)
        })
    }
}

pub struct Function {
    pub op: OpId,
    pub is_called: bool,
    /// By addresses that the module already has.
    pub taken: Taken,
    pub callees: BTreeSet<OpId>,
}

/// The functions that run on the device, each after those that it calls.
pub fn callees_first(ir: &Editor, options: &Options) -> Outcome<Vec<Function>> {
    let on_device = |function: &Op| {
        function.body("body").is_some() && function.case("hacc.function_kind") != Some("HOST")
    };
    let ops: Vec<_> = ir.functions().filter(on_device).collect();
    let scope = |function: Op| function.parent().map(Op::id);
    let named =
        ops.iter().enumerate().map(|(index, &op)| ((scope(op), op.string("sym_name")), index));
    let named: HashMap<_, _> = named.collect();
    let mut callers = vec![BTreeSet::new(); ops.len()];
    let mut functions = Vec::new();
    let mut everywhere = Taken::default();
    for (index, &op) in ops.iter().enumerate() {
        let names = op.walk().filter_map(|call| call.string("callee"));
        let called = names.filter_map(|name| named.get(&(scope(op), Some(name))));
        let callees = called.inspect(|&&callee| _ = callers[callee].insert(index));
        let callees = callees.map(|&callee| ops[callee].id()).collect();
        let taken = Taken::of(ir, op);
        everywhere.add(&taken);
        functions.push(Some(Function { op: op.id(), is_called: false, taken, callees }));
    }

    let mut waiting: Vec<_> = functions.iter().flatten().map(|f| f.callees.len()).collect();
    let mut ready: BTreeSet<_> = (0..ops.len()).filter(|&index| waiting[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop_first() {
        for &caller in &callers[index] {
            waiting[caller] -= 1;
            ready.extend((waiting[caller] == 0).then_some(caller));
        }
        order.extend(functions[index].take().map(|function| match callers[index].is_empty() {
            true => function,
            false => Function { is_called: true, taken: everywhere.clone(), ..function },
        }));
    }
    let mut recursive = functions.iter().flatten().flat_map(|function| ir.op(function.op).walk());
    match recursive.find(|&op| is_site(op, options)) {
        Some(site) => refuse(site, "is in a function that leads to a recursive call"),
        None => Ok(order),
    }
}
