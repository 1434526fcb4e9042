//! What the operands of a case hold.
//!
//! No sum leaves int32, and no z is so far below zero that the bound of a GELU is too wide.

use std::fmt;

use fastrand::Rng;

use super::MatmulDraft;
use crate::campaign::Family;
use crate::campaign::draw::pick;

#[derive(Clone, Copy, Debug)]
pub(super) enum Data {
    /// No product is small, and each group's first row is positive, where no activation is flat.
    EveryProduct,
    /// All of int8, with z where activations bend.
    Ordinary,
    /// Only -128 and 127, and a bias of up to 2^30.
    Extreme,
    /// Partial sums are large and the whole is small, so that only an exact sum is right.
    Cancelling,
    /// z of either sign, from below the subnormals of f16 to the thousands.
    Wide,
    /// z around the largest f16.
    Overflowing,
}

impl Data {
    pub const ALL: [Self; 6] = [
        Self::EveryProduct,
        Self::Ordinary,
        Self::Extreme,
        Self::Cancelling,
        Self::Wide,
        Self::Overflowing,
    ];

    pub fn family(self) -> Family {
        match self {
            Self::EveryProduct => Family::EveryProduct,
            Self::Ordinary => Family::Ordinary,
            Self::Extreme => Family::Extremes,
            Self::Cancelling => Family::Cancelling,
            Self::Wide => Family::WideRange,
            Self::Overflowing => Family::Overflowing,
        }
    }

    pub fn fill(self, draft: &mut MatmulDraft, random: &mut Rng) {
        let k = draft.k as f32;
        // Real scales are small, and so their product is not an f16.
        let token_unit = if draft.pertoken_scale.is_some() { 1.0 / 128.0 } else { 1.0 };
        for scale in draft.pertoken_scale.iter_mut().flatten() {
            *scale = token_unit * (0.5 + random.f32());
        }
        // The sum that is brought to z = 1.
        let unit = match self {
            Self::EveryProduct => {
                let typical = 7000.0 * k.sqrt();
                integers(draft, random, typical / 4.0, |r| r.i8(48..=127) * pick(r, &[1, -1]));
                make_first_rows_positive(draft);
                typical / 1.5
            }
            Self::Ordinary => {
                let typical = 5500.0 * k.sqrt();
                integers(draft, random, typical, |random| random.i8(..));
                typical / 2.5
            }
            Self::Extreme => {
                let choices = pick(random, &[[-128, -128], [127, 127], [-128, 127]]);
                let bias = pick(random, &[1e5, 1e9]);
                integers(draft, random, bias, |random| pick(random, &choices));
                (16_384.0 * k + if draft.bias.is_some() { bias } else { 0.0 }) / 4.0
            }
            Self::Cancelling => {
                cancelling(draft, random);
                100.0
            }
            Self::Wide => {
                integers(draft, random, 100.0, |random| random.i8(-10..10));
                100.0 * (k + 1.0)
            }
            Self::Overflowing => {
                integers(draft, random, 1000.0, |random| random.i8(100..=127));
                13_000.0 * k / 65_504.0
            }
        };
        for scale in &mut draft.scale {
            let spread = match self {
                Self::Wide if random.u8(..16) == 0 => 0.0,
                Self::Wide => libm::exp2f(random.i8(-24..=12).into()) * pick(random, &[1.0, -1.0]),
                _ => 1.0,
            };
            *scale = spread * (0.5 + random.f32()) / (unit * token_unit);
        }
    }
}

fn integers(draft: &mut MatmulDraft, random: &mut Rng, bias: f32, byte: impl Fn(&mut Rng) -> i8) {
    draft.x.iter_mut().chain(&mut draft.weight).for_each(|value| *value = byte(random));
    let limit = bias as i32;
    draft.bias.iter_mut().flatten().for_each(|value| *value = random.i32(-limit..=limit));
}

/// The sums of one row of k with each column of a k × n weight.
fn sums(row: &[i8], weight: &[i8], n: usize) -> Vec<i32> {
    let mut sums = vec![0; n];
    for (&x, weights) in row.iter().zip(weight.chunks(n)) {
        sums.iter_mut().zip(weights).for_each(|(sum, &w)| *sum += i32::from(x) * i32::from(w));
    }
    sums
}

/// By negating columns of the weight, which holds no -128.
fn make_first_rows_positive(draft: &mut MatmulDraft) {
    let k = draft.k;
    let n = draft.n;
    for (group, rows) in draft.rows_of_groups().into_iter().enumerate() {
        let Some(row) = rows.min() else { continue };
        let weight = &mut draft.weight[group * k * n..][..k * n];
        let mut signs = sums(&draft.x[row * k..][..k], weight, n);
        for (column, sign) in signs.iter_mut().enumerate() {
            let bias = draft.bias.as_mut().map(|bias| &mut bias[group * n + column]);
            *sign = if *sign + bias.as_deref().unwrap_or(&0) < 0 { -1 } else { 1 };
            bias.into_iter().for_each(|bias| *bias *= *sign);
        }
        weight.iter_mut().zip(signs.iter().cycle()).for_each(|(w, &sign)| *w *= sign as i8);
    }
}

/// All rows are one row, but for one element each. Its sums are cancelled by the bias, or if there is
/// none, by the second half of k.
fn cancelling(draft: &mut MatmulDraft, random: &mut Rng) {
    let k = draft.k;
    let n = draft.n;
    integers(draft, random, 200.0, |random| random.i8(100..=127));
    let mut common: Vec<_> = (0..k).map(|_| random.i8(100..=124)).collect();
    (0..k / 2).for_each(|i| common[k - 1 - i] = common[i]);
    for row in draft.x.chunks_mut(k) {
        row.copy_from_slice(&common);
        row[random.usize(..k)] += random.i8(-3..=3);
    }
    for (group, weight) in draft.weight.chunks_mut(k * n).enumerate() {
        if let Some(bias) = &mut draft.bias {
            let cancelled = bias[group * n..].iter_mut().zip(sums(&common, weight, n));
            cancelled.for_each(|(bias, sum)| *bias -= sum);
            continue;
        }
        for (i, column) in (0..k.div_ceil(2)).flat_map(|i| (0..n).map(move |column| (i, column))) {
            let mirror = k - 1 - i;
            weight[mirror * n + column] = if mirror == i { 0 } else { -weight[i * n + column] };
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EveryProduct => "products that all matter",
            Self::Ordinary => "ordinary values",
            Self::Extreme => "extreme operands",
            Self::Cancelling => "sums that cancel",
            Self::Wide => "a wide range of scales",
            Self::Overflowing => "results around the largest f16",
        })
    }
}
