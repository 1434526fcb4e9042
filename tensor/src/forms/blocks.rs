//! The forms with int4 weights, an integer `x`, and a scale for each block of K.

use std::borrow::Cow;

use super::channels::{self, blocks_of, integers, matrix, per_token, stack};
use super::{Form, Int8Product, NpuMatmul, required};
use crate::operand::{read_groups, read_scales};
use crate::{DType, Format, InputError, Operand, WeightFormat, WeightLayout};

/// In a block of up to this many products, a sum times its scale is exact in `f64`.
const LONGEST_BLOCK: usize = 1 << 18;

/// `t·(Σ S·s + bias)`, over the blocks of K.
///
/// In W4A8 the vendor multiplies the two halves of each x, which stand for `x - 8`, and the bias
/// must put back `8·Σ w·s`. So where there is a bias, S sums `(x - 8)·w`.
#[derive(Clone, Debug)]
pub struct BlockMatmul<'a> {
    /// Its operands are unpacked.
    pub product: Int8Product<'a>,
    /// `x` is int8, and a kernel takes its halves apart.
    pub splits_x: bool,
    /// At least 1, and it divides K.
    pub blocks: usize,
    /// G × blocks × N.
    pub scale: Cow<'a, [f32]>,
    /// G × N.
    pub bias: Option<Cow<'a, [f32]>>,
    /// M.
    pub pertoken_scale: Cow<'a, [f32]>,
    /// `F16` or `BF16`.
    pub out: Format,
}

impl<'a> BlockMatmul<'a> {
    pub(super) fn new(given: &NpuMatmul<'a>, form: Form) -> Result<Self, InputError> {
        let out = given.output_format(form, &[DType::F16, DType::BF16])?;
        let [m, stored_k] = matrix(given.x)?;
        let (x, in_x) = integers(Operand::X, given.x)?;
        let k = stored_k.saturating_mul(in_x);
        let [groups, stored_n] = stack(given.weight, k)?;
        let n = stored_n.saturating_mul(channels::PACKED);
        let scale = required(Operand::Scale, given.scale, form)?;
        let blocks = blocks_of(Operand::Scale, scale, [groups, k, n])?;
        if k / blocks > LONGEST_BLOCK {
            let cause = format!(
                "a block of K has {} products, and the limit is {LONGEST_BLOCK}",
                k / blocks
            );
            return Err(InputError::new(Operand::Scale, cause));
        }
        Ok(Self {
            splits_x: form == Form::W4A8,
            blocks,
            scale: read_scales(Operand::Scale, scale)?,
            bias: channels::bias(given.bias, [groups, n])?,
            pertoken_scale: per_token(Operand::PertokenScale, given.pertoken_scale, m)?,
            out,
            product: Int8Product {
                m,
                layout: WeightLayout { groups, k, n, format: WeightFormat::Nd },
                groups: read_groups(given.group_list, given.group_list_type, groups, m)?,
                x,
                weight: integers(Operand::Weight, given.weight)?.0,
            },
        })
    }

    /// What is taken from each x.
    pub fn x_offset(&self) -> i8 {
        if self.bias.is_some() { 8 } else { 0 }
    }

    /// The values of k in each block.
    pub fn block_len(&self) -> usize {
        self.product.layout.k / self.blocks
    }

    /// The scales of one block of one group.
    pub fn scales(&self, group: usize, block: usize) -> &[f32] {
        let n = self.product.layout.n;
        &self.scale[(group * self.blocks + block) * n..][..n]
    }

    /// The bias of a channel; 0 if there is none.
    pub fn bias_at(&self, group: usize, column: usize) -> f64 {
        self.bias.as_ref().map_or(0.0, |bias| bias[group * self.product.layout.n + column].into())
    }
}
