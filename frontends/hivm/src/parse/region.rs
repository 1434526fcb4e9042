//! Regions, blocks and their labels.

use std::collections::HashMap;
use std::mem::take;

use super::scope::Mention;
use super::{Parser, Result, fail};
use crate::ir::{BlockData, BlockId, OpId, Owner, RegionData, RegionId, Type};
use crate::limits;
use crate::ops::Trait;

pub(super) type Argument<'s> = (Mention<'s>, Type);

/// The blocks of the current region by name. One that is yet to come has its first use's offset.
pub(super) type Labels<'s> = HashMap<&'s str, (BlockId, Option<usize>)>;

impl<'s> Parser<'s> {
    /// `{ ... }`, where the op's own syntax may have declared the first block's `arguments`.
    pub(super) fn region(
        &mut self,
        arguments: Vec<Argument<'s>>,
        isolated: bool,
    ) -> Result<RegionId> {
        let start = self.offset;
        self.expect("{")?;
        if self.region_depth >= limits::REGION_DEPTH {
            return fail(start, format!("regions nest more than {} deep", limits::REGION_DEPTH));
        }
        self.region_depth += 1;
        let outer_scope = isolated.then(|| take(&mut self.scope));
        let outer_labels = take(&mut self.labels);
        let mark = self.scope.mark();

        let mut blocks = Vec::new();
        if !arguments.is_empty() || !(self.at("^") || self.at("}")) {
            blocks.push(self.arenas.add_block(BlockData::default()));
            self.block(blocks[0], arguments)?;
        }
        while self.at("^") {
            let (block, arguments) = self.block_header()?;
            blocks.push(block);
            self.block(block, arguments)?;
        }
        self.expect("}")?;

        self.check_labels_defined()?;
        self.labels = outer_labels;
        self.scope.rewind(mark);
        if let Some(outer) = outer_scope {
            self.check_values_defined()?;
            self.scope = outer;
        }
        self.region_depth -= 1;
        Ok(self.add_region(blocks))
    }

    /// A region in which custom form may leave out an `scf.yield` that has no operands.
    pub(super) fn yielding_region(&mut self, arguments: Vec<Argument<'s>>) -> Result<RegionId> {
        let region = self.region(arguments, false)?;
        let block = self.last_block(region);
        let last = self.arenas[block].ops.last().and_then(|&op| self.spec_of(op));
        if !last.is_some_and(|spec| spec.has(Trait::Terminator)) {
            let brace = self.consumed - 1;
            let location = self.locate(brace);
            let terminator = self.resolve_draft(self.draft_of("scf.yield"))?;
            let terminator = self.add_op(terminator, &[], brace, location)?;
            self.append(block, terminator);
        }
        Ok(region)
    }

    /// The last block of `region`, which is made if there is none.
    pub(super) fn last_block(&mut self, region: RegionId) -> BlockId {
        self.arenas[region].blocks.last().copied().unwrap_or_else(|| {
            let data = BlockData { parent: Some(region), ..BlockData::default() };
            let block = self.arenas.add_block(data);
            self.arenas[region].blocks.push(block);
            block
        })
    }

    pub(super) fn add_region(&mut self, blocks: Vec<BlockId>) -> RegionId {
        let region = self.arenas.add_region(RegionData::default());
        blocks.iter().for_each(|&block| self.arenas[block].parent = Some(region));
        self.arenas[region].blocks = blocks;
        region
    }

    pub(super) fn append(&mut self, block: BlockId, op: OpId) {
        self.arenas[block].ops.push(op);
        self.arenas[op].parent = Some(block);
    }

    fn block(&mut self, block: BlockId, arguments: Vec<Argument<'s>>) -> Result<()> {
        for (name, ty) in arguments {
            let value = self.define(name, false, ty, Owner::Block(block))?;
            self.arenas[block].arguments.push(value);
        }
        while !matches!(self.peek(), Some(b'^' | b'}') | None) {
            let op = self.operation()?;
            self.append(block, op);
        }
        Ok(())
    }

    /// `%name: type`.
    pub(super) fn argument(&mut self) -> Result<Argument<'s>> {
        let name = self.new_name()?;
        self.expect(":")?;
        let ty = self.ty()?;
        self.skip_location().map(|()| (name, ty))
    }

    fn block_header(&mut self) -> Result<(BlockId, Vec<Argument<'s>>)> {
        let start = self.offset;
        let (name, block) = self.label()?;
        if self.labels.get_mut(name).and_then(|(_, awaited)| awaited.take()).is_none() {
            return fail(start, format!("the block `{name}` is defined twice"));
        }
        let arguments = if self.at("(") { self.list(["(", ")"], Self::argument)? } else { vec![] };
        self.expect(":").map(|()| (block, arguments))
    }

    /// `^name`, and the block that it names.
    pub(super) fn label(&mut self) -> Result<(&'s str, BlockId)> {
        let start = self.offset;
        if !self.at("^") {
            return self.expected("a block");
        }
        let name = self.sigil_name()?;
        let new = || (self.arenas.add_block(BlockData::default()), Some(start));
        let block = self.labels.entry(name).or_insert_with(new).0;
        if self.labels.len() > limits::BLOCKS {
            return fail(start, format!("a region may have at most {} blocks", limits::BLOCKS));
        }
        Ok((name, block))
    }

    pub(super) fn check_labels_defined(&self) -> Result<()> {
        let awaited = self.labels.iter().filter_map(|(name, (_, offset))| Some(((*offset)?, name)));
        match awaited.min() {
            Some((offset, name)) => fail(offset, format!("this region has no block `{name}`")),
            None => Ok(()),
        }
    }
}
