//! Structural comparison. It shares nothing with the printer, so that it can judge it.

use std::collections::HashMap;

use super::{Block, Module, Op, Region, ValueId};

impl Module {
    /// The first way in which two modules differ, ignoring locations and the names of values.
    pub fn difference(&self, other: &Module) -> Option<String> {
        let ours = Numbering::of(self);
        let theirs = Numbering::of(other);
        // Equal block sizes keep the two walks in step, so neither can end early.
        self.top().walk().zip(other.top().walk()).find_map(|(a, b)| {
            let aspect = if a.name() != b.name() || a.unknown() != b.unknown() {
                "name or text".to_owned()
            } else if a.properties() != b.properties() {
                format!("properties: {} and {}", a.properties(), b.properties())
            } else if a.attributes() != b.attributes() {
                format!("attributes: {} and {}", a.attributes(), b.attributes())
            } else if a.data().segments != b.data().segments
                || !ours.operands(a).eq(theirs.operands(b))
            {
                "operands".to_owned()
            } else if !a.results().map(|v| v.ty()).eq(b.results().map(|v| v.ty())) {
                "result types".to_owned()
            } else if !successors(a).eq(successors(b)) {
                "successors".to_owned()
            } else if !same_outline(a, b) {
                "regions".to_owned()
            } else {
                return None;
            };
            Some(format!("{a:?} and {b:?} differ in their {aspect}"))
        })
    }
}

/// The position of each value among the definitions of a walk.
struct Numbering(HashMap<ValueId, usize>);

impl Numbering {
    fn of(module: &Module) -> Self {
        let values = module.top().walk().flat_map(|op| {
            op.results().chain(op.regions().flat_map(Region::blocks).flat_map(Block::arguments))
        });
        Self(values.map(|value| value.id()).zip(0..).collect())
    }

    fn operands(&self, op: Op<'_>) -> impl Iterator<Item = Option<&usize>> {
        op.operands().map(|value| self.0.get(&value.id()))
    }
}

fn successors(op: Op<'_>) -> impl Iterator<Item = Option<usize>> {
    op.successors().map(|target| target.region()?.blocks().position(|b| b.id() == target.id()))
}

fn same_outline(a: Op<'_>, b: Op<'_>) -> bool {
    let same_block = |(a, b): (Block<'_>, Block<'_>)| {
        a.ops().len() == b.ops().len()
            && a.arguments().map(|v| v.ty()).eq(b.arguments().map(|v| v.ty()))
    };
    a.regions().len() == b.regions().len()
        && a.regions().zip(b.regions()).all(|(a, b)| {
            a.blocks().len() == b.blocks().len() && a.blocks().zip(b.blocks()).all(same_block)
        })
}
