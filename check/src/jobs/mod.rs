//! Checks a launch one job at a time, so that its time is linear in their number and few are held at once.
//!
//! The jobs must share no flag. Each is walked as a program of its own, and what it does to the device's memory is
//! held against all earlier ones. If no two clash, each behaves alone as it does among the rest, so the launch has
//! just the faults that they have.
//!
//! That pass words no finding. It only chooses *witnesses*: a job for each kind of trouble, and both jobs of a clash.
//! One program of those is then analysed as any other is, with what is known of the whole launch.

mod traffic;

use std::collections::{BTreeSet, HashSet};
use std::mem::{Discriminant, discriminant};

use tileproof_device::machine::MAX_RUN;
use tileproof_device::program::target::Memory;
use tileproof_device::program::{self, Program, Site};

use self::traffic::{Tensors, Traffic};
use super::fault::PER_KIND;
use super::{Analysis, CheckOptions, Fault, FindingKind, Obstacle, Survey, Tracer};

/// The most separate pieces of the device's memory that the jobs may touch.
const MAX_PIECES: usize = 1 << 24;
/// Once this many instructions have been seen, they are taken to be typical of the rest.
const TYPICAL: u64 = 1 << 21;

/// A reason to take a job as a witness, unless an earlier one had it too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sign {
    /// Faults that are equal as this are excused, allowed and counted alike.
    Fault(FindingKind, Discriminant<Fault>),
    FaultAt(FindingKind, Site),
    Obstacle(Discriminant<Obstacle>),
    /// One that the front end went on past.
    Noted(Discriminant<program::Obstacle>),
    /// Some instruction was not checked.
    Incomplete,
    /// The scalar pipe reaches this tensor. Whether it may depends on what other jobs do to it.
    ScalarAccess(usize),
}

/// All that the rest of the check needs of one job.
pub struct Job {
    signs: Vec<Sign>,
    traffic: Traffic,
    instructions: u64,
    peak_bytes: Vec<(Memory, usize)>,
    may_have_poison: bool,
    /// It ran into a limit, as the others well might.
    is_cut_short: bool,
}

impl Job {
    /// Walks a recorded program that has one job. The tracer is asked only about its races.
    pub fn of(program: &Program, tracer: &impl Tracer) -> Self {
        let layout = program.layout();
        let survey = Survey::excusing_races(program, tracer);
        let faults = &survey.faults;
        let mut signs: Vec<_> =
            faults.sites().map(|(kind, site)| Sign::FaultAt(kind, site)).collect();
        signs.extend(
            faults.iter().map(|fault| Sign::Fault(fault.counted_as(), discriminant(fault))),
        );
        signs.extend(
            faults.obstacles().iter().map(|obstacle| Sign::Obstacle(discriminant(obstacle))),
        );
        signs.extend(
            layout.obstacles.iter().map(|(_, obstacle)| Sign::Noted(discriminant(obstacle))),
        );
        signs.extend((!survey.is_whole()).then_some(Sign::Incomplete));
        let traffic = Traffic::of(program, 0..layout.cores.len());
        signs.extend(traffic.scalar_tensors.iter().copied().map(Sign::ScalarAccess));
        let is_limit = |obstacle: &Obstacle| {
            matches!(obstacle, Obstacle::FrontEnd(_, program::Obstacle::Limit(_)))
        };
        Self {
            signs,
            traffic,
            instructions: survey.walked.instructions,
            peak_bytes: layout.peak_bytes(),
            may_have_poison: survey.may_have_poison(),
            is_cut_short: faults.obstacles().iter().any(is_limit),
        }
    }

    /// How many it dispatches.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }
}

/// Whether no job of a recorded program touches a byte that another writes, even atomically.
pub fn jobs_are_apart(program: &Program) -> bool {
    let mut tensors = Tensors::default();
    for (job, cores) in program.layout().jobs().into_iter().enumerate() {
        tensors.add(job, Traffic::of(program, cores));
    }
    tensors.are_apart()
}

/// The jobs of one launch that have been walked so far.
#[derive(Default)]
pub struct Jobs {
    /// How many the launch has.
    count: usize,
    added: usize,
    signs: HashSet<Sign>,
    witnesses: BTreeSet<usize>,
    tensors: Tensors,
    instructions: u64,
    peak_bytes: Vec<(Memory, usize)>,
    may_have_poison: bool,
    is_cut_short: bool,
    /// Why the rest are not walked, if no witness shows that.
    obstacle: Option<Obstacle>,
}

impl Jobs {
    /// For a launch of this many.
    pub fn new(count: usize) -> Self {
        Self { count, witnesses: BTreeSet::from([0]), ..Self::default() }
    }

    /// The number of the job that it wants next, if it wants any.
    pub fn wanted(&self) -> Option<usize> {
        (self.added < self.count && !self.is_cut_short).then_some(self.added)
    }

    /// Takes that job.
    pub fn add(&mut self, job: Job) {
        for sign in job.signs {
            if !self.signs.contains(&sign) && self.has_room_for(sign) {
                self.signs.insert(sign);
                self.witnesses.insert(self.added);
            }
        }
        if job.is_cut_short {
            self.witnesses.insert(self.added);
        }
        self.tensors.add(self.added, job.traffic);
        self.added += 1;
        self.instructions += job.instructions;
        self.may_have_poison |= job.may_have_poison;
        let before = std::mem::replace(&mut self.peak_bytes, job.peak_bytes);
        raise_peaks(&mut self.peak_bytes, &before);

        let expected = self.instructions / self.added as u64 * self.count as u64;
        if expected > MAX_RUN && self.instructions >= TYPICAL {
            self.obstacle = Some(Obstacle::TooLong(MAX_RUN));
        } else if self.tensors.len > MAX_PIECES {
            self.obstacle = Some(Obstacle::TooManyAccesses);
        }
        self.is_cut_short = job.is_cut_short || self.obstacle.is_some();
    }

    fn has_room_for(&self, sign: Sign) -> bool {
        let Sign::FaultAt(kind, _) = sign else { return true };
        self.signs
            .iter()
            .filter(|known| matches!(known, Sign::FaultAt(other, _) if *other == kind))
            .count()
            < PER_KIND
    }

    /// The mean for a job.
    pub fn instructions_of_each(&self) -> u64 {
        self.instructions / self.added.max(1) as u64
    }

    /// Whether two jobs may race. If the witnesses then have no fault, it proves nothing of the launch.
    pub fn may_clash(&self) -> bool {
        self.tensors.clashes().next().is_some()
    }

    /// Whether every job was walked, and none touches a byte that another writes, even atomically.
    pub fn are_apart(&self) -> bool {
        !self.is_cut_short && self.tensors.are_apart()
    }

    /// Whether it stopped at a limit.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// The jobs that [`analyse`](Self::analyse) needs.
    pub fn witnesses(&self) -> BTreeSet<usize> {
        self.witnesses.iter().copied().chain(self.tensors.clashes().flatten()).collect()
    }

    /// `program` has at least the witnesses, and tensors with the roles and sizes that the whole launch gives them.
    /// The tracer must follow poison and stray reads through the whole launch.
    pub fn analyse(
        self,
        program: &Program,
        options: &CheckOptions,
        tracer: &impl Tracer,
    ) -> Analysis {
        let mut survey = Survey::excusing_races(program, tracer);
        survey.walked.instructions = self.instructions;
        survey.walked.has_ended &= !self.is_cut_short;
        survey.others_may_have_poison = self.may_have_poison;
        survey.accesses.coverage.take_writes_of_launch(self.tensors.into_written());
        self.obstacle.into_iter().for_each(|obstacle| survey.faults.obstacle(obstacle));
        let mut analysis = survey.conclude(options, tracer);
        raise_peaks(&mut analysis.peak_bytes, &self.peak_bytes);
        analysis
    }
}

fn raise_peaks(peaks: &mut [(Memory, usize)], floors: &[(Memory, usize)]) {
    peaks.iter_mut().zip(floors).for_each(|((_, peak), (_, floor))| *peak = *floor.max(peak));
}
