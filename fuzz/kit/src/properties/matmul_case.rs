//! Grouped matmuls with ragged shapes, empty groups, extreme operands and scales that make ties.

use arbitrary::{Arbitrary, Result, Unstructured};
use fastrand::Rng;
use tileproof::{Activation, DType, GroupListType, GroupedMatmul, Tensor, WeightFormat};
use tileproof_tensor::{Element, WeightLayout};

const MAX_OUTPUTS: usize = 600;
const MAX_WEIGHTS: usize = 1 << 16;

/// A valid grouped matmul, with ND weights and a list of counts.
#[derive(Clone, Debug)]
pub struct MatmulCase {
    pub(super) x: Tensor,
    pub(super) weight: Tensor,
    pub(super) counts: Tensor,
    pub(super) scale: Tensor,
    pub(super) pertoken_scale: Option<Tensor>,
    pub(super) bias: Option<Tensor>,
    pub(super) activation: Activation,
    pub(super) out_dtype: DType,
    pub(super) layout: WeightLayout,
    /// Drives whatever else a property chooses.
    pub(super) seed: u64,
}

impl MatmulCase {
    pub(super) fn matmul(&self) -> GroupedMatmul<'_> {
        let mut matmul = GroupedMatmul::new(&self.x, &self.weight, &self.counts, &self.scale);
        matmul.pertoken_scale = self.pertoken_scale.as_ref();
        matmul.bias = self.bias.as_ref();
        matmul.activation = self.activation;
        matmul.group_list_type = GroupListType::Counts;
        matmul.out_dtype = self.out_dtype;
        matmul
    }
}

fn extent(source: &mut Unstructured, limits: &[usize], room: usize) -> Result<usize> {
    let least = usize::from(!source.ratio(1, 30)?);
    let most = *source.choose(limits)?;
    source.int_in_range(least..=most.min(room).max(1))
}

pub(super) fn tensor<T: Element>(shape: &[usize], element: impl FnMut() -> T) -> Tensor {
    let values = std::iter::repeat_with(element).take(shape.iter().product()).collect();
    Tensor::new(shape, values).unwrap_or_else(|error| unreachable!("{error}"))
}

impl<'a> Arbitrary<'a> for MatmulCase {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let activation = *source.choose(Activation::ALL)?;
        let out_dtype = *source.choose(&[DType::F16, DType::BF16])?;
        let groups = source.int_in_range(1..=5)?;
        let n = extent(source, &[4, 40, 70, 300], usize::MAX)?;
        let m = extent(source, &[9, 30, 300], MAX_OUTPUTS / n.max(1))?;
        let k = extent(source, &[5, 40, 2200], MAX_WEIGHTS / (groups * n).max(m).max(1))?;
        let seed = source.arbitrary()?;
        let mut random = Rng::with_seed(seed);

        let mut cuts: Vec<_> = (0..groups).map(|_| random.usize(..=m)).collect();
        cuts.sort_unstable();
        cuts[groups - 1] = if source.ratio(4, 5)? { m } else { cuts[groups - 1] };
        let starts = [0].into_iter().chain(cuts.clone());
        let counts: Vec<_> =
            cuts.iter().zip(starts).map(|(end, start)| (end - start) as i64).collect();

        let range = source.choose(&[-128..=127, -10..=9, -128..=-128, 126..=127])?;
        let x = tensor(&[m, k], || random.i8(range.clone()));
        let weight = tensor(&[groups, k, n], || random.i8(range.clone()));
        let bias_limit = *source.choose(&[0, 0, 3000, 70_000, i32::MAX])?;
        let bias =
            (bias_limit > 0).then(|| tensor(&[groups, n], || random.i32(-bias_limit..=bias_limit)));

        // Most scales bring z to where activations bend; `direct` is the fuzzer's own choice.
        let typical_sum =
            f32::from(*range.start()).powi(2) * (k as f32).sqrt() + bias_limit as f32 + 1.0;
        let family = source.int_in_range(0..=7)?;
        let direct = source.arbitrary::<f32>()?;
        let mut scale = |unit: f32| {
            let sign = if random.bool() { 1.0 } else { -1.0 };
            sign * match family {
                0..=2 => unit * libm::exp2f(8.0 * random.f32() - 4.0),
                3 | 4 => libm::exp2f(libm::log2f(unit).round() + f32::from(random.i8(-4..=8))),
                5 => libm::exp2f(random.i16(-149..=20).into()),
                6 => f32::from_bits(random.u32(..)),
                _ => [direct, 1.0, 0.0, f32::INFINITY][random.usize(..4)],
            }
        };
        let pertoken_scale = source.arbitrary::<bool>()?.then(|| tensor(&[m], || scale(1.0)));
        let scale = tensor(&[groups, n], || scale(4.0 / typical_sum));
        let layout = WeightLayout { groups, k, n, format: WeightFormat::Nd };
        let counts = counts.into();
        Ok(Self {
            x,
            weight,
            counts,
            scale,
            pertoken_scale,
            bias,
            activation,
            out_dtype,
            layout,
            seed,
        })
    }
}
