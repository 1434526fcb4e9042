//! What each kind of finding means, for a reader who has only the report.

use crate::FindingKind;

impl FindingKind {
    /// A title, and then sentences that say what it is and what to do.
    #[doc(hidden)]
    pub const fn meaning(self) -> [&'static str; 2] {
        match self {
            Self::Race => [
                "Two accesses race",
                "Two instructions touch the same bytes, one of them writes, and nothing orders them. Put a sync, a flag or a barrier between them.",
            ],
            Self::Deadlock => [
                "The launch never ends",
                "A wait, a barrier or a loop can never end. Give each wait its set, and make every core reach each barrier.",
            ],
            Self::Overlap => [
                "Live contents are overwritten",
                "Contents that are still needed are overwritten through another buffer, or by the instruction that reads them. Move the buffers apart.",
            ],
            Self::Bounds => [
                "An access or a buffer is out of bounds",
                "An access leaves its buffer, a buffer leaves its memory, or an input is written. Check the last tile, the masks and the sizes of the buffers.",
            ],
            Self::Alignment => [
                "An access is not aligned",
                "An access starts at an address that its type or its memory forbids. Align the buffer and the offset.",
            ],
            Self::Uninitialised => [
                "An output depends on uninitialised memory",
                "An output, an address or a branch depends on bytes that nothing wrote. Fill them first, or mask them out.",
            ],
            Self::Unwritten => [
                "Part of an output is never written",
                "Some bytes of an output keep what they held before the launch. Check the grid and the last tile.",
            ],
            Self::FlagOverflow => [
                "A flag is set too often",
                "A counting flag may be set more often than it can count. Make the setter wait until earlier sets have been taken.",
            ],
            Self::FlagLeak => [
                "A flag is left set",
                "A set is never waited for, and can corrupt or hang the next launch. Wait for it before the kernel ends.",
            ],
            Self::InvalidLaunch => [
                "The device would refuse this",
                "The launch or one of its instructions breaks a rule of the device, or a loop makes no progress. The message names the rule.",
            ],
            Self::TwinStore => [
                "Two cores store the same values",
                "Two cores store the same values to the same bytes, from the same line. That wastes work, and counts twice if the stores are atomic adds. Let one core store.",
            ],
            Self::FlagReuse => [
                "A one-bit flag may be set twice",
                "A one-bit flag may be set again before it is waited for. The check assumes that the device keeps both sets. Wait for each set before the next.",
            ],
            Self::Miscompile => [
                "The compiled kernel differs from its source",
                "The compiler's output gives other values than its input, by more than rounding explains. Write the expression another way, and tell the compiler's makers.",
            ],
            Self::DiscardedRead => [
                "A read is out of bounds, but is not used",
                "A read leaves its buffer. Its value reaches nothing, but the device may trap on the address. Mask the read, or pad the buffer.",
            ],
            Self::DiscardedRace => [
                "A read races, but is not used",
                "A read races with a write, and its value reaches no output, branch or address. Shorten the read, or order the two.",
            ],
            Self::Crash => [
                "The code crashes",
                "A kernel or its host code divides by zero, follows a bad pointer, fails an assertion or aborts.",
            ],
            Self::Misuse => [
                "Ascend C is misused",
                "A queue is used against its rules, or an instruction is called on a type that the device lacks. The message names the rule.",
            ],
        }
    }
}
