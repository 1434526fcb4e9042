//! Checks one launch: whole if it is small or its blocks wait for one another, and otherwise a block at a time.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tileproof_check::{Analysis, Job, Jobs, Obstacle, Tracer, analyse, jobs_are_apart};
use tileproof_device::machine::{Poisoned, Racing};
use tileproof_device::program::{self, Limit};
use tileproof_device::session::{Effort, Part, Usage};
use tileproof_hivm::eval::{self, Bound, Lowered};

use crate::kernel::{CheckOptions, Program};

/// A launch of no more blocks than this, and about so many instructions, is checked whole.
const FEW_BLOCKS: usize = 256;
const FEW_INSTRUCTIONS: u64 = 200_000;
/// The most instructions in a wave of blocks that is timed.
const LONGEST_WAVE: u64 = 1_000_000;
/// The most cores that are checked together.
const MAX_CORES: usize = 16_384;
/// Blocks are checked on several threads only while they have no more instructions than this between them.
const HELD_AT_ONCE: u64 = 2_000_000;
/// The most blocks whose results wait for their turn.
const BATCH: usize = 1024;

/// What the checker made of one launch.
pub struct Examined {
    /// All of the launch, or the part of it that the analysis tells of.
    pub program: Program,
    /// That part.
    pub part: Option<Part>,
    /// Of the whole launch.
    pub analysis: Analysis,
    /// For each block. It is empty if some were not reached.
    pub efforts: Vec<Effort>,
    /// How it uses each argument, if its blocks were seen to be apart, so that they can run on threads.
    pub usage_if_apart: Option<Vec<Usage>>,
    /// How many times as many waves the launch has as the program. `None` if that has no whole wave.
    pub waves: Option<f64>,
}

/// Answers the checker's questions about values, by evaluating the launch again.
struct Evaluator<'a> {
    /// The blocks of the program that is checked.
    program: Bound<'a>,
    launch: Bound<'a>,
    /// No block reads what another writes, so each can be asked alone.
    are_independent: bool,
}

impl<'a> Evaluator<'a> {
    fn of(program: &Bound<'a>) -> Self {
        Self { program: program.quiet(), launch: program.quiet(), are_independent: false }
    }

    /// Whether it holds of each of some parts that make up the launch.
    fn holds_in_parts(&self, holds: impl Fn(&Bound) -> bool + Sync) -> bool {
        self.are_independent
            && self.launch.parts().into_par_iter().all(|part| holds(&self.launch.only(part)))
    }
}

impl Tracer for Evaluator<'_> {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        let is_clean = self
            .holds_in_parts(|part| eval::trace_poison(part).is_some_and(|found| found.is_empty()));
        if is_clean { Some(Vec::new()) } else { eval::trace_poison(&self.launch) }
    }

    fn discards_reads_outside(&self) -> bool {
        match self.are_independent {
            true => self.holds_in_parts(eval::discards_reads_outside),
            false => eval::discards_reads_outside(&self.launch),
        }
    }

    fn discards(&self, reads: Racing) -> bool {
        eval::discards_racing_reads(&self.program, reads)
    }
}

/// Takes whichever way suits the launch. Both give the same verdict.
pub fn examine(launch: &Bound, options: &CheckOptions) -> Examined {
    if launch.blocks == 1 || launch.kernel().waits_for_other_blocks {
        return examine_together(launch, options);
    }
    let first = eval::lower(&launch.only(Part::of([0])));
    let expected = first.program.estimated_instructions() * launch.blocks as u64;
    let is_one_wave = launch.blocks <= launch.kernel().blocks_at_once();
    if launch.blocks <= FEW_BLOCKS
        && expected <= if is_one_wave { LONGEST_WAVE } else { FEW_INSTRUCTIONS }
    {
        let mut capped = launch.clone();
        capped.limits.instructions.most = capped.limits.instructions.most.min(HELD_AT_ONCE);
        let whole = eval::lower(&capped);
        if !whole.is_too_long {
            return of_whole(launch, whole, options);
        }
    }
    by_blocks(launch, first, options)
}

/// Walks one program of all its blocks.
pub fn examine_together(launch: &Bound, options: &CheckOptions) -> Examined {
    if launch.blocks * launch.kernel().cores_of_block() <= MAX_CORES {
        return of_whole(launch, eval::lower(launch), options);
    }
    let part = Part::of([0]);
    let program = eval::lower(&launch.only(part.clone())).program;
    let limit = program::Obstacle::Limit(Limit::Cores(MAX_CORES as u64));
    let analysis = Analysis::of_nothing(&program, Obstacle::FrontEnd(None, limit));
    Examined {
        program,
        part: Some(part),
        analysis,
        efforts: Vec::new(),
        usage_if_apart: None,
        waves: None,
    }
}

/// Walks each block alone. They must not wait for one another.
#[cfg(feature = "testing")]
pub fn examine_by_blocks(launch: &Bound, options: &CheckOptions) -> Examined {
    by_blocks(launch, eval::lower(&launch.only(Part::of([0]))), options)
}

fn of_whole(
    launch: &Bound,
    Lowered { program, efforts, usage, .. }: Lowered,
    options: &CheckOptions,
) -> Examined {
    let analysis = analyse(&program, options, &Evaluator::of(launch));
    let are_apart =
        launch.blocks > 1 && !launch.kernel().waits_for_other_blocks && jobs_are_apart(&program);
    Examined {
        program,
        part: None,
        analysis,
        efforts,
        usage_if_apart: are_apart.then_some(usage),
        waves: Some(1.0),
    }
}

/// All that is kept of the blocks that have been walked.
struct Walked {
    jobs: Jobs,
    efforts: Vec<Effort>,
    usage: Vec<Usage>,
    /// The most instructions that one has.
    longest: u64,
}

type WalkedBlock = (Job, Vec<Effort>, Vec<Usage>);

impl Walked {
    fn add(&mut self, (job, efforts, usage): WalkedBlock) {
        if self.jobs.wanted().is_some() {
            self.longest = self.longest.max(job.instructions());
            self.jobs.add(job);
            self.efforts.extend(efforts);
            self.usage.iter_mut().zip(usage).for_each(|(whole, own)| whole.widen(own));
        }
    }
}

fn walk_blocks(launch: &Bound, first: Lowered) -> Walked {
    let walk = |block: &Bound, Lowered { program, efforts, usage, .. }| {
        (Job::of(&program, &Evaluator::of(block)), efforts, usage)
    };
    let usage = first.usage.clone();
    let mut walked =
        Walked { jobs: Jobs::new(launch.blocks), efforts: Vec::new(), usage, longest: 0 };
    walked.add(walk(&launch.only(Part::of([0])), first));
    while let Some(next) = walked.jobs.wanted() {
        // Batches grow, since the first blocks may be the shortest.
        let fitting = (HELD_AT_ONCE / walked.longest.max(1)).max(1) as usize;
        let batch = next..launch.blocks.min(next + fitting.min(BATCH).min(4 * next));
        let blocks = batch.into_par_iter().map(|block| launch.only(Part::of([block])));
        let results: Vec<_> = blocks.map(|block| walk(&block, eval::lower(&block))).collect();
        results.into_iter().for_each(|result| walked.add(result));
    }
    walked
}

fn by_blocks(launch: &Bound, first: Lowered, options: &CheckOptions) -> Examined {
    let Walked { jobs, mut efforts, usage, .. } = walk_blocks(launch, first);
    let mut blocks = jobs.witnesses();
    let waves = (!jobs.is_cut_short())
        .then(|| fill_waves(&mut blocks, launch, jobs.instructions_of_each()))
        .flatten();
    if jobs.is_cut_short() {
        efforts.clear();
    }
    let usage_if_apart = jobs.are_apart().then(|| usage.clone());
    let may_clash = jobs.may_clash();
    let part = Part { clusters: blocks.into_iter().collect(), usage };
    let witnesses = launch.quiet().only(part.clone());
    let program = eval::lower(&witnesses).program;
    let evaluator =
        Evaluator { program: witnesses, launch: launch.quiet(), are_independent: !may_clash };
    let analysis = jobs.analyse(&program, options, &evaluator);
    if may_clash && analysis.faults.is_empty() {
        // A race between blocks is excused or allowed. What one reads may then depend on the others.
        drop(program);
        return examine_together(&launch.quiet(), options);
    }
    Examined { program, part: Some(part), analysis, efforts, usage_if_apart, waves }
}

/// Adds blocks from all over the launch until they make whole waves, if one is not too long. Returns how many times
/// as many waves the launch has.
fn fill_waves(
    blocks: &mut BTreeSet<usize>,
    launch: &Bound,
    instructions_of_each: u64,
) -> Option<f64> {
    let at_once = launch.kernel().blocks_at_once().min(launch.blocks);
    let of_wave = instructions_of_each.max(1) * at_once as u64;
    if of_wave > LONGEST_WAVE {
        return None;
    }
    let waves =
        ((FEW_INSTRUCTIONS / of_wave).clamp(1, 4) as usize).max(blocks.len().div_ceil(at_once));
    let wanted = launch.blocks.min(waves * at_once);
    let spread = (0..wanted).rev().map(|nth| (2 * nth + 1) * launch.blocks / (2 * wanted));
    for block in spread {
        if blocks.len() < wanted {
            blocks.insert(block);
        }
    }
    Some(launch.blocks.div_ceil(at_once) as f64 / wanted.div_ceil(at_once) as f64)
}
