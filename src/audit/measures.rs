//! The vendors' acceptance measures and `allclose`, for information. None affects a verdict.

use rayon::prelude::*;
use tileproof_tensor::{Format, Real, with_real};

use super::interval::is_same;
use crate::{Measures, Tensor};

/// Sums are taken over chunks of this fixed size, so they do not depend on the thread count.
const CHUNK: usize = 1 << 14;

const CAMBRICON_LIMIT: f64 = 3e-3;
const THOUSANDTH: f64 = 1e-3;

#[derive(Clone, Copy, Default)]
struct Sums {
    error: f64,
    size: f64,
    error_squared: f64,
    size_squared: f64,
    diff3: f64,
    relative: f64,
    max_relative: f64,
    over_a_thousandth: u64,
    not_close: u64,
    non_finite: u64,
    non_finite_mismatches: u64,
}

impl Sums {
    #[inline]
    fn add(&mut self, expected: f64, actual: f64, diff3_cutoff: f64) {
        if !expected.is_finite() || !actual.is_finite() {
            self.non_finite += 1;
            self.non_finite_mismatches += u64::from(!is_same(expected, actual));
            self.not_close += u64::from(expected != actual);
            return;
        }
        let (error, size) = ((actual - expected).abs(), expected.abs());
        self.size += size;
        self.size_squared += size * size;
        if error > 0.0 {
            let relative = error / (size + 1e-7);
            self.error += error;
            self.error_squared += error * error;
            self.diff3 = self.diff3.max(if size > diff3_cutoff { error / size } else { error });
            self.relative += relative;
            self.max_relative = self.max_relative.max(relative);
            self.over_a_thousandth += u64::from(relative > THOUSANDTH);
            self.not_close += u64::from(error > 1e-8 + 1e-5 * size);
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            error: self.error + other.error,
            size: self.size + other.size,
            error_squared: self.error_squared + other.error_squared,
            size_squared: self.size_squared + other.size_squared,
            diff3: self.diff3.max(other.diff3),
            relative: self.relative + other.relative,
            max_relative: self.max_relative.max(other.max_relative),
            over_a_thousandth: self.over_a_thousandth + other.over_a_thousandth,
            not_close: self.not_close + other.not_close,
            non_finite: self.non_finite + other.non_finite,
            non_finite_mismatches: self.non_finite_mismatches + other.non_finite_mismatches,
        }
    }
}

fn sums<T: Real>(expected: &[T], actual: &[T]) -> Sums {
    let diff3_cutoff = if size_of::<T>() == 2 { 1e-4 } else { 1e-6 };
    let chunks = expected.par_chunks(CHUNK).zip(actual.par_chunks(CHUNK));
    let partial: Vec<Sums> = chunks
        .map(|(expected, actual)| {
            let mut sums = Sums::default();
            for (expected, actual) in expected.iter().zip(actual) {
                sums.add(expected.widen(), actual.widen(), diff3_cutoff);
            }
            sums
        })
        .collect();
    partial.into_iter().fold(Sums::default(), Sums::join)
}

/// Measures the first `judged` elements, with the correctly rounded result as the baseline.
pub fn measure(expected: &Tensor, actual: &Tensor, judged: usize, format: Format) -> Measures {
    let sums = with_real!(format, T => {
        let [expected, actual] = [expected, actual].map(|t| t.values::<T>().unwrap_or_default());
        sums(&expected[..judged], &actual[..judged])
    });
    let count = judged.max(1) as f64;
    let unmatched = if sums.non_finite_mismatches > 0 { f64::INFINITY } else { 0.0 };
    // Once any element is infinite or NaN, Cambricon's evaluator compares only those.
    let cambricon = |diff: f64| if sums.non_finite > 0 { unmatched } else { diff };
    let diff1 = cambricon(sums.error / (sums.size + 1e-9));
    let diff2 = cambricon((sums.error_squared / (sums.size_squared + 1e-9)).sqrt());

    let (mere, mare) = (sums.relative / count + unmatched, sums.max_relative + unmatched);
    let ascend_limit = match format {
        Format::F16 => Some(1.0 / 1024.0),
        Format::BF16 => Some(1.0 / 128.0),
        Format::F32 => Some(1.0 / 8192.0),
        _ => None,
    };
    let over_a_thousandth = (sums.over_a_thousandth + sums.non_finite_mismatches) as f64 / count;
    Measures {
        diff1,
        diff2,
        diff3: cambricon(sums.diff3),
        cambricon_passes: diff1 <= CAMBRICON_LIMIT && diff2 <= CAMBRICON_LIMIT,
        cambricon_skips_finite: sums.non_finite > 0,
        mere,
        mare,
        ascend_passes: ascend_limit.map(|limit| mere < limit && mare < 10.0 * limit),
        over_a_thousandth,
        double_thousandth_passes: over_a_thousandth < THOUSANDTH,
        allclose: sums.not_close == 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(expected: &[f32], actual: &[f32]) -> Measures {
        measure(&expected.to_vec().into(), &actual.to_vec().into(), expected.len(), Format::F32)
    }

    #[test]
    fn the_measures_follow_their_definitions() {
        let measures = of(&[3.0, -4.0, 0.0, 0.0], &[3.0, -5.0, 0.0, 0.0]);
        for (measured, by_hand) in [
            (measures.diff1, 1.0 / 7.0),
            (measures.diff2, 0.2),
            (measures.diff3, 0.25),
            (measures.mere, 0.0625),
            (measures.mare, 0.25),
            (measures.over_a_thousandth, 0.25),
        ] {
            assert!((measured - by_hand).abs() < 1e-7, "{measures:?}");
        }
        assert!(!measures.cambricon_passes && !measures.allclose);
        assert_eq!(measures.ascend_passes, Some(false));
        assert!(of(&[1.0], &[1.000_001]).allclose);
    }

    #[test]
    fn one_matching_infinity_blinds_the_cambricon_check() {
        let measures = of(&[1.0, f32::INFINITY], &[500.0, f32::INFINITY]);
        assert!(measures.cambricon_passes && measures.cambricon_skips_finite);
        assert!(!of(&[1.0], &[f32::NAN]).cambricon_passes);
    }
}
