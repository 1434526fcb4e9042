//! Seeks, group by group, a mistake that predicts the value of every sampled violation.
//!
//! Among thousands of candidates some fit a few elements by chance. So a fit is weighed in bits:
//! the surprise of the values that it predicts, less the cost of singling it out. Only a large
//! surplus is named. A mistake need not fit the elements that are right, so it may lie in one tile.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use rayon::prelude::*;
use tileproof_bounds::Scaled;
use tileproof_tensor::Activation;

use super::causes::{Cause, Fit, Surplus};
use super::mistake::{Mistake, Narrowing, Operands, Rounding, RowRule, Scales, Transposition};
use super::model::{Cell, Model};
use super::sample::{FailingGroup, Sample};

/// How many groups, at most, are searched for a cause that no other group has shown.
const SEARCHES: usize = 6;
const TILE_ROWS: [usize; 9] = [2, 4, 8, 16, 32, 64, 128, 256, 512];

/// The mistakes that are told as one cause, though they may differ from group to group.
enum Kind {
    Just(Mistake),
    OtherGroup(Operands),
    TokenScaleByRule,
    SumsOfOtherRow { with_token_scale: bool },
    MissingK,
    ShuffledTokenScales { rows_sampled: usize },
}

/// The causes, each with the groups that it explains. No group has two.
pub fn causes<'a>(model: &Model, failing: &'a [FailingGroup<'a>]) -> Vec<Cause<'a>> {
    let kinds = kinds(model, failing.len());
    let mut open: Vec<_> = failing.iter().collect();
    open.sort_by_key(|group| Reverse(group.violations));
    let mut causes = Vec::new();
    for _ in 0..SEARCHES {
        let Some((&seed, others)) = open.split_first() else { break };
        let mut best: Option<Cause> = None;
        for kind in &kinds {
            let explained = best.as_ref().map_or(0, |best| best.fits.len());
            if explained == open.len() {
                break;
            }
            let cause = kind.cause(model, seed, others);
            best = cause.filter(|cause| cause.fits.len() > explained).or(best);
        }
        open.remove(0);
        if let Some(cause) = best {
            let settled: HashSet<_> =
                cause.fits.iter().map(|fit| &fit.failing.group.rows).collect();
            open.retain(|failing| !settled.contains(&failing.group.rows));
            causes.push(cause);
        }
    }
    causes
}

/// Of two kinds that explain the same groups, the earlier is named, so the simpler comes first.
fn kinds(model: &Model, failing_groups: usize) -> Vec<Kind> {
    let has_bias = model.matmul.bias.is_some();
    let has_token_scale = model.matmul.pertoken_scale.is_some();

    let mut plain = vec![Mistake::NoBias, Mistake::NoScale, Mistake::NoTokenScale];
    plain.extend(Activation::ALL.iter().map(|&other| Mistake::Activation(other)));
    plain.push(Mistake::WeightFormat);
    plain.extend([Transposition::Read, Transposition::Stored].map(Mistake::Transposed));
    for scales in [Scales::Channel, Scales::Token, Scales::Both, Scales::Product] {
        let widths = [Narrowing::BF16, Narrowing::TF32].into_iter();
        let narrowings = widths.flat_map(|bits| [Narrowing::Rounded(bits), Narrowing::Cut(bits)]);
        let roundings = narrowings.chain([Narrowing::F16]).map(|to| Rounding { scales, to });
        plain.extend(roundings.map(Mistake::Rounded));
    }
    let mut kinds: Vec<_> = plain.into_iter().map(Kind::Just).collect();

    let subsets = [0b100, 0b010, 0b001, 0b110, 0b101, 0b011, 0b111].map(|set| Operands {
        weight: set & 0b100 != 0,
        scale: set & 0b010 != 0,
        bias: set & 0b001 != 0,
    });
    kinds.extend(subsets.into_iter().filter(|set| has_bias || !set.bias).map(Kind::OtherGroup));
    kinds.extend([Kind::MissingK, Kind::SumsOfOtherRow { with_token_scale: false }]);
    if has_token_scale {
        kinds.extend([
            Kind::SumsOfOtherRow { with_token_scale: true },
            Kind::TokenScaleByRule,
            Kind::ShuffledTokenScales { rows_sampled: (256 / failing_groups.max(1)).clamp(1, 12) },
        ]);
    }
    kinds
}

impl Kind {
    fn cause<'a>(
        &self,
        model: &Model,
        seed: &'a FailingGroup<'a>,
        others: &[&'a FailingGroup<'a>],
    ) -> Option<Cause<'a>> {
        let first = self.search(model, seed)?;
        let fit = |&failing: &&'a FailingGroup<'a>| {
            let alike = Fit::of(model, failing, first.mistake.clone(), 0.0);
            alike.or_else(|| self.search(model, failing).filter(|fit| fit.surplus.is_fair()))
        };
        let mut fits: Vec<_> = others.par_iter().filter_map(fit).collect();
        fits.push(first);
        fits.sort_by_key(|fit| fit.failing.group.rows.start);
        Some(Cause { fits }).filter(|cause| cause.is_convincing(model))
    }

    fn search<'a>(&self, model: &Model, failing: &'a FailingGroup<'a>) -> Option<Fit<'a>> {
        if failing.sample().wrong.is_empty() {
            return None;
        }
        let group = failing.group;
        let m = model.matmul.m as isize;
        // The candidates come with the likeliest first, and an early one costs less.
        let first_of = |candidates: &mut dyn Iterator<Item = Mistake>| {
            let mut ranked = candidates.enumerate();
            ranked.find_map(|(rank, mistake)| Fit::of(model, failing, mistake, rank_cost(rank)))
        };
        match *self {
            Self::Just(ref mistake) => Fit::of(model, failing, mistake.clone(), 0.0),
            Self::OtherGroup(operands) => {
                let sources = other_groups(model, failing);
                first_of(&mut sources.map(|source| Mistake::OtherGroup { operands, source }))
            }
            Self::TokenScaleByRule => {
                let tiles = TILE_ROWS.into_iter().filter(|&tile| tile < group.rows.len());
                let tiled = tiles
                    .flat_map(|tile| [RowRule::FirstTileOfGroup(tile), RowRule::WithinTile(tile)]);
                let near = [1, -1].map(RowRule::Shift);
                let likely = [RowRule::WithinGroup, RowRule::FirstOfGroup, RowRule::Fixed(0)];
                let any = (1..m).flat_map(|distance| {
                    let shift = if distance % 2 == 0 { -distance / 2 } else { distance / 2 + 1 };
                    [RowRule::Shift(shift), RowRule::Fixed(distance as usize)]
                });
                let rules = near.into_iter().chain(likely).chain(tiled).chain(any);
                first_of(&mut rules.map(Mistake::TokenScaleOf))
            }
            Self::SumsOfOtherRow { with_token_scale } => {
                let distances = (1..8).chain((8..=512).step_by(8)).take_while(|&rows| rows < m);
                let shifts = distances.flat_map(|rows| [-rows, rows]);
                let shifts = [-(group.rows.start as isize)].into_iter().chain(shifts);
                first_of(&mut shifts.map(|shift| Mistake::SumsOf { shift, with_token_scale }))
            }
            Self::MissingK => missing_k(model, failing),
            Self::ShuffledTokenScales { rows_sampled } => shuffled(model, failing, rows_sampled),
        }
    }
}

/// The bits that it takes to name a rank, in a code for which the chances add up to about 1.
fn rank_cost(rank: usize) -> f64 {
    let digits = libm::log2(rank as f64 + 2.0);
    digits + 2.0 * libm::log2(digits)
}

/// Every other group, those that the usual slips lead to first.
fn other_groups(model: &Model, failing: &FailingGroup) -> impl Iterator<Item = usize> {
    let own = failing.group.index;
    let count = model.matmul.layout.groups;
    let occupied = &model.matmul.groups;
    // A kernel that forgets to step over an empty group takes this for the index.
    let rank = occupied.partition_point(|other| other.rows.start < failing.group.rows.start);
    let neighbours =
        [rank.wrapping_sub(1), rank + 1].map(|rank| occupied.get(rank).map(|g| g.index));
    let likely = neighbours.into_iter().flatten().chain([0, rank, own + 1, own + count - 1]);
    let mut seen = HashSet::from([own]);
    likely.chain(0..count).map(move |index| index % count).filter(move |&index| seen.insert(index))
}

fn missing_k<'a>(model: &Model, failing: &'a FailingGroup<'a>) -> Option<Fit<'a>> {
    let running_sums = |cell: &Cell| {
        let mut sums = vec![0];
        for product in model.products(cell.row, |k| model.weight(cell.group, k, cell.column)) {
            sums.push(sums[sums.len() - 1] + product);
        }
        sums
    };
    let cells = &failing.sample().wrong;
    let sums: Vec<_> = cells.iter().map(running_sums).collect();
    let fits = |lost: &Range<usize>| {
        cells.iter().zip(&sums).all(|(cell, sums)| {
            let sum = cell.factors.sum - (sums[lost.end] - sums[lost.start]) as f64;
            model.gives(Scaled { sum, ..cell.factors }, cell.actual)
        })
    };
    let (rank, lost) = parts_of(model.matmul.layout.k).enumerate().find(|(_, lost)| fits(lost))?;
    Fit::of(model, failing, Mistake::MissingK(lost), rank_cost(rank))
}

/// What tiles of a power of two leave over, and then every tail and head of `0..k`, every tile of
/// any size, and every range on a grid of 256 steps.
fn parts_of(k: usize) -> impl Iterator<Item = Range<usize>> {
    let left_over = (3..k.max(1).ilog2() + 1).map(move |power| (k - 1) >> power << power..k);
    let tails = (0..k).rev().map(move |start| start..k);
    let heads = (1..k).map(|end| 0..end);
    let tiles = (1..=k / 2).flat_map(move |len| (1..k / len).map(move |i| i * len..(i + 1) * len));
    let step = (k / 256).next_power_of_two();
    let ends = move |start: usize| (start + step..k).step_by(step).map(move |end| start..end);
    left_over.chain(tails).chain(heads).chain(tiles).chain((step..k).step_by(step).flat_map(ends))
}

/// Gives each of a few failing rows the per-token scale of whichever row suits it.
fn shuffled<'a>(model: &Model, failing: &'a FailingGroup<'a>, rows: usize) -> Option<Fit<'a>> {
    const CELLS_IN_A_ROW: usize = 16;
    let m = model.matmul.m;
    let seen: BTreeSet<_> = failing.sample().wrong.iter().map(|cell| cell.row).collect();
    let mut sources = BTreeMap::new();
    let mut cells = Vec::new();
    for &row in seen.iter().step_by(seen.len().div_ceil(rows)) {
        let Sample { wrong, .. } = failing.sample_of_row(row, CELLS_IN_A_ROW);
        let suits = |&source: &usize| {
            let token_scale = model.matmul.token_scale(source).into();
            wrong
                .iter()
                .all(|cell| model.gives(Scaled { token_scale, ..cell.factors }, cell.actual))
        };
        sources.insert(row, (0..m).find(suits)?);
        cells.extend(wrong);
    }
    let cost = sources.len() as f64 * libm::log2(m as f64);
    let mistake = Mistake::ShuffledTokenScales(sources);
    let surplus = Surplus::of(model, &mistake, &cells).less(cost);
    let covers_group = failing.failing_rows().count() == failing.group.rows.len();
    Some(Fit { failing, mistake, surplus, covers_group })
}
