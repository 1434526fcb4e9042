//! How well a mistake is borne out, and how it is told.

use std::collections::{BTreeMap, HashSet};

use tileproof_report::{listed, named_groups};

use super::mistake::{Mistake, Narrowing, Operands, Rounding, RowRule, Scales, Transposition};
use super::model::{Cell, Model};
use super::sample::{FailingGroup, Sample};
use super::whole::other_format_fits;

/// By how many bits a fit beats chance.
#[derive(Clone, Copy, Default)]
pub struct Surplus {
    /// For the form of the mistake.
    form: f64,
    /// For its source. It is less where one per-token scale accounts for a whole row, since any
    /// number near that scale would do as well.
    source: f64,
}

impl Surplus {
    /// The weight of predicting these violations. A value that repeats counts once.
    pub fn of(model: &Model, mistake: &Mistake, cells: &[Cell]) -> Self {
        let mut seen = HashSet::new();
        let mut rows = BTreeMap::<usize, Vec<f64>>::new();
        for cell in cells.iter().filter(|cell| seen.insert(cell.actual.to_bits())) {
            let bits = model.surprise(cell);
            if bits > 0.0 {
                rows.entry(cell.row).or_default().push(bits);
            }
        }
        let form = rows.values().flatten().sum();
        // Each doubling of a row's cells halves the range of scales that suit them all.
        let of_row = |bits: &Vec<f64>| {
            bits.iter().copied().fold(0.0, f64::max) + libm::log2(bits.len() as f64 / 2.0).max(0.0)
        };
        let source = match mistake {
            Mistake::TokenScaleOf(_) | Mistake::ShuffledTokenScales(_) => {
                rows.values().map(of_row).sum()
            }
            _ => form,
        };
        Self { form, source }
    }

    pub fn less(self, cost: f64) -> Self {
        self.plus(-cost)
    }

    fn plus(self, bits: f64) -> Self {
        Self { form: self.form + bits, source: self.source + bits }
    }

    /// Enough to join a cause that other groups have shown.
    pub fn is_fair(self) -> bool {
        self.form >= 4.0
    }
}

/// A mistake that predicts every sampled violation of a group.
pub struct Fit<'a> {
    pub failing: &'a FailingGroup<'a>,
    pub mistake: Mistake,
    pub surplus: Surplus,
    /// It predicts the group's other elements too.
    pub covers_group: bool,
}

impl<'a> Fit<'a> {
    pub fn of(
        model: &Model,
        failing: &'a FailingGroup<'a>,
        mistake: Mistake,
        cost: f64,
    ) -> Option<Self> {
        let Sample { wrong, right } = failing.sample();
        let explains = |cell| mistake.explains(model, failing.group, cell);
        if wrong.is_empty() || !wrong.iter().all(explains) {
            return None;
        }
        let covers_group = right.iter().all(explains);
        // Errors of one step are matched too easily, unless their absence is predicted as well.
        if matches!(mistake, Mistake::Rounded(_)) && !covers_group {
            return None;
        }
        let mut surplus = Surplus::of(model, &mistake, wrong).less(cost);
        // A rounding predicts little about each value, but much in where its few violations fall.
        if matches!(mistake, Mistake::Rounded(_)) {
            let elements = failing.group.rows.len() * model.matmul.layout.n;
            let rarity = (elements as f64 / failing.violations as f64).min(8.0);
            surplus = surplus.plus(wrong.len() as f64 * libm::log2(rarity));
        }
        // Zeros say something once the mistake also tells which elements are not zero.
        if covers_group && right.iter().chain(wrong).any(|cell| cell.actual != 0.0) {
            let zeros = wrong.iter().filter(|cell| cell.actual == 0.0).count();
            surplus = surplus.plus(zeros as f64);
        }
        Some(Self { failing, mistake, surplus, covers_group })
    }

    /// `group 2`, or `rows 20 to 23 of group 2` if its other rows are right.
    fn place(&self) -> String {
        let group = self.failing.group;
        let rows = self.failing.failing_rows();
        match rows.clone().count() {
            len if self.covers_group || len == group.rows.len() => format!("group {}", group.index),
            1 => format!("row {} of group {}", rows.start(), group.index),
            _ => format!("rows {} to {} of group {}", rows.start(), rows.end(), group.index),
        }
    }
}

/// Fits of one kind, in row order. There is at least one.
pub struct Cause<'a> {
    pub fits: Vec<Fit<'a>>,
}

impl Cause<'_> {
    const CONVINCING_FORM: f64 = 20.0;
    const CONVINCING_SOURCE: f64 = 6.0;
    const EXAMPLES: usize = 4;

    pub fn is_convincing(&self, model: &Model) -> bool {
        let form: f64 = self.fits.iter().map(|fit| fit.surplus.form).sum();
        form >= Self::CONVINCING_FORM && (self.is_source_sure() || self.varies_by_row(model))
    }

    pub fn covers_its_groups(&self) -> bool {
        self.fits.iter().all(|fit| fit.covers_group)
    }

    fn is_source_sure(&self) -> bool {
        self.fits.iter().map(|fit| fit.surplus.source).sum::<f64>() >= Self::CONVINCING_SOURCE
    }

    /// Whether the rows of one group are off by different factors, which no other scale can do.
    fn varies_by_row(&self, model: &Model) -> bool {
        self.fits.iter().any(|fit| {
            let Mistake::ShuffledTokenScales(sources) = &fit.mistake else { return false };
            let scale = |&row| f64::from(model.matmul.token_scale(row));
            let ratios: Vec<_> = sources.iter().map(|(row, to)| scale(to) / scale(row)).collect();
            ratios.iter().any(|ratio| (ratio / ratios[0] - 1.0).abs() > 0.05)
        })
    }

    pub fn describe(&self, model: &Model) -> String {
        let place = match &self.fits[..] {
            [only] => only.place(),
            fits => {
                named_groups(&fits.iter().map(|fit| fit.failing.group.index).collect::<Vec<_>>())
            }
        };
        let first = &self.fits[0].mistake;
        let missing =
            |name| format!("A missing {name} fits {place}: the output is right without it.");
        match *first {
            Mistake::NoBias => missing("bias"),
            Mistake::NoScale => missing("scale"),
            Mistake::NoTokenScale => missing("per-token scale"),
            Mistake::Activation(other) => format!(
                "Another activation fits {place}: the output is right for `{other}`, not `{}`.",
                model.matmul.activation
            ),
            Mistake::WeightFormat => {
                format!("{} This holds for {place}.", other_format_fits(model.matmul.layout.format))
            }
            Mistake::Transposed(way) => {
                let slip = match way {
                    Transposition::Read => "the K × N weight is read as N × K",
                    Transposition::Stored => {
                        "the weight lies in memory as N × K, and is read as K × N"
                    }
                };
                format!("A transposed weight fits {place}: {slip}.")
            }
            Mistake::Rounded(rounding) => rounded(rounding, &place),
            Mistake::OtherGroup { operands, .. } => {
                let advice = match self.covers_its_groups() {
                    true => "",
                    false => " Check where each group begins and ends.",
                };
                let details = self.details();
                format!("Another group's {} fits {place}: {details}.{advice}", names(operands))
            }
            Mistake::TokenScaleOf(_) | Mistake::ShuffledTokenScales(_) => {
                let doubt = match self.is_source_sure() {
                    true => "",
                    false => {
                        " So many scales are alike that any wrong per-token scale would fit too."
                    }
                };
                format!("Another row's per-token scale fits {place}: {}.{doubt}", self.details())
            }
            Mistake::SumsOf { .. } => format!(
                "Another row of x fits {place}: {}. Suspect an offset, or a buffer that is reused \
                 too early.",
                self.details()
            ),
            Mistake::MissingK(_) => {
                format!("Part of K is missing from the sums of {place}: {}.", self.details())
            }
        }
    }

    /// What the fits say beyond their kind: once if they agree, and otherwise for the first few.
    fn details(&self) -> String {
        let first = &self.fits[0];
        if self.fits.iter().all(|fit| fit.mistake == first.mistake) {
            return detail(&first.mistake);
        }
        let shown = self.fits.iter().take(Self::EXAMPLES);
        let shown: Vec<_> =
            shown.map(|fit| format!("in {}, {}", fit.place(), detail(&fit.mistake))).collect();
        shown.join("; ") + if self.fits.len() > Self::EXAMPLES { "; and so on" } else { "" }
    }
}

fn detail(mistake: &Mistake) -> String {
    let away = |shift: isize| {
        let side = if shift < 0 { "before" } else { "after" };
        format!("the row {} {side} it", shift.abs())
    };
    match *mistake {
        Mistake::OtherGroup { source, .. } => format!("the kernel reads from group {source}"),
        Mistake::TokenScaleOf(rule) => match rule {
            RowRule::WithinGroup => "the index leaves out the offset of the group".to_owned(),
            RowRule::FirstOfGroup => "each row has that of its group's first row".to_owned(),
            RowRule::FirstTileOfGroup(tile) => {
                format!("every tile of {tile} rows has those of its group's first tile")
            }
            RowRule::WithinTile(tile) => format!("every tile has those of the first {tile} rows"),
            RowRule::Shift(shift) => format!("each failing row has that of {}", away(shift)),
            RowRule::Fixed(source) => format!("each failing row has that of row {source}"),
        },
        Mistake::ShuffledTokenScales(ref sources) => {
            let example = |(row, source)| format!("row {row} is right with that of row {source}");
            sources.iter().take(1).map(example).collect()
        }
        Mistake::SumsOf { shift, .. } => format!("each violation has the sum of {}", away(shift)),
        Mistake::MissingK(ref lost) if lost.len() == 1 => format!("k = {} is left out", lost.start),
        Mistake::MissingK(ref lost) => {
            format!("k = {} to {} is left out", lost.start, lost.end - 1)
        }
        Mistake::NoBias
        | Mistake::NoScale
        | Mistake::NoTokenScale
        | Mistake::Activation(_)
        | Mistake::WeightFormat
        | Mistake::Transposed(_)
        | Mistake::Rounded(_) => String::new(),
    }
}

fn names(Operands { weight, scale, bias }: Operands) -> String {
    let all = [(weight, "weight"), (scale, "scale"), (bias, "bias")];
    listed(&all.iter().filter(|(is_taken, _)| *is_taken).map(|(_, name)| name).collect::<Vec<_>>())
}

fn rounded(Rounding { scales, to }: Rounding, place: &str) -> String {
    let subject = match scales {
        Scales::Channel => "the scale is",
        Scales::Token => "the per-token scale is",
        Scales::Both => "the scale and the per-token scale are",
        Scales::Product => "the product of the two scales is",
    };
    let verb = if matches!(to, Narrowing::Cut(_)) { "truncated" } else { "rounded" };
    let (width, note) = match to {
        Narrowing::F16 => ("f16", ""),
        Narrowing::Rounded(Narrowing::BF16) | Narrowing::Cut(Narrowing::BF16) => ("bf16", ""),
        Narrowing::Rounded(_) => ("19 bits", ", the precision of f16 and TF32"),
        Narrowing::Cut(_) => ("19 bits", ", as `npu_trans_quant_param` packs it"),
    };
    format!(
        "A scale rounded to {width} fits {place}: the output is right if {subject} {verb} to \
         {width}{note}. If that is meant, audit with the values that the kernel read."
    )
}
