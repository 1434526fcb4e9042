//! Shares the budget among three ways to settle a piece.
//!
//! The search of the piece itself is complete. The other two are often far quicker, but each can
//! give only one of the two answers.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;

use crate::Packing;
use crate::budget::{Meter, one_descent};
use crate::item::Item;
use crate::merge::Merged;
use crate::piece::{Piece, split};
use crate::rules::Rules;
use crate::search::{Search, luby};

/// A way of merging gets at least this many descents on each piece before another is drawn.
const DESCENTS_PER_MERGE: u64 = 4;

#[derive(Clone, Copy)]
enum Approach {
    /// Search the piece as it is.
    Whole,
    /// Search it with items joined into blocks, which can find a plan.
    Merged,
    /// Search only a few of its sections, which can prove that there is none.
    Window,
}

/// An approach, with its share of the nodes and what it has had so far.
struct Account {
    approach: Approach,
    share: u64,
    spent: u64,
    turns: u64,
}

/// The attempts on one piece.
struct Portfolio<'a> {
    items: &'a [Item],
    rules: Rules,
    whole: Search<'a>,
    accounts: Vec<Account>,
}

/// Places `items` under their ceilings, or proves that it cannot be done.
pub fn solve(items: &[Item], rules: Rules, random: &mut Rng, meter: &mut Meter) -> Packing {
    let Some((mut offsets, pieces)) = split(items, rules, meter) else {
        return Packing::Infeasible;
    };
    let mut open: Vec<_> =
        pieces.iter().map(|piece| (piece, Portfolio::new(&piece.items, rules))).collect();
    // The pieces take turns, so that a hard one does not hide one that is plainly infeasible.
    while !open.is_empty() {
        for (piece, mut portfolio) in std::mem::take(&mut open) {
            if meter.is_empty() {
                return Packing::Undecided;
            }
            match portfolio.take_turn(random, meter) {
                Packing::Fits(found) => piece.record(&found, &mut offsets),
                Packing::Infeasible => return Packing::Infeasible,
                Packing::Undecided => open.push((piece, portfolio)),
            }
        }
    }
    Packing::Fits(offsets)
}

impl<'a> Portfolio<'a> {
    fn new(items: &'a [Item], rules: Rules) -> Self {
        let accounts = [
            (Approach::Whole, 3, true),
            (Approach::Merged, 4, rules.merging),
            (Approach::Window, 1, rules.windows),
        ];
        let accounts = (accounts.into_iter().filter(|&(_, _, is_used)| is_used))
            .map(|(approach, share, _)| Account { approach, share, spent: 0, turns: 0 })
            .collect();
        Self { items, rules, whole: Search::new(items, rules), accounts }
    }

    /// Gives one turn to the approach that is furthest behind its share.
    fn take_turn(&mut self, random: &mut Rng, meter: &mut Meter) -> Packing {
        self.accounts.sort_by_key(|account| account.spent / account.share);
        self.accounts[0].turns += 1;
        let before = meter.spent();
        let rounds = luby(self.accounts[0].turns);
        let packing = match self.accounts[0].approach {
            Approach::Whole => self.whole.descend(random, meter),
            Approach::Merged => {
                self.merge(rounds, random, meter).map_or(Packing::Undecided, Packing::Fits)
            }
            Approach::Window => self.widen_window(rounds, random, meter),
        };
        meter.charge_setup(self.items.len());
        self.accounts[0].spent += meter.spent() - before;
        packing
    }

    /// Places the items as blocks. A wrong joint spoils only its own piece, so a piece that fails
    /// is taken apart and solved afresh, if it is a good deal smaller than the whole.
    fn merge(&self, rounds: u64, random: &mut Rng, meter: &mut Meter) -> Option<Vec<u64>> {
        let merged = Merged::draw(self.items, random, meter);
        let (mut block_offsets, pieces) = split(&merged.blocks(), self.rules, meter)?;
        let owners = merged.owners();
        let mut repairs = Vec::new();
        let descents = DESCENTS_PER_MERGE * rounds;
        for piece in pieces {
            if let Packing::Fits(found) = search(&piece, descents, self.rules, random, meter) {
                piece.record(&found, &mut block_offsets);
                continue;
            }
            let blocks: BTreeSet<_> = piece.origins.iter().collect();
            let members: Vec<_> =
                (0..owners.len()).filter(|&item| blocks.contains(&owners[item])).collect();
            if members.len() * 8 > self.items.len() * 7 {
                return None;
            }
            let lower = |&index: &usize| {
                let item = self.items[index];
                Item { ceiling: item.ceiling.saturating_sub(piece.base), ..item }
            };
            let items: Vec<_> = members.iter().map(lower).collect();
            meter.charge_setup(self.items.len());
            let nodes = one_descent(items.len()).saturating_mul(2 * descents);
            let Packing::Fits(found) =
                meter.within(nodes, |meter| solve(&items, self.rules, random, meter))
            else {
                return None;
            };
            repairs.extend(
                members.into_iter().zip(found).map(|(item, offset)| (item, piece.base + offset)),
            );
        }
        let mut offsets = merged.unfold(&block_offsets);
        repairs.into_iter().for_each(|(item, offset)| offsets[item] = offset);
        Some(offsets)
    }

    /// Cuts the items down to one section where the search often fails, and widens that window for
    /// as long as they are seen to fit. Long lives that differ only outside it then need no search.
    fn widen_window(&self, descents: u64, random: &mut Rng, meter: &mut Meter) -> Packing {
        let failures = self.whole.failures();
        let weights = |sections: Range<usize>| failures[sections].iter().map(|count| count + 1.0);
        let centre = draw(weights(0..failures.len()), random);
        let mut window = centre..centre + 1;
        while window.len() < failures.len() && !meter.is_empty() {
            let clip = |item: &Item| Item {
                start: item.start.max(window.start) - window.start,
                end: item.end.min(window.end) - window.start,
                ..*item
            };
            let clipped: Vec<_> =
                self.items.iter().filter(|item| item.meets(&window)).map(clip).collect();
            meter.charge_node(self.items.len());
            match attempt(&clipped, descents, self.rules, random, meter) {
                Packing::Fits(_) => {}
                verdict => return verdict,
            }
            let step = 1 + window.len() / 3;
            let left = window.start.saturating_sub(step)..window.start;
            let right = window.end..failures.len().min(window.end + step);
            let sides = [left.clone(), right.clone()].map(|side| weights(side).sum::<f64>());
            window = if draw(sides.into_iter(), random) == 0 {
                left.start..window.end
            } else {
                window.start..right.end
            };
        }
        Packing::Undecided
    }
}

/// A position, drawn in proportion to its weight.
fn draw(mut weights: impl Iterator<Item = f64> + Clone, random: &mut Rng) -> usize {
    let mut left = random.f64() * weights.clone().sum::<f64>();
    let drawn = weights.position(|weight| {
        left -= weight;
        left < 0.0
    });
    drawn.unwrap_or(0)
}

/// Searches each piece of `items` in turn, and gives up at the first that takes too many descents.
fn attempt(
    items: &[Item],
    descents: u64,
    rules: Rules,
    random: &mut Rng,
    meter: &mut Meter,
) -> Packing {
    let Some((mut offsets, pieces)) = split(items, rules, meter) else {
        return Packing::Infeasible;
    };
    for piece in pieces {
        match search(&piece, descents, rules, random, meter) {
            Packing::Fits(found) => piece.record(&found, &mut offsets),
            other => return other,
        }
    }
    Packing::Fits(offsets)
}

fn search(
    piece: &Piece,
    descents: u64,
    rules: Rules,
    random: &mut Rng,
    meter: &mut Meter,
) -> Packing {
    let mut search = Search::new(&piece.items, rules);
    let mut verdicts =
        (0..descents).map_while(|_| (!meter.is_empty()).then(|| search.descend(random, meter)));
    verdicts.find(|verdict| *verdict != Packing::Undecided).unwrap_or(Packing::Undecided)
}
