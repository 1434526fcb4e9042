//! What an evaluation took for granted, where the launch was silent.

use std::collections::BTreeMap;

/// Those of one launch, or of several merged.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// How far each buffer of unknown size was used, by its id and name.
    pub(super) least_bytes: BTreeMap<(u32, String), usize>,
    /// How far each buffer of known size was written, if at all, and that size.
    pub(super) written_bytes: BTreeMap<(u32, String), [usize; 2]>,
    /// The buffers that had no data, and were saved, or read and written.
    pub(super) zeroed: Vec<String>,
    pub(super) has_default_blocks: bool,
    /// The blocks, if they were taken to lie along the grid's first axis.
    pub(super) line_of_blocks: Option<usize>,
    /// The size of a grid that does not have one place for each block.
    pub(super) odd_grid: Option<usize>,
    /// The lines of the branches on loaded values that a comparison saw go only one way.
    pub(super) one_sided: Vec<u32>,
}

impl Assumptions {
    /// Adds those of another launch of the same kernel.
    pub fn merge(&mut self, other: Self) {
        for (buffer, bytes) in other.least_bytes {
            let least = self.least_bytes.entry(buffer).or_default();
            *least = bytes.max(*least);
        }
        for (buffer, bytes) in other.written_bytes {
            let most = self.written_bytes.entry(buffer).or_default();
            *most = bytes.max(*most);
        }
        self.line_of_blocks = self.line_of_blocks.or(other.line_of_blocks);
        self.has_default_blocks |= other.has_default_blocks;
        self.odd_grid = self.odd_grid.or(other.odd_grid);
        self.one_sided.extend(other.one_sided);
        self.one_sided.sort_unstable();
        self.one_sided.dedup();
    }

    /// One sentence or two for each.
    pub fn sentences(&self) -> Vec<String> {
        let size = |((_, name), bytes): (&(u32, String), _)| {
            format!(
                "The size of {name} is not known. It is taken to have the {bytes} bytes that are used; add --bytes {name}=N to check that."
            )
        };
        let short = self.written_bytes.iter().filter(|(_, [written, bytes])| written < bytes);
        let short = short.map(|((_, name), [written, bytes])| {
            format!(
                "Nothing is written to {name} past {written} of its {bytes} bytes. That is taken to be meant; if it is not, look at the grid and the arguments."
            )
        });
        let line = self.line_of_blocks.map(|blocks| {
            format!("The grid is taken to be {blocks} × 1 × 1. Set --grid for another shape.")
        });
        let zeroed = |name| format!("{name} has no data, and starts as zeros.");
        let blocks =
            self.has_default_blocks.then_some("The launch has one block. Set --blocks for more.");
        let grid = self.odd_grid.map(|size| {
            format!("The grid's arguments make {size} blocks, but --blocks says otherwise, and is followed.")
        });
        let one_sided = |line| {
            format!(
                "The branch at line {line} of the first module depends on data, and went only one way. Supply --data for the other."
            )
        };
        let always = "No two buffer arguments overlap, and each op touches only the elements of its operands.";
        (short.chain(self.least_bytes.iter().map(size)).chain(self.zeroed.iter().map(zeroed)))
            .chain(line)
            .chain(grid)
            .chain(self.one_sided.iter().map(one_sided))
            .chain(blocks.into_iter().chain([always]).map(str::to_owned))
            .collect()
    }
}
