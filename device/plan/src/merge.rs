//! Joins items into larger rectangles, which leaves a far smaller problem.
//!
//! Items with the same lifetime can be stacked, and items of the same size can be chained when one
//! starts as the other ends. A plan for the blocks is a plan for the items. The converse is false,
//! so a failure here proves nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fastrand::Rng;

use crate::budget::Meter;
use crate::item::Item;

/// Stacking allows more chaining and the reverse, but a pass may join as little as one pair.
const MAX_PASSES: usize = 32;

/// Items joined into blocks.
pub struct Merged {
    /// Each block, and the item that stands for it and shares its offset.
    blocks: Vec<(Item, usize)>,
    /// In the order in which they were made.
    joints: Vec<Joint>,
}

/// The block of `item` became part of the block of `anchor`, at `height` above it.
struct Joint {
    item: usize,
    anchor: usize,
    height: u64,
}

impl Merged {
    /// Draws one of the many ways to merge `items`, whose sizes in one section must sum within `u64`.
    pub fn draw(items: &[Item], random: &mut Rng, meter: &mut Meter) -> Self {
        let mut merged =
            Self { blocks: items.iter().copied().zip(0..).collect(), joints: Vec::new() };
        let chains = random.u8(..4) > 0;
        // Two items may match by chance, so some draws pass over a share of the joints.
        let skipped_percent = [0, 0, 3, 10][usize::from(random.u8(..4))];
        for _ in 0..MAX_PASSES {
            let before = merged.blocks.len();
            meter.charge_setup(before);
            merged.stack(random, skipped_percent);
            if chains {
                merged.chain(random, skipped_percent);
            }
            if merged.blocks.len() == before || random.u8(..100) < skipped_percent {
                break;
            }
        }
        merged
    }

    pub fn blocks(&self) -> Vec<Item> {
        self.blocks.iter().map(|&(block, _)| block).collect()
    }

    /// The items' offsets, from the blocks'.
    pub fn unfold(&self, block_offsets: &[u64]) -> Vec<u64> {
        let mut offsets = vec![0; self.blocks.len() + self.joints.len()];
        for (&(_, item), &offset) in self.blocks.iter().zip(block_offsets) {
            offsets[item] = offset;
        }
        for joint in self.joints.iter().rev() {
            offsets[joint.item] = offsets[joint.anchor] + joint.height;
        }
        offsets
    }

    fn stack(&mut self, random: &mut Rng, skipped_percent: u8) {
        let mut loose = std::mem::take(&mut self.blocks);
        loose.sort_by_key(|(block, _)| {
            (block.start, block.end, Reverse(block.alignment), block.ceiling)
        });
        for (upper, item) in loose {
            if let Some((lower, anchor)) = self.blocks.last_mut()
                && lower.sections() == upper.sections()
                && lower.alignment.is_multiple_of(upper.alignment)
                && lower.size.is_multiple_of(upper.alignment)
                && random.u8(..100) >= skipped_percent
            {
                self.joints.push(Joint { item, anchor: *anchor, height: lower.size });
                lower.size += upper.size;
                lower.ceiling = upper.ceiling.min(lower.ceiling.saturating_add(upper.size));
            } else {
                self.blocks.push((upper, item));
            }
        }
    }

    /// The blocks must be in order of start.
    fn chain(&mut self, random: &mut Rng, skipped_percent: u8) {
        let mut by_end = BTreeMap::<_, Vec<usize>>::new();
        for (next, item) in std::mem::take(&mut self.blocks) {
            let mut position = self.blocks.len();
            if let Some(matches) = by_end.get_mut(&(next.start, next.size, next.alignment))
                && !matches.is_empty()
                && random.u8(..100) >= skipped_percent
            {
                position = matches.swap_remove(random.usize(..matches.len()));
                let (earlier, anchor) = &mut self.blocks[position];
                self.joints.push(Joint { item, anchor: *anchor, height: 0 });
                earlier.end = next.end;
                earlier.ceiling = earlier.ceiling.min(next.ceiling);
            } else {
                self.blocks.push((next, item));
            }
            by_end.entry((next.end, next.size, next.alignment)).or_default().push(position);
        }
    }
}
