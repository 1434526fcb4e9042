//! Pairs the sets of a flag with its waits, and carries clocks from the ones to the others.

use std::collections::VecDeque;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Flag, FlagDepth, FlagSpec, Instruction, Layout, Position};

use super::FindingKind;
use super::clock::{Clock, Knowledge};
use super::fault::{Fault, Faults, Variety};

/// The n-th sets of all setters, joined.
enum Round {
    /// The flag stays within one core.
    Local(Clock),
    /// It is complete once every setter has arrived.
    Shared { knowledge: Knowledge, arrived: usize },
}

/// One core's sets, or its waits.
#[derive(Clone, Default)]
struct Party {
    count: u64,
    /// The last few, oldest first: as many as the flag is deep, and at least one.
    recent: VecDeque<(Pipe, u32)>,
}

pub struct FlagState<'p> {
    spec: &'p FlagSpec,
    /// The cores of the launch, if its parties are not all of one cluster.
    cores: Option<usize>,
    setters: Vec<Party>,
    waiters: Vec<Party>,
    /// Each with how many waiters have used it. The first is round `retired`, counted from 0.
    rounds: VecDeque<(Round, usize)>,
    retired: u64,
    /// Two sets, or two waits, of one core that could come in either order.
    pub unranked: Option<[Position; 2]>,
}

impl<'p> FlagState<'p> {
    pub fn new(layout: &Layout, spec: &'p FlagSpec) -> Self {
        let parties = spec.setters.iter().chain(&spec.waiters);
        let mut clusters = parties.filter_map(|&core| Some(layout.cores.get(core)?.cluster()));
        let first = clusters.next();
        Self {
            spec,
            cores: clusters.any(|other| Some(other) != first).then_some(layout.cores.len()),
            setters: vec![Party::default(); spec.setters.len()],
            waiters: vec![Party::default(); spec.waiters.len()],
            rounds: VecDeque::new(),
            retired: 0,
            unranked: None,
        }
    }

    /// A set finishes, knowing `clock`. Returns whether that completes a round.
    pub fn set(
        &mut self,
        (flag, at, instruction): (Flag, Position, &Instruction),
        clock: &Clock,
        faults: &mut Faults,
    ) -> bool {
        let Ok(setter) = self.spec.setters.binary_search(&at.core) else { return false };
        let round = (self.setters[setter].count - self.retired) as usize;
        let party = &mut self.setters[setter];
        self.unranked = self.unranked.or(party.unranked(at, instruction.pipe, clock));
        party.record(at, instruction.pipe, 1);
        self.check_depth((flag, at, instruction), self.setters[setter].count, clock, faults);

        if self.spec.setters.len() == 1 && self.spec.setters == self.spec.waiters {
            self.rounds.push_back((Round::Local(clock.clone()), 0));
            return true;
        }
        if round == self.rounds.len() {
            let knowledge = clock.new_knowledge(self.cores);
            self.rounds.push_back((Round::Shared { knowledge, arrived: 0 }, 0));
        }
        let (Round::Shared { knowledge, arrived }, _) = &mut self.rounds[round] else {
            return false;
        };
        clock.export(at.core, knowledge);
        *arrived += 1;
        *arrived == self.setters.len()
    }

    /// Set n needs room, which wait n − depth of every waiter makes.
    fn check_depth(
        &self,
        (flag, set, instruction): (Flag, Position, &Instruction),
        number: u64,
        clock: &Clock,
        faults: &mut Faults,
    ) {
        let Some((depth, kind)) = self.depth() else { return };
        let Some(needed) = number.checked_sub(depth).filter(|&needed| needed > 0) else { return };
        for (party, &waiter) in self.waiters.iter().zip(&self.spec.waiters) {
            // It is absent if the walk has not met it, and then nothing orders it before the set.
            let since = party.count.checked_sub(needed);
            let wait = since.and_then(|since| party.recent.iter().rev().nth(since as usize));
            if wait.is_none_or(|&(pipe, index)| {
                index >= clock.frontier(set.core, waiter, pipe as usize)
            }) {
                let wait = wait.map(|&(_, index)| Position { core: waiter, index });
                let fault = Fault::FlagDepth { kind, flag, set, number, wait, waiter };
                return faults.add_once(&instruction.origin, Variety::Flag(flag), fault);
            }
        }
    }

    fn depth(&self) -> Option<(u64, FindingKind)> {
        match self.spec.depth {
            FlagDepth::Bit => Some((1, FindingKind::FlagReuse)),
            FlagDepth::Counter(depth) => Some((depth.into(), FindingKind::FlagOverflow)),
            _ => None,
        }
    }

    /// Passes a wait if its round is complete, and teaches `clock` what the round knows.
    pub fn wait(&mut self, at: Position, pipe: Pipe, clock: &mut Clock) -> bool {
        let Ok(waiter) = self.spec.waiters.binary_search(&at.core) else { return true };
        let kept = self.depth().map_or(1, |(depth, _)| depth.max(1) as usize);
        let party = &mut self.waiters[waiter];
        // What the round knows comes too late to rank this wait: it could take an earlier round. So
        // could a wait that never passes here.
        self.unranked = self.unranked.or(party.unranked(at, pipe, clock));
        let (round, users) = match self.rounds.get_mut((party.count - self.retired) as usize) {
            None => return false,
            Some((Round::Shared { arrived, .. }, _)) if *arrived < self.setters.len() => {
                return false;
            }
            Some(complete) => complete,
        };
        party.record(at, pipe, kept);
        match round {
            Round::Local(known) => clock.join(known),
            Round::Shared { knowledge, .. } => clock.import(at.core, knowledge),
        }
        *users += 1;
        if *users == self.waiters.len() {
            self.rounds.pop_front();
            self.retired += 1;
        }
        true
    }

    /// The number of a core's next wait, counted from 1, and the cores whose sets it lacks.
    pub fn lacking(&self, core: usize) -> (u64, Vec<usize>) {
        let waits = self.spec.waiters.binary_search(&core).map_or(0, |n| self.waiters[n].count);
        let setters = self.setters.iter().zip(&self.spec.setters);
        (
            waits + 1,
            setters.filter(|(party, _)| party.count <= waits).map(|(_, &core)| core).collect(),
        )
    }

    /// At the end of the launch: a set that some waiter never used.
    pub fn leak(&self, flag: Flag) -> Option<Fault> {
        let (setter, &core) =
            self.setters.iter().zip(&self.spec.setters).max_by_key(|(p, _)| p.count)?;
        let (party, &waiter) =
            self.waiters.iter().zip(&self.spec.waiters).min_by_key(|(p, _)| p.count)?;
        let last_set = Position { core, index: setter.recent.back()?.1 };
        let leak =
            Fault::FlagLeak { flag, last_set, sets: setter.count, waiter, waits: party.count };
        (setter.count > party.count && !self.spec.may_stay_set).then_some(leak)
    }
}

impl Party {
    /// The last one and the one at `at`, if the two could come in either order.
    fn unranked(&self, at: Position, pipe: Pipe, clock: &Clock) -> Option<[Position; 2]> {
        (self.recent.back())
            .filter(|&&(before, index)| before != pipe && index >= clock.own[before as usize])
            .map(|&(_, index)| [Position { index, ..at }, at])
    }

    /// Counts one more.
    fn record(&mut self, at: Position, pipe: Pipe, kept: usize) {
        if self.recent.len() == kept {
            self.recent.pop_front();
        }
        self.recent.push_back((pipe, at.index));
        self.count += 1;
    }
}
