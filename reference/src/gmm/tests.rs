//! Whole products against the definition, and the operands that the tests of their parts share.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tileproof_tensor::{Activation, DType, GroupedMatmul, WeightFormat, WeightLayout};

use super::*;
use crate::Simd;

pub fn seeded(seed: u8) -> TestRng {
    TestRng::from_seed(RngAlgorithm::XorShift, &[seed.wrapping_add(1); 16])
}

/// Operands with one spare row after the groups. The padding of NZ weights is not zero.
pub struct Case {
    x: Tensor,
    weight: Tensor,
    counts: Tensor,
    format: WeightFormat,
    scale: Tensor,
    token_scale: Tensor,
    bias: Tensor,
}

impl Case {
    /// Scales of one and no bias.
    pub fn new(
        counts: &[i64],
        [k, n]: [usize; 2],
        format: WeightFormat,
        mut x: impl FnMut(usize) -> i8,
        mut weight: impl FnMut(usize) -> i8,
    ) -> Self {
        let (groups, m) = (counts.len(), counts.iter().sum::<i64>() as usize + 1);
        Self {
            x: tensor(&[m, k], &mut x),
            weight: tensor(&WeightLayout { groups, k, n, format }.storage_shape(), &mut weight),
            counts: counts.to_vec().into(),
            format,
            scale: tensor(&[groups, n], |_| 1.0_f32),
            token_scale: tensor(&[m], |_| 1.0_f32),
            bias: tensor(&[groups, n], |_| 0_i32),
        }
    }

    pub fn checked(&self, activation: Activation, out: DType) -> CheckedMatmul<'_> {
        let mut matmul = GroupedMatmul::new(&self.x, &self.weight, &self.counts, &self.scale);
        (matmul.pertoken_scale, matmul.bias) = (Some(&self.token_scale), Some(&self.bias));
        (matmul.activation, matmul.out_dtype, matmul.weight_format) =
            (activation, out, self.format);
        CheckedMatmul::new(&matmul).unwrap()
    }
}

fn tensor<T: tileproof_tensor::Element>(
    shape: &[usize],
    element: impl FnMut(usize) -> T,
) -> Tensor {
    Tensor::new(shape, (0..shape.iter().product()).map(element).collect()).unwrap()
}

fn random_case(counts: &[i64], extents: [usize; 2], seed: u8) -> Case {
    let (mut x, mut weight) = (seeded(seed), seeded(seed + 100));
    Case::new(counts, extents, WeightFormat::Nd, |_| x.random(), |_| weight.random())
}

/// A number of either sign, spread evenly in the exponent.
pub fn spread(random: &mut TestRng, exponents: Range<f32>) -> f32 {
    random.random_range(exponents).exp2() * if random.random() { 1.0 } else { -1.0 }
}

/// Checks both entry points on every instruction set, and returns the overflow.
fn assert_paths_agree(case: &Case) -> Option<Overflow> {
    let mut overflow = None;
    for &activation in Activation::ALL {
        for out in [DType::F16, DType::BF16] {
            let matmul = case.checked(activation, out);
            let truth =
                product(&matmul, &Options { mpfr_only: true, ..Options::default() }).unwrap();
            for simd in Simd::available() {
                let (options, seen) = (Options { simd, ..Options::default() }, AtomicUsize::new(0));
                let observe = |run: &Run| {
                    for (i, rounded) in run.rounded.iter().enumerate() {
                        let position = run.row * matmul.layout.n + run.first_column + i;
                        let truth = truth.output.get(position);
                        assert!(
                            rounded.to_bits() == truth.to_bits()
                                || (rounded.is_nan() && truth.is_nan())
                        );
                    }
                    seen.fetch_add(run.rounded.len(), Relaxed);
                };
                for fast in
                    [product(&matmul, &options), grouped_matmul(&matmul, &options, &observe)]
                {
                    let fast = fast.unwrap();
                    assert!(
                        fast.output.as_bytes() == truth.output.as_bytes(),
                        "{activation} {out} {simd}"
                    );
                    assert_eq!(fast.overflow, truth.overflow);
                }
                assert_eq!(seen.into_inner(), matmul.grouped_rows() * matmul.layout.n);
            }
            overflow = truth.overflow;
        }
    }
    overflow
}

#[test]
fn scales_from_tiny_to_huge_agree_with_mpfr() {
    let (mut case, random) = (random_case(&[5, 0, 18], [9, 261], 1), &mut seeded(2));
    case.scale =
        tensor(
            case.scale.shape(),
            |i| if i % 50 == 7 { -0.0 } else { spread(random, -20.0..-6.0) },
        );
    case.bias = tensor(case.bias.shape(), |_| random.random_range(-9999..9999));
    // On both sides of each limit of the f32 tier.
    let exponents = [0, 0, 0, 1, -1, 3, 12, -12, -29, -31, 55, 57, -110, -140, 127];
    case.token_scale = tensor(case.token_scale.shape(), |i| match exponents.get(i) {
        Some(&exponent) => spread(random, 0.0..0.9) * 2.0_f64.powi(exponent) as f32,
        None => [0.0, -0.0, f32::INFINITY, f32::NAN, -1.0][i % 5],
    });
    assert_eq!(assert_paths_agree(&case), None);
}

#[test]
fn scales_that_are_not_finite_agree_with_mpfr() {
    let mut case = random_case(&[3, 3, 3], [1, 20], 3);
    let odd = [f32::NAN, f32::NEG_INFINITY, f32::from_bits(1)];
    case.scale = tensor(case.scale.shape(), |i| if i % 20 == 4 { odd[i / 20] } else { 0.001 });
    case.token_scale = tensor(case.token_scale.shape(), |i| [0.0, 1.0, 1e30][i % 3] as f32);
    assert_eq!(assert_paths_agree(&case), None);
}

/// The first group has few enough ties in a row to gather them, and enough in all to fill the
/// list of doubts. The second has so many that rows skip the `f32` tier, and then try it again.
#[test]
fn ties_agree_with_mpfr() {
    let mut case = Case::new(&[12, 20], [1, 140], WeightFormat::Nd, |i| 16 * (i % 3) as i8, |_| 1);
    let bias = |i: usize| match i % 4 {
        0 => 2049 + i,
        1 if i >= 140 => 2050 + i,
        2 => 2056 + 16 * (i % 100),
        3 if i >= 140 => 2056 + 16 * (i % 90),
        _ => i % 7,
    };
    case.bias = tensor(case.bias.shape(), |i| bias(i) as i32);
    let token_scales = [1.0, 1.0, -1.0, 2.0_f32.powi(-45), 2.0_f32.powi(-25)];
    case.token_scale = tensor(case.token_scale.shape(), |i| token_scales[i % 5]);
    assert_eq!(assert_paths_agree(&case), None);
}

#[test]
fn sums_at_the_edge_of_i32_agree_with_mpfr() {
    for (excess, overflows) in [(0, None), (1, Some(Overflow { count: 2, first: [0, 1] }))] {
        let mut case = Case::new(&[2], [3, 2], WeightFormat::Nd, |_| -128, |_| -128);
        case.bias = tensor(&[1, 2], |i| [0, i32::MAX - 3 * 16384 + excess][i]);
        case.scale = tensor(&[1, 2], |_| 1e-9_f32);
        assert_eq!(assert_paths_agree(&case), overflows);
    }
    for (k, count) in [(131_071, 0), (131_072, 1)] {
        let mut case = Case::new(&[1], [k, 1], WeightFormat::Nd, |_| -128, |_| -128);
        case.scale = tensor(&[1, 1], |_| 1e-9_f32);
        assert_eq!(assert_paths_agree(&case).map_or(0, |overflow| overflow.count), count);
    }
}

#[test]
fn progress_counts_each_grouped_element_once() {
    let case = random_case(&[130, 1], [2, 300], 4);
    let matmul = case.checked(Activation::Gelu, DType::F16);
    let count = std::sync::Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let progress = move |elements| _ = counter.fetch_add(elements as usize, Relaxed);
    let options = Options { progress: Some(std::sync::Arc::new(progress)), ..Options::default() };
    product(&matmul, &options).unwrap();
    assert_eq!(count.swap(0, Relaxed), 131 * 300);
    assert!(all_runs(&matmul, &options, &|_| true));
    assert_eq!(count.load(Relaxed), 131 * 300);
}
