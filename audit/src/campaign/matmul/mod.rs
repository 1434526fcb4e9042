//! Cases of the grouped matmul.

mod data;
mod derived;
mod operands;
mod plan;
mod target;

use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use tileproof_tensor::{
    DType, Element, GroupListType, Operand, Tensor, WeightFormat, WeightLayout, bf16, pack_scale,
};

use self::data::Data;
pub(super) use self::derived::plan_derived;
pub(super) use self::plan::plan;
pub(super) use self::target::Target;
use super::family::{Family, those_with};
use super::shrink::{Draft, gather};
use super::{AnyOperator, Inputs, MatmulSettings, planner};

/// An extent above this takes more than one tile in the usual kernels.
const ONE_TILE: usize = 128;
/// More groups than this are many.
const FEW_GROUPS: usize = 16;

#[derive(Clone, Debug)]
pub(in crate::campaign) struct Recipe {
    kernel: MatmulSettings,
    /// Neither is 0.
    k: usize,
    n: usize,
    /// Not empty.
    counts: Vec<usize>,
    /// Rows past the last group. There are some only if a group has rows.
    spare: usize,
    has_pertoken_scale: bool,
    has_bias: bool,
    data: Data,
}

impl Recipe {
    fn m(&self) -> usize {
        self.counts.iter().sum::<usize>() + self.spare
    }

    fn draft(&self, random: &mut Rng) -> MatmulDraft {
        let Self { kernel, k, n, .. } = *self;
        let m = self.m();
        let channels = self.counts.len() * n;
        let mut draft = MatmulDraft {
            kernel,
            m,
            k,
            n,
            counts: self.counts.clone(),
            x: vec![0; m * k],
            weight: vec![0; channels * k],
            scale: vec![0.0; channels],
            pertoken_scale: self.has_pertoken_scale.then(|| vec![0.0; m]),
            bias: self.has_bias.then(|| vec![0; channels]),
        };
        self.data.fill(&mut draft, random);
        draft
    }
}

impl planner::Recipe for Recipe {
    fn main_shape(&self) -> Vec<usize> {
        let Self { k, n, .. } = *self;
        let format = self.kernel.weight_format;
        WeightLayout { groups: self.counts.len(), k, n, format }.storage_shape()
    }

    fn elements(&self) -> usize {
        let weight = self.main_shape().iter().product();
        if self.m() == 0 { 0 } else { (self.m() * self.k.max(self.n)).max(weight) }
    }

    /// A case with no rows shows nothing, and is in none.
    fn families(&self) -> Vec<Family> {
        let counts = &self.counts;
        let has_rows = |count: &usize| *count > 0;
        let Some(first) = counts.iter().position(has_rows) else { return Vec::new() };
        let last = counts.iter().rposition(has_rows).unwrap_or(first);
        those_with(&[
            (self.data.family(), true),
            (Family::SeveralGroups, first < last),
            (Family::ManyGroups, last >= FEW_GROUPS),
            (Family::EmptyFirstGroup, first > 0),
            (Family::EmptyMiddleGroup, counts[first..last].contains(&0)),
            (Family::EmptyLastGroup, last + 1 < counts.len()),
            (Family::SpareRows, self.spare > 0),
            (Family::Bias, self.has_bias),
            (Family::NoBias, !self.has_bias),
            (Family::PertokenScale, self.has_pertoken_scale),
            (Family::NoPertokenScale, !self.has_pertoken_scale),
            (Family::TallGroups, counts.iter().any(|&count| count > ONE_TILE)),
            (Family::LongK, self.k > ONE_TILE),
            (Family::WideN, self.n > ONE_TILE),
        ])
    }

    fn build(&self, random: &mut Rng) -> Box<dyn Draft> {
        Box::new(self.draft(random))
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { k, n, counts, data, .. } = self;
        write!(f, "{} × {k} × {n} in ", self.m())?;
        match counts.len() {
            ..=8 => write!(f, "groups of {counts:?}, {data}"),
            groups => write!(f, "{groups} groups, {data}"),
        }
    }
}

/// ND weights and a list of counts, whatever the kernel takes.
#[derive(Clone, PartialEq)]
pub(super) struct MatmulDraft {
    kernel: MatmulSettings,
    m: usize,
    k: usize,
    n: usize,
    counts: Vec<usize>,
    x: Vec<i8>,
    weight: Vec<i8>,
    scale: Vec<f32>,
    pertoken_scale: Option<Vec<f32>>,
    bias: Option<Vec<i32>>,
}

impl MatmulDraft {
    fn rows_of_groups(&self) -> Vec<Range<usize>> {
        let place = |end: &mut usize, count| Some(std::mem::replace(end, *end + count)..*end);
        self.counts.iter().scan(0, place).collect()
    }

    /// A sparse list names the groups that have rows first, as the vendor's operator wants.
    fn group_list(&self) -> Tensor {
        let counts = self.counts.iter().map(|&count| count as i64);
        let groups = self.counts.len();
        match self.kernel.group_list_type {
            GroupListType::Sparse => {
                let mut pairs: Vec<_> = (0..).zip(counts).map(<[i64; 2]>::from).collect();
                pairs.sort_by_key(|&[_, count]| count == 0);
                tensor(&[groups, 2], pairs.concat())
            }
            GroupListType::Cumulative => {
                tensor(&[groups], self.rows_of_groups().iter().map(|r| r.end as i64).collect())
            }
            _ => tensor(&[groups], counts.collect()),
        }
    }

    /// The audit reads this tensor too, so what its type drops is no error of the kernel.
    fn stored_scale(&self) -> Tensor {
        let shape = [self.counts.len(), self.n];
        let scales = self.scale.iter().copied();
        match self.kernel.scale_dtype {
            DType::BF16 => tensor(&shape, scales.map(bf16::from_f32).collect()),
            DType::I64 => tensor(&shape, scales.map(pack_scale).collect()),
            _ => tensor(&shape, scales.collect()),
        }
    }

    fn keep_rows(&mut self, kept: &[Range<usize>]) {
        let shared = |rows: Range<usize>| {
            kept.iter().map(|k| (k.start.max(rows.start)..k.end.min(rows.end)).len()).sum()
        };
        self.counts = self.rows_of_groups().into_iter().map(shared).collect();
        self.x = gather(&self.x, (self.m, self.k), kept);
        self.pertoken_scale = self.pertoken_scale.as_ref().map(|t| gather(t, (self.m, 1), kept));
        self.m = kept.iter().map(Range::len).sum();
    }

    fn keep_channels(&mut self, axis: (usize, usize), kept: &[Range<usize>]) {
        self.scale = gather(&self.scale, axis, kept);
        self.bias = self.bias.as_ref().map(|bias| gather(bias, axis, kept));
    }

    fn selected(&self, axis: usize, kept: &[Range<usize>]) -> Self {
        let &Self { k, n, .. } = self;
        let groups = self.counts.len();
        let mut cut = self.clone();
        let len = kept.iter().map(Range::len).sum();
        match axis {
            0 => cut.keep_rows(kept),
            1 => {
                cut.weight = gather(&self.weight, (n, 1), kept);
                cut.n = len;
                cut.keep_channels((n, 1), kept);
            }
            2 => {
                cut.weight = gather(&self.weight, (k, n), kept);
                cut.k = len;
                cut.x = gather(&self.x, (k, 1), kept);
            }
            _ => {
                let rows = self.rows_of_groups();
                let spare = rows.last().map_or(0, |last| last.end)..self.m;
                let rows = kept.iter().flat_map(|groups| &rows[groups.clone()]).cloned();
                cut.keep_rows(&rows.chain([spare]).collect::<Vec<_>>());
                cut.counts = gather(&self.counts, (groups, 1), kept);
                cut.weight = gather(&self.weight, (groups, k * n), kept);
                cut.keep_channels((groups, n), kept);
            }
        }
        cut
    }

    fn made_plainer(&self, n: usize) -> Option<Option<Self>> {
        let mut plain = self.clone();
        let to_power = |scale: &mut f32| *scale = f32::from_bits(scale.to_bits() & !0x7f_ffff);
        match n {
            0 => drop(plain.bias.take_if(|_| self.kernel.bias.is_none())),
            1 => drop(plain.pertoken_scale.take_if(|_| self.kernel.pertoken_scale.is_none())),
            2 => plain.bias.iter_mut().for_each(|bias| bias.fill(0)),
            3 => plain.pertoken_scale.iter_mut().for_each(|scales| scales.fill(1.0)),
            4 => plain.x.fill(1),
            5 => plain.weight.fill(1),
            6 => plain.scale.fill(1.0),
            7 => plain.scale.iter_mut().for_each(to_power),
            8 => plain.pertoken_scale.iter_mut().flatten().for_each(to_power),
            _ => return None,
        }
        Some((plain != *self).then_some(plain))
    }
}

fn tensor<T: Element>(shape: &[usize], values: Vec<T>) -> Tensor {
    Tensor::new(shape, values).unwrap_or_else(|error| unreachable!("{error}"))
}

impl Draft for MatmulDraft {
    fn inputs(&self) -> Inputs {
        let &Self { m, k, n, .. } = self;
        let groups = self.counts.len();
        let nd = WeightLayout { groups, k, n, format: WeightFormat::Nd };
        let format = self.kernel.weight_format;
        let stored = WeightLayout { format, ..nd }.storage_shape();
        let mut tensors = vec![
            (Operand::X, tensor(&[m, k], self.x.clone())),
            (Operand::Weight, tensor(&stored, nd.convert(&self.weight, format))),
            (Operand::GroupList, self.group_list()),
            (Operand::Scale, self.stored_scale()),
        ];
        tensors.extend(self.pertoken_scale.clone().map(|t| (Operand::PertokenScale, t.into())));
        tensors.extend(self.bias.clone().map(|bias| (Operand::Bias, tensor(&[groups, n], bias))));
        Inputs { operator: AnyOperator::Matmul(self.kernel), tensors, dim: 0 }
    }

    fn work(&self) -> usize {
        self.m * self.n * (1 + self.k / 16) + self.x.len() + self.weight.len()
    }

    fn extents(&self) -> Vec<usize> {
        vec![self.m, self.n, self.k, self.counts.len()]
    }

    fn select(&self, axis: usize, kept: &[Range<usize>]) -> Box<dyn Draft> {
        Box::new(self.selected(axis, kept))
    }

    fn plainer(&self, n: usize) -> Option<Option<Box<dyn Draft>>> {
        Some(self.made_plainer(n)?.map(|plain| Box::new(plain) as _))
    }
}
