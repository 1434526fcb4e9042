//! The forms that multiply floats.

use std::borrow::Cow;
use std::ops::Range;

use super::channels::{self, blocks_of, integers, matrix, stack};
use super::{Form, NpuMatmul, required};
use crate::operand::{read_groups, typed, wrong_shape};
use crate::{DType, Format, GroupListType, InputError, Operand, Shape, Tensor};

/// `x·w + bias` for each [`Part`].
#[derive(Clone, Debug)]
pub struct FloatMatmul<'a> {
    /// M × K, in f16, bf16 or f32.
    pub x: &'a Tensor,
    /// Rows of N.
    pub weights: Weights<'a>,
    /// The columns of `x`.
    pub k: usize,
    /// The columns of the output.
    pub n: usize,
    /// They give the first rows of the output, in order and with no gaps.
    pub parts: Vec<Part>,
    /// G × N.
    pub bias: Option<Cow<'a, [f32]>>,
    /// The output's shape, whose last extent is N.
    pub shape: Vec<usize>,
    /// The output's type.
    pub out: Format,
}

/// One product of matrices.
#[derive(Clone, Debug)]
pub struct Part {
    /// The index of its bias and scales.
    pub group: usize,
    /// Its rows of the output. There are some.
    pub rows: Range<usize>,
    /// The row of `x` that gives the first of them.
    pub first_x_row: usize,
    /// The columns of `x` that it sums over.
    pub depths: Range<usize>,
    /// The row of the weights that column 0 of `x` would meet.
    pub first_weight_row: usize,
}

/// The weights of all groups, one below the other.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Weights<'a> {
    /// In the type of `x`.
    Float(&'a Tensor),
    Quantised(QuantisedWeights<'a>),
}

/// `(values + offset) · scale`.
#[derive(Clone, Debug)]
pub struct QuantisedWeights<'a> {
    /// Unpacked.
    pub values: Cow<'a, [i8]>,
    /// A row of N for each `block_len` rows of the values. The type of `x` holds each.
    pub scale: Cow<'a, [f32]>,
    /// Likewise.
    pub offset: Cow<'a, [f32]>,
    /// At least 1.
    pub block_len: usize,
}

impl<'a> FloatMatmul<'a> {
    pub(super) fn new(given: &NpuMatmul<'a>, form: Form) -> Result<Self, InputError> {
        let out = given.output_format(form, &[DType::F16, DType::BF16, DType::F32])?;
        let [m, k] = matrix(given.x)?;
        if form == Form::SplitK {
            return Self::split_along_k(given, [m, k], out);
        }
        let [groups, stored_n] = stack(given.weight, k)?;
        let n =
            stored_n.saturating_mul(if form == Form::AntiquantInt4 { channels::PACKED } else { 1 });
        let weights = match form {
            Form::Plain => Weights::Float(given.weight),
            _ => Weights::Quantised(QuantisedWeights::new(given, form, [groups, k, n])?),
        };
        let runs = read_groups(given.group_list, given.group_list_type, groups, m)?;
        let parts = runs.into_iter().map(|run| Part {
            group: run.index,
            first_x_row: run.rows.start,
            rows: run.rows,
            depths: 0..k,
            first_weight_row: run.index * k,
        });
        let bias = channels::bias(given.bias, [groups, n])?;
        Ok(Self { x: given.x, weights, k, n, parts: parts.collect(), bias, shape: vec![m, n], out })
    }

    /// A group with no share of K gives a matrix of zeros.
    fn split_along_k(
        given: &NpuMatmul<'a>,
        [m, k]: [usize; 2],
        out: Format,
    ) -> Result<Self, InputError> {
        let n = match *given.weight.shape() {
            [rows, n] if rows == k => n,
            _ => return Err(wrong_shape(Operand::Weight, given.weight, &format!("[K = {k}, N]"))),
        };
        if given.group_list_type == GroupListType::Sparse {
            return Err(InputError::new(
                Operand::GroupList,
                "a split along K takes counts or running totals",
            ));
        }
        let groups = given.group_list.len();
        let shape = vec![groups, m, n];
        if Shape(&shape).elements().is_none() {
            return Err(InputError::new(
                None,
                format!("an output of shape {} does not fit in memory", Shape(&shape)),
            ));
        }
        let mut depths = vec![0..0; groups];
        for run in read_groups(given.group_list, given.group_list_type, groups, k)? {
            depths[run.index] = run.rows;
        }
        let parts = depths.into_iter().enumerate().filter(|_| m > 0).map(|(group, depths)| Part {
            group,
            rows: group * m..(group + 1) * m,
            first_x_row: 0,
            depths,
            first_weight_row: 0,
        });
        let weights = Weights::Float(given.weight);
        Ok(Self { x: given.x, weights, k, n, parts: parts.collect(), bias: None, shape, out })
    }

    /// The rows of the output that have a value are `0..grouped_rows()`.
    pub fn grouped_rows(&self) -> usize {
        self.parts.last().map_or(0, |part| part.rows.end)
    }

    /// The part that gives one of those rows.
    pub fn part_of(&self, row: usize) -> &Part {
        &self.parts[self.parts.partition_point(|part| part.rows.end <= row)]
    }

    /// The bias of a channel; 0 if there is none.
    pub fn bias_at(&self, group: usize, column: usize) -> f64 {
        self.bias.as_ref().map_or(0.0, |bias| bias[group * self.n + column].into())
    }

    /// `[value, offset, scale]` of one weight.
    #[inline]
    pub fn weight_at(&self, row: usize, column: usize) -> [f64; 3] {
        match &self.weights {
            Weights::Float(weight) => [weight.get(row * self.n + column), 0.0, 1.0],
            Weights::Quantised(weights) => {
                let channel = row / weights.block_len * self.n + column;
                let value = weights.values[row * self.n + column];
                [value.into(), weights.offset[channel].into(), weights.scale[channel].into()]
            }
        }
    }
}

impl Part {
    /// The row of `x` that gives a row of the output.
    pub fn x_row(&self, row: usize) -> usize {
        self.first_x_row + (row - self.rows.start)
    }
}

impl<'a> QuantisedWeights<'a> {
    fn new(given: &NpuMatmul<'a>, form: Form, extents: [usize; 3]) -> Result<Self, InputError> {
        let scale = required(Operand::AntiquantScale, given.antiquant_scale, form)?;
        let blocks = blocks_of(Operand::AntiquantScale, scale, extents)?;
        let read = |role, tensor: &'a Tensor| {
            let dtype = given.x.dtype();
            let held = tensor.to_dtype(dtype);
            let held = held
                .map_err(|error| InputError::new(role, format!("{error}; it has the type of x")))?;
            match (0..held.len()).find(|&index| !held.get(index).is_finite()) {
                Some(index) => Err(InputError::new(role, format!("element {index} is not finite"))),
                None => typed(role, tensor),
            }
        };
        let offset = match given.antiquant_offset {
            None => vec![0.0; scale.len()].into(),
            Some(offset) if blocks_of(Operand::AntiquantOffset, offset, extents)? == blocks => {
                read(Operand::AntiquantOffset, offset)?
            }
            Some(offset) => {
                let wanted = format!("that of the scale, {}", Shape(scale.shape()));
                return Err(wrong_shape(Operand::AntiquantOffset, offset, &wanted));
            }
        };
        Ok(Self {
            values: integers(Operand::Weight, given.weight)?.0,
            scale: read(Operand::AntiquantScale, scale)?,
            offset,
            block_len: (extents[1] / blocks).max(1),
        })
    }
}
