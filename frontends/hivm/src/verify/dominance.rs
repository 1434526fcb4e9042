//! Which blocks of a region dominate which, straight from the definition. That is quadratic in
//! the number of blocks at worst, which [`BLOCKS`](crate::limits::BLOCKS) bounds.

use std::collections::HashMap;

use crate::ir::{Block, BlockId, Op, Region};

#[derive(Default)]
pub(super) struct Dominance {
    positions: HashMap<BlockId, usize>,
    /// `avoiding[a][b]`: whether a path from the entry reaches block `b` without passing `a`.
    avoiding: Vec<Vec<bool>>,
}

impl Dominance {
    pub fn of(region: Region<'_>) -> Self {
        let count = region.blocks().len();
        if count == 1 {
            return Self::default();
        }
        let positions: HashMap<_, _> = region.blocks().map(Block::id).zip(0..).collect();
        let targets = |block: Block<'_>| -> Vec<usize> {
            let successors = block.terminator().into_iter().flat_map(Op::successors);
            successors.filter_map(|next| positions.get(&next.id()).copied()).collect()
        };
        let edges: Vec<_> = region.blocks().map(targets).collect();
        let reach_avoiding = |avoided: usize| {
            let mut reached = vec![false; count];
            let mut stack = vec![0];
            while let Some(block) = stack.pop() {
                if block != avoided && !std::mem::replace(&mut reached[block], true) {
                    stack.extend(&edges[block]);
                }
            }
            reached
        };
        let avoiding = (0..count).map(reach_avoiding).collect();
        Self { positions, avoiding }
    }

    /// For two different blocks. Every block dominates one that cannot be reached.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let positions = self.positions.get(&a).zip(self.positions.get(&b));
        positions.is_some_and(|(&a, &b)| !self.avoiding[a][b])
    }
}
