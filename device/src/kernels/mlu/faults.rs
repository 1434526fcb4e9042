//! The faults of the host's checks, and of the stable variant's arithmetic.

use tileproof_tensor::DType;

use super::method::{LOG2_E, Sums};
use super::{Task, Variant};
use crate::kernels::faults::Fault::{self, ExpOverflow, ExpUnderflow, FixedTile, HalfSums};
use crate::program::Function::{Convert, Exp2, Max, Min, Mul, Sub};
use crate::program::{Region, Stream};

/// A tile that is a constant of the kernel is never compared with the card's memory.
pub(super) fn trusts_its_tile(task: &Task) -> bool {
    task.switch.has(FixedTile) && task.settings.tile.is_none()
}

/// A fault in the arithmetic of shifted sums.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flaw {
    fault: Fault,
    /// Flat, and as long as the longest lift or merge.
    spare: Region,
}

impl Flaw {
    pub fn new(task: &Task, spare: impl FnOnce(DType) -> Region) -> Option<Self> {
        let fault = task.switch.fault().filter(|_| task.settings.variant == Variant::Stable)?;
        let dtype = match fault {
            ExpOverflow | ExpUnderflow => DType::F32,
            HalfSums if task.dtype == DType::F16 => DType::F16,
            _ => return None,
        };
        Some(Self { fault, spare: spare(dtype) })
    }

    /// Moves the shifts of one sign into their totals, as a plain exp would have them.
    pub fn after_lift(self, stream: &mut Stream, sums: Sums) {
        let Some(shift) = sums.shift else { return };
        let keep = match self.fault {
            ExpOverflow => Min,
            ExpUnderflow => Max,
            _ => return,
        };
        let factor = self.spare.slice(0..sums.len());
        stream.vector(keep, factor, [shift.into(), 0.0.into()]);
        stream.vector(Sub, factor, [shift.into(), factor.into()]);
        stream.vector(keep, shift, [shift.into(), 0.0.into()]);
        stream.vector(Mul, factor, [factor.into(), LOG2_E.into()]);
        stream.vector(Exp2, factor, [factor.into()]);
        stream.vector(Mul, sums.total, [sums.total.into(), factor.into()]);
    }

    pub fn after_merge(self, stream: &mut Stream, total: Region) {
        if self.fault == HalfSums {
            let half = self.spare.slice(0..total.len());
            stream.vector(Convert, half, [total.into()]);
            stream.vector(Convert, total, [half.into()]);
        }
    }
}
