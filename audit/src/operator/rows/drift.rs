//! How far a running sum of a line's terms drifts.
//!
//! The proved bound for a sum in any order grows with its length, and on a vocabulary's length it
//! would pass a kernel that loses a hundred inputs. Real running sums, such as torch's, come near
//! it only on some data. So the `running` grade allows what they do on the data at hand.

use tileproof_tensor::Format;

/// Running sums are tried with each power of two of accumulators, up to this many.
const MOST_LANES: usize = 64;
/// A kernel's terms differ from these in their last bits, and it may take them in blocks.
const MARGIN: f64 = 2.0;
/// A sum that drifts further is wrong, whatever its order. With this the bound is never too wide in
/// f32.
const MOST_DRIFT: f64 = 1.0 / 256.0;
/// A shorter line has the same bound in every order.
const SHORTEST: usize = 27;

/// The error to allow in the logarithm of the sum of `exp(x - max)`, if it is taken in `format`.
pub fn running_drift(x: &[f64], max: f64, format: Format) -> f64 {
    if x.len() < SHORTEST {
        return 0.0;
    }
    let terms: Vec<_> = x.iter().map(|x| format.round(libm::exp(x - max))).collect();
    let total: f64 = terms.iter().sum();
    let widths = (0..=MOST_LANES.ilog2()).map(|power| 1 << power);
    let drifts = widths.map(|lanes| libm::log1p(lost(&terms, lanes, format) / total).abs());
    (MARGIN * drifts.fold(0.0, f64::max)).min(MOST_DRIFT)
}

/// What the roundings of so many accumulators add up to.
fn lost(terms: &[f64], lanes: usize, format: Format) -> f64 {
    let mut sums = [0.0; MOST_LANES];
    let mut errors = [0.0; MOST_LANES];
    for terms in terms.chunks(lanes) {
        for ((sum, error), &term) in sums.iter_mut().zip(&mut errors).zip(terms) {
            // One that would overflow stalls, so that the drift stays finite.
            let next = format.round(*sum + term).min(format.max_finite());
            *error += (next - *sum) - term;
            *sum = next;
        }
    }
    errors.iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faint_terms_after_the_maximum_are_lost_and_equal_ones_are_not() {
        let mut x = vec![-18.0; 10_000];
        x[0] = 0.0;
        let faint = 9999.0 * libm::exp(-18.0);
        assert!((running_drift(&x, 0.0, Format::F32) / (MARGIN * faint) - 1.0).abs() < 1e-3);
        assert_eq!(running_drift(&[3.0; 10_000], 3.0, Format::F32), 0.0);
    }
}
