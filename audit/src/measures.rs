//! The vendors' acceptance measures and `allclose`, for information. None affects a verdict.

use std::borrow::Cow;

use rayon::prelude::*;
use tileproof_reference::Simd;
use tileproof_report::Measures;
use tileproof_tensor::{Format, Real, Tensor, with_real};

use super::interval::is_same;

/// Sums are taken over chunks of this fixed size, so they do not depend on the thread count.
const CHUNK: usize = 1 << 16;

const CAMBRICON_LIMIT: f64 = 3e-3;
/// Cambricon's evaluator adds this to each divisor.
const CAMBRICON_EPSILON: f64 = 1e-9;
const THOUSANDTH: f64 = 1e-3;

/// Each lane has sums of its own, so that they vectorise.
const LANES: usize = 128;

/// Below this size, diff3 takes an error as it is. Cambricon's evaluator has none for bf16 or f64.
#[inline(always)]
fn diff3_cutoff(format: Format) -> f64 {
    match format {
        Format::F16 => 1e-4,
        Format::F32 => 1e-6,
        _ => 0.0,
    }
}

#[inline(always)]
fn diff3_divisor(size: f64, cutoff: f64) -> f64 {
    if size < cutoff { 1.0 } else { size + CAMBRICON_EPSILON }
}

/// Over the elements that are finite on both sides.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Sums<N = f64> {
    error: N,
    size: N,
    error_squared: N,
    size_squared: N,
    relative: N,
}

/// What is not summed in lanes.
#[derive(Clone, Copy, Default)]
struct Counts {
    max_relative: f64,
    diff3: f64,
    over_a_thousandth: u64,
    not_close: u64,
    non_finite: u64,
    non_finite_mismatches: u64,
}

impl Sums<[f64; LANES]> {
    #[inline(always)]
    fn zeros() -> Self {
        let zeros = [0.0; LANES];
        Self {
            error: zeros,
            size: zeros,
            error_squared: zeros,
            size_squared: zeros,
            relative: zeros,
        }
    }

    #[inline(always)]
    fn add<T: Real>(&mut self, expected: &[T; LANES], actual: &[T; LANES], counts: &mut Counts) {
        // Such a pair is finite, and is in neither count by a margin above these roundings.
        let is_near = |(expected, actual): (&T, &T)| {
            let expected = expected.widen() as f32;
            let actual = actual.widen() as f32;
            (actual - expected).abs() - 9e-6 * expected.abs() <= 0.0
        };
        if expected.iter().zip(actual).fold(true, |all, pair| all & is_near(pair)) {
            self.add_as::<T, true>(expected, actual, counts);
        } else {
            self.add_as::<T, false>(expected, actual, counts);
        }
    }

    #[inline(always)]
    fn add_as<T: Real, const NEAR: bool>(
        &mut self,
        expected: &[T; LANES],
        actual: &[T; LANES],
        counts: &mut Counts,
    ) {
        let cutoff = diff3_cutoff(T::FORMAT);
        let mut over = 0_u64;
        let mut not_close = 0_u64;
        let mut rare = 0_u64;
        let mut max_relative = counts.max_relative.to_bits();
        let diff3 = counts.diff3;
        for lane in 0..LANES {
            let expected = expected[lane].widen();
            let actual = actual[lane].widen();
            let is_finite = NEAR | (expected.abs() <= f64::MAX) & (actual.abs() <= f64::MAX);
            let (error, size) =
                if is_finite { ((actual - expected).abs(), expected.abs()) } else { (0.0, 0.0) };
            let relative = error / (size + 1e-7);
            self.error[lane] += error;
            self.size[lane] += size;
            self.error_squared[lane] = error.mul_add(error, self.error_squared[lane]);
            self.size_squared[lane] = size.mul_add(size, self.size_squared[lane]);
            self.relative[lane] += relative;
            // Numbers that are not negative have the order of their bits.
            max_relative = max_relative.max(relative.to_bits());
            let may_raise_diff3 = error > diff3 * diff3_divisor(size, cutoff);
            over += u64::from(!NEAR & (relative > THOUSANDTH));
            not_close += u64::from(!NEAR & (error > 1e-8 + 1e-5 * size));
            rare += u64::from(!is_finite | may_raise_diff3);
        }
        counts.max_relative = f64::from_bits(max_relative);
        counts.over_a_thousandth += over;
        counts.not_close += not_close;
        if rare > 0 {
            expected.iter().zip(actual).for_each(|(expected, actual)| {
                counts.add_rare(expected.widen(), actual.widen(), cutoff)
            });
        }
    }

    fn lane(&self, lane: usize) -> Sums {
        let Self { error, size, error_squared, size_squared, relative } = self;
        let [error, size, error_squared, size_squared, relative] =
            [error, size, error_squared, size_squared, relative].map(|all| all[lane]);
        Sums { error, size, error_squared, size_squared, relative }
    }
}

impl Sums {
    fn join(self, other: Self) -> Self {
        Self {
            error: self.error + other.error,
            size: self.size + other.size,
            error_squared: self.error_squared + other.error_squared,
            size_squared: self.size_squared + other.size_squared,
            relative: self.relative + other.relative,
        }
    }
}

impl Counts {
    fn add_rare(&mut self, expected: f64, actual: f64, diff3_cutoff: f64) {
        if expected.is_finite() && actual.is_finite() {
            let error = (actual - expected).abs();
            let size = expected.abs();
            self.diff3 = self.diff3.max(error / diff3_divisor(size, diff3_cutoff));
        } else {
            self.non_finite += 1;
            self.non_finite_mismatches += u64::from(!is_same(expected, actual));
            self.not_close += u64::from(expected != actual);
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            max_relative: self.max_relative.max(other.max_relative),
            diff3: self.diff3.max(other.diff3),
            over_a_thousandth: self.over_a_thousandth + other.over_a_thousandth,
            not_close: self.not_close + other.not_close,
            non_finite: self.non_finite + other.non_finite,
            non_finite_mismatches: self.non_finite_mismatches + other.non_finite_mismatches,
        }
    }
}

fn sums<T: Real>(expected: &[T], actual: &[T], simd: Simd) -> (Sums, Counts) {
    let of_chunk = |(expected, actual): (&[T], &[T])| {
        let (expected, expected_rest) = expected.as_chunks();
        let (actual, actual_rest) = actual.as_chunks();
        // A pair of zeros adds nothing.
        let last = [expected_rest, actual_rest].map(|rest| {
            std::array::from_fn(|i| rest.get(i).copied().unwrap_or(T::from_rounded(0.0)))
        });
        let (sums, counts) = simd.run(
            #[inline(always)]
            || {
                // As locals, they cannot overlap the tensors, and so the loop is vectorised.
                let mut sums = Sums::zeros();
                let mut counts = Counts::default();
                for (expected, actual) in expected.iter().zip(actual).chain([(&last[0], &last[1])])
                {
                    sums.add(expected, actual, &mut counts);
                }
                (sums, counts)
            },
        );
        ((0..LANES).map(|lane| sums.lane(lane)).fold(Sums::default(), Sums::join), counts)
    };
    let partial: Vec<_> =
        expected.par_chunks(CHUNK).zip(actual.par_chunks(CHUNK)).map(of_chunk).collect();
    partial
        .into_iter()
        .fold(Default::default(), |(sums, counts), next| (sums.join(next.0), counts.join(next.1)))
}

/// The same values in f64, if they are integers.
pub fn as_reals(tensor: &Tensor) -> Cow<'_, Tensor> {
    if tensor.dtype().format().is_some() {
        return Cow::Borrowed(tensor);
    }
    let values: Vec<_> =
        (0..tensor.len()).into_par_iter().map(|position| tensor.get(position)).collect();
    Cow::Owned(Tensor::new(tensor.shape(), values).unwrap_or_else(|error| unreachable!("{error}")))
}

/// Measures the first `judged` elements, with the correctly rounded result as the baseline.
pub fn measure(expected: &Tensor, actual: &Tensor, judged: usize, simd: Simd) -> Measures {
    let Some(format) = actual.dtype().format() else {
        return measure(&as_reals(expected), &as_reals(actual), judged, simd);
    };
    let (sums, counts) = with_real!(format, T => {
        let [expected, actual] = [expected, actual].map(|t| t.values::<T>().unwrap_or_default());
        sums(&expected[..judged], &actual[..judged], simd)
    });
    let count = judged.max(1) as f64;
    let unmatched = if counts.non_finite_mismatches > 0 { f64::INFINITY } else { 0.0 };
    // Once any element is infinite or NaN, Cambricon's evaluator compares only those.
    let cambricon = |diff: f64| if counts.non_finite > 0 { unmatched } else { diff };
    let diff1 = cambricon(sums.error / (sums.size + CAMBRICON_EPSILON));
    let diff2 = cambricon((sums.error_squared / (sums.size_squared + CAMBRICON_EPSILON)).sqrt());

    let mere = sums.relative / count + unmatched;
    let mare = counts.max_relative + unmatched;
    let ascend_limit = match format {
        Format::F16 => Some(1.0 / 1024.0),
        Format::BF16 => Some(1.0 / 128.0),
        Format::F32 => Some(1.0 / 8192.0),
        _ => None,
    };
    let over_a_thousandth =
        (counts.over_a_thousandth + counts.non_finite_mismatches) as f64 / count;
    let mut measures = Measures::UNMEASURED;
    measures.diff1 = diff1;
    measures.diff2 = diff2;
    measures.diff3 = cambricon(counts.diff3);
    measures.cambricon_passes = diff1 <= CAMBRICON_LIMIT && diff2 <= CAMBRICON_LIMIT;
    measures.cambricon_skips_finite = counts.non_finite > 0;
    measures.mere = mere;
    measures.mare = mare;
    measures.ascend_passes = ascend_limit.map(|limit| mere < limit && mare < 10.0 * limit);
    measures.over_a_thousandth = over_a_thousandth;
    measures.double_thousandth_passes = over_a_thousandth < THOUSANDTH;
    measures.allclose = counts.not_close == 0;
    measures
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(expected: &[f32], actual: &[f32]) -> Measures {
        measure(&expected.to_vec().into(), &actual.to_vec().into(), expected.len(), Simd::default())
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
    fn diff3_has_a_cut_off_only_in_f16_and_f32() {
        let small = 2.0_f64.powi(-22);
        for (format, expected, by_hand) in [
            (Format::F16, small, small),
            (Format::F32, small, small),
            (Format::BF16, small, small / (small + 1e-9)),
            (Format::F64, small, small / (small + 1e-9)),
            (Format::BF16, 0.0, small / 1e-9),
            (Format::F32, 8.0 * small, small / (8.0 * small + 1e-9)),
        ] {
            let typed = |value: f64| Tensor::from(vec![value]).to_dtype(format.dtype()).unwrap();
            let measures = measure(&typed(expected), &typed(expected + small), 1, Simd::default());
            assert_eq!(measures.diff3, by_hand, "{format} at {expected}");
        }
    }

    #[test]
    fn one_wrong_element_counts_wherever_it_lies() {
        for at in [0, LANES - 1, LANES, 3 * LANES + 5] {
            let with = |wrong: f32| {
                let expected = [2.0; 4 * LANES - 9];
                let mut actual = [2.0; 4 * LANES - 9];
                actual[at] = wrong;
                of(&expected, &actual)
            };
            let near = with(2.0 + 1.0 / 65_536.0);
            assert!(near.allclose && near.mare > 0.0);
            assert_eq!(near.diff3, 1.0 / 65_536.0 / (2.0 + 1e-9));
            assert!(!with(2.000_021).allclose);
            assert!(with(2.003).over_a_thousandth > 0.0);
            assert!(!with(f32::INFINITY).cambricon_passes && !with(f32::NAN).cambricon_passes);
        }
    }

    #[test]
    fn one_matching_infinity_blinds_the_cambricon_check() {
        let measures = of(&[1.0, f32::INFINITY], &[500.0, f32::INFINITY]);
        assert!(measures.cambricon_passes && measures.cambricon_skips_finite);
        assert!(!of(&[1.0], &[f32::NAN]).cambricon_passes);
    }
}
