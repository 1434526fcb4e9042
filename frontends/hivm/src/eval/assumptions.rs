//! What an evaluation took for granted, where the launch was silent.

use std::collections::BTreeMap;

/// Those of one launch, or of several merged.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// How far each buffer of unknown size was used, by its id and name.
    pub(super) least_bytes: BTreeMap<(u32, String), usize>,
    /// The buffers that had no data, and were saved, or read and written.
    pub(super) zeroed: Vec<String>,
    pub(super) has_default_blocks: bool,
    /// The blocks, if they were taken to lie along the grid's first axis.
    pub(super) line_of_blocks: Option<usize>,
    /// The size of a grid that has fewer places than there are blocks.
    pub(super) odd_grid: Option<usize>,
    /// How many blocks a comparison with the source took, if not all, and how many there are.
    pub(super) sampled: Option<[usize; 2]>,
}

impl Assumptions {
    /// Adds those of another launch of the same kernel.
    pub fn merge(&mut self, other: Self) {
        for (buffer, bytes) in other.least_bytes {
            let least = self.least_bytes.entry(buffer).or_default();
            *least = bytes.max(*least);
        }
        self.line_of_blocks = self.line_of_blocks.or(other.line_of_blocks);
        self.has_default_blocks |= other.has_default_blocks;
        self.odd_grid = self.odd_grid.or(other.odd_grid);
        self.sampled = self.sampled.or(other.sampled);
    }

    /// One sentence or two for each.
    pub fn sentences(&self) -> Vec<String> {
        let size = |((_, name), bytes): (&(u32, String), _)| {
            format!(
                "The size of {name} is not known. It is taken to have the {bytes} bytes that are used; add --bytes {name}=N to check that."
            )
        };
        let line = self.line_of_blocks.map(|blocks| {
            format!("The grid is taken to be {blocks} × 1 × 1. Set --grid for another shape.")
        });
        let zeroed = |name| format!("{name} has no data, and starts as zeros.");
        let blocks =
            self.has_default_blocks.then_some("The launch has one block. Set --blocks for more.");
        let grid = self.odd_grid.map(|size| {
            format!("The grid's arguments make {size} blocks, but --blocks says otherwise, and is followed.")
        });
        let sampled = self.sampled.map(|[some, all]| {
            format!(
                "Values were compared on {some} of the {all} blocks: the first and the last of those that run the same ops on operands of the same sizes."
            )
        });
        let always = "No two buffer arguments overlap, but for those that --alias joins.";
        (self.least_bytes.iter().map(size).chain(self.zeroed.iter().map(zeroed)))
            .chain(line)
            .chain(grid)
            .chain(sampled)
            .chain(blocks.into_iter().chain([always]).map(str::to_owned))
            .collect()
    }
}
