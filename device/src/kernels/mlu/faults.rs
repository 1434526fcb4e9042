//! The faults of the host's checks, and of the stable variant's arithmetic.

use tileproof_tensor::{DType, InputError, Scan, Shape};

use super::method::{LOG2_E, Method, Sums};
use super::{
    Kernel, Settings, Task, Tiling, Variant, bad_setting, check_fit, check_length, logcumsumexp,
    paper,
};
use crate::kernels::faults::{Fault, Switch};
use crate::program::Function::{Convert, Exp2, Max, Min, Mul, Sub};
use crate::program::{Region, Stream};

/// [`logcumsumexp`] for a caller who brings the output tensor, as the vendor's interface has it, with
/// a fault if the switch is on.
pub fn logcumsumexp_into(
    output: &[usize],
    shape: &[usize],
    dtype: DType,
    scan: Scan,
    settings: &Settings,
    switch: Switch,
) -> Result<Kernel, InputError> {
    if output != shape && !(switch.has(Fault::UncheckedOutput) && output.len() == shape.len()) {
        let cause = format!("the output has shape {}, not {}", Shape(output), Shape(shape));
        return Err(bad_setting(cause));
    }
    let Some(fault) = switch.fault() else { return logcumsumexp(shape, dtype, scan, settings) };
    let mut task = Task::new(shape, dtype, scan, settings)?;
    task.output = output.to_vec();
    task.flaw = Flaw::of(fault, &task);
    let kernel = match settings.tiling() {
        Tiling::Paper if task.batches > 0 => paper::faults::kernel(fault, &task)?,
        _ => task.kernel()?,
    };
    // A tile that is a constant of the kernel is never compared with the card's memory.
    if !(fault == Fault::FixedTile && settings.tile.is_none()) {
        check_fit(&kernel.program)?;
    }
    check_length(&kernel.program)?;
    Ok(kernel)
}

/// A fault in the arithmetic of shifted sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    ExpOverflow,
    ExpUnderflow,
    HalfSums,
}

impl Flaw {
    fn of(fault: Fault, task: &Task) -> Option<Self> {
        match fault {
            _ if task.settings.variant != Variant::Stable => None,
            Fault::ExpOverflow => Some(Self::ExpOverflow),
            Fault::ExpUnderflow => Some(Self::ExpUnderflow),
            Fault::HalfSums if task.dtype == DType::F16 => Some(Self::HalfSums),
            _ => None,
        }
    }
}

impl Method {
    /// With the task's flaw, if it has one. `spare` allocates a flat buffer that is as long as the
    /// longest lift or merge.
    pub(super) fn flawed(self, task: &Task, spare: impl FnOnce(DType) -> Region) -> Self {
        let Some(flaw) = task.flaw else { return self };
        let dtype = if flaw == Flaw::HalfSums { DType::F16 } else { DType::F32 };
        Self { flaw: Some((flaw, spare(dtype))), ..self }
    }

    /// Moves the shifts of one sign into their totals, as a plain exp would have them.
    pub(super) fn spoil_lift(self, stream: &mut Stream, sums: Sums) {
        let Some((flaw, spare)) = self.flaw else { return };
        let Some(shift) = sums.shift else { return };
        let keep = match flaw {
            Flaw::ExpOverflow => Min,
            Flaw::ExpUnderflow => Max,
            Flaw::HalfSums => return,
        };
        let factor = spare.slice(0..sums.len());
        stream.vector(keep, factor, [shift.into(), 0.0.into()]);
        stream.vector(Sub, factor, [shift.into(), factor.into()]);
        stream.vector(keep, shift, [shift.into(), 0.0.into()]);
        stream.vector(Mul, factor, [factor.into(), LOG2_E.into()]);
        stream.vector(Exp2, factor, [factor.into()]);
        stream.vector(Mul, sums.total, [sums.total.into(), factor.into()]);
    }

    /// Rounds a total to f16.
    pub(super) fn spoil_merge(self, stream: &mut Stream, total: Region) {
        if let Some((Flaw::HalfSums, spare)) = self.flaw {
            let half = spare.slice(0..total.len());
            stream.vector(Convert, half, [total.into()]);
            stream.vector(Convert, total, [half.into()]);
        }
    }
}
