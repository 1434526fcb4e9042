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
const MAX_PASSES: usize = 128;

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

/// Which of the possible joints a pass makes.
#[derive(Clone, Copy)]
struct JointFilter {
    /// It passes over this many at random.
    skipped_percent: u8,
    /// It passes over those with less than this share of the best one's evidence.
    caution: f64,
}

impl Merged {
    /// Draws one of the many ways to merge `items`, whose sizes in one section must sum within `u64`.
    ///
    /// Two items may match by chance, so the joints that are least likely to be chance come first.
    pub fn draw(items: &[Item], random: &mut Rng, meter: &mut Meter) -> Self {
        let mut merged =
            Self { blocks: items.iter().copied().zip(0..).collect(), joints: Vec::new() };
        let chains = random.u8(..4) > 0;
        let filter = JointFilter {
            skipped_percent: [0, 0, 3, 10][random.usize(..4)],
            caution: [0.0, 0.7][random.usize(..2)],
        };
        let convincing = [0.05, 0.2, 0.4][random.usize(..3)];
        for _ in 0..MAX_PASSES {
            let before = merged.blocks.len();
            meter.charge_setup(before);
            if chains {
                merged.chain(JointFilter { caution: 0.0, ..filter }, convincing, random);
            }
            if merged.blocks.len() == before {
                merged.stack(filter, random);
            }
            if chains && merged.blocks.len() == before {
                merged.chain(filter, 0.0, random);
            }
            if merged.blocks.len() == before || meter.is_empty() {
                break;
            }
        }
        merged
    }

    pub fn blocks(&self) -> Vec<Item> {
        self.blocks.iter().map(|&(block, _)| block).collect()
    }

    /// For each item, the position of its block.
    pub fn owners(&self) -> Vec<usize> {
        let mut owners = vec![0; self.blocks.len() + self.joints.len()];
        for (position, &(_, item)) in self.blocks.iter().enumerate() {
            owners[item] = position;
        }
        for joint in self.joints.iter().rev() {
            owners[joint.item] = owners[joint.anchor];
        }
        owners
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

    /// The evidence for a pair is the length of its life.
    fn stack(&mut self, JointFilter { skipped_percent, caution }: JointFilter, random: &mut Rng) {
        let mut loose = std::mem::take(&mut self.blocks);
        loose.sort_by_key(|(block, _)| {
            (block.start, block.end, Reverse(block.alignment), block.ceiling)
        });
        let twins = loose.windows(2).filter(|pair| pair[0].0.sections() == pair[1].0.sections());
        let longest = twins.map(|pair| pair[0].0.sections().len()).max().unwrap_or(0);
        for (upper, item) in loose {
            if let Some((lower, anchor)) = self.blocks.last_mut()
                && lower.sections() == upper.sections()
                && upper.sections().len() as f64 * (1.0 + random.f64()) >= caution * longest as f64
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

    /// Chains the pairs whose evidence is at least `least`.
    fn chain(
        &mut self,
        JointFilter { skipped_percent, caution }: JointFilter,
        least: f64,
        random: &mut Rng,
    ) {
        self.blocks.sort_unstable();
        let evidence = self.evidence(random);
        let least = evidence.iter().fold(least, |least, &found| least.max(caution * found));
        let mut by_end = BTreeMap::<_, Vec<usize>>::new();
        for ((next, item), evidence) in std::mem::take(&mut self.blocks).into_iter().zip(evidence) {
            let mut position = self.blocks.len();
            if evidence >= least
                && let Some(matches) = by_end.get_mut(&(next.start, next.size, next.alignment))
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

    /// For each block, how unlikely it is that one of its size ends by chance as it starts: the
    /// share that it has of all that starts then, or of all that ends. Zero if none does.
    fn evidence(&self, random: &mut Rng) -> Vec<f64> {
        let boundaries = self.blocks.iter().map(|(block, _)| block.end + 1).max().unwrap_or(0);
        let mut starting = vec![0.0; boundaries];
        let mut ending = vec![0.0; boundaries];
        let mut matches = BTreeMap::<_, f64>::new();
        for (block, _) in &self.blocks {
            starting[block.start] += block.size as f64;
            ending[block.end] += block.size as f64;
            *matches.entry((block.end, block.size, block.alignment)).or_default() += 1.0;
        }
        let weigh = |(block, _): &(Item, usize)| {
            let Some(rivals) = matches.get(&(block.start, block.size, block.alignment)) else {
                return 0.0;
            };
            let share = block.size as f64 / f64::min(starting[block.start], ending[block.start]);
            share / rivals * (1.0 + 0.5 * random.f64())
        };
        self.blocks.iter().map(weigh).collect()
    }
}
