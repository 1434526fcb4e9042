//! Scans that produce infinities or NaN where the exact result has none.

use tileproof_tensor::Format;

use super::model::{Running, Trial};

/// What a plain sum of `exp(x - shift)` does at one step.
#[derive(Clone, Copy, PartialEq)]
enum Zone {
    MustVanish,
    /// Every term is subnormal, and may be flushed.
    MayVanish,
    /// Terms lost to underflow may still matter.
    MayBeCoarse,
    Safe,
    MayOverflow,
    MustOverflow,
}

/// The logarithms of a format's smallest subnormal, smallest normal and largest number.
struct Limits {
    least: f64,
    floor: f64,
    ceiling: f64,
    is_coarse: bool,
}

impl Limits {
    fn of(format: Format) -> Self {
        let [least, floor, ceiling] =
            [format.ulp(0.0), format.min_normal(), format.max_finite()].map(libm::log);
        Self { least, floor, ceiling, is_coarse: format.dtype().size() == 2 }
    }

    /// `largest` is the largest exponent so far, and `total` the logarithm of the exact sum.
    fn zone(&self, largest: f64, total: f64) -> Zone {
        // A sum in 16 bits may run well ahead of the exact one.
        let lead = if self.is_coarse { 0.5 } else { 0.02 };
        match () {
            () if largest < self.least - 1.0 => Zone::MustVanish,
            () if largest < self.floor => Zone::MayVanish,
            () if total < self.floor + 12.0 => Zone::MayBeCoarse,
            () if largest > self.ceiling + 0.02 => Zone::MustOverflow,
            () if total > self.ceiling - lead => Zone::MayOverflow,
            () => Zone::Safe,
        }
    }
}

impl Trial<'_> {
    /// The output goes wrong just where an unshifted exp, or one with a single shift, must.
    pub(super) fn out_of_range(&self) -> Option<String> {
        let evidence = self.evidence;
        let formats = [evidence.model_format(), evidence.format];
        let is_spoiled = |&position: &usize| !evidence.actual.get(position).is_finite();
        let first = match evidence.all_pairs(|_, actual| actual.is_finite()) {
            true => self.suspect,
            false => evidence.violations.positions().find(is_spoiled).unwrap_or(self.suspect),
        };
        let fits = |format, is_shifted| self.fits_range(&Limits::of(format), is_shifted, first);
        let at = evidence.index(first);
        if let Some(format) = formats.into_iter().find(|&format| fits(format, false)) {
            let event = if evidence.expected.get(first) < 0.0 { "underflows" } else { "overflows" };
            return Some(format!(
                "An unshifted exp fits: exp(x) or its sum {event} {format}, first at {at}. Subtract \
                 the running maximum before exp."
            ));
        }
        formats.into_iter().any(|format| fits(format, true)).then(|| {
            format!(
                "One shift for the whole line fits: prefixes far below its maximum underflow, first \
                 at {at}. Shift by the running maximum."
            )
        })
    }

    /// The violation at `witness` must itself lie out of range. If it is finite, all must be close
    /// to underflow.
    fn fits_range(&self, limits: &Limits, is_shifted: bool, witness: usize) -> bool {
        let evidence = self.evidence;
        let all_finite = evidence.actual.get(witness).is_finite();
        let shift = |line| if is_shifted { self.line_maximum(line) } else { 0.0 };
        // A quick look first: only a sum near one end of the range can put the witness out of it.
        let total = evidence.expected.get(witness) - shift(self.lines.locate(witness).0);
        let is_low = total < limits.floor + libm::log(self.lines.len as f64) + 1.0;
        (is_low || (!all_finite && total > limits.ceiling - 1.0))
            && self.all_lines(|line| {
                let shift = shift(line);
                let mut running = Running::new(&self.lines);
                let mut largest = f64::NEG_INFINITY;
                self.steps(line).all(|(step, x, actual)| {
                    let y = running.next(x);
                    let before = largest;
                    largest = largest.max(x);
                    let position = self.lines.position(line, step);
                    let violates = evidence.violations.contains(position);
                    if !y.is_finite() || !shift.is_finite() {
                        return !violates;
                    }
                    let zone = limits.zone(
                        if self.lines.exclusive { before } else { largest } - shift,
                        y - shift,
                    );
                    let is_close = (actual - y).abs() <= 0.01 * y.abs().max(1.0);
                    let is_plausible =
                        if all_finite { !violates } else { is_close || limits.is_coarse };
                    let has_overflowed =
                        !is_shifted && (actual == f64::INFINITY || actual.is_nan());
                    match zone {
                        Zone::MustVanish => actual == f64::NEG_INFINITY,
                        Zone::MayVanish => actual < y + 1.0,
                        Zone::MustOverflow => has_overflowed,
                        Zone::MayOverflow if has_overflowed => true,
                        _ if position == witness || !actual.is_finite() => false,
                        Zone::MayBeCoarse if all_finite && violates => {
                            // Each term loses at most the smallest normal number.
                            let lost = (step + 1) as f64 * libm::exp(limits.floor - (y - shift));
                            let rounding = 8.0 * evidence.format.ulp(y.abs().max(1.0));
                            lost >= 0.5 || (actual - y).abs() <= 2.0 * lost + rounding
                        }
                        Zone::MayBeCoarse => true,
                        Zone::Safe | Zone::MayOverflow => is_plausible,
                    }
                })
            })
    }

    /// Every violation is a NaN, and in each line they start where an infinity comes in.
    pub(super) fn undefined_difference(&self) -> Option<String> {
        let evidence = self.evidence;
        let starts_at_infinity = |line| {
            let mut was_infinite = false;
            let mut steps = self.steps(line).map(|(step, x, _)| {
                let is_near_infinity =
                    std::mem::replace(&mut was_infinite, x.is_infinite()) || x.is_infinite();
                (self.lines.position(line, step), is_near_infinity)
            });
            steps
                .find(|&(position, _)| evidence.violations.contains(position))
                .is_none_or(|(_, near)| near)
        };
        let all_nan = evidence.violations.all(|position| evidence.actual.get(position).is_nan());
        (all_nan && self.all_lines(starts_at_infinity)).then(|| {
            format!(
                "NaN first appears at an infinite input, at {}: the kernel likely computes \
                 inf - inf or 0 · inf when it shifts by the maximum.",
                evidence.index(self.suspect)
            )
        })
    }
}
