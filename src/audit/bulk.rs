//! Takes in a whole run of elements at once, if all are inside the tightest bound, as they are in most
//! audits. The tally ends up as if each had been judged alone.

use tileproof_reference::lcse::Run;
use tileproof_tensor::Real;

use super::tally::Tally;
use crate::report::Bucket;

/// What is known of each element of a run.
#[derive(Default)]
pub struct Loads {
    /// No less than its error as a multiple of its bound, or negative if it is exact.
    pub ceilings: Vec<f64>,
    steps: Vec<u32>,
    max_abs_error: f64,
}

impl Loads {
    /// `ceilings` comes in with no more than each bound. Returns whether all elements are inside.
    #[inline(always)]
    pub fn measure<T: Real>(&mut self, run: &Run, actual: &[T]) -> bool {
        let (format, len) = (T::FORMAT, actual.len());
        self.steps.resize(len, 0);
        let (loads, steps) = (&mut self.ceilings[..len], &mut self.steps[..len]);
        let (rounded, high, low) = (&run.rounded[..len], &run.high[..len], &run.low[..len]);
        let (mut outside, mut max_abs_error) = (0_u64, 0_u64);
        for i in 0..len {
            let (actual, expected) = (actual[i].widen(), rounded[i]);
            let is_exact = (actual == expected) | (actual.is_nan() & expected.is_nan());
            // At a power of two, this is the smaller of the two steps.
            let half_step = format.ulp(actual * (1.0 - f64::EPSILON)) / 2.0;
            let excess = ((high[i] - actual) + low[i]).abs() - half_step;
            let load =
                (if excess > f64::MIN_POSITIVE { excess } else { f64::MIN_POSITIVE }) / loads[i];
            let (error, apart) =
                ((actual - expected).abs(), format.steps_between(actual, expected));
            let is_inside = (load < 1.0) & error.is_finite() & (apart <= u64::from(u32::MAX));
            outside |= u64::from(!(is_exact | is_inside));
            // Numbers that are not negative have the order of their bits.
            max_abs_error = max_abs_error.max(if is_exact { 0 } else { error.to_bits() });
            (loads[i], steps[i]) = if is_exact { (-1.0, 0) } else { (load, apart as u32) };
        }
        self.max_abs_error = f64::from_bits(max_abs_error);
        outside == 0
    }

    /// Adds the run to the tally's counts and maxima.
    #[inline(always)]
    pub fn count(&self, tally: &mut Tally) {
        let most = self.steps.iter().fold(0, |most, &steps| steps.max(most));
        let above = |top: f64| {
            let top = top as u32;
            if top < most {
                self.steps.iter().map(|&steps| u32::from(steps > top)).sum()
            } else {
                0
            }
        };
        let mut left = above(0.0);
        for (count, &top) in tally.histogram.iter_mut().zip(&Bucket::TOPS).skip(1) {
            if left == 0 {
                break;
            }
            let further = above(top);
            *count += u64::from(left - further);
            left = further;
        }
        tally.max_ulp = tally.max_ulp.max(most.into());
        tally.max_abs_error = tally.max_abs_error.max(self.max_abs_error);
    }

    /// Calls `show` for each element that the list of the worst, a profile or the map might keep.
    #[inline(always)]
    pub fn show_notable(&self, run: &Run, tally: &mut Tally, show: &dyn Fn(&mut Tally, usize)) {
        let (sheet, len) = (tally.survey.sheet, self.steps.len());
        let (along, mut start) = (usize::from(!run.is_across), 0);
        let patch_len = sheet.uniform_len(along);
        while start < len {
            let mut place = [run.line, run.coordinate];
            place[along] += start;
            let end = len.min(start + patch_len - place[along] % patch_len);
            let (loads, mut floor) = (&self.ceilings[start..end], tally.floor(place));
            if loads[0] < 0.0 && sheet.is_landmark(place) {
                show(tally, start);
            }
            if loads.iter().fold(0, |any, &load| any | u64::from(load >= floor)) != 0 {
                for (i, &load) in (start..).zip(loads) {
                    if load >= floor {
                        show(tally, i);
                        floor = tally.floor(place);
                    }
                }
            }
            start = end;
        }
    }
}
