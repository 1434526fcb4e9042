//! Borrowed views of values, blocks and regions.

use std::fmt;

use super::{Attribute, BlockId, Module, Op, Owner, RegionId, Type, ValueId};

/// An op's result or a block's argument. It displays as its source name, such as `%3#1`.
#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(super) module: &'m Module,
    pub(super) id: ValueId,
}

impl<'m> Value<'m> {
    /// Its id.
    pub fn id(self) -> ValueId {
        self.id
    }

    /// Its type.
    pub fn ty(self) -> &'m Type {
        &self.module.arenas[self.id].ty
    }

    /// Its name in the source, without the `%`. It is empty if the source gave none.
    pub fn name(self) -> &'m str {
        &self.module.arenas[self.id].name
    }

    /// The op that it is a result of, or `None` for a block argument.
    pub fn defining_op(self) -> Option<Op<'m>> {
        match self.module.arenas[self.id].owner? {
            Owner::Op(op) => Some(self.module.op(op)),
            Owner::Block(_) => None,
        }
    }

    /// The block that it is an argument of, or that holds its defining op.
    pub fn block(self) -> Option<Block<'m>> {
        match self.module.arenas[self.id].owner? {
            Owner::Op(op) => self.module.op(op).block(),
            Owner::Block(block) => Some(self.module.block(block)),
        }
    }

    /// Its value, if an `arith.constant` defines it.
    pub fn constant(self) -> Option<&'m Attribute> {
        self.defining_op().filter(|op| op.name() == "arith.constant")?.attr("value")
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.module, other.module) && self.id == other.id
    }
}

impl Eq for Value<'_> {}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.name())
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}: {}", self.ty())
    }
}

/// Arguments, and ops that run in order.
#[derive(Clone, Copy)]
pub struct Block<'m> {
    pub(super) module: &'m Module,
    pub(super) id: BlockId,
}

impl<'m> Block<'m> {
    /// Its id.
    pub fn id(self) -> BlockId {
        self.id
    }

    /// Its arguments.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        self.module.arenas[self.id].arguments.iter().map(move |&id| self.module.value(id))
    }

    /// Its ops, with the terminator even where custom form leaves that out.
    pub fn ops(self) -> impl ExactSizeIterator<Item = Op<'m>> + DoubleEndedIterator + Clone {
        self.module.arenas[self.id].ops.iter().map(move |&id| self.module.op(id))
    }

    /// Its last op, which is the terminator in every region that needs one.
    pub fn terminator(self) -> Option<Op<'m>> {
        self.ops().next_back()
    }

    /// The region that holds it.
    pub fn region(self) -> Option<Region<'m>> {
        self.module.arenas[self.id].parent.map(|id| self.module.region(id))
    }
}

/// The blocks inside an op.
#[derive(Clone, Copy)]
pub struct Region<'m> {
    pub(super) module: &'m Module,
    pub(super) id: RegionId,
}

impl<'m> Region<'m> {
    /// Its id.
    pub fn id(self) -> RegionId {
        self.id
    }

    /// Its blocks.
    pub fn blocks(self) -> impl ExactSizeIterator<Item = Block<'m>> + DoubleEndedIterator + Clone {
        self.module.arenas[self.id].blocks.iter().map(move |&id| self.module.block(id))
    }

    /// Its first block. A declaration and a missing `else` have none.
    pub fn entry(self) -> Option<Block<'m>> {
        self.blocks().next()
    }

    /// The op that holds it.
    pub fn op(self) -> Option<Op<'m>> {
        self.module.arenas[self.id].parent.map(|id| self.module.op(id))
    }
}
