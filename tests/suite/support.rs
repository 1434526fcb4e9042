//! Inputs and simple kernels that several suites use.

use std::io::Write;

use tileproof::{GroupedMatmul, Report, Tensor, Verdict};
use tileproof_tensor::Real;

/// Says that a suite did not run. It writes past the harness, which would hide the line.
pub fn announce_skip(what: &str) {
    let banner = format!("\n!!!!!!!! SKIPPED: {what} !!!!!!!!\n");
    std::io::stderr().write_all(banner.as_bytes()).unwrap();
}

pub fn normal(len: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw =
        || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
    (0..len).map(|_| draw()).collect()
}

/// `values`, rounded to `T` but kept as `f64`.
pub fn held_by<T: Real>(values: Vec<f64>) -> Vec<f64> {
    values.into_iter().map(|x| T::FORMAT.round(x)).collect()
}

pub fn tensor<T: Real>(shape: &[usize], values: &[f64]) -> Tensor {
    Tensor::new(shape, values.iter().map(|&x| T::nearest(x)).collect()).unwrap()
}

pub fn log_add_exp(a: f64, b: f64) -> f64 {
    if a.max(b).is_infinite() { a.max(b) } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}

/// A serial scan that passes its running result through `keep`.
pub fn scan_keeping(x: &[f64], keep: impl Fn(f64) -> f64) -> Vec<f64> {
    let step = |total: &mut f64, &x: &f64| {
        *total = keep(log_add_exp(*total, x));
        Some(*total)
    };
    x.iter().scan(f64::NEG_INFINITY, step).collect()
}

/// A scan in `f64`: a sound kernel for every narrower type.
pub fn scan(x: &[f64]) -> Vec<f64> {
    scan_keeping(x, |total| total)
}

/// Fails with exactly the explanations that contain these phrases.
#[track_caller]
pub fn assert_diagnosed(report: &Report, phrases: &[&str]) {
    assert_eq!(report.verdict, Verdict::Fail, "{report}");
    assert_eq!(report.diagnosis.len(), phrases.len(), "{report}");
    for (found, phrase) in report.diagnosis.iter().zip(phrases) {
        assert!(found.contains(phrase), "no {phrase:?} in {report}");
    }
}

/// Three groups, one of them empty, with z across about [-12, 12].
pub struct Layer {
    pub x: Tensor,
    pub weight: Tensor,
    pub counts: Tensor,
    pub scale: Tensor,
    pub pertoken_scale: Tensor,
    pub bias: Tensor,
}

impl Layer {
    pub const M: usize = 48;
    pub const K: usize = 64;
    pub const N: usize = 96;
    pub const SHAPE: [usize; 2] = [Self::M, Self::N];

    pub fn new() -> Self {
        Self::sized(Self::K, Self::N, &[20, 0, 28])
    }

    /// Another shape, for which [`z`](Self::z) does not hold.
    pub fn sized(k: usize, n: usize, counts: &[i64]) -> Self {
        let (m, groups) = (counts.iter().sum::<i64>() as usize, counts.len());
        let mut random = fastrand::Rng::with_seed(7);
        let mut bytes = |len| (0..len).map(|_| random.i8(-10..10)).collect::<Vec<_>>();
        let (x, weight, bias) = (bytes(m * k), bytes(groups * k * n), bytes(groups * n));
        let scales =
            |len, seed, unit: f64| normal(len, seed).iter().map(|x| x * unit).collect::<Vec<_>>();
        Self {
            x: Tensor::new(&[m, k], x).unwrap(),
            weight: Tensor::new(&[groups, k, n], weight).unwrap(),
            counts: counts.to_vec().into(),
            scale: tensor::<f32>(&[groups, n], &scales(groups * n, 1, 0.1)),
            pertoken_scale: tensor::<f32>(&[m], &scales(m, 2, 0.1)),
            bias: Tensor::new(&[groups, n], bias.iter().map(|&b| i32::from(b) * 9).collect())
                .unwrap(),
        }
    }

    pub fn matmul(&self) -> GroupedMatmul<'_> {
        let mut matmul = GroupedMatmul::new(&self.x, &self.weight, &self.counts, &self.scale);
        (matmul.pertoken_scale, matmul.bias) = (Some(&self.pertoken_scale), Some(&self.bias));
        matmul
    }

    /// The dequantised sums, by plain loops in f32.
    pub fn z(&self) -> Vec<f32> {
        let (k, n) = (Self::K, Self::N);
        let z = |position: usize| {
            let (row, column) = (position / n, position % n);
            let group = if row < 20 { 0 } else { 2 };
            let product =
                |i| self.x.get(row * k + i) * self.weight.get((group * k + i) * n + column);
            let sum = (0..k).map(product).sum::<f64>() + self.bias.get(group * n + column);
            sum as f32
                * self.scale.get(group * n + column) as f32
                * self.pertoken_scale.get(row) as f32
        };
        (0..Self::M * n).map(z).collect()
    }

    /// A sound kernel's results, before its final cast.
    pub fn gelu(&self) -> Vec<f64> {
        let gelu = |z: f32| 0.5 * z * (1.0 + libm::erff(z * std::f32::consts::FRAC_1_SQRT_2));
        self.z().into_iter().map(|z| gelu(z).into()).collect()
    }
}
