//! Names for printing: those of the source, unless one would hide another.

use std::collections::HashSet;

use crate::ir::{Block, Module, Op, Region, RegionId, Value};

pub(super) struct Names {
    /// By [`ValueId::index`](crate::ir::ValueId::index), with the `%`.
    values: Vec<String>,
    /// By [`BlockId::index`](crate::ir::BlockId::index): the position in its region.
    blocks: Vec<usize>,
    visible: HashSet<String>,
    /// The open regions, and what each added to `visible`.
    frames: Vec<(RegionId, Vec<String>)>,
    /// Names that opaque ops define in their text. No made-up name may be one of them.
    reserved: HashSet<String>,
    next_number: usize,
}

impl Names {
    pub fn new(module: &Module) -> Self {
        let pieces = module.top().walk().filter_map(Op::unknown).flat_map(|op| &op.pieces);
        let after_sigils = pieces.flat_map(|piece| piece.split('%').skip(1));
        let names = after_sigils.filter_map(|s| s.split(|c: char| !c.is_alphanumeric()).next());
        Self {
            values: vec![String::new(); module.value_count()],
            blocks: vec![0; module.arenas.blocks.len()],
            visible: HashSet::new(),
            frames: Vec::new(),
            reserved: names.map(str::to_owned).collect(),
            next_number: 0,
        }
    }

    pub fn value(&self, value: Value<'_>) -> &str {
        &self.values[value.id().index()]
    }

    pub fn block(&self, block: Block<'_>) -> usize {
        self.blocks[block.id().index()]
    }

    /// Names all that `region` itself defines, unless it is already the innermost one open.
    pub fn enter(&mut self, region: Region<'_>) {
        if self.frames.last().is_some_and(|(open, _)| *open == region.id()) {
            return;
        }
        self.frames.push((region.id(), Vec::new()));
        for (position, block) in region.blocks().enumerate() {
            self.blocks[block.id().index()] = position;
            block.arguments().for_each(|argument| self.name_alone(argument));
            block.ops().for_each(|op| self.name_results(op));
        }
    }

    pub fn leave(&mut self) {
        for name in self.frames.pop().into_iter().flat_map(|(_, added)| added) {
            self.visible.remove(&name);
        }
    }

    fn name_results(&mut self, op: Op<'_>) {
        let stem = op.result().and_then(|first| first.name().strip_suffix("#0"));
        let all_numbered = |stem: &&str| {
            op.results().enumerate().all(|(i, result)| result.name() == format!("{stem}#{i}"))
        };
        let Some(stem) = stem.filter(all_numbered) else {
            return op.results().for_each(|result| self.name_alone(result));
        };
        let stem = self.claim(stem);
        for (number, result) in op.results().enumerate() {
            self.values[result.id().index()] = format!("%{stem}#{number}");
        }
    }

    fn name_alone(&mut self, value: Value<'_>) {
        self.values[value.id().index()] = format!("%{}", self.claim(value.name()));
    }

    fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut usable = !name.is_empty() && !name.contains('#');
        while !usable || self.visible.contains(&name) {
            name = format!("v{}", self.next_number);
            self.next_number += 1;
            usable = !self.reserved.contains(&name);
        }
        self.visible.insert(name.clone());
        if let Some((_, added)) = self.frames.last_mut() {
            added.push(name.clone());
        }
        name
    }
}
