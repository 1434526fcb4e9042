//! Faults that public kernels have had, as switches that put each cause into ours.
//!
//! They exist to show that the checks can fail, and only the feature `testing` compiles them. No
//! checker or audit reads them. `docs/faults.md` says where a switch differs from its original.
//!
//! Each `faults.rs` beside a kernel puts a faulty launch together from that kernel's own parts, so
//! the sound code never asks for a fault. It has three seams, all in the scan: the shape of the
//! output, the function that addresses rows, and a flaw in the arithmetic of shifted sums.

use std::fmt;

/// Declares [`Fault`] from one table of meanings, names and sources.
macro_rules! catalogue {
    ($($(#[$meaning:meta])* $variant:ident => $name:literal, $source:literal;)*) => {
        /// One cause of one published fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Fault {
            $($(#[$meaning])* $variant,)*
        }

        impl Fault {
            /// The whole catalogue.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its first word is also that of the fuzz targets that run its kernel.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Where the original is. `mlu-ops` is `Cambricon/mlu-ops` at 99eeb6d7, in
            /// `kernels/logcumsumexp`.
            pub fn source(self) -> &'static str {
                match self {
                    $(Self::$variant => $source,)*
                }
            }
        }
    };
}

catalogue! {
    /// In a final round of several clusters, the last adds zero for its offset.
    LostLastCarry => "mlu-lost-last-carry", "mlu-ops `dim_one.h` 317";
    /// Too few columns for one vector round the count of cores down to 0, which then divides.
    NoCores => "mlu-no-cores", "mlu-ops `highest_dim.h` 38-43";
    /// The loop over large batches never advances.
    EndlessBatches => "mlu-endless-batches", "mlu-ops `logcumsumexp.cpp` 177";
    /// Large batches are stepped by the scanned length, without the columns.
    ShortBatchStride => "mlu-short-batch-stride", "mlu-ops `logcumsumexp.cpp` 180-183";
    /// Long rows are stepped by four bytes an element, whatever their type.
    WrongElementSize => "mlu-wrong-element-size", "mlu-ops `logcumsumexp.cpp` 152-155";
    /// Positive inputs are not shifted before their exp.
    ExpOverflow => "mlu-exp-overflow", "mlu-ops, all paths";
    /// Negative inputs are not shifted before their exp.
    ExpUnderflow => "mlu-exp-underflow", "mlu-ops, all paths";
    /// Sums of f16 inputs are rounded to f16.
    HalfSums => "mlu-half-sums", "mlu-ops, three paths";
    /// A sum is rounded to f32 before its log, so a term far below the largest is lost.
    LostSmallResults => "lcse-lost-small-results", "mlu-ops, all paths";
    /// The clusters' offsets are kept in the last elements of the output.
    OffsetsInOutput => "mlu-offsets-in-output", "mlu-ops `dim_one.h` 134, 207, 309";
    /// On one cluster, task 0 leaves between the two global barriers.
    SkippedBarrier => "mlu-skipped-barrier", "mlu-ops `dim_one.h` 130";
    /// On two or four clusters, the carry between rounds is in a slot that nothing clears.
    UnclearedCarry => "mlu-uncleared-carry", "mlu-ops `dim_one.h` 118, 126, 208";
    /// A final round of one cluster reads a carry that only a union of eight updates.
    StaleCarry => "mlu-stale-carry", "mlu-ops `dim_one.h` 289";
    /// A core's columns are not cut into strips, so a pass may hold no row.
    EndlessPasses => "mlu-endless-passes", "mlu-ops `highest_dim.h` 47, 58";
    /// The core that is kept for the remainder runs even if there is none.
    EmptyCore => "mlu-empty-core", "mlu-ops `highest_dim.h` 45";
    /// Every core is launched, under the largest union that there are clusters for.
    IllegalUnion => "mlu-illegal-union", "mlu-ops `logcumsumexp.cpp` 44-55";
    /// The output's rank is compared with the input's, and its extents are not.
    UncheckedOutput => "mlu-unchecked-output", "mlu-ops `logcumsumexp.cpp` 82";
    /// Offsets are signed 32-bit counts of elements.
    WrappedOffset => "mlu-wrapped-offset", "mlu-ops `highest_dim.h` 64, `lowest_dim.h` 86";
    /// The dispatch limits of f32 are applied to f16, of which a core may then fit no item.
    FloatLimits => "mlu-float-limits", "mlu-ops `lowest_dim.h` 93-98, `mid_dim.h` 78-82";
    /// The one-dimensional tile and its addresses are those of the MLU370 on every card.
    FixedTile => "mlu-fixed-tile", "mlu-ops `dim_one.h` 32, 215";

    /// The per-token epilogue has no vector barrier before it multiplies by the scales.
    MissingBarrier => "ascend-missing-barrier", "hicann/catlass 38790a5f";
    /// The host allows 16 cross-core sets before a reply, and a flag counts 15.
    SixteenSlots => "ascend-sixteen-slots", "hicann/catlass f457683a";
    /// Every tile has a slot of its own, and all are announced on one flag with no reply.
    OneFlagForAll => "ascend-one-flag-for-all", "vllm-project/vllm-ascend 77ea873224";
    /// A buffer is released for the next load while an alias of it is still in use.
    EarlyRelease => "ascend-early-release", "vllm-project/vllm-ascend e67608041d";
    /// A short inner loop uses fewer slots than there are credits for.
    SpareCredits => "ascend-spare-credits", "Ascend/AscendNPU-IR 1f94891a5";
    /// The events that free L0A and L0B are neither primed nor drained.
    UnprimedEvents => "ascend-unprimed-events", "Ascend/AscendNPU-IR 1bb3f3351";
    /// The first load of the bias table waits for an event that nothing has set.
    WaitBeforeSet => "ascend-wait-before-set", "hw-native-sys/PTOAS issue 428";
    /// A tile's products do not wait for the fixpipe to free L0C.
    NoFixpipeWait => "ascend-no-fixpipe-wait", "hicann/catlass a5069c18";
    /// A temporary shares its addresses with outputs that may still be on their way to GM.
    OverlaidTemporary => "ascend-overlaid-temporary", "hw-native-sys/PTOAS issue 934";
    /// Of the strips that one iteration loads, only the first waits for its buffer.
    UnguardedLoad => "ascend-unguarded-load", "hw-native-sys/PTOAS issue 1118";
    /// A double buffer is primed once too often.
    ExtraPriming => "ascend-extra-priming", "hw-native-sys/PTOAS issue 1519";
    /// A barrier in the per-token branch is relied on by the path that skips that branch.
    BarrierInBranch => "ascend-barrier-in-branch", "tile-ai/tilelang-ascend issue 1824";
    /// The host sizes the workspace by another count of tiles than the kernel's offsets use.
    ShortWorkspace => "ascend-short-workspace", "vllm-project/vllm-ascend 849a92e60b";
    /// The host does not compare the buffers with the size of UB.
    UbOverflow => "ascend-ub-overflow", "triton-lang/triton-ascend issue 302";
    /// The kernel is given running totals, and reads them as counts.
    TotalsAsCounts => "ascend-totals-as-counts", "vllm-project/vllm-ascend 4984e8a284";
    /// With a k of 0 no product is made, and nothing clears the result.
    EmptyDepth => "ascend-empty-depth", "hicann/catlass e215fac9";
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// At most one fault. By default there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switch(Option<Fault>);

impl Switch {
    /// The sound kernels.
    pub const OFF: Self = Self(None);

    /// The kernels with this fault.
    pub fn on(fault: Fault) -> Self {
        Self(Some(fault))
    }

    /// Whether this is the fault.
    pub fn has(self, fault: Fault) -> bool {
        self.0 == Some(fault)
    }

    pub(crate) fn fault(self) -> Option<Fault> {
        self.0
    }
}
