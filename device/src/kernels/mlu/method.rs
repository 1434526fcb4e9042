//! The two arithmetics of the scan, as vector instructions. A tiling decides where they apply.

use tileproof_tensor::DType;

use crate::program::Function::{Add, Convert, Exp2, Log2, Max, Min, Mul, Sub};
use crate::program::{Region, Stream};

/// The factor before 2^x, in both variants.
pub const LOG2_E: f64 = std::f32::consts::LOG2_E as f64;
/// The factor after log2 in the stable variant.
pub const LN_2: f64 = std::f32::consts::LN_2 as f64;
/// The same in Cambricon's float log: one step below the nearest f32.
pub const PAPER_LN_2: f64 = f32::from_bits(0x3f31_7217) as f64;
/// The same in its half log.
pub const PAPER_HALF_LN_2: f64 = 0.693_359_375;

const LARGEST: f64 = f32::MAX as f64;

/// Partial results. Each stands for `shift + ln(total)`, or `ln(total)` if there is no shift.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sums {
    pub total: Region,
    /// The largest of the result's own inputs, clamped to the finite range.
    pub shift: Option<Region>,
}

impl Sums {
    pub fn unshifted(total: Region) -> Self {
        Self { total, shift: None }
    }

    /// The same view of each plane.
    #[inline]
    pub fn map(self, view: impl Fn(Region) -> Region) -> Self {
        Self { total: view(self.total), shift: self.shift.map(&view) }
    }

    pub fn planes(self) -> impl Iterator<Item = Region> {
        [self.total].into_iter().chain(self.shift)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.total.len()
    }
}

/// The arithmetic follows from whether the sums have a shift.
#[derive(Clone, Copy, Debug)]
pub(super) struct Method {
    /// Flat f32. Shifted sums need twice the length of their longest merge. Unshifted f16 sums need
    /// the length of their longest lift or finish, and unshifted f32 sums need none.
    pub scratch: Option<Region>,
    /// A planted fault, and a buffer for it to work in.
    #[cfg(feature = "testing")]
    pub flaw: Option<(super::faults::Flaw, Region)>,
}

impl Method {
    pub fn new(scratch: Option<Region>) -> Self {
        Self {
            scratch,
            #[cfg(feature = "testing")]
            flaw: None,
        }
    }

    /// Turns inputs into results of one term each. `from` may be `to.total`.
    pub fn lift(self, stream: &mut Stream, to: Sums, from: Region) {
        stream.step("exp");
        let total = to.total;
        let Some(shift) = to.shift else {
            let wide = self.wide(total);
            let from = converted(stream, wide, from);
            stream.vector(Mul, wide, [from.into(), LOG2_E.into()]);
            stream.vector(Exp2, wide, [wide.into()]);
            return convert(stream, total, wide);
        };
        // The total is exactly 1 for a finite input, 0 for -inf, and otherwise the input itself.
        let from = converted(stream, total, from);
        stream.vector(Max, shift, [from.into(), (-LARGEST).into()]);
        stream.vector(Min, shift, [shift.into(), LARGEST.into()]);
        stream.vector(Sub, total, [shift.into(), from.into()]);
        stream.vector(Sub, total, [1.0.into(), total.into()]);
        stream.vector(Max, total, [total.into(), 0.0.into()]);
        #[cfg(feature = "testing")]
        self.spoil_lift(stream, to);
    }

    /// Adds the terms of `from` to those of `into`.
    #[inline]
    pub fn merge(self, stream: &mut Stream, into: Sums, from: Sums) {
        let (Some(own_shift), Some(other_shift), Some(scratch)) =
            (into.shift, from.shift, self.scratch)
        else {
            return stream.vector(Add, into.total, [into.total.into(), from.total.into()]);
        };
        // Shifts are finite, so a gap is never NaN. An infinite total has the largest shift, so its
        // factor is never 0.
        let len = into.len();
        let own = scratch.slice(0..len);
        let other = scratch.slice(len..2 * len);
        let both = scratch.slice(0..2 * len);
        stream.vector(Sub, own, [own_shift.into(), other_shift.into()]);
        stream.vector(Mul, other, [own.into(), (-LOG2_E).into()]);
        stream.vector(Mul, own, [own.into(), LOG2_E.into()]);
        stream.vector(Min, both, [both.into(), 0.0.into()]);
        stream.vector(Exp2, both, [both.into()]);
        stream.vector(Max, own_shift, [own_shift.into(), other_shift.into()]);
        stream.vector(Mul, own, [own.into(), into.total.into()]);
        stream.vector(Mul, other, [other.into(), from.total.into()]);
        stream.vector(Add, into.total, [own.into(), other.into()]);
        #[cfg(feature = "testing")]
        self.spoil_merge(stream, into.total);
    }

    /// Turns partial results into outputs, and spoils them. `to` may be `from.total`.
    pub fn finish(self, stream: &mut Stream, to: Region, from: Sums) {
        stream.step("log");
        let total = from.total;
        let Some(shift) = from.shift else {
            let wide = self.wide(total);
            let source = converted(stream, wide, total);
            stream.vector(Log2, wide, [source.into()]);
            let ln_2 = if to.dtype() == DType::F32 { PAPER_LN_2 } else { PAPER_HALF_LN_2 };
            let narrow = converted(stream, to, wide);
            return stream.vector(Mul, to, [narrow.into(), ln_2.into()]);
        };
        stream.vector(Log2, total, [total.into()]);
        stream.vector(Mul, total, [total.into(), LN_2.into()]);
        let sum = if to.dtype() == DType::F32 { to } else { total };
        stream.vector(Add, sum, [total.into(), shift.into()]);
        convert(stream, to, sum);
    }

    /// Where exp and log work on `values`: in place if they are f32.
    fn wide(self, values: Region) -> Region {
        match self.scratch {
            Some(scratch) if values.dtype() != DType::F32 => scratch.slice(0..values.len()),
            _ => values,
        }
    }
}

/// Fills `sums` with results of no terms.
pub(super) fn clear(stream: &mut Stream, sums: Sums) {
    for (plane, empty) in sums.planes().zip([0.0, -LARGEST]) {
        stream.vector(Convert, plane, [empty.into()]);
    }
}

/// Copies on the vector pipe, which needs no sync.
pub(super) fn assign(stream: &mut Stream, to: Sums, from: Sums) {
    for (to, from) in to.planes().zip(from.planes()) {
        stream.vector(Convert, to, [from.into()]);
    }
}

/// Does nothing if the types agree.
fn convert(stream: &mut Stream, to: Region, from: Region) {
    if to.dtype() != from.dtype() {
        stream.vector(Convert, to, [from.into()]);
    }
}

/// Where the values of `from` are in the type of `to`: in `to`, unless the types agree.
fn converted(stream: &mut Stream, to: Region, from: Region) -> Region {
    convert(stream, to, from);
    if to.dtype() == from.dtype() { from } else { to }
}
