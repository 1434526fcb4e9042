//! A sigmoid that is computed as `(1 + tanh(w/2)) / 2`, and so cancels where w is negative.
//!
//! Such a sigmoid takes only the values that the steps of tanh near -1 allow. Far in the tail those
//! are so coarse that an accurate result, or one that is merely cut off, does not lie on them.

use tileproof_bounds::Scaled;
use tileproof_tensor::Format;

use super::model::{Cell, logistic_argument, z};
use super::whole::Trial;
use crate::diagnosis::common::ENOUGH_TO_TELL;
use crate::factors::factors;
use crate::interval::{estimated, excess};

/// An exp that is merely inaccurate stays within this relative error.
const BEYOND_A_POOR_EXP: f64 = 64.0 * Format::F32.unit_roundoff();

impl Trial<'_> {
    pub(super) fn sigmoid_on_tanh(&self) -> Option<String> {
        logistic_argument(self.matmul.activation, 0.0)?;
        let sample = self.failing.iter().max_by_key(|group| group.violations)?.sample();
        if self.evidence.report.violations < ENOUGH_TO_TELL
            || !sample.wrong.iter().any(|cell| self.has_cancelled(cell))
        {
            return None;
        }
        let failing = self.failing_groups_alone();
        let fits = |&format: &Format| {
            let gives = |factors, actual| self.tanh_gives(format, factors, actual);
            sample.wrong.iter().all(|cell| gives(cell.factors, cell.actual))
                && self.all_elements(&failing, |run, i, position| {
                    gives(factors(run, i), self.evidence.actual.get(position))
                })
        };
        let format = [Format::F32, Format::F16, Format::BF16].into_iter().find(fits)?;
        Some(format!(
            "A sigmoid built on tanh fits: `{}` is computed through 1 + tanh in {format}, or a like \
             difference, which cancels for negative z. Divide by 1 + exp(-w) instead.",
            self.matmul.activation
        ))
    }

    fn has_cancelled(&self, cell: &Cell) -> bool {
        let z = z(cell.factors);
        logistic_argument(self.matmul.activation, z).is_some_and(|w| {
            let y = z / (1.0 + libm::exp(-w));
            z < 0.0 && self.miss(y, cell.actual) > BEYOND_A_POOR_EXP * y.abs()
        })
    }

    /// Whether `actual` comes from a tanh that is a number of `format` close to the exact one.
    fn tanh_gives(&self, format: Format, factors: Scaled, actual: f64) -> bool {
        let z = z(factors);
        let Some(w) = logistic_argument(self.matmul.activation, z).filter(|w| w.is_finite()) else {
            return true;
        };
        let tanh = format.round(libm::tanh(w / 2.0));
        // In 16 bits the function is computed wider and then rounded, which only a near tie changes.
        let reach = if format == Format::F32 { 8 } else { 1 };
        let step = format.unit_roundoff();
        let step = if format == Format::F32 { step } else { step.min(format.ulp(tanh)) };
        (0..=reach).flat_map(|steps| [steps, -steps]).any(|steps| {
            let y = 0.5 * z * (1.0 + tanh + f64::from(steps) * step);
            self.miss(y, actual) <= 8.0 * Format::F32.unit_roundoff() * y.abs()
        })
    }

    fn miss(&self, y: f64, actual: f64) -> f64 {
        excess(estimated(y, self.evidence.format), actual, self.evidence.format)
    }
}
