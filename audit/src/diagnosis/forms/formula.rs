//! Every form of GroupedMatmul as one formula in plain `f64`, which can be read wrongly.

use std::ops::Range;

use tileproof_reference::gmm::exact_value;
use tileproof_tensor::forms::{
    BlockMatmul, Epilogue, FloatMatmul, Int8Matmul, Int8Product, Weights,
};
use tileproof_tensor::{Activation, Format};

use super::mistake::Mistake;

type Lookup<'a, Index, Value = f64> = Box<dyn Fn(Index) -> Value + 'a>;

/// `activation(token_scale·(Σ x·(value + offset)·scale + inner_bias) + outer_bias)`.
pub struct Formula<'a> {
    pub(super) groups: usize,
    pub(super) k: usize,
    pub(super) n: usize,
    pub(super) is_int4: bool,
    /// What was taken from each x, for the inner bias to put back.
    pub(super) x_offset: f64,
    /// The type of a float x.
    pub(super) x_format: Option<Format>,
    pub(super) activation: Activation,
    /// The group of a row of the output, and the values of k that it sums.
    pub(super) part: Lookup<'a, usize, (usize, Range<usize>)>,
    /// By the row of the output, and k.
    x: Lookup<'a, [usize; 2]>,
    /// `[value, offset, scale]` by group, k and column.
    weight: Lookup<'a, [usize; 3], [f64; 3]>,
    /// The inner and the outer, by group and column.
    biases: Lookup<'a, [usize; 2], [f64; 2]>,
    token_scale: Lookup<'a, usize>,
}

fn at(values: Option<&[impl Copy + Into<f64>]>, index: usize, otherwise: f64) -> f64 {
    values.map_or(otherwise, |values| values[index].into())
}

impl<'a> Formula<'a> {
    /// With a scale for each channel, if there is one.
    pub(in crate::diagnosis) fn of_product(
        product: &'a Int8Product,
        scale: Option<&'a [f32]>,
        token_scale: Option<&'a [f32]>,
    ) -> Self {
        let layout = product.layout;
        Self {
            groups: layout.groups,
            k: layout.k,
            n: layout.n,
            is_int4: false,
            x_offset: 0.0,
            x_format: None,
            activation: Activation::None,
            part: Box::new(move |row| (product.group_of(row), 0..layout.k)),
            x: Box::new(move |[row, depth]| product.x[row * layout.k + depth].into()),
            weight: Box::new(move |[group, depth, column]| {
                [
                    product.weight[layout.offset(group, depth, column)].into(),
                    0.0,
                    at(scale, group * layout.n + column, 1.0),
                ]
            }),
            biases: Box::new(|_| [0.0; 2]),
            token_scale: Box::new(move |row| at(token_scale, row, 1.0)),
        }
    }

    pub fn of_int8(matmul: &'a Int8Matmul) -> Self {
        let (scale, token_scale, outer, activation) = match &matmul.epilogue {
            Epilogue::RawSum => (None, None, None, Activation::None),
            Epilogue::Requantise { scale } => (Some(&**scale), None, None, Activation::None),
            Epilogue::FloatBias { scale, pertoken_scale, bias, activation, .. } => {
                (Some(&**scale), Some(&**pertoken_scale), Some(&**bias), *activation)
            }
        };
        let biases = move |[group, column]: [usize; 2]| {
            let channel = group * matmul.product.layout.n + column;
            [
                at(matmul.bias.as_deref(), channel, 0.0) * at(scale, channel, 1.0),
                at(outer, channel, 0.0),
            ]
        };
        Self {
            activation,
            biases: Box::new(biases),
            ..Self::of_product(&matmul.product, scale, token_scale)
        }
    }

    pub fn of_blocks(matmul: &'a BlockMatmul) -> Self {
        let product = &matmul.product;
        let weight = move |[group, depth, column]: [usize; 3]| {
            let scale = matmul.scales(group, depth / matmul.block_len())[column];
            [product.weight[product.layout.offset(group, depth, column)].into(), 0.0, scale.into()]
        };
        Self {
            is_int4: true,
            x_offset: matmul.x_offset().into(),
            weight: Box::new(weight),
            biases: Box::new(|[group, column]| [matmul.bias_at(group, column), 0.0]),
            ..Self::of_product(product, None, Some(&matmul.pertoken_scale))
        }
    }

    pub fn of_floats(matmul: &'a FloatMatmul, is_int4: bool) -> Self {
        let weights = match &matmul.weights {
            Weights::Float(weight) => weight.len(),
            Weights::Quantised(weights) => weights.values.len(),
        };
        // Parts that cut K share one weight.
        let groups = weights.checked_div(matmul.k * matmul.n).unwrap_or(1);
        Self {
            groups,
            k: matmul.k,
            n: matmul.n,
            is_int4,
            x_offset: 0.0,
            x_format: matmul.x.dtype().format(),
            activation: Activation::None,
            part: Box::new(move |row| {
                let part = matmul.part_of(row);
                (part.group % groups, part.depths.clone())
            }),
            x: Box::new(|[row, depth]| {
                matmul.x.get(matmul.part_of(row).x_row(row) * matmul.k + depth)
            }),
            weight: Box::new(|[group, depth, column]| {
                matmul.weight_at(group * matmul.k + depth, column)
            }),
            biases: Box::new(|[group, column]| [0.0, matmul.bias_at(group, column)]),
            token_scale: Box::new(|_| 1.0),
        }
    }

    /// A result before its rounding, as a kernel with this mistake has it, and the sum of its
    /// terms' sizes.
    pub(in crate::diagnosis) fn evaluate(
        &self,
        [row, column]: [usize; 2],
        mistake: Option<Mistake>,
    ) -> [f64; 2] {
        use Mistake as M;
        let (group, mut depths) = (self.part)(row);
        let own = |is_moved: bool, other: usize| if is_moved { other } else { group };
        let moved = match mistake {
            Some(M::WeightOf(shift) | M::ScaleOf(shift) | M::BiasOf(shift) | M::AllOf(shift)) => {
                shift.apply(group, self.groups)
            }
            _ => group,
        };
        let of_weight = own(matches!(mistake, Some(M::WeightOf(_) | M::AllOf(_))), moved);
        let of_scale = own(matches!(mistake, Some(M::ScaleOf(_) | M::AllOf(_))), moved);
        let of_bias = own(matches!(mistake, Some(M::BiasOf(_) | M::AllOf(_))), moved);
        match mistake {
            Some(M::LostTail(unit)) => depths.end -= depths.len() % unit,
            Some(M::LostTile(tile)) => depths.end -= depths.len().min(tile),
            Some(M::LostLast) => depths.end -= depths.len().min(1),
            Some(M::FromStart) => depths.start = 0,
            _ => {}
        }
        let [mut sum, mut sizes] = [0.0; 2];
        for depth in depths {
            let place = match mistake {
                Some(M::Transposed) => [
                    of_weight,
                    (column * self.k + depth) / self.n,
                    (column * self.k + depth) % self.n,
                ],
                Some(M::NibbleOrder(mask)) => [of_weight, depth, column ^ mask],
                _ => [of_weight, depth, column],
            };
            let [value, ..] = (self.weight)(place);
            let [_, offset, scale] = (self.weight)([
                of_scale,
                if mistake == Some(M::FirstBlock) { 0 } else { depth },
                column,
            ]);
            let x = (self.x)([row, depth])
                - if mistake == Some(M::CorrectedTwice) { 0.0 } else { self.x_offset };
            let term = mistake.map_or(x * (value + offset) * scale, |mistake| {
                mistake.term(x, [value, offset, scale])
            });
            sum += term;
            sizes += term.abs();
        }
        let [mut inner, mut outer] = (self.biases)([of_bias, column]);
        let token_scale = match mistake {
            Some(M::NoTokenScale) => 1.0,
            Some(M::FirstTokenScale) => (self.token_scale)(0),
            _ => (self.token_scale)(row),
        };
        let scale = || if self.k == 0 { 1.0 } else { (self.weight)([group, 0, column])[2] };
        match mistake {
            Some(M::NoBias) => [inner, outer] = [0.0; 2],
            Some(M::BiasMoved) => {
                [inner, outer] = [outer * scale(), if inner == 0.0 { 0.0 } else { inner / scale() }]
            }
            _ => {}
        }
        let activation =
            if let Some(M::Activation(other)) = mistake { other } else { self.activation };
        let z = token_scale * (sum + inner) + outer;
        [
            exact_value(z, 1.0, 1.0, activation, Format::BF16).high,
            token_scale.abs() * (sizes + inner.abs()) + outer.abs(),
        ]
    }
}
