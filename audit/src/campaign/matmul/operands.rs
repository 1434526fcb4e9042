//! Turns a case of the int8 matmul into the operands of another form, with about the same results.

use tileproof_tensor::forms::{Form, PACKED, pack_int4};
use tileproof_tensor::{
    Format, Operand, Real, Tensor, WeightFormat, WeightLayout, pack_scale, with_real,
};

use super::{MatmulDraft, tensor};
use crate::campaign::shrink::Draft;

/// The usual per-token scale of a case.
const TOKEN_UNIT: f64 = 1.0 / 128.0;

type Operands = Vec<(Operand, Tensor)>;

/// Values that are rounded to a format, and kept finite.
fn floats(format: Format, shape: &[usize], values: impl Iterator<Item = f64>) -> Tensor {
    let limit = format.max_finite();
    with_real!(format, T => tensor(shape, values.map(|value| T::nearest(value.clamp(-limit, limit))).collect()))
}

/// A number from 0 to 1 that depends on these two alone, so that shrinking need not carry it along.
fn noise(a: usize, b: usize) -> f64 {
    fastrand::Rng::with_seed((a as u64) << 32 | b as u64).f64()
}

/// It keeps small values, which shrinking makes, and the signs of the others.
fn narrowed(value: i8) -> i8 {
    if (-8..8).contains(&value) { value } else { value >> 4 }
}

impl MatmulDraft {
    fn channels(&self) -> [usize; 2] {
        [self.counts.len(), self.n]
    }

    fn token_scale(&self, row: usize) -> f64 {
        self.pertoken_scale.as_ref().map_or(1.0, |scales| scales[row].into())
    }

    fn float_x(&self, row: usize, depth: usize) -> f64 {
        f64::from(self.x[row * self.k + depth]) * self.token_scale(row)
    }

    fn float_weight(&self, group: usize, depth: usize, column: usize) -> f64 {
        f64::from(self.weight[(group * self.k + depth) * self.n + column])
            * f64::from(self.scale[group * self.n + column])
    }

    fn all_float_x(&self, format: Format) -> (Operand, Tensor) {
        let values =
            (0..self.m).flat_map(|row| (0..self.k).map(move |depth| self.float_x(row, depth)));
        (Operand::X, floats(format, &[self.m, self.k], values))
    }

    /// The vendor's bias is f16 beside f16, and otherwise f32.
    fn float_bias(&self, format: Format) -> Option<(Operand, Tensor)> {
        let unit = if self.pertoken_scale.is_some() { TOKEN_UNIT } else { 1.0 };
        let values = self
            .bias
            .as_ref()?
            .iter()
            .zip(&self.scale)
            .map(|(&bias, &scale)| f64::from(bias) * f64::from(scale) * unit);
        let format = if format == Format::F16 { format } else { Format::F32 };
        Some((Operand::Bias, floats(format, &self.channels(), values)))
    }

    /// G × blocks × N scales, which differ from block to block.
    fn block_scales(&self, blocks: usize) -> impl Iterator<Item = f64> {
        self.scale.chunks(self.n).flat_map(move |scales| {
            let of_block = move |block| {
                let factor =
                    move |column| if block == 0 { 1.0 } else { 0.5 + noise(block, column) };
                scales
                    .iter()
                    .enumerate()
                    .map(move |(column, &scale)| f64::from(scale) * factor(column))
            };
            (0..blocks).flat_map(of_block)
        })
    }

    fn packed_weight(&self, values: &[i8]) -> (Operand, Tensor) {
        (Operand::Weight, tensor(&[self.counts.len(), self.k, self.n / PACKED], pack_int4(values)))
    }
}

pub fn int8(draft: &MatmulDraft, form: Form, format: Format) -> Operands {
    let mut operands = draft.inputs().tensors;
    let mut replace = |role, tensor: Option<Tensor>| {
        operands.retain(|(known, _)| *known != role);
        operands.extend(tensor.map(|tensor| (role, tensor)));
    };
    match form {
        Form::RawSum => replace(Operand::Scale, None),
        Form::Requantise => {
            // Ordinary results then span int8, and a few are clamped.
            let scales = draft.scale.iter().map(|scale| scale * 24.0).enumerate();
            // Powers of two put some on ties.
            let cut = |scale: f32| f32::from_bits(scale.to_bits() & !0x7f_ffff);
            let scales = scales.map(|(channel, scale)| {
                pack_scale(if channel % draft.n % 4 == 3 { cut(scale) } else { scale })
            });
            replace(Operand::Scale, Some(tensor(&draft.channels(), scales.collect())));
        }
        Form::FloatBias => replace(Operand::Bias, draft.float_bias(format).map(|(_, bias)| bias)),
        _ => {}
    }
    operands
}

pub fn int4(draft: &MatmulDraft, form: Form, blocks: usize) -> Operands {
    let [groups, n] = draft.channels();
    let weight: Vec<_> = draft.weight.iter().map(|&value| narrowed(value)).collect();
    // Packed along K, x has a multiple of eight columns. The weight gets rows of zeros to match.
    let k = if form == Form::W4A4 { draft.k.next_multiple_of(PACKED) } else { draft.k };
    let padded = |values: &[i8], len: usize, to: usize| -> Vec<i8> {
        values
            .chunks(len)
            .flat_map(|piece| piece.iter().copied().chain(std::iter::repeat_n(0, to - len)))
            .collect()
    };
    // No running sum can overflow f16.
    let most = 60_000.0 / (64.0 * k as f64);
    let gain = if form == Form::W4A4 { 256.0 } else { 16.0 };
    let scales: Vec<_> = draft
        .block_scales(blocks)
        .map(|scale| pack_scale((scale * gain).clamp(-most, most) as f32))
        .collect();
    let x = match form {
        Form::W4A4 => {
            let x: Vec<_> = draft.x.iter().map(|&value| narrowed(value)).collect();
            tensor(&[draft.m, k / PACKED], pack_int4(&padded(&x, draft.k, k)))
        }
        _ => tensor(&[draft.m, k], draft.x.clone()),
    };
    let stored = tensor(&[groups, k, n / PACKED], pack_int4(&padded(&weight, draft.k * n, k * n)));
    let mut operands = vec![(Operand::X, x), (Operand::Weight, stored)];
    if form == Form::W4A8 {
        let mut bias = vec![0.0; groups * n];
        for (row, weights) in weight.chunks(n).enumerate() {
            let scales = &scales[row / (k / blocks) * n..];
            for ((bias, &weight), &scale) in bias[row / k * n..].iter_mut().zip(weights).zip(scales)
            {
                *bias += 8.0 * f64::from(weight) * f64::from(f32::from_bits(scale as u32));
            }
        }
        operands.push((Operand::Bias, floats(Format::F32, &[groups, n], bias.into_iter())));
    }
    operands.push((Operand::Scale, tensor(&[groups, blocks, n], scales)));
    operands
        .extend(draft.pertoken_scale.clone().map(|scales| (Operand::PertokenScale, scales.into())));
    operands
}

pub fn antiquant(draft: &MatmulDraft, format: Format, form: Form, blocks: usize) -> Operands {
    let [groups, n] = draft.channels();
    let (weight, gain) = match form {
        Form::AntiquantInt4 => (
            draft.packed_weight(
                &draft.weight.iter().map(|&value| narrowed(value)).collect::<Vec<_>>(),
            ),
            16.0,
        ),
        _ => ((Operand::Weight, tensor(&[groups, draft.k, n], draft.weight.clone())), 1.0),
    };
    let shape = if blocks == 1 { vec![groups, n] } else { vec![groups, blocks, n] };
    // No weight overflows or underflows f16.
    let in_range = |scale: f64| {
        if scale == 0.0 { 0.0 } else { (scale * gain).abs().clamp(2.5e-4, 400.0).copysign(scale) }
    };
    let offsets = (0..groups * blocks * n)
        .map(|index| (noise(index / n, index % n) * 32.0).floor() / 4.0 - 4.0);
    let mut operands = vec![draft.all_float_x(format), weight];
    operands.extend(draft.float_bias(format));
    operands.push((
        Operand::AntiquantScale,
        floats(format, &shape, draft.block_scales(blocks).map(in_range)),
    ));
    operands.push((Operand::AntiquantOffset, floats(format, &shape, offsets)));
    operands
}

pub fn plain(draft: &MatmulDraft, format: Format) -> Operands {
    let [groups, n] = draft.channels();
    let k = draft.k;
    let values = (0..groups * k)
        .flat_map(|row| (0..n).map(move |column| draft.float_weight(row / k, row % k, column)));
    let mut operands =
        vec![draft.all_float_x(format), (Operand::Weight, floats(format, &[groups, k, n], values))];
    operands.extend(draft.float_bias(format));
    operands
}

/// The draft's rows become K, as they do in the gradient of its weight.
pub fn split_k(draft: &MatmulDraft, format: Format) -> Operands {
    let &MatmulDraft { m, k, n, .. } = draft;
    let x = (0..k).flat_map(|depth| (0..m).map(move |row| draft.float_x(row, depth)));
    let groups = draft.counts.len();
    let weight = (0..m).flat_map(|row| {
        (0..n).map(move |column| draft.float_weight(row / k % groups, row % k, column))
    });
    vec![
        (Operand::X, floats(format, &[k, m], x)),
        (Operand::Weight, floats(format, &[m, n], weight)),
    ]
}

/// The draft's even columns are the gate, and its odd ones up.
pub fn swiglu(draft: &MatmulDraft) -> Operands {
    fn in_halves<T: Copy>(values: &[T], n: usize) -> Vec<T> {
        values
            .chunks(n)
            .flat_map(|row| row.iter().step_by(2).chain(row[1..].iter().step_by(2)))
            .copied()
            .collect()
    }
    let [groups, n] = draft.channels();
    let nd = WeightLayout { groups, k: draft.k, n, format: WeightFormat::Nd };
    let format = draft.kernel.weight_format;
    let weight = nd.convert(&in_halves(&draft.weight, n), format);
    vec![
        (Operand::X, tensor(&[draft.m, draft.k], draft.x.clone())),
        (Operand::Weight, tensor(&WeightLayout { format, ..nd }.storage_shape(), weight)),
        (Operand::GroupList, draft.group_list()),
        (Operand::WeightScale, tensor(&[groups, n], in_halves(&draft.scale, n))),
        (Operand::XScale, draft.pertoken_scale.clone().unwrap_or_default().into()),
    ]
}
