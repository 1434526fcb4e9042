//! What an evaluation took for granted, where the launch was silent.

use std::collections::BTreeMap;

/// Those of one launch, or of several merged.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// How far each buffer of unknown size was used, by its id and name.
    pub(super) least_bytes: BTreeMap<(u32, String), usize>,
    /// The buffers that were read and written, and had no data.
    pub(super) zeroed: Vec<String>,
    pub(super) has_default_blocks: bool,
}

impl Assumptions {
    /// Adds those of another launch of the same kernel.
    pub fn merge(&mut self, other: Self) {
        for (buffer, bytes) in other.least_bytes {
            let least = self.least_bytes.entry(buffer).or_default();
            *least = bytes.max(*least);
        }
        self.has_default_blocks |= other.has_default_blocks;
    }

    /// One sentence or two for each.
    pub fn sentences(&self) -> Vec<String> {
        let size = |((_, name), bytes): (&(u32, String), _)| {
            format!(
                "The size of {name} is not known. It is taken to have the {bytes} bytes that are used; add --bytes {name}=N to check that."
            )
        };
        let zeroed = |name| format!("{name} has no data, and starts as zeros.");
        let blocks =
            self.has_default_blocks.then_some("The launch has one block. Set --blocks for more.");
        let always = "No two buffer arguments overlap, and each op touches only the elements of its operands.";
        (self.least_bytes.iter().map(size).chain(self.zeroed.iter().map(zeroed)))
            .chain(blocks.into_iter().chain([always]).map(str::to_owned))
            .collect()
    }
}
