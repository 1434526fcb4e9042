use fastrand::Rng;
use tileproof_reference::gmm::{grouped_matmul, product};
use tileproof_reference::{Options, Simd};
use tileproof_tensor::{
    Activation, CheckedMatmul, DType, Element, GroupedMatmul, Tensor, WeightFormat, WeightLayout,
};

use crate::{campaign, normal, pick};

fn tensor<T: Element>(shape: &[usize], mut element: impl FnMut() -> T) -> Tensor {
    Tensor::new(shape, (0..shape.iter().product()).map(|_: usize| element()).collect()).unwrap()
}

/// Powers of two make exact ties, and their neighbours near ones.
fn scales(random: &mut Rng, shape: &[usize], size: f64) -> Tensor {
    let (kind, spread) = (random.u8(..4), pick(random, &[0.0, 1.0, 1.0, 4.0, 40.0]));
    tensor(shape, || {
        let scale = size * (spread * normal(random)).exp2() * pick(random, &[1.0, -1.0]);
        let power = scale.abs().log2().round().exp2().copysign(scale) as f32;
        match kind {
            0 => power,
            1 => pick(random, &[power.next_down(), power.next_up()]),
            2 if random.u8(..) == 0 => {
                pick(random, &[0.0, -0.0, 1e-45, f32::MAX, f32::INFINITY, f32::NAN])
            }
            _ => (scale * (1.0 + random.f64())) as f32,
        }
    })
}

fn agrees(random: &mut Rng) -> usize {
    let seed = random.get_seed();
    let counts: Vec<i64> =
        (0..random.usize(1..4)).map(|_| pick(random, &[0, 1, 3, 17, 40, 131])).collect();
    let (k, n) = (pick(random, &[1, 2, 3, 7, 64, 130, 600]), pick(random, &[1, 15, 33, 100, 257]));
    let (groups, m) = (counts.len(), counts.iter().sum::<i64>() as usize);
    let format = pick(random, &[WeightFormat::Nd, WeightFormat::Nz]);
    let (least, most) = pick(random, &[(-128, 127), (-128, 127), (-3, 3), (-128, -127), (0, 127)]);
    let [x, weight] = [vec![m, k], WeightLayout { groups, k, n, format }.storage_shape().to_vec()]
        .map(|shape| tensor(&shape, || random.i8(least..=most)));
    let reach = pick(random, &[0, 5000, 5000, 1 << 26, i32::MAX]);
    let bias = tensor(&[groups, n], || random.i32(-reach..=reach));
    let typical =
        f64::from(reach) + f64::from(least).abs().max(most.into()).powi(2) * (k as f64).sqrt();
    let size = pick(random, &[1e-6, 0.01, 1.0, 3.0, 3.0, 12.0, 3000.0, 1e5]) / typical;
    let (scale, token_scale) = (scales(random, &[groups, n], size), scales(random, &[m], 1.0));
    let counts = Tensor::from(counts);
    let mut matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
    (matmul.pertoken_scale, matmul.bias, matmul.weight_format) =
        (Some(&token_scale), Some(&bias), format);
    (matmul.activation, matmul.out_dtype) =
        (pick(random, Activation::ALL), pick(random, &[DType::F16, DType::BF16]));
    let matmul = CheckedMatmul::new(&matmul).unwrap();
    let expected = product(&matmul, &Options { mpfr_only: true, ..Options::default() }).unwrap();
    for simd in Simd::available() {
        let options = Options { simd, ..Options::default() };
        for found in [product(&matmul, &options), grouped_matmul(&matmul, &options, &|_| ())] {
            let found = found.unwrap();
            assert!(found.output.as_bytes() == expected.output.as_bytes(), "{simd} {seed}");
            assert_eq!(found.overflow, expected.overflow, "{simd} {seed}");
        }
    }
    m * n
}

#[test]
fn matmuls_of_any_shape_agree() {
    campaign(200_000, agrees);
}
