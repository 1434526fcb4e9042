//! Decides whether a loop's arguments can be given homes, and which copies that takes.
//!
//! A copy parts a buffer from its aliases, which shows only if one of them is written afterwards.
//! The buffer that an argument starts as can be its home if nothing else uses it again.

use std::collections::{BTreeSet, HashSet};

use tileproof_hivm::ir::{Editor, Op, Shaped, Type};

use super::arguments::{arguments_behind, carriers};
use super::insert::{Copies, CopyBack, Home, Operand, static_type};
use crate::plan::Analysis;
use crate::plan::flow::{Edge, Flow, Move, Origin};
use crate::plan::liveness::Liveness;
use crate::plan::memory::{Memory, reach};
use crate::plan::meter::Meter;
use crate::refusal::Outcome;

pub struct Homes<'a> {
    ir: &'a Editor,
    analysis: &'a Analysis,
    flow: &'a Flow,
    /// When a write through a root may still come.
    written: Liveness,
    meter: &'a Meter,
}

/// How a moved buffer stands to the others that are live after its edge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    Alone,
    OnlyRead,
    /// A copy might behave differently.
    Observable,
}

fn move_to(edge: &Edge, target: usize) -> Option<Move> {
    edge.moves.iter().copied().find(|moved| moved.target == target)
}

impl<'a> Homes<'a> {
    pub fn new(ir: &'a Editor, analysis: &'a Analysis, meter: &'a Meter) -> Outcome<Self> {
        let flow = &analysis.flow;
        let written = Liveness::of(flow, |access| access.is_write, meter)?;
        Ok(Self { ir, analysis, flow, written, meter })
    }

    fn shape(&self, root: usize) -> Option<&'a Shaped> {
        let value = self.ir.value(self.flow.roots[root].value);
        let Type::MemRef(shaped) = value.ty() else { return None };
        let is_static = shaped.element_count().is_some();
        (is_static && Memory::of(value) == Some(Memory::UB)).then_some(shaped)
    }

    /// The roots, but for `except`, that are live after an edge and may then be what `root` was
    /// before.
    fn aliases(&self, edge: &Edge, root: usize, except: usize) -> Outcome<Vec<usize>> {
        let Analysis { flow, live, occupancy, .. } = self.analysis;
        let origins = &flow.roots[root].origins;
        let mut aliases = Vec::new();
        for origin in origins {
            let holders = &occupancy[origin.site].roots;
            self.meter.pay(holders.len() + edge.moves.len())?;
            let may_be = |other: usize| flow.roots[other].origins.contains(origin);
            let kept = holders.iter().filter(|&&other| flow.roots[other].stretch != edge.to);
            aliases.extend(kept.filter(|&&other| may_be(other)));
            let moved =
                edge.moves.iter().filter(|m| m.source.is_some_and(|view| may_be(view.root)));
            aliases.extend(moved.map(|moved| moved.target));
        }
        aliases.retain(|&alias| alias != except && live.is_live(alias, edge.to));
        Ok(aliases)
    }

    fn sharing(&self, edge: &Edge, target: usize) -> Outcome<Sharing> {
        let source = move_to(edge, target).and_then(|moved| moved.source).map(|view| view.root);
        let Some(source) = source.filter(|&source| !self.flow.roots[source].is_foreign) else {
            return Ok(Sharing::Observable);
        };
        let aliases = self.aliases(edge, source, target)?;
        let is_written = |&root: &usize| self.written.is_live(root, edge.to);
        Ok(match (aliases.is_empty(), aliases.iter().chain([&target]).any(is_written)) {
            (true, _) => Sharing::Alone,
            (false, false) => Sharing::OnlyRead,
            (false, true) => Sharing::Observable,
        })
    }

    /// Whether a copy of a root's elements is all that can be got at through it.
    fn is_copyable(&self, root: usize) -> Outcome<bool> {
        let Analysis { flow, sites, occupancy, .. } = self.analysis;
        let Some(shaped) = self.shape(root) else { return Ok(false) };
        let dense = reach(shaped).filter(|_| shaped.layout.is_none());
        let strides = shaped.strided().map(|layout| layout.strides);
        let mut is_copyable = strides.is_some_and(|strides| !strides.contains(&Some(0)));
        for &Origin { site, .. } in &flow.roots[root].origins {
            let holders = &occupancy[site].roots;
            self.meter.pay(holders.len())?;
            let mut passed = holders.iter().filter(|&&other| Some(other) != flow.site_roots[site]);
            let is_whole = dense == Some(sites[site].bytes);
            is_copyable &= !occupancy[site].is_kept
                && (is_whole || !passed.any(|&other| flow.roots[other].reaches_out));
        }
        Ok(is_copyable)
    }

    /// Whether a loop is entered only at its start, and each edge back to that is the only way on.
    fn is_plain(&self, first: usize) -> Outcome<bool> {
        let flow = self.flow;
        let back: Vec<_> = flow.edges_into(first).filter(|edge| flow.closes_loop(edge)).collect();
        let mut pending: Vec<_> = back.iter().map(|edge| edge.from).collect();
        let mut seen = HashSet::from([first]);
        while let Some(stretch) = pending.pop() {
            self.meter.pay(1)?;
            if flow.start(stretch) < flow.start(first) {
                return Ok(false);
            } else if seen.insert(stretch) {
                pending.extend(flow.edges_into(stretch).map(|edge| edge.from));
            }
        }
        Ok(back.iter().all(|edge| self.ir.op(edge.op).name() != "cf.cond_br"))
    }

    /// The arguments through which a loop carries a site, if they can all have homes. Any argument
    /// that is set from one of them is among them.
    pub fn arguments_to_house(&self, site: usize, first: usize) -> Outcome<Option<Vec<usize>>> {
        let flow = self.flow;
        let arguments = carriers(self.analysis, site, first);
        let mut can = !arguments.is_empty() && self.is_plain(first)?;
        for &argument in &arguments {
            can = can && self.is_copyable(argument)?;
            for edge in flow.edges_into(first) {
                can &= match self.sharing(edge, argument)? {
                    Sharing::Alone => true,
                    Sharing::OnlyRead => {
                        let position = move_to(edge, argument).map(|moved| moved.operand);
                        let first_value =
                            position.and_then(|at| self.ir.op(edge.op).operands().nth(at));
                        flow.closes_loop(edge) || first_value.and_then(static_type).is_some()
                    }
                    Sharing::Observable => false,
                };
            }
        }
        Ok(can.then_some(arguments))
    }

    /// Adds the copies that give homes to a loop's arguments.
    pub fn house(&self, first: usize, arguments: &BTreeSet<usize>, copies: &mut Copies) -> Outcome {
        let flow = self.flow;
        let operand = |edge: &Edge, moved: Move| Operand { op: edge.op, position: moved.operand };
        let (back, entries): (Vec<_>, Vec<_>) =
            flow.edges_into(first).partition(|edge| flow.closes_loop(edge));
        let mut homes = Vec::new();
        for &argument in arguments {
            let mut home = Home::Argument(flow.roots[argument].value);
            for (edge, moved) in entries.iter().filter_map(|&e| Some((e, move_to(e, argument)?))) {
                if self.sharing(edge, argument)? != Sharing::Alone {
                    copies.entering.push(operand(edge, moved));
                }
                // The region that ends its trip does not see the arguments of the first.
                if self.ir.op(edge.op).name() == "scf.while" {
                    home = Home::Initial(operand(edge, moved));
                }
            }
            homes.push((argument, home));
        }
        for edge in back {
            let mut together = Vec::new();
            for &(argument, home) in &homes {
                let Some(moved) = move_to(edge, argument) else { continue };
                let mut reads = arguments_behind(flow, moved, first, self.meter)?;
                // Two dense views of all of one home are the same view.
                if self.shape(argument).is_some_and(|shaped| shaped.layout.is_none()) {
                    reads.remove(&argument);
                }
                let copy = |source, reads| CopyBack { source, argument, home, reads };
                match self.end_of_scope(edge, moved)?.filter(|_| !reads.contains(&argument)) {
                    Some(source) => copies.leaving.push(vec![copy(source, BTreeSet::new())]),
                    None => together.push(copy(operand(edge, moved), reads)),
                }
            }
            copies.leaving.push(together);
        }
        Ok(())
    }

    /// A scope is a stage of a pipeline, so what it makes for the next trip is copied inside it, if
    /// the argument's last use has passed. This is the operand of its `scope.return`.
    fn end_of_scope(&self, back: &Edge, moved: Move) -> Outcome<Option<Operand>> {
        let terminator = self.ir.op(back.op);
        let value = terminator.operands().nth(moved.operand);
        let is_stage = |op: &Op| {
            let [own, loops] = [*op, terminator].map(|op| op.block().map(|block| block.id()));
            op.name() == "scope.scope" && own == loops
        };
        let is_for = terminator.parent().is_some_and(|parent| parent.name() == "scf.for");
        let is_staged =
            is_for && value.and_then(|v| v.defining_op()).is_some_and(|op| is_stage(&op));
        let Some(result) = moved.source.map(|view| view.root).filter(|_| is_staged) else {
            return Ok(None);
        };
        let is_passed_once =
            back.moves.iter().filter(|m| m.source.is_some_and(|v| v.root == result));
        let Some(exit) = self.flow.edges_into(self.flow.roots[result].stretch).next() else {
            return Ok(None);
        };
        let is_free = is_passed_once.count() == 1
            && self.sharing(exit, result)? == Sharing::Alone
            && self.aliases(exit, moved.target, result)?.is_empty();
        let returned = move_to(exit, result).filter(|_| is_free);
        Ok(returned.map(|returned| Operand { op: exit.op, position: returned.operand }))
    }
}
