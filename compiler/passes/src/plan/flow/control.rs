//! Lays a function's control flow out as stretches and edges.

use std::collections::{BTreeSet, HashMap, HashSet};

use tileproof_hivm::ir::{Block, Op, Region, Value};

use super::{Builder, Edge, MOMENTS, Move, Pipeline, Root, Stretch, View};
use crate::plan::effect::may_be_buffer;
use crate::refusal::{Outcome, refuse};

/// A stretch, and the values that each edge into it sets.
struct Target<'m> {
    stretch: usize,
    values: Vec<Value<'m>>,
}

/// Where a region's terminators go. `scf.condition` has both.
#[derive(Clone, Copy, Default)]
struct Exits<'a, 'm> {
    onward: Option<&'a Target<'m>>,
    out: Option<&'a Target<'m>>,
}

/// The blocks that can be reached, each after those that dominate it, and otherwise in the order
/// that branches name them.
fn layout(region: Region<'_>) -> Vec<Block<'_>> {
    let mut seen = HashSet::new();
    let mut order = Vec::new();
    let mut stack = Vec::from_iter(region.entry().map(|entry| (entry, false)));
    while let Some((block, is_done)) = stack.pop() {
        if is_done {
            order.push(block);
        } else if seen.insert(block.id()) {
            stack.push((block, true));
            let successors = block.terminator().into_iter().flat_map(Op::successors);
            stack.extend(successors.map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}

impl Builder<'_> {
    pub(super) fn function(&mut self, function: Op) -> Outcome {
        let entry = self.target([]);
        self.region(function.region("body"), &entry, Exits::default())
    }

    pub(super) fn add_root(&mut self, value: Value, stretch: usize) -> usize {
        let root = self.flow.roots.len();
        self.flow.roots.push(Root {
            value: value.id(),
            stretch,
            born: self.flow.end,
            origins: BTreeSet::new(),
            sources: Vec::new(),
            is_foreign: false,
            is_shifted: false,
            reaches_out: false,
            is_kept: false,
        });
        self.flow.views.insert(value.id(), View { root, is_shifted: false });
        root
    }

    fn target<'m>(&mut self, values: impl IntoIterator<Item = Value<'m>>) -> Target<'m> {
        let stretch = self.flow.stretches.len();
        let values = Vec::from_iter(values);
        self.flow.stretches.push(Stretch::default());
        for &value in values.iter().filter(|&&value| may_be_buffer(value)) {
            self.add_root(value, stretch);
        }
        Target { stretch, values }
    }

    fn begin(&mut self, target: &Target) {
        let now = self.flow.end;
        for view in target.values.iter().filter_map(|value| self.flow.views.get(&value.id())) {
            self.flow.roots[view.root].born = now;
        }
        self.current = target.stretch;
        self.flow.stretches[target.stretch].times.start = now;
        self.tick();
    }

    fn tick(&mut self) {
        self.flow.end += MOMENTS;
        self.flow.stretches[self.current].times.end = self.flow.end;
    }

    fn add_edge(&mut self, op: Op, to: usize, moves: Vec<Move>) {
        let from = self.current;
        for Move { source, target, .. } in &moves {
            self.flow.roots[*target].sources.extend(source.map(|view| (view.root, from)));
        }
        self.flow.stretches[to].incoming.push(self.flow.edges.len());
        self.flow.edges.push(Edge { from, to, op: op.id(), moves });
    }

    /// An edge that moves `values`, which are the operands of `op` from `first` on.
    fn pass<'m>(
        &mut self,
        op: Op,
        first: usize,
        values: impl Iterator<Item = Value<'m>>,
        to: &Target,
    ) {
        let moves = values.zip(&to.values).zip(first..).filter_map(|((from, &to), operand)| {
            Some(Move { operand, source: self.view(from), target: self.view(to)?.root })
        });
        self.add_edge(op, to.stretch, moves.collect());
    }

    fn jump(&mut self, op: Op, first: usize, to: &Target) {
        self.pass(op, first, op.operands().skip(first), to);
    }

    /// Each result of `op` becomes any one of `choices`.
    pub(super) fn choose(&mut self, op: Op, choices: &[Option<View>]) {
        let next = self.target(op.results());
        let targets = op.results().filter_map(|result| self.view(result));
        let moves = targets.flat_map(|target| {
            choices.iter().map(move |&source| Move { operand: 0, source, target: target.root })
        });
        self.add_edge(op, next.stretch, moves.collect());
        self.begin(&next);
    }

    fn region(&mut self, region: Option<Region>, entry: &Target, exits: Exits) -> Outcome {
        let blocks = region.map(layout).unwrap_or_default();
        let later = blocks.iter().skip(1).map(|block| (block.id(), self.target(block.arguments())));
        let targets: HashMap<_, _> = later.collect();
        let target = |block: Block| targets.get(&block.id()).unwrap_or(entry);
        for block in blocks {
            self.begin(target(block));
            for op in block.ops() {
                self.tick();
                match op.name() {
                    "cf.br" | "cf.cond_br" => {
                        let mut first = op.group("condition").len();
                        for next in op.successors() {
                            self.jump(op, first, target(next));
                            first += next.arguments().len();
                        }
                    }
                    "scf.condition" | "scf.yield" | "scope.return" => {
                        for exit in exits.onward.into_iter().chain(exits.out) {
                            self.jump(op, op.group("condition").len(), exit);
                        }
                    }
                    _ => self.op(op)?,
                }
            }
            if let Some(last) = block.terminator().filter(|last| last.unknown().is_some()) {
                return refuse(last, "ends a block, and where it leads is not known");
            }
        }
        Ok(())
    }

    fn op(&mut self, op: Op) -> Outcome {
        let next = match op.name() {
            "scf.for" => self.for_loop(op)?,
            "scf.while" => self.while_loop(op)?,
            "scf.if" | "scf.execute_region" | "scope.scope" => self.one_region(op)?,
            _ => return self.uses(op),
        };
        self.begin(&next);
        Ok(())
    }

    /// The test has a stretch of its own, which both the body and the end of the loop follow.
    fn for_loop<'m>(&mut self, op: Op<'m>) -> Outcome<Target<'m>> {
        let carried = op.body("body").into_iter().flat_map(|body| body.arguments().skip(1));
        let test = self.target(carried);
        let body = self.target([]);
        let next = self.target(op.results());
        self.jump(op, op.operands().len() - test.values.len(), &test);
        self.begin(&test);
        self.add_edge(op, body.stretch, Vec::new());
        self.pass(op, 0, test.values.iter().copied(), &next);
        let outer = std::mem::take(&mut self.staged);
        self.region(op.region("body"), &body, Exits { onward: Some(&test), out: None })?;
        let scopes = std::mem::replace(&mut self.staged, outer);
        if !scopes.is_empty() {
            let times = self.flow.start(test.stretch)..self.flow.end;
            self.flow.pipelines.push(Pipeline { times, scopes });
        }
        Ok(next)
    }

    fn while_loop<'m>(&mut self, op: Op<'m>) -> Outcome<Target<'m>> {
        let [before, after] = ["before", "after"]
            .map(|name| self.target(op.body(name).into_iter().flat_map(Block::arguments)));
        let next = self.target(op.results());
        self.jump(op, 0, &before);
        self.region(
            op.region("before"),
            &before,
            Exits { onward: Some(&after), out: Some(&next) },
        )?;
        self.region(op.region("after"), &after, Exits { onward: Some(&before), out: None })?;
        Ok(next)
    }

    /// An op that runs one of its regions, of which a missing `else` is one.
    fn one_region<'m>(&mut self, op: Op<'m>) -> Outcome<Target<'m>> {
        let from = self.current;
        let start = self.flow.end;
        let next = self.target(op.results());
        for region in op.regions() {
            self.current = from;
            if region.entry().is_none() {
                self.add_edge(op, next.stretch, Vec::new());
                continue;
            }
            let entry = self.target([]);
            self.add_edge(op, entry.stretch, Vec::new());
            self.region(Some(region), &entry, Exits { onward: None, out: Some(&next) })?;
        }
        if op.attr("hivm.preload_num").is_some() {
            self.staged.push(start..self.flow.end);
        }
        Ok(next)
    }
}
