//! The families of cases, each of which exposes faults that no other does.
//!
//! A kernel may decline shapes, since the plans repeat each family on shapes of the usual ranks and
//! alignments. But if it declines a whole family, the campaign cannot pass it.

use tileproof_tensor::named_choices;

/// What some cases have in common. A case may be in several families, or in none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Family {
    // The data of a scan.
    Normal,
    Constant,
    Ramps,
    Spikes,
    Falling,
    LogSoftmax,
    Faint,
    Masks,
    NotFinite,
    Peaks,
    Offsets,
    // The gradient that comes into a backward pass.
    MixedGradients,
    SparseGradients,
    // The data of any operator.
    WideRange,
    Extremes,
    // The data of a matmul.
    EveryProduct,
    Ordinary,
    Cancelling,
    Overflowing,
    // Its groups.
    SeveralGroups,
    ManyGroups,
    EmptyFirstGroup,
    EmptyMiddleGroup,
    EmptyLastGroup,
    SpareRows,
    // Its optional operands.
    Bias,
    NoBias,
    PertokenScale,
    NoPertokenScale,
    BlockScales,
    // Extents that take more than one tile.
    LongLines,
    TallGroups,
    LongK,
    WideN,
    /// An operand is not contiguous.
    Strided,
}

named_choices!(Family, "family of cases", {
    Normal => "normal",
    Constant => "constant",
    Ramps => "ramps",
    Spikes => "spikes",
    Falling => "falling",
    LogSoftmax => "log-softmax",
    Faint => "faint",
    Masks => "masks",
    NotFinite => "not-finite",
    Peaks => "peaks",
    Offsets => "offsets",
    MixedGradients => "mixed-gradients",
    SparseGradients => "sparse-gradients",
    WideRange => "wide-range",
    Extremes => "extremes",
    EveryProduct => "every-product",
    Ordinary => "ordinary",
    Cancelling => "cancelling",
    Overflowing => "overflowing",
    SeveralGroups => "several-groups",
    ManyGroups => "many-groups",
    EmptyFirstGroup => "empty-first-group",
    EmptyMiddleGroup => "empty-middle-group",
    EmptyLastGroup => "empty-last-group",
    SpareRows => "spare-rows",
    Bias => "bias",
    NoBias => "no-bias",
    PertokenScale => "pertoken-scale",
    NoPertokenScale => "no-pertoken-scale",
    BlockScales => "block-scales",
    LongLines => "long-lines",
    TallGroups => "tall-groups",
    LongK => "long-k",
    WideN => "wide-n",
    Strided => "strided",
});

/// The families whose condition holds.
pub(super) fn those_with(conditions: &[(Family, bool)]) -> Vec<Family> {
    conditions.iter().filter(|(_, holds)| *holds).map(|&(family, _)| family).collect()
}
