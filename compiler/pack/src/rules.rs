//! The packer's shortcuts. Each can be switched off, which must change the cost and nothing else.

/// Which shortcuts are in use.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Try the heuristics and the bound from the busiest instant before any search.
    pub quick_answers: bool,
    /// Put a buffer that is live throughout a piece at the bottom, without branching.
    pub spanning: bool,
    /// Fail when the buffers that must lie above some level cannot fit there.
    pub levels: bool,
    /// Fail when a buffer would fit in a space that was left empty.
    pub holes: bool,
    /// Try only one order of two buffers with the same lifetime that touch.
    pub twins: bool,
    /// Skip the other options of a choice that had no part in a failure.
    pub backjumping: bool,
    /// Look for a plan with buffers joined into blocks.
    pub merging: bool,
    /// Look for a proof of infeasibility in a short span of time.
    pub windows: bool,
}

impl Rules {
    /// What the public functions use.
    pub const ALL: Self = Self::from_bits(u8::MAX);

    /// The subset with one bit for each field, from the lowest.
    pub const fn from_bits(bits: u8) -> Self {
        Self {
            quick_answers: bits & 1 != 0,
            spanning: bits & 2 != 0,
            levels: bits & 4 != 0,
            holes: bits & 8 != 0,
            twins: bits & 16 != 0,
            backjumping: bits & 32 != 0,
            merging: bits & 64 != 0,
            windows: bits & 128 != 0,
        }
    }
}
