//! What a faulty kernel may have computed in place of an element.

use std::collections::BTreeMap;
use std::ops::Range;

use tileproof_bounds::Scaled;
use tileproof_tensor::{Activation, Format, Group, WeightFormat, WeightLayout};

use super::model::{Cell, Model};

#[derive(Clone, Debug, PartialEq)]
pub enum Mistake {
    NoBias,
    NoScale,
    NoTokenScale,
    Activation(Activation),
    /// ND is read as NZ, or NZ as ND.
    WeightFormat,
    Transposed(Transposition),
    Rounded(Rounding),
    OtherGroup {
        operands: Operands,
        source: usize,
    },
    TokenScaleOf(RowRule),
    /// Each of these rows has the per-token scale of the row that it maps to, by no rule.
    ShuffledTokenScales(BTreeMap<usize, usize>),
    /// The sums are those of another row of x.
    SumsOf {
        shift: isize,
        with_token_scale: bool,
    },
    MissingK(Range<usize>),
}

/// The two are alike when K = N.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transposition {
    /// Memory that holds K × N is read as N × K.
    Read,
    /// Memory that holds N × K is read as K × N.
    Stored,
}

/// Some of the operands that each group has to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operands {
    pub weight: bool,
    pub scale: bool,
    pub bias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rounding {
    pub scales: Scales,
    pub to: Narrowing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scales {
    Channel,
    Token,
    Both,
    Product,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Narrowing {
    /// To the nearest number with this many of the leading bits of an f32.
    Rounded(u32),
    /// The other bits are cleared.
    Cut(u32),
    F16,
}

impl Narrowing {
    pub const BF16: u32 = 16;
    pub const TF32: u32 = 19;

    fn of(self, value: f64) -> f64 {
        let bits = (value as f32).to_bits();
        let leading = |bits: u32, kept: u32| f32::from_bits(bits & !(u32::MAX >> kept)).into();
        match self {
            Self::Cut(kept) => leading(bits, kept),
            Self::Rounded(kept) => {
                let is_odd = (bits >> (32 - kept)) & 1;
                leading(bits.saturating_add((u32::MAX >> (kept + 1)) + is_odd), kept)
            }
            Self::F16 => Format::F16.round(value),
        }
    }
}

/// Which row is taken in place of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowRule {
    /// The offset of the group is left out.
    WithinGroup,
    FirstOfGroup,
    /// Every tile of this many rows takes those of the first tile of its group.
    FirstTileOfGroup(usize),
    /// Every tile takes those of the first tile of all, counted from the start of its group.
    WithinTile(usize),
    /// It wraps at the ends.
    Shift(isize),
    Fixed(usize),
}

impl RowRule {
    fn source(self, row: usize, group: &Group, m: usize) -> usize {
        let start = group.rows.start;
        match self {
            Self::WithinGroup => row - start,
            Self::FirstOfGroup => start,
            Self::FirstTileOfGroup(tile) => start + (row - start) % tile,
            Self::WithinTile(tile) => (row - start) % tile,
            Self::Shift(shift) => shifted(row, shift, m),
            Self::Fixed(source) => source,
        }
    }
}

fn shifted(row: usize, shift: isize, m: usize) -> usize {
    (row as isize + shift).rem_euclid(m as isize) as usize
}

impl Mistake {
    /// Whether a kernel that makes this mistake, and no other, can give the cell's value.
    pub fn explains(&self, model: &Model, group: &Group, cell: &Cell) -> bool {
        match *self {
            Self::Activation(other) => model.gives_with(other, cell.factors, cell.actual),
            _ => self.factors(model, group, cell).is_some_and(|own| model.gives(own, cell.actual)),
        }
    }

    /// `None` if it does not say what they are.
    fn factors(&self, model: &Model, within: &Group, cell: &Cell) -> Option<Scaled> {
        let Cell { group, row, column, factors: right, .. } = *cell;
        let matmul = model.matmul;
        let WeightLayout { k: depth, n, .. } = matmul.layout;
        let bias = model.bias(group, column);
        let with_product = |product: f64| Scaled { sum: product + bias, ..right };
        let token_scale_of = |row| f64::from(matmul.token_scale(row));
        Some(match *self {
            Self::NoBias => Scaled { sum: right.sum - bias, ..right },
            Self::NoScale => Scaled { scale: 1.0, ..right },
            Self::NoTokenScale => Scaled { token_scale: 1.0, ..right },
            Self::Activation(_) => right,
            Self::WeightFormat => {
                let layout = other_format(model)?;
                with_product(model.dot(row, |k| matmul.weight[layout.offset(group, k, column)]))
            }
            Self::Transposed(Transposition::Read) => with_product(model.dot(row, |k| {
                let at = column * depth + k;
                model.weight(group, at / n, at % n)
            })),
            Self::Transposed(Transposition::Stored) => with_product(model.dot(row, |k| {
                let at = k * n + column;
                model.weight(group, at % depth, at / depth)
            })),
            Self::Rounded(Rounding { scales, to }) => {
                let Scaled { sum, scale, token_scale } = right;
                match scales {
                    Scales::Channel => Scaled { scale: to.of(scale), ..right },
                    Scales::Token => Scaled { token_scale: to.of(token_scale), ..right },
                    Scales::Both => {
                        Scaled { sum, scale: to.of(scale), token_scale: to.of(token_scale) }
                    }
                    Scales::Product => {
                        Scaled { sum, scale: to.of(scale * token_scale), token_scale: 1.0 }
                    }
                }
            }
            Self::OtherGroup { operands, source } => {
                let owner = |is_taken: bool| if is_taken { source } else { group };
                let product = match operands.weight {
                    true => model.dot(row, |k| model.weight(source, k, column)),
                    false => right.sum - bias,
                };
                let sum = product + model.bias(owner(operands.bias), column);
                Scaled { sum, scale: model.scale(owner(operands.scale), column), ..right }
            }
            Self::TokenScaleOf(rule) => {
                Scaled { token_scale: token_scale_of(rule.source(row, within, matmul.m)), ..right }
            }
            Self::ShuffledTokenScales(ref sources) => {
                Scaled { token_scale: token_scale_of(*sources.get(&row)?), ..right }
            }
            Self::SumsOf { shift, with_token_scale } => {
                let source = shifted(row, shift, matmul.m);
                let token_scale = token_scale_of(if with_token_scale { source } else { row });
                let product = model.dot(source, |k| model.weight(group, k, column));
                Scaled { token_scale, ..with_product(product) }
            }
            Self::MissingK(ref lost) => {
                let kept = |k| if lost.contains(&k) { 0 } else { model.weight(group, k, column) };
                with_product(model.dot(row, kept))
            }
        })
    }
}

/// The weight's layout in the other format, if the weight is large enough to be read that way.
pub fn other_format(model: &Model) -> Option<WeightLayout> {
    let own = model.matmul.layout;
    let format = if own.format == WeightFormat::Nz { WeightFormat::Nd } else { WeightFormat::Nz };
    let layout = WeightLayout { format, ..own };
    (layout.storage_shape().iter().product::<usize>() <= model.matmul.weight.len())
        .then_some(layout)
}
