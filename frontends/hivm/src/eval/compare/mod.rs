//! Runs two modules on the same seeded data, and compares what they leave.
//!
//! The data is small at first, and then wide, vast, near the modules' own constants, and special. A module
//! need not run to its end on those later kinds, which may well be outside what it is meant for.

mod difference;
mod outcome;
mod trial;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tileproof_device::program::Assumption;
use tileproof_device::session::{Effort, Limits, Part};

pub use self::outcome::{Comparison, Data, Difference, Failure, Gap, Outcome, Question, Side};
use self::trial::{Drawn, Pair, Tried};
use super::evaluation::{Evaluation, Mode};
use super::kernel::{Kernel, MAX_BLOCKS};
use super::launch::Bound;
use super::seeded::{Draw, Spread, Unsupplied};
use crate::ir::Attribute;

const TAME: [Spread; 2] = [Spread::Small, Spread::Positive];
const WILD: [Spread; 5] =
    [Spread::Wide, Spread::Vast, Spread::Landmarks, Spread::Special(2), Spread::Special(64)];
/// All kinds of data are drawn again, up to this many times, while few elements have been compared or a
/// branch has gone only one way.
const MAX_ROUNDS: u64 = 16;
const ENOUGH_COMPARED: usize = 1 << 13;
/// No round is added, and no block beyond the typical ones is taken, past this many elements of work.
const EASY_WORK: u64 = 1 << 21;
/// A compiled kernel is held against its source on no further kind of data past this many.
const HARD_WORK: u64 = 1 << 26;
/// It is held against its source on all of its blocks, only if they are no more than this.
const EASY_BLOCKS: usize = 4096;
/// The most elements of work in the blocks that are.
const LONGEST_COMPILED: u64 = 1 << 32;

/// Compares the same launch of two kernels.
///
/// # Errors
/// If they do not take the same arguments.
pub fn compare(
    first: &Bound,
    second: &Bound,
    question: Question,
    seed: u64,
) -> Result<Comparison, String> {
    if !first.kernel.takes_the_arguments_of(second.kernel) {
        return Err(
            "the two kernels do not take the same arguments; compare two stages of one kernel"
                .to_owned(),
        );
    }
    let shortfalls = [first, second].map(Bound::shortfall);
    // One that loops over the grid does all of the work in fewer blocks than the other.
    if let [Some(part), None] | [None, Some(part)] = shortfalls
        && first.whole_blocks() != second.whole_blocks()
    {
        return Ok(Comparison::of(Outcome::Open(Gap::PartOfLaunch(part))));
    }
    let mut comparison = run_trials(&Pair::new([first, second], question), seed);
    if let Some(part) = shortfalls.into_iter().flatten().next()
        && comparison.outcome == Outcome::Agree
    {
        comparison.outcome = Outcome::Open(Gap::PartOfLaunch(part));
    }
    Ok(comparison)
}

/// Holds a compiled kernel against its source, which is the first module. `efforts` are its blocks'.
pub fn compare_with_source(source: &Kernel, compiled: &Bound, efforts: &[Effort]) -> Comparison {
    let mut compiled = compiled.clone();
    let work_of = |blocks: &[usize]| {
        blocks.iter().fold(0_u64, |sum, &block| sum.saturating_add(efforts[block].elements))
    };
    let most_work = limits(&compiled).elements.most.min(LONGEST_COMPILED);
    let is_easy = work_of(&compiled.running()) <= EASY_WORK && compiled.blocks <= EASY_BLOCKS;
    if !is_easy && !compiled.kernel.waits_for_other_blocks {
        let mut blocks = typical_blocks(efforts);
        while work_of(&blocks) > most_work && blocks.len() > 2 {
            blocks = every_other(&blocks);
        }
        compiled.part = Some(Part::of(blocks));
    }
    let blocks = compiled.running();
    if work_of(&blocks) > most_work || compiled.places_of_block() * blocks.len() > MAX_BLOCKS {
        return Comparison::of(Outcome::Open(Gap::TooLong));
    }
    let Some(source) = compiled.of_source(source) else {
        return Comparison::of(Outcome::Open(Gap::OtherArguments));
    };
    let mut comparison = run_trials(&Pair::new([&source, &compiled], Question::Compilation), 0);
    let sampled = Assumption::Sampled { some: blocks.len(), all: compiled.blocks };
    comparison.assumptions = Vec::from_iter((blocks.len() < compiled.blocks).then_some(sampled));
    comparison
}

/// The ends are kept.
fn every_other(blocks: &[usize]) -> Vec<usize> {
    let (last, rest) = blocks.split_last().unzip();
    rest.unwrap_or_default().iter().step_by(2).chain(last).copied().collect()
}

/// A comparison makes many runs, so each is held to the limits of one block.
fn limits(launch: &Bound) -> Limits {
    Limits { are_renewed: false, ..launch.limits }
}

/// The first and the last block of each shape.
fn typical_blocks(efforts: &[Effort]) -> Vec<usize> {
    let mut ends = HashMap::new();
    for (block, effort) in efforts.iter().enumerate() {
        ends.entry(effort.shape).or_insert([block; 2])[1] = block;
    }
    let mut blocks: Vec<_> = ends.into_values().flatten().collect();
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}

/// The finite constants of both modules, each once.
fn landmarks(launches: [&Bound; 2]) -> Arc<[f64]> {
    let number = |value: &Attribute| {
        let value =
            if let Attribute::DenseElements(dense) = value { &dense.get(0)? } else { value };
        value.as_float().map(|float| float.value()).or(value.as_int().map(|int| int as f64))
    };
    let ops = launches.into_iter().flat_map(|launch| launch.kernel.module.top().walk());
    let constants =
        ops.filter(|op| op.name() == "arith.constant").filter_map(|op| number(op.attr("value")?));
    let mut all: Vec<_> = constants.filter(|constant| constant.is_finite()).collect();
    all.sort_unstable_by(f64::total_cmp);
    all.dedup();
    all.into()
}

/// The spreads of floats and of integers for one round. Wild integers often stop a run, so wild floats
/// come without them.
fn spreads() -> impl Iterator<Item = [Spread; 2]> {
    let floats = TAME.into_iter().chain(WILD).map(|floats| [floats, Spread::Small]);
    floats.chain(WILD.map(|integers| [Spread::Small, integers]))
}

/// What the trials so far have shown.
struct Tally {
    comparison: Comparison,
    /// By line: whether each branch on data has been false, and whether true.
    branches: BTreeMap<(Side, u32), [bool; 2]>,
    drawn: Drawn,
    work: u64,
    /// The most that one trial on tame data took.
    tame_work: u64,
    has_written: bool,
}

impl Tally {
    fn add(&mut self, tried: Tried, is_tame: bool) {
        let total = &mut self.comparison;
        total.compared += tried.compared;
        total.inexact += tried.inexact;
        self.work = self.work.saturating_add(tried.work);
        self.drawn.floats |= tried.drawn.floats;
        self.drawn.integers |= tried.drawn.integers;
        for (branch, ways) in tried.branches {
            let known = self.branches.entry(branch).or_default();
            *known = [known[0] || ways[0], known[1] || ways[1]];
        }
        if is_tame {
            Assumption::merge(&mut total.assumptions, tried.assumptions);
            self.tame_work = self.tame_work.max(tried.work);
            self.has_written |= tried.has_written;
        }
        let is_less_sure = matches!(
            (&total.outcome, &tried.outcome),
            (Outcome::Agree, _) | (Outcome::AgreeWhereDefined(_), Outcome::Open(_))
        );
        if tried.outcome.is_failure() || is_tame && is_less_sure {
            total.outcome = tried.outcome;
        }
    }

    fn one_sided(&self) -> Option<(Side, u32)> {
        self.branches.iter().find(|(_, ways)| ways.contains(&false)).map(|(&branch, _)| branch)
    }

    fn wants_another_round(&self, launch: &Bound) -> bool {
        let is_thin = self.comparison.compared < ENOUGH_COMPARED || self.one_sided().is_some();
        is_thin
            && self.comparison.outcome == Outcome::Agree
            && self.work <= EASY_WORK.min(launch.limits.elements.most >> 10)
    }
}

fn run_trials(pair: &Pair, seed: u64) -> Comparison {
    let is_compilation = pair.question == Question::Compilation;
    let mut draw = Draw {
        landmarks: landmarks(pair.launches),
        has_integer_scalars: is_compilation,
        ..Draw::small(seed.wrapping_mul(2))
    };
    let mut tally = Tally {
        comparison: Comparison::of(Outcome::Agree),
        branches: BTreeMap::new(),
        drawn: Drawn::default(),
        work: 0,
        tame_work: 0,
        has_written: false,
    };
    tally.add(pair.try_on(&draw, None), true);
    for round in 0..MAX_ROUNDS {
        if round > 0 && !tally.wants_another_round(pair.launches[0]) {
            break;
        }
        for [floats, integers] in spreads().skip(usize::from(round == 0)) {
            let Comparison { outcome, compared, .. } = &tally.comparison;
            if outcome.is_failure() || is_compilation && tally.work > HARD_WORK && *compared > 0 {
                break;
            }
            let is_tame = floats.is_tame() && integers.is_tame();
            let Drawn { floats: takes_floats, integers: takes_integers } = tally.drawn;
            let is_new = if integers.is_tame() {
                takes_floats || is_tame && takes_integers
            } else {
                takes_integers
            };
            if is_new {
                draw = Draw { seed: draw.seed.wrapping_add(1), floats, integers, ..draw };
                tally.add(pair.try_on(&draw, (!is_tame).then_some(tally.tame_work)), is_tame);
            }
        }
    }
    let one_sided = tally.one_sided();
    let Tally { mut comparison, has_written, .. } = tally;
    comparison.outcome = match (comparison.outcome, one_sided) {
        (Outcome::AgreeWhereDefined(_), _) if is_compilation && comparison.compared > 0 => {
            Outcome::Agree
        }
        (Outcome::Agree, _) if is_compilation && comparison.compared == 0 && has_written => {
            Outcome::Open(Gap::NothingComparable)
        }
        // A compiled kernel is checked only if its launch supplies what its branches need.
        (Outcome::Agree, Some((side, line)))
            if !is_compilation && steers_by_seeded_data(pair.launches[side as usize]) =>
        {
            Outcome::Open(Gap::OneWay(side, line))
        }
        (outcome, _) => outcome,
    };
    comparison
}

/// Whether the launch leaves out some value that a branch or an address needs.
fn steers_by_seeded_data(launch: &Bound) -> bool {
    Evaluation::of(launch, Mode::computing(Unsupplied::Unknown)).session.stopped().is_some()
}
