//! The ways in which kernels read GroupedMatmul's operands wrongly.

use std::fmt;

use tileproof_tensor::{Activation, Format};

use super::Formula;

/// The lengths in which kernels take K.
const TILES: [usize; 6] = [16, 32, 64, 128, 256, 512];

/// Another group than a row's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Other {
    First,
    Previous,
    Next,
}

impl Other {
    pub fn apply(self, group: usize, groups: usize) -> usize {
        match self {
            Self::First => 0,
            Self::Previous => (group + groups - 1) % groups,
            Self::Next => (group + 1) % groups,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    NoBias,
    /// To the other side of the scales.
    BiasMoved,
    NoTokenScale,
    FirstTokenScale,
    NoOffset,
    OffsetSubtracted,
    /// The correction bias is added to sums of the whole x.
    CorrectedTwice,
    FirstBlock,
    /// A column is read in place of the one whose index differs by this mask.
    NibbleOrder(usize),
    UnsignedNibbles,
    Transposed,
    /// K is cut down to a multiple of this.
    LostTail(usize),
    /// K is a multiple of this, and one such tile is left out at its end.
    LostTile(usize),
    LostLast,
    /// A part of K starts at 0.
    FromStart,
    AllOf(Other),
    WeightOf(Other),
    ScaleOf(Other),
    BiasOf(Other),
    Activation(Activation),
    /// The scale is rounded to this type.
    RoundedScale(Format),
    /// The scale keeps its top 19 bits.
    CutScale,
    /// Each weight is rounded to this type.
    RoundedWeights(Format),
    /// Both factors are rounded to this many significant bits.
    RoundedFactors(u32),
}

impl Mistake {
    /// Those that could apply, the most specific first.
    pub fn all_for(formula: &Formula) -> Vec<Self> {
        let mut all = vec![
            Self::NoBias,
            Self::BiasMoved,
            Self::NoTokenScale,
            Self::FirstTokenScale,
            Self::NoOffset,
            Self::OffsetSubtracted,
        ];
        all.extend([Self::CorrectedTwice, Self::FirstBlock, Self::FromStart, Self::Transposed]);
        if formula.is_int4 {
            all.extend([Self::NibbleOrder(1), Self::NibbleOrder(7), Self::UnsignedNibbles]);
        }
        all.push(Self::LostLast);
        all.extend(TILES.map(Self::LostTail));
        let divides = |tile: &usize| formula.k > *tile && formula.k.is_multiple_of(*tile);
        all.extend(TILES.into_iter().filter(divides).map(Self::LostTile));
        for other in
            [Other::First, Other::Previous, Other::Next].into_iter().filter(|_| formula.groups > 1)
        {
            all.extend([
                Self::WeightOf(other),
                Self::ScaleOf(other),
                Self::BiasOf(other),
                Self::AllOf(other),
            ]);
        }
        all.extend(
            Activation::ALL
                .iter()
                .filter(|&&other| other != formula.activation)
                .map(|&other| Self::Activation(other)),
        );
        all.extend([
            Self::CutScale,
            Self::RoundedScale(Format::F16),
            Self::RoundedScale(Format::BF16),
        ]);
        if formula.x_format.is_some() {
            all.push(Self::RoundedWeights(Format::BF16));
            all.extend([12, 11, 8].map(Self::RoundedFactors));
        }
        all
    }

    pub fn loses_products(self) -> bool {
        matches!(self, Self::LostLast | Self::LostTail(_) | Self::LostTile(_))
    }

    /// It changes a result by little, so any small error may look like it.
    pub fn is_rounding(self) -> bool {
        matches!(
            self,
            Self::RoundedScale(_)
                | Self::CutScale
                | Self::RoundedWeights(_)
                | Self::RoundedFactors(_)
        )
    }

    /// `x·(value + offset)·scale`, as this mistake has it.
    pub fn term(self, x: f64, [value, offset, scale]: [f64; 3]) -> f64 {
        match self {
            Self::NoOffset => x * value * scale,
            Self::OffsetSubtracted => x * (value - offset) * scale,
            Self::UnsignedNibbles => x * (value.rem_euclid(16.0) + offset) * scale,
            Self::RoundedScale(format) => x * (value + offset) * format.round(scale),
            Self::CutScale => {
                x * (value + offset)
                    * f64::from(f32::from_bits((scale as f32).to_bits() & 0xffff_e000))
            }
            Self::RoundedWeights(format) => x * format.round((value + offset) * scale),
            Self::RoundedFactors(bits) => {
                significant(x, bits) * significant((value + offset) * scale, bits)
            }
            _ => x * (value + offset) * scale,
        }
    }
}

fn significant(value: f64, bits: u32) -> f64 {
    let step = Format::F64.ulp(value) * (1_u64 << (f64::MANTISSA_DIGITS - bits)) as f64;
    (value / step).round_ties_even() * step
}

impl fmt::Display for Other {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::First => "group 0",
            Self::Previous => "the group before their own",
            Self::Next => "the group after their own",
        })
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NoBias => write!(f, "A missing bias fits."),
            Self::BiasMoved => write!(
                f,
                "The bias is on the wrong side of the scales: an i32 one is added before them, and a float one after."
            ),
            Self::NoTokenScale => write!(f, "A missing per-token scale fits."),
            Self::FirstTokenScale => {
                write!(f, "The rows that fail have the per-token scale of row 0.")
            }
            Self::NoOffset => write!(f, "A missing antiquant offset fits."),
            Self::OffsetSubtracted => {
                write!(f, "The antiquant offset is subtracted. Ascend adds it.")
            }
            Self::CorrectedTwice => write!(
                f,
                "The correction bias is added to sums of the whole x. It belongs to sums of x - 8."
            ),
            Self::FirstBlock => write!(f, "Every block of K has the scale of the first."),
            Self::NibbleOrder(1) => write!(
                f,
                "The nibbles of each byte are swapped. The even column is in the low one."
            ),
            Self::NibbleOrder(_) => write!(
                f,
                "The eight int4 of each word are read in reverse. The first is in the lowest bits."
            ),
            Self::UnsignedNibbles => write!(f, "The int4 weights are read as unsigned."),
            Self::Transposed => {
                write!(f, "A transposed weight fits: its storage is read as [G, N, K].")
            }
            Self::LostTail(unit) => {
                write!(f, "Part of K is missing: each sum stops at the last multiple of {unit}.")
            }
            Self::LostTile(tile) => {
                write!(f, "Part of K is missing: each sum leaves out its last {tile} products.")
            }
            Self::LostLast => {
                write!(f, "Part of K is missing: each sum leaves out its last product.")
            }
            Self::FromStart => {
                write!(f, "Each group sums K from 0, and not from the end of the group before.")
            }
            Self::AllOf(other) => write!(f, "The rows that fail have all the operands of {other}."),
            Self::WeightOf(other) => write!(f, "The rows that fail have the weight of {other}."),
            Self::ScaleOf(other) => write!(f, "The rows that fail have the scale of {other}."),
            Self::BiasOf(other) => write!(f, "The rows that fail have the bias of {other}."),
            Self::Activation(other) => write!(f, "Another activation fits: `{other}`."),
            Self::RoundedWeights(format) => write!(f, "Weights that are rounded to {format} fit."),
            Self::RoundedScale(format) => write!(f, "A scale that is rounded to {format} fits."),
            Self::CutScale => write!(
                f,
                "A scale that is cut to 19 bits fits, as `npu_trans_quant_param` cuts it. Audit with the packed scale."
            ),
            Self::RoundedFactors(bits) => write!(
                f,
                "Factors that are rounded to {bits} significant bits fit, as in HF32, TF32 or bf16."
            ),
        }
    }
}
